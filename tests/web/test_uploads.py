"""Subtitles that are dropped on the page reach their own video, and leave with it."""

import random
import shutil

import pytest

from videoloop import transcribe

expect = pytest.importorskip("playwright.sync_api").expect


def srt(words):
    return f"1\n00:00:01,000 --> 00:00:02,000\n{words}\n".encode()


@pytest.fixture
def first(minute):
    return minute.read_bytes()


@pytest.fixture
def add(site):
    return lambda name, content, **more: site.send("POST", "uploads", {"name": name, **more}, content=content)


def words(site):
    videos = site.get("library")["folders"][-1]["videos"]
    return {
        one["name"]: "".join(cue["text"] for cue in site.get(f"videos/{one['id']}/words")["cues"])
        for one in videos
    }


@pytest.mark.parametrize(
    ("video", "subtitles", "kept"),
    [
        ("meeting.mp4", "meeting.srt", "meeting (2).mp4"),
        ("meeting.mov", "meeting.en.srt", "meeting (2).mov"),
        ("Meeting.mp4", "Meeting.srt", "Meeting (2).mp4"),
    ],
)
def test_a_namesake_gets_its_own_subtitles(video, subtitles, kept, site, add, first):
    for name, content in [
        ("meeting.mp4", first),
        ("meeting.srt", srt("One")),
        *[(video, first + b"2"), (subtitles, srt("Two"))] * 2,
    ]:
        assert add(name, content).status_code == 201
    assert words(site) == {"meeting.mp4": "One", kept: "Two"}


def test_subtitles_are_replaced_only_by_subtitles_and_with_consent(site, add, first):
    add("a.mp4", first)
    add("a.vtt", srt("One"))
    for content in (random.Random(1).randbytes(3000), b"", b"Shopping list"):
        assert add("a.vtt", content, replace=1).status_code == 400
    assert [add(name, srt("Two")).status_code for name in ("a.vtt", "a.srt")] == [409, 409]
    assert words(site) == {"a.mp4": "One"}
    add("a.sbv", b"0:00:01.000,0:00:02.000\nThree\n", replace=1)
    assert words(site) == {"a.mp4": "Three"}


def test_subtitles_that_may_be_either_videos_are_asked_about(add, first):
    for name, content in [("a.mp4", first), ("a.mp4", first + b"2"), ("a.srt", srt("Two"))]:
        add(name, content)
    assert add("a.srt", srt("Two")).json()["error"].endswith("Give a.srt to a.mp4?")
    add("a.srt", srt("One"), replace=1)
    assert add("a.srt", srt("Three")).json()["error"].startswith("Several videos were added under that name.")


def test_deleting_an_upload_takes_its_cache_unless_a_copy_needs_it(site, add, first, folder, home):
    added = [add("a.mp4", first + b"a").json()["id"], add("b.mp4", first).json()["id"]]
    add("a.srt", srt("A secret"))
    for name in ("a.mp4", "b.mp4"):
        transcribe(shutil.copy(home / "uploads" / name, folder))
    assert words(site)["a.mp4"] == "A secret"

    assert [site.send("DELETE", f"videos/{one}").status_code for one in added] == [200, 200]
    assert not any(b"A secret" in path.read_bytes() for path in home.rglob("*") if path.is_file())
    assert len(list(home.glob("cache/videos/*"))) == 1


def test_dropping_on_the_page(site, tab, first, home):
    def choose(toast, **files):
        named = [
            {"name": f"meeting.{kind}", "mimeType": "", "buffer": content} for kind, content in files.items()
        ]
        tab.locator("input[type=file]").first.set_input_files(named)
        expect(tab.locator("#toasts")).to_contain_text(toast)

    tab.goto(site.url)
    choose("Added meeting.srt to meeting.mp4", srt=srt("One"), mp4=first)
    choose("Added meeting.srt to meeting (2).mp4", srt=srt("Two"), mp4=first + b"2")
    choose("meeting.srt was not added, since meeting.mp4 was not", srt=srt("Three"), mp4=b"Broken")
    assert words(site) == {"meeting.mp4": "One", "meeting (2).mp4": "Two"}

    tab.once("dialog", lambda dialog: dialog.accept())
    choose("Added meeting.vtt to meeting (2).mp4", vtt=srt("Mended"))
    assert words(site) == {"meeting.mp4": "One", "meeting (2).mp4": "Mended"}

    tab.once("dialog", lambda dialog: dialog.accept())
    tab.get_by_label("Delete meeting.mp4").click()
    expect(tab.locator(".shelf .tile")).to_have_count(1)
    assert len(list(home.glob("cache/videos/*"))) == 1
