import functools
from types import SimpleNamespace

from videoloop.media.cache import Cache
from videoloop.models.embedded import reader
from videoloop.progress import silent


def test_only_the_same_words_about_the_same_frames_reuse_a_score(tmp_path, monkeypatch):
    def likelihoods(exchanges, images):
        scored.append((exchanges, images))
        return [-0.1 * len(scored)]

    engine = SimpleNamespace(likelihoods=likelihoods, encode=bytes.upper)
    monkeypatch.setattr(reader, "_engine", functools.cache(lambda: engine))
    scored, spent = [], []
    yes, no = [reader.Exchange("A cat?", "Yes")], [reader.Exchange("A cat?", "No")]
    asked = [(yes, [b"a", b"b"]), (yes, [b"b", b"a"]), (yes, []), (no, [])]

    for _ in range(2):
        local = reader.LocalReader(spent.append, Cache(tmp_path), silent)
        assert [local.likelihoods(*each) for each in asked] == [[-0.1 * n] for n in (1, 2, 3, 4)]
    assert len(spent) == 4 and scored[0] == (yes, [b"A", b"B"])
