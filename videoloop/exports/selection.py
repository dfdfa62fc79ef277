"""What is exported: the moments of a run, or those of a list, each with its video."""

import functools
import json
import math
import os
import unicodedata
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import AliasChoices, BaseModel, BeforeValidator, ConfigDict, Field

from videoloop import wording
from videoloop.errors import InputError, explain
from videoloop.media.clips import Clip
from videoloop.media.download.fetch import is_url
from videoloop.media.video.info import UNNOTICED, Video
from videoloop.outcome import Evidence, StoredResult
from videoloop.report.moments import Excerpt, moments
from videoloop.report.source import ReportSource
from videoloop.runs.library import Library, shown_name
from videoloop.utils.files import decode_text
from videoloop.utils.progress import Progress
from videoloop.utils.text import LATEST_TIME, clock, from_clock

INSTANT_SECONDS = 2
"""How long a moment with no length plays."""

_Seconds = Annotated[float, BeforeValidator(from_clock), Field(ge=0, le=LATEST_TIME)]


class _Listed(BaseModel):
    model_config = ConfigDict(from_attributes=True, coerce_numbers_to_str=True)

    video: str | Path
    start: _Seconds
    end: _Seconds
    note: str | None = Field(None, validation_alias=AliasChoices("note", "text"))
    instant: _Seconds | None = None


@dataclass(frozen=True)
class Selection:
    title: str
    excerpts: list[Excerpt]
    caveats: list[str] = field(default_factory=list)
    """What a reader must know of the answer, or of the search."""
    problems: list[str] = field(default_factory=list)
    """Why some moments have no video, or less than was asked for."""
    source: ReportSource | None = None

    @property
    def result(self) -> StoredResult | None:
        return self.source.status.result if self.source else None

    def padded(self, seconds: float) -> Self:
        def wider(one: Excerpt) -> Excerpt:
            last = one.video.duration if one.video else math.inf
            ends = {"start": max(0, one.cited.start - seconds), "end": min(one.cited.end + seconds, last)}
            return replace(one, cited=one.cited.model_copy(update=ends))

        return replace(self, excerpts=list(map(wider, self.excerpts)))


def footage(one: Excerpt) -> Clip:
    """What is cut for it, with no sound chosen yet."""
    assert one.video
    margin = 0 if one.cited.end - one.cited.start >= 0.01 else INSTANT_SECONDS / 2
    end = min(one.cited.end + margin, one.video.duration)
    return Clip(one.video, None, max(0, min(one.cited.start - margin, end - 0.01)), end)


def of_run(source: ReportSource) -> Selection:
    record, result = source.record, source.status.result
    if result is None:
        raise InputError(
            f"Run {source.run.id} has no answer yet. Continue it with {source.command('resume')}"
        )
    excerpts, problems = list[Excerpt](), []
    for moment in moments(source, result.evidence or result.leads):
        cited, label, video = moment.cited, moment.label, moment.video if moment.in_video else None
        name = source.name(cited.video) if record.is_folder and cited.video else record.title
        if not result.evidence:
            label = f"Lead, {label.lower()}" if cited.support else "Lead"
        is_sure = result.evidence and (cited.support == "supports" if cited.support else cited.seen)
        excerpts.append(replace(moment, video=video, name=name, label=label, doubt="" if is_sure else label))
        if not moment.video:
            why = moment.source.no_video or f"The run of {name} is gone."
            problems.append(f"{why} If it has moved, say where it is with --video.")
        elif not moment.in_video:
            problems.append(f"Moment {moment.number} is past the end of {name}.")
    unfound = [] if result.found else [wording.not_found(result.leads, in_folder=record.is_folder)]
    return Selection(record.question, excerpts, unfound + wording.caveats(result), problems, source)


def of_list(
    listed: Any, title: str, library: Library, progress: Progress, folder: Path = Path()
) -> Selection:
    """`listed` is moments, or an object that holds them. A video is looked for in `folder` first."""
    caveats = getattr(listed, "warnings", [])
    if isinstance(listed, Mapping):
        listed, caveats = listed.get("moments"), listed.get("warnings")
    if not isinstance(listed, Iterable) or isinstance(listed, str | Mapping):
        raise InputError('Give a list of "moments", each with its "video", "start" and "end".')

    @functools.cache
    def opened(given: str) -> Video:
        # A Mac and other systems spell an accent in a file's name differently.
        names = [given, *(unicodedata.normalize(form, given) for form in ("NFC", "NFD"))]
        places = [] if is_url(given) else [root / name for root in (folder, Path()) for name in names]
        return library.open(next(filter(os.path.lexists, places), given), progress)

    excerpts, problems = [], []
    for number, item in enumerate(listed, 1):
        try:
            moment = _Listed.model_validate(item)
            excerpts.append(_excerpt(number, moment, opened(str(moment.video))))
        except ValueError as error:
            raise InputError(f"Moment {number}: {explain(error)}") from None
        if moment.end - UNNOTICED > (end := excerpts[-1].cited.end):
            problems.append(f"Moment {number} is cut short at {clock(end)}, where its video ends.")
    paths = {Path(one.name).parent for one in excerpts if not is_url(one.name)}
    common = f"{os.path.commonpath(paths)}{os.sep}" if paths else ""
    named = [replace(one, name=one.name.removeprefix(common)) for one in excerpts]
    return Selection(title, named, list(map(str, caveats)) if isinstance(caveats, list) else [], problems)


def parsed(content: bytes, name: str) -> Any:
    try:
        return json.loads(decode_text(content)[0])
    except (ValueError, RecursionError) as error:
        raise InputError(f"{name} is not JSON ({error}). `videoloop search --json` shows the form.") from None


def _excerpt(number: int, moment: _Listed, video: Video) -> Excerpt:
    path, duration, start = video.path, video.duration, moment.start
    if moment.end < start:
        raise InputError(f"it ends at {moment.end:g} s, before it starts at {start:g} s.")
    if start > duration:
        raise InputError(f"it starts at {clock(start)}, and {path.name} ends at {clock(duration)}.")
    cited = Evidence(
        start=start, end=min(moment.end, duration), note=moment.note or "", seen=True, video=path
    )
    name = shown_name(str(moment.video if is_url(str(moment.video)) else os.path.normpath(path)))
    time = (start + cited.end) / 2 if moment.instant is None else moment.instant
    return Excerpt(number, cited, video, time, name=name)
