"""The seven kinds of question. Each plants its evidence, and draws all its options from one pool alike."""

from collections.abc import Callable
from itertools import permutations
from random import Random

from videoloop.evaluation.suite import wording
from videoloop.evaluation.suite.shapes import BUS, COLOURS, SHAPES
from videoloop.evaluation.suite.story import Board, Puzzle, Story, StoryStage, Thing

OPTIONS = 4
COUNTS = {2: "Twice", 3: "Three times", 4: "Four times", 5: "Five times"}
FILLER_THINGS = 3


def compose(seed: int, seconds: int) -> tuple[Story, dict[str, Puzzle]]:
    """A story, and its question of each kind."""
    author = _Author(Story(seed, seconds))
    kinds: dict[str, Callable[[], Puzzle]] = {
        "scene": author.scene,
        "text": author.text,
        "spoken": author.spoken,
        "two-hop": author.two_hop,
        "order": author.order,
        "counting": author.counting,
        "distractors": author.distractors,
    }
    puzzles = {kind: plant() for kind, plant in kinds.items()}
    author.fill()
    return author.stage.story, puzzles


class _Author:
    def __init__(self, story: Story) -> None:
        self._chance = Random(story.seed)
        self.stage = StoryStage(story, self._chance)
        # Each is used once, so that no question's scene bears on another question.
        self._things = self._chance.sample(sorted(SHAPES.keys() - {BUS}), len(SHAPES) - 1)
        self._notices = self._chance.sample(wording.NOTICES, len(wording.NOTICES))
        self._numbers_used: set[int] = set()

    def scene(self) -> Puzzle:
        name, colours = self._things.pop(), self._colours()
        span = self.stage.show(Thing(name, colours[0]))
        return Puzzle(f"What colour is the {name}?", colours[0], colours[1:], [span])

    def text(self) -> Puzzle:
        notice = self._notices.pop()
        numbers = self._numbers(100, 1000, len(notice.questions) + OPTIONS - 1)
        board = Board(notice.title, notice.colour, tuple(zip(notice.questions, numbers, strict=False)))
        label, right = self._chance.choice(board.rows)
        return Puzzle(notice.questions[label], right, numbers[len(board.rows) :], [self.stage.show(board)])

    def spoken(self) -> Puzzle:
        remark = self._chance.choice(wording.REMARKS)
        right, *wrong = self._chance.sample(remark.values, OPTIONS)
        for aside, value in zip(remark.asides, wrong, strict=True):
            self.stage.say(aside.format(value))
        span = self.stage.say(remark.sentence.format(right))
        return Puzzle(remark.question, right, wrong, [span])

    def two_hop(self) -> Puzzle:
        """The voice says who goes where, and a board says from which platform."""
        people = self._chance.sample(wording.PEOPLE, OPTIONS)
        towns = self._chance.sample(wording.TOWNS, OPTIONS)
        platforms = [f"Platform {number}" for number in self._numbers(2, 20, OPTIONS)]
        said = [self.stage.say(wording.JOURNEY.format(*trip)) for trip in zip(people, towns, strict=True)]
        shown = self.stage.show(
            Board("Departures", "black", tuple(sorted(zip(towns, platforms, strict=True))))
        )
        question = f"Which platform does {people[0]}'s train leave from?"
        return Puzzle(question, platforms[0], platforms[1:], sorted([said[0], shown]))

    def order(self) -> Puzzle:
        names = sorted((self._things.pop() for _ in range(3)), key=str.lower)
        spans = {name: self.stage.show(self._painted(name)) for name in names}
        true = tuple(sorted(names, key=spans.__getitem__))
        false = self._chance.sample([order for order in permutations(names) if order != true], OPTIONS - 1)
        right, *wrong = (", ".join(order) for order in (true, *false))
        question = "In what order do we see the {}, the {} and the {}?".format(*names)
        return Puzzle(question, right, wrong, sorted(spans.values()))

    def counting(self) -> Puzzle:
        thing = self._painted(self._things.pop())
        count, *others = self._chance.sample(sorted(COUNTS), OPTIONS)
        spans = sorted(self.stage.show(thing) for _ in range(count))
        question = f"How many times does the {thing.name} appear?"
        return Puzzle(question, COUNTS[count], [COUNTS[other] for other in others], spans)

    def distractors(self) -> Puzzle:
        """Each wrong option is the number of a bus that differs only in its colour."""
        colours, numbers = self._colours(), self._numbers(10, 100, OPTIONS)
        spans = [self.stage.show(Thing(BUS, *bus)) for bus in zip(colours, numbers, strict=True)]
        return Puzzle(f"What is the number of the {colours[0]} bus?", numbers[0], numbers[1:], spans[:1])

    def fill(self) -> None:
        """Scenes, notices and talk that answer nothing."""
        for name in self._things[:FILLER_THINGS]:
            self.stage.show(self._painted(name))
        for notice in self._notices[:2]:
            numbers = self._numbers(100, 1000, len(notice.questions))
            self.stage.show(
                Board(notice.title, notice.colour, tuple(zip(notice.questions, numbers, strict=True)))
            )
        talk = self._chance.sample(wording.SMALL_TALK, len(wording.SMALL_TALK))
        for number in range(self.stage.line_slots - len(self.stage.story.lines)):
            self.stage.say(talk[number % len(talk)])

    def _painted(self, name: str) -> Thing:
        return Thing(name, self._colours()[0])

    def _colours(self) -> list[str]:
        return self._chance.sample(sorted(COLOURS), OPTIONS)

    def _numbers(self, least: int, limit: int, count: int) -> list[str]:
        numbers = self._chance.sample(sorted(set(range(least, limit)) - self._numbers_used), count)
        self._numbers_used.update(numbers)
        return list(map(str, numbers))
