"""Answers by weighted sampling, for any model.

An observed node that gives a likelihood is set to its value, weighs the unit, and gets noise drawn given that value.
At any other observed node, the units that do not match get weight 0. Where few units fit, the draws are steered.
"""

from __future__ import annotations

import numpy as np

from scm.densities import log_density
from scm.errors import InputError, check_count
from scm.mechanisms.categorical import Categorical
from scm.queries.abduction import determined, is_invertible, refuse_continuous, refuse_nan
from scm.queries.evidence import Evidence, ImpossibleEvidence
from scm.queries.outcomes import FEW_UNITS, Outcomes
from scm.queries.particles import Draws, Particles
from scm.queries.twin import Parallel, Plan
from scm.units import BLOCK, Units, in_order

MAX_KEPT = 50_000_000
"""The most sampled outcomes held at once. Observations times n count towards it, unless the target is finite."""

MAX_VALUES_KEPT = 500_000_000
"""The most sampled values of all the nodes that a question reads, over all its worlds."""

MAX_DRAWS = 2_000_000_000
"""The most draws for one table: its distinct observations times n."""

_GOOD_FIT = 0.05
"""If the mean likelihood is this share of the largest possible, what n draws missed holds about 60 / n at most."""


def check_matchable(twin: Parallel, plan: Plan, evidence: Evidence) -> None:
    known = determined(twin, plan.before, evidence)
    for name in evidence.values:
        node = twin.before.nodes[name]
        fixed = node.noise is None and known.issuperset(node.parents)
        if not (fixed or isinstance(node, Categorical) or is_invertible(twin, name)):
            refuse_continuous(twin, name, evidence)


def check_draws(rows: int, n: int, width: int | None) -> None:
    """`width` is the size of a value of the target, or None if equal values will be merged."""
    check_count("n", n, high=MAX_KEPT)
    size = rows * n * (width or 1)
    limit = MAX_DRAWS if width is None else MAX_KEPT
    if size > limit:
        raise InputError(
            f"Sampling {n:,} units for each of {rows:,} distinct observations makes {size:,} values, beyond the "
            f"limit of {limit:,}. Lower `n`, or ask about fewer rows at a time."
        )


def check_targets(n: int, width: int) -> None:
    """`width` is the size of a unit's values of all the targets together."""
    if n * width > MAX_VALUES_KEPT:
        raise InputError(
            f"Sampling {n:,} units keeps {n * width:,} values from their worlds, beyond the limit of "
            f"{MAX_VALUES_KEPT:,}. Lower `n`, or read fewer nodes."
        )


def sample(twin: Parallel, plan: Plan, evidence: Evidence, *, n: int, seed: int, threads: int | None) -> list[Outcomes]:
    """Each observation meets the same `n` units, so its answer does not depend on the other rows."""
    check_matchable(twin, plan, evidence)
    ceiling = _largest_log_likelihood(twin, plan, evidence)
    block_threads = threads if evidence.rows == 1 else 1
    size = 2 * BLOCK if n >= 8 * BLOCK and block_threads != 1 and _is_light(twin, plan) else BLOCK

    def answer(batch: Evidence) -> list[Outcomes]:
        def block(start: int) -> Draws:
            return Particles(twin, plan, batch, Units(min(size, n - start), seed, start)).survivors()

        draws = Draws.joined(list(in_order(block, range(0, n, size), block_threads)))
        doubtful = np.flatnonzero(_total_likelihoods(draws, ceiling) < _GOOD_FIT * n)
        steered = _steered(twin, plan, batch, draws, doubtful, n=n, seed=seed) if len(doubtful) else {}
        outcomes = []
        start = 0
        for row in [*steered, batch.rows]:
            if start < row:
                outcomes.append(weighed(plan, draws.take(range(start, row)), n))
            if row in steered:
                outcomes.append(weighed(plan, steered[row], n, steered=True))
            start = row + 1
        return outcomes

    batches = evidence.batches(max(BLOCK // n, 1))
    return [each for outcomes in in_order(answer, batches, threads) for each in outcomes]


def _is_light(twin: Parallel, plan: Plan) -> bool:
    """Whether all nodes are plain arithmetic on scalars. Threads would wait for each other over such short steps."""
    nodes = [twin.world(which).nodes[name] for which, names in plan.needed.items() for name in names]
    is_scalar = all(node.noise is None or not node.noise.shape for node in nodes)
    return is_scalar and all(node._is_arithmetic or not node.parents for node in nodes)


def _largest_log_likelihood(twin: Parallel, plan: Plan, evidence: Evidence) -> float:
    """Probabilities are at most 1, so only the densities count."""
    known = determined(twin, plan.before, evidence)
    total = 0.0
    for name in evidence.values:
        node = twin.before.nodes[name]
        if node.noise is not None and is_invertible(twin, name) and not known.issuperset(node.parents):
            total += float(log_density(node.noise, Units(1_000, seed=0).noise(name, node.noise)).max())
    return total


def _total_likelihoods(draws: Draws, ceiling: float) -> np.ndarray:
    """For each observation, how many units that fit it perfectly would weigh as much as the draws do."""
    rows, columns = draws.values[0].shape[:2]
    if draws.logs is None:
        return np.full(rows, columns)
    return np.asarray(np.exp(np.minimum(draws.logs - ceiling, 0)).sum(axis=1))


def _effective_sizes(draws: Draws) -> np.ndarray:
    rows, columns = draws.values[0].shape[:2]
    if draws.logs is None or not columns:
        return np.full(rows, float(columns))
    largest = np.maximum(draws.logs.max(axis=1, keepdims=True), -1e308)
    weights = np.exp(draws.logs - largest)
    return np.asarray(np.square(weights.sum(axis=1)) / np.maximum(np.square(weights).sum(axis=1), 1))


def _steered(
    twin: Parallel, plan: Plan, evidence: Evidence, draws: Draws, doubtful: np.ndarray, *, n: int, seed: int
) -> dict[int, Draws]:
    """Better draws for those of the `doubtful` rows that need them. A row that cannot get enough is refused."""
    from scm.queries.steering import Steering

    steering = Steering(twin, plan, evidence, n, seed)
    enough = min(FEW_UNITS, n / 10)
    sizes = _effective_sizes(draws)[doubtful]
    best = np.zeros(len(doubtful))
    if draws.logs is not None:
        best = draws.logs[doubtful].max(axis=1, initial=-np.inf)
    misled = steering.misled(evidence.take(doubtful), sizes, best)
    needy = misled | (sizes < max(enough, n / 100))
    better = {}
    for row, plain_size, was_misled in zip(doubtful[needy].tolist(), sizes[needy], misled[needy], strict=True):
        observation = evidence.take(range(row, row + 1))
        steered = steering.draws(observation)
        size = 0.0 if steered is None else float(_effective_sizes(steered)[0])
        if steered is not None and (was_misled or size > plain_size):
            better[row] = steered
        elif not was_misled:
            size = plain_size
        observation.require(np.array([size > 0]), tried=n)
        if size < enough:
            raise ImpossibleEvidence(
                f"The evidence {observation.describe()} is too rare for sampling: even when steered towards it, "
                f"{n:,} draws are worth only {size:.3g}. Raise `n`, give less evidence, or write the nodes behind it "
                "as Bernoulli, Categorical or Linear, which have exact methods."
            )
    return better


def weighed(plan: Plan, draws: Draws, n: int, *, steered: bool = False) -> Outcomes:
    values = draws.values
    rows, columns = values[0].shape[:2]
    is_folded = plan.fold is not None
    finite = len(values) == 1 and values[0].ndim == 2 and values[0].dtype.kind != "f"
    if is_folded and values[0].dtype != bool:
        finite = False  # Sorting the values would cost more than their mean does.
    if draws.logs is None and finite and rows == 1 and values[0].dtype == bool:
        true = np.count_nonzero(values[0])
        shares = np.array([[columns - true, true]]) / columns
        return Outcomes("sampling", [np.array([[False, True]])], shares, shares / columns, n, is_folded=is_folded)
    if draws.logs is None:
        weights = np.broadcast_to(1 / columns, (rows, columns))
        squares = np.broadcast_to(1 / columns**2, (rows, columns))
    else:
        weights = np.exp(draws.logs - draws.logs.max(axis=1, keepdims=True))
        weights /= weights.sum(axis=1, keepdims=True)
        squares = np.square(weights)
    if not is_folded:
        for (_, name), each in zip(plan.targets, values, strict=True):
            refuse_nan(name, each)
    outcomes = Outcomes("sampling", values, weights, squares, n, steered=steered, is_folded=is_folded)
    return outcomes.merged() if finite else outcomes
