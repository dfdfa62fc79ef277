"""Cuts and dissolves among the looks of consecutive frames."""

import numpy as np
from numpy.typing import NDArray

from videoloop.media.frames.looks import (
    ANOTHER_VIEW,
    INSET,
    Looks,
    Times,
    changed_cells,
    spread_to_neighbours,
)

_NEARBY_SECONDS = 0.25
_STILL_SECONDS, _STILL_FRAMES = 0.6, 8
_FLASH_SECONDS = 0.15
_DISSOLVE_SECONDS = 0.6
_STANDS_OUT = 2.0
_STIRS = 3
"""A cell that changes by more levels than this is not still."""


def find_jumps(looks: Looks, times: Times) -> list[int]:
    """The frames that open a shot, or show a new slide."""
    levels = looks.astype(np.int16)
    steps = np.abs(np.diff(levels, axis=0, prepend=levels[:1]))
    sizes = steps.mean(axis=1)
    changed = changed_cells(looks, looks[np.maximum(np.arange(len(looks)) - 1, 0)])
    jumps = []
    for row in np.flatnonzero(changed.any(axis=1)).tolist():
        nearby = np.abs(times - times[row]) <= _NEARBY_SECONDS
        nearby[max(row - 2, 0) : row + 3] = True
        nearby[[0, row]] = False
        if changed[row].mean() > ANOTHER_VIEW / 2:
            # The largest step nearby may be the cut at the other end of a very short shot.
            ordinary = np.sort([0, 0, *sizes[nearby]])[-2]
            is_jump = min(sizes[row], _lasting_change(levels, times, row)) > _STANDS_OUT * ordinary + 1
        else:
            nearby = np.abs(times - times[row]) <= _STILL_SECONDS
            nearby[max(row - _STILL_FRAMES, 0) : row + _STILL_FRAMES] = True
            nearby[row] = False
            moves = spread_to_neighbours(steps[nearby].max(axis=0, initial=0))
            well_clear = spread_to_neighbours(moves) <= _STIRS
            is_jump = (moves > _STIRS).mean() < INSET and changed[row, well_clear].sum() >= 2
        jumps += [row] if is_jump else []
    return jumps


def find_dissolves(looks: Looks, times: Times) -> list[int]:
    """The middle of each run of frames that mix the different pictures before and after them."""
    before = np.searchsorted(times, times - _DISSOLVE_SECONDS / 2)
    after = np.searchsorted(times, times + _DISSOLVE_SECONDS / 2, side="right") - 1
    first, middle, last = (looks[rows].astype(np.float32) for rows in (before, slice(None), after))
    share = ((times - times[before]) / np.maximum(times[after] - times[before], 1e-3))[:, None]
    unexplained = np.abs(first + share * (last - first) - middle).mean(axis=1)
    mixes = (
        (np.abs(share[:, 0] - 0.5) < 0.2)
        & (changed_cells(looks[before], looks[after]).mean(axis=1) > ANOTHER_VIEW)
        & (unexplained < 0.1 * np.abs(last - first).mean(axis=1))
    )
    rows = np.flatnonzero(mixes)
    runs = np.split(rows, np.flatnonzero(np.diff(times[rows]) > _DISSOLVE_SECONDS) + 1)
    return [int(run[len(run) // 2]) for run in runs if len(run)]


def _lasting_change(levels: NDArray[np.int16], times: Times, row: int) -> float:
    """How much of a step is left a moment later, and was not there a moment before. A flash leaves none."""
    earlier = min(row - 1, int(np.searchsorted(times, times[row - 1] - _FLASH_SECONDS)))
    later = int(np.searchsorted(times, times[row] + _FLASH_SECONDS)) - 1
    return float(np.abs(levels[[earlier, row - 1]] - levels[[row, later]]).mean(axis=1).min())
