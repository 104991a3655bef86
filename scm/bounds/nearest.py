"""The likeliest table that the graph allows, for a sample that breaks its constraints."""

from __future__ import annotations

import numpy as np

from scm.bounds.linear import Constraints, Programme
from scm.bounds.ranges import Floats, Ints

_KNOTS = np.array([0.1, 0.3, 0.6, 1.0, 1.5, 2.2, 3.2, 5.0, 10.0, 40.0])
"""Where the log-likelihood of a cell is interpolated, in standard errors to each side of its share."""

_FURTHEST = 12.0
"""The last knots are this far from the share, in its logarithm."""


class Nearest:
    """Maximises the likelihood, which is concave, as a linear programme over its chords."""

    def __init__(self, constraints: Constraints, rows: Ints) -> None:
        self.constraints = constraints
        self.rows = rows
        self.programme = Programme(constraints)
        pieces = len(_KNOTS) + 1
        count = 2 * pieces * len(rows)
        self.columns = np.arange(count, dtype=np.int32) + self.programme.size
        signs = np.tile(np.repeat([-1.0, 1.0], pieces), len(rows))
        zeros = np.zeros(count)
        starts = np.arange(count, dtype=np.int32)
        entries = np.repeat(rows, 2 * pieces).astype(np.int32)
        self.programme.highs.addCols(count, zeros, zeros, zeros, count, starts, entries, signs)

    def point(self, values: Floats, people: Floats, dispersion: Floats | None = None) -> Floats:
        """`dispersion` is each count's variance over the count, if that is not 1. It only places the knots."""
        counts = people[self.rows, None, None]
        shares = np.where(counts > 0, values[self.rows, None, None], 1)
        worth = counts if dispersion is None else counts / dispersion[self.rows, None, None]
        distances = np.minimum(_KNOTS / np.sqrt(np.maximum(worth, 1)), _FURTHEST / 2)
        distances = np.pad(distances, [(0, 0), (0, 0), (1, 1)], constant_values=(0, _FURTHEST))
        logs = distances * [[1], [-1]]
        lengths = np.abs(np.diff(shares * np.exp(logs)))
        slopes = -counts / people.sum() * np.diff(logs) / np.where(lengths > 0, lengths, 1)
        lengths[..., -1] = np.inf  # So that every table can be reached.
        self.programme.highs.changeColsBounds(lengths.size, self.columns, np.zeros(lengths.size), lengths.ravel())
        self.programme.require(np.where(people > 0, values, np.nan))
        return self.programme.minimise(np.concatenate([np.zeros(self.programme.size), slopes.ravel()]))
