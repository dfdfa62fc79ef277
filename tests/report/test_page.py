import json
import shutil
import wave

import pytest
from langgraph.checkpoint.memory import InMemorySaver

from support.chat_model import ScriptedModel
from support.process import ROOT
from support.script import Script, analyze, answer, append, edit, transcribe
from support.videos import make_video, read_time
from videoloop import RunFailed, RunPaused, resume
from videoloop.media.cues import Cue
from videoloop.media.speech.recognise import Speech
from videoloop.report.notebook import evidence_html
from videoloop.runs.store import Home

FERRY = [transcribe(), analyze(timestamps=[10, 51, 52.4]), answer("At nine", (50, 54))]


def test_a_moment_has_its_frame_its_words_and_a_clip_with_sound(play, report, talk, captions):
    pin = Script(FERRY, orchestrator=lambda sent: edit(*[append("Ferry.", frame="51")][: sent.step - 1]))
    page = report(play(pin, video=talk, subtitles=captions).run_id)

    assert "0:50–0:54 Seen and heard proof 0:50 The ferry leaves at nine." in page.text
    assert "Seen in step 2. Heard in step 1." in page.text
    assert read_time(page.media("video", "poster")[0]) == 51
    (clip,) = page.clips()
    assert [stream.codec_context.name for stream in clip.streams] == ["h264", "aac"]
    assert abs(list(clip.decode(audio=0))[10].to_ndarray()).max() > 0.1
    assert [read_time(image) for image in page.media("img")] == [10, 51, 52.4]
    assert "Policy" in page.text and "Orchestrator" in page.text


def test_a_moment_that_the_run_never_saw_says_so(play, report, cite_past_the_end):
    page = report(cite_past_the_end(play(Script([answer("Guess", (20, 22))])), 1).run_id)

    assert read_time(page.media("video", "poster")[0]) == 21
    assert "The run saw no frame and read no words here. Frame at 0:21, taken for this page" in page.text
    assert "Unconfirmed proof This is past the end of the video." in page.text
    assert len(page.clips()) == 1


def test_memory_is_shown_as_a_diff_against_its_cap(play, report):
    edits = {
        1: [append("The boat is red today."), append("Which pier?", "open_questions")],
        2: [
            {"op": "UPDATE", "section": "evidence", "id": "E1", "text": "The boat is blue today."},
            {"op": "DELETE", "section": "open_questions", "id": "O2"},
        ],
    }
    steps = [analyze(timestamps=[1]), analyze(timestamps=[2]), answer()]
    page = report(
        play(Script(steps, orchestrator=lambda sent: edit(*edits[sent.step])), memory_tokens=900).run_id
    )

    assert "<ins>The boat is red today.</ins>" in page.step(1)
    assert "The boat is <del>red </del><ins>blue </ins>today." in page.step(2)
    assert "<del>Which pier?</del>" in page.step(2)
    assert "of 900 tokens" in page.step(2)


def test_the_timeline_marks_what_each_step_saw_and_heard(play, report, captions):
    page = report(
        play(Script([transcribe(start=30), analyze(timestamps=[6, 15]), answer()]), subtitles=captions).run_id
    )

    paths = {
        (found["class"], found["d"]) for tag, found in page.elements if tag == "path" and "V1" in found["d"]
    }
    assert paths == {
        ("read", "M500 0H1000V1H500z"),
        ("heard", "M833 0H900V1H833z"),
        ("heard", "M33 0H83V1H33z"),
        ("heard", "M33 0H83V1H33zM833 0H900V1H833z"),
        ("seen", "M100 0V1M250 0V1"),
    }
    assert "The answer cites no moment" in page.text


@pytest.mark.parametrize("mode", ["no-filesystem", "append-only", "native"])
def test_every_mode_reports_with_and_without_its_video(mode, play, report, minute, captions, tmp_path):
    video = shutil.copy(minute, tmp_path / "v.mp4")
    script = Script(FERRY, forced=lambda sent: FERRY[-1])
    result = play(script, video=video, subtitles=captions, mode=mode, native_frames=20)

    page = report(result.run_id, clips=False)
    assert len(page.media("img")) == 1 + (20 if mode == "native" else 3)
    assert ("of 32,000 tokens" in page.text) == (mode == "no-filesystem")
    assert not page.clips() and "no clips" not in page.text
    video.unlink()
    assert 50 <= read_time(report(result.run_id).media("img")[0]) <= 54


def test_failed_and_running_runs_show_how_far_they_got(play, report):
    def policy(sent):
        if sent.step == 1:
            return analyze(timestamps=[7])
        pages.append(report("half"))
        raise RuntimeError("The line went dead.")

    pages = []
    with pytest.raises(RunFailed):
        play(Script(policy), run_id="half", checkpointer=InMemorySaver())

    assert "Running" in pages[0].text and read_time(pages[0].media("img")[0]) == 7
    failed = report("half").text
    assert "No answer yet" in failed and "The line went dead." in failed and "videoloop resume" not in failed


def test_a_run_that_failed_before_its_first_step(play, report):
    with pytest.raises(RunFailed):
        play(Script([]), run_id="none")
    assert "No answer yet" in report("none").text


def test_a_run_stored_in_format_1_opens(report, home):
    shutil.copytree(ROOT / "tests/data/run-format-1/runs", home / "runs")
    page = report("old")

    assert "video.mp4 · 0:06" in page.text and "Continue with videoloop resume old" in page.text
    assert "<ins>Finding of step 3.</ins>" in page.step(3)


def test_a_stored_runs_timeline_shows_what_it_saw_and_heard(report, home):
    shutil.copytree(ROOT / "tests/data/more-runs-format-1/runs", home / "runs")
    page = report("first")
    assert "H800V1H667z" in page.html and 'class="seen" d="M167 ' in page.html


def test_a_sound_file_gets_a_sound_clip_and_nothing_is_transcribed(play, report, tmp_path, monkeypatch):
    with wave.open(str(tmp_path / "call.wav"), "w") as sound:
        sound.setparams((1, 2, 8000, 0, "NONE", ""))
        sound.writeframes(bytes(range(256)) * 625)
    result = play(Script([answer("A hum", (2, 7))]), video=tmp_path / "call.wav")
    monkeypatch.delattr(Speech, "_chunk")

    page = report(result.run_id)
    assert page.clips("audio")[0].duration == pytest.approx(5e6, abs=1e5)
    assert not page.media("img") and not page.media("video")


def test_recognised_words_outlive_the_cache(play, report, talk, monkeypatch):
    monkeypatch.setattr(Speech, "_sentences", lambda *_: [[Cue(50.5, 53, "All aboard.")]])
    result = play(Script(FERRY), video=talk)
    Home.at().clear_cache()

    assert "proof 0:50 All aboard." in report(result.run_id, clips=False).text


def test_a_follow_up_shows_its_own_steps_and_what_it_inherited(play, report, captions):
    first = play(Script(FERRY), "When does it leave?", subtitles=captions)
    second = play(
        Script([analyze(timestamps=[30]), answer("A ferry", (51, 51))]), "What?", follow=first.run_id
    )
    page = report(second.run_id, clips=False)

    assert "Q1 When does it leave? At nine What?" in page.text
    assert "Seen for an earlier question. Heard for an earlier question. Frame at 0:51." in page.text
    assert [read_time(image) for image in page.media("img")] == [51, 30]
    assert "(Q1) Finding" in page.text and "(Q1)" not in page.step(1)
    assert 'id="step-3"' not in page.html


def test_a_pause_and_then_its_hint_are_shown(play, report):
    script = Script([answer("At ten"), answer("At nine")])
    with pytest.raises(RunPaused):
        play(script, run_id="held", pause_before_answer=True)
    assert "Step 1 waits for a person. Accept this answer?" in report("held").text

    with pytest.raises(RunPaused):
        resume("held", model=ScriptedModel(script=script), hint="Listen again.")
    assert "Their hint: Listen again." in report("held").step(1)


def test_a_moved_or_changed_video_costs_only_the_clips(play, command, minute, tmp_path):
    video = shutil.copy(minute, tmp_path / "v.mp4")
    play(Script(FERRY[1:]), video=video, run_id="r")
    video.rename(tmp_path / "moved.mp4")

    written = json.loads(command("report", "r", "--json").stdout)
    note = "There are no clips: v.mp4 is no longer where the run found it."
    assert written == {"run_id": "r", "path": str(tmp_path / "r.html"), "notes": [note]}
    assert note in (tmp_path / "r.html").read_text()
    make_video(video, 2)
    assert "v.mp4 has changed" in command("report", "r").stderr
    assert "is not the video of run r" in command("report", "r", "--video", video).stderr
    assert command("report", "r", "--video", "moved.mp4", "-o", "new/r.html").exit_code == 0
    assert "<video" in (tmp_path / "new/r.html").read_text()


@pytest.mark.parametrize("name", ["report", "reel"])
def test_output_never_replaces_the_video_or_a_runs_files(name, play, command, minute, home, tmp_path):
    video = shutil.copy(minute, tmp_path / "v.mp4")
    for run_id in ("r", "other"):
        play(Script(FERRY[1:]), video=video, run_id=run_id)
    (tmp_path / "link.html").symlink_to(video)
    (tmp_path / "runs").symlink_to(home / "runs")
    shutil.copy(video, tmp_path / "copy.mp4")
    before = {path: path.read_bytes() for path in [video, *home.glob("runs/*/**/*.*")]}

    refusals = {
        "inputs" if name == "reel" else "is not a VideoLoop report": ["v.mp4", "link.html"],
        f"is not a VideoLoop {name}": ["copy.mp4"],
        "a run's own files": ["runs/r/run.json", "runs/other/status.json", "runs/r/steps/001/new.html"],
        "is a folder": ["runs"],
    }
    for reason, outputs in refusals.items():
        for output in outputs:
            refused = command(name, "r", "-o", output)
            assert refused.exit_code == 1 and reason in refused.stderr
    assert {path: path.read_bytes() for path in before} == before


def test_a_notebook_shows_frames_while_there_are_any(play, minute, home, tmp_path):
    video = shutil.copy(minute, tmp_path / "v.mp4")
    result = play(Script([analyze(timestamps=[51]), answer("<b>Nine</b>", (50, 54), (3, 4))]), video=video)

    assert evidence_html(result).count("<img") == 2
    video.unlink()
    assert evidence_html(result).count("<img") == 1
    shutil.rmtree(home)
    fragment = evidence_html(result)
    assert "<img" not in fragment and "&lt;b&gt;Nine" in fragment and "0:50–0:54" in fragment
    assert not home.exists()
