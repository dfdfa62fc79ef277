"""`videoloop serve`: a page to watch, search and ask. The browser's half is in `static/`."""
