"""The proof on the page, in real Chromium: checks, scans, notes, exports and tables."""

import csv
import io
import re
import shutil
import threading
import zipfile

import pytest

from support.cells import one_look
from support.folder import QUESTION, TALKS, FolderScript, read_and_answer, write_talk
from support.provider import SPECS
from support.script import Script, analyze, answer, call, execute, in_turn, verdicts
from support.videos import read_time
from videoloop.tools import sweep
from videoloop.web.catalog import id_of

expect = pytest.importorskip("playwright.sync_api").expect


def ask(tab, question):
    tab.get_by_label("Question", exact=True).fill(question)
    tab.keyboard.press("Enter")


def plays_from(tab, time):
    tab.wait_for_function(f"() => window.sought == {time} && !document.querySelector('video').paused")


def exported(tab, place, form):
    tab.locator(place).get_by_role("button", name="Export").click()
    with tab.expect_download() as download:
        tab.locator("dialog").get_by_role("button", name=form).click()
    return download.value.suggested_filename, download.value.path().read_bytes()


def test_notes_show_frames_times_formulas_and_files_and_are_exported(video, play, site, tab):
    notes = "# Notes\n\n![The slide](20)\n\nAt 0:41, $\\sqrt{x}$ is used."
    made = execute("open('outputs/count.html', 'w').write('<b>7</b>')")
    script = Script([analyze(timestamps=[20]), made, answer(notes, (19, 21), (40, 42))])
    run = play(script, "Notes, please?", video=video, allow_unsandboxed=True).run_id
    tab.goto(f"{site.watching(video)}?run={run}")

    frame = tab.locator(".markdown img").evaluate("(image) => image.decode().then(() => image.src)")
    assert read_time(site.client.get(frame).content) == 20
    expect(tab.locator(".markdown math msqrt")).to_have_text("x")
    expect(tab.locator(".receipt")).to_contain_text("Looked at 1 frame of 1:00")
    tab.get_by_role("link", name="0:41").click()
    plays_from(tab, 41)
    assert run in tab.url
    with tab.expect_download() as download:
        tab.get_by_role("button", name="count.html").click()
    assert download.value.path().read_text() == "<b>7</b>"
    assert site.send("GET", f"runs/{run}/files/0").headers["Content-Type"] == "application/octet-stream"
    assert site.send("GET", f"runs/{run}/files/1").status_code == 404

    name, content = exported(tab, ".outcome", "Markdown")
    assert name == "harbour-Notes-please.zip"
    assert "harbour-Notes-please.md" in zipfile.ZipFile(io.BytesIO(content)).namelist()
    name, content = exported(tab, ".outcome", "A clip")
    assert sum(one.endswith(".mp4") for one in zipfile.ZipFile(io.BytesIO(content)).namelist()) == 2
    assert site.send("GET", f"runs/{run}/export", {"form": "/../elsewhere.md"}).status_code == 400


@pytest.mark.defaults
def test_the_briefing_and_the_check_are_shown(video, site, tab, provider):
    first, second = answer("# Paint\n\n**Green**", (10, 11)), answer("Blue", (20, 21), (30, 31))
    checks = in_turn(verdicts("contradicts"), verdicts("supports", "unclear"))
    go_on, steps = threading.Event(), in_turn(first, second)
    provider.script = Script(
        lambda sent: go_on.wait(120) and steps(sent), checker=lambda sent: checks(sent)(sent)
    )
    tab.goto(site.watching(video))
    ask(tab, "Which colour?")
    expect(tab.locator("li.step summary b")).to_have_text(["Briefing"])
    tab.reload()  # With work in Activity.
    expect(tab.locator("#activity li")).to_contain_text("Which colour?")
    go_on.set()

    expect(tab.locator(".moment .toned")).to_have_text(["Checked", "Unclear"])
    expect(tab.locator(".moment .reason")).to_have_text(["Check: It supports.", "Check: It unclear."])
    expect(tab.locator(".receipt")).to_contain_text("A check confirmed 1 of 2 moments.")
    expect(tab.locator(".work > summary")).to_have_text("2 steps")
    expect(tab.locator("li.step summary b")).to_have_text(["Briefing", "Answer not accepted:", "Answer"])
    report = site.send("GET", f"runs/{site.get('runs')['runs'][0]['id']}/report").text
    assert re.findall(r'"headline">(.*?)<', report)[1:] == ["not accepted: Paint Green", "Blue"]


def test_a_scan_marks_the_timeline_as_it_goes(video, site, tab, provider, monkeypatch):
    monkeypatch.setattr(sweep, "SHEETS_A_CALL", 1)
    go_on = threading.Event()

    def sight(sent):
        times = [
            float(one) for sheet in re.findall(r"Sheet of (.*) s:", sent.text) for one in sheet.split(",")
        ]
        if 56 in times:
            go_on.wait(120)
        hits = [
            {"start": time, "end": time, "note": "pink", "sure": True} for time in times if time in (4, 56)
        ]
        return call("sightings", hits=hits)

    steps = [call("scan", thought="Sweep.", query="a butterfly"), answer("Twice", (4, 5), (56, 57))]
    provider.script = Script(steps, analyst=sight)
    tab.goto(site.watching(video))
    ask(tab, "How often?")
    expect(tab.locator(".live")).to_contain_text(re.compile(r"Scanning, \d+%.*Sightings so far"))
    expect(tab.locator(".layers .occurrences")).to_have_count(1)
    go_on.set()

    expect(tab.locator(".receipt")).to_contain_text("Looked at a frame every 2 s of 1:00.")
    expect(tab.locator(".layers .occurrences")).to_have_count(2)
    expect(tab.locator(".layers .looked")).to_have_count(1)
    expect(tab.locator("li.step").first).to_contain_text("“a butterfly”, a frame every 2 s: 2 occurrences")
    expect(tab.locator(".frames > *")).to_have_text(["0:04", "0:56"])


@pytest.fixture
def talks(folder, minute, stand_ins):
    for name, words in TALKS.items():
        write_talk(folder / name, minute, words)


def test_a_folders_videos_are_shown_at_work_side_by_side(talks, folder, start, tab, provider):
    go_on = threading.Event()
    provider.script = FolderScript(videos=Script(lambda sent: go_on.wait(120) and read_and_answer(sent)))
    tab.goto(start(index_wait=0).watching(folder))
    ask(tab, QUESTION)

    expect(tab.locator(".live .step")).to_have_count(2)
    assert sorted(tab.locator(".live .name").all_text_contents()) == [
        "harbour/north.mp4",
        "harbour/south.mp4",
    ]
    go_on.set()
    expect(tab.locator(".moment .name")).to_have_text(["harbour/north.mp4", "harbour/south.mp4"])


def test_every_occurrence_is_counted_and_exported(talks, site, tab):
    tab.goto(f"{site.url}#/?q=ferry")
    tab.get_by_label("Every occurrence").check()
    expect(tab.locator(".about small")).to_contain_text("3 occurrences")
    expect(tab.locator(".results .name")).to_have_text(["harbour/north.mp4", *["harbour/south.mp4"] * 2])

    name, content = exported(tab, ".search", "spreadsheet")
    assert name == "ferry.csv" and content.decode().count("The ferry leaves") == 3


def test_a_table_is_filled_played_exported_and_kept(talks, folder, video, start, tab, provider):
    provider.script, site = Script(one_look), start(index_wait=0)
    video.write_text("Not a video.")
    tab.goto(site.url)
    tab.get_by_role("link", name="Table").click()
    tab.get_by_label("Questions for every video").fill("Who?\n\n<i>When</i>?\n")
    tab.reload()
    tab.get_by_role("button", name="Fill in").click()
    expect(tab.locator(".sheet .notice.bad")).to_contain_text("harbour.mp4 is not a video")
    expect(tab.locator("td .markdown")).to_have_text(["WHO?", "<I>WHEN</I>?"] * 3)

    tab.locator("tr", has_text="south.mp4").get_by_role("button", name="0:01").first.click()
    plays_from(tab, 1)
    expect(tab.locator(".caption")).to_have_text("harbour/south.mp4")
    expect(tab.locator(".detail h3")).to_have_text("Who?")
    name, content = exported(tab, ".sheet", "spreadsheet")
    rows = list(csv.DictReader(io.StringIO(content.decode("utf-8-sig"))))
    assert name == "videos-table.csv" and [row["Who?"] for row in rows].count("WHO?") == 3

    site.close()
    calls, site = len(provider.script.history), start(index_wait=0)
    shutil.copy(folder / "bakery.mp4", video), shutil.copy(folder / "bakery.srt", video.with_suffix(".srt"))
    tab.goto(f"{site.url}#/questions")
    expect(tab.locator(".questions strong")).to_have_text(["Table of videos"])
    tab.get_by_role("searchbox").fill("gull")
    expect(tab.locator(".tables")).to_be_hidden()
    tab.get_by_role("searchbox").fill("when")
    tab.get_by_role("link", name="Table of videos").click()
    tab.get_by_role("button", name="Fill in").click()
    expect(tab.locator("td .markdown")).to_have_count(8)
    assert len(provider.script.history) == calls
    assert (
        site.send("POST", f"tables/{id_of(folder.parent)}", json={"questions": ["Who?"]}).status_code == 404
    )


def test_a_table_stops_at_its_cap_and_says_why_it_is_blank(talks, folder, start, tab, provider):
    provider.script, site = Script(one_look), start(index_wait=0)
    tab.goto(f"{site.url}#/table/{id_of(folder)}")
    tab.get_by_label("Questions for every video").fill("Who?")
    tab.get_by_label("Spending cap").fill("0.0001")
    tab.get_by_role("button", name="Fill in").click()
    expect(tab.locator(".sheet .notice.bad")).to_have_text("The spending cap of $0.0001 is reached.")
    assert len(provider.script.history) <= len(TALKS)
    site.post(f"jobs/table-{id_of(folder)}/retry")
    site.settle()
    assert "cap of $0.0001" in site.jobs()[f"table-{id_of(folder)}"]["error"]

    tab.goto(f"{start(model=SPECS['gemini']).url}#/table/{id_of(folder)}")
    expect(tab.locator(".sheet .notice")).to_contain_text("no answers from this model")
    paused = start(pause_before_execute=True).get(f"tables/{id_of(folder)}")
    assert paused["questions"] == ["Who?"] and "cannot wait for a person" in paused["warnings"][0]
