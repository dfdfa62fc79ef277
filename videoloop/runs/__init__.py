"""Stored runs: their folders, how one is created, and what the app that owns them allows."""
