"""Turns the published weights of CAM++ (Wang et al., 2023) into an ONNX model, without PyTorch."""

import itertools
import pickle
import zipfile
from collections import OrderedDict
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper

Weights = dict[str, NDArray[Any]]

_DILATIONS = (1, 2, 2)
_OPSET, _IR_VERSION = 17, 8


def read_checkpoint(path: Path) -> Weights:
    """A PyTorch checkpoint is a pickle. This builds arrays from it, and nothing else that it may name."""
    with zipfile.ZipFile(path) as archive:
        folder = archive.namelist()[0].partition("/")[0]
        known: dict[str, object] = {
            "OrderedDict": OrderedDict,
            "FloatStorage": "<f4",
            "LongStorage": "<i8",
            "_rebuild_tensor_v2": lambda stored, offset, shape, *_: stored[offset:].reshape(shape),
        }

        class Reader(pickle.Unpickler):
            def find_class(self, module: str, name: str) -> Any:
                return known[name]

            def persistent_load(self, storage: Any) -> NDArray[Any]:
                _, kind, key, *_ = storage
                return np.frombuffer(archive.read(f"{folder}/data/{key}"), kind)

        with archive.open(f"{folder}/data.pkl") as file:
            return dict(Reader(file).load())


def to_onnx(weights: Weights) -> bytes:
    """From `features` (excerpts, bands, frames) to `voices` (excerpts, dimensions).

    It is exact for up to two seconds, within which the network's two spans of context are the same.
    """
    graph = _Graph(weights)
    state = graph.conv("xvector.tdnn.linear", _front(graph, "features"), strides=[2])
    state = graph.rectified("xvector.tdnn.nonlinear.batchnorm", state)
    for block, dilation in enumerate(_DILATIONS, 1):
        layers = (f"xvector.block{block}.tdnnd{number}" for number in itertools.count(1))
        for layer in itertools.takewhile(lambda name: f"{name}.linear1.weight" in weights, layers):
            state = graph.add("Concat", state, _masked_layer(graph, layer, state, dilation), axis=1)
        state = graph.rectified(f"xvector.transit{block}.nonlinear.batchnorm", state)
        state = graph.conv(f"xvector.transit{block}.linear", state)
    state = _statistics(graph, graph.rectified("xvector.out_nonlinear.batchnorm", state))
    state = graph.norm("xvector.dense.nonlinear.batchnorm", graph.conv("xvector.dense.linear", state))
    graph.nodes.append(helper.make_node("Flatten", [state], ["voices"]))
    features = helper.make_tensor_value_info("features", TensorProto.FLOAT, ["excerpts", "bands", "frames"])
    voices = helper.make_tensor_value_info("voices", TensorProto.FLOAT, ["excerpts", "dimensions"])
    whole = helper.make_graph(graph.nodes, "CAM++", [features], [voices], graph.constants)
    model = helper.make_model(whole, opset_imports=[helper.make_opsetid("", _OPSET)], ir_version=_IR_VERSION)
    return bytes(model.SerializeToString())


class _Graph:
    """Each method adds operations, and returns the name of their result."""

    def __init__(self, weights: Weights) -> None:
        self.nodes: list[Any] = []
        self.constants: list[Any] = []
        self._weights = weights

    def add(self, operation: str, *inputs: str | NDArray[Any], **attributes: Any) -> str:
        names = [each if isinstance(each, str) else self._constant(each) for each in inputs]
        self.nodes.append(helper.make_node(operation, names, [name := f"n{len(self.nodes)}"], **attributes))
        return name

    def conv(self, name: str, state: str, dilation: int = 1, **attributes: Any) -> str:
        learned = [self._weights[key] for key in (f"{name}.weight", f"{name}.bias") if key in self._weights]
        kernel = learned[0].shape[2:]
        pads = [size // 2 * dilation for size in kernel] * 2
        return self.add("Conv", state, *learned, pads=pads, dilations=[dilation] * len(kernel), **attributes)

    def norm(self, name: str, state: str) -> str:
        mean, variance = self._weights[f"{name}.running_mean"], self._weights[f"{name}.running_var"]
        scale = self._weights.get(f"{name}.weight", np.ones_like(mean))
        shift = self._weights.get(f"{name}.bias", np.zeros_like(mean))
        return self.add("BatchNormalization", state, scale, shift, mean, variance)

    def rectified(self, norm: str, state: str) -> str:
        return self.add("Relu", self.norm(norm, state))

    def mean(self, state: str) -> str:
        return self.add("ReduceMean", state, axes=[2])

    def _constant(self, value: NDArray[Any]) -> str:
        self.constants.append(numpy_helper.from_array(value, name := f"c{len(self.constants)}"))
        return name


def _front(graph: _Graph, features: str) -> str:
    """Residual blocks over bands and time, which leave an eighth of the bands."""
    state = graph.rectified(
        "head.bn1", graph.conv("head.conv1", graph.add("Unsqueeze", features, np.array([1])))
    )
    for stage, stride in itertools.product((1, 2), (2, 1)):
        block, strides = f"head.layer{stage}.{2 - stride}", [stride, 1]
        inner = graph.rectified(f"{block}.bn1", graph.conv(f"{block}.conv1", state, strides=strides))
        inner = graph.norm(f"{block}.bn2", graph.conv(f"{block}.conv2", inner))
        if stride > 1:
            state = graph.norm(
                f"{block}.shortcut.1", graph.conv(f"{block}.shortcut.0", state, strides=strides)
            )
        state = graph.add("Relu", graph.add("Add", inner, state))
    state = graph.rectified("head.bn2", graph.conv("head.conv2", state, strides=[2, 1]))
    frames = graph.add("Shape", state, start=3)
    return graph.add("Reshape", state, graph.add("Concat", np.array([0, -1]), frames, axis=0))


def _masked_layer(graph: _Graph, layer: str, state: str, dilation: int) -> str:
    state = graph.conv(f"{layer}.linear1", graph.rectified(f"{layer}.nonlinear1.batchnorm", state))
    state = graph.rectified(f"{layer}.nonlinear2.batchnorm", state)
    mean = graph.mean(state)
    context = graph.add("Relu", graph.conv(f"{layer}.cam_layer.linear1", graph.add("Add", mean, mean)))
    mask = graph.add("Sigmoid", graph.conv(f"{layer}.cam_layer.linear2", context))
    return graph.add("Mul", graph.conv(f"{layer}.cam_layer.linear_local", state, dilation), mask)


def _statistics(graph: _Graph, state: str) -> str:
    """Each channel's mean and sample standard deviation over time."""
    mean = graph.mean(state)
    squares = graph.add("ReduceSumSquare", graph.add("Sub", state, mean), axes=[2])
    frames = graph.add("Cast", graph.add("Shape", state, start=2), to=TensorProto.FLOAT)
    variance = graph.add("Div", squares, graph.add("Sub", frames, np.ones(1, np.float32)))
    return graph.add("Concat", mean, graph.add("Sqrt", variance), axis=1)
