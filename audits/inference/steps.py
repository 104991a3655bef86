"""Losses that change in steps along a threshold, so that one sort gives their total everywhere."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from scm.policy import exceeds

_WITHOUT_SORTING = 3
"""At so few thresholds, adding up is quicker than a sort, and keeps no copy."""


@dataclass(frozen=True, eq=False)
class Steps:
    """Amounts `sizes`, each of which switches on or off when the threshold reaches its place in `at`.

    Like a policy, it takes a threshold in the precision of `at`. Where the sizes are people's answers, `most` holds
    those of the most extreme person that there could be. Without it, that person has the largest size everywhere.
    """

    at: np.ndarray
    sizes: np.ndarray
    most: np.ndarray | None = None

    @cached_property
    def ceiling(self) -> Steps:
        """The steps of the most extreme person."""
        if self.most is None:
            return Steps(self.at, np.full(len(self.at), float(self.sizes.max(initial=1))))
        return Steps(self.at, self.most)

    @property
    def places(self) -> np.ndarray:
        """Where a total changes, in rising order and with repeats."""
        return self._sorted[0].astype(float, copy=False)

    def reached(self, thresholds: ArrayLike) -> np.ndarray:
        """The total of the sizes with `at <= threshold`."""
        if np.size(thresholds) <= _WITHOUT_SORTING:
            return self._added_up(thresholds, pending=False)
        return np.asarray(self._reached[self._passed(thresholds)])

    def pending(self, thresholds: ArrayLike) -> np.ndarray:
        """The total of the sizes with `at > threshold`."""
        if np.size(thresholds) <= _WITHOUT_SORTING:
            return self._added_up(thresholds, pending=True)
        return np.asarray(self._pending[self._passed(thresholds)])

    def lowest_within(self, budget: float) -> float:
        """The lowest threshold at which `pending` is within the budget (Theorem 1)."""
        passed = np.count_nonzero(self._pending > budget)
        return float(self._sorted[0][passed - 1]) if passed else -math.inf

    def highest_within(self, budget: float) -> float:
        """The highest threshold at which `reached` is within the budget.

        Theorem 2's supremum is the step that breaks the budget, so this is the last number below that step.
        """
        allowed = np.count_nonzero(self._reached <= budget) - 1
        if allowed == len(self._sorted[0]):
            return math.inf
        return self.just_below(self._sorted[0][allowed])

    def just_below(self, place: float) -> float:
        """The highest threshold that has not reached this place."""
        kind = self._sorted[0].dtype.type
        return float(np.nextafter(kind(place), kind(-np.inf)))

    def in_order(self) -> Steps:
        """The same totals from sorted steps, which need no second copy."""
        return Steps(*self._sorted)

    def with_one_start(self) -> Steps:
        """The same totals, with one step for all those at minus infinity. They are often most, and slow to sort."""
        starts = self.at == -np.inf
        if not starts.any():
            return self
        kept = ~starts
        first = starts.argmax()
        kept[first] = True
        sizes = self.sizes.astype(float)
        sizes[first] = sizes[starts].sum()
        return Steps(self.at[kept], sizes[kept])

    def _added_up(self, thresholds: ArrayLike, *, pending: bool) -> np.ndarray:
        totals = [self.sizes.sum(where=exceeds(self.at, each) == pending, dtype=float) for each in np.ravel(thresholds)]
        return np.reshape(totals, np.shape(thresholds))

    def _passed(self, thresholds: ArrayLike) -> np.ndarray:
        places = self._sorted[0]
        with np.errstate(over="ignore"):
            return np.searchsorted(places, np.asarray(thresholds, places.dtype), side="right")

    @cached_property
    def _sorted(self) -> tuple[np.ndarray, np.ndarray]:
        is_sorted = not (self.at[1:] < self.at[:-1]).any()
        steps = self if is_sorted else self.with_one_start()
        at: np.ndarray = steps.at.astype(np.float32 if self.at.dtype == np.float32 else np.float64, copy=False)
        sizes = steps.sizes
        if not sizes.all():
            at = at[sizes != 0]
            sizes = sizes[sizes != 0]
        if not is_sorted:
            order = np.argsort(at)
            at = at[order]
            sizes = sizes[order]
        return at, sizes.astype(float, copy=False)

    @cached_property
    def _reached(self) -> np.ndarray:
        totals = np.zeros(len(self._sorted[1]) + 1)
        np.cumsum(self._sorted[1], out=totals[1:])
        return totals

    @cached_property
    def _pending(self) -> np.ndarray:
        return np.append(self._sorted[1][::-1].cumsum()[::-1], 0)


@dataclass(frozen=True, eq=False)
class Loss:
    """Each unit suffers `falling` below its step, and `rising` from its step until that of `ending`.

    The terms that are given have one entry for each unit, and `ending` takes back at most what `rising` gave.
    """

    falling: Steps | None = None
    rising: Steps | None = None
    ending: Steps | None = None

    @cached_property
    def terms(self) -> list[Steps]:
        return [each for each in (self.falling, self.rising, self.ending) if each is not None]

    @cached_property
    def ceiling(self) -> Loss:
        """The loss of the most extreme person."""
        return Loss(*(None if each is None else each.ceiling for each in (self.falling, self.rising, self.ending)))

    def total(self, thresholds: ArrayLike) -> np.ndarray:
        """The sum over units at each threshold."""
        total = np.zeros(np.shape(thresholds))
        if self.rising is not None:
            total += self.rising.reached(thresholds)
        if self.ending is not None:
            # Two long sums that should cancel leave their rounding behind.
            total = np.maximum(total - self.ending.reached(thresholds), 0).round(10)
        if self.falling is not None:
            total += self.falling.pending(thresholds)
        return total

    def places(self, span: tuple[float, float]) -> np.ndarray:
        """The start of the span, and each threshold in it at which some unit's loss changes."""
        places = np.concatenate([each.places for each in self.terms])
        inside = (places > span[0]) & (places <= span[1])
        return np.unique(np.append(span[0], places[inside]))

    def changes(self) -> tuple[np.ndarray, Steps]:
        """Every change of a unit's loss, from none at minus infinity: whose it is, and where and by how much."""
        parts = []
        if self.falling is not None:
            parts.append((np.full_like(self.falling.at, -np.inf), self.falling.sizes))
            parts.append((self.falling.at, -self.falling.sizes))
        if self.rising is not None:
            parts.append((self.rising.at, self.rising.sizes))
        if self.ending is not None:
            parts.append((self.ending.at, -self.ending.sizes))
        units = [np.flatnonzero(sizes) for _, sizes in parts]
        at = np.concatenate([at[rows] for (at, _), rows in zip(parts, units, strict=True)])
        sizes = np.concatenate([sizes[rows] for (_, sizes), rows in zip(parts, units, strict=True)])
        order = np.argsort(at)
        return np.concatenate(units)[order], Steps(at[order], sizes[order])
