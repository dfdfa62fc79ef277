"""Opens what was stored at earlier formats. It only reads, and nothing else in the package knows them.

Format 2 kept what a run had seen under `coverage`, which is a result's field.
Two releases wrote format 1. The first kept memory and observations as text alone, so this parses our own
prose. The second kept JSON beside the text, with the embedded model's scores in fields of their own.
"""

import itertools
import json
import re
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from videoloop.media.cues import Cue
from videoloop.memory.coverage import Coverage
from videoloop.memory.document import SECTIONS, Entry, Memory
from videoloop.memory.filesystem import INHERITANCE, Filesystem, Inheritance, json_beside
from videoloop.memory.steps import ObservationData, TranscriptPage
from videoloop.outcome import Evidence
from videoloop.utils.files import Content

FORMAT = 3
AS_BEFORE = {"briefing": False, "check": False, "agentic_video": False}
"""A run goes on by the method that it began with, which before format 3 had none of these."""

Json = dict[str, Any]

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


class FirstFormatFiles(Filesystem):
    """The files of a run that began at format 1. After a resume, its later steps are at today's."""

    def read_memory(self, path: str) -> Memory:
        if json_beside(path) not in self:
            return self.read(path, lambda content: parse_memory(content.decode()))
        return self._converted(json_beside(path), lambda stored: Memory(**_scores_as_text(stored)))

    def read_removed(self, path: str) -> list[Entry]:
        if json_beside(path) not in self:
            return _parse_entries(self.read_text(path))
        return self._converted(json_beside(path), lambda stored: list(map(_with_scores, stored)))

    def read_data(self, path: str) -> ObservationData | None:
        return super().read_data(path) or (parse_observation(self.read_text(path)) if path in self else None)

    def read_inheritance(self) -> Inheritance:
        return self._converted(
            INHERITANCE, lambda old: Inheritance(**old | {"memory": _memory(old["memory"])})
        )

    def _converted(self, path: str, convert: Callable[[Any], Content]) -> Content:
        def parse(content: bytes) -> Content:
            try:
                return convert(json.loads(content))
            except (TypeError, LookupError, AttributeError):
                raise ValueError("its JSON has another shape") from None

        return self.read(path, parse)


def video_state(stored: Mapping[str, Any]) -> Json:
    """A checkpoint of the graph for one video."""
    second = stored if "format" in stored else _second_format(stored)
    settings = AS_BEFORE | second["settings"]
    return {**second, "settings": settings, "own_coverage": second.get("coverage", {}), "coverage": None}


def _second_format(stored: Mapping[str, Any]) -> Json:
    own, inherited = (Coverage(**stored.get(name, {})) for name in ("coverage", "inherited_coverage"))
    cited = [Evidence(**one) for one in stored.get("evidence", [])]
    return {
        **stored,
        "format": 1,
        "memory": _memory(stored.get("memory", {})),
        "hint_texts": _hint_texts(stored),
        "evidence": [evidence(one, own | inherited, Path(stored["video"])) for one in cited],
    }


def folder_state(stored: Mapping[str, Any]) -> Json:
    """A checkpoint of the graph for a folder. At first, `leads` were the videos that its search found."""
    if "format" not in stored:
        stored = {
            **stored,
            "ranking": stored.get("leads", []),
            "leads": [],
            "hint_texts": _hint_texts(stored),
        }
    return {**stored, "settings": AS_BEFORE | stored["settings"], "format": FORMAT}


def evidence(cited: Evidence, coverage: Coverage, video: Path) -> Evidence:
    """The first release named neither its video nor its basis."""
    basis = coverage.basis(cited.start, cited.end) if cited.seen else []
    return cited if cited.video else cited.model_copy(update={"video": video, "basis": basis})


def duration(memory: Memory) -> float | None:
    """The first release stated the video's length only in memory."""
    stated = (
        re.match(r"Length (\d+(?:\.\d+)?) s", entry.text) for entry in memory.metadata if entry.id == "video"
    )
    return next((float(length[1]) for length in stated if length), None)


def parse_memory(text: str) -> Memory:
    sections: dict[str, list[Entry]] = {}
    for section in re.split(r"^## ", text, flags=re.MULTILINE)[1:]:
        sections[section.partition("\n")[0]] = _parse_entries(section)
    if sections.keys() != set(SECTIONS):
        raise ValueError("a section is missing")
    numbers = re.findall(r"^\[[A-Z](\d+)\]", text, re.MULTILINE)
    return Memory.model_validate({**sections, "last_number": max(map(int, numbers), default=0)})


def parse_observation(text: str) -> TranscriptPage | None:
    """Other tools' text can hold lines like a transcript's, so this goes by the header."""
    if not _PAGE.match(f"{text}\n"):
        return None
    lines, more = _CUE.findall(text), _MORE.search(text)
    cues = [
        Cue(float(start), float(end or (following[0] if following else start)), words)
        for (start, end, words), following in itertools.zip_longest(lines, lines[1:])
    ]
    return TranscriptPage(cues=cues, next_start=float(more[1]) if more else None)


def _hint_texts(stored: Mapping[str, Any]) -> list[str]:
    """A hint was stored only after its step and what it refused."""
    return stored.get("hint_texts") or [hint.partition(": ")[2] for hint in stored.get("hints", [])]


def _parse_entries(text: str) -> list[Entry]:
    return [_with_labels(line.groupdict()) for line in map(_RENDERED.fullmatch, text.split("\n")) if line]


def _memory(stored: Json) -> Json:
    """Only the second release gave memory a version."""
    if "version" in stored:
        return _scores_as_text(stored)
    return stored | {name: list(map(_with_labels, stored.get(name, []))) for name in SECTIONS}


def _scores_as_text(memory: Json) -> Json:
    return memory | {name: list(map(_with_scores, memory.get(name, []))) for name in SECTIONS}


def _with_labels(fields: Json) -> Entry:
    """An entry of the first release, whose text says which question it was written for."""
    if labelled := _QUESTION.fullmatch(fields["text"]):
        fields = fields | {"question": labelled[1], "text": labelled[2]}
    # The embedded model drops its own findings when it starts afresh, and knows them by their `meta`.
    return Entry(**fields | ({"meta": {}} if _SCORED.fullmatch(fields["text"]) else {}))


def _with_scores(fields: Json) -> Entry:
    """An entry of the second release, with its scores written as it showed them."""
    if not (scores := fields.get("scores")):
        return Entry(**fields)
    how, source = ("Said", "passage") if scores.get("spoken") else ("Seen", "frame")
    reply = f" Answer from this {source}: {scores['reply']}" if scores.get("reply") else ""
    values = " ".join(f"{value:+.1f}" for value in scores["values"])
    return Entry(**fields | {"text": f"{how}: {fields['text']}{reply} (match {values})", "meta": {}})
