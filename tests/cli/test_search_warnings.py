"""A search says what it left out, and one fault costs no more than it must."""

import errno
import json
import pickle

import pytest
from click.testing import CliRunner

from support.encoders import film, go_offline
from support.folder import lock, write_talk
from videoloop import VideoToolkit, build_index, search, transcribe
from videoloop.cli import main
from videoloop.errors import VideoLoopError

CAPTION = "1\n00:00:01,000 --> 00:00:02,000\nThe ferry is late.\n"


@pytest.fixture(scope="module")
def red(tmp_path_factory):
    return film(tmp_path_factory.mktemp("film") / "red.mp4", 4, [(0, 4, "red")])


@pytest.fixture
def folder(tmp_path, red, stand_ins):
    for name in "abc":
        write_talk(tmp_path / "talks" / f"{name}.mp4", red, "")
        (tmp_path / "talks" / f"{name}.srt").write_text(CAPTION)
    return tmp_path / "talks"


def run(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


def names(moments):
    return sorted(moment.video.stem for moment in moments)


def test_every_interface_gives_the_same_warnings(folder, monkeypatch):
    assert search(folder, "ferry").warnings == []
    locked = lock(folder / "locked", monkeypatch)
    (folder / "b.srt").write_text(f"{CAPTION}\n2\n00:00:0x,000 --> 00:00:04,000\nLost.\n")
    (folder / "d.mp4").write_text("not a video")

    found = search(folder, "ferry")
    assert isinstance(found, list) and names(found) == ["a", "b", "c"]
    assert pickle.loads(pickle.dumps(found)).warnings == found.warnings
    first, caption, broken = found.warnings
    assert first == locked and "caption of b.srt is left out" in caption and "d.mp4: Not searched." in broken

    printed = run("search", folder, "ferry", "--json")
    assert json.loads(printed.stdout)["warnings"] == found.warnings
    assert all(warning in run("search", folder, "ferry").stderr for warning in found.warnings)
    assert json.loads(run("index", folder, "--json").stdout)["warnings"] == [locked, caption]
    assert "caption of b.srt" in transcribe(folder / "b.mp4").warnings[0]

    tools = {tool.name: tool for tool in VideoToolkit(folders=[folder]).tools}
    asked = {"type": "tool_call", "id": "1", "name": "search_videos", "args": {"query": "ferry"}}
    reply = tools["search_videos"].invoke(asked)
    assert reply.artifact["warnings"] == found.warnings and locked in reply.text
    assert locked in tools["list_videos"].invoke({})


def test_subtitles_that_cannot_be_read_cost_only_the_speech(folder):
    (folder / "b.srt").write_text(CAPTION.replace("00:00:0", "09:00:0"))
    found = search(folder, "red")
    assert names(found) == ["a", "b", "c"] and "b.mp4: Not searched: the speech." in found.warnings[0]
    with pytest.raises(ValueError, match="timed for this video"):
        search(folder / "b.mp4", "ferry", sources=["speech"])


def test_offline_the_words_are_found_and_each_download_is_tried_once(folder, monkeypatch):
    attempts = go_offline(monkeypatch)
    found = search(folder, "ferry")

    assert names(found) == ["a", "b", "c"] and attempts == ["MEANING", "PICTURES"]
    assert [warning.partition("c.mp4: ")[2] for warning in found.warnings] == [
        "Not searched: the meaning of speech. Cannot download meaning.",
        "Not searched: the pictures. Cannot download pictures.",
    ]
    with pytest.raises(VideoLoopError, match="Cannot download pictures"):
        search(folder, "red", sources=["picture"])
    assert {one.status for one in build_index(folder)} == {"failed"}


def test_an_index_whose_models_are_gone_still_finds_words(folder, monkeypatch):
    build_index(folder)
    go_offline(monkeypatch)
    found = search(folder, "ferry")
    assert names(found) == ["a", "b", "c"] and len(found.warnings) == 2


def test_a_full_disk_loses_no_result(folder, monkeypatch):
    def full(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr("os.fsync", full)
    for query in ("ferry", "boat", "red"):
        found = search(folder, query)
        assert names(found) == ["a", "b", "c"]
        assert [warning.partition("c.mp4: ")[2] for warning in found.warnings] == [
            "Searched, but the index could not be saved: No space left on device."
        ]
    assert {one.status for one in build_index(folder)} == {"failed"}


def test_a_long_query_is_not_cut_in_silence(folder):
    found = search(folder, "the " * 600 + "ferry", sources=["speech"])
    assert names(found) == ["a", "b", "c"] and found.warnings[0].startswith("The query is long.")


def test_a_search_for_a_speaker_names_the_videos_that_have_none(folder):
    (folder / "a.srt").unlink()
    (folder / "a.vtt").write_text("WEBVTT\n\n00:01.000 --> 00:02.000\n<v Ana>The ferry is late.\n")
    found = search(folder, "ferry", speaker="Ana")
    assert names(found) == ["a"] and "c.mp4: Not searched. No speakers" in found.warnings[0]
