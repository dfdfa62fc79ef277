import json
from pathlib import Path

import pytest
from click.testing import CliRunner
from PIL import Image

from support.videos import read_time
from videoloop.cli import main


@pytest.fixture
def frames(minute, tmp_path):
    def run(*flags):
        arguments = ["frames", str(minute), "-o", str(tmp_path / "look"), "--json", *flags]
        ran = CliRunner().invoke(main, arguments, catch_exceptions=False)
        return json.loads(ran.stdout)

    return run


def test_each_file_is_the_frame_of_its_time(frames):
    made = frames("--at", "31.401", "--at", "0:31.4", "--at", "5", "--at", "5.0", "--at", "99")

    assert [Path(file).name for file in made["files"]] == ["minute-0h00m31.40s.jpg", "minute-0h00m05.00s.jpg"]
    assert [read_time(Path(file).read_bytes()) for file in made["files"]] == made["times"] == [31.4, 5]
    assert "past the end" in made["warnings"][0] and made["duration"] == 60


def test_a_range_on_sheets_and_a_crop(frames):
    made = frames("--start", "10", "--end", "0:30", "--count", "13", "--sheet")
    assert len(made["files"]) == 2 and len(made["times"]) == 13 and all(10 < t < 30 for t in made["times"])

    [whole], [half] = (frames("--at", "5", *crop)["files"] for crop in ([], ["--crop", "0", "0", ".5", "1"]))
    assert frames("--at", "5", "--crop", "0", "0", "1", ".5")["files"] != [half]
    with Image.open(whole) as one, Image.open(half) as other:
        assert other.width / other.height == pytest.approx(one.width / one.height / 2, 0.02)


def test_an_edited_frame_is_kept(frames):
    [file] = map(Path, frames("--at", "5")["files"])
    assert frames("--at", "5")["files"] == [str(file)]

    file.write_bytes(b"With my arrows.")
    assert "--force" in frames("--at", "6", "--at", "5")["error"]
    assert [one.read_bytes() for one in file.parent.iterdir()] == [b"With my arrows."]


def test_a_range_of_the_transcript_cannot_pass_for_all_of_it(minute, captions, tmp_path):
    (video := tmp_path / "talk.mp4").write_bytes(minute.read_bytes())
    command = ["transcript", str(video), "--subtitles", str(captions), "--start", "0:40"]

    assert CliRunner().invoke(main, command).stdout == "[0:50-0:54] The ferry leaves at nine.\n"
    assert "whole transcript" in CliRunner().invoke(main, [*command, "-o", tmp_path / "talk.srt"]).stderr


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--at soon", "not a time"),
        ("--at nan", "not a time"),
        ("--at 99", "past the end"),
        ("--at 5 --end 9", "not both"),
        ("--at 5 --count 3", "without --count"),
        ("--start 9 --end 3", "ends before it starts"),
        ("--crop 0 0 640 360", "fractions"),
    ],
)
def test_bad_input_is_refused(frames, tmp_path, flags, cause):
    assert cause in frames(*flags.split())["error"] and not (tmp_path / "look").exists()
