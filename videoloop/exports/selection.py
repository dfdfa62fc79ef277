"""What is exported: the moments of a run, or those of a list, each with its video."""

import functools
import json
import os
import unicodedata
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Annotated, Any

from pydantic import AliasChoices, BaseModel, BeforeValidator, ConfigDict, Field

from videoloop import wording
from videoloop.errors import InputError, explain
from videoloop.media.clips import Clip, played_track
from videoloop.media.download.fetch import is_url
from videoloop.media.frames.extract import frames_at
from videoloop.media.video.info import UNNOTICED, Video
from videoloop.outcome import Evidence, StoredResult
from videoloop.report.moments import CitedMoment, mentioned, moments
from videoloop.report.source import ReportSource
from videoloop.runs.library import Library, shown_name
from videoloop.utils.files import decode_text
from videoloop.utils.progress import Progress
from videoloop.utils.text import LATEST_TIME, clock, from_clock, one_line

FRAME_SIDE = 1280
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
class Excerpt:
    number: int
    cited: Evidence
    name: str
    """Its video's, as the user knows it."""
    time: float
    """The instant that stands for it."""
    span: Clip | None
    """None if the video is gone, or ends before it."""
    filed: Path | None = None
    label: str = ""
    doubt: str = ""
    """The label, if it is one that must go wherever the moment does."""

    @classmethod
    def of(cls, moment: CitedMoment, name: str, is_lead: bool = False) -> "Excerpt":
        cited, label = moment.cited, moment.label
        if is_lead:
            label = f"Lead, {label.lower()}" if cited.support else "Lead"
        span = moment.source.clip(cited.start, cited.end) if moment.in_video else None
        is_sure = not is_lead and (cited.support == "supports" if cited.support else cited.seen)
        return cls(
            moment.number, cited, name, moment.time, span, moment.filed, label, "" if is_sure else label
        )

    @property
    def video(self) -> Video | None:
        return self.span.video if self.span else None

    @property
    def caption(self) -> str:
        return one_line(": ".join(filter(None, [self.doubt, self.cited.note])))

    def clip(self) -> Clip:
        assert self.span
        margin = 0 if self.cited.end - self.cited.start >= 0.01 else INSTANT_SECONDS / 2
        end = min(self.cited.end + margin, self.span.video.duration)
        return replace(self.span, start=max(0, min(self.cited.start - margin, end - 0.01)), end=end)

    def frame(self) -> Path | bytes | None:
        """The run's own may be too small to read a slide from."""
        found = frames_at(self.video, [self.time], max_side=FRAME_SIDE).frames if self.video else []
        return found[0].jpeg if found else self.filed

    def padded(self, seconds: float) -> "Excerpt":
        start, end = max(0, self.cited.start - seconds), self.cited.end + seconds
        end = min(end, self.video.duration) if self.video else end
        return replace(self, cited=self.cited.model_copy(update={"start": start, "end": end}))


@dataclass(frozen=True)
class Selection:
    title: str
    excerpts: list[Excerpt]
    caveats: list[str] = field(default_factory=list)
    """What a reader must know of the answer, or of the search."""
    problems: list[str] = field(default_factory=list)
    """Why some moments have no video, or less than was asked for."""
    source: ReportSource | None = None
    cited: list[CitedMoment] = field(default_factory=list)

    @property
    def result(self) -> StoredResult | None:
        return self.source.status.result if self.source else None

    def at(self, time: float) -> Excerpt | None:
        """What a time in the answer's text means."""
        moment = self.source and mentioned(self.source, self.cited, time)
        return Excerpt.of(moment, "") if moment else None


def of_run(source: ReportSource) -> Selection:
    record, result = source.record, source.status.result
    if result is None:
        raise InputError(
            f"Run {source.run.id} has no answer yet. Continue it with {source.command('resume')}"
        )
    cited, excerpts, problems = moments(source, result.evidence or result.leads), [], []
    for moment in cited:
        name = source.name(moment.cited.video) if record.is_folder and moment.cited.video else record.title
        excerpts.append(Excerpt.of(moment, name, is_lead=not result.evidence))
        if not moment.video:
            why = moment.source.no_video or f"The run of {name} is gone."
            problems.append(f"{why} If it has moved, say where it is with --video.")
        elif not moment.in_video:
            problems.append(f"Moment {moment.number} is past the end of {name}.")
    unfound = [] if result.found else [wording.not_found(result.leads, in_folder=record.is_folder)]
    return Selection(record.question, excerpts, unfound + wording.caveats(result), problems, source, cited)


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
    def opened(given: str) -> Clip:
        # A Mac and other systems spell an accent in a file's name differently.
        names = [given, *(unicodedata.normalize(form, given) for form in ("NFC", "NFD"))]
        places = [] if is_url(given) else [root / name for root in (folder, Path()) for name in names]
        video = library.open(next(filter(os.path.lexists, places), given), progress)
        return Clip(video, played_track(video, library.settings), 0, video.duration)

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


def _excerpt(number: int, moment: _Listed, whole: Clip) -> Excerpt:
    path, duration, start = whole.video.path, whole.video.duration, moment.start
    if moment.end < start:
        raise InputError(f"it ends at {moment.end:g} s, before it starts at {start:g} s.")
    if start > duration:
        raise InputError(f"it starts at {clock(start)}, and {path.name} ends at {clock(duration)}.")
    cited = Evidence(
        start=start, end=min(moment.end, duration), note=moment.note or "", seen=True, video=path
    )
    name = shown_name(str(moment.video if is_url(str(moment.video)) else os.path.normpath(path)))
    time = (start + cited.end) / 2 if moment.instant is None else moment.instant
    return Excerpt(number, cited, name, time, whole)
