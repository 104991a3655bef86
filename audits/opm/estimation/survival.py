"""An event by a horizon under censoring, as a value for each row whose mean is the event's risk."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True, eq=False)
class KaplanMeier:
    """Weighted curves over the distinct times, which `steps` numbers from 0. At a tie, events come before censoring.

    `followed[k]` is the chance of not being censored before step k, and has one more entry than there are steps.
    `to_come[k]` is the risk of the event among those who are still followed after step k.
    """

    followed: np.ndarray
    to_come: np.ndarray

    @classmethod
    def fit(cls, steps: np.ndarray, censored: np.ndarray, events: np.ndarray, weights: np.ndarray) -> KaplanMeier:
        """`events` is 1 for the event, and 0 for a competing event or for reaching the horizon."""
        lost = np.bincount(steps, weights * censored)
        staying = after_each(np.bincount(steps, weights))
        # Where nobody stays, nobody is left to weight, so the curve can stay level.
        stays = np.divide(staying, staying + lost, out=np.ones(len(lost)), where=staying > 0)
        followed = np.concatenate([[1.0], np.cumprod(stays)])
        standing_for = weights * ~censored / followed[steps]
        people = after_each(np.bincount(steps, standing_for))
        cases = after_each(np.bincount(steps, standing_for * events))
        return cls(followed, np.divide(cases, people, out=np.zeros(len(lost)), where=people > 0))

    def inverse_chances(self, steps: np.ndarray, censored: np.ndarray) -> np.ndarray:
        """How many people each row stands for: none if it was censored."""
        return np.asarray(~censored / self.followed[steps])

    def values(self, steps: np.ndarray, censored: np.ndarray, events: np.ndarray) -> np.ndarray:
        """Values whose weighted mean is the Aalen-Johansen risk, and whose spread is its error.

        With no competing events these are the Kaplan-Meier risk and Greenwood's error.
        """
        expected = np.concatenate([[0.0], np.cumsum(self.to_come * np.diff(1 / self.followed))])
        ends = steps + censored
        shown = np.where(censored, self.to_come[steps], events)
        return np.asarray(shown / self.followed[ends] - expected[ends])


def after_each(amounts: np.ndarray) -> np.ndarray:
    """For each place, the sum of the amounts at all later places."""
    from_each = np.cumsum(amounts[::-1])[::-1]
    return np.append(from_each[1:], 0.0)
