"""Which device each model gets. The GPUs are simulated."""

import os
import runpy
import sys
from types import SimpleNamespace

import pytest

from videoloop.errors import VideoLoopError
from videoloop.media.speech import whisper_models
from videoloop.media.speech.whisper import Whisper
from videoloop.media.speech.whisper_models import chosen_model, whisper_placement
from videoloop.utils import devices
from videoloop.utils.devices import Placement


@pytest.fixture
def libraries(monkeypatch):
    """Those that load, on a machine with an NVIDIA GPU."""
    present = {whisper_models._DRIVER}
    monkeypatch.setattr(whisper_models, "_loads", present.__contains__)
    monkeypatch.setattr(whisper_models, "files", lambda package: [])
    monkeypatch.setattr("ctranslate2.get_cuda_device_count", lambda: 1)
    return present


def test_whisper_finds_the_extras_cublas_or_says_that_it_is_missing(libraries, monkeypatch):
    assert ".[cuda]" in whisper_placement().problem and chosen_model("auto") == "small"

    libraries.add(installed := "/site/nvidia/cublas/lib/libcublas.so.12")
    file = SimpleNamespace(name="libcublas.so.12", locate=lambda: installed)
    monkeypatch.setattr(whisper_models, "files", lambda package: [file])
    assert (whisper_placement(), chosen_model("auto")) == (Placement("cuda"), "large-v3-turbo")

    monkeypatch.setenv("VIDEOLOOP_DEVICE", "cpu")
    assert (whisper_placement(), chosen_model("auto")) == (Placement("cpu"), "small")


@pytest.mark.parametrize(("variable", "value"), [("CUDA_PATH", "/toolkit"), ("PATH", "/other:/toolkit/bin")])
def test_on_windows_cublas_is_sought_where_ctranslate2_seeks_it(libraries, monkeypatch, variable, value):
    monkeypatch.setattr(whisper_models, "sys", SimpleNamespace(platform="win32"))
    libraries |= {"/toolkit/bin/cublas64_12.dll", "bin/cublas64_12.dll"}
    assert whisper_placement().device == "cpu"
    monkeypatch.setenv(variable, value)
    assert whisper_placement() == Placement("cuda")


@pytest.mark.parametrize("fails_in", ["loading", "hearing"])
def test_whisper_leaves_a_gpu_that_fails_unless_it_was_named(libraries, monkeypatch, tmp_path, fails_in):
    def work(stage, device):
        if (stage, device) == (fails_in, "cuda"):
            raise RuntimeError("CUDA failed with error out of memory")
        return device

    def load(folder, device, **options):
        tokenizer = SimpleNamespace(encode=lambda *_, **__: SimpleNamespace(ids=[]))
        return SimpleNamespace(device=work("loading", device), hf_tokenizer=tokenizer)

    def hear():
        return whisper_models._load(tmp_path).words(None, None, None)

    libraries.add("libcublas.so.12")
    monkeypatch.setattr("faster_whisper.WhisperModel", load)
    monkeypatch.setattr("videoloop.media.speech.whisper.by_language", lambda *_: [])
    monkeypatch.setattr(Whisper, "_hear", lambda self, *_: [work("hearing", self._model.device)])
    assert hear() == ["cpu"]
    monkeypatch.setenv("VIDEOLOOP_DEVICE", "cuda")
    with pytest.raises(
        VideoLoopError, match="Whisper cannot run on cuda: CUDA failed with error out of memory"
    ):
        hear()


@pytest.mark.parametrize(
    ("system", "before", "after"),
    [("win32", {}, "TRUE"), ("win32", {"KMP_DUPLICATE_LIB_OK": "0"}, "0"), ("linux", {}, None)],
)
def test_windows_may_load_two_copies_of_openmp(monkeypatch, system, before, after):
    with monkeypatch.context() as patch:
        patch.setattr(sys, "platform", system)
        patch.setattr(os, "environ", environment := dict(before))
        runpy.run_path(devices.__file__)
    assert environment.get("KMP_DUPLICATE_LIB_OK") == after
