"""Designs in which responses are not independent draws, because a set size or a case has its own workers."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from audits.inference.tails import independence_p_value, self_normalised_tail
from audits.prediction_sets.experiment.data import ExperimentData

_REPEATS_ALLOWED = 0.1
_SIGNIFICANCE = 1e-3


def tied_to_sets(data: ExperimentData) -> bool:
    """Whether workers differ in the sizes that they saw by more than chance, or often saw one case twice."""
    if data.workers is None:
        return False
    _, workers, load = np.unique(data.workers, return_inverse=True, return_counts=True)
    pairs = len(np.unique(workers * len(data) + data.instances))
    if pairs < (1 - _REPEATS_ALLOWED) * len(workers):
        return True
    return bool(load.max() > 1) and independence_p_value(workers, data.sizes) < _SIGNIFICANCE


def worker_tail(data: ExperimentData, cells: np.ndarray, small: Sequence[int], large: Sequence[int]) -> float:
    """An approximate p-value for one comparison within these `cells`, with the worker as the independent unit."""
    assert data.workers is not None
    used = cells[data.instances, data.sizes - 1] & np.isin(data.sizes, [*small, *large])
    _, cases, counts = np.unique(data.instances[used], return_inverse=True, return_counts=True)

    def within_case(values: np.ndarray) -> np.ndarray:
        return np.asarray(values - (np.bincount(cases, values) / counts)[cases])

    larger = within_case(np.isin(data.sizes[used], large))
    right = within_case(data.correct[used])
    return self_normalised_tail(np.bincount(data.workers[used], larger * right))
