"""The four tools, as the policy experiences them."""

import io
import json
import re

import pytest
from PIL import Image

from support.script import Reply, Script, analyze, answer, edit, execute, transcribe
from support.videos import make_video, read_time
from videoloop import RunFailed


def times_shown(script):
    return [read_time(image) for sent in script.sent_to("analyst") for image in sent.images]


def test_each_frame_is_labelled_with_its_real_time(play):
    script = Script([analyze(start=10, end=50, count=8), answer()])
    play(script)

    labels = [float(time) for time in re.findall(r"([\d.]+) s:", script.sent_to("analyst")[0].text)]
    assert labels == times_shown(script)
    assert len(labels) == 8 and 10 <= labels[0] < 16 and 44 < labels[-1] <= 50


def test_distinct_sampling_finds_a_short_scene(play, tmp_path):
    def paint(image, time):
        image.paste("red" if 131 <= time < 137 else "navy", (0, 0, *image.size))

    video = make_video(tmp_path / "rare.mp4", 300, fps=2, gop=10, paint=paint)
    script = Script([analyze(count=4, sampling="distinct"), answer()])
    play(script, video=video)
    assert any(131 <= time < 137 for time in times_shown(script))
    assert re.search(r"- 13\d s: shot from 131 s to 137 s", script.observation(1))


def test_a_crop_shows_only_that_region(play):
    script = Script([analyze(timestamps=[5], crop=[0.5, 0.5, 1, 0.75]), answer()])
    play(script)
    width, height = Image.open(io.BytesIO(script.sent_to("analyst")[0].images[0])).size
    assert width / height == pytest.approx(96 / 27, rel=0.05)


@pytest.mark.parametrize("where", [{"timestamps": [75]}, {"start": 75, "end": 80}])
def test_a_time_past_the_end_is_reported_and_shows_no_frame(play, where):
    script = Script([analyze(**where), answer()])
    play(script)
    assert "past the end" in script.observation(1)
    assert script.sent_to("analyst") == []


def test_the_transcript_names_its_source_and_keeps_to_the_range(play, captions):
    script = Script([transcribe(start=30), transcribe(start=10, end=20), answer()])
    result = play(script, subtitles=captions)

    assert script.observation(1) == (
        "Transcript of 30-60 s, from subtitle file captions.srt.\n[50-54] The ferry leaves at nine."
    )
    assert script.observation(2).endswith("Nothing is said in this range.")
    assert [(gap.start, gap.end) for gap in result.unread] == [(0, 10)]  # Nothing is said in 20-30 s.


def test_no_audio_is_its_own_observation(play):
    script = Script([transcribe(), answer()])
    assert play(script).unread == []
    assert "no audio track and no subtitles" in script.observation(1)


@pytest.fixture
def meeting(tmp_path):
    """Three hours, at 60,000 characters an hour, with a decision every ten minutes."""
    video = make_video(tmp_path / "meeting.mp4", 10_800, times=range(0, 10_800, 60))
    said = ["We decided on item %d." if n % 150 == 0 else "Then %d people spoke." for n in range(2700)]
    segments = [
        {"start": 4 * n, "end": 4 * n + 4, "text": (text % n).ljust(66, ".")} for n, text in enumerate(said)
    ]
    (tmp_path / "meeting.json").write_text(json.dumps({"segments": segments}))
    return {"video": video, "subtitles": tmp_path / "meeting.json"}


def test_three_hours_can_be_paged_through_with_nothing_lost_or_doubled(play, meeting):
    def page_on(sent):
        newest = sent.section("steps").rpartition("### Step")[2]
        more = re.search(r"Continue with transcribe start=([\d.]+)\.", newest)
        return transcribe(start=float(more[1]) if more else 0) if more or sent.step == 1 else answer()

    script = Script(page_on)
    result = play(script, **meeting)

    pages = [script.observation(step) for step in range(1, result.steps)]
    assert len(pages) == 3 and "[3596]" in pages[0]
    assert re.findall(r"^\[(\d+)", "\n".join(pages), re.MULTILINE) == [str(4 * n) for n in range(2700)]
    assert "Unread: 3880-10800 s" in script.sent_to("policy")[1].section("memory")
    assert result.unread == []


def test_the_result_says_what_stayed_unread(play, meeting):
    (gap,) = play(Script([transcribe(), answer()]), **meeting).unread
    assert (gap.start, gap.end) == (3880, 10_800)


def test_a_query_finds_every_match_and_reads_nothing_else(play, meeting):
    script = Script([transcribe(query="decide"), answer("A", (600, 604), (700, 704))])
    result = play(script, **meeting)

    assert re.findall(r"item (\d+)", script.observation(1)) == [str(n) for n in range(0, 2700, 150)]
    assert [cited.seen for cited in result.evidence] == [True, False]
    assert [(gap.start, gap.end) for gap in result.unread] == [(0, 10_800)]


def test_code_has_the_video_the_artifacts_and_a_lasting_workspace(play):
    grab = (
        "import os, subprocess\n"
        "subprocess.run('ffmpeg -v error -ss 42 -i \"$VIDEO\" -frames:v 1 f.png', shell=True)\n"
        "print(open(os.environ['ARTIFACTS'] + '/steps/001/observation.md').read())"
    )
    steps = [
        analyze("Otter?", timestamps=[1]),
        execute(grab),
        execute("import os; print(sorted(os.listdir()))"),
    ]
    script = Script([*steps, analyze(files=["./f.png", "absent.png"]), answer()])
    result = play(script)

    assert "Report on Otter?" in script.observation(2)
    assert "['f.png', 'outputs']" in script.observation(3)
    assert times_shown(script) == [1, 42]
    assert "no file 'absent.png'" in script.observation(4)
    assert len(list(result.run_dir.rglob("f.png"))) == 1


def test_code_sees_neither_keys_nor_the_rest_of_the_run(play, home, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-canary-0123456789")
    code = f"import os\nprint(dict(os.environ))\nprint(open({str(home / 'runs/mine/run.json')!r}).read())"
    script = Script([execute(code), answer()])
    play(script, run_id="mine")

    assert "VIDEO" in script.observation(1) and "exit code 1" in script.observation(1)
    assert "sk-canary" not in script.observation(1) and "fingerprint" not in script.observation(1)


def test_the_host_does_not_follow_a_planted_link(play, tmp_path):
    canary = tmp_path / "canary.png"
    Image.new("RGB", (8, 8)).save(canary)
    plant = execute(f"import os; os.symlink({str(canary)!r}, 'link.png')")
    script = Script([plant, analyze(files=["link.png", str(canary), "../../../../canary.png"]), answer()])
    result = play(script)

    assert script.sent_to("analyst") == []
    assert list(result.run_dir.rglob("link.png")) == []


def test_without_a_sandbox_execute_is_withheld_with_a_fix(play, monkeypatch):
    monkeypatch.setenv("VIDEOLOOP_SANDBOX", "off")
    script = Script([answer()])
    (warning,) = play(script).warnings

    assert "execute" not in script.history[0].tools and "analyze" in script.history[0].tools
    assert "execute" not in script.history[0].system
    assert "--allow-unsandboxed" in warning and "\n" not in warning


def test_the_user_can_opt_in_to_running_without_one(play, monkeypatch):
    monkeypatch.setenv("VIDEOLOOP_SANDBOX", "off")
    script = Script([execute("print(6 * 7)"), answer()])
    assert play(script, allow_unsandboxed=True).warnings == []
    assert "42" in script.observation(1)


@pytest.mark.parametrize(
    ("given", "choice"),
    [
        ("C", "C"),
        ("c", "C"),
        ("(C)", "C"),
        ("C.", "C"),
        ("**C**", "C"),
        ("Answer: C", "C"),
        ("C. A shoe", "C"),
        ("A bottle", "B"),
    ],
)
def test_an_answer_is_read_as_its_option(play, given, choice):
    assert play(Script([answer(given)]), options=["An apple", "A bottle", "A shoe"]).choice == choice


@pytest.mark.parametrize("given", ["D", "A or B", "A. A shoe", "A big one", "Not C"])
def test_anything_else_is_sent_back(play, given):
    script = Script([answer(given), answer("B")])
    result = play(script, options=["An apple", "A bottle", "A shoe"])
    assert (result.choice, result.steps) == ("B", 2)
    assert "Give one letter, from A to C." in script.history[-1].text
    assert script.sent_to("orchestrator") == []


def test_there_can_be_more_options_than_letters(play):
    result = play(Script([answer("AD")]), options=[f"Number {n}" for n in range(1, 31)])
    assert (result.choice, result.answer) == ("AD", "Number 30")


@pytest.mark.parametrize("given", ["B", "Blue", "B. Blue"])
def test_options_pasted_with_their_letters_are_lettered_once(play, given):
    script = Script([answer(given)])
    assert play(script, "Which?", options=["A. Red", "B. Blue"]).answer == "B. Blue"
    assert script.history[0].section("question") == "Which?\nA. Red\nB. Blue"


def test_citations_are_marked_seen_or_not(play, captions):
    cited = answer("Nine", (19, 21), (51, 53), (30, 40))
    result = play(Script([transcribe(), analyze(timestamps=[20]), cited]), subtitles=captions)
    assert [moment.seen for moment in result.evidence] == [True, True, False]
    assert (result.answer, result.choice, result.status) == ("Nine", None, "answered")


def test_a_forced_answer_is_never_invented(play):
    script = Script(forced=lambda sent: answer("Z"), orchestrator=lambda sent: edit())
    with pytest.raises(RunFailed, match="no valid answer"):
        play(script, options=["Yes", "No"], max_steps=1)
    assert "'Z' is not an option" in script.history[-1].text


def test_half_a_surrogate_pair_from_a_model_does_no_harm(play):
    script = Script(
        [analyze("Q\ud83d", timestamps=[1]), answer("ok\ud83d")], analyst=lambda sent: Reply("\ud83d")
    )
    assert play(script).answer == "ok?"


def test_a_citation_past_the_end_is_sent_back_or_in_a_forced_answer_dropped(play):
    late = answer("A", (60.3, 400), (58, 61))
    result = play(script := Script([late, answer("A", (58, 61))]))
    assert "Cite only times in the video, 0-60 s." in script.sent_to("policy")[1].section("steps")
    forced = play(Script(forced=lambda sent: late), max_steps=1)
    assert [(moment.start, moment.end) for moment in result.evidence + forced.evidence] == [(58, 60)] * 2


@pytest.mark.parametrize("options", [["(A) Red", "(B) Blue"], ["a) Red", "b) Blue"], ["A: Red", "B: Blue"]])
def test_labels_that_cannot_be_initials_are_dropped(play, options):
    script = Script([answer("B")])
    assert play(script, "Which?", options=options).answer == "Blue"
    assert script.history[0].section("question") == "Which?\nA. Red\nB. Blue"
