"""TRANSCRIBE: a page of the transcript, or the lines that match a query."""

import math
import textwrap
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Annotated

from pydantic import Field

from videoloop.media.cues import Cue, Speaker, labels_meant, listed
from videoloop.media.transcript import Transcript, write_cues
from videoloop.memory.budget import UNLIMITED, ContextBudget, count_tokens
from videoloop.memory.coverage import Coverage, merge, uncovered
from videoloop.memory.steps import PAGE_CHARACTERS, TranscriptPage
from videoloop.settings import Settings
from videoloop.tools.base import Action, Observation, Seconds, Tool, ToolContext, ToolError, with_notes
from videoloop.utils.fulltext import TextIndex
from videoloop.utils.spelling import Spellings
from videoloop.utils.terms import unquoted
from videoloop.utils.text import Span, excerpt, one_line, plural, seconds, span

LONGEST_LINE = 400
# Shorter lines count as this long, so that their timestamps cannot more than double a page.
SHORTEST_LINE = 16
SpeakerLabel = Annotated[str | None, Field(description="Only this speaker's words. Give the label as shown.")]
"""An argument that tools offer where the transcript has speakers."""
MAX_MATCHES = 60
LINES_AROUND_A_MATCH = 1
FEW_NEAR = 10
"""So many near spellings are shown first, since common words would crowd out a misheard name."""


def as_lines(cues: Iterable[Cue], tokens: int) -> Iterator[Cue]:
    """Cues without repeats. A long one becomes several lines with its times, so that a page can end in it."""
    width = min(LONGEST_LINE, tokens // 6)
    seen = set()
    for cue in cues:
        if cue not in seen:
            seen.add(cue)
            texts = textwrap.wrap(cue.words, width) if len(cue.words) > width else ()
            yield from [replace(cue, text=text).said_by(cue.speaker) for text in texts] or [cue]


@dataclass
class Page:
    """As many lines of a transcript as one model call should hold."""

    tokens_left: int
    characters_left: int = PAGE_CHARACTERS
    _cues: list[Cue] = field(default_factory=list)

    def filled(self, cues: Iterable[Cue]) -> list[Cue]:
        """The first of these that fit, in time order."""
        for line in as_lines(cues, self.tokens_left):
            if not self.has_room():
                break
            self.add(line)
        return self.cues()

    def holds(self, cues: Sequence[Cue]) -> bool:
        trial = Page(self.tokens_left, self.characters_left)
        trial.filled(cues)
        return trial.has_room()

    def has_room(self) -> bool:
        return self.characters_left > 0 and self.tokens_left > 0

    def add(self, line: Cue) -> None:
        self._cues.append(line)
        self.characters_left -= max(len(line.text), SHORTEST_LINE)
        if self.tokens_left < UNLIMITED:
            self.tokens_left -= count_tokens(write_cues([line])) + 1

    def cues(self) -> list[Cue]:
        return sorted(self._cues, key=lambda cue: (cue.start, cue.end))

    def lines(self) -> list[str]:
        return write_cues(self.cues()).splitlines()

    def heard(self) -> list[Span]:
        return merge((cue.start, cue.end) for cue in self._cues)


def speakers_in(context: ToolContext) -> list[Speaker]:
    if context.transcript is None or not context.settings.has_extras:
        return []
    return context.transcript.speakers(context.progress)


def without_speakers(context: ToolContext) -> tuple[str, ...]:
    return () if speakers_in(context) else ("speaker",)


def chosen_labels(asked: str | None, context: ToolContext) -> list[str]:
    """Empty if nobody is asked for."""
    if asked is None:
        return []
    if not (speakers := speakers_in(context)):
        raise ToolError("This transcript does not say who speaks. Leave out speaker.")
    if not (labels := labels_meant(asked, speakers)):
        raise ToolError(f"No speaker has that label. The labels are: {listed(speakers)}.")
    return labels


def by(labels: Sequence[str]) -> str:
    return f" by {excerpt(' or '.join(labels), 100)}" if labels else ""


class Transcribe(Action):
    """Read what is said, with times: all of it, or a range. An hour fits one page."""

    tool = "transcribe"

    start: Seconds | None = None
    end: Seconds | None = None
    query: str | None = Field(None, description="Keywords: return only the passages that match.")
    speaker: SpeakerLabel = None
    skip: int = Field(0, ge=0)  # The note at the end of a page gives it.


def transcribe(
    action: Transcribe, context: ToolContext, page_characters: int = PAGE_CHARACTERS
) -> Observation:
    if context.transcript is None:
        raise ToolError("The file has no audio track and no subtitles, so there are no words to read.")
    start, end = context.range(action.start, action.end)
    if start == end:
        raise ToolError("The range is empty. Leave out start and end to read from the beginning.")
    page = Page(context.budget.page_tokens, page_characters)
    labels = chosen_labels(action.speaker, context)
    if action.query:
        return _search(action.query, context.transcript, (start, end), labels, page, context)
    return _read(context.transcript, (start, end), labels, action.skip, page, context)


def pinned_cues(transcript: Transcript | None, coverage: Coverage, settings: Settings) -> list[Cue]:
    """With `pin_transcript`, all that has been read so far."""
    if not (transcript and settings.pin_transcript):
        return []
    page = Page(ContextBudget.of(settings).page_tokens, characters_left=UNLIMITED)
    return page.filled(cue for start, end in coverage.read for cue in transcript.known(start, end))


def _read(
    transcript: Transcript, asked: Span, labels: Sequence[str], skip: int, page: Page, context: ToolContext
) -> Observation:
    start, end = asked
    reached, next_skip, notes = end, 0, []
    problems: list[str] = []
    damaged: list[Span] = []

    def cues() -> Iterator[Cue]:
        for heard in transcript.transcribe(start, end, context.progress):
            notes.extend([heard.problem] if heard.problem else [])
            problems.extend([heard.problem] if heard.problem and heard.damaged else [])
            damaged.extend(heard.damaged)
            yield from _said_by(labels, heard.cues)

    # A page that skips lines has not read the time at which they start.
    first = start
    for number, line in enumerate(as_lines(cues(), page.tokens_left)):
        if number < skip:
            first = max(first, line.start)
        elif page.has_room():
            page.add(line)
        else:
            reached = max(start, math.floor(line.start * 100) / 100)
            # Where a page of lines starts at one time, only a count can say where to go on.
            next_skip = 0 if reached > start else number
            more = f"start={seconds(reached)}" + (f" skip={next_skip}" if next_skip else "")
            notes.append(
                f"more follows. Continue with transcribe {more}{' and the same speaker' * bool(labels)}."
            )
            break

    nothing = "No words could be made out." if notes else f"Nothing is said{by(labels)} in this range."
    header = f"Transcript of {span(start, reached)}, from {transcript.source}."
    header += f" Only what is said{by(labels)} is shown." if labels else ""
    # What the others say has not been read.
    read = [] if labels else uncovered((first, reached), [gap for gap in damaged if gap[0] < reached])
    lines = page.lines()
    return Observation(
        text=with_notes([header, *(lines or [nothing])], notes),
        summary=f"transcribe {span(start, reached)}: {plural(len(lines), 'line')}{by(labels)}",
        times=(start, reached),
        data=TranscriptPage(
            cues=page.cues(), next_start=reached if reached < end else None, next_skip=next_skip
        ),
        coverage=Coverage(heard=page.heard(), read=read),
        warnings=[*transcript.warnings, *problems],
    )


def _search(
    query: str, transcript: Transcript, asked: Span, labels: Sequence[str], page: Page, context: ToolContext
) -> Observation:
    parts = list(transcript.transcribe(*asked, context.progress))
    said = sorted(cue for heard in parts for cue in _said_by(labels, heard.cues))
    cues = list(as_lines(said, page.tokens_left))
    exact, near, whole = matches_of(query, [cue.words for cue in cues], context.settings.has_extras)
    matches = [*near[:FEW_NEAR], *exact, *near[FEW_NEAR:]]
    shown = 0
    chosen: set[int] = set()
    for match in matches[:MAX_MATCHES]:
        if not page.has_room():
            break
        around = range(len(cues))[max(0, match - LINES_AROUND_A_MATCH) : match + LINES_AROUND_A_MATCH + 1]
        for number in sorted(set(around) - chosen):
            page.add(cues[number])
        chosen.update(around)
        shown += 1

    notes = [heard.problem for heard in parts if heard.problem]
    if shown < len(matches):
        notes.append(f"only the best {shown} are shown. Use rarer words or a narrower range for the rest.")
    if near:
        notes.append(f"{len(near)} more have near spellings, which may be other words.")
    if cues and not matches:
        notes.append("matching is by word, not meaning. Try other words, or read without a query.")
    found = f"{whole} of {plural(len(cues), 'line')}{by(labels)} match {excerpt(one_line(query), 100)!r}"
    if partly := len(exact) - whole:
        found += f", and {partly} more with only some of its words"
    neighbours = "that speaker's lines before and after" if labels else "its neighbours"
    header = f"In {span(*asked)} of {transcript.source}, {found}. Each is shown with {neighbours}."
    return Observation(
        text=with_notes([header, *page.lines()], notes),
        summary=f"transcribe {span(*asked)}: {found}",
        times=asked,
        data=TranscriptPage(cues=page.cues()),
        coverage=Coverage(heard=page.heard()),
        warnings=[
            *transcript.warnings,
            *(heard.problem for heard in parts if heard.problem and heard.damaged),
        ],
    )


def matches_of(query: str, texts: Sequence[str], near_too: bool = True) -> tuple[list[int], list[int], int]:
    """Texts with any of the query's words, best first; others with a near spelling; and how many have all."""
    index = TextIndex(texts)
    wanted, exact = index.parse(unquoted(query)), index.search(query)
    each = [{hit.first for hit in index.find(term)} for term in wanted.terms]
    near = Spellings.of(texts if near_too else ()).near([term.text for term in wanted.terms], each)
    whole = set(range(len(texts)) if each else ()).intersection(*each)
    whole |= {hit.first for phrase in wanted.phrases for hit in index.find(*phrase)}  # It may span two.
    return exact, sorted(set().union(*near).difference(exact)), len(whole.intersection(exact))


def _said_by(labels: Sequence[str], cues: Sequence[Cue]) -> list[Cue]:
    return [cue for cue in cues if not labels or cue.speaker in labels]


TRANSCRIBE = Tool(Transcribe, transcribe, withheld=without_speakers, returns_speech=True, is_basic=True)
