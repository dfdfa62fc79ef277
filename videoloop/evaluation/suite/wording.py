"""What the notices read and the voice says. Any change here changes the questions of existing seeds."""

from typing import NamedTuple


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
