"""Ask a question about a video hours long and get an answer with the moments that prove it."""
