"""A search of many videos through the library's index, and `--all`."""

import json
import shutil
import sqlite3
import wave
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest
from click.testing import CliRunner

from support.encoders import film
from videoloop import build_index, search
from videoloop.cli import main
from videoloop.errors import InputError
from videoloop.media.cues import Cue
from videoloop.media.subtitles.export import write_srt
from videoloop.media.subtitles.sidecars import named_alike
from videoloop.runs.library import Library
from videoloop.runs.store import Home

LINES = {
    "call-1": ["The ferry is late.", "So much red", "tape today."],
    "call-2": ["A red pen is on the tape.", "Ferries, ferries!"],
    "call-10": ["Ask Zangimou about twenty five ferries.", "Red tapes."],
    "inner/ru": ["Потом вернёмся к бюджету."],
    "inner/zh": ["下個月要遷移數據庫。"],
    "inner/price": ["It has a price."],
}


def record(path, *lines, gap=0):
    """A minute of silence that no other file has, with subtitles."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with wave.open(str(path.with_suffix(".wav")), "wb") as file:
        file.setparams((1, 1, 100, 0, "NONE", ""))
        file.writeframes(path.name.encode().ljust(6000, b"\x80"))
    caption(path, *lines, gap=gap)


def caption(path, *lines, gap=0):
    cues = [Cue(at * (3 + gap), at * (3 + gap) + 3, line) for at, line in enumerate(lines)]
    path.with_suffix(".srt").write_text(write_srt(cues), encoding="utf-8")


@pytest.fixture
def folder(tmp_path, stand_ins, monkeypatch):
    monkeypatch.setattr("videoloop.runs.sources.holes", lambda cues, duration: [])
    for name, lines in LINES.items():
        record(tmp_path / "calls" / name, *lines)
    build_index(tmp_path / "calls")
    return tmp_path / "calls"


@pytest.fixture
def opened(monkeypatch):
    names, open_video = [], Library.open

    def spy(library, given, *rest):
        names.append(Path(given).stem)
        return open_video(library, given, *rest)

    monkeypatch.setattr(Library, "open", spy)
    return names


def names(moments):
    return [moment.video.stem for moment in moments]


def places(moments):
    return [(moment.video.stem, moment.start, moment.end) for moment in moments]


def run(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


def index_file():
    return Home.at().cache / "library-v1.sqlite"


@pytest.mark.parametrize(
    ("query", "name"),
    [
        ("бюджет", "ru"),
        ("数据库", "zh"),
        ("25", "call-10"),
        ('"25 ferries"', "call-10"),
        ("Zhang Yimou", "call-10"),
        ("le prix", "price"),
        ('"red tape"', "call-1"),
    ],
)
def test_only_the_video_that_matches_is_opened(folder, opened, query, name):
    assert names(search(folder, query)) == [name]
    assert name in opened and len(opened) <= (3 if '"25' in query else 1)


def test_pictures_and_screens_are_nominated_too(folder, opened):
    film(folder / "red.mp4", 4, [(0, 4, "red")])
    film(folder / "slide.mp4", 4, [(0, 4, "blue", 1)])
    build_index(folder)
    opened.clear()
    assert names(search(folder, "blue")) == names(search(folder, "Lisbon")) == ["slide"]
    assert opened == ["slide"] * 2


def test_the_best_of_many_matches_are_found_without_opening_the_rest(folder, opened):
    for number in range(16):
        record(folder / f"more-{number}", "The tape is red.", "It is red tape." * (number == 11) or "Yes.")
    build_index(folder)
    opened.clear()
    assert sorted(names(search(folder, "red tape", limit=3))) == ["call-1", "call-10", "more-11"]
    assert len(opened) == 13


@pytest.mark.parametrize(
    ("query", "said", "decoy"),
    [
        (".NET", "We build on .NET here.", ["A net."]),
        ("phở", "We ate phở.", ["phố"]),
        ("5", "We have five.", ["twenty five"]),
        ('"red tape"', "Such red tape.", ["It is red", "tape."]),
        ("red tape", "Such red tape.", ["Tape, red."]),
        ("harbours budget", "The harbour budgets.", ["Harbours, harbours."]),
    ],
)
def test_short_near_misses_do_not_crowd_out_a_match(tmp_path, stand_ins, monkeypatch, query, said, decoy):
    monkeypatch.setattr("videoloop.runs.sources.holes", lambda cues, duration: [])
    monkeypatch.setattr("videoloop.index.shortlist._SPARE", 1)
    for number in range(3):
        record(tmp_path / f"calls/decoy-{number}", *decoy, gap=20)
    record(
        tmp_path / "calls/match", *["We went over the many other things that people had in mind."] * 9, said
    )
    build_index(tmp_path / "calls")
    assert names(search(tmp_path / "calls", query, limit=1)) == ["match"]


def test_all_finds_a_long_phrase_that_runs_on_through_several_passages(folder):
    words = [a + b + "x" for a in "bcdf" for b in "aeiou"]
    record(folder / "long", *["Well."] * 14, words[0], " ".join(words[1:]))
    build_index(folder)
    for query in (" ".join(words), " ".join(words[:2]), f'"{" ".join(words)}"'):
        assert places(search(folder, query, all=True)) == [("long", 42, 48)]


def test_changes_show_in_the_next_search(folder):
    caption(folder / "inner/ru", "A zeppelin.")
    (folder / "call-1.srt").rename(folder / "call-1.en.srt")
    (folder / "inner/zh.srt").unlink()
    (folder / "inner/zh.vtt").write_text("WEBVTT\n\n00:01.000 --> 00:02.000\nA zeppelin.\n")
    record(folder / "new", "A zeppelin.")
    for suffix in (".wav", ".srt"):
        (folder / f"call-2{suffix}").rename(folder / f"moved{suffix}")
    (folder / "call-10.wav").unlink()
    for _ in range(2):
        assert sorted(names(search(folder, "zeppelin"))) == ["new", "ru", "zh"]
        assert sorted(names(search(folder, "ferries", all=True))) == ["call-1", "moved", "moved"]
        assert search(folder, "бюджет") == search(folder, "数据库") == []
    with closing(sqlite3.connect(index_file())) as database:
        assert database.execute("SELECT count(*) FROM speech").fetchone() == (6,)


def test_nothing_comes_from_outside_the_path_or_the_allowed_folders(folder, monkeypatch):
    assert search(folder / "inner", "ferry") == []
    (folder / "inner/link.wav").symlink_to(folder / "call-1.wav")
    (folder / "inner/link.srt").symlink_to(folder / "call-1.srt")
    (folder / "inner/ru.srt").unlink()
    (folder / "inner/ru.srt").symlink_to(folder / "call-2.srt")
    assert sorted(names(search(folder / "inner", "ferry"))) == ["link", "ru"]

    monkeypatch.setenv("VIDEOLOOP_FOLDERS", str(folder / "inner"))
    for query in ("ferry", "zeppelin"):
        found = search(folder / "inner", query)
        assert found == [] and ["outside the folders" in one for one in found.warnings] == [True, True]


def test_a_video_that_is_not_opened_still_gives_its_warnings(folder, opened):
    with (folder / "call-1.srt").open("a") as file:
        file.write("\n9\n00:00:0x,000 --> 00:00:20,000\nLost.\n")
    (warning,) = search(folder, "бюджет").warnings
    opened.clear()
    assert search(folder, "бюджет").warnings == [warning] and opened == ["ru"]


@pytest.mark.parametrize(
    "damage",
    [lambda old: b"", lambda old: old[::-1], lambda old: old[:9000], lambda old: old[:8192].ljust(len(old))],
)
def test_a_damaged_index_is_rebuilt(folder, opened, damage):
    index_file().write_bytes(damage(index_file().read_bytes()))
    for _ in range(2):
        assert names(search(folder, "бюджет")) == ["ru"]
    opened.clear()
    assert names(search(folder, "бюджет")) == opened == ["ru"]


def test_an_index_that_another_writer_holds_is_done_without(folder, monkeypatch):
    monkeypatch.setattr("videoloop.index.shortlist._WAIT_SECONDS", 0)
    with closing(sqlite3.connect(index_file())) as database:
        database.execute("BEGIN EXCLUSIVE")
        assert names(search(folder, "бюджет")) == ["ru"]
    assert index_file().stat().st_size


def test_several_searches_can_build_it_at_once(folder, opened):
    index_file().unlink()
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lambda _: names(search(folder, "бюджет")), range(4))) == [["ru"]] * 4
    opened.clear()
    assert names(search(folder, "бюджет")) == opened == ["ru"]


@pytest.mark.parametrize("flags", [["--cache"], ["--missing"], ["--video", "inner"]])
def test_remove_leaves_no_word_in_it(folder, monkeypatch, flags):
    monkeypatch.chdir(folder)
    assert "бюджет".encode() in index_file().read_bytes() and not index_file().stat().st_mode & 0o077
    (folder / "inner/ru.wav").unlink()
    assert run("remove", *flags).exit_code == 0 and not index_file().exists()
    assert "call-1" in names(search(folder, "ferry"))


def test_all_gives_each_occurrence_at_its_line_in_order_of_file_and_time(folder):
    printed = json.loads(run("search", folder, "ferry", "--all", "--json").stdout)
    assert printed["count"] == len(printed["moments"]) == 4
    assert places(search(folder, "ferry", all=True, limit=1)) == [
        ("call-1", 0, 3),
        ("call-2", 3, 6),
        ("call-2", 3, 6),
        ("call-10", 0, 3),
    ]
    assert "4 occurrences in 3 files." in run("search", folder, "ferry", "--all").stderr
    assert json.loads(run("search", folder, "boat", "--all", "--json").stdout)["count"] == 0


def test_a_quoted_phrase_is_exact_and_runs_on_into_the_next_line_but_not_past_a_pause(folder):
    record(folder / "slow", "It is red", "tape is needed.", gap=20)
    record(folder / "straddling", *["Well."] * 14, "All this red", "tape.")
    assert places(search(folder, '"red tape"', all=True)) == [("call-1", 3, 9), ("straddling", 42, 48)]
    assert places(search(folder, '"red tape"')) == [("call-1", 3, 9), ("straddling", 42, 48)]
    assert names(search(folder, "red tape", all=True)) == ["call-1", "call-2", "call-10", "straddling"]


def test_all_counts_a_slide_once_for_each_showing(tmp_path, stand_ins, monkeypatch):
    slides = [["Lisbon", "Day 1"], ["Lisbon", "Day 1", "Ferry"], ["Lisbon", "Day 2"]]
    monkeypatch.setattr("support.encoders.SLIDES", slides)
    scenes = [(0, 4, "blue", 0), (4, 8, "blue", 1), (8, 12, "blue", 2), (16, 70, "blue", 2)]
    video = film(tmp_path / "v.mp4", 70, scenes, fps=1)
    assert places(search(video, "Lisbon", all=True)) == [("v", 0, 8), ("v", 8, 12), ("v", 16, 70)]
    assert search(video, '"Ferry Lisbon"', all=True) == [] and not stand_ins.seen


@pytest.mark.parametrize(
    ("query", "said"), [("wifi", "The Wi-Fi."), ("Wi-Fi", "The WiFi."), ("R&D", "Our R&D.")]
)
def test_a_name_with_a_symbol_is_counted_however_it_is_joined(folder, query, said):
    record(folder / "named", said, "I'd ask Mr R.")
    build_index(folder)
    assert places(search(folder, query, all=True)) == [("named", 0, 3)]


def test_a_query_without_words_says_that_it_was_not_looked_for(folder):
    assert "has no words" in search(folder, "🎉", all=True).warnings[0]


def test_all_refuses_what_cannot_be_counted(folder):
    with pytest.raises(InputError, match="Only words"):
        search(folder, "red", all=True, sources=["picture"])
    assert "no limit" in run("search", folder, "red", "--all", "--limit", 3).stderr


def test_a_copy_of_a_file_is_found_under_both_names(folder):
    for suffix in (".wav", ".srt"):
        shutil.copy(folder / f"inner/ru{suffix}", folder / f"copy{suffix}")
    assert names(search(folder, "бюджет")) == names(search(folder, "бюджет")) == ["copy", "ru"]


def test_a_video_is_not_compared_with_every_file_whose_number_starts_like_its_own(folder):
    assert named_alike(str(folder), "call-1.wav") == ["call-1.srt", "call-1.wav"]
