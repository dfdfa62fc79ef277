"""What the first call already has, and how one reply's several calls run."""

import json
from dataclasses import replace
from fractions import Fraction

import pytest

from support.chat_model import ScriptedModel
from support.encoders import film
from support.provider import ALL_SPECS, http_error
from support.script import Reply, Script, analyze, answer, append, call, edit, in_turn, transcribe, verdicts
from support.videos import make_video
from videoloop import RunFailed, RunPaused, Settings, ask, build_index, resume
from videoloop.errors import InputError
from videoloop.index import encoders
from videoloop.media.cues import Cue
from videoloop.media.subtitles.export import WRITERS

pytestmark = pytest.mark.defaults


@pytest.fixture(scope="module")
def talk(tmp_path_factory):
    """An hour, with subtitles beside it that are too long for a briefing."""
    video = make_video(tmp_path_factory.mktemp("talk") / "talk.mp4", 3600, fps=Fraction(1, 5), gop=4)
    said = {500: "The ferry to Lisbon leaves when?", 501: "At nine sharp.", 100: "Tickets cost twelve euros."}
    cues = [Cue(4 * n, 4 * n + 4, said.get(n, f"We go on with item {n} of a long list.")) for n in range(900)]
    video.with_suffix(".srt").write_text(WRITERS["srt"](cues))
    return video


def first_call(script):
    return script.sent_to("policy")[0]


def several(*replies):
    return Reply(calls=tuple(one for reply in replies for one in reply.calls))


def test_a_short_transcript_and_an_overview_count_as_read_and_seen(play, captions):
    script = Script([answer("Nine", (50, 54))])
    result = play(script, subtitles=captions)

    assert "in full:\n[2-5] Welcome to the harbour.\n[50-54] The ferry" in first_call(script).text
    assert len(first_call(script).images) == 2 and result.coverage.frames == 30
    assert (result.evidence[0].basis, result.unread, result.steps) == (["picture", "speech"], [], 1)
    filed = result.run_dir / "steps/000"
    assert json.loads((filed / "action.json").read_text())["summary"].startswith(
        "briefing: 30 frames, 2 lines"
    )
    assert (filed / "sheet-1s.jpg").read_bytes() == first_call(script).images[0]


def test_the_overview_is_decoded_once_for_a_video(play, monkeypatch):
    play(first := Script([answer("A", (1, 2))]))
    monkeypatch.delattr("videoloop.tools.briefing.frames_spread")
    result = play(second := Script([answer("A", (1, 2))]), "And then?")
    assert first_call(second).images == first_call(first).images and result.coverage.frames == 30


def test_a_long_transcript_gives_its_best_passages_with_the_lines_that_follow(play, talk):
    script = Script([answer("At nine", (2000, 2008))])
    result = play(script, "When does the ferry leave?", video=talk)

    shown = first_call(script).section("steps")
    assert "900 lines" in shown and "At nine sharp." in shown and "twelve euros" not in shown
    assert len(shown) < 8000 and "speech" in result.evidence[0].basis and result.unread


def test_a_follow_up_keeps_the_passages_that_it_builds_on(play, talk):
    first = play(Script([answer("Twelve", (400, 404))]), "What do tickets cost?", video=talk)
    script = Script([answer("No", (400, 404))])
    play(script, "Is that in dollars?", video=talk, follow=first.run_id)
    assert "Tickets cost twelve euros." in first_call(script).section("steps")


def test_it_keeps_to_the_range_and_to_a_small_context(play, talk):
    script = Script([answer("A", (100, 101))])
    result = play(script, "The ferry or the item?", video=talk, start=60, end=1500, context_tokens=8000)

    shown = first_call(script)
    assert len(shown.images) == 1 and len(shown.section("steps")) < 3000 and "Lisbon" not in shown.text
    filed = json.loads((result.run_dir / "steps/000/action.json").read_text())["coverage"]
    assert all(60 <= time <= 1500 for time in filed["frames"])


def test_it_has_an_indexs_leads_and_builds_nothing(play, stand_ins, tmp_path):
    video = film(tmp_path / "film.mp4", 60, [(20, 26, "red")], audio=60)
    play(script := Script([answer("A", (21, 22))]), "Where is the red kite?", video=video)
    assert "60 s of sound has yet to be transcribed." in first_call(script).text and not stand_ins.seen

    build_index(video, sources=["picture"])
    play(script := Script([answer("A", (21, 22))]), "Where is the red kite?", video=video)
    assert "looked at:\n- 20-26 s, best at " in first_call(script).text


def test_it_does_without_leads_rather_than_wait_for_a_models_conversion(
    play, stand_ins, tmp_path, monkeypatch
):
    def convert(progress):
        progress("Converting", 0)
        pytest.fail("The briefing waited.")

    build_index(video := film(tmp_path / "film.mp4", 60, [(20, 26, "red")]), sources=["picture"])
    monkeypatch.setattr(encoders, "PICTURES", replace(encoders.PICTURES, load=convert))
    assert play(script := Script([answer("A", (21, 22))]), "Where is the red kite?", video=video).found
    assert "nothing to transcribe" in first_call(script).text and "best at" not in first_call(script).text


def test_a_sheet_is_not_pinned_and_trying_costs_no_repair(play):
    pin = edit(append("An outline.", frame="steps/000/sheet-1s.jpg"))
    play(script := Script([analyze(timestamps=[5]), answer("A", (5, 6))], orchestrator=lambda sent: pin))
    second = script.sent_to("policy")[1]
    assert "An outline." in second.text and not second.images and len(script.sent_to("orchestrator")) == 1


def test_its_sheets_go_once_to_the_policy_and_once_into_memory(play, captions):
    script = Script([transcribe(), transcribe(start=30), answer("A", (2, 5))])
    play(script, subtitles=captions)

    assert [len(sent.images) for sent in script.sent_to("policy")] == [2, 0, 0]
    briefed = [(len(sent.images), bool(sent.section("briefing"))) for sent in script.sent_to("orchestrator")]
    assert briefed == [(2, True), (0, False)]


@pytest.mark.parametrize(
    "refusal", [http_error(400, "This model does not support image input."), Reply(ending="blocked")]
)
def test_a_model_that_is_shown_no_images_still_answers_from_the_words(serve, captions, refusal):
    script = Script(
        lambda sent: refusal if sent.images else answer("Nine", (50, 54)),
        checker=lambda sent: refusal if sent.images else verdicts("supports")(sent),
    )
    result = serve(script, subtitles=captions)
    assert (result.evidence[0].basis, result.evidence[0].support) == (["speech"], "supports")
    assert result.coverage.frames == 0


@pytest.mark.parametrize("off", [{"briefing": False}, {"preset": "paper", "require_groundwork": False}])
def test_without_it_the_first_call_is_blind(play, captions, off):
    play(script := Script([answer("A", (1, 2))]), subtitles=captions, **off)
    assert not first_call(script).images and "ferry" not in first_call(script).text


def test_the_calls_of_one_reply_are_successive_steps_and_an_answer_among_them_waits(serve, captions):
    look = analyze(timestamps=[5])
    script = Script(in_turn(several(look, transcribe(), look, answer("Early")), answer("Nine", (50, 54))))
    result = serve(script, subtitles=captions)

    roles = ["policy", "analyst", "orchestrator", "orchestrator", "policy", "checker"]
    assert [sent.role for sent in script.history] == roles and (result.answer, result.steps) == ("Nine", 3)
    assert first_call(script).body.get("parallel_tool_calls") is None


def test_queued_calls_outlast_a_failure_and_obey_the_step_limit(provider, minute):
    looks = several(*(analyze(f"Look {n}?", timestamps=[n]) for n in range(4)))
    analyst = in_turn(Reply("Seen."), http_error(401), Reply("Seen."))
    provider.script = script = Script(in_turn(looks), analyst=analyst)
    with pytest.raises(RunFailed) as failed:
        ask(minute, "What?", base_url=provider.url, settings=Settings(model=ALL_SPECS["openai"], max_steps=3))

    assert resume(failed.value.run_id).status == "forced" and len(script.sent_to("policy")) == 1
    assert [sent.section("request") for sent in script.sent_to("analyst")] == [
        f"Look {n}?" for n in (0, 1, 1, 2)
    ]


def test_a_refusal_drops_the_calls_that_were_planned_with_it(play):
    script = Script(in_turn(several(call("execute", code="1"), analyze(timestamps=[5])), answer("A", (1, 2))))
    with pytest.raises(RunPaused) as held:
        play(script, pause_before_execute=True, allow_unsandboxed=True)
    resume(held.value.run_id, hint="Just answer.", model=ScriptedModel(script=script), allow_unsandboxed=True)
    assert not script.sent_to("analyst")


def test_the_analysts_model_does_the_looking_and_nothing_else(provider, minute):
    provider.script = script = Script([analyze(timestamps=[5]), answer("A", (5, 6))])
    settings = Settings(model="openai:large", analyst_model="openai:cheap")
    ask(minute, "What?", base_url=provider.url, settings=settings)
    assert {(sent.role, sent.body["model"]) for sent in script.history} == {
        ("analyst", "cheap"),
        *((role, "large") for role in ("policy", "orchestrator", "checker")),
    }


def test_the_analysts_model_checks_for_a_main_one_that_takes_no_images(provider, minute):
    script = Script([analyze(timestamps=[5]), answer("A", (5, 6))])
    refusal = http_error(400, "This model does not support image input.")
    provider.script = lambda sent: refusal if sent.images and sent.body["model"] == "text" else script(sent)
    settings = Settings(model="openai:text", analyst_model="openai:eyes")
    assert ask(minute, "What?", base_url=provider.url, settings=settings).evidence[0].support == "supports"
    assert script.sent_to("checker")[0].body["model"] == "eyes"


@pytest.mark.parametrize("models", [("local", "openai:cheap"), ("openai:large", "local")])
def test_the_embedded_model_does_not_share_the_looking(provider, minute, models):
    with pytest.raises(InputError, match="looks only for itself"):
        ask(
            minute,
            "What?",
            base_url=provider.url,
            settings=Settings(model=models[0], analyst_model=models[1]),
        )
