"""Censoring that depends on baseline columns: hazards over time, and each row's doubly robust outcome.

The hazards of the event are learnt from every row for as long as it was followed, so a kind of person who is always
censored early still has the right risk. A row's value is its predicted risk, plus each later change in that
prediction, weighted by the inverse chance of having been followed so far. The mean is right if either the hazard of
censoring or those of the events are.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

import numpy as np

from audits.opm.estimation.survival import after_each
from audits.opm.learning.regression import POISSON, as_counts, weighed
from audits.opm.learning.tasks import Task

LEAST_FOLLOWED = 0.02
"""No chance of still being followed is taken to be smaller. The check of follow-up reports whom this concerns."""
STRETCHES = 16
"""Weights change at this many quantiles of the times of censoring, and at as many of the times of events."""
LARGEST_INDEX = 10.0


@dataclass(frozen=True, eq=False)
class Ending:
    """One way in which the follow-up of the row numbers `rows` can end. The other arrays have those rows alone.

    A row is at risk of it at the `steps` of time before its `stop`, and `happened` says if it came at the last of them.
    With sampling `weights`, the hazards are those of the population that the rows stand for.
    """

    rows: np.ndarray
    stops: np.ndarray
    happened: np.ndarray
    steps: int
    weights: np.ndarray | None = None

    def baseline(self, hazards: np.ndarray) -> np.ndarray:
        """Breslow's cumulative hazard before each step. For equal `hazards` it gives the Kaplan-Meier curve."""
        ended = self._ended
        some = ended > 0
        people = self._at_risk(np.ones(len(hazards)))[some]
        mean_hazards = self._at_risk(hazards)[some] / people
        jumps = np.zeros(self.steps)
        jumps[some] = -np.log(np.maximum(1 - ended[some] / people, 1e-3)) / np.maximum(mean_hazards, 1e-300)
        return np.concatenate([[0.0], np.cumsum(jumps)])

    def task(self, basis: np.ndarray) -> Task:
        """Learning the relative hazard, as a rate per unit of exposure to the baseline of Cox's model on `basis`."""
        hazards = relative_hazards(basis[self.rows] @ self._counted._cox_slopes(basis[self.rows]))
        exposure = self._exposure(hazards)
        exposed = exposure > 0
        target = np.zeros(len(basis))
        offset = np.zeros(len(basis))
        target[self.rows] = self.happened
        offset[self.rows[exposed]] = np.log(exposure[exposed])
        weights = None if self.weights is None else np.bincount(self.rows, self.weights, len(basis))
        return Task(POISSON, target, self.rows[exposed], offset, weights)

    @cached_property
    def _counted(self) -> Ending:
        """The same, with weights on the scale that a penalty needs."""
        if self.weights is None or not self.happened.any():
            return self
        return replace(self, weights=as_counts(self.weights, self.happened - self._exposure(np.ones(len(self.rows)))))

    @cached_property
    def _ended(self) -> np.ndarray:
        weights = None if self.weights is None else self.weights[self.happened]
        return np.bincount(self.stops[self.happened] - 1, weights, self.steps).astype(float)

    def _at_risk(self, amounts: np.ndarray) -> np.ndarray:
        """At each step, the weighted sum of the amounts of the rows that are at risk there."""
        return after_each(np.bincount(self.stops, weighed(amounts, self.weights), self.steps + 1))[:-1]

    def _exposure(self, hazards: np.ndarray) -> np.ndarray:
        jumps = self._ended / np.maximum(self._at_risk(hazards), 1e-300)
        return np.asarray(np.concatenate([[0.0], np.cumsum(jumps)])[self.stops])

    def _cox_slopes(self, columns: np.ndarray) -> np.ndarray:
        """The maximum of Breslow's partial likelihood, with the ridge penalty that the regressions have."""
        from scipy.optimize import minimize

        start = np.zeros(columns.shape[1])
        if not (self.happened.any() and len(start)):
            return start
        events = weighed(self.happened, self.weights)
        scale = 1 / events.sum()

        def loss_and_gradient(slopes: np.ndarray) -> tuple[float, np.ndarray]:
            index = columns @ slopes
            index -= index.max()
            hazards = np.exp(np.maximum(index, -200))
            totals = np.maximum(self._at_risk(hazards), 1e-300)
            loss = self._ended @ np.log(totals) - index @ events + slopes @ slopes / 2
            gradient = weighed(hazards * self._exposure(hazards) - self.happened, self.weights) @ columns + slopes
            return float(scale * loss), scale * gradient

        return minimize(loss_and_gradient, start, jac=True, method="L-BFGS-B", tol=1e-6).x


def relative_hazards(index: np.ndarray) -> np.ndarray:
    """Hazards from a model's index, kept within a range whose sums do not lose the smallest."""
    return np.asarray(np.exp(np.clip(index - np.median(index), -LARGEST_INDEX, LARGEST_INDEX)))


@dataclass(frozen=True, eq=False)
class Hazard:
    """Proportional hazards: row i has not met this `ending` before step k with the chance exp(-relative[i] base[k])."""

    ending: Ending
    relative: np.ndarray

    @cached_property
    def base(self) -> np.ndarray:
        return self.ending.baseline(self.relative)

    def between(self, start: np.ndarray | int, stop: np.ndarray | int) -> np.ndarray:
        """Each row's cumulative hazard from the step `start` to just before `stop`."""
        return np.asarray(self.relative * (self.base[stop] - self.base[start]))


@dataclass(frozen=True, eq=False)
class Completed:
    """An arm's outcomes despite censoring. `imputed` and `values` have a row for each kind of event.

    `imputed` gives a censored person their risk still to come, and `values` are doubly robust. `weights` is how many
    people each row stands for, none if it was censored, and `followed` is its chance of being followed to the horizon.
    None of them is multiplied by the row's sampling weight.
    """

    imputed: np.ndarray
    values: np.ndarray
    weights: np.ndarray
    followed: np.ndarray


def complete(censoring: Hazard, events: Sequence[Hazard]) -> Completed:
    """From the hazards of one arm's rows: that of being censored, and that of each kind of event."""
    stops = events[0].ending.stops
    censored = censoring.ending.happened
    happened = np.array([each.ending.happened for each in events], float)
    ended = happened.sum(axis=0) > 0
    edges = _edges(censoring.ending, ended, stops)
    weights = _stretch_weights(censoring, ended, stops, edges)
    imputed = happened.copy()
    values = np.zeros(happened.shape)
    to_come = np.zeros(happened.shape)
    for place in reversed(range(len(edges) - 1)):
        start, stop = int(edges[place]), int(edges[place + 1])
        lost = censored & (start < stops) & (stops <= stop)
        imputed[:, lost] = _risks(events, np.clip(stops, start, stop), stop, to_come)[:, lost]
        shown = np.where(stops <= stop, imputed, to_come)
        to_come = _risks(events, start, stop, to_come)
        values += weights[place] * (shown - to_come)
    return Completed(
        imputed,
        values + to_come,
        ~censored * _inverse_chances(censoring, stops - 1),
        np.exp(-censoring.between(0, censoring.ending.steps)),
    )


def _edges(censoring: Ending, ended: np.ndarray, stops: np.ndarray) -> np.ndarray:
    """The steps at which stretches start, and the end of the last. Each follows a time at which some rows stop."""
    edges = [np.array([0, censoring.steps])]
    for rows in (censoring.happened, ended):
        if rows.any():
            edges.append(_quantiles(stops[rows], None if censoring.weights is None else censoring.weights[rows]))
    return np.unique(np.concatenate(edges))


def _quantiles(stops: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
    """The last of the `stops` in each of `STRETCHES` parts of equal weight."""
    running = np.cumsum(np.bincount(stops, weights))
    places = np.arange(1, STRETCHES) / STRETCHES * (len(stops) - 1)
    rows_so_far = np.round(running / running[-1] * len(stops), 6)
    return np.append(np.searchsorted(rows_so_far, places, side="right"), stops.max())


def _inverse_chances(censoring: Hazard, steps: np.ndarray | int) -> np.ndarray:
    return np.asarray(np.exp(np.minimum(censoring.between(0, steps), -np.log(LEAST_FOLLOWED))))


def _stretch_weights(censoring: Hazard, ended: np.ndarray, stops: np.ndarray, edges: np.ndarray) -> list[np.ndarray]:
    """For each stretch, how many people each row that is still followed stands for, halfway through it.

    They are scaled to add up, at its start, to the number who would be free of events by then. Where some kind of
    person is no longer followed at all, the others so stand in for them, and the interval widens as it should.
    """
    sampled = censoring.ending.weights
    free = float(len(stops) if sampled is None else sampled.sum())
    found = []
    for start, stop in pairwise(edges):
        present = stops > start
        standing_for = weighed(present, sampled) @ _inverse_chances(censoring, int(start))
        weights = present * _inverse_chances(censoring, int(start + stop - 1) // 2) * free / (standing_for or 1)
        free -= weights @ weighed(ended & (stops <= stop), sampled)
        found.append(weights)
    return found


def _risks(events: Sequence[Hazard], start: np.ndarray | int, stop: int, later: np.ndarray) -> np.ndarray:
    """The risk of each kind of event from the step `start` on, given the risks `later` from the step `stop` on."""
    hazards = np.array([each.between(start, stop) for each in events])
    total = hazards.sum(axis=0)
    return np.asarray(-np.expm1(-total) * hazards / np.maximum(total, 1e-300) + np.exp(-total) * later)
