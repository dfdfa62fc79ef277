"""A run as one HTML file, never larger than `MAX_BYTES`.

Text is fitted first, by rendering the page with empty media. The evidence then takes what it needs of the
rest, and the steps' frames share what is left.
"""

import functools
import operator
import os
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol, TypeVar

from videoloop.memory.budget import ContextBudget
from videoloop.memory.coverage import Coverage
from videoloop.report.assets import FiledClip, InlinePicture, Playable, bytes_of, fill_pictures
from videoloop.report.changes import lines_of, versions
from videoloop.report.markdown import mentions
from videoloop.report.moments import STILL_SIDE, mentioned, moments
from videoloop.report.source import ReportSource
from videoloop.report.templating import render
from videoloop.report.timeline import TimelineView
from videoloop.runs.destination import REPORT, Destination
from videoloop.runs.reader import standing
from videoloop.utils.progress import Progress, silent
from videoloop.utils.text import Span, plural

# A line's markup, counted as so many characters.
LINE_CHARACTERS = 50
MAX_BYTES = 14_500_000
MAX_CLIPS = 12
MAX_MENTIONS = 30
CLIP_SECONDS, MENTION_SECONDS = 12, 6
CLIP_BYTES = 1_200_000
FRAME_SIDE = 512
NAMED_FILES = 5
# Shares of the whole, and then of what text leaves.
TEXT_SHARE, STILLS_SHARE, CLIPS_SHARE, PLAYED_SHARE = 0.35, 0.2, 0.35, 0.25
MOST_CHARACTERS, FEWEST_CHARACTERS = 256_000, 250
# For the notes on what was shrunk, which are written last.
_NOTES_BYTES = 2000


@dataclass(frozen=True)
class Grading:
    """What the page says when the run was a question of an evaluation."""

    question_id: str
    correct: bool | None
    """None without an answer, or without a right answer to compare it with."""
    expected: str | None
    """The right letter or, without options, the right words."""
    spans: tuple[Span, ...]
    """Where the question's file says that the evidence is."""
    back: str
    """The question's row in the evaluation's page, as a relative URL."""


class _Worded(Protocol):
    @property
    def text(self) -> str: ...


Line = TypeVar("Line", bound=_Worded | str)


@dataclass
class TextLimit:
    """How much text a page may hold. The templates pass all text that has no bound of its own through it."""

    characters: int
    """For one text, or one list."""
    steps: int
    shortened: bool = False

    def text(self, text: str) -> str:
        if len(text) <= self.characters:
            return text
        self.shortened = True
        return f"{text[: self.characters]}… [{len(text) - self.characters:,} more characters]"

    def lines(self, lines: Iterable[Line]) -> list[Line]:
        """The first ones. The last may overflow, for `text` to cut."""
        kept: list[Line] = []
        used = 0
        for line in lines:
            if used >= self.characters:
                self.shortened = True
                break
            kept.append(line)
            used += LINE_CHARACTERS + len(line if isinstance(line, str) else line.text)
        return kept


@dataclass
class ReportPage:
    source: ReportSource
    with_clips: bool
    frame_side: int
    grading: Grading | None = None
    notes: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        source = self.source
        pause = source.status.pause
        self.answer = source.status.result or (pause if pause and pause.answer is not None else None)
        """The one that was given, or that waits for a person."""
        evidence = (self.answer.evidence or self.answer.leads or []) if self.answer else []
        self.moments = moments(source, evidence)
        self.cited = [(moment.cited.start, moment.cited.end) for moment in self.moments]
        self.stills = {moment.number: InlinePicture(original=moment.frame) for moment in self.moments}
        self.images = [_picture(source.run.path / path) for path in source.record.images]
        self.frames = {
            frame.path: _picture(frame.path) for step in source.steps for frame in step.shown_frames
        }
        self.playable = [moment for moment in self.moments if moment.in_video and self.with_clips]
        self.clips = {m.number: Playable(clip=m.clip(CLIP_SECONDS)) for m in self.playable[:MAX_CLIPS]}
        self.figures: dict[float, InlinePicture] = {}
        self._add_mentions(self.answer.answer or "" if self.answer and not self.answer.choice else "")
        self.played = {step.number: FiledClip(file=step.clip) for step in source.steps if step.clip}
        self.limit = TextLimit(MOST_CHARACTERS, len(source.steps))
        self.standing = standing(source.run, source.status)
        self.timeline = TimelineView.of(source)
        self.coverage = functools.reduce(operator.or_, (step.coverage for step in source.steps), Coverage())
        self.versions = versions(source)
        self.memory = lines_of(source.memory)
        self.memory_cap = ContextBudget.of(source.record.settings).memory_tokens

    @property
    def has_untimed_frames(self) -> bool:
        looks = (step for step in self.source.steps if step.action.tool == "analyze")
        return any(frame.time is None for step in looks for frame in step.frames)

    def clip_at(self, time: float) -> str | None:
        moment = mentioned(self.source, self.moments, time)
        for number, one in self.clips.items():
            if moment and one.uri and one.clip.video == moment.video and one.clip.holds(time):
                return f"#clip-{number}"
        return None

    def frame_at(self, time: float) -> str | None:
        return self.figures[time].uri if time in self.figures else None

    def _add_mentions(self, answer: str) -> None:
        """The frames that the answer shows, and a clip for each of its times that no moment's clip holds."""
        self.times, self.shown = mentions(answer)
        for time in self.shown:
            if moment := mentioned(self.source, self.moments, time):
                self.figures[time] = InlinePicture(original=moment.frame)
        for time in self.times[:MAX_MENTIONS] if self.with_clips else ():
            moment = mentioned(self.source, self.moments, time)
            if moment and moment.video and not self.clip_at(time):
                clip = moment.source.clip(time, min(time + MENTION_SECONDS, moment.video.duration))
                self.clips[len(self.moments) + len(self.clips) + 1] = Playable(clip=clip)

    def cites(self, time: float | None) -> bool:
        return time is not None and any(start <= time <= end for start, end in self.cited)

    def html(self, progress: Progress) -> bytes:
        left = MAX_BYTES - _NOTES_BYTES - self._fit_text()
        figures = [
            self.figures[time] for time in self.shown if time in self.figures
        ]  # Each time it is shown.
        prominent = [*self.images, *self.stills.values(), *figures]
        used = fill_pictures(
            prominent,
            STILL_SIDE,
            int(STILLS_SHARE * left),
            functools.partial(progress, "Adding the evidence to the report"),
        )
        seconds = sum(one.clip.seconds + 1 for one in self.clips.values())
        for done, clip in enumerate(self.clips.values()):
            progress("Cutting the report's clips", done / len(self.clips))
            clip.fill(min(CLIP_BYTES, int(CLIPS_SHARE * left * (clip.clip.seconds + 1) / seconds)))
        used += bytes_of(list(self.clips.values()))
        shown = self.source.steps[len(self.source.steps) - self.limit.steps :]
        spare = int(PLAYED_SHARE * left) if self.with_clips else 0
        for played in reversed([self.played[step.number] for step in shown if step.clip]):
            played.fill(spare)
            spare, used = spare - bytes_of([played]), used + bytes_of([played])
        frames = [self.frames[frame.path] for step in shown for frame in step.shown_frames]
        fill_pictures(
            frames,
            self.frame_side,
            left - used,
            functools.partial(progress, "Adding the steps to the report"),
        )
        self.notes += [*self._text_notes(), *_picture_notes(prominent, "evidence frame")]
        self.notes += [*_picture_notes(frames, "step frame"), *self._clip_notes()]
        self.notes += self._damage_notes([*prominent, *frames])
        return self._render()

    def _render(self) -> bytes:
        template = "folder.html" if self.source.record.is_folder else "run.html"
        return render(template, page=self, source=self.source, limit=self.limit).encode()

    def _fit_text(self) -> int:
        """Shortens the longest texts, and as a last resort drops the earliest steps. Returns the size."""
        while (size := len(self._render())) > TEXT_SHARE * MAX_BYTES:
            if self.limit.characters > FEWEST_CHARACTERS:
                self.limit = TextLimit(self.limit.characters // 2, self.limit.steps)
            elif self.limit.steps:
                self.limit = TextLimit(self.limit.characters, self.limit.steps // 2)
            else:
                break
        return size

    def _text_notes(self) -> Iterable[str]:
        if self.limit.shortened:
            yield f"Texts and lists are cut after {self.limit.characters:,} characters."
        if self.limit.steps < len(self.source.steps):
            yield f"The first {len(self.source.steps) - self.limit.steps:,} steps are left out."

    def _damage_notes(self, pictures: list[InlinePicture]) -> Iterable[str]:
        if files := sorted({picture.unreadable for picture in pictures if picture.unreadable}):
            named = ", ".join(os.path.relpath(file, self.source.run.path) for file in files[:NAMED_FILES])
            yield f"Left out {plural(len(files), 'damaged picture')}, such as {named}."

    def _clip_notes(self) -> Iterable[str]:
        if len(self.playable) > MAX_CLIPS:
            yield f"Only the first {MAX_CLIPS} of {len(self.playable)} moments have clips."
        if self.with_clips and len(self.times) > MAX_MENTIONS:
            yield f"Only the first {MAX_MENTIONS} times in the answer have clips."
        if lost := sum(clip.uri is None for clip in self.clips.values()):
            yield f"{plural(lost, 'clip')} could not be read from the video, or did not fit."


def write_report(
    source: ReportSource,
    path: Path,
    *,
    clips: bool = True,
    frame_side: int = FRAME_SIDE,
    grading: Grading | None = None,
    progress: Progress = silent,
    force: bool = False,
) -> list[str]:
    """Returns what the page says it lacks."""
    progress("Writing the report", 0)
    destination = Destination.checked(path, REPORT, force=force)
    page = ReportPage(source, clips, frame_side, grading)
    destination.write(page.html(progress))
    reasons = dict.fromkeys(moment.source.no_video for moment in page.moments if clips)
    return [*(f"There are no clips: {reason}" for reason in reasons if reason), *page.notes]


def _picture(path: Path) -> InlinePicture:
    return InlinePicture(original=lambda: path)


def _picture_notes(pictures: list[InlinePicture], noun: str) -> Iterable[str]:
    if sides := [max(p.width, p.height) for p in pictures if p.uri and p.squeezed]:
        yield f"Shrunk to fit: {plural(len(sides), noun)}, the smallest to {min(sides)} pixels."
    if dropped := sum(p.uri is None and p.squeezed for p in pictures):
        yield f"Left out to fit: {plural(dropped, noun)}."
