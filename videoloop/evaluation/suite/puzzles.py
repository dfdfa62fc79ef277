"""The seven kinds of question. Each plants its evidence, and draws all its options from one pool alike.

Any change to the wording changes the questions of existing seeds.
"""

from collections.abc import Callable
from itertools import permutations
from random import Random
from typing import NamedTuple

from videoloop.evaluation.suite.drawing import BUS, COLOURS, SHAPES
from videoloop.evaluation.suite.story import Board, Puzzle, Story, StoryStage, Thing

OPTIONS = 4
COUNTS = {2: "Twice", 3: "Three times", 4: "Four times", 5: "Five times"}
FILLER_THINGS = 3


class SignWording(NamedTuple):
    title: str
    colour: str
    questions: dict[str, str]
    """The label of each row, and the question that its number answers."""


class Remark(NamedTuple):
    question: str
    sentence: str
    asides: tuple[str, str, str]
    """Each says a wrong option, about something else."""
    values: tuple[str, ...]


NOTICES = (
    SignWording(
        "Conference rooms",
        "darkred",
        {
            "Registration": "Which room do I go to for registration?",
            "Workshop": "In which room is the workshop held?",
            "Lunch": "Which room is lunch served in?",
        },
    ),
    SignWording(
        "Telephone extensions",
        "teal",
        {
            "Reception": "Which extension do you dial for reception?",
            "Lost property": "What is the extension for lost property?",
            "Security": "On which extension can security be reached?",
        },
    ),
    SignWording(
        "Prices in euros",
        "darkgreen",
        {
            "Tent": "How many euros does a tent cost?",
            "Bicycle": "What is the price of a bicycle, in euros?",
            "Canoe": "How many euros would I pay for a canoe?",
        },
    ),
    SignWording(
        "Library loans this week",
        "navy",
        {
            "Novels": "How many novels did the library lend this week?",
            "Comics": "How many comics were borrowed this week?",
            "Cookbooks": "How many cookbooks went out on loan?",
        },
    ),
)

REMARKS = (
    Remark(
        "Where is the spare key kept?",
        "We keep the spare key behind {}.",
        ("The cat likes to sleep behind {}.", "I once lost a glove near {}.", "We keep meaning to move {}."),
        ("the piano", "the fridge", "the mirror", "the sofa", "the bookcase", "the wardrobe"),
    ),
    Remark(
        "On which day will the plumber come?",
        "The plumber has promised to come on {}.",
        ("The market is closed on {}.", "My sister will come on {}.", "It rained all day last {}."),
        ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday"),
    ),
    Remark(
        "What does the neighbour do for a living?",
        "Our neighbour works as {}.",
        ("My cousin wants to be {}.", "Yesterday I had lunch with {}.", "Her father worked as {}."),
        ("a dentist", "a lawyer", "a teacher", "a baker", "a pilot", "a carpenter"),
    ),
    Remark(
        "What is the secret ingredient of the soup?",
        "The secret of this soup is a little {}.",
        ("The shop has run out of {}.", "My uncle cannot stand {}.", "That salad had too much {}."),
        ("ginger", "lemon", "honey", "mustard", "cinnamon", "vinegar"),
    ),
)

JOURNEY = "{} is taking the train to {}."
PEOPLE = ("Maria", "Peter", "Susan", "David", "Alice", "Robert", "Helen", "George")
TOWNS = ("London", "Paris", "Berlin", "Madrid", "Vienna", "Amsterdam", "Oxford", "Munich")

SMALL_TALK = (
    "The road winds on through the hills.",
    "We set off rather late this morning.",
    "It is much quieter here in the winter.",
    "I should have brought a warmer coat.",
    "There used to be a mill in this valley.",
    "Nobody remembers who built these walls.",
    "The light changes quickly at this hour.",
    "We will stop for a rest before long.",
    "My grandmother grew up not far from here.",
    "The map makes it look a lot closer.",
    "Most of these fields belong to one farm.",
    "They say the weather will hold until evening.",
    "I have never been this far north.",
    "The wind has dropped at last.",
    "This is my favourite part of the journey.",
    "Few people come this way any more.",
    "Last year the river flooded the whole plain.",
    "You can hear the birds if you stand still.",
    "The path gets steeper from here on.",
    "We have not met anyone for miles.",
    "I hope the photographs come out well.",
    "There is still a long way to go.",
)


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
        self._notices = self._chance.sample(NOTICES, len(NOTICES))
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
        remark = self._chance.choice(REMARKS)
        right, *wrong = self._chance.sample(remark.values, OPTIONS)
        for aside, value in zip(remark.asides, wrong, strict=True):
            self.stage.say(aside.format(value))
        span = self.stage.say(remark.sentence.format(right))
        return Puzzle(remark.question, right, wrong, [span])

    def two_hop(self) -> Puzzle:
        """The voice says who goes where, and a board says from which platform."""
        people = self._chance.sample(PEOPLE, OPTIONS)
        towns = self._chance.sample(TOWNS, OPTIONS)
        platforms = [f"Platform {number}" for number in self._numbers(2, 20, OPTIONS)]
        said = [self.stage.say(JOURNEY.format(*trip)) for trip in zip(people, towns, strict=True)]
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
        talk = self._chance.sample(SMALL_TALK, len(SMALL_TALK))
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
