"""The variance that an arm's own rows cannot show, where some people hardly ever get that arm.

A sample that lacks their few heavy rows has a wrong mean and a small variance too. But the chances say how heavy those
rows would be, and the other arm has plenty of such people, whose residuals stand in for the ones that are not seen.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from audits.inference.design import Design

ENOUGH_ROWS = 20
"""People count as rare in an arm until they, with all who are rarer, would give it this many rows."""
HARDLY_ANY = 5
LUCK = 0.25
"""A shortfall within this share of the variance that is seen is ordinary luck. From twice that, it counts in full."""


@dataclass(frozen=True, eq=False)
class RareArm:
    """Each row's chance of an arm, whether it `had` it, and the weight that it then has. Other people's weight is 0."""

    chances: np.ndarray
    had: np.ndarray
    weights: np.ndarray
    design: Design

    def unseen_variance(self, residuals: np.ndarray, seen: float) -> float:
        """What to add to the variance `seen` of the sum of weighted `residuals`, which are given for both arms."""
        if not self._rarity.any():
            return 0.0
        # The gap between the arms is taken where both are common, since only there is it well measured.
        overlap = self.weights * self.chances * np.abs(self.had - self.chances)
        own, other = overlap * self.had, overlap * ~self.had
        if not (own.any() and other.any()):
            return 0.0
        centred = residuals + ~self.had * (np.average(residuals, weights=own) - np.average(residuals, weights=other))
        centred -= np.average(residuals, weights=self.weights * self.had)
        parts = np.sqrt(self._rarity) * self.weights * centred
        squared_sums = self._assigned.squared_sums
        shortfall = squared_sums(parts * np.sqrt(self.chances)) - squared_sums(parts * self.had)
        return max(min(2 * (shortfall - LUCK * seen), shortfall), 0.0)

    @property
    def worth(self) -> float:
        """How many equal rows the arm is expected to be worth."""
        return float((self.chances @ self.weights) ** 2 / (self.chances @ self.weights**2))

    @property
    def hardly_seen(self) -> float:
        """The share of the people whose chance is under a quarter of the usual one, and who give it hardly any rows."""
        people = self.chances * self.weights
        return float(people @ (self.chances < self._chance_at(HARDLY_ANY, 1 / 4)) / people.sum())

    @cached_property
    def _assigned(self) -> Design:
        """The units that got their arm by one draw: clusters if each has only one arm, and else rows."""
        people = self.weights > 0
        with_arm, without = (self.design.sums(1.0 * (people & each)) > 0 for each in (self.had, ~self.had))
        return Design(self.design.n) if (with_arm & without).any() else self.design

    @cached_property
    def _rarity(self) -> np.ndarray:
        """The part of each row's weight that is beyond the weight of people whom the arm shows well."""
        return np.asarray(np.maximum(1 - self.chances / self._chance_at(ENOUGH_ROWS, 1 - 1e-9), 0) * (self.weights > 0))

    def _chance_at(self, units: int, most: float) -> float:
        """The chance below which people give the arm fewer than so many units, up to `most` times the mean chance."""
        chances = self.chances[self.weights > 0]
        limit = most * float(chances.mean())
        low = np.sort(chances[chances < limit])
        place = np.searchsorted(np.cumsum(low), units * self._assigned.n / self._assigned.units)
        return float(low[place]) if place < len(low) else limit
