"""An answer with frames, times and formulas, wherever it is shown."""

import base64
import re
import shutil
from urllib.parse import unquote

import pytest

from support.chromium import chromium, overflowing
from support.script import Script, analyze, answer, execute
from support.videos import read_time
from videoloop import export

NOTES = r"""# Tides

![The first slide](0:20)

At 0:41 the rule is $h = \frac{a}{b}$. It costs $5 and $10, in a 16:9 ratio, until 9:59.

![](https://tracker.example/a.png) <img src=x onerror=alert(1)>"""


@pytest.fixture
def script():
    return Script([analyze(timestamps=[5, 20.6]), answer(NOTES, (4, 6))])


@pytest.fixture
def run(play, script, minute, tmp_path):
    return play(script, "Write study notes.", video=shutil.copy(minute, tmp_path / "my talk (1).mp4"))


def test_ask_writes_markdown_with_its_frames_beside_it(
    script, provider, command, minute, tmp_path, monkeypatch
):
    provider.script = script
    monkeypatch.setenv("OPENAI_API_KEY", "test")
    shutil.copy(minute, tmp_path / "my talk.mp4")
    monkeypatch.setenv("OPENAI_BASE_URL", provider.url)
    ran = command("ask", "my talk.mp4", "Notes?", "-o", "my notes/week 1.md")
    text = (tmp_path / "my notes" / "week 1.md").read_text()

    assert ran.exit_code == 0 and "[Frame at 0:20] The first slide" in ran.stdout
    assert text.startswith("# Tides\n") and "tokens" not in text and "Run " not in text
    assert r"At [0:41](../my%20talk.mp4#t=41) the rule is $h = \frac{a}{b}$. It costs $5 and $10," in text
    assert "16:9 ratio, until 9:59." in text and r"\<img" in text
    shown = [tmp_path / "my notes" / unquote(name) for name in re.findall(r"!\[.*?\]\((.*?)\)", text)]
    # 0:20 means the frame that the run saw in that second.
    assert [read_time(file.read_bytes()) for file in shown] == [20.6, 5]


def test_edited_notes_are_not_replaced(run, tmp_path):
    notes = export(run, tmp_path / "notes.md")[0]
    export(run, notes)
    notes.write_text(notes.read_text() + "My own remark.")

    with pytest.raises(ValueError, match="--force"):
        export(run, notes)
    assert "My own remark." not in export(run, notes, force=True)[0].read_text()


def test_a_notebook_shows_them(run):
    page = run._repr_html_()

    assert "<mfrac>" in page and "%281%29.mp4#t=41" in page
    assert read_time(base64.b64decode(re.search(r'<img src="data:image/webp;base64,(.*?)"', page)[1])) == 20.6


def test_times_play_in_the_notes_and_in_the_report(run, command, tmp_path):
    command("export", run.run_id, "-o", "notes.html")
    command("report", run.run_id, "-o", "report.html")
    with chromium() as browser, browser.new_page(viewport={"width": 360, "height": 700}) as tab:
        fetched = []
        tab.on("request", lambda request: fetched.append(request.url))
        for name, start in (("notes.html", 41), ("report.html", 0)):
            tab.goto((tmp_path / name).as_uri())
            assert tab.evaluate("document.querySelector('.reply img').naturalWidth") == 192
            assert tab.locator(".reply mfrac").is_visible() and not overflowing(tab)
            tab.click(".reply a:text('0:41')")
            tab.wait_for_selector(".viewer video")
            played = tab.evaluate("""new Promise(done => {
                const video = document.querySelector(".viewer video");
                video.ontimeupdate = () => video.played.length && done(video.played.start(0));
            })""")
            assert played == pytest.approx(start, abs=0.3)
    assert all(url.startswith(("file:", "data:")) for url in fetched)


def test_only_what_code_leaves_in_outputs_is_delivered(play, tmp_path):
    first = (
        "open('scratch.txt', 'w').write('x')\nfor name in 'ab': open(f'outputs/{name}.csv', 'w').write('1')"
    )
    second = "import os\nos.remove('outputs/b.csv')\nopen('outputs/a.csv', 'w').write('2')"
    script = Script([execute(first), execute(second), answer("Made.")])
    result = play(script, allow_unsandboxed=True)

    assert [(file.name, file.read_text()) for file in result.files] == [("a.csv", "2")]
    assert "- [a.csv](" in export(result, tmp_path / "notes.md")[0].read_text()
    assert play(Script([answer("Yes.")]), follow=result.run_id).files == []
