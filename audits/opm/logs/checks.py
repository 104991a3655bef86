"""The signs in the rows of a log that its rates or their intervals are wrong."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from audits.checks import Check
from audits.inference import rates
from audits.inference.design import Design, paired
from audits.opm.logs.periods import Periods
from audits.repeated import check_one_row_each, repeat_one_fate
from scm.errors import Advised
from scm.estimate import Estimate
from scm.report import percent, points
from scm.report.numbers import in_points

FEW_CLUSTERS = 10
"""Fewer equal clusters than this do not show how much a rare outcome varies between them."""
RARE = 0.2
SURPRISE = 7.0
"""Rows repeat one outcome when chance would make them agree so well about once in a thousand times."""


def check_people(ids: dict[str, np.ndarray], periods: Periods) -> Check:
    """A person may have a row in each period, and any number of rows within one cluster."""
    within = {name: paired(codes, periods.later) for name, codes in ids.items()}
    clusters = periods.design.clusters
    advice = (
        "They are counted as if they were different people, so the intervals are too narrow. If the rows record "
        "different things, keep one kind with `where`. If they are repeated measurements, pass that column as "
        "`cluster`, or one that keeps each person's rows together."
    )
    check = check_one_row_each(within, advice, clusters[0] if clusters else None, "in one period")
    if check.withholds and clusters and all(_numbers_rows(ids[name], within[name], clusters[0]) for name in ids):
        detail = f"{check.detail} If the ids only number the people within each cluster, nothing is wrong."
        return replace(check, detail=detail, decisive=False)
    return check


def _numbers_rows(ids: np.ndarray, within: np.ndarray, clusters: np.ndarray) -> bool:
    """Whether the ids start again in each cluster: none repeats in a cluster's period, and one is in every cluster."""
    if paired(within, clusters).max() + 1 < len(ids):
        return False
    first = np.unique(paired(ids, clusters), return_index=True)[1]
    return bool(np.bincount(ids[first]).max() == clusters.max() + 1 > 2)


def check_fates(
    columns: dict[str, np.ndarray], periods: Periods, results: np.ndarray, level: float
) -> tuple[Check, Estimate | None]:
    """Whether one of these columns of ids or clusters has rows that repeat one outcome, in unequal numbers.

    If so, the second value is the change when each of them counts once in a period.
    """
    name = "repeated outcomes"
    if not columns:
        return Check(name, "not run", "No column is named like a person's id, and there are no clusters."), None
    known = ~np.isnan(results)
    later = periods.later[known]
    for column, codes in columns.items():
        people = paired(codes[known], later)
        is_unequal = any(np.ptp(np.bincount(people)[people][later == side]) for side in (False, True))
        if not (is_unequal and repeat_one_fate(people, results[known].astype(np.intp), SURPRISE, later)):
            continue
        first = np.flatnonzero(known)[np.unique(people, return_index=True)[1]]
        design = periods.design.rows(first) if periods.design.clusters else Design.of(len(first), codes[first])
        once = Periods(periods.later[first], design)
        before, after = (once.rate(results[first], level, after=side).value for side in (False, True))
        change = once.change(results[first], level)
        detail = (
            f"Rows with the same {column!r} repeat one outcome, so whoever has more rows counts more often. Counting "
            f"each once, the rate went from {percent(before)} to {percent(after)}, a change of {points(change)}. Keep "
            "one row per person and period, and audit again."
        )
        return Check(name, "failed", detail), change
    return Check(name, "passed", "No person's outcome is counted more often than another's."), None


def check_missing(
    lost: tuple[float, float], lost_change: Estimate | None, change: Estimate, worst_case: tuple[float, float]
) -> Check:
    """Whether the shares of each period's outcomes that were `lost` could overturn the `change`.

    It decides only where the periods lose clearly different shares, which is a sign that it is not by chance.
    """
    name = "missing outcomes"
    if not any(lost):
        return Check(name, "passed", "Every row has an outcome.")
    if not rates.direction(change, 1) or not worst_case[0] <= 0 <= worst_case[1]:
        return Check(name, "passed", "No trend is claimed that the rows without an outcome could overturn.")
    detail = (
        "The trend needs outcomes to be missing at random: the rows without one could overturn it. They are "
        f"{percent(lost[0])} of the rows before and {percent(lost[1])} after. Find those outcomes, or go by the "
        "range that allows for any."
    )
    differs = lost_change is not None and rates.direction(lost_change, 1) != 0
    return Check(name, "failed", detail, decisive=differs)


def check_clusters(periods: Periods, results: np.ndarray, level: float) -> Check:
    """A few clusters often miss the ones in which a rare outcome gathers, and then seem both low and alike."""
    name = "enough clusters"
    if not periods.design.clusters:
        detail: str = Advised(
            "All rows are taken as independent.", "If some rows belong together, name their `cluster`."
        )
        return Check(name, "not run", detail)
    known = ~np.isnan(results)
    sides = [known & (periods.later == side) for side in (False, True)]
    worth = [periods.design.rows(rows).worth for rows in sides]
    counted = f"The clusters are worth {worth[0]:.1f} equal ones before and {worth[1]:.1f} after."
    codes = periods.design.clusters[0]
    is_paired = all(np.isin(codes[own], codes[other]).mean() > 0.8 for own, other in (sides, sides[::-1]))
    rate = float(results[known].mean())
    if is_paired or min(worth) >= FEW_CLUSTERS or min(rate, 1 - rate) >= RARE:
        return Check(name, "passed", counted)
    change = periods.change(results, level)
    margin = _margin_if_alike([(periods.design.rows(rows), results[rows]) for rows in sides], rate, level)
    if not rates.direction(change, 1) or abs(change.value) > margin:
        return Check(name, "passed", f"{counted} The trend is the same if they vary as much in both periods.")
    detail = (
        f"{counted} With an outcome this rare, so few do not show how much clusters differ. If they differ as much in "
        f"both periods, chance alone explains a change of {in_points(margin, '.2g')} points. Add clusters, or compare "
        "the same ones in both periods."
    )
    return Check(name, "failed", detail)


def _margin_if_alike(samples: list[tuple[Design, np.ndarray]], rate: float, level: float) -> float:
    """The change that chance allows if both periods have this rate, and the higher correlation within clusters."""
    correlation = max(_correlation(design, values) for design, values in samples)
    variance = sum(correlation / design.worth + (1 - correlation) / design.n for design, _ in samples)
    richer = max((design for design, _ in samples), key=lambda design: design.worth)
    return float(richer.quantile(level) * np.sqrt(rate * (1 - rate) * variance))


def _correlation(design: Design, values: np.ndarray) -> float:
    """The correlation of two rows in one cluster, by the analysis of variance."""
    sizes = design.sizes
    if not np.ptp(values) or sizes.max() == 1:
        return 0.0
    means = design.means(values)
    between = sizes @ (means - values.mean()) ** 2 / (len(sizes) - 1)
    within = ((values - design.by_row(means)) ** 2).sum() / (len(values) - len(sizes))
    size = (len(values) - sizes @ sizes / len(values)) / (len(sizes) - 1)
    return max(float((between - within) / (between + (size - 1) * within)), 0.0)
