"""Orders of rows and of categories that come from the data's content, so that a seed meets the same draws however
the rows were sorted and whatever the categories are called."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from audits.inference.splits import row_keys


def content_order(points: np.ndarray) -> np.ndarray:
    """The positions of the rows of `points`, sorted by their values. Missing values come last."""
    return np.lexsort(points.T[::-1])


def rank_categories(numbers: np.ndarray, codes: Sequence[np.ndarray]) -> list[np.ndarray]:
    """For each column of `codes` (-1 is missing), the new code of each old one, with the commonest category first.

    Equally common categories are ordered by what their rows hold in `numbers` and in the other columns of `codes`.
    Categories that even this cannot tell apart, as in a fully balanced design, keep their old order.

    >>> rank_categories(np.zeros((4, 0)), [np.array([0, 1, 1, -1])])[0].tolist()
    [1, 0]
    """
    if not len(codes):
        return []
    gaps = [column < 0 for column in codes]
    keys = row_keys([*numbers.T, *gaps], codes)
    ranks = []
    for column in codes:
        known = column >= 0
        places = column[known].astype(np.intp)
        counts = np.bincount(places)
        least_keys = np.full(counts.size, keys.max())
        np.minimum.at(least_keys, places, keys[known])
        ranks.append(np.argsort(np.lexsort((least_keys, -counts))))
    return ranks
