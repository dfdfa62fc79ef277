import functools
from types import SimpleNamespace

from videoloop.media.cache import Cache
from videoloop.models.embedded import reader
from videoloop.progress import silent


def test_only_the_same_words_about_the_same_frames_reuse_a_score(tmp_path, monkeypatch):
    def likelihoods(exchanges, batch):
        scored.append(batch)
        return [[len(exchanges[0].reply), *b"".join(images)] for images in batch]

    engine = SimpleNamespace(likelihoods=likelihoods, encode=bytes.upper)
    monkeypatch.setattr(reader, "_weights", lambda progress: [])
    monkeypatch.setattr(reader, "_engine", functools.cache(lambda: engine))
    scored, spent = [], []
    yes, no = [reader.Exchange("A cat?", "Yes")], [reader.Exchange("A cat?", "No")]

    def score(exchanges, *batch):
        return reader.LocalReader(spent.append, Cache(tmp_path), silent).likelihoods(exchanges, batch)

    for _ in range(2):
        assert score(yes, [b"a", b"b"]) == [[3, *b"AB"]]
        assert score(yes, [b"b", b"a"], [b"a", b"b"], [b"b", b"a"]) == [[3, *b"BA"], [3, *b"AB"], [3, *b"BA"]]
        assert score(no, [b"a", b"b"]) == [[2, *b"AB"]]
    assert scored == [[(b"A", b"B")], [(b"B", b"A")], [(b"A", b"B")]] and len(spent) == 3
