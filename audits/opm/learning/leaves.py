"""Trees whose leaves hold people with a like distribution of outcomes, and not just a like mean."""

from __future__ import annotations

import math

import numpy as np

CLASSES = 12
"""A tree sees an outcome as one of this many ordered classes."""
WAVES = np.pi * np.arange(1, 4)
"""Cosines of an outcome's rank at these frequencies respond to its level, its spread and its skew."""
CLEAR = 11.0
"""A split's chi-square, on six degrees of freedom, must exceed this plus twice the log of the number of splits."""


def grow_leaves(
    bins: np.ndarray, arms: np.ndarray, ranks: np.ndarray, roots: np.ndarray, teachers: np.ndarray, fewest: int
) -> np.ndarray:
    """Grow several trees at once, and give the leaves of every row, in the shape of `roots`.

    `bins` has a line of small whole numbers for each column, and `ranks` has the outcomes, from 0 to 1. The first line
    of `roots` has the tree that each row helps to grow, if it is among the row numbers `teachers`. The others have
    trees that it only passes through. Each leaf keeps at least `fewest` teachers of both `arms`.
    """
    leaves = roots.astype(np.intp)
    count = int(leaves.max()) + 1
    growing = np.arange(count)
    width = int(bins.max()) + 1
    classes = (np.clip(ranks, 0, 1 - 1e-9) * CLASSES).astype(np.intp)
    rows = np.arange(bins.shape[1])
    while len(teachers):
        places = np.full(count, -1)
        places[growing] = np.arange(len(growing))
        teachers = teachers[places[leaves[0, teachers]] >= 0]
        groups = 2 * places[leaves[0, teachers]] + arms[teachers]
        starts = groups * width * CLASSES + classes[teachers]
        size = 2 * len(growing) * width * CLASSES
        counts = [np.bincount(starts + line[teachers].astype(np.intp) * CLASSES, minlength=size) for line in bins]
        shape = (len(bins), len(growing), 2, width, CLASSES)
        statistics = _statistics(np.array(counts, float).reshape(shape), fewest)
        is_clear = statistics.max(axis=1) > CLEAR + 2 * math.log(statistics.shape[1])
        if not is_clear.any():
            break
        split = growing[is_clear]
        added = count + np.arange(len(split))
        columns = np.zeros(count, np.intp)
        edges = np.full(count, width, bins.dtype)
        moves = np.zeros(count, np.intp)
        columns[split], edges[split] = np.divmod(statistics[is_clear].argmax(axis=1), width)
        moves[split] = added - split
        is_above = bins.take((columns * len(rows)).take(leaves) + rows) > edges.take(leaves)
        leaves += is_above * moves.take(leaves)
        growing = np.concatenate([split, added])
        count += len(split)
    return leaves


def _statistics(counts: np.ndarray, fewest: int) -> np.ndarray:
    """For each leaf, the chi-square of a split after each bin of each column.

    `counts` is by column, leaf, arm, bin and class.
    """
    totals = counts[0].sum(axis=2)
    sizes = np.maximum(totals.sum(axis=2, keepdims=True), 1)
    shares = (totals / sizes)[..., None]
    scores = np.cos((shares.cumsum(axis=2) - shares / 2) * WAVES)
    scores -= (shares * scores).sum(axis=2, keepdims=True)
    scores /= np.sqrt((shares * scores**2).sum(axis=2, keepdims=True) + 1e-9)
    sums = (counts @ np.concatenate([scores, np.ones_like(shares)], axis=3)).cumsum(axis=3)
    below = sums[..., -1]
    above = sizes - below
    squares = np.einsum("...i,...i", sums[..., :-1], sums[..., :-1])
    statistics = (squares * sizes / np.maximum(below * above, 1)).sum(axis=2)
    statistics *= np.minimum(below, above).min(axis=2) >= fewest
    return np.asarray(statistics.transpose(1, 0, 2).reshape(len(totals), -1))
