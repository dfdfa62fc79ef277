"""Writes cues as SRT, WebVTT or plain text. pysubs2 would take braces and backslashes for styling."""

import html
import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise

from videoloop.media.cues import Cue
from videoloop.media.subtitles.speakers import is_sound
from videoloop.utils.text import clock, one_line

_INSTANT = 0.5
"""Seconds for which a cue of no length is shown, unless the next comes sooner."""


def write_srt(cues: Sequence[Cue]) -> str:
    numbered = enumerate(_marked(cues), 1)
    return "".join(f"{number}\n{_times(cue, ',')}\n{one_line(cue.text)}\n\n" for number, cue in numbered)


def write_vtt(cues: Sequence[Cue]) -> str:
    blocks = ["WEBVTT"]
    for cue in _marked(cues):
        voice = f"<v {html.escape(cue.speaker, quote=False)}>" if cue.speaker else ""
        blocks.append(f"{_times(cue, '.')}\n{voice}{html.escape(one_line(cue.words), quote=False)}")
    return "\n\n".join(blocks) + "\n"


def write_txt(cues: Sequence[Cue]) -> str:
    return "".join(
        f"[{clock(cue.start)}-{clock(math.ceil(cue.end))}] {one_line(cue.text)}\n" for cue in _marked(cues)
    )


WRITERS = {"srt": write_srt, "vtt": write_vtt, "txt": write_txt}


def _marked(cues: Sequence[Cue]) -> Iterator[Cue]:
    """Each with its speaker's name. `>>` ends a named turn, which a reader would otherwise carry on."""
    named = False
    for cue in _lasting(cues):
        if cue.speaker or is_sound(cue.text):
            yield cue.said_by(cue.speaker)
            named |= bool(cue.speaker)
        else:
            yield Cue(cue.start, cue.end, f">> {cue.text.removeprefix('>> ')}") if named else cue
            named = False


def _lasting(cues: Sequence[Cue]) -> Iterator[Cue]:
    """Players drop a cue that does not end after it starts, and WebVTT forbids one."""
    for cue, following in pairwise([*cues, Cue(math.inf, math.inf, "")]):
        start = round(cue.start, 3)
        if round(cue.end * 1000) > round(cue.start * 1000):
            yield cue
        else:
            room = round(following.start - start, 3)
            yield replace(cue, start=start, end=start + (min(room, _INSTANT) if room > 0 else _INSTANT))


def _times(cue: Cue, point: str) -> str:
    return " --> ".join(
        f"{ms // 3_600_000:02}:{ms // 60_000 % 60:02}:{ms // 1000 % 60:02}{point}{ms % 1000:03}"
        for ms in (round(cue.start * 1000), round(cue.end * 1000))
    )
