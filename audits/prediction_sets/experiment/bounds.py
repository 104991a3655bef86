"""Measured accuracy, and bounds on harm that need no monotonicity."""

from __future__ import annotations

from functools import cached_property
from itertools import product

import numpy as np
import pandas as pd

from audits.inference.means import share_interval
from audits.prediction_sets.experiment.data import ExperimentData


class MeasuredCurves:
    """With p the chance of success alone and q with the set, a case's harm is from max(0, p - q) to min(p, 1 - q).

    Estimates put into max and min would narrow the bounds by their noise. So each bound is the best of a few means
    whose expectations are all valid. Where a cell has no response, its chance is taken at its worst.
    """

    def __init__(self, data: ExperimentData) -> None:
        self.data = data
        classes = len(data.classes)
        narrowed = np.arange(classes) < classes - 1
        self._settled = data.strict & narrowed & (~data.covers | (np.arange(classes) == 0))
        self._narrowed = narrowed
        self.known = self._settled | (data.counts > 0)
        self.least = np.where(self._settled, data.covers, data.right / np.maximum(data.counts, 1))
        self.most = np.where(self.known, self.least, 1)

    def at(self, sizes: np.ndarray, level: float = 0.95) -> pd.DataFrame:
        """A row for each row of `sizes`, which holds the size of every case's set."""
        n = len(self.data)

        def mean(cells: np.ndarray) -> np.ndarray:
            return np.array([cells[np.arange(n), each - 1].mean() for each in sizes])

        missing = mean(~self.known)
        least = mean(self.least)
        most = mean(self.most)
        lowers, uppers = self._candidates
        # The upper end spends its tail on 3 means. The lower spends it on 5, since all but its first are signed.
        upper = np.array([mean(each) for each in uppers])
        gains = np.array([mean(np.maximum(each, 0)) for each in lowers])
        losses = np.array([mean(np.maximum(-each, 0)) for each in lowers])
        fifth = 1 - (1 - level) / 5
        low = share_interval(gains, n, fifth)[0]
        low[1:] -= share_interval(losses[1:], n, fifth)[1]
        lower = (gains - losses).max(axis=0)
        full = (sizes == len(self.data.classes)).all(axis=1)
        return pd.DataFrame(
            {
                "coverage": mean(self.data.covers),
                "set_size": sizes.mean(axis=1),
                "missing": missing,
                "accuracy": np.where(missing == 0, least, np.nan),
                "accuracy_lower": least,
                "accuracy_upper": most,
                "accuracy_low": share_interval(least, n, level)[0],
                "accuracy_high": share_interval(most, n, level)[1],
                "harm_lower": np.minimum(lower, upper.min(axis=0)),
                "harm_upper": np.maximum(lower, upper.min(axis=0)),
                "harm_low": low.max(axis=0),
                "harm_high": share_interval(upper, n, 1 - (1 - level) / 3)[1].min(axis=0) * ~full,
            }
        )

    @cached_property
    def _candidates(self) -> tuple[list[np.ndarray], list[np.ndarray]]:
        """For each case and size: three estimates of a lower bound on harm, and three of an upper."""
        alone_least = self.least[:, -1:]
        alone_most = self.most[:, -1:]
        both = self.known & self.known[:, -1:]
        certain = np.where(self._settled, np.maximum(alone_least - self.least, 0), 0)
        fall = np.where(self._settled, certain, both * (alone_least - self.least))
        lower, upper = self._left_out()
        forced = np.where(self.known, np.where(self._settled, alone_most, 1) * (1 - self.least), alone_most)
        measured = both & ~self._settled
        lowers = [certain, fall, np.where(measured, lower, certain)]
        uppers = [np.where(measured, each, forced) for each in (alone_most, 1 - self.least, upper)]
        return [each * self._narrowed for each in lowers], [each * self._narrowed for each in uppers]

    def _left_out(self) -> tuple[np.ndarray, np.ndarray]:
        """Leave out one unaided and one aided response; choose the side of max and min from the rest; score the two."""
        counts = np.maximum(self.data.counts, 1)
        right = self.data.right
        lower = np.zeros(counts.shape)
        upper = np.zeros(counts.shape)
        for alone, aided in product((0, 1), repeat=2):
            first = self.least[:, -1:] if alone else 1 - self.least[:, -1:]
            second = self.least if aided else 1 - self.least
            p = (right[:, -1:] - alone + 0.5) / counts[:, -1:]
            q = (right - aided + 0.5) / counts
            lower += first * second * (p > q) * (alone - aided)
            upper += first * second * np.where(p < 1 - q, alone, 1 - aided)
        return lower, upper
