"""Exact frames, and the choice of which to look at."""
