"""The clusters of a simulated study, and the treatment that a cluster or a period decides."""

from dataclasses import dataclass

import numpy as np

SMALLEST = 6


@dataclass(frozen=True)
class Clusters:
    """One value for each person.

    `level` and `response` are the cluster's standard normal effects on the outcome and on what treatment does. Where
    the design assigns whole clusters, `treated` is what it assigned and `chance` is the chance of that.
    """

    code: np.ndarray
    level: np.ndarray
    response: np.ndarray
    period: np.ndarray | None = None
    chance: np.ndarray | None = None
    treated: np.ndarray | None = None


def draw_clusters(flags, rows, world, rng, n, *, population):
    """In the `population` each person has a cluster of their own, which integrates the clusters' effects out."""
    kind = flags["clusters"]
    if kind == "none":
        return Clusters(np.arange(n), np.zeros(n), np.zeros(n))
    periods = int(world.integers(3, 6))
    starts = _starts(flags, rows, periods, world)
    count = n if population else len(starts)
    code = np.arange(n) if population else _members(count, flags["cluster sizes"], rng, n)
    level, response = rng.normal(size=(2, count))[:, code]
    if kind in ("both arms", "confounder"):
        return Clusters(code, level, response)
    start = rng.permutation(np.resize(starts, count))[code]
    if kind != "wedge":
        return Clusters(code, level, response, None, np.full(n, np.mean(starts == 0)), start == 0)
    period = (np.arange(n) + rng.integers(periods)) % periods
    return Clusters(code, level, response, period, (period + 1) / (periods + 1), period >= start)


def _starts(flags, rows, periods, world):
    """For each cluster, the period in which its treatment starts. A parallel trial has only period 0.

    In a stepped wedge some clusters start at once and some never, so that every period has both arms.
    """
    kind = flags["clusters"]
    if kind == "wedge":
        return np.repeat(np.arange(periods + 1), world.integers(3, 7))
    if kind == "few against many":
        return np.repeat(world.permutation(2), [world.integers(5, 7), world.integers(20, 31)])
    if kind == "randomised":
        smaller = world.integers(6, 16)
        larger = smaller if flags["arms"] == "equal" else 2 * smaller
        return np.repeat(world.permutation(2), [smaller, larger])
    return np.zeros(world.integers(10, min(rows // 20, 80) + 1), int)


def _members(count, sizes, rng, n):
    """Each person's cluster, in order. A cluster's size says nothing about its effects."""
    if sizes == "equal":
        return np.arange(n) * count // n
    weights = rng.lognormal(0, 0.8, count)
    extra = rng.multinomial(n - SMALLEST * count, weights / weights.sum())
    return np.repeat(np.arange(count), SMALLEST + extra)
