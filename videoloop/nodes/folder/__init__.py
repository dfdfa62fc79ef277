"""A question about a folder: search the index, investigate the videos that matter, and answer once."""
