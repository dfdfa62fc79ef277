"""Lets a stand-in that matches words play the embedded model in the real graph, on a real test video."""

import re
import zlib

import numpy as np

from support.videos import read_time
from videoloop.embedded.reader import Reading
from videoloop.index import encoders


def words(text):
    return set(re.findall(r"\w+", (text or "").lower())) - {"a", "an", "the", "is", "of", "on", "s"}


class FilmedScorer:
    """`shown(time)` describes the frame with that time drawn in. After a bar comes print that OCR reads."""

    def __init__(self, shown):
        self._shown = shown

    def likeness(self, jpegs, sought, closely=False):
        return [[4 * len(self._words(jpeg) & self._words(one)) - 2 for one in sought] for jpeg in jpegs]

    shows = likeness

    def weigh(self, question, options, jpeg, pictures=()):
        return [6.0 * len(words(option) & self._words(jpeg)) for option in options]

    def choose(self, question, options, passage):
        return max(sorted(options), key=lambda option: len(words(option) & words(passage)))

    def reply(self, question, jpegs, pictures=()):
        return Reading(" ".join(sorted(self._words(jpegs[0]) - words(question))), 0)

    def relevance(self, question, passage):
        return 3 * len(words(passage) & words(question)) - 9

    def extract(self, question, passage):
        """The last word is the answer."""
        return Reading(re.findall(r"\w+", passage)[-1], 20 * len(words(passage) & words(question)) - 19)

    def read(self, question, passage):
        return Reading(self.extract(question, passage).text, -2)

    def captions(self, jpegs):
        return [self._shown(read_time(jpeg)).partition("|")[0] for jpeg in jpegs]

    def lettering(self, jpeg):
        return self._shown(read_time(jpeg)).partition("|")[2]

    def _words(self, material):
        return words(self.captions([material])[0] if isinstance(material, bytes) else material)


class FilmedEncoders:
    """The index's picture encoder and text reader, which know what a `FilmedScorer` knows."""

    def __init__(self, scorer):
        self._scorer = scorer

    def install(self, monkeypatch):
        for name in ("PICTURES", "OCR"):
            monkeypatch.setattr(encoders, name, encoders.Encoder(f"filmed-{name}", lambda progress: self))

    def images(self, jpegs):
        return self.texts(self._scorer.captions(jpegs))

    def texts(self, texts):
        """One word in common makes a cosine of 0.14."""
        vectors = np.zeros((len(texts), 768), np.float32)
        for vector, text in zip(vectors, texts, strict=True):
            vector[[zlib.crc32(word.encode()) % 768 for word in words(text)]] = 0.375
        return vectors

    def boxes(self, jpeg):
        return np.array([(0, 0, 1, 1)] * len(self.rows(jpeg))).reshape(-1, 4)

    def rows(self, jpeg):
        return list(filter(None, self._scorer.lettering(jpeg).split(" / ")))
