"""Where a network runs. The GPUs are simulated."""

from types import SimpleNamespace

import numpy as np
import pytest

from videoloop.errors import VideoLoopError
from videoloop.runtime import networks
from videoloop.utils.devices import Placement
from videoloop.utils.progress import silent

torch = pytest.importorskip("torch")
from videoloop.runtime import gpu  # noqa: E402

TOO_OLD = "CUDA error: no kernel image is available for execution on the device\nFor debugging, consider…"


@pytest.fixture
def runner(tmp_path, monkeypatch):
    """On the CPU, it only says so."""
    monkeypatch.setattr(networks, "may_have_gpu", lambda: True)
    monkeypatch.setattr(networks, "open_session", lambda graph: SimpleNamespace(run=lambda *_: ["cpu"]))
    monkeypatch.setattr(gpu, "load", lambda *_: torch.nn.ReLU())
    weights = SimpleNamespace(downloaded=lambda *_: tmp_path, converted=lambda *_: tmp_path)
    return lambda uses_gpu=True: networks.Runner(networks.Network("relu", weights, "", uses_gpu), silent)


@pytest.mark.parametrize(
    ("wanted", "present", "device"),
    [
        ("", "cuda", "cuda"),
        ("auto", "mps", "mps"),
        (" CPU ", "cuda", "cpu"),
        ("mps", "mps", "mps"),
        ("", "", "cpu"),
    ],
)
def test_pytorch_takes_the_gpu_unless_told_not_to(monkeypatch, wanted, present, device):
    monkeypatch.setenv("VIDEOLOOP_DEVICE", wanted)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: present == "cuda")
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: present == "mps")
    monkeypatch.setattr(torch, "ones", lambda *size, device: torch.zeros(size))
    assert gpu.torch_placement() == Placement(device)


def test_only_a_large_network_goes_to_the_gpu(runner, monkeypatch):
    monkeypatch.setattr(gpu, "torch_placement", lambda: Placement("cpu:0"))
    assert runner()(input=np.array([-1.0, 3.0]))[0].tolist() == [0, 3]
    assert runner(uses_gpu=False)() == ["cpu"]


def test_a_gpu_that_cannot_compute_is_passed_over_unless_it_was_named(runner, monkeypatch):
    def fail(*size, device):
        raise RuntimeError(TOO_OLD)

    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: False)
    monkeypatch.setattr(torch, "ones", fail)
    assert runner()() == ["cpu"]
    for wanted, reason in ("cuda", "on the device. Set VIDEOLOOP_DEVICE"), ("mps", "finds no such GPU"):
        monkeypatch.setenv("VIDEOLOOP_DEVICE", wanted)
        with pytest.raises(VideoLoopError, match=f"cannot run on {wanted}: .*{reason}"):
            runner()


def test_a_pass_that_fails_on_the_gpu_is_run_again_on_the_cpu(runner, monkeypatch):
    """Nothing can be copied back from the `meta` device."""
    monkeypatch.setattr(gpu, "torch_placement", lambda: Placement("meta"))
    assert runner()(input=np.ones(2)) == ["cpu"]
    monkeypatch.setenv("VIDEOLOOP_DEVICE", "cuda")
    with pytest.raises(VideoLoopError, match="cannot run on cuda"):
        runner()(input=np.ones(2))
