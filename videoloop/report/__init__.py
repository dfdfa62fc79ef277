"""The proof of an answer, for people: a page, a reel, and a fragment for notebooks."""
