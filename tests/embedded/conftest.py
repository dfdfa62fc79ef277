"""A generated film, asked about through the real graph with stand-ins for the weights."""

import zlib
from dataclasses import replace

import pysubs2
import pytest

from support.filmed_scorer import FilmedEncoders, FilmedScorer
from support.videos import make_video, scenery
from videoloop import Settings, ask
from videoloop.embedded.orchestrator import EmbeddedOrchestrator
from videoloop.embedded.policy import EmbeddedPolicy

SECONDS = 600
SCENES = {
    30: "green kite",
    140: "brown horse",
    230: "yellow tractor",
    290: "a slide|Costs 310",
    350: "green kite",
    430: "a slide|Revenue 470",
    500: "grey boat",
    560: "a board|Oslo Platform 4 / Rome Platform 9",
}
"""Each lasts 10 s. The rest shows an empty room."""
SPEECH = {85: "The parcel arrives Tuesday.", 144: "Buy more flour.", 400: "Goodbye everyone."}


def shown_in(scenes, time):
    return next((text for start, text in scenes.items() if start <= time < start + 10), "empty room")


@pytest.fixture(scope="session")
def footage(tmp_path_factory):
    def paint(image, time):
        scenery(image, zlib.crc32(shown_in(SCENES, time).encode()))

    return make_video(tmp_path_factory.mktemp("film") / "film.mp4", SECONDS, fps=1, gop=5, paint=paint)


class Film:
    """Keeps what the roles were last given, so that a test can change it and ask a role directly."""

    def __init__(self, video, folder):
        self.video, self.scenes, self.speech = video, dict(SCENES), dict(SPEECH)
        # All tests share the video's cache.
        self.home, self._subtitles = video.parent / "home", folder / "film.srt"
        self.scorer = FilmedScorer(lambda time: shown_in(self.scenes, time))
        self.inputs, self.revisions = [], []

    def ask(self, text, options=(), memory_model=None, **given):
        """The chosen option or the open answer, and the cited spans. Keywords are settings, or `ask`'s."""
        self.inputs, self.revisions = [], []
        chosen = {name: given.pop(name) for name in list(given) if name in Settings.model_fields}
        file = pysubs2.SSAFile()
        file.extend(pysubs2.SSAEvent(at * 1000, at * 1000 + 4000, line) for at, line in self.speech.items())
        file.save(self._subtitles)
        self.result = ask(
            self.video,
            text,
            options=options,
            subtitles=self._subtitles if self.speech else None,
            settings=Settings(model="local", **chosen),
            memory_model=memory_model,
            home=self.home,
            **given,
        )
        return self.result.answer, [(cited.start, cited.end) for cited in self.result.evidence]

    @property
    def last(self):
        """What the policy answered from."""
        return self.inputs[-1]

    @property
    def steps(self):
        return [given.window[-1] for given in self.inputs if given.window]

    def decide(self, **changes):
        return EmbeddedPolicy(self.scorer).decide(replace(self.last, **changes))

    def revise(self, **changes):
        return EmbeddedOrchestrator(self.scorer).revise(replace(self.revisions[-1], **changes))


@pytest.fixture
def film(footage, tmp_path, monkeypatch, stand_ins):
    pytest.importorskip("torch")
    film = Film(footage, tmp_path)
    FilmedEncoders(film.scorer).install(monkeypatch)

    class Policy(EmbeddedPolicy):
        def decide(self, given):
            film.inputs.append(given)
            return super().decide(given)

    class Orchestrator(EmbeddedOrchestrator):
        def revise(self, revision):
            assert not revision.rejected
            film.revisions.append(revision)
            return super().revise(revision)

    monkeypatch.setattr("videoloop.embedded.Scorer", lambda *_: film.scorer)
    monkeypatch.setattr("videoloop.embedded.EmbeddedPolicy", Policy)
    monkeypatch.setattr("videoloop.embedded.EmbeddedOrchestrator", Orchestrator)
    return film
