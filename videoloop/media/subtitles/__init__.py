"""Finding subtitles, and reading them."""
