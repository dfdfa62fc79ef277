"""Times and counts as options and hints write them."""

import re

from videoloop.utils.text import CLOCK, Span, clock_seconds

_UNITS = {"h": 3600, "m": 60, "s": 1}
_UNIT = r"(hours?|h|minutes?|mins?|m|seconds?|secs?|s)\b"
_NUMBER = r"(\d+(?:\.\d+)?)"
_THIRDS = {"beginning": 0, "start": 0, "middle": 1, "halfway": 1, "end": 2}
_PART = (
    r"(?:(?:look|try|it'?s|it is|right|somewhere|at|in|near|around|about|towards?|the|very) )*"
    rf"({'|'.join(_THIRDS)})(?: through)?(?: of the (?:video|clip|recording|film|movie|story|talk|meeting))?"
)
"""The whole of the text, since "the man in the middle" is no time."""
_COUNTS = ["never", "once", "twice"]
_NUMBERS = ["zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten"]


def time_span(option: str, whole: Span) -> Span | None:
    """Reads `7:13`, `1:07:13`, `7 min 13 s`, `minute 7`, ranges of those, and `at the end` of the whole."""
    text, (first, last) = option.lower(), whole
    if re.search(r"\d\s*[ap]\.?m\b", text):
        return None
    text = re.sub(rf"\b(minute|second) {_NUMBER}", r"\2 \1", re.sub(r"-(?=[a-z])", " ", text))
    # In "5 to 10 minutes" the unit belongs to both.
    text = re.sub(rf"(?<![:\d]){_NUMBER}\s*(?:-|–|to|and)\s*{_NUMBER}\s*{_UNIT}", r"\1 \3 to \2 \3", text)
    times = [
        time
        for part in re.split(r"-|–|\bto\b|(?<=between)(.*?)\band\b", text)
        if (time := _time(part or "")) is not None
    ]
    if len(times) == 1 and re.search(r"\b(?:first|before)\b", text):
        return first, times[0] + first * ("first" in text)
    if len(times) == 1 and re.search(r"\bafter\b", text):
        return times[0], max(times[0], last)
    if len(times) == 1 and re.search(r"\b(?:last|final)\b", text):
        return last - times[0], last
    if times:
        return min(times), max(times)
    if not (part := re.fullmatch(_PART, text.strip(" ."))):
        return None
    third, length = _THIRDS[part[1]], (last - first) / 3
    return first + length * third, first + length * (third + 1)


def count_in(option: str) -> int | None:
    for word in re.findall(r"\w+", option.lower()):
        if word.isdecimal():
            return int(word)
        for words in (_COUNTS, _NUMBERS):
            if word in words:
                return words.index(word)
    return None


def gap(one: Span, other: Span) -> float:
    """Seconds between two spans, and zero if they touch."""
    return max(one[0] - other[1], other[0] - one[1], 0)


def _time(text: str) -> float | None:
    if clock := CLOCK.search(text):
        return clock_seconds(clock[0])
    amounts = re.findall(rf"{_NUMBER}\s*{_UNIT}", text)
    return sum(float(number) * _UNITS[unit[0]] for number, unit in amounts) if amounts else None
