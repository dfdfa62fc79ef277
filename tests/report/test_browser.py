"""The page in real Chromium."""

import json
import shutil

import pytest

from support.process import wait_until
from support.script import Reply, Script, analyze, append, call, edit, transcribe

sync_api = pytest.importorskip("playwright.sync_api")
CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="Chromium is not installed")

QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
MARKUP = "\"'></title></style></pre><script>window.ran=1</script><img src=stray.png id=stray>{{ 7*7 }}"
UNBROKEN = "W" * 300


@pytest.fixture(scope="module")
def browser():
    with sync_api.sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=[*QUIET, "--disable-sync"])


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

    assert tab.locator("script, #stray").count() == 0
    for place in ("h1", ".reply", ".options", "#moment-2", "#step-2 .well", "#step-2 ins", "#memory"):
        assert MARKUP in tab.locator(place).first.text_content()
    assert "1 < 2" in tab.locator("blockquote").text_content()
    assert [url for url in tab.requested if not url.startswith("data:")] == [tab.url]
    assert tab.complaints == []
    for width in (320, 375, 800, 1280):
        tab.set_viewport_size({"width": width, "height": 700})
        assert tab.evaluate("document.documentElement.scrollWidth") == width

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
    controls = "a, summary, input, video, .scroll"
    played = "video => video.currentTime > 0.2 && video.webkitAudioDecodedByteCount > 0 && video.videoWidth"
    visit = """() => {
        const part = document.activeElement, fresh = !part.dataset.reached;
        part.dataset.reached = getComputedStyle(part).outlineStyle;
        return fresh ? part.tagName : "again";
    }"""
    for _ in range(300):
        tab.keyboard.press("Tab")
        reached = tab.evaluate(visit)
        if reached == "BODY":
            break
        if reached in ("SUMMARY", "INPUT", "VIDEO"):
            tab.keyboard.press("Space")
        if reached == "VIDEO":
            wait_until(lambda: tab.locator("video:focus").evaluate(played), seconds=20)

    assert tab.locator("details[open]").count() == 7 and tab.locator("input:checked").count() == 5
    assert tab.locator("video").evaluate_all(f"videos => videos.map({played})") == [192] * 3
    assert tab.locator(f":is({controls}):not([data-reached])").count() == 0
    assert tab.locator(":is(a, summary, input, .scroll)[data-reached=none]").count() == 0
    assert tab.locator("a").evaluate_all("links => links.every(link => document.querySelector(link.hash))")
