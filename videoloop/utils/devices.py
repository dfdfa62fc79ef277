"""What all the models that run in this process share: the choice of a device, and turns on it."""

import ctypes
import logging
import os
import platform
import sys
import threading
from dataclasses import dataclass

from videoloop.errors import InputError, VideoLoopError
from videoloop.utils.threads import per_process

VARIABLE = "VIDEOLOOP_DEVICE"
_DEVICES = ("auto", "cpu", "cuda", "mps")

log = logging.getLogger(__name__)

one_at_a_time = per_process(threading.RLock)
"""One pass already uses every core, and two threads on Apple's GPU can abort the process."""

# CTranslate2's idle threads would spin, and take the cores from other runs. OpenMP has no other switch.
os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")

if sys.platform == "win32":
    # PyTorch and CTranslate2 each ship Intel's OpenMP there, and the second to start would end the process.
    os.environ.setdefault("KMP_DUPLICATE_LIB_OK", "TRUE")


@dataclass(frozen=True)
class Placement:
    device: str
    problem: str | None = None
    """Why a GPU that is there, or that was asked for, is not used."""


def wanted_device() -> str:
    name = os.environ.get(VARIABLE, "").strip().lower() or "auto"
    if name not in _DEVICES:
        raise InputError(f"{VARIABLE} is {name!r}. Set it to one of {', '.join(_DEVICES)}.")
    return name


def may_have_gpu() -> bool:
    """Whether to ask torch, which takes seconds to start."""
    if (wanted := wanted_device()) != "auto":
        return wanted != "cpu"
    try:
        return bool(ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1"))
    except OSError:
        return (platform.system(), platform.machine()) == ("Darwin", "arm64")


def give_up_gpu(model: str, problem: object) -> None:
    """Returns if the model may go on with the CPU, which it may unless the user has named a GPU."""
    reason = first_line(problem)
    if (wanted := wanted_device()) != "auto":
        raise VideoLoopError(f"{model} cannot run on {wanted}: {reason}. Set {VARIABLE} to auto or cpu.")
    log.warning("%s runs on the CPU: %s.", model, reason)


def first_line(problem: object) -> str:
    """CUDA's errors go on with advice for programmers."""
    return str(problem).strip().partition("\n")[0].rstrip(".")
