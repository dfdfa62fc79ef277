"""Lets a stand-in that matches words play the embedded model in the real graph, on a real test video."""

import re

from support.videos import read_time


def words(text):
    return set(re.findall(r"\w+", (text or "").lower())) - {"a", "an", "the", "is", "of", "on"}


class FilmedScorer:
    """`shown(time)` describes the frame with that time drawn in. After a bar comes print that OCR reads."""

    def __init__(self, shown):
        self._shown = shown

    def match(self, materials, targets):
        return [[4 * len(self._words(m) & words(target)) - 2 for target in targets] for m in materials]

    def weigh(self, question, options, material, pictures=()):
        return [3.0 * len(words(option) & self._words(material)) for option in options]

    def reply(self, question, material, pictures=()):
        return " ".join(sorted(self._words(material) - words(question)))

    def captions(self, jpegs):
        return [self._shown(read_time(jpeg)).partition("|")[0] for jpeg in jpegs]

    def lettering(self, jpeg):
        return self._shown(read_time(jpeg)).partition("|")[2]

    def _words(self, material):
        return words(self.captions([material])[0] if isinstance(material, bytes) else material)
