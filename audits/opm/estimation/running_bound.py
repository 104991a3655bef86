"""Limits that hold at every cut of sorted rows at once, from Gaussian draws of their errors.

At cut k the first k rows add their part of one total, and the others their part of another. Running sums give every
cut's estimate and error in one pass, which `joint_quantile` cannot do, since it needs a column for each estimate.
"""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from scipy import sparse, special

from audits.inference.design import Design
from audits.opm.estimation.contrasts import Total, freedom_of
from audits.opm.estimation.estimator import Estimator

DRAWS = 4_000
BLOCKS = 100
"""The draws look for the largest error at this many evenly spaced cuts, at most."""
OVERSHOOT = 0.5826
"""How far a random walk's peak between two of them lies above theirs, in standard deviations of a step (Siegmund)."""


def upper_limits(
    first: Total,
    rest: Total,
    order: np.ndarray,
    cuts: np.ndarray,
    design: Design,
    level: float,
    jump: float,
    among: np.ndarray | None = None,
) -> np.ndarray:
    """For each of `cuts`, a limit on the mean over all rows or `among` some. With probability `level`, none is too low.

    `jump` is what one more event could add to the total. It keeps a limit open where no event has been seen.
    """
    sizes = design.sums(design.weighed(np.ones(design.n) if among is None else 1.0 * among))
    n = sizes.sum()
    first_values, first_spread = first.by_row(design)
    rest_values, rest_spread = rest.by_row(design)
    means = (rest_values.sum() + _running((first_values - rest_values)[order])) / n
    centres = (rest_spread.sum() + _running((first_spread - rest_spread)[order])) / n
    starts = design.sums(rest_spread)
    moves = (first_spread - rest_spread)[order]
    movers = design.codes[order]
    squares = starts @ starts + _running(moves * (2 * (starts[movers] + _earlier_moves(moves, movers)) + moves))
    products = sizes @ starts + _running(sizes[movers] * moves)
    variances = np.maximum(squares - 2 * centres * products + centres**2 * (sizes @ sizes), 0)

    places = np.unique(cuts[np.linspace(0, len(cuts) - 1, BLOCKS).astype(int)])
    blocks = np.searchsorted(places, np.arange(design.n), side="right")
    covariance = _covariance(moves, blocks, movers, len(places), [starts, sizes])
    factors = np.array([np.ones(len(places)), -centres[places]])
    errors = np.sqrt(variances[places] + jump**2)
    unseen = OVERSHOOT * np.sqrt(np.diag(covariance)[: len(places)]) * (1 - (len(places) / len(np.unique(cuts))) ** 0.5)
    paths = _normal_draws(len(covariance)) @ (_root_of(covariance) @ _sums_of(factors))
    largest = ((paths + unseen) / errors).max(axis=1)
    normal = max(float(np.quantile(largest, level)), float(special.ndtri(level)))
    quantile = _as_student(normal, first + rest, design)
    return np.asarray(means[cuts] + quantile * np.sqrt(variances[cuts] + (normal * jump) ** 2) / n)


def band_margins(
    moves: np.ndarray,
    blocks: np.ndarray,
    extras: Sequence[tuple[np.ndarray, np.ndarray]],
    total: Total,
    design: Design,
    level: float,
    jumps: np.ndarray,
) -> np.ndarray:
    """Margins within which all of some sums lie at once, on both sides, with probability `level`.

    The error of sum k is that of the `moves` of the rows in the `blocks` up to k. Each of `extras` adds its units'
    errors times its k-th factor. The `total` gives the degrees of freedom, and `jumps` what one more event would add.
    They keep the band open where events are few, by as much as they would Wilson's interval.
    """
    count = len(jumps)
    factors = np.array([each for _, each in extras])
    units = design.codes if design.clusters else None
    covariance = _covariance(moves, blocks, units, count, [each for each, _ in extras])
    sums = _sums_of(factors)
    variances = np.maximum(np.sum(sums * (covariance @ sums), axis=0), 0)
    errors = np.sqrt(variances + jumps**2)
    # Single precision halves the time, and its rounding is far below the error of the draws.
    standardised = (_root_of(covariance) @ sums / errors).T.astype(np.float32) @ _quick_draws(len(covariance))
    largest = np.sort(np.abs(standardised, out=standardised).max(axis=0))
    normal = max(float(largest[int(level * DRAWS)]), float(special.ndtri(0.5 + level / 2)))
    return np.asarray(_as_student(normal, total, design) * np.sqrt(variances + (normal * jumps / 2) ** 2))


def jump_of(estimator: Estimator, *, in_clusters: bool = True) -> float:
    """What one more event would add to a total, in the arm whose rows stand for the most people.

    With `in_clusters`, it brings along the further events that are to be expected in its cluster.
    """
    study = estimator.study
    size = 1.0
    if study.outcome.numeric:
        size = max(2 * float(np.nanstd(study.outcome.values)), abs(estimator.skew.slope))
    typical = []
    for arm in (study.everyone, ~study.everyone):
        weights = study.design.weighed(estimator.standing_for(arm) * estimator.fit.for_censored)
        rows = float(weights @ weights)
        clusters = study.design.squared_sums(weights) if in_clusters else rows
        typical.append((rows + estimator.skew.alike * (clusters - rows)) / weights.sum() if weights.any() else 1.0)
    return size * max(typical)


def _as_student(normal: float, total: Total, design: Design) -> float:
    freedom = freedom_of(total, design) if design.clusters else design.n - 1
    return float(special.stdtrit(float(freedom), float(special.ndtr(normal))))


def _running(values: np.ndarray) -> np.ndarray:
    return np.concatenate([[0.0], np.cumsum(values)])


def _earlier_moves(moves: np.ndarray, units: np.ndarray) -> np.ndarray:
    """For each move, the sum of the earlier moves of the same unit."""
    by_unit = np.argsort(units, kind="stable")
    sums = _running(moves[by_unit])
    unit_starts = np.searchsorted(units[by_unit], units[by_unit])
    earlier = np.empty(len(moves))
    earlier[by_unit] = sums[:-1] - sums[unit_starts]
    return earlier


def _covariance(
    moves: np.ndarray, blocks: np.ndarray, units: np.ndarray | None, count: int, extras: Sequence[np.ndarray]
) -> np.ndarray:
    """Of the sums of the `moves` within each of `count` blocks and a last one, and then of `extras`, given by unit.

    With no `units`, each row is its own.
    """
    if units is None:
        within = np.diag(np.bincount(blocks, moves * moves, count + 1))
        crossed = np.array([np.bincount(blocks, moves * each, count + 1) for each in extras])
    else:
        by_block = sparse.csr_array((moves, (blocks, units)), shape=(count + 1, len(extras[0])))
        within = (by_block @ by_block.T).toarray()
        crossed = np.array([by_block @ each for each in extras])
    among = np.array([[first @ second for second in extras] for first in extras])
    return np.block([[within, crossed.T], [crossed, among]])


def _sums_of(factors: np.ndarray) -> np.ndarray:
    """The matrix that turns the errors of the blocks and the extras into those at each cut."""
    count = factors.shape[1]
    return np.vstack([np.triu(np.ones((count + 1, count))), factors])


def _root_of(covariance: np.ndarray) -> np.ndarray:
    """The matrix that gives independent normal draws this covariance."""
    scales = np.sqrt(np.diag(covariance))
    divisors = np.where(scales == 0, 1, scales)
    sizes, directions = np.linalg.eigh(covariance / np.outer(divisors, divisors))
    root = (directions * np.sqrt(np.maximum(sizes, 0))) @ directions.T
    return np.asarray(root * scales)


@lru_cache(maxsize=4)
def _quick_draws(width: int) -> np.ndarray:
    return np.ascontiguousarray(_normal_draws(width).T, np.float32)


def _normal_draws(width: int) -> np.ndarray:
    """They are fixed, so that no seed moves a limit."""
    return np.random.default_rng(0).standard_normal((DRAWS, width))
