"""Answers by weighted sampling, for any model.

An observed node that gives a likelihood is set to its value, weighs the unit, and gets noise drawn given that value.
At any other observed node, the units that do not match get weight 0.
"""

from __future__ import annotations

import numpy as np

from scm.blocks import in_order
from scm.errors import InputError, check_count
from scm.mechanisms import Categorical
from scm.queries.abduction import determined, is_invertible, refuse_continuous, refuse_nan
from scm.queries.evidence import Evidence
from scm.queries.outcomes import Outcomes
from scm.queries.particles import Particles
from scm.queries.twin import Plan, Twin
from scm.units import BLOCK, Units

MAX_KEPT = 50_000_000
"""The most sampled outcomes held at once. Observations times n count towards it, unless the target is finite."""

MAX_DRAWS = 2_000_000_000
"""The most draws for one table: its distinct observations times n."""


def check_matchable(twin: Twin, plan: Plan, evidence: Evidence) -> None:
    known = determined(twin, plan.before, evidence)
    for name in evidence.values:
        node = twin.before.nodes[name]
        fixed = node.noise is None and known.issuperset(node.parents)
        if not (fixed or isinstance(node, Categorical) or is_invertible(twin, name)):
            refuse_continuous(twin, name, evidence)


def check_draws(rows: int, n: int, width: int | None) -> None:
    """`width` is the size of a value of the target, or None if equal values will be merged."""
    check_count("n", n, high=MAX_KEPT)
    size, limit = (rows * n, MAX_DRAWS) if width is None else (rows * n * width, MAX_KEPT)
    if size > limit:
        raise InputError(
            f"Sampling {n:,} units for each of {rows:,} distinct observations makes {size:,} values, beyond the "
            f"limit of {limit:,}. Lower n, or ask about fewer rows at a time."
        )


def sample(twin: Twin, plan: Plan, evidence: Evidence, *, n: int, seed: int, threads: int | None) -> list[Outcomes]:
    """Each observation meets the same `n` units, so its answer does not depend on the other rows."""
    check_matchable(twin, plan, evidence)
    blocks = [(start, min(BLOCK, n - start)) for start in range(0, n, BLOCK)]
    alone = evidence.rows == 1

    def answer(batch: Evidence) -> Outcomes:
        def block(span: tuple[int, int]) -> tuple[np.ndarray | None, list[np.ndarray]]:
            return Particles(twin, plan, batch, Units(span[1], seed, span[0])).survivors()

        parts = list(in_order(block, blocks, threads if alone else 1))
        values = [np.concatenate(each, axis=1) for each in zip(*(part[1] for part in parts), strict=True)]
        logs = None if parts[0][0] is None else np.concatenate([part[0] for part in parts], axis=1)
        return _weighed(plan, batch, values, logs, n)

    return list(in_order(answer, evidence.batches(max(BLOCK // n, 1)), threads))


def _weighed(plan: Plan, evidence: Evidence, values: list[np.ndarray], logs: np.ndarray | None, n: int) -> Outcomes:
    shape = values[0].shape[:2]
    evidence.require(np.array([shape[1] > 0]), tried=n)
    finite = len(values) == 1 and values[0].ndim == 2 and values[0].dtype.kind != "f"
    if logs is None and finite and shape[0] == 1 and values[0].dtype == bool:
        true = np.count_nonzero(values[0])
        shares = np.array([[shape[1] - true, true]]) / shape[1]
        return Outcomes("sampling", [np.array([[False, True]])], shares, shares / shape[1], n)
    if logs is None:
        weights, squares = np.broadcast_to(1 / shape[1], shape), np.broadcast_to(1 / shape[1] ** 2, shape)
    else:
        largest = logs.max(axis=1, keepdims=True)
        evidence.require(largest[:, 0] > -np.inf, tried=n)
        weights = np.exp(logs - largest)
        weights /= weights.sum(axis=1, keepdims=True)
        squares = np.square(weights)
    for (_, name), each in zip(plan.targets, values, strict=True):
        refuse_nan(name, each)
    outcomes = Outcomes("sampling", values, weights, squares, n)
    return outcomes.merged() if finite else outcomes
