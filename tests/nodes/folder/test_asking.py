"""A question about a folder: which videos are opened, and what the one answer may say."""

import pytest
from PIL import Image
from pydantic import BaseModel

from support.chat_model import ScriptedModel
from support.encoders import film
from support.folder import QUESTION, FolderScript, combine, investigate, read_and_answer, write_talk
from support.script import Reply, Script, answer, call, look_forever, transcribe
from videoloop import RunFailed, Settings, ask, events, stream
from videoloop.runs.store import Home


def outcomes(result):
    return [(one.video.name, one.status) for one in result.videos]


def test_a_native_pass_counts_against_the_step_limit(ask_talks):
    passes = Script(forced=lambda sent: answer("At nine.", (50, 54)))
    script = FolderScript(investigate(2, 3, 1), combine("At nine.", (2, 50, 54)), videos=passes)
    result = ask_talks(script, mode="native", native_frames=1, max_steps=3)

    assert outcomes(result) == [("north.mp4", "found"), ("south.mp4", "found"), ("bakery.mp4", "unopened")]
    assert (result.steps, result.status, len(result.evidence)) == (3, "forced", 1)


def test_one_answer_names_its_videos_and_those_left_closed(ask_talks, talks):
    result = ask_talks(script := FolderScript())

    assert (result.answer, result.status, result.found) == ("At nine and at noon.", "answered", True)
    assert [(one.video, one.start, one.end, one.note, one.basis) for one in result.evidence] == [
        (talks / "harbour" / name, 50, 54, "proof", ["speech"]) for name in ("north.mp4", "south.mp4")
    ]
    assert outcomes(result) == [("north.mp4", "found"), ("south.mp4", "found"), ("bakery.mp4", "unopened")]
    assert (result.steps, result.usage.calls, result.usage.tokens) == (6, script.calls, 110 * script.calls)

    first, last = script.asked
    assert list(first.tools) == ["search", "investigate"] and "answer" in last.tools
    assert "[1] bakery.mp4, 1:00" in first.section("videos")
    assert "[2] harbour/north.mp4\n- 50-54 s, said: The ferry leaves at nine." in first.section("leads")
    assert "bakery" not in first.section("leads")
    assert "Found: At noon.\n- 50-54 s: proof" in last.section("findings")
    assert "10-12" not in last.section("findings")

    child = Home.at().run(result.videos[0].run_id)
    assert (child.record().parent, child.record().question) == (
        result.run_id,
        "When does a ferry leave here?",
    )
    assert child.status().result.answer == result.videos[0].answer == "At nine."


@pytest.mark.parametrize("invented", [(2, 10, 12), (2, 30, 33), (1, 50, 54)])
def test_what_no_run_saw_or_heard_cannot_be_cited(ask_talks, invented):
    script = FolderScript(investigate(2), combine("Nine.", invented), combine("Nine.", (2, 0, 60)))
    result = ask_talks(script)

    assert "Cite only the findings' own spans." in script.asked[-1].section("steps")
    assert [(one.start, one.end) for one in result.evidence] == [(50, 54)]


def test_an_answer_is_not_found_unless_some_video_had_one(ask_talks):
    result = ask_talks(FolderScript(investigate(1), combine("B", (1, 50, 54))), options=["Nine", "Noon"])

    assert (result.found, result.choice, result.answer, result.evidence) == (False, "B", "Noon", [])
    assert outcomes(result)[0] == ("bakery.mp4", "not_found")


def test_the_policy_can_search_correct_itself_and_open_more(ask_talks):
    steps = call("search", query="bread"), investigate(9), investigate(1), investigate(2), combine()
    result = ask_talks(script := FolderScript(*steps))

    history = script.asked[-1].section("steps")
    assert "[1] bakery.mp4\n- 50-54 s, said: The bread" in history and "There is no video 9" in history
    assert [status for _, status in outcomes(result)] == ["not_found", "found", "unopened"]


def test_a_policy_that_never_settles_is_made_to_answer(ask_talks):
    script = FolderScript(lambda sent: investigate(9) if "investigate" in sent.tools else combine("None."))
    result = ask_talks(script)
    assert (result.status, result.found, script.calls) == ("forced", False, 13)


def test_calls_and_prompts_stop_growing_with_the_folder(ask_talks, talks, minute, monkeypatch):
    monkeypatch.setattr("videoloop.models.chat.folder.LISTED", 6)
    ask_talks(few := FolderScript())
    for number in range(10):
        write_talk(talks / f"buses/{number}.mp4", minute, f"Bus {number} is late.")
    result = ask_talks(many := FolderScript(investigate(12, 13), combine()))

    assert (many.calls, len(result.videos)) == (few.calls, 13)
    listing = many.asked[0].section("videos")
    assert listing.startswith("13 videos, of which 6 are listed.") and "[13] harbour/south.mp4" in listing
    assert listing.count("\n[") == 6


class Departures(BaseModel):
    times: list[str]


def test_an_invalid_output_is_sent_back_for_repair(ask_talks):
    replies = investigate(2), combine(output={"times": "nine"}), combine(output={"times": ["nine"]})
    result = ask_talks(script := FolderScript(*replies), schema=Departures)

    assert result.output == Departures(times=["nine"])
    assert "does not fit <output_schema>. At /times" in script.asked[-1].section("steps")
    assert "times" in script.asked[-1].tools["answer"]["parameters"]["properties"]["output"]["properties"]
    assert not any(sent.section("output_schema") for sent in script.videos.history)


def test_a_forced_answer_never_has_an_invalid_output(ask_talks):
    with pytest.raises(RunFailed, match="no valid answer in 3 attempts"):
        ask_talks(FolderScript(investigate(2), combine(output={})), schema=Departures, max_steps=3)


def test_a_range_and_images_reach_every_video(ask_talks, tmp_path):
    Image.new("RGB", (32, 32), "red").save(picture := tmp_path / "boat.png")
    result = ask_talks(script := FolderScript(investigate(2), combine()), end=40, images=[picture])

    assert script.asked[0].section("leads") == "Nothing matched."
    assert "only about 0-40 s of each" in script.asked[0].section("videos")
    assert len(script.asked[0].images) == len(script.videos.history[0].images) == 1
    assert not result.found


def test_the_policy_and_the_caller_learn_what_was_left_unread(ask_talks):
    videos = Script([transcribe(start=0, end=15), answer("Nine.", (50, 54))])
    result = ask_talks(script := FolderScript(investigate(2), combine(), videos=videos))

    assert "It left 45 s of the transcript unread" in script.asked[-1].section("findings")
    assert [(gap.start, gap.end) for gap in result.videos[0].unread] == [(15, 60)]


def test_a_follow_up_is_shown_an_earlier_range_that_had_no_end(ask_talks):
    first = ask_talks(FolderScript(investigate(2), combine()), start=30)
    ask_talks(script := FolderScript(investigate(2), combine()), follow=first.run_id, start=0, end=20)

    assert "Its range: from 30 s to the end" in script.asked[0].section("earlier_questions")


def test_a_follow_up_starts_each_video_from_its_notes(ask_talks, minute):
    first = ask_talks(FolderScript())
    script = FolderScript(investigate(2, 1, question="And the next?"), combine())
    ask_talks(script, question="And after that?", follow=first.run_id)

    assert "At nine and at noon." in script.asked[0].section("earlier_questions")
    assert "north.mp4, 1:00, investigated for the last question" in script.asked[0].section("videos")
    firsts = [sent for sent in script.videos.sent_to("policy") if sent.step == 1]
    north, bakery = sorted(firsts, key=lambda sent: "bakery" in sent.text)
    assert "(Q1) Finding of step 1." in north.section("memory") and "Q1" not in bakery.text
    with pytest.raises(ValueError, match="was not about this folder"):
        ask_talks(script, follow=first.videos[0].run_id)


def test_a_broken_file_does_not_stop_the_rest(ask_talks, talks):
    (talks / "harbour/zero.mp4").write_bytes(b"")
    (talks / "harbour/zz-loop.mp4").symlink_to("zz-loop.mp4")
    (talks / "harbour/zz-r\udce9union.mp4").write_bytes((talks / "bakery.mp4").read_bytes())

    def lose_one(sent):
        (talks / "harbour/north.mp4").write_bytes(b"lost")
        return investigate(2, 3)

    result = ask_talks(script := FolderScript(lose_one, combine("At noon.", (3, 50, 54))))

    assert outcomes(result) == [
        *[("north.mp4", "failed"), ("south.mp4", "found"), ("bakery.mp4", "unopened")],
        *((name, "failed") for name in ("zero.mp4", "zz-loop.mp4", "zz-r?union.mp4")),
    ]
    assert "zero.mp4" not in script.asked[0].text and "\nFailed: " in script.asked[-1].section("findings")
    assert sum(" failed. " in warning for warning in result.warnings) == 4
    assert result.videos[-1].error == "Its name is not valid UTF-8 text. Rename the file."


@pytest.mark.parametrize("client", ["gemini"])
def test_a_content_filter_closes_only_its_video(serve, talks):
    def blocks_nine(sent):
        return Reply(ending="blocked") if "leaves at nine" in sent.text or "Blocked?" in sent.text else None

    script = FolderScript(investigate(1, question="Blocked?"), videos=Script(read_and_answer))

    def play(sent):
        if sent.section("findings"):
            return combine() if "[3]" in sent.section("findings") else investigate(3)
        return blocks_nine(sent) or script(sent)

    result = serve(play, QUESTION, talks, index_wait=0)
    assert outcomes(result)[:2] == [("bakery.mp4", "failed"), ("south.mp4", "found")]


def test_the_index_is_built_only_within_the_wait(play, tmp_path, stand_ins):
    (folder := tmp_path / "films").mkdir()
    film(folder / "a.mp4", 20, [])
    film(folder / "b.mp4", 20, [(8, 12, "red")])
    replies = investigate(2), combine()
    absent = Script([call("answer", answer="No.", found=False)])

    # One video's pictures would take 2 s, and the folder's 4 s.
    result = play(script := FolderScript(*replies, videos=absent), "red things", folder, index_wait=3)
    assert not stand_ins.seen and script.asked[0].section("leads") == "Nothing matched."
    assert result.warnings[0].startswith(
        "Not indexed: the pictures of 2 videos, the text on screen of 2 videos."
    )

    play(script := FolderScript(*replies, videos=absent), "red things", folder, index_wait=5)
    assert script.asked[0].section("leads").startswith("[2] b.mp4\n- ")
    assert "Not indexed: the text on screen of 2 videos." in script.asked[0].section("videos")


@pytest.mark.parametrize(
    ("limit", "steps", "opened"),
    [
        ({"max_steps": 9}, [4, 4], 2),
        ({"max_steps": 2}, [1], 1),
        ({"max_tokens": 2000}, [2, 2, 2], 3),
        ({"max_tokens": 50}, [1], 1),
    ],
)
def test_one_budget_is_shared_by_the_videos(ask_talks, limit, steps, opened):
    script = FolderScript(investigate(1, 2, 3), combine(), videos=Script(look_forever))
    result = ask_talks(script, **limit)

    runs = [Home.at().run(one.run_id) for one in result.videos if one.run_id]
    assert [run.status().steps for run in runs] == steps
    assert [one.status for one in result.videos].count("unopened") == 3 - opened
    assert (result.status, result.steps, result.usage.calls) == ("forced", 1 + sum(steps), script.calls)
    assert "limit is reached. Answer now" in script.asked[-1].text


def test_a_stream_counts_as_one_run(talks, one_at_a_time):
    model, settings = ScriptedModel(script=FolderScript()), Settings(index_wait=0)
    *told, result = stream(talks, QUESTION, model=model, settings=settings)

    assert [event.run_id for event in told if isinstance(event, events.Started)] == [result.run_id]
    opened = [event.run_id for event in told if isinstance(event, events.Opened)]
    assert opened == [one.run_id for one in result.videos[:2]]
    finished = [event for event in told if isinstance(event, events.StepFinished)]
    assert [event.step for event in told if isinstance(event, events.Decided)] == [1, 2, 3, 4, 5, 6]
    assert [(event.step, event.usage.calls) for event in finished] == list(enumerate([1, 3, 4, 6, 7, 8], 1))


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"subtitles": "a.srt"}, "Put each beside its video"),
        ({"max_steps": 1}, "at least 2 steps"),
        ({"preset": "paper"}, "for one video"),
    ],
)
def test_what_a_folder_cannot_do_is_refused_before_any_work(ask_talks, given, message):
    with pytest.raises(ValueError, match=message):
        ask_talks(FolderScript(), **given)
    assert not Home.at().runs()


def test_a_folder_without_a_usable_video_says_so(tmp_path):
    (empty := tmp_path / "empty").mkdir()
    model = ScriptedModel(script=FolderScript())
    with pytest.raises(ValueError, match="no video or sound file"):
        ask(empty, QUESTION, model=model)
    (empty / "a.mp4").write_text("text")
    with pytest.raises(RunFailed, match=r"No video in .* can be used. .*a\.mp4"):
        ask(empty, QUESTION, model=model)
