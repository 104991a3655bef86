"""A held-out part that keeps groups of rows whole, and leaves every class among the other rows."""

import numpy as np


def hold_out(groups: np.ndarray, classes: np.ndarray, share: float, rng: np.random.Generator) -> np.ndarray:
    """A mask of whole groups, about `share` of those of each class. One group of each class is never held out."""
    _, groups = np.unique(groups, return_inverse=True)
    luck = rng.permutation(groups.max() + 1)
    # A group with mixed classes counts for the class of one of its rows, drawn at random.
    by_group = np.lexsort((classes, groups))
    sizes = np.bincount(groups)
    starts = np.cumsum(sizes) - sizes
    drawn_rows = by_group[starts + rng.integers(sizes)]
    stratum = classes[drawn_rows]
    due = np.floor(np.arange(luck.size + 1) * share + rng.random())
    held = np.zeros(luck.size, dtype=bool)
    held[np.lexsort((luck, stratum))] = np.diff(due) > 0
    for absent in np.setdiff1d(classes, classes[~held[groups]]):
        members = groups[classes == absent]
        held[members[luck[members].argmin()]] = False
    return held[groups]


def at_most(positions: np.ndarray, count: int | None, rng: np.random.Generator) -> np.ndarray:
    """All `positions`, or a random `count` of them in their order."""
    if count is None or positions.size <= count:
        return positions
    return np.sort(rng.permutation(positions)[:count])
