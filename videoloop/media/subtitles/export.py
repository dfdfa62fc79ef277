"""Writes cues as SRT, WebVTT or plain text. pysubs2 would take braces and backslashes for styling."""

import html
from collections.abc import Sequence

from videoloop.media.cues import Cue
from videoloop.utils.text import clock, one_line


def write_srt(cues: Sequence[Cue]) -> str:
    return "".join(f"{number}\n{_times(cue, ',')}\n{_said(cue)}\n\n" for number, cue in enumerate(cues, 1))


def write_vtt(cues: Sequence[Cue]) -> str:
    blocks = ["WEBVTT"]
    for cue in cues:
        voice = f"<v {html.escape(cue.speaker, quote=False)}>" if cue.speaker else ""
        blocks.append(f"{_times(cue, '.')}\n{voice}{html.escape(one_line(cue.words), quote=False)}")
    return "\n\n".join(blocks) + "\n"


def write_txt(cues: Sequence[Cue]) -> str:
    return "".join(f"[{clock(cue.start)}] {_said(cue)}\n" for cue in cues)


WRITERS = {"srt": write_srt, "vtt": write_vtt, "txt": write_txt}


def _said(cue: Cue) -> str:
    return one_line(f"{cue.speaker}: {cue.words}" if cue.speaker else cue.text)


def _times(cue: Cue, point: str) -> str:
    return " --> ".join(
        f"{ms // 3_600_000:02}:{ms // 60_000 % 60:02}:{ms // 1000 % 60:02}{point}{ms % 1000:03}"
        for ms in (round(cue.start * 1000), round(cue.end * 1000))
    )
