"""Lets a stand-in that matches words play the embedded model in the real graph, on a real test video."""

from support.videos import read_time


class FilmedScorer:
    """Turns each frame into what `film` shows at the time drawn in it, and asks the film's own scorer."""

    def __init__(self, film):
        self.film = film

    def match(self, materials, targets):
        return self.film.scorer.match(list(map(self._described, materials)), targets)

    def weigh(self, question, options, material, pictures=()):
        return self.film.scorer.weigh(question, options, self._described(material))

    def reply(self, question, material, pictures=()):
        return self.film.scorer.reply(question, self._described(material))

    def captions(self, jpegs):
        return self.film.scorer.captions(list(map(self._described, jpegs)))

    def lettering(self, jpeg):
        return self.film.scorer.lettering(self._described(jpeg))

    def _described(self, material):
        return self.film.shown(read_time(material)).encode() if isinstance(material, bytes) else material
