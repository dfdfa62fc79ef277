"""Servers echo keys in their errors, and errors reach terminals and checkpoints."""

import os
import re

from videoloop.utils.text import well_formed

_SECRET_NAME = re.compile(r"API_?KEY|_TOKEN$|BEARER_TOKEN|SECRET", re.IGNORECASE)
# Shorter values are placeholders such as "none", which would be struck from ordinary words.
SHORTEST_KEY = 8


def redact(text: str, *also: str) -> str:
    """An error's text, fit to show and to store. It may quote a file's name or a server's reply."""
    keys = [value.strip() for name, value in os.environ.items() if _SECRET_NAME.search(name)]
    for key in (*keys, *also):
        if len(key) >= SHORTEST_KEY:
            text = text.replace(key, "[key]")
    return well_formed(text)
