"""What `doctor` says of a machine, whose GPU and memory are simulated."""

import json
from types import SimpleNamespace

import pytest
from click.testing import CliRunner

from support.provider import SPECS
from videoloop.cli import checkup, main
from videoloop.utils.devices import Placement


@pytest.fixture(autouse=True)
def machine(monkeypatch, tmp_path):
    """`gpus` is what nvidia-smi prints."""
    monkeypatch.setenv("VIDEOLOOP_SANDBOX", "off")
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr("videoloop.runtime.gpu.torch_placement", lambda: Placement("cpu"))
    monkeypatch.setattr(checkup, "whisper_placement", lambda: Placement("cpu"))

    def become(gigabytes, gpus="", system=("Linux", "x86_64")):
        monkeypatch.setattr("psutil.virtual_memory", lambda: SimpleNamespace(total=gigabytes * 2**30))
        monkeypatch.setattr(
            checkup, "platform", SimpleNamespace(system=lambda: system[0], machine=lambda: system[1])
        )
        if gpus:
            (tmp_path / "nvidia-smi").write_text(f"#!/bin/sh\necho '{gpus}'\n")
            (tmp_path / "nvidia-smi").chmod(0o755)

    become(16)
    return become


def doctor(*flags):
    ran = CliRunner().invoke(main, ["doctor", "--json", *flags])
    checks = {check["name"]: SimpleNamespace(**check) for check in json.loads(ran.stdout)["checks"]}
    assert ran.exit_code == any(check.status == "error" for check in checks.values())
    return checks


def test_each_problem_has_a_fix(monkeypatch, tmp_path):
    (tmp_path / "file").touch()
    monkeypatch.setenv("VIDEOLOOP_HOME", str(tmp_path / "file"))
    assert [(check.name, check.status, bool(check.fix)) for check in doctor().values()] == [
        ("keys", "warning", True),
        ("models", "ok", False),
        ("devices", "ok", False),
        ("ollama", "ok", False),
        ("sandbox", "warning", True),
        ("speech", "ok", False),
        ("disk", "error", True),
    ]


@pytest.mark.parametrize(
    ("given", "advice"),
    [
        ((4,), "too little"),
        ((8,), "qwen3.5:2b, at minutes"),
        ((128,), "qwen3.5:4b, at minutes"),
        ((16, "2048, GeForce GT 1030"), "qwen3.5:4b, at minutes"),
        ((16, "[N/A], NVIDIA GB10"), "qwen3.5:4b, at minutes"),
        ((16, "8188, RTX 4060"), "RTX 4060 with 8 GB. It suits the open model qwen3.5:4b."),
        ((16, "4096, GTX 1650\n24564, RTX 4090"), "VIDEOLOOP_MODEL=ollama:qwen3.5:9b"),
        ((8, "", ("Darwin", "arm64")), "suits the open model qwen3.5:2b."),
        ((16, "", ("Darwin", "arm64")), "suits the open model qwen3.5:9b."),
    ],
)
def test_the_model_that_is_recommended_fits_the_machine(machine, given, advice):
    machine(*given)
    assert advice in doctor()["ollama"].detail


def test_a_gpu_that_a_model_does_not_get_is_a_warning_with_its_cause(machine, monkeypatch):
    machine(16, "8188, RTX 4060")
    monkeypatch.setattr(checkup, "whisper_placement", lambda: Placement("cpu", "cuBLAS 12 is missing"))
    checks = doctor()
    assert (checks["devices"].status, checks["speech"].status) == ("warning", "warning")
    assert "does not see RTX 4060" in checks["devices"].detail and "pytorch.org" in checks["devices"].fix
    assert "on the CPU" in checks["speech"].detail and "cuBLAS 12 is missing" in checks["speech"].detail

    monkeypatch.setenv("VIDEOLOOP_DEVICE", "cuda")
    monkeypatch.setattr("videoloop.runtime.gpu.torch_placement", lambda: Placement("cuda"))
    checks = doctor()
    assert (checks["devices"].status, checks["speech"].status) == ("ok", "error")
    assert "see pictures run on the NVIDIA GPU" in checks["devices"].detail


def test_a_bad_setting_hides_no_other_check(monkeypatch):
    monkeypatch.setenv("VIDEOLOOP_DEVICE", "gpu")
    monkeypatch.setenv("VIDEOLOOP_MODEL", "qwen")
    checks = doctor()
    assert "VIDEOLOOP_MODEL" in checks["models"].detail
    assert "VIDEOLOOP_DEVICE is 'gpu'" in checks["devices"].detail and checks["disk"].status != "error"


def shown(context=16_384, capabilities=("completion", "vision")):
    facts = {"general.architecture": "llama", "llama.context_length": context}
    return {"/api/show": {"model_info": facts, "capabilities": capabilities}}


@pytest.mark.parametrize(
    ("about", "status", "words"),
    [
        (shown(), "ok", "Ollama has ollama:tiny. A call can take 16,384 tokens. It takes images."),
        (shown(capabilities=[]), "ok", "does not say if it takes images"),
        (shown(capabilities=["completion"]), "warning", "cannot see"),
        (shown(context=2048), "error", "a context of 2,048 tokens"),
        ({}, "error", "ollama pull tiny"),
    ],
)
def test_the_named_server_is_asked_about_the_named_model(provider, monkeypatch, about, status, words):
    provider.about = about
    monkeypatch.setattr("videoloop.models.limits._known", {})
    by_flags = doctor("--model", "ollama:tiny", "--base-url", provider.url)["models"]
    assert by_flags.status == status and words in f"{by_flags.detail} {by_flags.fix}"

    monkeypatch.setenv("VIDEOLOOP_MODEL", "ollama:tiny")
    monkeypatch.setenv("OLLAMA_HOST", provider.url)
    assert doctor()["models"] == by_flags


def test_no_server_is_asked_that_was_not_named(monkeypatch):
    monkeypatch.setattr("socket.socket.connect", lambda _, address: pytest.fail(f"It called {address}."))
    assert doctor()["models"].status == "ok"
    assert "OPENAI_API_KEY" in doctor("--model", SPECS["openai"])["models"].detail
    assert "needs the name of a model" in doctor("--base-url", "http://127.0.0.1:1")["models"].detail

    monkeypatch.setenv("OPENAI_API_KEY", "key-0123456789")
    assert "It was not called." in doctor("--model", SPECS["openai"])["models"].detail
