"""An upper limit that holds at every cut of sorted rows at once, from Gaussian draws of its errors.

At cut k the first k rows add their part of one total, and the others their part of another. Running sums give every
cut's estimate and error in one pass, which `joint_quantile` cannot do, since it needs a column for each estimate.
"""

import numpy as np
from scipy import sparse, special

from audits.inference.design import Design
from audits.opm.estimation.contrasts import Total, freedom_of

DRAWS = 4_000
BLOCKS = 100
"""The draws look for the largest error at this many evenly spaced cuts, at most."""
OVERSHOOT = 0.5826
"""How far a random walk's peak between two of them lies above theirs, in standard deviations of a step (Siegmund)."""


def upper_limits(
    first: Total, rest: Total, order: np.ndarray, cuts: np.ndarray, design: Design, level: float, jump: float
) -> np.ndarray:
    """For each of `cuts`, a limit on the mean over rows. With probability `level`, none is too low.

    `jump` is what one more event could add to the total. It keeps a limit open where no event has been seen.
    """
    n = design.n
    first_values, first_spread = _by_row(first)
    rest_values, rest_spread = _by_row(rest)
    means = (rest_values.sum() + _running((first_values - rest_values)[order])) / n
    centres = (rest_spread.sum() + _running((first_spread - rest_spread)[order])) / n
    sizes = design.sizes.astype(float)
    starts = design.sums(rest_spread)
    moves = (first_spread - rest_spread)[order]
    movers = design.codes[order]
    squares = starts @ starts + _running(moves * (2 * (starts[movers] + _earlier_moves(moves, movers)) + moves))
    products = sizes @ starts + _running(sizes[movers] * moves)
    variances = np.maximum(squares - 2 * centres * products + centres**2 * (sizes @ sizes), 0)

    places = np.unique(cuts[np.linspace(0, len(cuts) - 1, BLOCKS).astype(int)])
    blocks = np.searchsorted(places, np.arange(n), side="right")
    by_block = sparse.csr_array((moves, (blocks, movers)), shape=(len(places) + 1, len(sizes)))
    errors = np.sqrt(variances[places] + jump**2)
    parts = sparse.csr_array(sparse.vstack([by_block, sparse.csr_array(np.array([starts, sizes]))]))
    largest = _largest_errors(parts, centres[places], errors, len(np.unique(cuts)) / len(places))
    normal = max(float(np.quantile(largest, level)), float(special.ndtri(level)))
    freedom = freedom_of(first + rest, design) if design.clusters else n - 1
    chance = float(special.ndtr(normal))
    quantile = float(special.stdtrit(float(freedom), chance))
    return np.asarray(means[cuts] + quantile * np.sqrt(variances[cuts] + (normal * jump) ** 2) / n)


def _by_row(total: Total) -> tuple[np.ndarray, np.ndarray]:
    """Each row's part of the total at its most, and the same with enlarged residuals."""
    fitted = total.fitted + total.most
    values = fitted + sum(each.values for each in total.residuals)
    return values, fitted + sum(each.enlarged for each in total.residuals)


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


def _largest_errors(
    parts: sparse.csr_array, centres: np.ndarray, errors: np.ndarray, cuts_per_block: float
) -> np.ndarray:
    """Draws of the largest standardised error over the cuts. They are fixed, so no seed moves the limit.

    `parts` has a column per unit. Its rows are the moves within each block, then the units' starts and their sizes.
    """
    covariance = (parts @ parts.T).toarray()
    scales = np.sqrt(np.diag(covariance))
    scales[scales == 0] = 1
    sizes, directions = np.linalg.eigh(covariance / np.outer(scales, scales))
    root = (directions * np.sqrt(np.maximum(sizes, 0))) @ directions.T
    draws = np.random.default_rng(0).standard_normal((DRAWS, len(root))) @ (root * scales)
    paths = np.cumsum(draws[:, : len(errors)], axis=1) + draws[:, [-2]] - draws[:, [-1]] * centres
    unseen = OVERSHOOT * np.sqrt(np.diag(covariance)[: len(errors)]) * (1 - cuts_per_block**-0.5)
    return np.asarray(((paths + unseen) / errors).max(axis=1))
