import json
from pathlib import Path
from types import SimpleNamespace

import pytest

from videoloop import Settings, ask
from videoloop.embedded import reader
from videoloop.index.encoders import Encoder
from videoloop.media.video.cache import Cache
from videoloop.utils.progress import silent


def play_engine(monkeypatch, **methods):
    monkeypatch.setattr(reader.encoders, "has_encoders", lambda: True)
    monkeypatch.setattr(reader, "VISION", Encoder("played", lambda progress: SimpleNamespace(**methods)))


def test_only_the_same_words_about_the_same_frames_reuse_a_score(tmp_path, monkeypatch):
    def likelihoods(exchanges, images):
        scored.append(images)
        return [len(exchanges[0].reply), *b"".join(images)]

    play_engine(monkeypatch, likelihoods=likelihoods, encode=bytes.upper)
    scored, spent = [], []
    yes, no = [reader.Probe("A cat?", "Yes")], [reader.Probe("A cat?", "No")]

    def score(exchanges, *batch):
        return reader.Reader(spent.append, Cache(tmp_path), silent).likelihoods(exchanges, batch)

    for _ in range(2):
        assert score(yes, [b"a", b"b"]) == [[3, *b"AB"]]
        assert score(yes, [b"b", b"a"], [b"a", b"b"], [b"b", b"a"]) == [[3, *b"BA"], [3, *b"AB"], [3, *b"BA"]]
        assert score(no, [b"a", b"b"]) == [[2, *b"AB"]]
    assert scored == [(b"A", b"B"), (b"B", b"A"), (b"A", b"B")] and len(spent) == 3


@pytest.mark.parametrize("keep", [True, False])
def test_keep_prompts_keeps_the_embedded_models_calls(minute, monkeypatch, stand_ins, keep):
    play_engine(
        monkeypatch,
        encode=lambda jpeg: b"seen",
        likelihoods=lambda probes, images: [-1.5] * len(probes),
        write=lambda prompt, images, tokens: "A grey wall.",
    )
    monkeypatch.setattr(reader.Reader, "lettering", lambda self, jpeg: "")
    settings = Settings(model="local", keep_prompts=keep, max_steps=2)
    result = ask(minute, "What colour is the wall?", options=["Grey", "Pink"], settings=settings)

    calls = [json.loads(file.read_text()) for file in Path(result.run_dir).glob("calls/*/*.json")]
    assert {call["role"] for call in calls} == ({"analyst"} if keep else set())
    assert all(call["model"] == reader.SMOLVLM.repository for call in calls)
    assert any("Pink" in str(call["prompt"]) and "-1.5" in call["reply"] for call in calls) == keep
    assert any("image" in call["prompt"][0] for call in calls) == keep
