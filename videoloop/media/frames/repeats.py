"""Which samples of the shot index only repeat a shot, as when a programme returns to its presenter."""

import numpy as np

from videoloop.media.frames.looks import (
    ANOTHER_VIEW,
    INSET,
    Flags,
    Rows,
    changed_cells,
    shares_changed,
    spread_to_neighbours,
)
from videoloop.media.frames.shots import ShotIndex

_MOST_STEPS = 256
_OFTEN = 0.3
"""A cell that changes in this share of a view's steps is one that moves."""


def repeats_of(index: ShotIndex, shown: int, rows: Rows) -> Flags:
    """Whether each of `rows` adds nothing to the sample `shown`: it has the same camera, and no new slide."""
    shots = np.cumsum(index.cuts)[rows]
    repeats = np.isin(shots, shots[shares_changed(index.looks, rows, shown) < ANOTHER_VIEW])
    if (still := _still_cells_of_slides(index, rows[repeats])) is not None:
        repeats[repeats] = shares_changed(index.looks, rows[repeats], shown, still) == 0
    return repeats


def _still_cells_of_slides(index: ShotIndex, view: Rows) -> Flags | None:
    """None unless the view is of slides, in which nothing but an inset changes at most steps."""
    steps = view[np.isin(view - 1, view)]
    if not len(steps):
        return None
    steps = steps[:: 1 + len(steps) // _MOST_STEPS]
    changed = changed_cells(index.looks[steps], index.looks[steps - 1])
    still = spread_to_neighbours(changed.mean(axis=0)) < _OFTEN
    return still if still.mean() > 1 - INSET and changed[:, still].any(axis=1).mean() < _OFTEN else None
