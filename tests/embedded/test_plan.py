import pytest
from hypothesis import given
from hypothesis import strategies as st

from videoloop.embedded.english import descriptions, things_in
from videoloop.embedded.plan import Kind, plan_for
from videoloop.embedded.times import count_in, time_span
from videoloop.tools.base import Question

YES_NO = ["Yes", "No"]


@pytest.mark.parametrize(
    ("text", "options", "kind", "targets"),
    [
        (
            "Which of these happens first in the video?",
            ["A fall", "A jump"],
            Kind.PLACE,
            ["a fall", "a jump"],
        ),
        ("What is the last animal to appear?", ["Owl", "Fox"], Kind.PLACE, ["fox", "owl"]),
        (
            "Which is seen first: the owl, the fox or the hen?",
            ["The owl", "The fox", "The hen"],
            Kind.PLACE,
            ["the fox", "the hen", "the owl"],
        ),
        ("What is the order?", ["Owl, then fox", "Fox, then owl"], Kind.SEQUENCE, ["fox", "owl"]),
        (
            "Order these: (a) an owl; (b) a fox.",
            ["(a)(b)", "(b)(a)"],
            Kind.SEQUENCE,
            ["a fox", "an owl"],
        ),
        ("Is the owl shown after the fox appears?", YES_NO, Kind.PRECEDES, ["the fox", "the owl"]),
        ("After the fox appears, what happens?", [], Kind.NEIGHBOUR, ["the fox"]),
        (
            "What is shown when the speaker talks about tax?",
            [],
            Kind.DETAIL,
            ["tax"],
        ),
        ("When the fox is on screen, what is said?", [], Kind.DETAIL, ["the fox"]),
        ("At what time does the fox first appear?", [], Kind.WHEN, ["the fox"]),
        ("When does the word EXIT appear?", [], Kind.WHEN, ["EXIT"]),
        ("Who waves straight after the fox?", [], Kind.NEIGHBOUR, ["the fox"]),
        ("There is a red barn. What do we see before it?", [], Kind.NEIGHBOUR, ["a red barn"]),
        (
            "Put these in order: a fox digs a hole, the owl.",
            ["hole, owl", "owl, hole"],
            Kind.SEQUENCE,
            ["fox digs a hole", "owl"],
        ),
        ("When does the fox jump?", ["1:00", "2:00"], Kind.WHEN, ["the fox jump"]),
        ("How many times is tax mentioned?", [], Kind.TIMES, ["tax"]),
        ("Can you see a fox at any point?", YES_NO, Kind.PRESENT, ["a fox"]),
        ("Which topic is never mentioned?", ["Tax", "Rent"], Kind.MISSING, ["rent", "tax"]),
    ],
)
def test_questions_about_time_are_recognised(text, options, kind, targets):
    plan = plan_for(Question(text, options), 0)
    assert (plan.kind, list(plan.targets)) == (kind, targets)


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("What is the host's first name?", ["Ann", "Bob"]),
        ("What is the first item on the agenda?", ["Sales", "Plans"]),
        ("What is the profit after tax?", ["10", "20"]),
        ("When does the shop open?", ["9:00 am", "10:30 am"]),
        ("When does the shop open?", ["In March", "In May"]),
        ("When does the speaker say the shop opens?", []),
        ("How many times a day does she train?", ["Once", "Twice"]),
        ("Is the door open?", YES_NO),
        ("What time does the church clock show?", ["5:10", "6:15"]),
        ("What sits on the fence while the fox digs?", ["An owl", "A hen"]),
        ("¿De qué color es el coche?", ["Rojo", "Azul"]),
        ("Which supplier did they pick when they discussed paint?", []),
    ],
)
def test_other_questions_are_put_to_the_model_whole(text, options):
    plan = plan_for(Question(text, options), 0)
    assert (plan.kind, plan.targets) == (Kind.DETAIL, (text,))


@pytest.mark.parametrize(
    ("text", "things"),
    [
        ("Which fruit does the old horse pick up?", ("fruit", "old horse")),
        ("What colour is the ball that a boy holds?", ("ball", "boy")),
        ("What is the bird sitting on?", ("bird",)),
        ("What is the name of the farmer's dog?", ("farmer", "dog")),
        ("What shape are the clouds above the table between them?", ("clouds", "table")),
    ],
)
def test_the_things_that_a_question_takes_for_granted(text, things):
    assert things_in(text) == things


@pytest.mark.parametrize(
    ("text", "options", "described"),
    [
        ("What does the cat eat?", ["A fish", "Hay"], ["the cat eat a fish", "the cat eat hay"]),
        ("What colour is the door?", [], ["the door"]),
        ("¿De qué color es el coche?", ["Rojo"], ["¿de qué color es el coche rojo"]),
        ("What?", [], ["What?"]),
    ],
)
def test_a_question_becomes_a_description_of_each_answer(text, options, described):
    assert descriptions(text, options) == described


@pytest.mark.parametrize(
    "text", ["What's the film about?", "Summarize this meeting.", "Can you tell me what this is about?"]
)
def test_requests_for_an_outline(text):
    assert plan_for(Question(text), 0).kind is Kind.OUTLINE


@pytest.mark.parametrize(
    ("text", "within"),
    [
        ("Who waves at the end?", (600, 900)),
        ("Near the start, who waves?", (0, 300)),
        ("Who waves at the end of the pier?", None),
        ("Who waits at the start line?", None),
    ],
)
def test_a_part_of_the_video_is_told_from_a_place(text, within):
    assert plan_for(Question(text), 900).within == within


@pytest.mark.parametrize(
    ("hint", "targets", "within"),
    [
        ("After 5:00", ("Who waves?",), (290, 900)),
        ("In the middle", ("Who waves?",), (290, 610)),
        ("Look near the end of the film.", ("Who waves?",), (590, 900)),
        ("the man in the middle", ("the man in the middle",), None),
        ("At the end of the pier", ("at the end of the pier",), None),
    ],
)
def test_a_hint_names_a_time_or_else_a_thing(hint, targets, within):
    plan = plan_for(Question("Who waves?", hint_texts=[hint]), 900)
    assert (plan.targets, plan.within) == (targets, within)


WORDS = [
    "when",
    "first",
    "is",
    "shown",
    "before",
    "not",
    "which",
    "or",
    ",",
    "?",
    "there",
    "a",
    "\n",
    '"',
    "1:00",
]
TEXT = st.lists(st.sampled_from(WORDS), min_size=1, max_size=8).map(" ".join) | st.text(min_size=1)


@given(TEXT, st.lists(TEXT, max_size=4))
def test_any_question_has_a_plan_that_ignores_the_order_of_options(text, options):
    plan = plan_for(Question(text, options), 0)
    assert plan.targets
    assert all(plan.targets)
    assert plan == plan_for(Question(text, options[::-1]), 0)


@pytest.mark.parametrize(
    ("option", "span"),
    [
        ("Around 7:13", (433, 433)),
        ("1:07:13", (4033, 4033)),
        ("7 min 13 s", (433, 433)),
        ("Near minute 7", (420, 420)),
        ("At the 7-minute mark", (420, 420)),
        ("5:00-10:00", (300, 600)),
        ("Between 5 and 10 minutes", (300, 600)),
        ("Between 5:00 and 10:00", (300, 600)),
        ("In the first 2 minutes", (0, 120)),
        ("In the last 30 seconds", (870, 900)),
        ("In the middle", (300, 600)),
        ("9:30 p.m.", None),
        ("On Monday", None),
    ],
)
def test_times_in_options(option, span):
    assert time_span(option, (0, 900)) == span


def test_counts_in_options():
    assert list(map(count_in, ["Never", "Once", "3 times", "Four times", "Often"])) == [0, 1, 3, 4, None]


@pytest.mark.parametrize(
    ("question", "things"),
    [
        ("What colour hat does the man at the door wear", ("hat", "man", "door")),
        ("What does the girl use as a walking stick", ("girl", "walking stick")),
        ("What brand is the kettle", ("kettle",)),
    ],
)
def test_a_quality_or_a_verb_is_not_a_thing_to_look_for(question, things):
    assert things_in(question) == things
