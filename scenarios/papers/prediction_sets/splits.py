"""The paper's protocol: random splits into calibration and test instances, on a grid of 1,001 thresholds.

Each quantity is tabulated once for every instance and threshold, so that all splits together are one matrix product.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from audits import UnaidedData
from audits.inference.risk_bounds import RiskBound
from audits.prediction_sets.accuracy import chance_by_size, choice_weights
from audits.prediction_sets.certify import SAPS_WEIGHTS
from scm.errors import InputError
from scm.estimate import normal_quantile
from scm.prediction_sets import SAPS, ScoreThreshold, SetPredictor

GRID = np.arange(1001) / 1000
SHARE = 0.1
_ALPHA_STEP = 0.001


@dataclass(frozen=True, eq=False)
class Splits:
    """One row per split, one column per threshold: means over `test` images, and totals over the `n` that calibrate."""

    thresholds: np.ndarray
    test: dict[str, np.ndarray]
    calibration: dict[str, np.ndarray]
    n: int

    def mean(self, name: str) -> np.ndarray:
        return np.asarray(self.test[name].mean(axis=0))

    def margin(self, name: str) -> np.ndarray:
        """Half the 95% interval of the mean over splits. It is no interval for the population: splits share images."""
        values = self.test[name]
        errors = values.std(axis=0, ddof=1) / np.sqrt(len(values))
        return np.asarray(normal_quantile(0.95) * errors)

    def certified(self, alpha: float) -> np.ndarray:
        """Corollary 1: every threshold from the first whose calibration harm is within the budget."""
        return np.logical_or.accumulate(self.calibration["harm"] <= RiskBound().budget(self.n, alpha), axis=1)

    def certified_interventional(self, alpha: float) -> tuple[np.ndarray, float]:
        """Corollary 2, and its alpha', chosen as in Appendix G: for the most thresholds over these very splits."""
        firsts = np.arange(1, round(alpha / _ALPHA_STEP)) * _ALPHA_STEP
        budgets = np.array([[RiskBound().budget(self.n, each) for each in (first, alpha - first)] for first in firsts])
        starts = np.array([np.searchsorted(-row, -budgets[:, 0]) for row in self.calibration["harm"]])
        ends = np.array([np.searchsorted(row, budgets[:, 1], side="right") for row in self.calibration["inside"]])
        best = np.maximum(ends - starts, 0).sum(axis=0).argmax()
        places = np.arange(len(self.thresholds))
        return (starts[:, [best]] <= places) & (places < ends[:, [best]]), float(firsts[best])


def orders(n: int, splits: int, seed: int) -> np.ndarray:
    """For each split, every instance's place in a random order. The first places calibrate."""
    return np.random.default_rng(seed).permuted(np.tile(np.arange(n), (splits, 1)), axis=1)


def threshold_splits(
    data: UnaidedData, splits: int, *, share: float = SHARE, seed: int = 0, by_size: Mapping[str, np.ndarray] = {}
) -> Splits:
    """Section 6, with the sets of Eq. 1. `by_size` adds quantities given for each instance and set size."""
    n = _count(data, share)
    calibrates = orders(len(data), splits, seed) < n
    cells = _tabulate(data, ScoreThreshold(), GRID, seed, by_size)
    return Splits(GRID, *_sum_up(cells, calibrates, ~calibrates), n)


def saps_splits(data: UnaidedData, splits: int, *, seed: int = 0) -> Splits:
    """Appendix E: each split and threshold takes the first weight with the smallest sets on a validation tenth."""
    n = _count(data, SHARE)
    places = orders(len(data), splits, seed)
    thresholds = GRID * SAPS(max(SAPS_WEIGHTS)).span(len(data.classes))[1]
    validates = ((n <= places) & (places < 2 * n)).astype(float)
    smallest = np.full((splits, len(GRID)), np.inf)
    chosen: tuple[dict[str, np.ndarray], dict[str, np.ndarray]] = ({}, {})
    for weight in SAPS_WEIGHTS:
        cells = _tabulate(data, SAPS(weight), thresholds, seed, {})
        size = validates @ cells["set_size"]
        for kept, sums in zip(chosen, _sum_up(cells, places < n, places >= 2 * n), strict=True):
            kept.update({name: np.where(size < smallest, new, kept.get(name, new)) for name, new in sums.items()})
        smallest = np.minimum(smallest, size)
    return Splits(thresholds, *chosen, n)


def _count(data: UnaidedData, share: float) -> int:
    if len(data) < 10:
        raise InputError(f"{len(data)} images are too few to split. Pass the whole ImageNet-16H tables.")
    return round(share * len(data))


def _tabulate(
    data: UnaidedData, predictor: SetPredictor, thresholds: np.ndarray, seed: int, by_size: Mapping[str, np.ndarray]
) -> dict[str, np.ndarray]:
    entry = predictor.entry_at_seed(data.scores, seed)
    order = np.argsort(entry, axis=1, kind="stable")
    # Each set size lasts from the grid point at which its last label enters to that of the next.
    lasts = np.diff(np.searchsorted(thresholds, np.sort(entry, axis=1)), append=len(thresholds)).ravel()
    covers = np.logical_or.accumulate(order == data.labels[:, None], axis=1)
    columns = {
        "coverage": covers.astype(float),
        "set_size": np.broadcast_to(np.arange(1.0, entry.shape[1] + 1), entry.shape),
        "accuracy": chance_by_size(order, data.labels, choice_weights(data)),
        "harm": data.success[:, None] * ~covers,
        "inside": (1 - data.success[:, None]) * covers,
        **by_size,
    }
    return {name: np.repeat(each.ravel(), lasts).reshape(len(data), -1) for name, each in columns.items()}


def _sum_up(
    cells: dict[str, np.ndarray], calibrates: np.ndarray, tests: np.ndarray
) -> tuple[dict[str, np.ndarray], dict[str, np.ndarray]]:
    weights = tests / tests.sum(axis=1, keepdims=True)
    test = {name: weights @ each for name, each in cells.items()}
    test["harm_upper_paper"] = test["harm"] + test["inside"]
    return test, {name: calibrates.astype(float) @ cells[name] for name in ("harm", "inside")}
