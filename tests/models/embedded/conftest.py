"""A pretend video, and a stand-in for the weights that matches by shared words."""

import math
import re
from dataclasses import dataclass, field, replace

import numpy as np
import pytest

from videoloop.media.frames.shots import Shot, ShotIndex
from videoloop.memory.document import MAX_KEYFRAMES, Memory
from videoloop.memory.edits import apply_edits
from videoloop.memory.steps import Step
from videoloop.models.embedded.analyst import EmbeddedAnalyst
from videoloop.models.embedded.orchestrator import EmbeddedOrchestrator
from videoloop.models.embedded.policy import EmbeddedPolicy
from videoloop.models.roles import OrchestratorInput, PolicyInput
from videoloop.tools.analyst import AnalystInput
from videoloop.tools.analyze import Analyze
from videoloop.tools.answer import Answer
from videoloop.tools.question import Image, Question


def words(text):
    text = text.decode().partition("|")[0] if isinstance(text, bytes) else text or ""
    return {
        word for word in re.findall(r"\w+", text.lower()) if word not in ("a", "an", "the", "is", "of", "on")
    }


class WordScorer:
    """A frame's bytes are its description and, after a bar, print that only OCR can read."""

    def match(self, materials, targets):
        return [[4 * len(words(m) & words(target)) - 2 for target in targets] for m in materials]

    def weigh(self, question, options, material, pictures=()):
        return [3.0 * len(words(option) & words(material)) for option in options]

    def reply(self, question, material, pictures=()):
        return " ".join(sorted(words(material) - words(question)))

    def captions(self, jpegs):
        return [jpeg.decode().partition("|")[0] for jpeg in jpegs]

    def lettering(self, jpeg):
        return jpeg.decode().partition("|")[2]


@dataclass
class Film:
    scenes: dict = field(default_factory=dict)
    """Each lasts 15 s. The rest shows an empty room."""
    speech: dict = field(default_factory=dict)
    duration: float = 1800
    has_picture: bool = True
    page: int = 1000

    def __post_init__(self):
        self.scorer = WordScorer()
        self.orchestrator = EmbeddedOrchestrator(self.scorer)
        self.steps, self.seen, self.memory = [], [], Memory()

    def ask(self, text, options=(), *, window=8, max_steps=50, remember=True, pictures=()):
        """Plays the loop. Returns the chosen option or the open answer, and the cited spans."""
        self.steps, self.seen, self.memory = [], [], Memory()
        self.question = Question(text, options, [Image(p.encode(), "picture", "") for p in pictures])
        while True:
            situation = self.situation(window, max_steps, remember)
            action = EmbeddedPolicy(self.scorer).decide(situation)
            if isinstance(action, Answer):
                answer = options[ord(action.answer) - ord("A")] if options else action.answer
                return answer, [(cited.start, cited.end) for cited in action.evidence]
            observation = self.look(action) if isinstance(action, Analyze) else self.read(action)
            fields = {"thought": action.thought, "tool": action.tool, "arguments": action.arguments()}
            self.steps.append(
                Step(number=len(self.steps) + 1, observation=observation, artifact="a", **fields)
            )
            if remember:
                self.revise(OrchestratorInput(self.question, self.memory, 32_000, self.steps[-1], []))

    def situation(self, window=8, max_steps=50, remember=True, **changes):
        situation = PolicyInput(
            question=self.question,
            duration=self.duration,
            has_picture=self.has_picture,
            has_words=bool(self.speech),
            memory=self.memory if remember else None,
            frames=[self.frame(float(path)) for path in self.memory.keyframes()],
            window=self.steps[-window:],
            steps_taken=len(self.steps),
            max_steps=max_steps,
            tools=["answer"] if len(self.steps) >= max_steps else ["analyze", "transcribe", "answer"],
            shots=self.shots,
        )
        return replace(situation, **changes)

    def revise(self, revision):
        edited = apply_edits(self.memory, self.orchestrator.revise(revision), self, None)
        assert not edited.rejected
        assert len(edited.memory.keyframes()) <= MAX_KEYFRAMES
        self.memory = edited.memory

    def shown(self, time):
        return next((text for start, text in self.scenes.items() if start <= time < start + 15), "empty room")

    def frame(self, time):
        return Image(self.shown(time).encode(), str(time), "", time)

    def look(self, action):
        times = action.timestamps
        if not times:  # Like the real sampler, this shows a repeated scene only once.
            firsts = {text: start + 1 for start, text in reversed(self.scenes.items())}
            filler = [time for time in range(20, int(self.duration), 41) if self.shown(time) == "empty room"]
            times = sorted(
                [time for time in [*firsts.values(), *filler] if time not in self.seen][: action.count]
            )
        self.seen += times
        look = AnalystInput(
            action.question, [self.frame(time) for time in times], [], "low", self.question.images
        )
        return "Looked at frames.\n" + EmbeddedAnalyst(self.scorer).describe(look).text

    def read(self, action):
        starts = [t for t in self.speech if t + 4 > (action.start or 0) and t < (action.end or math.inf)]
        lines = [f"[{start}-{start + 4}] {self.speech[start]}" for start in starts[: self.page]]
        more = [
            f"Note: more follows. Continue with transcribe start={start}." for start in starts[self.page :]
        ]
        return "\n".join(["Transcript.", *lines, *more[:1]])

    def shots(self):
        edges = sorted({0, self.duration, *self.scenes, *(start + 15 for start in self.scenes)})
        times = np.arange(0, self.duration, 5.0)
        looks = np.array([list(self.shown(time).encode().ljust(40)[:40]) for time in times], np.uint8) * 7
        flags = np.zeros(len(times), bool)
        return ShotIndex(list(map(Shot, edges, edges[1:])), times, looks, flags, flags, flags)

    def __contains__(self, path):
        return True

    def find_frame(self, reference):
        return reference if float(reference) in self.seen else None


@pytest.fixture
def film():
    return Film(
        scenes={
            100: "green kite",
            400: "brown horse",
            700: "yellow tractor",
            1000: "green kite",
            1500: "grey boat",
        },
        speech={250: "The parcel arrives Tuesday.", 404: "Buy more flour.", 1200: "Goodbye everyone."},
    )
