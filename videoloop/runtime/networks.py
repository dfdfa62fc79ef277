"""A network as a function of arrays: its converted copy in ONNX Runtime, or its definition on a GPU."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from videoloop.runtime.weights import GRAPH, Weights
from videoloop.utils.devices import give_up_gpu, may_have_gpu
from videoloop.utils.progress import Progress, silent
from videoloop.utils.threads import per_process

Arrays = list[NDArray[Any]]

_opened: Callable[[], dict["Network", "Runner"]] = per_process(dict)


@dataclass(frozen=True)
class Network:
    name: str
    """Of its converted copy. Raise the version in it when the definition changes."""
    weights: Weights
    definition: str
    """As in `siglip:Images`, under `videoloop.runtime.definitions`."""
    uses_gpu: bool = False
    """Starting torch takes seconds, which a small network never earns back."""

    def converted(self, progress: Progress) -> Path:
        return self.weights.converted(self.name, self.definition, progress)

    def open(self, progress: Progress = silent) -> "Runner":
        """Once a process."""
        return _opened().get(self) or _opened().setdefault(self, Runner(self, progress))


class Runner:
    """Takes the arguments of the definition's `forward`, by name, and gives its results as a list."""

    folder: Path
    """Has the weights' `files`."""

    def __init__(self, network: Network, progress: Progress) -> None:
        self._network = network
        self._on_gpu: Callable[..., Arrays] | None = None
        if may_have_gpu() and network.uses_gpu:
            from videoloop.runtime.gpu import on_gpu

            self.folder = network.weights.downloaded(progress)
            self._on_gpu = on_gpu(network.definition, self.folder)
        if not self._on_gpu:
            self._open_on_cpu(progress)

    def __call__(self, **inputs: NDArray[Any]) -> Arrays:
        if self._on_gpu:
            try:
                return self._on_gpu(**inputs)
            except RuntimeError as error:  # A GPU can fill up at any time.
                give_up_gpu("PyTorch", error)
            self._open_on_cpu(silent)
            self._on_gpu = None
        return list(self._session.run(None, inputs))

    def _open_on_cpu(self, progress: Progress) -> None:
        self.folder = self._network.converted(progress)
        self._session = open_session(self.folder / GRAPH)


def open_session(graph: Path, options: Any = None) -> Any:
    import onnxruntime

    options = options or onnxruntime.SessionOptions()
    options.log_severity_level = 4
    # Dask sets this variable so that its workers do not fight over the cores.
    threads = os.environ.get("OMP_NUM_THREADS", "")
    options.intra_op_num_threads = int(threads) if threads.isdecimal() else 0
    # Idle threads that spin take the cores from other runs.
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    return onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])
