"""Moments as files for other tools: clips, edit lists, a spreadsheet and notes."""
