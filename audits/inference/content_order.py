"""Orders of rows and of categories that come from the data's content, so that a seed meets the same draws however
the rows were sorted and whatever the categories are called."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from pandas.util import hash_array

ROUNDS = 3
_ODD = np.uint64(0x9E3779B97F4A7C15)


def content_order(points: np.ndarray) -> np.ndarray:
    """The positions of the rows of `points`, sorted by their values. Missing values come last."""
    return np.lexsort(points.T[::-1])


def rank_categories(numbers: np.ndarray, codes: Sequence[np.ndarray]) -> list[np.ndarray]:
    """For each column of `codes` (-1 is missing), the new code of each old one, with the commonest category first.

    Equally common categories are ordered by what their rows hold in `numbers` and in the other columns of `codes`.
    Only categories that the data cannot tell apart keep their old order.

    >>> rank_categories(np.zeros((4, 0)), [np.array([0, 1, 1, -1])])[0].tolist()
    [1, 0]
    """
    places = [column.astype(np.intp) + 1 for column in codes]
    counts = [np.bincount(column) for column in places]
    rows = np.zeros(len(numbers), dtype=np.uint64)
    for column in numbers.T.astype(float):
        values = np.where(np.isnan(column), np.inf, column + 0.0)
        rows = _mixed(rows, values.view(np.uint64))
    marks = [count.astype(np.uint64) for count in counts]
    for _ in range(ROUNDS):
        for mark, column in zip(marks, places, strict=True):
            mark[0] = 0
            rows = _mixed(rows, mark[column])
        for mark, column in zip(marks, places, strict=True):
            np.add.at(mark, column, rows)
    orders = [np.lexsort((mark[1:], -count[1:])) for mark, count in zip(marks, counts, strict=True)]
    return [np.argsort(order) for order in orders]


def _mixed(hashes: np.ndarray, values: np.ndarray) -> np.ndarray:
    return hash_array(hashes * _ODD + values)
