"""What a generated video shows and says, when, and what is asked about it."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from random import Random

from videoloop.media.cues import Cue
from videoloop.utils.text import Span

SCENE_SECONDS = 8
LINE_SECONDS = 5
SCENE_SLOTS = 20
"""Room for the most scenes that a story can have."""
LINE_SLOTS = 20
SECONDS_A_LINE = 40
"""In a long video there is one sentence, on average, in so many seconds."""


@dataclass(frozen=True)
class Thing:
    name: str
    colour: str
    number: str = ""


@dataclass(frozen=True)
class Board:
    title: str
    colour: str
    rows: tuple[tuple[str, str], ...]


@dataclass(frozen=True)
class Scene:
    """A cut away from the landscape."""

    start: float
    end: float
    subject: Thing | Board


@dataclass(frozen=True)
class Puzzle:
    question: str
    right: str
    wrong: list[str]
    spans: list[Span]


@dataclass
class Story:
    seed: int
    seconds: int
    scenes: list[Scene] = field(default_factory=list)
    lines: list[Cue] = field(default_factory=list)


class StoryStage:
    """Gives each scene and sentence of a story a random time of its own."""

    def __init__(self, story: Story, chance: Random) -> None:
        self.story = story
        self._scene_times = _slots(story.seconds, SCENE_SLOTS, SCENE_SECONDS, chance)
        self.line_slots = max(LINE_SLOTS, story.seconds // SECONDS_A_LINE)
        self._line_times = _slots(story.seconds, self.line_slots, LINE_SECONDS, chance)

    def show(self, subject: Thing | Board) -> Span:
        span = next(self._scene_times)
        self.story.scenes.append(Scene(*span, subject))
        return span

    def say(self, sentence: str) -> Span:
        span = next(self._line_times)
        self.story.lines.append(Cue(*span, sentence))
        return span


def _slots(seconds: int, count: int, longest: int, chance: Random) -> Iterator[Span]:
    """Spans of whole seconds in random order, each somewhere in its own part, and none touching another."""
    part = seconds // count
    length = min(longest, part - 1)
    starts = [number * seconds // count + chance.randrange(part - length) for number in range(count)]
    return iter([(start, start + length) for start in chance.sample(starts, count)])
