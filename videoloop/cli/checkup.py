"""Whether this machine is ready, found without calling a hosted provider or downloading anything."""

import os
import platform
import shutil
import subprocess
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from importlib.util import find_spec
from typing import Literal, Self

import psutil

from videoloop.errors import VideoLoopError
from videoloop.index import has_encoders
from videoloop.media.speech.recognisers import uses_parakeet
from videoloop.media.speech.whisper_models import chosen_model, whisper_placement
from videoloop.models.factory import choose_models, default_model
from videoloop.models.limits import describe, model_warnings, within_limits
from videoloop.models.providers import PROVIDERS, checked_url
from videoloop.runs.store import Home
from videoloop.sandbox import find_sandbox
from videoloop.settings import LOCAL, Settings
from videoloop.utils.devices import VARIABLE, wanted_device
from videoloop.utils.redaction import redact

Status = Literal["ok", "warning", "error"]

GIGABYTE = 10**9
# The local models' weights and converted copies, and room for runs.
COMFORTABLE_GIGABYTES = 18

_PLACES = {"cpu": "the CPU", "cuda": "the NVIDIA GPU", "mps": "Apple's GPU"}
_INSTALL_TORCH = "Install the build of PyTorch that pytorch.org gives for this system, and a recent driver."
# Each reads images. The gigabytes hold its weights in Ollama, and a context of 32,000 tokens.
_MODELS = (("qwen3.5:9b", 10), ("qwen3.5:4b", 6), ("qwen3.5:2b", 4))
_APPLE_GPU_SHARE, _CPU_SHARE = 2 / 3, 1 / 2
"""Of the memory. The rest is for the system and for VideoLoop's own models."""


@dataclass(frozen=True)
class Check:
    name: str
    status: Status
    detail: str
    fix: str | None = None


@dataclass(frozen=True)
class Hardware:
    gigabytes: float
    gpu: str | None = None
    gpu_gigabytes: float = 0

    @classmethod
    def here(cls) -> Self:
        memory = round(psutil.virtual_memory().total / 2**30)
        if (platform.system(), platform.machine()) == ("Darwin", "arm64"):
            return cls(memory, "Apple's GPU", memory * _APPLE_GPU_SHARE)
        gigabytes, name = max(_nvidia_gpus(), default=(0, None))
        return cls(memory, name, gigabytes)

    def __str__(self) -> str:
        gpu = f"{self.gpu} with {self.gpu_gigabytes:.0f} GB" if self.gpu else "no NVIDIA or Apple GPU"
        return f"This machine has {self.gigabytes:.0f} GB of memory and {gpu}."

    def model_for_gpu(self) -> str | None:
        return next((name for name, needs in _MODELS if needs <= self.gpu_gigabytes), None)

    def model_for_cpu(self) -> str | None:
        """The largest is too slow there, whatever the memory."""
        return next((name for name, needs in _MODELS[1:] if needs <= self.gigabytes * _CPU_SHARE), None)


def checkup(home: Home, settings: Settings, base_url: str | None) -> list[Check]:
    hardware = Hardware.here()
    is_named = settings.model or base_url or os.environ.get("VIDEOLOOP_MODEL", "").strip()
    checks = {
        "keys": _keys,
        "models": (lambda: _named_model(settings, base_url)) if is_named else _models,
        "devices": lambda: _devices(hardware),
        "ollama": lambda: _recommendation(hardware),
        "sandbox": _sandbox,
        "speech": _speech,
        "disk": lambda: _disk(home),
    }
    return [_tried(name, check) for name, check in checks.items()]


def _tried(name: str, check: Callable[[], Check]) -> Check:
    """One bad setting must not hide the other checks."""
    try:
        return check()
    except VideoLoopError as error:
        return Check(name, "error", redact(str(error)))


def _keys() -> Check:
    found = [name for name, provider in PROVIDERS.items() if provider.key()]
    if not found:
        fix = "Set GOOGLE_API_KEY, OPENAI_API_KEY or another provider's key to use a frontier model."
        return Check("keys", "warning", "None is set.", fix)
    installs = [
        f"For {name}, run: pip install {package}" for name in found if (package := _missing_package(name))
    ]
    status: Status = "warning" if len(installs) == len(found) else "ok"
    return Check("keys", status, f"Set for {' and '.join(found)}; not tried.", ". ".join(installs) or None)


def _missing_package(provider: str) -> str | None:
    module = PROVIDERS[provider].module
    return module.replace("_", "-") if module and not find_spec(module) else None


def _models() -> Check:
    default = default_model()
    if has_encoders():
        return Check("models", "ok", f"The default is {default}. The embedded model is installed.")
    detail = f"The default is {default}. The embedded model is not installed."
    fix = 'For it, run: pip install ".[local]"'
    if default != LOCAL:
        return Check("models", "ok", detail, fix)
    for name, provider in PROVIDERS.items():
        if (provider.key() or provider.is_free) and not _missing_package(name):
            return Check("models", "warning", detail, f"Name a model, as in --model {name}:NAME. {fix}")
    return Check("models", "error", detail, fix)


def _named_model(settings: Settings, base_url: str | None) -> Check:
    """By the checks that a run makes, and by what a local server says of the model."""
    settings, servers = choose_models(settings, None, None, base_url and checked_url(base_url), {})
    spec = str(settings.model)
    if spec == LOCAL:
        return Check("models", "ok", "The embedded model is installed.")
    if not (served := describe(spec, servers.get(spec.partition(":")[0]))):
        return Check("models", "ok", f"{spec} is set up. It was not called.")
    detail = f"{served.kind} has {spec}."
    if served.context_tokens:
        detail += f" A call can take {within_limits(settings, servers).context_tokens:,} tokens."
    if served.has_vision is not False:
        detail += " It takes images." if served.has_vision else " The server does not say if it takes images."
    problems = " ".join(model_warnings(settings, servers, has_picture=True))
    return Check("models", "warning" if problems else "ok", detail, problems or None)


def _devices(hardware: Hardware) -> Check:
    """Of every local model but Whisper."""
    wanted = wanted_device()
    if not has_encoders():
        return Check("devices", "ok", "Speakers are told apart on the CPU.")
    try:
        from videoloop.runtime.gpu import torch_placement
    except (ImportError, OSError) as error:
        return Check("devices", "warning", f"PyTorch does not load: {error}", _INSTALL_TORCH)
    placement = torch_placement()
    detail = (
        f"The models that see pictures run on {_PLACES[placement.device]}. "
        "Those for words, text on screen and speakers always run on the CPU."
    )
    if placement.problem:
        return _off_the_gpu("devices", "PyTorch", detail, placement.problem)
    if wanted == "auto" and hardware.gpu and placement.device == "cpu":
        return Check("devices", "warning", f"{detail} PyTorch does not see {hardware.gpu}.", _INSTALL_TORCH)
    return Check("devices", "ok", detail)


def _off_the_gpu(name: str, model: str, detail: str, problem: str) -> Check:
    if (wanted := wanted_device()) == "auto":
        return Check(name, "warning", f"{detail} The GPU cannot be used: {problem}.")
    return Check(
        name, "error", f"{model} cannot run on {wanted}: {problem}.", f"Set {VARIABLE} to auto or cpu."
    )


def _recommendation(hardware: Hardware) -> Check:
    if model := hardware.model_for_gpu():
        detail = f"{hardware} It suits the open model {model}."
    elif model := hardware.model_for_cpu():
        detail = f"{hardware} It can run the open model {model}, at minutes a question."
    else:
        return Check("ollama", "ok", f"{hardware} That is too little for a capable open model.")
    return Check(
        "ollama", "ok", f"{detail} Run `ollama pull {model}`, and set VIDEOLOOP_MODEL=ollama:{model}."
    )


def _sandbox() -> Check:
    try:
        return Check("sandbox", "ok", f"{find_sandbox().name} passed its isolation self-test.")
    except VideoLoopError as reason:
        return Check("sandbox", "warning", "The execute tool is withheld.", str(reason))


def _speech() -> Check:
    try:
        import faster_whisper  # noqa: F401
    except (ImportError, OSError) as error:
        fix = "Give --subtitles, or run: pip install --force-reinstall faster-whisper ctranslate2"
        return Check("speech", "warning", f"faster-whisper does not load: {error}", fix)
    placement = whisper_placement()
    detail = f"Whisper {chosen_model('auto')} on {_PLACES[placement.device]}, fetched when first needed."
    if uses_parakeet("auto", None):
        detail = f"Parakeet (2.5 GB) for 25 European languages. For others, {detail}"
    if placement.problem:
        return _off_the_gpu("speech", "Whisper", detail, placement.problem)
    return Check("speech", "ok", detail)


def _disk(home: Home) -> Check:
    try:
        home.path.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=home.path).close()
    except OSError as error:
        return Check(
            "disk", "error", f"Cannot write to {home.path}: {error.strerror}.", "Set VIDEOLOOP_HOME."
        )
    free = shutil.disk_usage(home.path).free / GIGABYTE
    detail = f"{free:.1f} GB free at {home.path}."
    if free < COMFORTABLE_GIGABYTES:
        return Check(
            "disk", "warning", detail, "Run `videoloop remove --finished --cache`, or set VIDEOLOOP_HOME."
        )
    return Check("disk", "ok", detail)


def _nvidia_gpus() -> list[tuple[int, str]]:
    """The driver's own tool sees them whichever libraries are installed."""
    command = ["nvidia-smi", "--query-gpu=memory.total,name", "--format=csv,noheader,nounits"]
    try:
        listed = subprocess.run(command, capture_output=True, text=True, check=True, timeout=10).stdout
    except (OSError, subprocess.SubprocessError):
        return []
    rows = (line.partition(", ") for line in listed.splitlines())
    return [(round(int(mebibytes) / 1024), name) for mebibytes, _, name in rows if mebibytes.isdigit()]
