"""Converting once. A shell script plays the converter, unless the test is about the real one."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from safetensors.numpy import save_file

from videoloop.errors import VideoLoopError
from videoloop.runtime import weights
from videoloop.utils.progress import silent

MODEL = weights.Weights("maker/model", "0123456789abcdef", 1500)

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs a shell")


@pytest.fixture
def converter(tmp_path, monkeypatch):
    """Takes what the script does. `$6` is the folder to fill."""
    save_file({"weight": np.ones(100)}, tmp_path / "model.safetensors")
    (tmp_path / "tokenizer.json").write_text("{}")
    monkeypatch.setattr(weights, "download", lambda *_, **__: [tmp_path / "model.safetensors"])
    monkeypatch.setattr("huggingface_hub.constants.HF_ASSETS_CACHE", str(tmp_path / "assets"))
    monkeypatch.setattr(sys, "executable", str(script := tmp_path / "converter"))

    def does(commands):
        script.write_text(f"#!/bin/sh\n{commands}\n")
        script.chmod(0o755)

    return does


def convert(progress=silent):
    return MODEL.converted("model-v1", "text:Meaning", progress)


def test_a_model_is_converted_once_with_progress_and_again_if_damaged(converter, tmp_path):
    converter(f'echo graph > "$6/model.onnx"; echo ran >> {tmp_path}/runs')
    seen = []
    with ThreadPoolExecutor() as pool:
        (folder,) = set(pool.map(convert, [lambda *step: seen.append(step)] * 3))
    assert sorted(path.name for path in folder.iterdir()) == ["model.onnx", "tokenizer.json"]
    assert seen[0][1] < 0.1 and seen[-1] == ("Converting maker/model", 1)
    assert (tmp_path / "runs").read_text().split() == ["ran"]
    (folder / "model.onnx").write_text("gr")
    assert (convert() / "model.onnx").read_text() == "graph\n"


@pytest.mark.parametrize(
    ("ending", "cause"), [("echo MemoryError >&2; exit 1", "MemoryError"), ("kill -9 $$", "killed")]
)
def test_a_conversion_that_fails_says_why_and_leaves_nothing_to_load(converter, ending, cause):
    converter(f'echo half > "$6/half.onnx"; echo chatter; {ending}')
    with pytest.raises(VideoLoopError, match=rf"Cannot convert maker/model \({cause}\)"):
        convert()
    converter('echo graph > "$6/model.onnx"')
    assert [path.name for path in convert().glob("*.onnx")] == ["model.onnx"]


def test_a_stop_ends_the_converter(converter):
    def stop(activity, fraction):
        if fraction:
            raise KeyboardInterrupt

    converter("cat")
    with pytest.raises(KeyboardInterrupt):
        convert(stop)


def test_a_folder_that_cannot_be_written_names_the_way_out(converter, tmp_path):
    (tmp_path / "assets").touch()
    with pytest.raises(VideoLoopError, match="HF_ASSETS_CACHE"):
        convert()


def test_weights_that_were_cut_short_are_fetched_again(converter, tmp_path, monkeypatch):
    whole, cut = tmp_path / "model.safetensors", tmp_path / "cut" / "model.safetensors"
    cut.parent.mkdir()
    cut.write_bytes(whole.read_bytes()[:-8])
    monkeypatch.setattr(weights, "download", lambda *_, revision, again=False: [whole if again else cut])
    assert MODEL.downloaded(silent) == tmp_path


@pytest.mark.weights
def test_the_real_converter_ends_with_its_parent(tmp_path):
    command = [sys.executable, "-m", "videoloop.runtime.export", "text:Meaning", tmp_path, tmp_path]
    ran = subprocess.run(command, input=b"", capture_output=True, check=False)
    assert (ran.returncode, ran.stderr) == (1, b"")
