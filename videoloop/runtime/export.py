"""Writes a definition out for ONNX Runtime, in 8 bits. As a program: DEFINITION SOURCE INTO."""

import os
import pkgutil
import re
import sys
import threading
from pathlib import Path
from typing import ClassVar

import torch
from torch import Tensor, nn

from videoloop.runtime.weights import GRAPH


class Definition(nn.Module):
    """A subclass takes the folder of the published weights, and its `forward` gives a tensor or a tuple."""

    dynamic: ClassVar[dict[str, dict[int, str]]] = {}
    """The axes of each input whose length varies."""
    coarse: ClassVar[str] = "(?!)"
    """Matches the linear layers that bear one scale for a whole token, which is quicker than one a block."""

    exact: ClassVar[str] = "(?!)"
    """Matches those that bear no rounding."""

    def example(self) -> dict[str, Tensor]:
        """Every input, in order. An axis that varies needs a length over 1."""
        raise NotImplementedError

    def export(self, into: Path) -> None:
        from onnxruntime.quantization.matmul_nbits_quantizer import MatMulNBitsQuantizer

        for name in [name for name, _ in self.named_modules()]:
            layer = self.get_submodule(name)
            if isinstance(layer, nn.Linear) and re.search(self.coarse, name):
                self.set_submodule(name, _ByToken(layer))
            elif isinstance(layer, nn.Embedding):  # A vocabulary can be most of a model.
                layer.half().register_forward_hook(lambda _, __, rows: rows.float())
        example = self.example()
        shapes = {name: self.dynamic.get(name) for name in example}
        program = torch.onnx.export(self, (), kwargs=example, dynamic_shapes=shapes, opset_version=23)
        assert program is not None
        model = program.model_proto
        exact = [node.name for node in model.graph.node if re.search(self.exact, str(node.metadata_props))]
        blocks = MatMulNBitsQuantizer(
            model, bits=8, block_size=128, is_symmetric=True, accuracy_level=4, nodes_to_exclude=exact
        )
        blocks.process()
        # Tensors in a file of their own are mapped, so most of a vocabulary is never read.
        blocks.model.save_model_to_file(str(into / GRAPH), use_external_data_format=True)


class _ByToken(nn.Module):
    """ONNX Runtime's quickest product. It rounds all tokens on one scale, so each is brought to one size."""

    def __init__(self, linear: nn.Linear) -> None:
        super().__init__()
        weight, self.bias = linear.weight.detach().T, linear.bias
        # Seven bits, since AVX2 adds two products in 16, and eight could overflow that.
        self.scales = nn.Buffer(weight.abs().amax(0).clamp_min(1e-12) / 63)
        self.weight = nn.Buffer((weight / self.scales).round().to(torch.int8).contiguous())

    def forward(self, state: Tensor) -> Tensor:
        size = state.abs().amax(-1, keepdim=True).clamp_min(1e-12)
        product = size * torch.onnx.ops.symbolic(
            "com.microsoft::DynamicQuantizeMatMul",
            (state / size, self.weight, self.scales),
            dtype=state.dtype,
            shape=(*state.shape[:-1], len(self.scales)),
            version=1,
        )
        return product if self.bias is None else product + self.bias


def load(definition: str, source: Path) -> Definition:
    import transformers

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    module: Definition = pkgutil.resolve_name(f"videoloop.runtime.definitions.{definition}")(source)
    return module.eval()


def _end_with_parent() -> None:
    """An orphan would write into the folder that the next process is converting."""
    os.read(0, 1)
    os._exit(1)


if __name__ == "__main__":
    threading.Thread(target=_end_with_parent, daemon=True).start()
    load(sys.argv[1], Path(sys.argv[2])).export(Path(sys.argv[3]))
