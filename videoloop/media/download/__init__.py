"""Videos that are given as a URL."""
