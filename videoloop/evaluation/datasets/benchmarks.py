"""The benchmarks, in the shapes and folders in which they are released."""

import functools
import json
import re
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, ClassVar

from videoloop.errors import InputError
from videoloop.evaluation.datasets.cells import (
    id_of,
    is_blank,
    items_of,
    number_of,
    spans_of,
    structure_in,
    text_of,
)
from videoloop.evaluation.datasets.choices import without_padding
from videoloop.evaluation.datasets.reading import Row, Table, column_name, quoted
from videoloop.evaluation.sample import Benchmark, Sample
from videoloop.utils.text import Span, one_line, option_letter

TRACKS = ("Perception", "Comprehension", "Adaptation")
LONG_GROUP = "3600"

_SUBJECTS = {
    "Art": "Art Art_Theory Design Music",
    "Business": "Accounting Economics Finance Manage Marketing",
    "Engineering": "Agriculture Architecture_and_Engineering Computer_Science Electronics Energy_and_Power "
    "Materials Mechanical_Engineering",
    "Humanities": "History Literature Psychology Sociology",
    "Medicine": "Basic_Medical_Science Clinical_Medicine Diagnostics_and_Laboratory_Medicine Pharmacy "
    "Public_Health",
    "Science": "Biology Chemistry Geography Math Physics",
}
_DISCIPLINES = {subject: name for name, subjects in _SUBJECTS.items() for subject in subjects.split()}

LVBENCH_TABLE = "video_info.meta.jsonl"
_LVBENCH_FOLDERS = ("videos", "video", "all_videos", "video_chunks", "scripts/videos", ".")


class Release(ABC):
    benchmark: ClassVar[Benchmark]
    columns: ClassVar[set[str]]
    """Those that tell it from any other table."""
    split_tag: ClassVar[str]
    id_column: ClassVar[str] = "id"

    def __init__(self) -> None:
        self.warnings: list[str] = []
        self._find = functools.cache(_find)

    def id(self, row: Row) -> str:
        return id_of(row.cells.get(self.id_column))

    @abstractmethod
    def sample(self, row: Row) -> Sample: ...


class VideoMme(Release):
    benchmark = "video-mme"
    columns: ClassVar = {"videoid", "question_id", "task_type", "options"}
    split_tag = "duration"
    id_column = "question_id"

    def sample(self, row: Row) -> Sample:
        name = _text(row, "videoid")
        videos = tuple(
            f"{folder}/{name}.{kind}" for folder in ("data", "videos") for kind in ("mp4", "MP4", "mkv")
        )
        subtitles = self._find(row.file, (f"subtitle/{name}.srt", f"subtitles/{name}.srt"))
        options = _options(row.cells.get("options"), prefixed=True)
        return Sample(
            id=self.id(row),
            video=self._find(row.file, videos),
            question=_text(row, "question"),
            options=options,
            answer=_letter(_text(row, "answer"), options),
            subtitles=subtitles if subtitles.is_file() else None,
            tags=_tags(row, "duration", "domain", "sub_category", "task_type"),
            video_id=_text(row, "video_id") or name,
            released_subtitles=True,
        )


class LongVideoBench(Release):
    benchmark = "longvideobench"
    columns: ClassVar = {"video_path", "duration_group", "question_category"}
    split_tag = "duration_group"

    def sample(self, row: Row) -> Sample:
        spread = without_padding([_text(row, f"option{index}") for index in range(5)], ["n/a"])
        options = _options(row.cells.get("candidates") or spread)
        choice = id_of(row.cells.get("correct_choice"))
        if choice not in ("", "-1", *map(str, range(len(options)))):
            raise InputError(f"Its correct_choice, {quoted(choice)}, is none of its {len(options)} options.")
        subtitles = self._find(row.file, (f"subtitles/{_text(row, 'subtitle_path')}",))
        offset = _text(row, "starting_timestamp_for_subtitles") or 0
        return Sample(
            id=self.id(row),
            video=self._find(row.file, (f"videos/{_text(row, 'video_path')}",)),
            question=_text(row, "question"),
            options=options,
            answer=option_letter(int(choice)) if choice.isdigit() else None,
            subtitles=subtitles if subtitles.is_file() else None,
            subtitle_offset=number_of(offset, "starting timestamp"),
            tags=_tags(row, "duration_group", "question_category", "topic_category", "level"),
            released_subtitles=True,
        )


class VideoMmmu(Release):
    benchmark = "videommmu"
    columns: ClassVar = {"id", "question_type", "options"}
    split_tag = "track"

    def id(self, row: Row) -> str:
        """The three tracks share their ids and videos."""
        return f"{_track(row.file)}-{_text(row, 'id')}"

    def sample(self, row: Row) -> Sample:
        id, track = _text(row, "id"), _track(row.file)
        subject = "_".join(id.split("_")[1:-1])
        if not (discipline := _DISCIPLINES.get(subject)):
            raise InputError("Its id names no subject of VideoMMMU. Your own questions need a video column.")
        is_open = _text(row, "question_type") == "open"
        options = () if is_open else _options(row.cells.get("options"), prefixed=True)
        folders = (discipline, f"videos/{discipline}", "videos")
        return Sample(
            id=self.id(row),
            video=self._find(row.file, tuple(f"{folder}/{id}.mp4" for folder in folders)),
            question=_text(row, "question"),
            options=options,
            answer=_letter(_text(row, "answer"), options) if options else _text(row, "answer") or None,
            images=self._images(row) if track == "Adaptation" else (),
            tags={"track": track, "discipline": discipline, "subject": subject, **_tags(row, "qa_type")},
        )

    def _images(self, row: Row) -> tuple[bytes, ...]:
        image = row.cells.get("image")
        content = image.get("bytes") if isinstance(image, dict) else image
        if isinstance(content, bytes) and content.startswith((b"\xff\xd8", b"\x89PNG")):
            return (content,)
        self.warnings.append(f"{self.id(row)} has no JPEG or PNG image. Its video's last frame shows it.")
        return ()


class LvBench(Release):
    benchmark = "lvbench"
    columns: ClassVar = {"key", "uid", "question_type", "time_reference"}
    split_tag = "type"
    id_column = "uid"

    def __init__(self) -> None:
        super().__init__()
        self._numbered = functools.cache(_numbered_videos)

    def sample(self, row: Row) -> Sample:
        question, listed = _question_and_options(_text(row, "question"))
        options = _options(listed)
        abilities = items_of(row.cells.get("question_type"), "question_type", ",;|")
        return Sample(
            id=self.id(row),
            video=self._video(row),
            question=question,
            options=options,
            answer=_letter(_text(row, "answer"), options),
            tags={tag: value.casefold() for tag, value in _tags(row, "type").items()},
            overlapping_tags={"question_type": tuple(dict.fromkeys(map(str.casefold, abilities)))},
            spans=_reference_spans(row.cells.get("time_reference")),
        )

    def _video(self, row: Row) -> Path:
        if not (key := _text(row, "key")):
            raise InputError("It has no key, which names its video.")
        names = (f"{folder}/{key}.{kind}" for folder in _LVBENCH_FOLDERS for kind in ("mp4", "mkv", "webm"))
        named = self._find(row.file, tuple(names))
        return named if named.is_file() else self._numbered(row.file).get(key, named)


def recognise(columns: Sequence[str]) -> Release | None:
    """A table with a `video` column is the user's own, whatever else it took from a benchmark."""
    if "video" in columns and "link_selected" not in columns:
        return None
    kinds = (VideoMme, LongVideoBench, VideoMmmu, LvBench)
    release = next((kind() for kind in kinds if kind.columns <= set(columns)), None)
    # LVBench has no column of options, so a table with one was made by its user.
    return None if isinstance(release, LvBench) and "options" in columns else release


def _find(table: Path, names: tuple[str, ...]) -> Path:
    """The hub keeps a table either beside the media's folders or in a folder of its own among them."""
    places = [root / name for root in table.parents[:2] for name in names]
    if found := next((place for place in places if place.is_file()), None):
        return found
    is_nested = table.parent.name.casefold() in ("videomme", "data", *map(str.casefold, TRACKS))
    usual = table.parents[is_nested] / names[0]
    return next((place for place in [usual, *places] if place.parent.is_dir()), usual)


def _track(file: Path) -> str:
    for name in (file.name, file.parent.name):
        if named := [track for track in TRACKS if track.casefold() in name.casefold()]:
            return named[0]
    raise InputError(f"Neither its file nor that file's folder is named after a track: {', '.join(TRACKS)}.")


def _text(row: Row, column: str) -> str:
    return text_of(row.cells.get(column), column)


def _tags(row: Row, *columns: str) -> dict[str, str]:
    return {column: value for column in columns if (value := _text(row, column))}


def _options(cell: Any, *, prefixed: bool = False) -> tuple[str, ...]:
    """`prefixed` is for a release that writes `A. ` before its options. `A.D. 800` is no such prefix."""
    if is_blank(cell):
        return ()
    if not isinstance(listed := structure_in(cell, "options"), list):
        raise InputError(f"Its options, {quoted(cell)}, are not a list.")
    options = [one_line(text_of(option, "option")) for option in listed]
    lettered = [re.match(rf"{option_letter(n)}\.(?![A-Z]\.) ?(.*)", text) for n, text in enumerate(options)]
    if prefixed and all(lettered):
        options = [match[1] for match in lettered if match]
    # Nobody can mend a release, and dropping a blank option would move the letters after it.
    return tuple(option or "(blank)" for option in options)


def _letter(answer: str, options: Sequence[str]) -> str | None:
    if answer and answer.upper() not in map(option_letter, range(len(options))):
        raise InputError(f"The answer {quoted(answer)} is none of its {len(options)} options.")
    return answer.upper() or None


def flattened(table: Table) -> Table:
    """LVBench's authors give a row for each video. This gives one for each question."""
    if not {"key", "qa"} <= set(table.columns):
        return table
    return replace(table, rows=[question for row in table.rows for question in _questions_in(row)])


def _questions_in(row: Row) -> Iterator[Row]:
    listed = row.cells.get("qa")
    if not (isinstance(listed, list) and all(isinstance(question, dict) for question in listed)):
        yield replace(row, fault=row.fault or "Its qa is not a list of questions.")
        return
    video = {name: cell for name, cell in row.cells.items() if name != "qa"}
    for question in listed:
        yield replace(row, cells=video | {column_name(name): cell for name, cell in question.items()})


def _question_and_options(text: str) -> tuple[str, list[str]]:
    """An option starts a line with its letter in brackets, and may run on to the next."""
    marks = list(re.finditer(r"\n[ \t]*\(([A-Z])\)", text))
    # The question's own words may hold such a list too.
    marks = marks[max((place for place, mark in enumerate(marks) if mark[1] == "A"), default=0) :]
    if len(marks) < 2 or any(mark[1] != option_letter(place) for place, mark in enumerate(marks)):
        raise InputError(
            "Its question does not end in options, each on a line that starts (A), (B) and so on."
        )
    ends = [*(mark.start() for mark in marks[1:]), len(text)]
    options = [text[mark.end() : end] for mark, end in zip(marks, ends, strict=True)]
    return text[: marks[0].start()].strip(), options


def _reference_spans(cell: object) -> tuple[Span, ...]:
    """None for the few that run backwards or lack an end: which of their times is wrong cannot be told."""
    try:
        # They are in whole seconds, so an instant is the second that starts there.
        return tuple((start, max(end, start + 1)) for start, end in spans_of(cell))
    except InputError:
        return ()


def _numbered_videos(table: Path) -> dict[str, Path]:
    """By key. LVBench's download script numbers the videos, and writes each one's address beside it."""
    found = {}
    for root in table.parents[:2]:
        for note in (*root.glob("videos/[0-9]*/*.json"), *root.glob("scripts/videos/[0-9]*/*.json")):
            with suppress(OSError, ValueError, LookupError, TypeError):
                found[str(json.loads(note.read_bytes())["url"]).rpartition("v=")[2]] = note.with_suffix(
                    ".mp4"
                )
    return found
