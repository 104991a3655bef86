"""Random splits and orders that follow what rows hold, so that neither sorting them nor renaming changes a result."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import pandas as pd

_REFINEMENTS = 3


def row_keys(numbers: Sequence[np.ndarray], categories: Sequence[np.ndarray] = ()) -> np.ndarray:
    """A key for each row, from its `numbers` and from what the other rows of each of its `categories` hold.

    Equal rows get equal keys. So do rows in categories that nothing but their names tells apart.
    """
    size = len(numbers[0]) if len(numbers) else len(categories[0])
    keys = np.zeros(size, np.uint64)
    for column in numbers:
        values = np.asarray(column, float)
        # Adding zero makes the two zeros one, and there are many kinds of NaN.
        keys = _mixed(keys, np.where(np.isnan(values), np.nan, values + 0.0).view(np.uint64))
    codes = [pd.factorize(np.asarray(column), use_na_sentinel=False)[0] for column in categories]
    for _ in range(_REFINEMENTS):
        for code in codes:
            keys = _mixed(keys, _group_keys(keys, code)[code])
    return keys


def shuffled(keys: np.ndarray, seed: int) -> np.ndarray:
    """The row numbers in a random order. The same rows come first however the table is sorted."""
    return np.argsort(keys, kind="stable")[np.random.default_rng(seed).permutation(len(keys))]


def _group_keys(keys: np.ndarray, codes: np.ndarray) -> np.ndarray:
    totals = np.zeros(codes.max(initial=-1) + 1, np.uint64)
    np.add.at(totals, codes, _mixed(keys, np.ones_like(keys)))
    return totals


def _mixed(keys: np.ndarray, more: np.ndarray) -> np.ndarray:
    return pd.util.hash_array(pd.util.hash_array(keys) + more)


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
