"""Reads what release 0.1.0 stored as text alone. Nothing else in the package parses its own prose."""

import itertools
import re
from typing import Any

from videoloop.media.cues import Cue
from videoloop.memory.document import SECTIONS, Entry, Memory
from videoloop.memory.observations import ObservationData, TranscriptPage

_PATH = r"(?:inputs|steps|memory|earlier)/[^()]+"
_RENDERED = re.compile(
    r"\[(?P<id>\w+)\] (?:(?P<start>\d+(?:\.\d+)?)(?:-(?P<end>\d+(?:\.\d+)?))? s: )?(?P<text>.*?)"
    rf"(?: \(from (?P<source>{_PATH})\))?(?: \(keyframe (?P<frame>{_PATH})\))?",
    re.ASCII,
)
_QUESTION = re.compile(r"\(Q(\d+)\) (.*)")
_SCORED = re.compile(r"(Seen|Said): .* \(match [-+\d. ]+\)")
_CUE = re.compile(r"^\[(\d+)(?:-(\d+))?\] (.+)$", re.MULTILINE)
_MORE = re.compile(r"\nNote: more follows\. Continue with transcribe start=([\d.]+)\.$")
_PAGE = re.compile(r"Transcript of [\d.-]+ s, from |In [\d.-]+ s of .+ Each is shown with its neighbours\.\n")


def parse_memory(text: str) -> Memory:
    sections: dict[str, list[Entry]] = {}
    for section in re.split(r"^## ", text, flags=re.MULTILINE)[1:]:
        sections[section.partition("\n")[0]] = parse_entries(section)
    if sections.keys() != set(SECTIONS):
        raise ValueError("a section is missing")
    numbers = re.findall(r"^\[[A-Z](\d+)\]", text, re.MULTILINE)
    return Memory.model_validate({**sections, "last_number": max(map(int, numbers), default=0)})


def parse_entries(text: str) -> list[Entry]:
    return [_entry(line.groupdict()) for line in map(_RENDERED.fullmatch, text.split("\n")) if line]


def upgraded_memory(stored: Any) -> Any:
    """For memory as JSON, in a checkpoint or a follow-up's inputs."""
    if not isinstance(stored, dict) or "version" in stored:
        return stored
    return stored | {name: list(map(_entry, stored.get(name, []))) for name in SECTIONS}


def with_hint_texts(stored: Any) -> Any:
    """For a checkpoint's state. Each hint was stored only after its step and what it refused."""
    if stored.get("hint_texts"):
        return stored
    return stored | {"hint_texts": [hint.partition(": ")[2] for hint in stored.get("hints", [])]}


def parse_observation(text: str) -> ObservationData | None:
    """Also given the text of newer steps that have no data, so it goes by the old tools' own headers."""
    if _PAGE.match(f"{text}\n"):
        lines, more = _CUE.findall(text), _MORE.search(text)
        cues = [
            Cue(float(start), float(end or (following[0] if following else start)), words)
            for (start, end, words), following in itertools.zip_longest(lines, lines[1:])
        ]
        return TranscriptPage(cues=cues, next_start=float(more[1]) if more else None)
    return None


def parse_duration(memory: Memory) -> float | None:
    stated = (
        re.match(r"Length (\d+(?:\.\d+)?) s", entry.text) for entry in memory.metadata if entry.id == "video"
    )
    return next((float(length[1]) for length in stated if length), None)


def _entry(fields: dict[str, Any]) -> Entry:
    if labelled := _QUESTION.fullmatch(fields["text"]):
        fields = fields | {"question": labelled[1], "text": labelled[2]}
    # The embedded model drops its own findings when it starts afresh, and knows them by their `meta`.
    return Entry(**fields, meta={} if _SCORED.fullmatch(fields["text"]) else None)
