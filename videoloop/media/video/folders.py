"""Finds the videos and sound files in a folder, by their names alone."""

import os
from collections.abc import Iterator
from pathlib import Path

MEDIA_SUFFIXES = (
    *(".mp4", ".m4v", ".mov", ".mkv", ".webm", ".avi", ".ts", ".mts", ".m2ts", ".mpg", ".mpeg", ".flv"),
    *(".wmv", ".ogv", ".mxf", ".3gp", ".mp3", ".m4a", ".aac", ".wav", ".flac", ".ogg", ".opus"),
)


def media_files(top: Path) -> Iterator[Path]:
    """At any depth, in order of name. Hidden files and folders, and links to folders, are passed over."""
    for folder, subfolders, names in os.walk(top):
        subfolders[:] = sorted(name for name in subfolders if name[0] != ".")
        media = (name for name in sorted(names) if name[0] != "." and name.lower().endswith(MEDIA_SUFFIXES))
        yield from (Path(folder, name) for name in media)
