"""Designs in which responses are not independent draws, because a set size or an instance has its own workers."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from scipy.special import chdtrc

from audits.tables.experiment import ExperimentData

_REPEATS_ALLOWED = 0.1


def tied_to_sets(data: ExperimentData) -> bool:
    """Whether workers differ in the sizes that they saw by more than chance, or often saw one instance twice."""
    if data.workers is None:
        return False
    _, workers, load = np.unique(data.workers, return_inverse=True, return_counts=True)
    if len(np.unique(workers * len(data) + data.instances)) < (1 - _REPEATS_ALLOWED) * len(workers):
        return True
    if load.max() == 1:
        return False
    # The cells are those of worker by size, and the statistic is Pearson's, summed over the cells that occur.
    cells, seen = np.unique(workers * len(data.classes) + data.sizes - 1, return_counts=True)
    by_size = np.bincount(data.sizes - 1)
    expected = load[cells // len(data.classes)] * by_size[cells % len(data.classes)] / len(workers)
    freedom = (len(load) - 1) * (np.count_nonzero(by_size) - 1)
    return bool(freedom and chdtrc(freedom, max((seen**2 / expected).sum() - len(workers), 0)) < 1e-3)


def worker_tail(data: ExperimentData, cells: np.ndarray, small: Sequence[int], large: Sequence[int]) -> float:
    """An approximate p-value for one comparison within these `cells`, with the worker as the independent unit."""
    assert data.workers is not None
    used = cells[data.instances, data.sizes - 1] & np.isin(data.sizes, [*small, *large])
    _, rows, counts = np.unique(data.instances[used], return_inverse=True, return_counts=True)
    larger, right = (
        each - (np.bincount(rows, each) / counts)[rows]
        for each in (np.isin(data.sizes[used], large), data.correct[used])
    )
    by_worker = np.bincount(data.workers[used], larger * right)
    return float(np.exp(-(max(by_worker.sum(), 0) ** 2) / max(2 * float(by_worker @ by_worker), 1e-12)))
