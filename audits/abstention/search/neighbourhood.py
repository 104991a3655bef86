"""The labelled points around one row.

A search is a generator that yields points and is sent the classifier's answers, so that each row's search reads
as straight code while many rows share each call of the classifier.
"""

from __future__ import annotations

from collections.abc import Generator

import numpy as np

from audits.abstention.features.moves import RowMoves
from audits.abstention.search.reference import Reference, row_keys

Search = Generator[np.ndarray, np.ndarray, None]


class Neighbourhood:
    """Distinct `points` with their `labels` and `distances`. The first point is the row itself."""

    def __init__(self, moves: RowMoves, label: int, reference: Reference, rng: np.random.Generator) -> None:
        self.moves = moves
        self.row = moves.row
        self.space = moves.space
        self.label = label
        self.reference = reference
        self.points = self.row[None]
        self.labels = np.array([label])
        self.distances = np.zeros(1)
        self.graded = self.space.numeric & ~np.isnan(self.row)  # the features that can move a little
        self.others = np.array([], dtype=int)  # the positions of the points with another answer, nearest first
        self._first_tries = {row_keys(self.points).item(): 0}  # every point offered is a try; repeats are too
        self._positions = np.zeros(1, dtype=int)  # of each first try among the points
        self._movable = np.flatnonzero(moves.movable)
        self.rng = rng

    def ask(self, points: np.ndarray) -> Generator[np.ndarray, np.ndarray, np.ndarray]:
        """Add the nearest allowed `points`, and return their positions. The classifier sees each point once."""
        points = self.moves.nearest(points)
        tries = np.arange(self._positions.size, self._positions.size + len(points))
        first = np.fromiter(map(self._first_tries.setdefault, row_keys(points).tolist(), tries.tolist()), dtype=int)
        new = first == tries
        self._positions = np.concatenate([self._positions, len(self.points) - 1 + new.cumsum()])
        positions: np.ndarray = self._positions[first]
        points = points[new]
        labels = yield points
        if not len(points):
            return positions
        self.points = np.concatenate([self.points, points])
        self.labels = np.concatenate([self.labels, labels])
        distances = self.space.distance(points, self.row)
        added = self.distances.size + ((labels != self.label) & (distances > 0)).nonzero()[0]
        self.distances = np.concatenate([self.distances, distances])
        others = np.concatenate([self.others, added])  # mostly in order already, which a stable sort exploits
        self.others = others[self.distances[others].argsort(kind="stable")]
        return positions

    def varied_others(self, count: int) -> np.ndarray:
        """Up to `count` of the `others`, each the nearest that changes its set of features."""
        others = self.others[: 20 * count]
        nearest: dict[bytes, int] = {}
        for position, changed in zip(others, self.space.changed(self.points[others], self.row), strict=True):
            nearest.setdefault(changed.tobytes(), position)
            if len(nearest) == count:
                break
        return np.array(list(nearest.values()), dtype=int)

    def part_way(self, points: np.ndarray, shares: np.ndarray) -> np.ndarray:
        """The points that lie `shares` of the way from the row. A category has changed at any share above 0."""
        between = np.where(self.graded, self.row + (points - self.row) * shares, points)
        return np.where(shares == 0, self.row, between)

    def some_features(self, count: int, rates: np.ndarray | float) -> np.ndarray:
        """`count` masks, each of one movable feature and of the others with probability `rates`."""
        masks = self.rng.random((count, self.row.size)) < rates
        chosen = self._movable[self.rng.integers(self._movable.size, size=count)]
        masks[np.arange(count), chosen] = True
        return masks
