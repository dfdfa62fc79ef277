"""An answer is stated only when it is well backed. Otherwise there are leads."""

import pytest

from videoloop.embedded.answering import COULD_NOT_TELL
from videoloop.embedded.reader import Reading

PARCEL = "Which day is it that the parcel arrives?"


def leads(film):
    assert (film.result.answer, film.result.found, film.result.evidence) == (COULD_NOT_TELL, False, [])
    assert len(film.result.leads) <= 3
    return [(lead.start, lead.end) for lead in film.result.leads]


def holds(span, second):
    return span[0] <= second <= span[1]


@pytest.mark.parametrize("mode", ["full", "append-only"])
@pytest.mark.parametrize(
    ("question", "answer", "second", "basis"),
    [
        (PARCEL, "Tuesday", 86, ["speech"]),
        ("how large was the revenue", "470", 430, ["picture"]),
        ("what color is the tractor", "yellow", 231, ["picture"]),
    ],
)
def test_what_is_said_written_or_plainly_seen_is_stated(film, mode, question, answer, second, basis):
    stated, [cited] = film.ask(question, mode=mode)
    assert stated == answer and holds(cited, second) and not film.result.leads
    assert film.result.evidence[0].basis == basis


def test_speech_beside_a_frame_is_not_its_basis(film):
    assert film.ask("What colour is the horse?")[0] == "brown"
    assert film.result.evidence[0].basis == ["picture"]


@pytest.mark.parametrize(
    "question",
    [
        "What colour is the submarine?",
        "What colour is the horse's saddle?",
        "What is the name of the horse?",
        "Is there a submarine?",
        "How many times is the submarine mentioned?",
    ],
)
def test_what_was_not_found_is_not_denied(film, question):
    film.ask(question)
    assert leads(film)


@pytest.mark.parametrize(
    ("question", "second"),
    [
        ("When does the horse appear?", 145),
        ("What is shown right after the horse?", 155),
        ("Is the tractor yellow?", 235),
        ("How many wheels has the tractor?", 235),
        ("De quelle couleur est le tractor ?", 235),
        ("Summarize the discussion about the parcel", 86),
        ("What is said while the horse is on screen?", 145),
    ],
)
def test_kinds_that_it_cannot_be_trusted_with_get_leads(film, question, second):
    film.ask(question)
    assert holds(leads(film)[0], second)


@pytest.mark.parametrize(
    ("written", "extracted"),
    [("Tuesday", "parcel"), ("", "Tuesday"), ("Friday", "Friday"), ("parcel", "parcel"), ("Oui", "Oui")],
    ids=["they differ", "one declines", "it is not said", "it repeats the question", "it only assents"],
)
def test_a_passage_that_backs_no_answer_is_the_first_lead(film, written, extracted):
    film.speech[85] = "Oui. The parcel arrives Tuesday."
    film.scorer.read = lambda *asked: Reading(written, -2)
    film.scorer.extract = lambda *asked: Reading(extracted, 10)
    film.ask(PARCEL)
    assert leads(film)[0] == (85, 89) and film.result.leads[0].note == film.speech[85]


def test_an_unsure_reply_from_a_frame_is_a_lead(film):
    film.scorer.reply = lambda *asked: Reading("yellow", -2)
    film.ask("What colour is the tractor?")
    assert holds(leads(film)[0], 235)


@pytest.mark.parametrize("agreed", [True, False])
def test_a_frame_does_not_overrule_speech(film, agreed):
    film.speech[300] = "The colour of the old tractor was green."
    if not agreed:
        film.scorer.read = lambda *asked: Reading("", 0)
    answer, _ = film.ask("What colour was the old tractor?")
    assert answer == "green" if agreed else leads(film)[0] == (300, 304)


def test_pictures_do_not_crowd_out_a_line_that_shares_a_rare_word(film):
    film.scenes |= {100: "red kite", 200: "blue kite"}
    film.scorer.relevance = lambda *asked: -9
    film.ask("Why did flour get on that kite?")
    assert (144, 148) in leads(film) and len(film.result.leads) == 3


def test_a_word_is_counted_each_time_that_it_is_said(film):
    film.speech |= {146: "Flour, flour and a flourish.", 300: "No flour."}
    answer, cited = film.ask('how many times do they say "flour"')
    assert answer == "“flour” is said 4 times." and len(cited) == 3
    assert film.ask("How many times is flour mentioned?", ["Twice", "3", "Four times"])[0] == "Four times"
    assert film.ask("Is flour mentioned?", start=200)[0] == "Yes. “flour” is said 1 time."


def test_where_nothing_is_said_nothing_is_left_unread(film):
    film.ask("Is flour mentioned?", start=200, end=300)
    assert not film.result.unread
    film.ask("Is flour mentioned?", start=100, end=300)
    assert film.result.unread


def test_a_count_takes_in_a_word_s_plural_and_no_other_word(film):
    film.speech = {10: "A battery, batteries and boxes.", 20: "The plan has two planes."}
    for word, count in {"battery": "2 times", "box": "1 time", "plan": "1 time"}.items():
        assert film.ask(f"How often is {word} mentioned?")[0] == f"“{word}” is said {count}."


def test_an_outline_is_quotations_and_frames(film):
    answer, _ = film.ask("What is this video about?")
    assert answer.splitlines()[1:] == [
        f"{time} “{line}”" for time, line in zip(["1:25", "2:24", "6:40"], film.speech.values(), strict=True)
    ]
    assert ["picture"] in [cited.basis for cited in film.result.evidence]
    assert all(cited.note for cited in film.result.evidence)
    film.speech = {}
    film.ask("What is this video about?")
    first, _, last = leads(film)
    assert first[0] < 200 and last[0] > 400 and all(lead.note for lead in film.result.leads)


def test_a_follow_up_looks_where_the_last_question_did_and_never_for_its_refusal(film):
    film.ask("What is the name of the horse?")
    assert not film.result.found
    assert film.ask("What colour is it?", ["Grey", "Brown"], follow=film.result.run_id)[0] == "Brown"
    assert "could not tell" not in film.steps[0].arguments["query"]
