"""Turns OpenAI's published Whisper weights into a CTranslate2 model, with NumPy alone."""

import functools
import hashlib
import itertools
import json
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock
from numpy.typing import NDArray

from videoloop.errors import VideoLoopError
from videoloop.hub import download
from videoloop.media.cache import Cache
from videoloop.progress import Progress, silent

_KEPT_FILES = ("tokenizer.json", "preprocessor_config.json")
_SOURCE_FILES = ("config.json", "generation_config.json", *_KEPT_FILES, "model.safetensors")
_MODEL_FILES = ("model.bin", "config.json", "vocabulary.json", *_KEPT_FILES)
_CHECKSUM = "checksum-v1"
_READING_SHARE = 0.7
"""Of a conversion's progress. Writing the model is the rest."""

_Tensor = Callable[[str], NDArray[np.float16]]


def model_folder(name: str, models_cache: Path, progress: Progress = silent) -> Path:
    """The converted model, made on first use and again if it is damaged. It appears whole or not at all."""
    folder = models_cache / f"whisper-{name}-v1"
    try:
        if not _is_intact(folder):
            models_cache.mkdir(parents=True, exist_ok=True)
            with FileLock(folder.with_name(f".{folder.name}.lock")):
                if not _is_intact(folder):
                    _build(name, folder, progress)
    except OSError as error:
        raise VideoLoopError(
            f"Cannot store Whisper {name} in {models_cache}: {error.strerror}. "
            "Check that the folder is writable and its disk has room."
        ) from error
    return folder


def _is_intact(folder: Path) -> bool:
    present = all((folder / file).is_file() for file in _MODEL_FILES)
    return present and Cache(folder).get(_CHECKSUM) == _checksum(folder)


def _checksum(folder: Path) -> bytes:
    digests = []
    for name in _MODEL_FILES:
        with (folder / name).open("rb") as file:
            digests.append(hashlib.file_digest(file, "sha256").digest())
    return b"".join(digests)


def _build(name: str, folder: Path, progress: Progress) -> None:
    repository, otherwise = f"openai/whisper-{name}", "choose another speech model, or give a subtitle file"
    paths = download(repository, _SOURCE_FILES, otherwise, progress)
    if not all(map(_is_readable, paths)):
        paths = download(repository, _SOURCE_FILES, otherwise, progress, again=True)
    report = functools.partial(progress, f"Converting Whisper {name}")
    report(0.0)
    partial = folder.with_name(f".{folder.name}.partial")
    shutil.rmtree(partial, ignore_errors=True)
    partial.mkdir()
    _convert(dict(zip(_SOURCE_FILES, paths, strict=True)), partial, report)
    Cache(partial).remember(_CHECKSUM, lambda: _checksum(partial))
    shutil.rmtree(folder, ignore_errors=True)
    partial.rename(folder)
    report(1.0)


def _is_readable(source: Path) -> bool:
    from safetensors import SafetensorError, safe_open

    try:
        if source.suffix == ".json":
            return bool(json.loads(source.read_bytes()))
        with safe_open(source, framework="numpy"):
            return True
    except (ValueError, SafetensorError):
        return False


def _convert(source: dict[str, Path], folder: Path, report: Callable[[float], None]) -> None:
    from ctranslate2.specs import WhisperSpec
    from safetensors import safe_open
    from tokenizers import Tokenizer

    config = json.loads(source["config.json"].read_bytes())
    spec = WhisperSpec(
        config["encoder_layers"],
        config["encoder_attention_heads"],
        config["decoder_layers"],
        config["decoder_attention_heads"],
    )
    with safe_open(source["model.safetensors"], framework="numpy") as weights:
        counter, total = itertools.count(1), len(weights.keys())

        def tensor(name: str) -> NDArray[np.float16]:
            if (count := next(counter)) % 20 == 0:
                report(_READING_SHARE * count / total)
            # Whisper was released in half precision, so nothing is lost by storing it that way.
            return np.asarray(weights.get_tensor(f"model.{name}"), np.float16)

        _fill(spec, tensor)

    generation = json.loads(source["generation_config.json"].read_bytes())
    spec.config.suppress_ids = generation["suppress_tokens"]
    spec.config.suppress_ids_begin = generation["begin_suppress_tokens"]
    spec.config.alignment_heads = generation["alignment_heads"]
    spec.config.lang_ids = sorted(generation["lang_to_id"].values())

    ids = Tokenizer.from_file(str(source["tokenizer.json"])).get_vocab()
    spec.register_vocabulary(sorted(ids, key=ids.__getitem__))
    for file in _KEPT_FILES:
        spec.register_file(str(source[file]), file)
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
