"""The text in a frame. RapidOCR finds the lines and reads them, and Tesseract those in other scripts."""

import functools
import itertools
import math
import re
from collections import deque
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import onnxruntime as ort
import rapidocr
from numpy.typing import NDArray
from omegaconf import flag_override
from PIL import Image

from videoloop.index import scripts
from videoloop.media.frames.images import fit, from_jpeg
from videoloop.runtime.networks import open_session

Pixels = NDArray[Any]
Corners = NDArray[np.float32]
"""Four for each line of text."""

_GLANCE_SIDE, _SMALL_PRINT_SCALE, _LARGEST_SIDE, _CELL = 640, 0.75, 2304, 16
_SETTINGS = {
    "Global.log_level": "error",  # Below this, a frame without text is a warning.
    "Global.use_cls": False,  # Text on a screen is upright.
    "Global.use_rec": False,
    "Global.return_word_box": True,
    "Global.max_side_len": _LARGEST_SIDE,
    # Its default enlarges a frame before searching it, which is most of the cost of one without text.
    "Det.limit_type": "max",
    "Det.limit_side_len": _LARGEST_SIDE,
    "Rec.rec_batch_num": 1,  # On a processor, a batch of lines is no quicker and takes 160 MB more.
    "Rec.rec_img_shape": [3, 48, 96],  # A shorter line is padded to this width.
}
_ARENA_BYTES = 128 << 20
_GUESSED, _FITS, _LEGIBLE, _SURE = 0.3, 0.7, 0.8, 0.85
_LIKE_LATIN = "Cyrillic", "Greek", scripts.VIETNAMESE
_COLUMNS_A_HEIGHT, _LOWEST_FOREIGN_LINE = 6, 17
_SHIFT, _REMEMBERED_LINES, _TALLEST_REMEMBERED = 3, 400, 100


@dataclass(eq=False)
class _Line:
    pixels: Pixels
    text: str = ""
    is_foreign: bool = False
    """It seems to be text, of which RapidOCR's model knows too few letters."""


class Ocr:
    def __init__(self) -> None:
        # Both networks work in one block, of which only the pages that they touch take memory.
        # RapidOCR's own sessions would each keep their peak, which together is 100 MB more.
        ort.create_and_register_allocator(
            ort.OrtMemoryInfo("Cpu", ort.OrtAllocatorType.ORT_ARENA_ALLOCATOR, 0, ort.OrtMemType.DEFAULT),
            ort.OrtArenaCfg({"initial_chunk_size_bytes": _ARENA_BYTES}),
        )
        self._rapid = rapidocr.RapidOCR(params=_SETTINGS)
        with flag_override(config := self._rapid.cfg, "allow_objects", True):
            config.Rec.session, config.Det.session = _session("rec"), _session("det")
        self._found = functools.lru_cache(1)(self._find)
        self._recent: deque[_Line] = deque(maxlen=_REMEMBERED_LINES)
        self._last_script: str | None = None

    def boxes(self, jpeg: bytes) -> NDArray[np.float32]:
        """Where text seems to be: left, top, right and bottom, as fractions of the frame."""
        image, corners = self._found(jpeg)
        fractions = corners / image.size
        return np.hstack([fractions.min(axis=1), fractions.max(axis=1)], dtype=np.float32)

    def rows(self, jpeg: bytes) -> list[str]:
        """Row by row, so that a table's values stay beside their labels."""
        image, corners = self._found(jpeg)
        pixels = np.asarray(image)
        crops = [self._crop(pixels, box) for box in corners]
        known = list(map(self._seen_before, crops))
        lines = [line or self._read(crop) for line, crop in zip(known, crops, strict=True)]
        new = [line for line, old in zip(lines, known, strict=True) if not old]
        self._read_other_scripts([line for line in new if _may_be_a_line(line.pixels, image)])
        self._recent.extendleft(line for line in new if len(line.pixels) <= _TALLEST_REMEMBERED)
        found = [(box, line.text) for box, line in zip(corners, lines, strict=True) if line.text]
        # A lone character is usually a shape, such as a chair's crossed legs.
        if sum(len(text) for _, text in found) < 2:
            return []
        rows: list[list[tuple[float, str]]] = []
        bottom = -math.inf
        for box, text in sorted(found, key=lambda it: it[0][:, 1].mean()):
            if box[:, 1].mean() > bottom:
                rows.append([])
                bottom = box[:, 1].max()
            rows[-1].append((box[:, 0].min(), text))
        return list(map(_in_reading_order, rows))

    def _find(self, jpeg: bytes) -> tuple[Image.Image, Corners]:
        """A glance finds large text. Each patch of small print is then searched again, by itself."""
        image = from_jpeg(jpeg)
        corners = self._detect(image, _GLANCE_SIDE, least_score=0.5)
        if max(image.size) * _SMALL_PRINT_SCALE < _GLANCE_SIDE + _CELL:
            return image, corners
        small = _small_print(image)
        written = cv2.dilate(small.astype(np.uint8), np.ones((5, 7)))
        for box in corners // _CELL:  # So that no patch ends within a line.
            cv2.fillConvexPoly(written, box.astype(np.int32), [1])
        _, patches, extents, _ = cv2.connectedComponentsWithStats(written)

        def is_in(patch: int, boxes: Corners) -> NDArray[np.bool_]:
            columns, rows = (boxes.mean(axis=1) // _CELL).astype(int).T
            return np.asarray(patches[rows, columns] == patch)

        for patch in np.flatnonzero(np.bincount(patches[small]) > 1).tolist():
            left, top, width, height = extents[patch, :4] * _CELL
            part = image.crop((left, top, min(left + width, image.width), min(top + height, image.height)))
            side = min(round(max(part.size) * _SMALL_PRINT_SCALE), _LARGEST_SIDE)
            closer = self._detect(part, side, least_score=0.4) + np.array([left, top], np.float32)
            if len(closer := closer[is_in(patch, closer)]):
                corners = np.concatenate([corners[~is_in(patch, corners)], closer])
        return image, corners

    def _detect(self, image: Image.Image, side: int, least_score: float) -> Corners:
        smaller = image.resize(fit(*image.size, side), Image.Resampling.BICUBIC, reducing_gap=2)
        found: Any = self._rapid(smaller, box_thresh=least_score)
        corners = np.reshape([] if found.boxes is None else found.boxes, (-1, 4, 2))
        corners = corners[np.ptp(corners, axis=1).min(axis=1) > 1]  # Not those in RapidOCR's padding.
        return np.asarray(corners / smaller.size * image.size, np.float32)

    def _crop(self, pixels: Pixels, box: Corners) -> Pixels:
        """A level line is cut out as it is, so that it is the same wherever it stands."""
        (left, top), (right, bottom) = box.min(axis=0).astype(int), np.ceil(box.max(axis=0)).astype(int)
        if abs(box[1, 1] - box[0, 1]) < (bottom - top) / 6 and right - left > bottom - top:
            return pixels[top:bottom, left:right].copy()
        return np.asarray(self._rapid.crop_text_regions(pixels, box[None])[0])

    def _seen_before(self, pixels: Pixels) -> _Line | None:
        """Typing changes one line of a screen, and scrolling none."""
        (height, width), tolerance = pixels.shape[:2], np.ptp(pixels, axis=(0, 1)).max() / 4
        for line in self._recent:
            if abs(len(line.pixels) - height) <= _SHIFT and abs(line.pixels.shape[1] - width) <= _SHIFT:
                padded = cv2.copyMakeBorder(line.pixels, _SHIFT, _SHIFT, _SHIFT, _SHIFT, cv2.BORDER_REPLICATE)
                left, top = cv2.minMaxLoc(cv2.matchTemplate(padded[..., 1], pixels[..., 1], cv2.TM_SQDIFF))[2]
                if cv2.absdiff(padded[top : top + height, left : left + width], pixels).max() <= tolerance:
                    return line
        return None

    def _read(self, pixels: Pixels) -> _Line:
        read: Any = self._rapid.recognize_txt([np.ascontiguousarray(pixels[..., ::-1])])
        text, score, places = read.txts[0].strip(), read.scores[0], read.word_results[0]
        # The model passes over letters that it does not know, and is sure of the rest.
        gap = np.diff([0, *itertools.chain(*places.word_cols), places.line_txt_len]).max() / _COLUMNS_A_HEIGHT
        is_garbled = score < _LEGIBLE and len(text) != 1 and pixels.shape[1] > 1.5 * len(pixels)
        is_foreign = gap > 2 or is_garbled or "Greek" in scripts.scripts_of(text)
        return _Line(pixels, text if score >= _LEGIBLE else "", is_foreign)

    def _read_other_scripts(self, lines: list[_Line]) -> None:
        """A script is tried on a few lines. If it fits, it is tried on all, as some pass for Latin."""
        latin = {line: line.text for line in lines if not line.is_foreign}
        best = {line: _LEGIBLE if line in latin else _GUESSED for line in lines}
        last, self._last_script = self._last_script, self._last_script if not lines else None
        for script in sorted(scripts.installed(), key=lambda script: script != last):
            doubted = [line for line in lines if line.is_foreign and best[line] < _SURE]
            if script == scripts.VIETNAMESE:
                doubted += [line for line in lines if re.search("(?i)[à-ãè-êìíò-õùúýăđĩũơư]", line.text)]
            widest = sorted(doubted, key=lambda line: -line.pixels.shape[1])[:3]
            tried = lines if script in _LIKE_LATIN else [line for line in lines if line.is_foreign]
            if script != last and not any(score >= _FITS for _, score in _read_as(script, widest)):
                continue
            for line, (text, score) in zip(tried, _read_as(script, tried), strict=True):
                if score > best[line] and len(text) > 1:
                    # "a cocoa expo" is as good in Cyrillic letters, so a sure reading in Latin is kept too.
                    rival = latin.get(line, "")
                    is_alike = not set(rival.split()).isdisjoint(text.split())
                    readings = [rival, text] if is_alike else [text, rival]
                    line.text = (
                        text if is_alike and script == scripts.VIETNAMESE else " ".join(readings).strip()
                    )
                    best[line] = score
                    self._last_script = script if score >= _FITS else self._last_script


def _may_be_a_line(pixels: Pixels, frame: Image.Image) -> bool:
    """Tesseract cannot read a tiny one, and would find letters in a large patch of scenery."""
    height, width = pixels.shape[:2]
    return bool(height >= _LOWEST_FOREIGN_LINE and (height < frame.height / 4 or width > 3 * height))


def _read_as(script: str, lines: list[_Line]) -> list[tuple[str, float]]:
    return scripts.read_as(script, [Image.fromarray(line.pixels) for line in lines]) if lines else []


def _small_print(image: Image.Image) -> NDArray[np.bool_]:
    """The cells whose strokes are sharp, close together, and on a flat ground, which foliage lacks."""
    grey = np.asarray(image.convert("L"))
    steps = cv2.absdiff(grey, np.roll(grey, 1, axis=1))
    sharp, flat = (
        np.asarray(Image.fromarray(mask).convert("L").reduce(_CELL)) / 255 for mask in (steps > 24, steps < 6)
    )
    return np.asarray((sharp > 0.15) & (flat > 0.3))


def _in_reading_order(row: list[tuple[float, str]]) -> str:
    from_the_right = all(scripts.scripts_of(text) & {"Arabic", "Hebrew"} for _, text in row)
    return " ".join(text for _, text in sorted(row, reverse=from_the_right))


def _session(task: str) -> ort.InferenceSession:
    options = ort.SessionOptions()
    # These keep buffers for inputs of one shape, and each line of text has its own width.
    options.enable_mem_pattern = options.enable_mem_reuse = False
    options.add_session_config_entry("session.use_env_allocators", "1")
    return open_session(Path(rapidocr.__file__).with_name("models") / f"PP-OCRv6_{task}_small.onnx", options)
