"""`analyze` with `clip`, through the real Gemini client."""

import io
import json

import av
import pytest

from support.gemini import media_part, played
from support.script import Reply, Script, analyze, answer, execute, transcribe
from support.speech import ffmpeg
from support.videos import make_video, read_time


@pytest.fixture
def client():
    return "gemini"


@pytest.fixture(scope="module")
def sounding(tmp_path_factory):
    """A tone lasts for the first 45 of its 70 seconds."""
    return make_video(tmp_path_factory.mktemp("sounding") / "a.mp4", 70, fps=5, audio=45)


@pytest.fixture
def sound(tmp_path):
    ffmpeg("-f", "lavfi", "-i", "sine=d=60", tmp_path / "a.wav")
    return tmp_path / "a.wav"


def arguments(script):
    return set(script.sent_to("policy")[0].tools["analyze"]["parameters"]["properties"])


def test_a_clip_is_the_range_in_motion_with_its_sound(serve, sounding, home):
    script = Script(
        [analyze(clip=True, start=40, end=50), answer("yes", (42, 44), (60, 62))],
        analyst=lambda sent: Reply("It hums.\nTelling frames: 43 s, 3 s"),
    )
    result = serve(script, video=sounding, keep_prompts=True, run_id="r")

    (sent,) = script.sent_to("analyst")
    times, loud = played(sent.images[0])
    assert "clip" in arguments(script)
    assert times == pytest.approx([40 + tick / 5 for tick in range(50)])
    assert loud == pytest.approx(5, abs=0.3)
    assert media_part(sent)["videoMetadata"] == {"fps": 5}
    assert "Video, 40-50 s. Count times from 40 s" in sent.text
    assert script.observation(1).startswith("Played clip 40-50 s (5 fps, low detail, with sound).\nIt hums.")
    assert list(map(read_time, script.sent_to("orchestrator")[0].images)) == [43]
    assert [cited.basis for cited in result.evidence] == [["picture", "speech"], []]
    assert (home / "runs/r/steps/001/clip.mp4").read_bytes() == sent.images[0]
    kept = json.loads((home / "runs/r/calls/001/002-analyst.json").read_text())["prompt"]
    assert kept[1] == {"footage": "steps/001/clip.mp4", "start": 40, "end": 50, "fps": 5}


def test_a_long_clip_has_fewer_frames_and_is_priced_even_without_usage(serve, sounding):
    script = Script(
        [analyze(clip=True, start=5, end=65), answer()], analyst=lambda sent: Reply("Fine.", usage=False)
    )
    spend = serve(script, video=sounding, model="google_genai:gemini-3-flash-preview").usage.roles["analyst"]

    assert len(played(script.sent_to("analyst")[0].images[0])[0]) == 120
    assert spend.input_tokens == pytest.approx(120 * 70 + 60 * 32, abs=400)
    # This model's sound costs $1 a million tokens, and the rest of its input half that.
    sound = 60 * 32
    assert spend.cost == pytest.approx(
        (sound + (spend.input_tokens - sound) / 2 + 3 * spend.output_tokens) / 1e6
    )
    assert spend.images == 0


def test_a_silent_clip_is_cropped_and_only_seen(serve):
    script = Script([analyze(clip=True, start=3, end=4, crop=[0, 0, 0.5, 1]), answer("yes", (3, 4))])
    result = serve(script)

    with av.open(io.BytesIO(script.sent_to("analyst")[0].images[0])) as clip:
        assert [(frame.width, frame.height) for frame in clip.decode()] == [(96, 108)] * 5
    assert "Video without sound" in script.sent_to("analyst")[0].text
    assert result.evidence[0].basis == ["picture"]


def test_a_clip_keeps_to_the_asked_range(serve, sounding):
    script = Script([analyze(clip=True, start=0, end=70), answer()])
    serve(script, video=sounding, start=20, end=22)

    assert played(script.sent_to("analyst")[0].images[0])[0] == pytest.approx([20 + n / 5 for n in range(10)])


@pytest.mark.parametrize("times", [{}, {"start": 0, "end": 61}, {"start": 5, "end": 5}])
def test_a_clip_past_the_limit_is_refused(serve, sounding, times):
    serve(script := Script([analyze(clip=True, **times), answer()]), video=sounding)

    assert "up to 60 s apart" in script.observation(1)
    assert not script.sent_to("analyst")


def test_a_blocked_clip_is_neither_seen_nor_heard(serve, sounding):
    script = Script(
        [analyze(clip=True, start=1, end=2), answer("yes", (1, 2))], analyst=lambda _: Reply(ending="blocked")
    )

    assert serve(script, video=sounding).evidence[0].basis == []
    assert script.observation(1).startswith("This clip was not played.")


@pytest.mark.parametrize(
    "settings", [{"model": "openai:gpt-5.5"}, {"model": "google_genai:gemma-4-31b-it"}, {"preset": "paper"}]
)
def test_other_runs_are_not_offered_clips_nor_sent_one(serve, settings):
    serve(script := Script([analyze(clip=True, start=1, end=2)]), max_steps=1, **settings)

    assert "clip" not in arguments(script)
    assert script.observation(1).startswith("Clips cannot be played")
    assert not script.sent_to("analyst")


def test_a_sound_file_is_offered_clips_and_no_frames(serve, sound, captions):
    script = Script([analyze(start=20, end=23), answer("A tone", (21, 22))])
    result = serve(script, video=sound, subtitles=captions)

    (sent,) = script.sent_to("analyst")
    assert arguments(script) == {"thought", "question", "start", "end", "clip"}
    assert (
        "frames"
        not in json.dumps(script.history[0].tools["analyze"]) + script.history[0].system + sent.system
    )
    assert played(sent.images[0]) == ([], pytest.approx(3))
    assert "videoMetadata" not in media_part(sent)
    assert result.evidence[0].basis == ["speech"]


@pytest.mark.parametrize("mode", ["full", "native"])
def test_a_sound_files_policy_is_not_told_to_look(play, sound, captions, mode):
    play(script := Script([answer()]), video=sound, subtitles=captions, mode=mode, end=25)

    first = script.history[0]
    assert ("search" in first.tools) == (mode == "full")
    for word in ("frames", "analyze"):
        assert word not in first.system + json.dumps(first.tools)


def test_without_clips_a_sound_file_has_nothing_to_analyze_until_code_draws(play, sound, captions):
    draw = execute("from PIL import Image; Image.new('RGB', (9, 9)).save('spectrum.png')")
    script = Script([transcribe(), draw, analyze(files=["spectrum.png"]), answer()])
    play(script, video=sound, subtitles=captions, allow_unsandboxed=True)

    _, before, after, _ = script.sent_to("policy")
    assert "analyze" not in before.tools
    assert set(after.tools["analyze"]["parameters"]["properties"]) == {
        "thought", "question", "files", "detail", "crop",
    }  # fmt: skip
    assert len(script.sent_to("analyst")[0].images) == 1


def test_what_is_damaged_in_a_clip_is_named_and_not_counted(serve, tmp_path):
    content = bytearray(make_video(tmp_path / "a.mp4", 20, audio=20).read_bytes())
    quarter = len(content) // 4
    content[quarter : 2 * quarter] = bytes(quarter)
    (tmp_path / "a.mp4").write_bytes(content)
    script = Script([analyze(clip=True, start=2, end=10), answer("yes", (2, 3), (8, 9))])
    result = serve(script, video=tmp_path / "a.mp4")

    assert "so the clip is black or silent there" in script.observation(1)
    assert [cited.basis for cited in result.evidence] == [["picture", "speech"], []]
