"""`index`, `search` and `transcript`, and their Python forms."""

import json
import shutil
from pathlib import Path

import pytest
from click.testing import CliRunner
from PIL import Image

from support.encoders import film
from videoloop import build_index, search, transcribe
from videoloop.cli import main
from videoloop.errors import InputError

CAPTIONS = """WEBVTT

00:02.000 --> 00:05.500
<v Ana>The ferry leaves at nine.

00:06.000 --> 00:08.000
<v ->Note: x &lt; y &amp; {z}
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, stand_ins, monkeypatch):
    (folder := tmp_path / "videos" / "week 1").mkdir(parents=True)
    film(folder / "a.mp4", 12, [(4, 8, "red")])
    film(folder.parent / "b.mkv", 12, [(2, 6, "blue", 2)])
    (folder / "a.vtt").write_text(CAPTIONS)
    monkeypatch.chdir(tmp_path)
    return folder.parent


def run(*arguments):
    return CliRunner().invoke(main, arguments, catch_exceptions=False)


def statuses(*arguments):
    videos = json.loads(run("index", *arguments, "--json").stdout)["videos"]
    return {Path(video["video"]).name: video["status"] for video in videos}


def test_a_search_of_a_folder_names_the_file_the_time_and_the_words(folder):
    assert run("search", "videos", "ferry").stdout == (
        "videos/week 1/a.mp4  0:02-0:05  speech  Ana: The ferry leaves at nine.\n"
    )
    (moment,) = json.loads(run("search", "videos", "Ferreira", "--json").stdout)["moments"]
    assert 0.5 < moment.pop("score") < 1
    assert moment == {
        "video": str(folder / "b.mkv"),
        "start": 2,
        "end": 6,
        "source": "text",
        "text": "Thanks to / Ana Ferreira",
    }


def test_sources_and_the_limit_narrow_a_search(folder, stand_ins):
    (folder / "week 1/a.vtt").write_text(CAPTIONS.replace("at nine", "with Ana"))
    assert run("search", "videos", "Ana", "--in", "speech").stdout.count("\n") == 1 and not stand_ins.seen
    assert {moment.source for moment in search("videos", "Ana")} == {"speech", "text"}
    assert len(search("videos", "Ana", limit=1)) == 1
    nothing = run("search", "videos", "yellow")
    assert (nothing.exit_code, nothing.stdout) == (0, "") and "Nothing found." in nothing.stderr


def test_an_image_finds_its_like(folder):
    Image.new("RGB", (50, 50), "blue").save("example.png")
    (moment,) = json.loads(run("search", "videos", "--image", "example.png", "--json").stdout)["moments"]
    assert (moment["video"], moment["source"]) == (str(folder / "b.mkv"), "picture")


def test_only_new_content_is_indexed(folder, stand_ins):
    assert statuses("videos") == {"a.mp4": "indexed", "b.mkv": "indexed"}
    stand_ins.seen.clear()
    (folder / "b.mkv").rename(folder / "moved.mkv")
    assert statuses("videos") == {"a.mp4": "unchanged", "moved.mkv": "unchanged"} and not stand_ins.seen
    assert [moment.video.name for moment in search(folder, "blue")] == ["moved.mkv"]

    (folder / "moved.mkv").unlink()
    (folder / "week 1/a.vtt").write_text(CAPTIONS.replace("ferry", "tram"))
    assert statuses("videos") == {"a.mp4": "indexed"} and not stand_ins.seen
    assert [len(search(folder, query)) for query in ("blue", "ferry", "tram")] == [0, 0, 1]


def test_a_broken_file_is_reported_and_the_rest_go_on(folder, caplog):
    (folder / "a\x1b[2J.mp4").write_text("not a video")
    shutil.copy(folder / "a\x1b[2J.mp4", folder / ".hidden.mp4")
    indexed = run("index", "videos", "gone.mp4")
    assert indexed.exit_code == 1 and "\x1b" not in indexed.output
    assert [line.split()[0] for line in indexed.stdout.splitlines()] == [
        "failed",
        "indexed",
        "indexed",
        "failed",
    ]
    assert "is not a video" in build_index(folder)[0].error

    found = run("search", "videos", "red")
    assert found.exit_code == 0 and "a.mp4" in found.stdout and "Not searched" in found.stderr
    assert search(folder, "red") and "Not searched" in caplog.text


def test_without_the_local_extra_words_are_still_found(monkeypatch, stand_ins):
    monkeypatch.setattr("videoloop.index.encoders.has_encoders", lambda: False)
    found = run("search", "videos", "ferry")
    assert "The ferry leaves" in found.stdout and 'pip install ".[local]"' in found.stderr
    assert ".[local]" in run("index", "videos").stderr and not (stand_ins.seen or stand_ins.embedded)
    with pytest.raises(InputError, match="local"):
        search("videos", "red", sources=["picture"])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["search", "videos"], "words or an image"),
        (["search", "gone.mp4", "red"], "does not exist"),
        (["search", "", "red"], "Give the path"),
        (["search", "empty", "red"], "no video or sound file"),
        (["search", "videos", "--image", "videos/b.mkv"], "not a JPEG or PNG"),
        (["transcript", "videos"], "is a folder"),
    ],
)
def test_bad_input_is_explained(arguments, message):
    Path("empty").mkdir()
    failed = run(*arguments, "--json")
    assert failed.exit_code == 1 and message in json.loads(failed.stdout)["error"]


@pytest.mark.parametrize("keywords", [{"sources": "speech"}, {"sources": []}, {"limit": 0}])
def test_bad_keywords_are_refused(keywords):
    with pytest.raises(InputError, match=next(iter(keywords))):
        search("videos", "red", **keywords)


def test_files_outside_the_allowed_folders_are_not_read(folder, monkeypatch):
    monkeypatch.setenv("VIDEOLOOP_FOLDERS", str(folder / "week 1"))
    (folder / "week 1/link.mkv").symlink_to(folder / "b.mkv")
    assert statuses("videos/week 1") == {"a.mp4": "indexed", "link.mkv": "failed"}


def test_a_transcript_has_its_speakers_as_data():
    assert json.loads(run("transcript", "videos/week 1/a.mp4", "--json").stdout)["cues"] == [
        {"start": 2, "end": 5.5, "text": "The ferry leaves at nine.", "speaker": "Ana"},
        {"start": 6, "end": 8, "text": "Note: x < y & {z}", "speaker": None},
    ]
    assert run("transcript", "videos/week 1/a.mp4").stdout.startswith(
        "[0:02-0:06] Ana: The ferry leaves at nine.\n"
    )
    assert run("transcript", "videos/week 1/a.mp4", "--format", "srt").stdout.startswith(
        "1\n00:00:02,000 --> 00:00:05,500\nAna: The ferry leaves at nine.\n\n2\n"
    )
    silent = run("transcript", "videos/b.mkv", "--json")
    assert json.loads(silent.stdout)["cues"] == [] and "neither subtitles nor sound" in silent.stderr


def test_a_written_transcript_reads_back_the_same():
    run("transcript", "videos/week 1/a.mp4", "-o", "videos/b.vtt")
    copied = transcribe("videos/b.mkv")
    assert copied == transcribe("videos/week 1/a.mp4") and [cue.speaker for cue in copied] == ["Ana", None]


def test_a_cluster_fills_the_shared_cache(folder, stand_ins):
    import distributed

    (folder / "broken.mp4").write_text("not a video")
    local = {"processes": False, "n_workers": 2, "dashboard_address": None, "host": "127.0.0.1"}
    with distributed.LocalCluster(protocol="tcp", scheduler_port=0, **local) as cluster:
        spread = statuses("videos", "--scheduler", cluster.scheduler_address)
        assert sum(worker.state.executed_count for worker in cluster.workers.values()) == 3
    assert spread == {"a.mp4": "indexed", "b.mkv": "indexed", "broken.mp4": "failed"}
    assert statuses("videos/b.mkv") == {"b.mkv": "unchanged"}


def test_a_small_limit_gives_the_start_of_the_whole_ranking(folder):
    shutil.copy(folder / "b.mkv", folder / "z.mkv")
    assert len(search(folder, "blue")) == 2
    for query in ("blue", "red", "Ana"):
        assert search(folder, query, limit=1) == search(folder, query, limit=50)[:1] != []
