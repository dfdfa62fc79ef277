"""The page in real Chromium."""

import itertools
import json
import shutil

import pytest

from support.chromium import chromium, overflowing
from support.process import wait_until
from support.script import Reply, Script, analyze, answer, append, call, edit, transcribe

MARKUP = "\"'></title></style></pre><script>window.ran=1</script><img src=stray.png id=stray>{{ 7*7 }}"
UNBROKEN = "W" * 300


@pytest.fixture(scope="module")
def browser():
    with chromium() as launched:
        yield launched


@pytest.fixture
def tab(browser, play, report, talk, tmp_path):
    """A report in which every text is markup, with steps enough to start folded."""
    text = f"{MARKUP} {UNBROKEN}"
    video = shutil.copy(talk, tmp_path / "<i id=stray>.mp4")
    subtitles = tmp_path / "talk.json"
    subtitles.write_text(
        json.dumps([{"start": 50, "end": 54, "text": f"1 < 2 &lt;hr id=stray&gt; {UNBROKEN}"}])
    )
    evidence = [{"start": start, "end": start + 1, "note": text} for start in (0, 51, 59)]
    steps = [
        transcribe(),
        *(analyze(text, text, start=0, end=60, count=6) for _ in range(5)),
        call("answer", thought=text, answer="A", evidence=evidence),
    ]
    script = Script(steps, analyst=lambda sent: Reply(text), orchestrator=lambda sent: edit(append(text)))
    result = play(script, text, video=video, options=[text, "No"], subtitles=subtitles)

    with browser.new_page() as tab:
        tab.requested, tab.complaints = [], []
        tab.on("request", lambda request: tab.requested.append(request.url))
        tab.on("console", lambda message: tab.complaints.append(message.text))
        tab.goto(report(result.run_id).path.as_uri())
        yield tab


def unfold(tab):
    tab.evaluate(
        "document.querySelectorAll('details, input').forEach(part => part.open = part.checked = true)"
    )


def test_text_stays_text_and_nothing_is_fetched_or_overflows(tab):
    unfold(tab)
    tab.evaluate("Promise.all([...document.images].map(image => (image.loading = 'eager', image.decode())))")

    assert tab.locator("script").count() == 1 and tab.locator("#stray").count() == 0
    for place in ("h1", ".reply", ".options", "#moment-2", "#step-2 .well", "#step-2 ins", "#memory"):
        assert MARKUP in tab.locator(place).first.text_content()
    assert "1 < 2" in tab.locator("blockquote").text_content()
    assert [url for url in tab.requested if not url.startswith("data:")] == [tab.url]
    assert tab.complaints == []
    for width in (320, 375, 800, 1280):
        tab.set_viewport_size({"width": width, "height": 700})
        assert overflowing(tab) == []

    # Were markup ever to get in, the policy would still stop it.
    tab.evaluate("document.body.insertAdjacentHTML('beforeend', '<img src=stray.png onerror=window.ran=1>')")
    tab.wait_for_timeout(200)
    assert tab.evaluate("window.ran") is None
    assert any("img-src" in complaint for complaint in tab.complaints)

    light = tab.evaluate("getComputedStyle(document.body).backgroundColor")
    tab.emulate_media(color_scheme="dark")
    assert (light, tab.evaluate("getComputedStyle(document.body).backgroundColor")) == (
        "rgb(248, 247, 244)",
        "rgb(19, 19, 21)",
    )


def test_the_keyboard_alone_opens_everything_and_plays_the_clips(tab):
    controls = "a, summary, input, video, .scroll, .frames li:first-child button"
    played = "video => video.currentTime > 0.2 && video.webkitAudioDecodedByteCount > 0 && video.videoWidth"
    visit = """() => {
        const part = document.activeElement, fresh = !part.dataset.reached;
        part.dataset.reached = getComputedStyle(part).outlineStyle;
        return fresh ? (part.matches(".play") ? "PLAY" : part.tagName) : "again";
    }"""
    for _ in range(300):
        tab.keyboard.press("Tab")
        reached = tab.evaluate(visit)
        if reached == "BODY":
            break
        if reached in ("SUMMARY", "INPUT", "PLAY"):
            tab.keyboard.press("Space")
        if reached == "PLAY":
            assert tab.evaluate(visit) == "VIDEO"
            wait_until(lambda: tab.locator("video:focus").evaluate(played), seconds=20)

    assert tab.locator("details[open]").count() == 7 and tab.locator("input:checked").count() == 5
    assert tab.locator("video").evaluate_all(f"videos => videos.map({played})") == [192] * 3
    assert tab.locator(f":is({controls}):not([data-reached])").count() == 0
    assert tab.locator(":is(a, summary, input, .scroll)[data-reached=none]").count() == 0
    assert tab.locator("a").evaluate_all("links => links.every(link => document.querySelector(link.hash))")


def test_play_plays_one_moment_at_a_time(tab):
    def playing():
        return tab.locator("video").evaluate_all("videos => videos.map(video => !video.paused)")

    tab.locator("video").evaluate_all("videos => videos.forEach(video => video.loop = true)")
    tab.get_by_role("button", name="Play 0:00–0:04").click()
    wait_until(lambda: tab.evaluate("document.querySelector('video').currentTime > 0.2"), seconds=20)
    assert playing() == [True, False, False]
    assert tab.evaluate("document.querySelector('video').played.start(0)") == 0

    tab.locator("#moment-2 video").click()
    wait_until(lambda: playing() == [False, True, False], seconds=20)
    tab.locator("#moment-1 video").press("Space")  # The browser's own controls, by now.
    wait_until(lambda: playing() == [True, False, False], seconds=20)


def test_a_link_opens_its_step_and_a_frame_enlarges(tab):
    def opened():
        return tab.locator(".step[open]").evaluate_all("steps => steps.map(step => step.id)")

    for _ in range(2):
        tab.locator("#moment-2 .provenance a[href='#step-1']").click()
        assert opened() == ["step-1"]
        tab.locator("#step-1 summary").click()
    tab.goto(tab.url.replace("#step-1", "#step-3"))
    tab.reload()
    assert opened() == ["step-3"]

    frame, viewer = tab.locator("#step-3 img").first, tab.locator(".viewer")
    frame.click()
    assert viewer.locator("img").bounding_box()["width"] > 4 * frame.bounding_box()["width"]
    assert viewer.locator("img").get_attribute("src") == frame.get_attribute("src")
    tab.keyboard.press("ArrowRight")
    assert viewer.locator("p").text_content() == "The frame at 0:14"
    viewer.click()
    assert not viewer.is_visible()


def test_a_busy_answer_is_readable_at_every_width(browser, play, report):
    text = "Two things **stand out**:\n\n- the *ferry*\n- <b id=stray>pier</b>\n\n| a | b |\n|-|-|\n| 1 | 2 |"
    spans = [(start, start + 1) for start in (0, 10, 10, 11, 12, 14, 18, 30, 58, 59)]
    result = play(Script([analyze(timestamps=[10, 10.5, 11]), answer(text, *spans)]))

    with browser.new_page() as tab:
        tab.goto(report(result.run_id, clips=False).path.as_uri())
        assert tab.locator(".reply li").all_text_contents() == ["the ferry", "<b id=stray>pier</b>"]
        style = "part => [getComputedStyle(part).fontSize, getComputedStyle(part).fontWeight]"
        assert tab.locator(".reply p").evaluate(style) == ["17px", "400"]
        assert tab.locator(".reply strong").evaluate(style) == ["17px", "700"]
        for width in (320, 375, 560, 800, 1280):
            tab.set_viewport_size({"width": width, "height": 700})
            pins = [pin.bounding_box() for pin in tab.locator(".pins a").all()]
            for one, other in itertools.combinations(pins, 2):
                assert (
                    abs(one["x"] - other["x"]) >= one["width"] or abs(one["y"] - other["y"]) >= one["height"]
                )
            assert len(pins) == 10 and overflowing(tab) == []

        tab.locator("#moment-2 img").click()
        assert tab.locator(".viewer p").text_content() == "The frame at 0:10"
