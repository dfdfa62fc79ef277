import re
import subprocess
import sys
from itertools import groupby

import pytest

from videoloop.errors import VideoLoopError
from videoloop.media.cues import Cue
from videoloop.media.speech.sentences import sentences, without_loops
from videoloop.media.speech.whisper_models import load_whisper
from videoloop.media.speech.whisper_weights import model_folder


def timed(text, start=0):
    """Half a second a word, divided as Whisper divides them."""
    words = re.findall(r" ?[A-Za-z0-9]+| ?\S", f" {text}")
    return [Cue(start + n / 2, start + (n + 1) / 2, word) for n, word in enumerate(words)]


@pytest.mark.parametrize(
    ("heard", "kept"),
    [
        ("We agree. " + "Thank you. " * 9 + "Next item.", "We agree. Thank you. Next item."),
        ("so " + "I went to the " * 20 + "I went", "so I went to the"),
        ("The the " * 30, "The"),
        ("好的" + "谢谢大家" * 15, "好的谢谢大家"),
        ("No, no, no, no, no. Never.", "No, no, no, no, no. Never."),
        ("Yes we can. Yes we can. Yes we can.", "Yes we can. Yes we can. Yes we can."),
    ],
)
def test_loops_collapse_and_peoples_repeats_stay(heard, kept):
    assert "".join(word.text for word in without_loops(timed(heard.strip()))).strip() == kept


def test_a_cue_ends_with_its_sentence_or_at_a_pause():
    words = [*timed('Dr. Li 3.5 "miles." We go'), *timed("much later. 好的。走吧。", start=60)]
    assert [(cue.start, cue.end, cue.text) for cue in sentences(words)] == [
        (0, 4, 'Dr. Li 3.5 "miles."'),
        (5, 6, "We go"),
        (60, 61, "much later."),
        (61.5, 62.5, "好的。"),
        (63, 64, "走吧。"),
    ]


def test_speech_without_punctuation_is_still_cut_into_short_cues():
    text = " ".join(f"word{n}" for n in range(100))
    cues = sentences(timed(text))
    assert " ".join(cue.text for cue in cues) == text
    assert max(cue.end - cue.start for cue in cues) == 15


def test_a_models_folder_that_cannot_be_written_is_named(tmp_path):
    (tmp_path / "a-file").touch()
    with pytest.raises(VideoLoopError, match=r"Cannot store Whisper tiny in .*a-file"):
        model_folder("tiny", tmp_path / "a-file" / "models")


@pytest.mark.weights
def test_the_conversion_equals_the_official_converters(tmp_path):
    pytest.importorskip("torch")
    pytest.importorskip("transformers")
    from ctranslate2.converters import TransformersConverter

    ours = model_folder("tiny", tmp_path)
    official = tmp_path / "official"
    TransformersConverter("openai/whisper-tiny").convert(str(official), quantization="float16")
    for file in ("model.bin", "vocabulary.json"):
        assert (ours / file).read_bytes() == (official / file).read_bytes(), file


@pytest.mark.weights
def test_converting_and_loading_show_their_own_progress_and_happen_once(tmp_path):
    shown = []
    for _ in range(2):
        load_whisper("tiny", tmp_path, lambda *step: shown.append(step))
    stages = [activity for activity, _ in groupby(step[0] for step in shown if "Download" not in step[0])]
    assert stages == ["Loading Whisper tiny", "Converting Whisper tiny", "Loading Whisper tiny"]
    fractions = [fraction for activity, fraction in shown if activity == "Converting Whisper tiny"]
    assert (fractions[0], fractions[-1]) == (0, 1) and fractions == sorted(fractions) and len(fractions) > 5
    assert shown.count(("Loading Whisper tiny", 0)) == 1


@pytest.mark.weights
def test_a_damaged_model_is_converted_again(tmp_path):
    folder = model_folder("tiny", tmp_path)
    whole = (folder / "model.bin").read_bytes()
    (folder / "model.bin").write_bytes(whole[:-1000] + bytes(1000))
    assert (model_folder("tiny", tmp_path) / "model.bin").read_bytes() == whole
    (folder / "tokenizer.json").unlink()
    assert (model_folder("tiny", tmp_path) / "tokenizer.json").is_file()
    model_folder("tiny", tmp_path, lambda *step: pytest.fail("An intact model was converted again."))


LOADS_ON_BOTH_SIDES_OF_A_FORK = """
import os, pathlib, signal, sys
from videoloop.media.speech.whisper_models import load_whisper

parents = load_whisper("tiny", pathlib.Path(sys.argv[1]))
if child := os.fork():
    raise SystemExit(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
signal.alarm(60)
os._exit(load_whisper("tiny", pathlib.Path(sys.argv[1])) is parents)
"""


@pytest.mark.weights
@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux forks by default")
def test_a_forked_child_loads_a_model_of_its_own(tmp_path):
    assert subprocess.run([sys.executable, "-c", LOADS_ON_BOTH_SIDES_OF_A_FORK, tmp_path]).returncode == 0
