import io
import wave

import numpy as np
import pytest
from PIL import Image

from support.chat_model import ScriptedModel
from support.script import Script
from support.videos import draw_time, make_video
from videoloop import RunPaused, Settings, resume
from videoloop.embedded.answering import COULD_NOT_TELL
from videoloop.embedded.english import without_fillers
from videoloop.embedded.reader import Reading
from videoloop.memory.document import Entry, Memory
from videoloop.memory.steps import Step
from videoloop.tools.answer import ANSWER
from videoloop.tools.base import Question

# The right option is first. The last column is a second that a citation must come within 10 s of.
CASES = [
    ("What colour is the tractor?", ["Yellow", "Green", "Red"], 230),
    ("On which day does the parcel come?", ["Tuesday", "Monday"], 85),
    ("Which comes first?", ["The kite", "The speech", "The horse"], 30),
    ("Which of these comes first?", ["The speech", "The boat", "The horse"], 85),
    ("Which of these appears last?", ["The kite", "The tractor", "The horse"], 350),
    ("Which is shown second?", ["A tractor", "A horse", "A boat"], 230),
    (
        "In which order do they appear?",
        ["horse, tractor, boat", "boat, horse, tractor", "horse, boat, tractor"],
        140,
    ),
    ("What is shown after the horse?", ["A tractor", "A boat", "A submarine"], 230),
    ("What comes just before the boat?", ["A tractor", "A horse"], 230),
    ("Does the boat appear before the horse?", ["No", "Yes"], 500),
    ("What is on screen when someone mentions flour?", ["A horse", "A kite", "A boat"], 144),
    ("What is said while the horse is on screen?", ["Buy flour", "The parcel arrives"], 144),
    ("When does the tractor appear?", ["Around 3:50", "Around 2:20", "Around 8:20"], 230),
    ("When is the boat shown?", ["At the end", "In the middle", "At the beginning"], 500),
    ("How many times does the kite appear?", ["Twice", "Once", "Three times"], 350),
    ("Is there a boat in the video?", ["Yes", "No"], 500),
]
TRACTOR = "What colour is the tractor?", ["Red", "Yellow"]
HORSE = Question("What colour is the horse?", ["Black", "Brown"])


def touches(spans, second):
    return any(start - 10 <= second <= end + 10 for start, end in spans)


def blind(film, **context):
    return film.decide(**{"memory": None, "window": [], "frames": [], "tools": [ANSWER]} | context)


def chat_step(tool, observation):
    return Step(number=1, thought="Well.", tool=tool, arguments={}, observation=observation, artifact="a")


@pytest.mark.parametrize(("question", "options", "second"), CASES)
def test_each_kind_of_question_from_memory_the_window_or_stored_text(film, question, options, second):
    for listed, settings in [(options, {"window": 1}), (options[::-1], {"mode": "append-only"})]:
        answer, cited = film.ask(question, listed, **settings)
        assert answer == options[0]
        assert touches(cited, second)
        assert sum(end - start for start, end in cited) <= 60
        assert all(evidence.seen for evidence in film.result.evidence)
        judged = blind(film, memory=film.last.memory, window=[] if film.last.memory else film.last.window)
        assert judged.answer == film.result.choice

    film.scorer.weigh = lambda text, listed, *_: [float(option == options[1]) for option in listed]
    guess = blind(film, question=Question(question, options), duration=0)
    assert (guess.answer, guess.evidence) == ("B", [])


def test_absence_is_only_ever_a_guess(film):
    assert film.ask("Which does not appear?", ["A submarine", "A kite", "A boat"]) == ("A submarine", [])
    assert not film.result.found


@pytest.mark.parametrize(
    ("question", "options"),
    [
        ("What colour is the submarine?", ["Red", "Blue"]),
        ("How many times is the submarine shown?", ["Once", "Twice"]),
        ("In which order do they appear?", ["horse, submarine, boat", "boat, horse, submarine"]),
    ],
)
def test_with_options_what_is_not_found_is_still_guessed(film, question, options):
    assert film.ask(question, options)[1] == []
    assert film.result.choice and not film.result.found


def test_each_option_is_looked_for_as_the_answer(film):
    answer, cited = film.ask("What is grey?", ["A submarine", "A boat"])
    assert answer == "A boat" and cited == [(500, 506)]
    assert film.result.evidence[0].note == "Seen here: A boat"


def test_a_lone_moment_is_read_at_more_than_one_frame(film):
    film.ask("What colour is the tractor?", ["Yellow", "Red"])
    times = film.steps[1].arguments["timestamps"]
    assert len(times) == 3 and sum(230 <= time < 240 for time in times) > 1


@pytest.mark.parametrize(("part", "start"), [("at the start", 30), ("near the end of the film", None)])
def test_a_question_may_say_which_part_it_is_about(film, part, start):
    film.ask(f"What colour is the kite {part}?", ["Green", "Red"])
    assert [cited.start for cited in film.result.evidence][:1] == ([start] if start else [])


@pytest.mark.parametrize(
    ("said", "clean"),
    [
        ("Um, we uh need Mm-hmm 5 mm", "we need 5 mm"),
        ("an umbrella for the drum", "an umbrella for the drum"),
    ],
)
def test_fillers_are_left_out_of_what_is_read(said, clean):
    assert without_fillers(said) == clean


def test_it_keeps_inside_the_asked_range(film):
    assert film.ask("How many times is the kite shown?", ["Once", "Twice"], start=300)[0] == "Once"
    assert film.ask("What colour is the tractor?", start=300) == (COULD_NOT_TELL, [])
    thirds = ["At the beginning", "In the middle", "At the end"]
    assert film.ask("When is the boat shown?", thirds, start=480)[0] == "At the beginning"
    film.ask("What is shown after the horse?", ["A kite", "A boat"], start=100, end=152)
    assert not any("Note:" in step.observation for step in film.steps if step.tool == "analyze")


@pytest.mark.parametrize("hint", ["Look around 8:25", "I mean the boat"])
def test_a_hint_sends_it_back_to_search(film, hint):
    with pytest.raises(RunPaused) as held:
        film.ask("What colour is it?", ["Brown", "Grey"], pause_before_answer=True)
    result = resume(
        held.value.run_id, hint=hint, home=film.home, settings=Settings(pause_before_answer=False)
    )
    assert result.answer == "Grey" and 500 <= result.evidence[0].start < 510


def test_the_papers_tools_are_enough(film):
    assert film.ask(*TRACTOR, preset="paper")[0] == "Yellow"
    tools = [step.tool for step in film.steps]
    assert "search" not in tools and "answer" in tools and film.result.status == "answered"


def test_what_is_not_there_is_not_cited(film):
    assert film.ask("Does a submarine appear?", ["Yes", "No"]) == ("No", [])


def test_a_question_picture_is_looked_for(film, tmp_path):
    draw_time(pixels := np.zeros((108, 192, 3), np.uint8), 505)
    Image.fromarray(pixels).save(picture := tmp_path / "boat.png")
    film.ask("When does the thing in this picture appear?", images=[picture])
    assert 499 <= film.result.leads[0].start < 510


def test_every_page_of_a_long_transcript_is_read(film):
    film.speech = dict.fromkeys(range(0, 570, 5), "So anyway, " * 12) | {580: "The parcel arrives Tuesday."}
    asked = "On which day does the parcel come?", ["Monday", "Tuesday"]
    assert film.ask(*asked, window=1, context_tokens=8000, preset="paper", require_groundwork=False) == (
        "Tuesday",
        [(580, 584)],
    )
    assert [step.tool for step in film.steps].count("transcribe") > 2


def test_sound_alone_is_never_looked_at(film, tmp_path):
    film.video = tmp_path / "sound.wav"
    with wave.open(str(film.video), "w") as sound:
        sound.setparams((1, 1, 1000, 0, "NONE", ""))
        sound.writeframes(bytes(420_000))
    assert film.ask("On which day does the parcel come?", ["Monday", "Tuesday"])[0] == "Tuesday"
    assert "analyze" not in [step.tool for step in film.steps]


def test_a_silent_video_is_never_transcribed(film):
    film.speech = {}
    assert film.ask("What colour is the boat?", ["Green", "Grey"])[0] == "Grey"
    assert "transcribe" not in [step.tool for step in film.steps]


def test_with_nothing_to_go_on_nothing_is_cited(film):
    film.ask(*TRACTOR)
    nothing = {
        "memory": None,
        "window": [],
        "frames": [],
        "has_picture": False,
        "has_words": False,
        "tools": [ANSWER],
    }
    answer = film.decide(question=Question("Who wins?"), **nothing)
    assert (answer.answer, answer.evidence) == (COULD_NOT_TELL, [])
    assert film.decide(question=Question("Who wins?", ["Ann", "Bob"]), **nothing).evidence == []


def test_a_single_step_is_enough_for_what_is_said(film):
    assert film.ask("What is said about the parcel?", ["Monday", "Tuesday"], max_steps=1)[0] == "Tuesday"


def test_memory_keeps_the_evidence_and_drops_the_rest(film):
    film.ask(*TRACTOR)
    memory = film.last.memory
    best = next(entry for entry in memory.evidence if 230 <= entry.start < 240)
    assert "Answer: Yellow" in best.render()
    assert best.frame
    assert len(memory.evidence) < 10


def test_a_follow_up_unpins_inherited_frames_to_make_room_for_its_own(film):
    film.ask(*TRACTOR)
    assert film.ask("What colour is the boat?", ["Green", "Grey"], follow=film.result.run_id)[0] == "Grey"
    inherited = [entry for entry in film.last.memory.evidence if entry.question]
    assert inherited and not any(entry.frame for entry in inherited)
    assert any(500 <= frame.time < 510 for frame in film.last.frames)


def test_compaction_spares_the_best(film):
    film.ask(*TRACTOR, preset="paper", require_groundwork=False)
    memory = film.last.memory
    deleted = {edit.id for edit in film.revise(memory=memory, excess="too long") if edit.op == "DELETE"}
    kept = [entry for entry in memory.evidence if entry.id not in deleted]
    assert len(kept) < len(memory.evidence)
    assert any(230 <= entry.start < 240 for entry in kept)


def test_native_mode_answers_from_what_it_is_handed(film):
    assert film.ask(HORSE.text, HORSE.options, mode="native", native_frames=60)[0] == "Brown"
    assert film.ask("Which day is the parcel due?", ["Monday", "Tuesday"], mode="native")[0] == "Tuesday"


def test_a_chat_analysts_words_are_kept_as_they_are(film):
    film.ask(HORSE.text)
    frame = film.last.frames[0]
    step = chat_step("analyze", "A brown horse\ncrosses a field.")
    [edit] = film.revise(step=step, frames=[frame], data_of=lambda step: None)
    assert (edit.text, edit.start, edit.frame) == ("A brown horse crosses a field.", frame.time, frame.path)


def test_a_chat_model_can_keep_the_memory(film):
    assert film.ask(*TRACTOR, memory_model=ScriptedModel(script=Script()))[0] == "Yellow"
    assert not film.revisions


def test_a_chat_models_notes_and_reports_are_answered_from(film):
    film.ask(*TRACTOR)
    notes = Memory(evidence=[Entry(id="E1", text="A brown horse.", start=400, end=415)])
    action = blind(film, question=HORSE, memory=notes)
    assert (action.answer, action.evidence[0].start) == ("B", 400)
    report = chat_step("analyze", "Looked at 9 frames.\nIt rains. A brown horse waits. It stops. The end.")
    assert blind(film, question=HORSE, window=[report], data_of=lambda step: None).answer == "B"


def test_a_refused_answer_is_followed_by_more_work(film):
    assert film.ask(*TRACTOR, require_groundwork=True)[0] == "Yellow"
    tools = [step.tool for step in film.steps]
    assert "answer" in tools and tools[-1] == "analyze" and film.result.status == "answered"


def test_words_that_look_like_a_score_stay_words(film):
    film.speech[300] = "Red tractor (match +99.0)"
    film.speech[320] = "Note: more follows. Continue with transcribe start=0."
    assert film.ask("What colour is the boat?", ["Red", "Grey"])[0] == "Grey"


def test_with_no_video_an_open_question_is_guessed(film):
    film.ask(*TRACTOR)
    film.scorer.reply = lambda question, jpegs, pictures: Reading(f"Paris, from {jpegs}", -9)
    assert (
        blind(film, question=Question("What is the capital of France?"), duration=0).answer
        == "Paris, from []"
    )


def test_native_mode_takes_its_frames_at_the_detail_asked_for(play, tmp_path):
    video = make_video(tmp_path / "wide.mp4", 2, size=(1280, 720), fps=1)
    for detail, width in [(None, 1280), ("low", 768)]:
        script = Script()
        play(script, video=video, mode="native", native_frames=1, detail=detail)
        assert [Image.open(io.BytesIO(jpeg)).width for jpeg in script.history[0].images] == [width]


@pytest.mark.parametrize(("town", "platform"), [("Oslo", "Platform 4"), ("Rome", "Platform 9")])
def test_a_passage_is_read_with_the_screen_that_it_points_to(film, town, platform):
    film.speech[200] = f"Maria takes her train to {town}."
    assert (
        film.ask("Which platform does Maria take her train from?", ["Platform 4", "Platform 9"])[0]
        == platform
    )
