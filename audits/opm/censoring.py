"""Censoring that depends on baseline columns: its model, and each row's doubly robust value."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from audits.inference.survival import KaplanMeier, after_each
from audits.opm.learners import Learner
from audits.opm.outcome import FollowUp

LEAST_FOLLOWED = 0.02
"""No chance of still being followed is taken to be smaller, so that no row stands for more than 50."""
STRETCHES = 16
"""The risk still to come is taken as constant within each of this many stretches of time."""


@dataclass(frozen=True, eq=False)
class Censoring:
    """Proportional hazards: row i is still followed before step k with the chance exp(-hazards[i] * baseline[k])."""

    follow_up: FollowUp
    hazards: np.ndarray
    baseline: np.ndarray

    @classmethod
    def fit(cls, follow_up: FollowUp, learner: Learner, train: np.ndarray, needed: np.ndarray) -> Censoring:
        """Cox's model on the rows `train`, with hazards for the rows `needed`.

        A user's regressor instead predicts the censorings per unit of exposure to Cox's baseline hazard.
        """
        hazards = np.ones(len(follow_up.time))
        censored = follow_up.censored[train]
        if censored.any():
            slopes = _cox_slopes(follow_up, learner.basis[train], train)
            hazards[needed] = np.exp(np.clip(learner.basis[needed] @ slopes, -10, 10))
        baseline = _baseline(follow_up, hazards[train], train)
        if censored.any() and learner.model is not None:
            exposure = baseline[follow_up.steps[train] + censored]
            exposed = exposure > 0
            rates = censored[exposed] / exposure[exposed]
            found = learner.own_predictions(
                rates, train[exposed], needed, numeric=True, sample_weight=exposure[exposed]
            )
            hazards[needed] = np.maximum(found, 1e-3 * censored.sum() / exposure.sum())
            baseline = _baseline(follow_up, hazards[train], train)
        return cls(follow_up, hazards, baseline)

    def inverse_chances(self, rows: np.ndarray) -> np.ndarray:
        """How many people each row stands for: none if it was censored."""
        return np.asarray(~self.follow_up.censored[rows] * self._inverse(rows, self.follow_up.steps[rows]))

    def values(self, rows: np.ndarray, events: np.ndarray, risks: np.ndarray, train: np.ndarray) -> np.ndarray:
        """Values whose mean is the rows' risk if either this model or that of the risk still to come is right.

        A row's predicted risk, from `risks`, is spread over time as the risk of the `train` rows is.
        """
        steps = self.follow_up.steps
        censored = self.follow_up.censored
        lost_at = steps[train][censored[train]]
        if not len(lost_at):
            return np.where(censored[rows], risks, events[rows])
        curve = KaplanMeier.fit(steps[train], censored[train], events[train], np.ones(len(train)))
        overall = float(curve.values(steps[train], censored[train], events[train]).mean())
        inner = np.unique(np.quantile(lost_at, np.arange(1, STRETCHES) / STRETCHES, method="lower"))
        edges = np.concatenate([[0], inner, [len(self.baseline) - 1]])
        middles = (np.maximum(edges[:-1], lost_at.min()) + np.minimum(edges[1:] - 1, lost_at.max())) // 2
        left = _cumulative_hazard(curve.to_come[middles]) / _cumulative_hazard(np.array(overall))
        to_come = 1 - (1 - risks[:, None]) ** left
        ends = steps[rows] + censored[rows]
        growth = np.diff(self._inverse(rows[:, None], np.minimum(edges, ends[:, None])), axis=1)
        stretch = np.searchsorted(inner, steps[rows], side="right")
        shown = np.where(censored[rows], to_come[np.arange(len(rows)), stretch], events[rows])
        return np.asarray(shown * self._inverse(rows, ends) - (to_come * growth).sum(axis=1))

    def _inverse(self, rows: np.ndarray, steps: np.ndarray) -> np.ndarray:
        return np.asarray(np.exp(np.minimum(self.hazards[rows] * self.baseline[steps], -np.log(LEAST_FOLLOWED))))


def _cumulative_hazard(risks: np.ndarray) -> np.ndarray:
    return np.asarray(-np.log1p(-np.clip(risks, 1e-9, 1 - 1e-9)))


def _at_risk(steps: np.ndarray, censored: np.ndarray, amounts: np.ndarray, length: int = 0) -> np.ndarray:
    """At each step, the sum of the amounts of the rows that could be censored there."""
    return np.asarray(after_each(np.bincount(steps, amounts, length)) + np.bincount(steps, amounts * censored, length))


def _baseline(follow_up: FollowUp, hazards: np.ndarray, train: np.ndarray) -> np.ndarray:
    """The cumulative hazard before each step. For equal hazards it gives the Kaplan-Meier curve, ties included."""
    steps = follow_up.steps[train]
    censored = follow_up.censored[train]
    length = int(follow_up.steps.max()) + 1
    lost = np.bincount(steps, censored, length)
    some = lost > 0
    people = _at_risk(steps, censored, np.ones(len(train)), length)[some]
    mean_hazards = _at_risk(steps, censored, hazards, length)[some] / people
    jumps = np.zeros(length)
    jumps[some] = -np.log(np.maximum(1 - lost[some] / people, LEAST_FOLLOWED)) / mean_hazards
    return np.concatenate([[0.0], np.cumsum(jumps)])


def _cox_slopes(follow_up: FollowUp, columns: np.ndarray, train: np.ndarray) -> np.ndarray:
    """The maximum of Breslow's partial likelihood, with the ridge penalty that the logistic models have."""
    from scipy.optimize import minimize

    steps = np.unique(follow_up.steps[train], return_inverse=True)[1]
    censored = follow_up.censored[train]
    lost = np.bincount(steps, censored)
    scale = 1 / censored.sum()

    def loss_and_gradient(slopes: np.ndarray) -> tuple[float, np.ndarray]:
        index = columns @ slopes
        index -= index.max()
        hazards = np.exp(index)
        totals = np.maximum(_at_risk(steps, censored, hazards), 1e-300)
        exposure = np.concatenate([[0.0], np.cumsum(lost / totals)])[steps + censored]
        loss = lost @ np.log(totals) - index @ censored + slopes @ slopes / 2
        gradient = (hazards * exposure - censored) @ columns + slopes
        return float(scale * loss), scale * gradient

    start = np.zeros(columns.shape[1])
    return minimize(loss_and_gradient, start, jac=True, method="L-BFGS-B", tol=1e-6).x
