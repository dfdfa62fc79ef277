import base64
import html
import io
import re
from html.parser import HTMLParser

import av
import pytest
from click.testing import CliRunner

from support.videos import make_video
from videoloop.cli import main
from videoloop.outcome import Evidence
from videoloop.report.page import write_report
from videoloop.report.source import ReportSource
from videoloop.runs.store import Home


class Page(HTMLParser):
    """A written report: its visible text, and its elements' attributes."""

    def __init__(self, path):
        super().__init__()
        self.path, self.html, self.elements, self._texts = path, path.read_text(), [], []
        self.feed(re.sub(r"<(style|script)>.*?</\1>", "", self.html, flags=re.DOTALL))
        self.text = " ".join("".join(self._texts).split())

    def handle_starttag(self, tag, attributes):
        self.elements.append((tag, dict(attributes)))

    def handle_data(self, data):
        self._texts.append(data)

    def media(self, tag, attribute="src"):
        uris = (found[attribute] for name, found in self.elements if name == tag and attribute in found)
        return [base64.b64decode(uri.partition(",")[2]) for uri in uris]

    def clips(self, tag="video"):
        return [av.open(io.BytesIO(content)) for content in self.media(tag)]

    def part(self, pattern):
        """The text of the first markup that matches, with a space for each tag."""
        markup = re.search(pattern, self.html, re.DOTALL)[0]
        text = re.sub(r"<[^>]*>", " ", re.sub(r"</?a\b[^>]*>", "", markup))
        return " ".join(html.unescape(text).split())

    def commands(self):
        return [html.unescape(words) for words in re.findall('<code class="command">(.*?)</code>', self.html)]

    def step(self, number):
        return re.search(rf'id="step-{number}".*?</details>', self.html, re.DOTALL)[0]


@pytest.fixture
def report(tmp_path):
    def write(run_id, **options):
        home = Home.at()
        write_report(ReportSource.open(home.run(run_id), home), tmp_path / "report.html", **options)
        return Page(tmp_path / "report.html")

    return write


@pytest.fixture
def cite_past_the_end():
    """Earlier releases stored such citations."""

    def cite(result, place):
        run = Home.at().run(result.run_id)
        status = run.status()
        late = Evidence(start=500, end=501, note="proof", seen=False, video=run.record().video)
        status.result.evidence.insert(place, late)
        run.save(status)
        return result

    return cite


@pytest.fixture
def command(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda *arguments: CliRunner().invoke(main, list(map(str, arguments)))


@pytest.fixture(scope="session")
def talk(tmp_path_factory):
    """Like `minute`, with sound."""
    return make_video(tmp_path_factory.mktemp("talk") / "talk.mp4", 60, fps=5, gop=10, audio=60)
