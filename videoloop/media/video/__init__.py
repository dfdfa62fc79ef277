"""A file's facts: its streams, its clock, its damage, and the cache of what depends on its content."""
