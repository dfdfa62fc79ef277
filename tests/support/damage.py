"""What a full disk, a broken copy or a bad sector leaves of a file."""

import random

DAMAGE = {
    "cut": lambda content: content[: len(content) // 2],
    "empty": lambda content: b"",
    "garbled": lambda content: random.Random(0).randbytes(len(content)),
}


def damage(path, kind):
    content = DAMAGE[kind](path.read_bytes())
    path.unlink()  # A follow-up's files are hard links.
    path.write_bytes(content)
