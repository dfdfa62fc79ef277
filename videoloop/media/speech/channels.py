"""Mixes any number of channels into one, so that a voice on any of them is heard.

FFmpeg's own mix goes by the layout: it refuses some, drops channels of others, and lets opposite ones cancel.
"""

from collections.abc import Sequence
from typing import Any

import av
import numpy as np
from numpy.typing import NDArray

_SAMPLE_TYPES = {"u8": "u1", "s16": "i2", "s32": "i4", "s64": "i8", "flt": "f4", "dbl": "f8"}
_OPPOSED = -0.3
"""The correlation below which one channel is taken for another's inverse."""
_FADE = 256
"""Samples over which one block's weights give way to the next's, since a jump would click."""
_TINY = 1e-12


class Mixer:
    """Takes consecutive blocks of frames that share a format."""

    def __init__(self) -> None:
        self._weights: NDArray[np.float32] | None = None

    def mix(self, frames: Sequence[av.AudioFrame]) -> av.AudioFrame:
        channels = _channels(frames)
        weights = _weights(channels)
        mono = weights @ channels
        if self._weights is not None:
            head = channels[:, :_FADE]
            mono[:_FADE] += (self._weights - weights) @ head * np.linspace(1, 0, head.shape[1])
        self._weights = weights
        mixed = av.AudioFrame.from_ndarray(mono[None], format="fltp", layout="mono")
        mixed.sample_rate = frames[0].sample_rate
        return mixed


def _channels(frames: Sequence[av.AudioFrame]) -> NDArray[np.float32]:
    """A row for each channel, with full scale at 1."""
    form, count = frames[0].format, frames[0].layout.nb_channels
    kind = np.dtype(_SAMPLE_TYPES[form.packed.name])
    width = 1 if form.is_planar else count
    pieces = [[_stored(plane, kind, f.samples * width) for plane in f.planes] for f in frames]
    planes = np.array([np.concatenate(plane) for plane in zip(*pieces, strict=True)])
    stored = planes if form.is_planar else planes.reshape(-1, count).T
    if kind.kind == "f":
        stored = stored.clip(-2, 2)
        stored[np.isnan(stored)] = 0
        return np.asarray(stored, np.float32)
    scaled = stored.astype(np.float32) / np.float32(2 ** (form.bits - 1))
    return scaled - np.float32(kind.kind == "u")


def _stored(plane: Any, kind: np.dtype[Any], count: int) -> NDArray[Any]:
    """`AudioFrame.to_ndarray` refuses 64-bit integers."""
    return np.frombuffer(plane, kind, count)


def _weights(channels: NDArray[np.float32]) -> NDArray[np.float32]:
    """Each channel counts alike, and the mix is as loud as the loudest, however many are silent."""
    products = channels @ channels.T
    levels = np.sqrt(products.diagonal() + _TINY)
    correlations = products / np.outer(levels, levels)
    signs = np.ones(len(channels), np.float32)
    order = np.argsort(-levels, kind="stable")
    # A microphone wired the wrong way puts opposite signals on two channels, whose sum is silence.
    for rank, channel in enumerate(order[1:], 1):
        nearest = order[np.abs(correlations[channel, order[:rank]]).argmax()]
        signs[channel] = signs[nearest] * (-1 if correlations[channel, nearest] < _OPPOSED else 1)
    level = np.sqrt(max(float(signs @ products @ signs), _TINY))
    return np.asarray(signs * signs[0] * min(1, levels.max() / level), np.float32)
