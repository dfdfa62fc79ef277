"""What would fail a question later, found before anything is spent."""

import functools
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from videoloop.errors import InputError
from videoloop.evaluation.datasets.reading import Row, quoted
from videoloop.evaluation.inputs import length_of
from videoloop.evaluation.sample import Sample
from videoloop.media.frames.images import load_image
from videoloop.media.subtitles.find import read_subtitles
from videoloop.runs.request import Request
from videoloop.utils.left_out import some_of
from videoloop.utils.text import plural, well_formed

MAX_ID_CHARACTERS = 200
LISTED_FAULTS = 20


class Faults:
    """Gathers every bad row, so that one look at the file can mend them all."""

    def __init__(self, source: Path, id_of: Callable[[Row], str]) -> None:
        self._source = source
        self._id_of = id_of
        self._found: list[tuple[Row, str]] = []

    @contextmanager
    def of(self, row: Row) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            self._found.append((row, str(error)))
        except OSError as error:
            self._found.append((row, f"{quoted(error.filename)} cannot be used: {error.strerror}."))

    def refuse_any(self) -> None:
        if not self._found:
            return
        found = sorted(self._found, key=lambda fault: (fault[0].file, fault[0].number))
        lines = [f"  {self._where(row)}: {cause}" for row, cause in found[:LISTED_FAULTS]]
        if len(found) > LISTED_FAULTS:
            lines.append(f"  and {len(found) - LISTED_FAULTS:,} more.")
        raise InputError("\n".join([f"{self._source} has {plural(len(found), 'bad row')}:", *lines]))

    def _where(self, row: Row) -> str:
        file = "" if row.file == self._source else f"{row.file.relative_to(self._source)}, "
        with suppress(InputError):
            if id := self._id_of(row):
                return f"{file}{row.place}, id {quoted(id)}"
        return f"{file}{row.place}"


def check_fields(sample: Sample) -> None:
    if not sample.id:
        raise InputError("It has no id.")
    if len(sample.id) > MAX_ID_CHARACTERS or not sample.id.isprintable():
        raise InputError(f"An id is one line of at most {MAX_ID_CHARACTERS} characters.")
    images = ["image"] * len(sample.images)
    Request.checked({"video": "", "question": sample.question, "options": sample.options, "images": images})
    texts = [sample.answer, sample.tags, *map(" ".join, sample.overlapping_tags.values()), str(sample.video)]
    if well_formed(texts) != texts:
        raise InputError("Its answer, a tag or its video's name is not valid UTF-8 text.")


class Attachments:
    """Reads the user's subtitles and images as a run would, once each."""

    def __init__(self) -> None:
        self._fault = functools.cache(_fault)

    def check(self, sample: Sample) -> None:
        files = [(image, True) for image in sample.images if isinstance(image, Path)]
        if sample.subtitles and not sample.released_subtitles:
            files.append((sample.subtitles, False))
        for path, is_image in files:
            if fault := self._fault(path, is_image):
                raise InputError(fault)


def _fault(path: Path, is_image: bool) -> str | None:
    try:
        if is_image:
            load_image(path, max_side=64)
        else:
            read_subtitles(path)
    except InputError as error:
        return str(error)
    return None


def warnings_about(samples: Sequence[Sample]) -> list[str]:
    """Without any of its videos, a batch is refused instead."""
    videos = list(dict.fromkeys(sample.video for sample in samples))
    missing = dict.fromkeys(video for video in videos if not video.is_file())
    listed = some_of(list(map(str, missing)))
    if len(missing) == len(videos):
        raise InputError(
            f"No video was found. They were sought at {listed}. Your own paths count from the "
            "question file's folder, and a benchmark's archives must be unpacked in its folder."
        )
    warnings = []
    if missing:
        failing = plural(sum(sample.video in missing for sample in samples), "question")
        warnings.append(f"{failing} will fail for want of {plural(len(missing), 'video')}: {listed}.")
    if late := [sample.id for sample in samples if _starts_after_the_end(sample)]:
        warnings.append(
            f"The span lies past the video's end for {plural(len(late), 'question')}, such as "
            f"{quoted(late[0])}. A spreadsheet turns 1:05 into 1:05:00, so write 0:01:05 or 65."
        )
    if unscored := [sample.id for sample in samples if sample.answer is None]:
        warnings.append(
            f"No right answer is given for {len(unscored):,} of {plural(len(samples), 'question')}, "
            f"such as {quoted(unscored[0])}."
        )
    return warnings


def _starts_after_the_end(sample: Sample) -> bool:
    """Only a span from an hour on can be a mistaken one, which spares opening most videos."""
    return any(start >= 3600 and start > length_of(sample.video) for start, _ in sample.spans)
