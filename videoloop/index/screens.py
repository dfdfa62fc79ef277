"""The text source: what is written on screen every two seconds, and where a query's words are."""

import hashlib
import io
import json
from collections.abc import Sequence
from itertools import islice

import numpy as np
from PIL import Image

from videoloop.index import encoders
from videoloop.index.frames import Recent, Thumbnail, frames_every, is_blank, thumbnail
from videoloop.index.moments import Moment, Scope, peaks
from videoloop.index.store import Store
from videoloop.index.words import MOST, Lines, as_score
from videoloop.media.cues import Cue
from videoloop.media.frames.decoding import Deadline
from videoloop.media.frames.images import fit, to_jpeg
from videoloop.media.frames.thumbnails import difference
from videoloop.media.video.info import Video
from videoloop.utils.analysis import tokenize
from videoloop.utils.progress import Progress, silent
from videoloop.utils.text import excerpt

_STEP, _FRAME_SIDE = 2, 3840
_LEAST_THUMBNAIL, _CELL = 320, 4
"""A thumbnail with larger cells would hide a change in one word of small print."""
_TOLERANCE = 24
_LEAST_GLANCE_SIDE = 480
_QUOTED_CHARACTERS, _PAGE_CHARACTERS = 400, 2000


def screen_store(video: Video) -> Store:
    """A line of JSON for each screen: its start, its end and its rows."""
    return Store(video, encoders.OCR.folder)


class ScreenIndexer:
    def __init__(self, video: Video, progress: Progress) -> None:
        self._video, self._progress = video, progress
        picture = video.picture
        assert picture is not None
        side = max(_LEAST_THUMBNAIL, min(max(picture.width, picture.height), _FRAME_SIDE) // _CELL)
        self._size = fit(picture.width, picture.height, side)
        self._recent: Recent[list[str]] = Recent(size=64, tolerance=_TOLERANCE)
        self._last_read: tuple[Thumbnail, Thumbnail, list[str]] | None = None

    def __call__(self, start: float, end: float) -> bytes:
        screens: list[tuple[float, float, list[str]]] = []
        for frame in frames_every(self._video, _STEP, start, end, _FRAME_SIDE):
            rows, since = self._rows(frame.jpeg), frame.time
            if screens and screens[-1][2] == rows:
                since = screens.pop()[0]
            screens.append((since, min(frame.time + _STEP, end), rows))
        return "".join(f"{json.dumps(screen)}\n" for screen in screens if screen[2]).encode()

    def _rows(self, jpeg: bytes) -> list[str]:
        if is_blank(small := thumbnail(jpeg, self._size, "L")):
            return []
        if (rows := self._recent.repeated(small)) is None:
            self._recent.add(small, rows := self._read(jpeg, small))
        return rows

    def _read(self, jpeg: bytes, small: Thumbnail) -> list[str]:
        """Finding text is far cheaper than reading it, and beside a speaker who moves it seldom changes."""
        with encoders.OCR.loaded(self._progress) as ocr:
            written = np.zeros_like(small)
            for left, top, right, bottom in (ocr.boxes(jpeg) * (self._size * 2)).astype(int):
                written[top : bottom + 1, left : right + 1] = 1
            if not written.any():
                return []
            if self._last_read:
                before, written_before, rows = self._last_read
                if (difference(small, before) * (written | written_before)).max() <= _TOLERANCE:
                    return rows
            self._last_read = small, written, (rows := ocr.rows(jpeg))
            return rows


def read_screens(video: Video, jpegs: Sequence[bytes], deadline: Deadline) -> list[list[str] | None]:
    """The rows of text in each frame, which are cached. None for a frame that was not reached in time."""

    def rows(jpeg: bytes) -> list[str] | None:
        name = f"{encoders.OCR.folder}-frames/{hashlib.sha256(jpeg).hexdigest()[:32]}"
        if (stored := video.cache.get(name)) is not None:
            return list(json.loads(stored))
        if deadline.passed:
            return None
        with encoders.OCR.loaded(silent) as ocr:
            read = ocr.rows(jpeg) if len(ocr.boxes(_for_a_glance(jpeg))) else []
        video.cache.put(name, json.dumps(read).encode())
        return read

    return list(map(rows, jpegs))


def _for_a_glance(jpeg: bytes) -> bytes:
    """Most frames have no text, and text can be found at half the size that it takes to read it."""
    image = Image.open(io.BytesIO(jpeg), formats=["JPEG"])
    return to_jpeg(image, max_side=max(_LEAST_GLANCE_SIDE, max(image.size) // 2))


def screen_lines(video: Video, stored: bytes) -> Lines:
    screens = map(json.loads, stored.splitlines())
    rows = [Cue(start, end, row) for start, end, rows in screens for row in rows]
    return Lines(video.cache, rows, spoken=False)


def find_text(video: Video, stored: bytes, query: str, scope: Scope) -> list[Moment]:
    if not stored:
        return []
    lines, screens = screen_lines(video, stored), list(map(json.loads, stored.splitlines()))
    stops = np.cumsum([len(rows) for *_, rows in screens])
    firsts = np.concatenate([[0], stops[:-1]])
    matches = lines.match(firsts, stops, query)
    # Words together in one row, such as a name, beat the same words strewn over the screen.
    strengths = (matches.bm25 + np.maximum.reduceat(matches.lines.clip(max=1), firsts) / 2) / 2
    # In a page of small print, a word is likelier to be there by chance.
    strengths /= 1 + np.array([sum(map(len, rows)) for *_, rows in screens]) / _PAGE_CHARACTERS
    starts, ends = np.array([screen[:2] for screen in screens]).clip(scope.start, scope.end).T

    def moment(screen: int, start: float, end: float, score: float) -> Moment:
        rows, shares = screens[screen][2], matches.lines[firsts[screen] : stops[screen]]
        if sum(map(len, rows)) > _QUOTED_CHARACTERS:
            rows = [rows[at] for at in np.argsort(-shares, kind="stable") if shares[at]]
        text = excerpt(" / ".join(rows), _QUOTED_CHARACTERS)
        return Moment(video.path, float(start), float(end), score, "text", text, float(starts[screen]))

    fits = matches.share >= MOST if scope.strict else matches.share > 0
    if scope.every:
        holders = firsts.searchsorted([hit.first for hit in lines.occurrences(query)], "right") - 1
        fits = np.isin(range(len(screens)), holders)
    elif matches.has_quoted is not None:
        fits = matches.has_quoted
    hits = np.flatnonzero((starts < ends) & fits)
    if scope.every:
        runs = _showings(screens, hits.tolist())
        return [moment(first, starts[first], ends[last], 1) for first, last in runs]
    best = islice(peaks(starts[hits], ends[hits], strengths[hits], margin=0.1), scope.limit)
    return [moment(hits[at], start, end, as_score(strengths[hits[at]])) for at, start, end in best]


def _showings(screens: list[tuple[float, float, list[str]]], hits: list[int]) -> list[tuple[int, int]]:
    """The first and last screen of each. A slide that gains or loses a row is still the same showing."""
    runs: list[tuple[int, int]] = []
    for at in hits:
        if runs and screens[runs[-1][1]][1] >= screens[at][0]:
            before, now = ({"".join(tokenize(row)) for row in screens[one][2]} for one in (runs[-1][1], at))
            if before <= now or now <= before:
                runs[-1] = runs[-1][0], at
                continue
        runs.append((at, at))
    return runs
