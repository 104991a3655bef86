"""Confidence intervals for bounds that are maxima and minima of shares.

In a sample such bounds are too narrow on average, and the bootstrap misses most of that. So the sample is split in
two, again and again. One half chooses a smooth bound that is valid, and the other half gives its value.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import TypeAlias

import numpy as np
from scipy import special

from scm.bounds.clock import OutOfTime, check_time, share_of_time
from scm.bounds.ranges import Floats
from scm.estimate import normal_quantile

Tables: TypeAlias = Sequence[Floats]

LEAST_RESAMPLES = 20

_INWARD = np.array([1.0, -1.0])
_SPARES = 4
"""Halves drawn for each split, to see how its bounds vary."""


def extra_people(level: float) -> float:
    """How many people of a kind a sample may miss altogether at this level, as in Wilson's interval."""
    return normal_quantile(level) ** 2


def bounds_margins(
    ends: Callable[[Tables], Floats],
    across: Callable[[Tables, Tables, Sequence[Tables]], Floats],
    tables: Tables,
    tilted: Iterable[Tables],
    level: float,
    halves: int,
    rng: np.random.Generator,
    split: Callable[[], Sequence[tuple[Floats, Floats]]] | None = None,
) -> tuple[Floats, int]:
    """How far to widen each end, and how many of the `halves` there was time for. Too few raise `OutOfTime`.

    `ends(tables)` has a row for each quantity: its lower bound, then its upper bound.

    `across(choose, judge, spares)` gives such rows for the bounds that `choose` picks: read from `judge`, from the
    whole sample, and from each of the `spares`. A random half varies around the whole sample as that does around the
    population.

    The `tilted` tables have `extra_people` of unfavourable kinds. They give the interval its width where a count is 0
    and halves show no variation. For a single share the result is close to Wilson's interval.

    `split()` gives two random halves of each table. By default the tables are taken to count people.
    """

    def draw() -> tuple[Tables, Tables]:
        parts = [halved(table, rng) for table in tables] if split is None else split()
        return [first for first, _ in parts], [second for _, second in parts]

    judged = []
    deviations = []
    with share_of_time(0.85):
        for _ in range(halves // 2):
            check_time()
            first, second = draw()
            pairs = ((first, second), (second, first))
            both = np.array([across(*pair, [draw()[0] for _ in range(_SPARES)]) for pair in pairs])
            judged.append(both[:, 0].mean(axis=0))
            deviations += [spare - each[1] for each in both for spare in each[2:]]
    if len(judged) < halves // 2:
        halves = 2 * len(judged)
        if halves < LEAST_RESAMPLES:
            raise OutOfTime
    whole = ends(tables)
    bias = ((whole - np.mean(judged, axis=0)) * _INWARD).clip(0)
    variance = np.mean(np.square(deviations), axis=0) + np.var(judged, axis=0, ddof=1) / len(judged)
    spread = special.stdtrit(halves, 0.5 + level / 2) * np.sqrt(variance)
    shift = np.max([(whole - ends(each)) * _INWARD for each in tilted], axis=0).clip(0)
    return np.asarray(bias + shift / 2 + np.hypot(spread, shift / 2)), halves


def halved(table: Floats, rng: np.random.Generator) -> tuple[Floats, Floats]:
    """The counts of a random half of a table's people, and of the others."""
    counts = np.rint(table)
    first = np.asarray(rng.binomial(counts.ravel().astype(np.int64), 0.5), float).reshape(counts.shape)
    return first, counts - first
