"""Who speaks when, told from the sound of their voices."""
