"""Turns OpenAI's published Whisper weights into a CTranslate2 model, with NumPy alone."""

import functools
import itertools
import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from videoloop.errors import VideoLoopError
from videoloop.media.video.cache import Cache
from videoloop.runtime.weights import Weights
from videoloop.utils.progress import Progress, silent

_KEPT_FILES = ("tokenizer.json", "preprocessor_config.json")
_FILES = ("generation_config.json", *_KEPT_FILES)
_OTHERWISE = "choose another speech model, or give a subtitle file"
PUBLISHED = {
    name: Weights(f"openai/whisper-{name}", revision, megabytes, _FILES, _OTHERWISE)
    for name, revision, megabytes in (
        ("tiny", "169d4a4341b33bc18d8881c4b69c2e104e1cc0af", 150),
        ("base", "e37978b90ca9030d5170a5c07aadb050351a65bb", 290),
        ("small", "973afd24965f72e36ca33b3055d56a652f456b4d", 970),
        ("medium", "abdf7c39ab9d0397620ccaea8974cc764cd0953e", 3060),
        ("large-v3-turbo", "41f01f3fe87f28c78e2fbf8b568835947dd65ed9", 1620),
        ("large-v3", "06f233fe06e710322aca913c1bc4249a0d71fce1", 3090),
    )
}
_READING_SHARE = 0.7
"""Of a conversion's progress. Writing the model is the rest."""

_Tensor = Callable[[str], NDArray[np.float16]]


def model_folder(name: str, models_cache: Path, progress: Progress = silent) -> Path:
    """The converted model, made on first use and again if it is damaged."""
    try:
        return Cache(models_cache).remember_folder(
            f"whisper-{name}-v1", lambda into: _build(name, into, progress)
        )
    except OSError as error:
        raise VideoLoopError(
            f"Cannot store Whisper {name} in {models_cache}: {error.strerror}. "
            "Check that the folder is writable and its disk has room."
        ) from error


def _build(name: str, folder: Path, progress: Progress) -> None:
    source = PUBLISHED[name].downloaded(progress)
    report = functools.partial(progress, f"Converting Whisper {name}")
    report(0.0)
    _convert(source, folder, report)
    report(1.0)


def _convert(source: Path, folder: Path, report: Callable[[float], None]) -> None:
    from ctranslate2.specs import WhisperSpec
    from safetensors import safe_open
    from tokenizers import Tokenizer

    config = json.loads((source / "config.json").read_bytes())
    spec = WhisperSpec(
        config["encoder_layers"],
        config["encoder_attention_heads"],
        config["decoder_layers"],
        config["decoder_attention_heads"],
    )
    with safe_open(source / "model.safetensors", framework="numpy") as weights:
        counter, total = itertools.count(1), len(weights.keys())

        def tensor(name: str) -> NDArray[np.float16]:
            if (count := next(counter)) % 20 == 0:
                report(_READING_SHARE * count / total)
            # Whisper was released in half precision, so nothing is lost by storing it that way.
            return np.asarray(weights.get_tensor(f"model.{name}"), np.float16)

        _fill(spec, tensor)

    generation = json.loads((source / "generation_config.json").read_bytes())
    spec.config.suppress_ids = generation["suppress_tokens"]
    spec.config.suppress_ids_begin = generation["begin_suppress_tokens"]
    spec.config.alignment_heads = generation["alignment_heads"]
    spec.config.lang_ids = sorted(generation["lang_to_id"].values())

    ids = Tokenizer.from_file(str(source / "tokenizer.json")).get_vocab()
    spec.register_vocabulary(sorted(ids, key=ids.__getitem__))
    for file in _KEPT_FILES:
        spec.register_file(str(source / file), file)
    spec.validate()
    spec.optimize("float16")
    spec.save(str(folder))


def _fill(spec: Any, tensor: _Tensor) -> None:
    for side, stack in (("encoder", spec.encoder), ("decoder", spec.decoder)):
        stack.position_encodings.encodings = tensor(f"{side}.embed_positions.weight")
        _fill_norm(stack.layer_norm, tensor, f"{side}.layer_norm")
        for index, layer in enumerate(stack.layer):
            prefix = f"{side}.layers.{index}"
            _fill_attention(layer.self_attention, tensor, f"{prefix}.self_attn", "q k v", "out")
            if side == "decoder":
                _fill_attention(layer.attention, tensor, f"{prefix}.encoder_attn", "q", "k v", "out")
            _fill_norm(layer.ffn.layer_norm, tensor, f"{prefix}.final_layer_norm")
            _fill_linear(layer.ffn.linear_0, tensor, f"{prefix}.fc1")
            _fill_linear(layer.ffn.linear_1, tensor, f"{prefix}.fc2")
    _fill_linear(spec.encoder.conv1, tensor, "encoder.conv1")
    _fill_linear(spec.encoder.conv2, tensor, "encoder.conv2")
    spec.decoder.embeddings.weight = spec.decoder.projection.weight = tensor("decoder.embed_tokens.weight")


def _fill_attention(attention: Any, tensor: _Tensor, prefix: str, *groups: str) -> None:
    """CTranslate2 fuses each group of projections into one matrix."""
    _fill_norm(attention.layer_norm, tensor, f"{prefix}_layer_norm")
    for linear, group in zip(attention.linear, groups, strict=True):
        _fill_linear(linear, tensor, *(f"{prefix}.{part}_proj" for part in group.split()))


def _fill_linear(linear: Any, tensor: _Tensor, *names: str) -> None:
    weights = [tensor(f"{name}.weight") for name in names]
    # Whisper's key projections have no bias.
    biases = [
        np.zeros(len(weight), np.float16) if name.endswith("k_proj") else tensor(f"{name}.bias")
        for name, weight in zip(names, weights, strict=True)
    ]
    linear.weight, linear.bias = np.concatenate(weights), np.concatenate(biases)


def _fill_norm(norm: Any, tensor: _Tensor, name: str) -> None:
    norm.gamma, norm.beta = tensor(f"{name}.weight"), tensor(f"{name}.bias")
