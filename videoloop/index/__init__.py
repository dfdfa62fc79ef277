"""A lasting index of what each video shows, says and has written on screen.

`search_video` finds moments in one opened video, `build_sources` indexes it ahead of time, and
`seconds_to_build` says what either would still have to do.
"""

from videoloop.index.build import PART_NAMES, Gaps, build_sources, seconds_to_build
from videoloop.index.encoders import NEEDS_LOCAL, has_encoders
from videoloop.index.moments import SOURCES, Moment, Source
from videoloop.index.query import Query, search_video

__all__ = [
    "NEEDS_LOCAL",
    "PART_NAMES",
    "SOURCES",
    "Gaps",
    "Moment",
    "Query",
    "Source",
    "build_sources",
    "has_encoders",
    "search_video",
    "seconds_to_build",
]
