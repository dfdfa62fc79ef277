"""Groups voice vectors by speaker as they come, in memory that does not grow with their number."""

import numpy as np

from videoloop.media.speakers.model import DIMENSIONS, Vectors

_SAME_VOICE = 0.28
"""Two groups are one speaker if a vector of one has this cosine with a vector of the other, on average."""
_AS_ALIKE = 0.75
"""They also need this share of the cosine within each, since a telephone or a room makes all voices alike."""
_SAME_CENTRE = 0.8
"""Or else their means have this cosine. Noise lowers the other measures, and hardly this one."""
_MOST_GROUPS = 400
_FEWEST, _ENOUGH, _SHARE = 2, 10, 0.005
"""A speaker needs this share of all vectors, within these bounds. Smaller groups are mostly noises."""


class Clusters:
    """Agglomerative clustering with average linkage, for which a group's sum and size are enough."""

    def __init__(self) -> None:
        self._sums = np.zeros((0, DIMENSIONS), np.float32)
        self._sizes = np.zeros(0, np.float32)

    def add(self, vectors: Vectors) -> None:
        sums = np.concatenate([self._sums, vectors])
        sizes = np.concatenate([self._sizes, np.ones(len(vectors), np.float32)])
        products, alive = sums @ sums.T, np.ones(len(sums), bool)

        def likeness(row: int) -> Vectors:
            """The average cosine with each group that this one may join, and 0 for the rest."""
            squares, pairs = products.diagonal(), sizes[row] * sizes
            # A small group was picked for being alike, so its own average is marked down by n / (n + 1).
            within = np.maximum(squares - sizes, 0) / np.maximum(sizes**2 - 1, 1)
            needed = np.maximum(_SAME_VOICE, _AS_ALIKE * np.sqrt(within[row] * within)) * pairs
            needed = np.minimum(needed, _SAME_CENTRE * np.sqrt(squares[row] * squares))
            may_join = alive & (np.arange(len(sums)) != row) & (products[row] >= needed)
            return np.where(may_join, products[row] / pairs, 0)

        table = np.array(list(map(likeness, range(len(sums)))))
        while table.max(initial=0) > 0:
            kept, joined = sorted(divmod(int(table.argmax()), len(sums)))
            sums[kept] += sums[joined]
            sizes[kept] += sizes[joined]
            alive[joined] = False
            products[kept] = products[:, kept] = sums @ sums[kept]
            table[kept] = table[:, kept] = likeness(kept)
            table[joined] = table[:, joined] = 0
        # Of equally small groups the oldest go, so that a newcomer can still gather.
        largest = np.sort(np.argsort(sizes * alive, kind="stable")[-min(alive.sum(), _MOST_GROUPS) :])
        self._sums, self._sizes = sums[largest], sizes[largest]

    def speakers(self) -> Vectors:
        """A unit vector for each."""
        least = min(np.clip(_SHARE * self._sizes.sum(), _FEWEST, _ENOUGH), self._sizes.max(initial=0))
        sums = self._sums[self._sizes >= least]
        centres: Vectors = sums / np.linalg.norm(sums, axis=1, keepdims=True)
        return centres
