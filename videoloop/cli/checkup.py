"""Whether this machine is ready, found without calling a provider or downloading anything."""

import shutil
import tempfile
from dataclasses import dataclass
from importlib.util import find_spec
from typing import Literal

from videoloop.errors import VideoLoopError
from videoloop.index import has_encoders
from videoloop.media.speech.whisper_models import chosen_model, gpu_is_usable
from videoloop.models.factory import default_model
from videoloop.models.providers import PROVIDERS
from videoloop.runs.store import Home
from videoloop.sandbox import find_sandbox
from videoloop.settings import LOCAL

Status = Literal["ok", "warning", "error"]

GIGABYTE = 10**9
# Weights for the embedded model and Whisper, and room for runs.
COMFORTABLE_GIGABYTES = 5


@dataclass(frozen=True)
class Check:
    name: str
    status: Status
    detail: str
    fix: str | None = None


def checkup(home: Home) -> list[Check]:
    return [_keys(), _models(), _sandbox(), _speech(), _disk(home)]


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
    device = "GPU" if gpu_is_usable() else "CPU"
    model = chosen_model("auto")
    return Check("speech", "ok", f"Whisper {model} on the {device}, fetched when first needed.")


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
