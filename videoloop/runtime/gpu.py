"""Runs a definition in torch, on an NVIDIA or Apple GPU."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from numpy.typing import NDArray

from videoloop.runtime.export import load
from videoloop.utils.devices import Placement, first_line, give_up_gpu, wanted_device


def torch_placement() -> Placement:
    wanted = wanted_device()
    present = {"cuda": torch.cuda, "mps": torch.backends.mps}
    device = next(
        (name for name in present if wanted in ("auto", name) and present[name].is_available()), None
    )
    if device is None:
        return Placement(
            "cpu", f"PyTorch {torch.__version__} finds no such GPU" if wanted in present else None
        )
    try:
        # A GPU counts as available even when it is full, or too old for this build.
        square = torch.ones(2, 2, device=device)
        (square @ square).cpu()
    except RuntimeError as error:
        return Placement("cpu", first_line(error))
    return Placement(device)


def on_gpu(definition: str, source: Path) -> Callable[..., list[NDArray[Any]]] | None:
    """None if the CPU is to run it."""
    placement = torch_placement()
    if placement.problem:
        give_up_gpu("PyTorch", placement.problem)
    if (device := placement.device) == "cpu":
        return None
    try:
        module = load(definition, source).to(device)
    except RuntimeError as error:
        give_up_gpu("PyTorch", error)
        return None

    @torch.inference_mode()
    def run(**inputs: NDArray[Any]) -> list[NDArray[Any]]:
        results = module(**{name: torch.tensor(array, device=device) for name, array in inputs.items()})
        return [result.cpu().numpy() for result in (results if isinstance(results, tuple) else [results])]

    return run
