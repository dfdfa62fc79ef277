"""All that the models are ever asked: how well something matches, which option fits, and a few words."""

import math
from collections.abc import Sequence

import numpy as np
from rapidfuzz import fuzz, process, utils

from videoloop.embedded import calibration
from videoloop.embedded.english import descriptions, without_article
from videoloop.embedded.reader import Reader, Reading
from videoloop.embedded.tree import Probe
from videoloop.index.pictures import BY_IMAGE, BY_TEXT
from videoloop.media.frames.images import from_jpeg, to_jpeg
from videoloop.utils.text import excerpt, one_line, option_letter

MAX_LETTERED_OPTIONS = 8
OPTION_CHARACTERS = 300
LETTERING_CHARACTERS = 500
MAX_PICTURES = 4

_SHORT_OPTION_WORDS = 4
_SIDES = (0, 0.55), (0.45, 1)
"""They overlap, so that a thing in the middle is not cut in two."""
# The words that Flan-T5 was trained with.
_NO_ANSWER = "unanswerable"
_READ = f'Read this and answer the question. If the question is {_NO_ANSWER}, say "{_NO_ANSWER}".'


class Scorer:
    def __init__(self, reader: Reader) -> None:
        self._reader = reader

    def likeness(
        self, jpegs: Sequence[bytes], sought: Sequence[bytes | str], *, closely: bool = False
    ) -> list[list[float]]:
        """How like each frame is to each phrase or picture, by the index's encoder. Zero is doubtful.

        `closely` takes the best of a frame and its corners, in which small things are larger.
        """
        if closely:
            return [np.max(self.likeness([jpeg, *_corners(jpeg)], sought), axis=0).tolist() for jpeg in jpegs]
        scales = [BY_TEXT if isinstance(one, str) else BY_IMAGE for one in sought]
        thresholds, spreads = np.array([(scale.threshold, scale.spread) for scale in scales]).T
        cosines = np.inner(list(map(self._reader.vector, jpegs)), list(map(self._reader.vector, sought)))
        levels: list[list[float]] = (calibration.LIKENESS_WEIGHT * (cosines - thresholds) / spreads).tolist()
        return levels

    def shows(self, jpegs: Sequence[bytes], things: Sequence[str]) -> list[list[float]]:
        """The log odds that each frame shows each thing, or what each question asks about."""
        questions = [
            f"Question: {thing}\nDoes the image show what the question asks about?"
            if thing.endswith("?")
            else f"Is there any {without_article(thing)} in the image?"
            for thing in things
        ]
        probes = [Probe(f"{one} Answer yes or no.", word) for one in questions for word in ("Yes", "No")]
        rows = self._reader.likelihoods(probes, [[jpeg] for jpeg in jpegs])
        return [[yes - no for yes, no in zip(row[::2], row[1::2], strict=True)] for row in rows]

    def weigh(
        self, question: str, options: Sequence[str], jpeg: bytes | None, pictures: Sequence[bytes] = ()
    ) -> list[float]:
        """The log probability of each option, whatever their order. `pictures` belong to the question.

        For a frame they add up to less than 1, by as much as the model and the index's encoder disagree.
        """
        shown = [excerpt(one_line(option), OPTION_CHARACTERS) for option in options]
        ordered, jpegs = sorted(set(shown)), [*pictures[:MAX_PICTURES], *filter(None, [jpeg])]
        lettering = excerpt(self.lettering(jpeg), LETTERING_CHARACTERS) if jpeg else ""
        context = f'Text in the image: "{lettering}"\n' if lettering else ""
        if len(ordered) <= MAX_LETTERED_OPTIONS:
            scores = self._by_letter(f"{context}Question: {question}", ordered, jpegs)
        else:
            scores = self._by_answer(context + question, ordered, jpegs)
        if jpeg:
            # A long answer is unlikely for its length alone.
            if all(len(option.split()) <= _SHORT_OPTION_WORDS for option in ordered):
                seen = self._by_answer(context + question, ordered, jpegs)
                scores += _normal(seen - calibration.UNSEEN_WEIGHT * self._by_answer(question, ordered, []))
            else:
                scores *= 2
            likeness = np.array(self.likeness([jpeg], descriptions(question, ordered))[0])
            scores = calibration.WORDED_WEIGHT * scores + likeness - likeness.max()
        return [float(scores[ordered.index(option)]) for option in shown]

    def reply(self, question: str, jpegs: Sequence[bytes], pictures: Sequence[bytes] = ()) -> Reading:
        """From the first frame's pixels. Its score is its mean log probability there and in the next best.

        The frame's text is not given, so that it stays a second opinion.
        """
        prompt, shown = _briefly(question), list(pictures[:MAX_PICTURES])
        batch = [[*shown, jpeg] for jpeg in jpegs] or [shown]
        words = self._reader.reply(prompt, batch[0])
        first, *others = (row[0] for row in self._reader.likelihoods([Probe(prompt, words)], batch))
        return Reading(one_line(words).rstrip("."), (first + max(others, default=first)) / 2)

    def lettering(self, jpeg: bytes) -> str:
        """The text that a frame shows, if any."""
        return one_line(self._reader.lettering(jpeg))

    def relevance(self, question: str, passage: str) -> float:
        """The log odds that the passage bears on the question."""
        return self._reader.relevance(question, passage)

    def extract(self, question: str, passage: str) -> Reading:
        return self._reader.extract(question, passage)

    def read(self, question: str, passage: str) -> Reading:
        """Its text is empty if the passage does not tell."""
        reading = self._reader.write(f"{_READ}\n\n{passage}\n\n{question}")
        return reading._replace(text="") if reading.text == _NO_ANSWER else reading

    def choose(self, question: str, options: Sequence[str], passage: str) -> str:
        """The option that the passage favours, whatever their order."""
        ordered = sorted(options)
        listed = "".join(f"\n- {excerpt(one_line(option), OPTION_CHARACTERS)}" for option in ordered)
        written = self._reader.write(f"{passage}\n\nQuestion: {question}\nOPTIONS:{listed}\nAnswer:").text
        nearest = process.extract(written, ordered, scorer=fuzz.ratio, processor=utils.default_process)
        return str(nearest[0][0])

    def _by_answer(self, asked: str, options: list[str], jpegs: Sequence[bytes]) -> np.ndarray:
        probes = [Probe(_briefly(asked), f"{option.rstrip('.')}.") for option in options]
        return _normal(self._reader.likelihoods(probes, [jpegs])[0])

    def _by_letter(self, asked: str, options: list[str], jpegs: Sequence[bytes]) -> np.ndarray:
        """Every option stands once in every place, so a liking for a letter cancels out."""
        count = len(options)
        exchanges = []
        for shift in range(count):
            lines = [f"{option_letter(place)}. {options[(place + shift) % count]}" for place in range(count)]
            prompt = "\n".join([asked, "Choices:", *lines, "Answer with the letter."])
            exchanges += [
                Probe(prompt, option_letter((at - shift) % count), " Answer:") for at in range(count)
            ]
        (likelihoods,) = self._reader.likelihoods(exchanges, [jpegs])
        return _normal([math.fsum(likelihoods[at::count]) / count for at in range(count)])


def _corners(jpeg: bytes) -> list[bytes]:
    image = from_jpeg(jpeg)
    crops = ((left, top, right, bottom) for top, bottom in _SIDES for left, right in _SIDES)
    return [to_jpeg(image, max_side=max(image.size), crop=crop) for crop in crops]


def _normal(likelihoods: Sequence[float] | np.ndarray) -> np.ndarray:
    return np.asarray(np.subtract(likelihoods, np.logaddexp.reduce(likelihoods)))


def _briefly(question: str) -> str:
    return f"{question}\nGive a very brief answer."
