"""The text in a frame, read by RapidOCR with the models that it ships."""

import io
import math
import os
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from rapidocr import RapidOCR

_GLANCE_SIDE = 640
_SETTINGS = {
    "Global.log_level": "error",  # Below this, a frame without text is a warning.
    "Global.use_cls": False,  # Text on a screen is upright.
    "Global.text_score": 0.8,
    # Its default enlarges a frame before searching it, which is most of the cost of one without text.
    "Det.limit_type": "max",
    "Det.limit_side_len": 640,
    "Rec.rec_batch_num": 1,  # On a processor, a batch of lines is no quicker and takes 160 MB more.
    "EngineConfig.onnxruntime.enable_cpu_mem_arena": True,
}


class Ocr:
    def __init__(self) -> None:
        # Torch heeds this variable, which Dask sets so that its workers do not fight over the cores.
        threads = os.environ.get("OMP_NUM_THREADS", "")
        limit = {"EngineConfig.onnxruntime.intra_op_num_threads": int(threads)} if threads.isdecimal() else {}
        self._rapid = RapidOCR(params=_SETTINGS | limit)

    def boxes(self, jpeg: bytes) -> NDArray[np.float32]:
        """Where text seems to be: left, top, right and bottom, as fractions of the frame."""
        image = _open(jpeg)
        image.thumbnail((_GLANCE_SIDE, _GLANCE_SIDE))
        found: Any = self._rapid(image, use_rec=False)
        corners = np.reshape([] if found.boxes is None else found.boxes, (-1, 4, 2)) / image.size
        return np.hstack([corners.min(axis=1), corners.max(axis=1)], dtype=np.float32)

    def rows(self, jpeg: bytes) -> list[str]:
        """Row by row, so that a table's values stay beside their labels."""
        found: Any = self._rapid(_open(jpeg), use_rec=True)
        # A lone character is usually a shape, such as a chair's crossed legs.
        if len("".join(found.txts or ())) < 2:
            return []
        rows: list[list[tuple[float, str]]] = []
        bottom = -math.inf
        for box, text in sorted(zip(found.boxes, found.txts, strict=True), key=lambda it: it[0][:, 1].mean()):
            if box[:, 1].mean() > bottom:
                rows.append([])
                bottom = box[:, 1].max()
            rows[-1].append((box[:, 0].min(), text))
        return [" ".join(text for _, text in sorted(row)) for row in rows]


def _open(jpeg: bytes) -> Image.Image:
    return Image.open(io.BytesIO(jpeg), formats=["JPEG"]).convert("RGB")
