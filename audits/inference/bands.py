"""Intervals that hold for many estimates at once."""

import numpy as np

from audits.inference.design import Design

DRAWS = 20_000


def shared_level(level: float, comparisons: int) -> float:
    """The level at which that many intervals all hold together (Bonferroni)."""
    return 1 - (1 - level) / max(comparisons, 1)


def joint_quantile(influence: np.ndarray, design: Design, level: float = 0.95, *, one_sided: bool = False) -> float:
    """How many standard errors each limit must span for all to hold at once. `influence` has a column per estimate.

    It is the quantile of the largest of correlated t statistics. The draws are fixed, so no seed moves it.
    """
    if design.units < 2:
        return np.inf
    covariance = sum(totals.T @ totals for totals in design.totals(influence))
    errors = np.sqrt(np.diag(covariance))
    varies = errors > 0
    alone = design.quantile(2 * level - 1 if one_sided and level > 0.5 else level)
    if varies.sum() < 2:
        return alone
    correlation = np.asarray(covariance)[np.ix_(varies, varies)] / np.outer(errors[varies], errors[varies])
    sizes, directions = np.linalg.eigh(correlation)
    root = (directions * np.sqrt(np.maximum(sizes, 0))) @ directions.T
    rng = np.random.default_rng(0)
    normals = rng.standard_normal((DRAWS, len(root))) @ root
    largest = normals.max(axis=1) if one_sided else np.abs(normals).max(axis=1)
    freedom = max(design.freedom, 1.0)
    largest /= np.sqrt(rng.chisquare(freedom, DRAWS) / freedom)
    return max(float(np.quantile(largest, level)), alone)
