"""Every experiment of the paper that the given tables allow."""

from __future__ import annotations

from dataclasses import dataclass

import pandas as pd

from audits.prediction_sets import ExperimentCheck, check_experiment
from audits.prediction_sets.experiment.bounds import MeasuredCurves
from scenarios.papers.prediction_sets.data import MAIN, Tables
from scenarios.papers.prediction_sets.splits import Splits, saps_splits, threshold_splits
from scm.report.progress import progress_bar

ALPHAS = (0.01, 0.05)
INTERVENTIONAL_ALPHAS = {80: (0.12, 0.14), 95: (0.15, 0.17), 110: (0.23, 0.24)}
LARGER_SHARES = (0.3, 0.5)
FIGURES = {"threshold": {80: 4, 95: 5, 110: 2}, "saps": {80: 8, 95: 9, 110: 10}, "bound": {80: 13, 95: 14, 110: 15}}
"""The number of the paper's figure, by experiment and noise level."""


@dataclass(frozen=True, eq=False)
class Runs:
    """`threshold` and `saps` by noise level, and `larger` by calibration share; then each by classifier."""

    tables: Tables
    threshold: dict[int, dict[str, Splits]]
    saps: dict[int, dict[str, Splits]]
    larger: dict[float, dict[str, Splits]]
    measured: Splits | None
    check: ExperimentCheck | None


def run(tables: Tables, splits: int, seed: int, progress: bool) -> Runs:
    threshold: dict[int, dict[str, Splits]] = {}
    saps: dict[int, dict[str, Splits]] = {}
    larger: dict[float, dict[str, Splits]] = {}
    with progress_bar("Splits", len(tables.strata), progress) as advance:
        for (name, noise), data in tables.strata.items():
            threshold.setdefault(noise, {})[name] = threshold_splits(data, splits, seed=seed)
            saps.setdefault(noise, {})[name] = saps_splits(data, splits, seed=seed)
            for share in LARGER_SHARES if noise == MAIN[1] else ():
                larger.setdefault(share, {})[name] = threshold_splits(data, splits, share=share, seed=seed)
            advance(1)
    if tables.experiment is None:
        return Runs(tables, threshold, saps, larger, None, None)
    data = tables.strata[MAIN]
    curves = MeasuredCurves(tables.experiment)
    rows = pd.Index(tables.experiment.ids).get_indexer(data.ids)
    by_size = {"measured": curves.least[rows], "measured_upper": curves.most[rows]}
    measured = threshold_splits(data, splits, seed=seed, by_size=by_size)
    return Runs(tables, threshold, saps, larger, measured, check_experiment(tables.experiment, unaided=data))
