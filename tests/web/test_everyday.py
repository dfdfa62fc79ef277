"""Everyday jobs on the page, in real Chromium: finding a file, taking things away, and recovering."""

import json
import os
import shutil
import threading

import pytest

from support.process import wait_until
from support.provider import SPECS, http_error
from support.script import Reply, Script, analyze, answer, call, in_turn
from support.videos import make_video
from videoloop.runs.store import Home
from videoloop.web.catalog import id_of

expect = pytest.importorskip("playwright.sync_api").expect

PHONE, SIDEWAYS = {"width": 390, "height": 664}, {"width": 750, "height": 342}
MEDIA = "document.querySelector('video')"


def press(tab, name):
    tab.get_by_role("button", name=name, exact=True).first.click()


def choose(tab, name, content):
    tab.locator("input[type=file]").set_input_files({"name": name, "mimeType": "", "buffer": content})


def test_a_large_library_is_browsed_searched_by_name_and_returned_to(folder, video, stand_ins, site, tab):
    for name in [*(f"part {number}.mp4" for number in range(1, 61)), "é/north/cam.mp4", "é/south/cam.mp4"]:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        os.link(video, folder / name)
    tab.goto(site.url)
    names = tab.locator(".shelves .tile .name")
    expect(tab.locator(".shelf h2 small")).to_have_text("63 videos, 0 indexed")
    expect(names).to_have_text(["harbour.mp4", *(f"part {number}.mp4" for number in range(1, 24))])

    press(tab, "Show more (37 left)")
    (wanted := tab.get_by_role("link", name="part 40.mp4")).scroll_into_view_if_needed()
    place = wanted.bounding_box()
    wanted.click()
    expect(tab.locator(".below h1")).to_have_text("part 40.mp4")
    tab.go_back()
    wait_until(lambda: wanted.bounding_box() == place)

    tab.get_by_role("searchbox").fill("E CAM")
    expect(tab.locator(".by-name .name")).to_have_text(["é/north/cam.mp4", "é/south/cam.mp4"])
    tab.keyboard.press("Enter")
    expect(tab.locator(".search .notice")).to_contain_text("63 videos are not fully indexed")
    assert not site.jobs() and not tab.get_by_text("Nothing found").count()

    tab.get_by_role("searchbox").fill("")
    tab.locator(".folders a").click()
    tab.get_by_role("link", name="south").click()
    tab.on("dialog", lambda dialog: dialog.accept())  # About a download, where one is needed.
    press(tab, "Index all")
    expect(tab.locator(".shelf h2")).to_have_text("videos / é / south1 video, 1 indexed")
    tab.set_viewport_size(PHONE)
    tab.locator(".tile").click()
    expect(tab.locator(".caption")).to_have_text("é/south/cam.mp4")
    expect(tab.locator(".caption .name")).to_be_in_viewport(ratio=1)


def test_added_files_say_what_is_wrong_with_them(tmp_path, captions, home, site, tab):
    whole = make_video(tmp_path / "whole.mkv", 60, fps=5, gop=10).read_bytes()
    tab.on("dialog", lambda dialog: dialog.accept())
    tab.goto(site.url)
    choose(tab, "talk.srt", captions.read_bytes())
    expect(tab.locator(".shelves .notice")).to_contain_text("Delete talk.srt")

    choose(tab, "talk.mkv", whole[: len(whole) // 4])
    expect(tab.locator("#toasts")).to_contain_text("Added talk.mkv. The file is damaged: 0:1")
    expect(tab.locator("#toasts")).to_contain_text("talk.mkv takes its words from talk.srt")
    assert tab.locator("#toasts").bounding_box()["y"] >= sum(
        map(tab.locator("main").bounding_box().get, ("y", "height"))
    )
    tab.get_by_role("link", name="Open").click()
    expect(tab.locator(".caption")).to_contain_text("–1:00 cannot be read.")
    tab.locator(".transcript").get_by_role("button", name="Delete talk.srt").click()
    expect(tab.locator(".transcript")).to_contain_text("This video has no words")
    assert [path.name for path in (home / "uploads").iterdir()] == ["talk.mkv"]
    assert site.send("DELETE", "subtitles", {"name": "talk.mkv"}).status_code == 404

    tab.evaluate("""() => {
        const dataTransfer = new DataTransfer();
        dataTransfer.items.add(new File([], "never dropped.mp4"));
        dispatchEvent(new DragEvent("dragover", { dataTransfer }));
        window.wasShown = !document.querySelector("#drop").hidden;
    }""")
    expect(tab.locator("#drop")).to_be_hidden()
    assert tab.evaluate("window.wasShown")


def test_a_transcript_is_followed_paused_and_taken_away(video, site, tab):
    cues = [(1, 20, "A long speech.", "Ann"), (3, 4, "Yes.", "Bo"), (30, 32, "Later.", "Bo")]
    fields = ("start", "end", "text", "speaker")
    video.with_suffix(".json").write_text(json.dumps([dict(zip(fields, cue, strict=True)) for cue in cues]))
    tab.context.grant_permissions(["clipboard-read", "clipboard-write"])
    tab.goto(site.watching(video))
    expect(tab.locator(".cue")).to_have_count(3)
    for time, said in [(3.5, ["0:01", "0:03"]), (10, ["0:01"]), (25, ["0:01"]), (40, ["0:30"])]:
        tab.evaluate(f"{MEDIA}.currentTime = {time}")
        expect(tab.locator(".cue[aria-current] time")).to_have_text(said)

    tab.locator(".cue").last.click()
    tab.wait_for_function(f"() => {MEDIA}.currentTime > 30.2")
    tab.keyboard.press("Space")
    assert tab.evaluate(f"{MEDIA}.paused && {MEDIA}.currentTime > 30.2")
    press(tab, "Copy")
    expect(tab.locator("#toasts")).to_have_text("Copied")
    assert tab.evaluate("navigator.clipboard.readText()").startswith("[0:01-0:20] Ann: A long speech.\n")
    tab.keyboard.press("Space")
    assert not tab.evaluate(f"{MEDIA}.paused")

    press(tab, "Download")
    with tab.expect_download() as download:
        tab.get_by_role("button", name="SRT").click()
    assert download.value.suggested_filename == "harbour.srt"
    assert "00:00:30,000 --> 00:00:32,000\nBo: Later." in download.value.path().read_text()


def test_a_conversation_is_one_row_that_is_searched_opened_whole_and_deleted(video, play, site, tab):
    def asked(question, text, follow=False):
        return play(Script([answer(text, (1, 2))]), question, video=video, follow=follow).run_id

    first = asked("Which boat?", "A ferry")
    second = asked("Its colour?", f"## Paint\n\n**{'Very ' * 80}yellow**", first)
    asked("And its name?", f"# Name\n\n- **{'Long ' * 80}Hilde**", second)
    other = asked("Any gulls?", "Two")
    tab.context.grant_permissions(["clipboard-read", "clipboard-write"])
    tab.goto(f"{site.url}#/questions")
    expect(tab.locator(".questions strong")).to_have_text(["Any gulls?", "Which boat?"])
    assert not {"*", "#"} & set(tab.locator(".questions").text_content())
    tab.get_by_role("searchbox").fill("YELLOW")
    expect(tab.locator(".questions strong")).to_have_text(["Which boat?"])
    tab.get_by_role("link", name="Which boat?").click()
    expect(tab.locator(".question h3")).to_have_text(["Which boat?", "Its colour?", "And its name?"])
    press(tab, "Copy")
    expect(tab.locator("#toasts")).to_have_text("Copied")
    assert tab.evaluate("navigator.clipboard.readText()").startswith("A ferry\n\n- harbour.mp4, 0:01–0:02 (")

    Home.at().run(first).remove()
    tab.reload()
    expect(tab.locator(".question h3")).to_have_text(["Its colour?", "And its name?"])
    assert not tab.locator(".notice.bad").count()
    tab.go_back()
    tab.once("dialog", lambda dialog: dialog.accept())
    press(tab, "Delete this conversation")
    expect(tab.locator(".questions li")).to_have_count(0)
    assert [run.id for run in Home.at().runs()] == [other]


def test_a_draft_a_stop_and_a_hint_lose_nothing(video, site, tab, provider):
    go_on = threading.Event()
    steps = in_turn(analyze(timestamps=[5]), answer("**Red**", (1, 2)), answer("Blue", (1, 2)))
    provider.script = Script(steps, analyst=lambda sent: go_on.wait(120) and Reply("A quay."))
    tab.goto(site.watching(video))
    expect(tab.locator("main")).to_be_focused()
    for key in ("Tab", "Enter"):
        tab.keyboard.press(key)
    tab.keyboard.type("Which colour?")
    press(tab, "Options")
    tab.get_by_label("approve the answer").check()
    tab.get_by_label("Only from").fill("5:00")
    tab.reload()
    expect(tab.get_by_label("approve the answer")).to_be_checked()
    expect(tab.locator(".now")).to_have_text("0:00 / 1:00")
    press(tab, "Ask")
    expect(tab.locator(".refusal")).to_have_text("The range starts at 5:00, but the video ends at 1:00.")

    tab.get_by_label("Only from").fill("")
    press(tab, "Ask")
    expect(tab.locator(".live .frames")).to_be_visible()
    press(tab, "Stop")
    expect(tab.locator(".outcome")).to_contain_text("Stopped.")
    go_on.set()
    assert " 0 tokens" not in tab.locator(".outcome footer").text_content()
    tab.keyboard.type("The colour, again?\n")
    expect(tab.locator(".pause .markdown")).to_have_text("Red")
    tab.keyboard.type("  \n")
    tab.keyboard.type("Look up.\n")
    expect(tab.locator(".pause .markdown")).to_have_text("Blue")
    press(tab, "Approve")
    expect(tab.locator(".outcome > .answer")).to_be_visible()

    tab.reload()
    expect(tab.locator(".question h3")).to_have_text(["Which colour?", "The colour, again?"])
    expect(tab.locator("li.step summary")).to_have_text(["Answer not accepted: Red", "Answer Blue"])
    assert tab.locator(".marker.good").count() == 1 and len(Home.at().runs()) == 2


def test_a_question_that_cannot_begin_goes_back_into_the_form(video, site, tab):
    tab.goto(site.watching(video))
    expect(tab.locator(".now")).to_have_text("0:00 / 1:00")
    video.write_text("No longer a video.")
    tab.keyboard.type("qWhich colour?\n")
    press(tab, "Edit")
    expect(tab.get_by_label("Question", exact=True)).to_have_value("Which colour?")
    expect(tab.locator(".turn")).to_have_count(0)


def test_errors_go_when_the_provider_or_the_server_is_back(video, captions, start, tab, provider):
    shutil.copy(captions, video.with_suffix(".srt"))
    back, go_on = threading.Event(), threading.Event()
    replies = in_turn(
        lambda: http_error(503, "Overloaded.", retry_after="0"),
        lambda: back.wait(120) and analyze(timestamps=[5]),
        lambda: call("answer", thought="None.", answer="No price.", found=False, evidence=[]),
    )
    provider.script = Script(
        lambda sent: replies(sent)(), analyst=lambda _: go_on.wait(120) and Reply("Sea.")
    )
    site = start()
    tab.goto(site.watching(video))
    tab.get_by_label("Question", exact=True).fill("How much?")
    press(tab, "Ask")
    expect(tab.locator(".live")).to_contain_text("Trying again")
    back.set()
    expect(tab.locator(".live")).not_to_contain_text("Trying again")
    go_on.set()
    expect(tab.locator(".outcome")).to_contain_text("the transcript was not read")
    with tab.expect_download() as download:
        press(tab, "Report")
    report = download.value.path().read_text()
    assert "the transcript was not read" in report and "Answered" not in report

    site.close()
    press(tab, "Report")
    expect(tab.locator("#toasts")).to_contain_text("cannot be reached")
    tab.get_by_role("link", name="Library").click()
    expect(tab.locator("#offline")).to_be_visible()
    start(port=site.port)
    expect(tab.locator(".tile .badge")).to_have_text("1:00")
    expect(tab.locator("#toasts, #offline")).to_have_text(["", ""])


def test_an_open_page_names_the_model_of_a_new_server(video, start, tab):
    site = start()
    tab.goto(site.watching(video))
    tab.get_by_label("Question", exact=True).fill("Who?")
    site.close()
    start(port=site.port, model=SPECS["gemini"])
    expect(tab.locator(".first-use")).to_contain_text("gemini")
    expect(tab.get_by_label("Question", exact=True)).to_have_value("Who?")


def test_a_phone_has_room_to_read_and_to_watch(video, play, site, tab):
    run = play(Script([answer("A long line of an answer.\n\n" * 40, (20, 22))]), video=video).run_id
    tab.set_viewport_size(PHONE)
    tab.goto(site.url)
    assert tab.get_by_role("button", name="Index all").bounding_box()["width"] > 70
    tab.goto(f"{site.url}#/watch/{id_of(video)}?run={run}")
    expect(tab.locator(".answer p").nth(10)).to_be_in_viewport()
    expect(tab.locator(".composer")).to_be_in_viewport(ratio=1)
    tab.locator(".moment").click()
    expect(tab.locator(".screen")).to_be_in_viewport(ratio=1)

    tab.set_viewport_size(SIDEWAYS)
    assert tab.locator(".screen").bounding_box()["height"] > SIDEWAYS["height"] / 2
    for part in (".screen", ".controls", ".composer"):
        expect(tab.locator(part)).to_be_in_viewport(ratio=1)
