"""The page in real Chromium, used as a person would."""

import json
import shutil
import threading

import pytest

from support.encoders import film
from support.folder import QUESTION, TALKS, FolderScript, write_talk
from support.provider import http_error
from support.script import Reply, Script, analyze, answer, append, call, edit, in_turn, transcribe
from videoloop.web.catalog import id_of

expect = pytest.importorskip("playwright.sync_api").expect

MARKUP = "<img src=stray.png id=stray><script>window.ran=1</script>"


def ask(tab, question):
    tab.get_by_label("Question", exact=True).fill(question)
    tab.keyboard.press("Enter")


def plays_from(tab, time):
    is_playing_on = f"document.querySelector('video').currentTime > {time + 0.05}"
    tab.wait_for_function(f"() => window.sought == {time} && {is_playing_on}")
    tab.evaluate("document.querySelector('video').pause()")


def test_a_question_is_watched_answered_followed_up_and_kept(video, captions, site, tab, provider):
    shutil.copy(captions, video.with_suffix(".srt"))
    go_on = threading.Event()
    first = [
        transcribe(),
        analyze(timestamps=[20, 21]),
        answer("At **nine**:\n\n- ferry", (51, 53), (20, 21)),
    ]
    second = call("answer", thought="None.", answer="No price is given.", found=False, evidence=[])
    provider.script = Script(
        lambda sent: second if "How much" in sent.text else first[sent.step - 1],
        analyst=lambda sent: go_on.wait(120) and Reply("A quay."),
    )
    tab.goto(site.watching(video))
    expect(tab.locator(".first-use")).to_contain_text("gpt-5.5 will answer")
    ask(tab, "When does it leave?")

    expect(tab.locator(".live .frames")).to_have_text("0:200:21")
    tab.reload()
    expect(tab.locator(".changes")).to_contain_text("Finding of step 1.")
    go_on.set()
    expect(tab.locator(".answer strong")).to_have_text("nine")
    expect(tab.locator(".moment .status")).to_have_text(["0:51–0:53Heard, not seen", "0:20–0:21Seen"])
    tab.get_by_role("button", name="Play moment 2").click()
    plays_from(tab, 20)
    tab.locator(".moment").first.click()
    plays_from(tab, 51)
    expect(tab.locator(".cue[aria-current]")).to_contain_text("The ferry leaves at nine.")

    ask(tab, "How much is it?")
    expect(tab.locator(".answer.not-found")).to_contain_text("Not found")
    assert "Finding of step 1." in provider.script.sent_to("policy")[-1].text
    tab.get_by_role("link", name="Questions").click()
    expect(tab.locator(".questions .pill")).to_have_text(["Not found"])
    tab.get_by_role("link", name="How much is it?").click()
    expect(tab.locator(".question h3")).to_have_text(["When does it leave?", "How much is it?"])
    with tab.expect_download() as download:
        tab.get_by_role("button", name="Report").last.click()
    assert download.value.suggested_filename == "harbour-How-much-is-it.html"
    assert "No price is given." in download.value.path().read_text()


def test_a_failure_is_resumed_and_a_pause_is_replied_to(video, site, tab, provider):
    provider.script = Script(
        in_turn(http_error(401, "No such key."), answer("A", (1, 2)), answer("B", (5, 6)))
    )
    tab.goto(site.watching(video))
    tab.get_by_role("button", name="Options").click()
    tab.get_by_label("Answers to choose from").fill("Red\n\nBlue\n")
    tab.get_by_label("approve the answer").check()
    ask(tab, "Which colour?")

    expect(tab.locator(".outcome .bad")).to_contain_text("No such key. Check the API key.")
    tab.get_by_role("button", name="Resume").click()
    expect(tab.locator(".pause .markdown")).to_have_text("Red")
    tab.get_by_label("Hint", exact=True).fill("Look at the sky.")
    tab.keyboard.press("Enter")
    expect(tab.locator(".pause .markdown")).to_have_text("Blue")
    assert "Look at the sky." in provider.script.sent_to("policy")[-1].text
    tab.get_by_role("button", name="Approve").click()
    expect(tab.locator(".outcome > .answer .markdown")).to_have_text("Blue")


def test_a_folders_answer_plays_each_moment_in_its_own_video(folder, minute, stand_ins, start, tab, provider):
    for name, words in TALKS.items():
        write_talk(folder / name, minute, words)
    provider.script = FolderScript()
    tab.goto(start(index_wait=0).url)
    tab.get_by_role("link", name="Ask all videos").click()
    ask(tab, QUESTION)

    expect(tab.locator(".tried")).to_have_text(
        ["Found in: harbour/north.mp4, harbour/south.mp4", "Not opened: bakery.mp4"]
    )
    expect(tab.locator(".opens")).to_have_text(["In harbour/north.mp4", "In harbour/south.mp4"])
    tab.get_by_role("button", name="south.mp4").click()
    plays_from(tab, 50)
    expect(tab.locator(".cue[aria-current]")).to_contain_text("at noon")
    with tab.expect_download() as download:
        tab.get_by_role("button", name="Report").click()
    assert "south.mp4" in download.value.path().read_text()
    tab.get_by_role("link", name="Questions").click()
    expect(tab.locator(".questions strong")).to_have_text([QUESTION])


def test_a_dropped_file_is_indexed_by_a_search_and_plays_from_a_result(tmp_path, stand_ins, site, tab):
    content = film(tmp_path / "scenes.mp4", 30, [(20, 26, "red")]).read_bytes()
    tab.goto(site.url)
    expect(tab.get_by_text("Drop a video here")).to_be_visible()
    dropped = tab.evaluate_handle(
        """(bytes) => {
            const transfer = new DataTransfer();
            transfer.items.add(new File([new Uint8Array(bytes)], "scenes.mp4"));
            return transfer;
        }""",
        list(content),
    )
    tab.dispatch_event("main", "drop", {"dataTransfer": dropped})
    expect(tab.locator(".shelf .tile")).to_have_text("0:30scenes.mp4Not indexed")

    tab.keyboard.press("/")
    tab.keyboard.type("red\n")
    tab.locator(".results .tile").first.click()
    plays_from(tab, 20)
    tab.get_by_role("link", name="Library").click()
    expect(tab.locator(".shelf .status")).to_have_text("Indexed")


def test_a_reader_keeps_their_place_as_words_arrive_and_the_video_goes(video, captions, play, site, tab):
    subtitles = shutil.copy(captions, video.with_suffix(".srt"))
    run = play(Script([answer("At nine")]), video=video).run_id
    tab.goto(f"{site.watching(video)}?run={run}&t=52")
    expect(tab.locator(".cue[aria-current]")).to_be_visible()
    tab.get_by_role("button", name="Download").press("Tab")
    subtitles.write_text(f"{captions.read_text()}\n\n9\n00:00:58,000 --> 00:00:59,000\nAll aboard.\n")
    tab.evaluate("dispatchEvent(new Event('library-changed'))")
    expect(tab.locator(".cue").last).to_contain_text("All aboard.")
    assert "The ferry leaves at nine." in tab.evaluate("document.querySelector('.cue:focus')?.textContent")

    subtitles.unlink()
    video.write_text("No longer a video.")
    ask(tab, "And then?")
    tab.locator(".outcome").get_by_role("button", name="Dismiss").click()
    expect(tab.locator(".question h3")).to_have_count(1)
    assert run in tab.url
    video.unlink()
    assert "moved, renamed or deleted" in site.send("GET", f"videos/{id_of(video)}").json()["error"]


def test_every_text_stays_text_and_fits_a_phone(folder, minute, play, site, tab):
    text = f"{MARKUP} {'W' * 200}"
    video = shutil.copy(minute, folder / "<img src=stray.png id=stray>.mp4")
    cue = {"start": 2, "end": 5, "text": f"&lt;hr id=stray&gt; {'W' * 200}", "speaker": "<i id=stray>"}
    video.with_suffix(".json").write_text(json.dumps([cue]))
    cited = [{"start": 2, "end": 3, "note": text}]
    steps = [analyze(text, text, timestamps=[2]), call("answer", thought=text, answer=text, evidence=cited)]
    script = Script(steps, analyst=lambda sent: Reply(text), orchestrator=lambda sent: edit(append(text)))
    play(script, text, video=video)
    tab.set_viewport_size({"width": 360, "height": 700})

    def check(shown):
        expect(tab.locator(shown).first).to_contain_text("id=stray>")
        tab.evaluate("document.querySelectorAll('details').forEach((folded) => (folded.open = true))")
        assert tab.evaluate("!window.ran && !document.querySelector('#stray')")
        scrolling = "[...document.querySelectorAll('html, main, .scroller, .cues')]"
        assert tab.evaluate(f"{scrolling}.every((one) => one.scrollWidth <= one.clientWidth)")

    tab.goto(site.url)
    check(".tile")
    tab.get_by_role("link", name="Questions").click()
    check(".questions strong")
    tab.locator(".questions a").click()
    check(".answer .markdown")
    tab.get_by_role("tab", name="Transcript").click()
    check(".cue b")
