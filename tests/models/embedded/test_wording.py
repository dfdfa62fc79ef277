import pytest
from hypothesis import given
from hypothesis import strategies as st

from videoloop.models.embedded.plan import QuestionKind, plan_for
from videoloop.models.embedded.times import count_in, time_span
from videoloop.tools.question import Question

YES_NO = ["Yes", "No"]


@pytest.mark.parametrize(
    ("text", "options", "kind", "targets"),
    [
        (
            "Which of these happens first in the video?",
            ["A fall", "A jump"],
            QuestionKind.PLACE,
            ["a fall", "a jump"],
        ),
        ("What is the last animal to appear?", ["Owl", "Fox"], QuestionKind.PLACE, ["fox", "owl"]),
        (
            "Which is seen first: the owl, the fox or the hen?",
            [],
            QuestionKind.PLACE,
            ["the fox", "the hen", "the owl"],
        ),
        ("What is the order?", ["Owl, then fox", "Fox, then owl"], QuestionKind.SEQUENCE, ["fox", "owl"]),
        (
            "Order these: (a) an owl; (b) a fox.",
            ["(a)(b)", "(b)(a)"],
            QuestionKind.SEQUENCE,
            ["a fox", "an owl"],
        ),
        ("Is the owl shown after the fox appears?", YES_NO, QuestionKind.PRECEDES, ["the fox", "the owl"]),
        ("After the fox appears, what happens?", [], QuestionKind.NEIGHBOUR, ["the fox"]),
        (
            "What is shown when the speaker talks about tax?",
            [],
            QuestionKind.DURING,
            ["What is shown?", "tax"],
        ),
        ("When the fox is on screen, what is said?", [], QuestionKind.DURING, ["what is said?", "the fox"]),
        ("At what time does the fox first appear?", [], QuestionKind.WHEN, ["the fox"]),
        ("When does the fox jump?", ["1:00", "2:00"], QuestionKind.WHEN, ["the fox jump"]),
        ("How many times is tax mentioned?", [], QuestionKind.TIMES, ["tax"]),
        ("Can you see a fox at any point?", YES_NO, QuestionKind.PRESENT, ["a fox"]),
        ("Which topic is never mentioned?", ["Tax", "Rent"], QuestionKind.MISSING, ["rent", "tax"]),
    ],
)
def test_questions_about_time_are_recognised(text, options, kind, targets):
    plan = plan_for(Question(text, options))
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
        ("¿De qué color es el coche?", ["Rojo", "Azul"]),
    ],
)
def test_other_questions_are_put_to_the_model_whole(text, options):
    plan = plan_for(Question(text, options))
    assert (plan.kind, plan.targets) == (QuestionKind.DIRECT, (text,))


@pytest.mark.parametrize(
    ("text", "things"),
    [
        ("Which fruit does the old horse pick up?", ("fruit", "old horse")),
        ("What colour is the ball that a boy holds?", ("ball", "boy")),
        ("What is the bird sitting on?", ("bird",)),
        ("What is the name of the farmer's dog?", ("farmer", "dog")),
    ],
)
def test_the_things_that_a_question_takes_for_granted(text, things):
    assert plan_for(Question(text)).things == things


@pytest.mark.parametrize(
    "text", ["What's the film about?", "Summarize this meeting.", "Can you tell me what this is about?"]
)
def test_requests_for_an_outline(text):
    assert plan_for(Question(text)).kind is QuestionKind.OUTLINE


def test_hints_add_up_and_mean_the_same_to_a_role_that_knows_no_duration():
    question = Question("Who waves?", hints=["At step 2: After 5:00", "At step 4: On the boat"])
    plan = plan_for(question, 900)
    assert (plan.targets, plan.within) == (("on the boat. Who waves?",), (290, 900))
    assert plan_for(question).targets == plan.targets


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
    plan = plan_for(Question(text, options))
    assert plan.targets
    assert all(plan.targets)
    assert plan == plan_for(Question(text, options[::-1]))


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
