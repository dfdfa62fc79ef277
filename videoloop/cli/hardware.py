"""This machine's memory and GPU, and the open model that they suit."""

import platform
import subprocess
from dataclasses import dataclass
from typing import Self

import psutil

# Each reads images. The gigabytes hold its weights in Ollama, and a context of 32,000 tokens.
_MODELS = (("qwen3.5:9b", 10), ("qwen3.5:4b", 6), ("qwen3.5:2b", 4))
_APPLE_GPU_SHARE, _CPU_SHARE = 2 / 3, 1 / 2
"""Of the memory. The rest is for the system and for VideoLoop's own models."""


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


def _nvidia_gpus() -> list[tuple[int, str]]:
    """The driver's own tool sees them whichever libraries are installed."""
    command = ["nvidia-smi", "--query-gpu=memory.total,name", "--format=csv,noheader,nounits"]
    try:
        listed = subprocess.run(command, capture_output=True, text=True, check=True, timeout=10).stdout
    except (OSError, subprocess.SubprocessError):
        return []
    rows = (line.partition(", ") for line in listed.splitlines())
    return [(round(int(mebibytes) / 1024), name) for mebibytes, _, name in rows if mebibytes.isdigit()]
