"""Tells the readings that drones and cameras save as subtitles from words that somebody said."""

import re
from collections.abc import Sequence

from videoloop.media.cues import Cue

_SAMPLED, _CHARACTERS_JUDGED = 200, 1000
_NUMBER = re.compile(r"\d+(?:\.\d+)?")
_WORD = re.compile(r"[^\W\d]{2,}")
_STAMP = re.compile(r"\d{1,4}([-./])\w{1,3}\1\d{2,4}|\d:\d\d:\d\d")
_MEASURE = re.compile(
    r"\w[\w.]* ?[:=(] ?(?=[-+]?\d)|(?<=\d) ?(?:km/h|kmh|kph|mph|m/s|ft|kn|m|°\w?)(?!\w)|(?<=\d\.)(?=\d)",
    re.IGNORECASE,
)
"""A reading's name, its unit or its decimal point."""
_CALENDAR_WORDS = 4
"""A day, a month or a heading may change as the recording goes on."""


def is_telemetry(cues: Sequence[Cue]) -> bool:
    """Whatever the maker, nearly every caption is mostly numbers, among the same few words."""
    texts = [cue.text[:_CHARACTERS_JUDGED] for cue in cues[:: len(cues) // _SAMPLED + 1]]
    readings = list(filter(_is_reading, texts))
    if not readings or len(readings) < 0.8 * len(texts):
        return False
    if len(readings) < 3:
        return all(_STAMP.search(text) and len(_NUMBER.findall(text)) > 4 for text in readings)
    words = [{word for word in _WORD.findall(text) if len(word) > 2} for text in readings]
    return len(set().union(*words)) <= 2 * max(map(len, words)) + _CALENDAR_WORDS


def _is_reading(text: str) -> bool:
    numbers, words = len(_NUMBER.findall(text)), len(_WORD.findall(_MEASURE.sub(" ", text)))
    return bool(_STAMP.search(text) or _MEASURE.search(text)) and words <= 1.5 * (numbers - 1)
