"""The data as they are, pooled just enough to be drawn beside the comparison."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np
import pandas as pd

from audits.inference.design import Design
from audits.inference.means import mean, share
from audits.rollout.comparison import Comparison
from audits.rollout.effects import Tracked
from scm.estimate import Estimate

MOST_LINES = 60
MOST_PERIODS = 36
MOST_DOTS = 200


@dataclass(frozen=True, eq=False)
class Arms:
    """Parallel arms, first without the model and then with it: each one's mean, and `dots` of the stated `kind`."""

    means: tuple[Estimate, ...]
    dots: tuple[np.ndarray, ...]
    kind: str
    expected: float


@dataclass(frozen=True, eq=False)
class Courses:
    """`means` has a line for each cluster, or if they are `pooled` for each start, and a column for each period.

    `periods` has each one's label and step, the mean of its judged rows, and what that would have been without the
    model. For a series, the fitted values before the start are there too. In a long staggered rollout, a column pools
    several periods.
    """

    means: np.ndarray
    deployed: np.ndarray
    pooled: bool
    periods: pd.DataFrame


def raw_data(comparison: Comparison, tracked: Tracked, level: float) -> Arms | Courses:
    """What the page's first plot shows."""
    if comparison.study.design == "parallel":
        return _arms(comparison, tracked, level)
    return _courses(comparison, tracked.values)


def _arms(comparison: Comparison, tracked: Tracked, level: float) -> Arms:
    study = comparison.study
    clusters = () if study.clusters is None else (study.clusters,)
    design = Design(len(study.deployed), clusters, study.weights)
    has_dots = study.clusters is not None or len(np.unique(tracked.values)) > 2
    means = []
    dots = []
    for rows in (~study.deployed, study.deployed):
        own = design.rows(rows)
        values = tracked.values[rows]
        arm = (share if tracked.is_rate else mean)(values, own, level)
        if study.counts:
            arm = Estimate.of_share(study.weights[rows] @ values, study.weights[rows].sum(), level)
        means.append(arm)
        of_units = own.sums(own.shares * values) / own.sums(own.shares) if has_dots else np.zeros(0)
        if len(of_units) > MOST_DOTS:
            of_units = np.quantile(of_units, (np.arange(MOST_DOTS) + 0.5) / MOST_DOTS)
        dots.append(np.sort(of_units))
    kind = "rows" if study.clusters is None else "clusters"
    if design.units > MOST_DOTS:
        kind += f", up to {MOST_DOTS} evenly ranked ones an arm"
    expected = np.vdot(comparison.weights * comparison.fit.judged, comparison.expected(tracked.values))
    return Arms(tuple(means), tuple(dots), kind, float(expected))


def _courses(comparison: Comparison, values: np.ndarray) -> Courses:
    study = comparison.study
    cells = comparison.cells
    assert study.periods is not None and study.starts is not None
    count = len(study.periods.steps)
    is_series = study.design == "series"
    firsts = np.arange(0, count, 1 if is_series else math.ceil(count / MOST_PERIODS))

    def pooled(grid: np.ndarray) -> np.ndarray:
        return np.asarray(np.add.reduceat(grid, firsts, axis=-1))

    def course(means: np.ndarray, among: np.ndarray) -> np.ndarray:
        people = cells.weights * among
        return _ratio(pooled((means * people).sum(axis=0)), pooled(people.sum(axis=0)))

    means = cells.means(values)
    periods = {
        "period": study.periods.labels[firsts],
        "step": study.periods.steps[firsts],
        "periods": np.diff(firsts, append=count),
        "with_model": course(means, comparison.fit.judged),
        "without_model": course(comparison.expected(values), comparison.fit.judged | is_series),
    }
    sums = [pooled(means * cells.weights), pooled(cells.weights)]
    starts = study.starts
    by_start = len(starts) > MOST_LINES
    if by_start:
        sums = [pd.DataFrame(grid).groupby(starts).sum().to_numpy() for grid in sums]
        starts = np.unique(starts)
    return Courses(_ratio(*sums), periods["step"] >= starts[:, None], by_start, pd.DataFrame(periods))


def _ratio(totals: np.ndarray, weights: np.ndarray) -> np.ndarray:
    return np.asarray(np.divide(totals, weights, out=np.full(totals.shape, np.nan), where=weights > 0))
