"""What a command may replace, and how it writes."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner

from support.script import Script, answer
from videoloop.cli import main
from videoloop.errors import InputError
from videoloop.evaluation.folder import EvaluationFolder
from videoloop.runs.destination import REPORT, Destination

WORDS = "WEBVTT\n\n00:02.000 --> 00:05.000\n<v Ana>Nine ♪ sharp.\n\n00:06.000 --> 00:08.000\n<v Ben>Late.\n"
OLD = "1\n00:00:01,000 --> 00:00:02,000\nOld words.\n"


@pytest.fixture(autouse=True)
def folder(tmp_path, minute, monkeypatch):
    (folder := tmp_path / "mine").mkdir()
    monkeypatch.chdir(folder)
    monkeypatch.setenv("HOME", str(folder))
    for name in ("talk.mp4", "other.mp4", "silent.mp4"):
        shutil.copy(minute, name)
    texts = {"talk.vtt": WORDS, "other.en.srt": OLD, "old.srt": OLD, "notes.txt": "Milk", "index.html": "<p>"}
    for name, text in texts.items():
        Path(name).write_text(text)
    return folder


def videoloop(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


def files():
    return {path.name: path.read_bytes() for path in Path().iterdir()}


@pytest.mark.parametrize(
    ("flags", "reason"),
    [
        ("--speaker Ana -o talk.vtt", "holds the subtitles of talk.mp4"),
        ("-o other.en.srt", "holds the subtitles of other.mp4"),
        ("-o link.srt", "holds the subtitles of other.mp4"),
        ("-o hard.vtt", "inputs"),
        ("-o talk.mp4", "inputs"),
        ("--output=~/talk.mp4", "inputs"),
        ("--subtitles old.srt -o ../mine/old.srt", "inputs"),
        ("-o other.mp4", "is not a transcript"),
        ("-o notes.txt", "is not a transcript"),
        ("-o locked.srt", "is read-only"),
        ("--speaker Ana -o talk.srt", "would be read as the whole transcript of talk.mp4"),
        ("--speaker Ben -o silent.ben.txt", "would be read as the whole transcript of silent.mp4"),
    ],
)
def test_a_transcript_is_refused_before_the_video_is_opened_unless_forced(flags, reason, home):
    Path("link.srt").symlink_to("other.en.srt")
    Path("hard.vtt").hardlink_to("talk.vtt")
    Path(shutil.copy("old.srt", "locked.srt")).chmod(0o444)
    before, command = files(), ["transcript", "talk.mp4", *flags.split()]

    refused = videoloop(*command)
    assert refused.exit_code == 1 and reason in refused.stderr and "--force" in refused.stderr
    assert files() == before and not home.exists()
    assert videoloop(*command, "--force").exit_code == 0 and files() != before


def test_a_dash_is_stdout():
    assert "Nine" in videoloop("transcript", "talk.mp4", "-o", "-").stdout and not Path("-").exists()


def test_no_words_do_not_empty_a_file():
    assert "No words were found" in videoloop("transcript", "silent.mp4", "-o", "old.srt").stderr
    assert Path("old.srt").read_text() == OLD


@pytest.mark.parametrize("name", ["out.srt", "out.vtt", "out.txt"])
def test_a_transcript_is_written_again_through_links_and_keeps_its_mode(name):
    videoloop("transcript", "other.mp4", "-o", name)
    (written := Path(name)).chmod(0o600)
    Path(f"soft-{name}").symlink_to(name)
    videoloop("transcript", "talk.mp4", "-o", f"soft-{name}")
    assert "Late." in written.read_text() and Path(f"soft-{name}").is_symlink()

    Path(f"hard-{name}").hardlink_to(name)
    videoloop("transcript", "other.mp4", "-o", f"hard-{name}")
    assert "Old words." in written.read_text() and written.stat().st_mode & 0o777 == 0o600


def test_a_pipe_is_written_to():
    os.mkfifo("pipe")
    with os.fdopen(os.open("pipe", os.O_RDONLY | os.O_NONBLOCK)) as pipe:
        videoloop("transcript", "other.mp4", "-o", "pipe")
        assert pipe.read() == "[0:01-0:02] Old words.\n" and Path("pipe").is_fifo()


def test_redirected_output_is_appended_to_and_holds_any_letter():
    twice = "from videoloop.cli import main\nfor more in [], ['-o', '/dev/stdout']:\n main(['transcript', 'talk.mp4', *more], standalone_mode=False)"  # noqa: E501
    with Path("notes.txt").open("a") as log:
        subprocess.run(
            [sys.executable, "-c", twice], stdout=log, env=os.environ | {"PYTHONIOENCODING": "cp1252"}
        )
    assert (
        Path("notes.txt").read_text()
        == "Milk" + "[0:02-0:05] Ana: Nine ♪ sharp.\n[0:06-0:08] Ben: Late.\n" * 2
    )


def test_a_transcript_that_changes_which_file_is_read_says_so():
    def warnings(*flags):
        return " ".join(json.loads(videoloop("transcript", "talk.mp4", *flags, "--json").stdout)["warnings"])

    assert "talk.vtt is read before talk.txt" in warnings("-o", "talk.txt")
    assert "is read as all of talk.mp4's" in warnings("--speaker", "Ana", "-o", "talk.srt", "--force")
    assert "read before" not in warnings("-o", "elsewhere.srt")


@pytest.mark.parametrize(
    ("command", "ours", "theirs"), [("report", "r.html", "index.html"), ("reel", "r.mp4", "other.mp4")]
)
def test_only_our_own_report_or_reel_is_written_again(command, ours, theirs, play):
    play(Script([answer("yes", (1, 2))]), video="talk.mp4", run_id="r")
    before = Path(theirs).read_bytes()

    assert [videoloop(command, "r", "-o", name).exit_code for name in (ours, ours, theirs)] == [0, 0, 1]
    assert Path(theirs).read_bytes() == before


def test_ask_replaces_a_users_page_only_if_forced(provider):
    provider.script = script = Script([answer("yes")])
    command = ["ask", "talk.mp4", "What?", "--report", "index.html", *provider.flags()]
    assert videoloop(*command).exit_code == 1 and not script.history
    assert videoloop(*command, "--force").exit_code == 0 and REPORT.recognises(Path("index.html"))


def test_a_file_that_appears_during_the_work_or_a_failed_write_loses_nothing():
    destination = Destination.checked("late.html", REPORT)
    Path("late.html").write_text("mine")
    before = files()
    with pytest.raises(InputError, match="is not a VideoLoop report"):
        destination.write("ours")
    with (
        pytest.raises(OSError, match="full"),
        Destination.checked("late.html", REPORT, force=True).writing() as file,
    ):
        file.write(b"half")
        raise OSError("full")
    assert files() == before


def test_a_long_url_is_no_input_file():
    Path("r.html").write_text("<title>a · VideoLoop</title>")
    assert Destination.checked("r.html", REPORT, inputs=[f"https://a.test/v?{'k' * 999}"]).inputs == ()


def test_another_programs_evaluation_is_not_taken_for_a_damaged_one(folder):
    Path("evaluation.json").write_text('{"accuracy": 0.9}')
    out = EvaluationFolder.named(folder, shared=False)
    with pytest.raises(InputError, match="holds other files"), out.claimed():
        pass
    with out.claimed(force=True):
        assert "in use by `videoloop eval`" in videoloop("remove", "--cache").stderr
