"""How a method did against the truth, with the simulation error of each measure."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from scm.estimate import Estimate

MEASURES = {
    "estimate": ("truth", "mean", "bias", "rmse", "coverage", "width", "failed"),
    "bound": ("truth", "validity", "width", "failed"),
    "threshold": ("certified", "mean_threshold", "mean_harm", "exceeds_alpha", "failed"),
    "sets": ("certified", "mean_harm", "exceeds_alpha", "aided_accuracy", "set_size", "label_in_set", "failed"),
}
USUAL = {"estimate": "bias", "bound": "validity", "threshold": "mean_harm", "sets": "mean_harm"}
"""The measure by which each kind of method is judged first."""

RATES = {"coverage", "validity", "certified", "exceeds_alpha", "failed"}


class Row(NamedTuple):
    """One audit of one cell.

    For a threshold rule, `low` and `high` are its range, and `truth` is the most true harm in it: 0 if it declined.
    For a method that makes sets, `truth` is their true harm, and the last three fields are those of `Deployed`.
    """

    estimate: float | None = None
    low: float | None = None
    high: float | None = None
    truth: float | None = None
    truth_error: float | None = None
    alpha: float | None = None
    error: str | None = None
    aided_accuracy: float | None = None
    set_size: float | None = None
    label_in_set: float | None = None

    def stored(self) -> tuple[float | str | None, ...]:
        """Its fields, without those of sets where it has none."""
        if self.set_size is None:
            return self[: -len(SET_COLUMNS)]
        return self


NUMBER_COLUMNS = ("estimate", "low", "high", "truth", "truth_error")
SET_COLUMNS = ("aided_accuracy", "set_size", "label_in_set")
AIM_COLUMNS = ("audit", "kind", "target")
MEASURE_COLUMNS = ("measure", "value", "simulation_error", "replications")
COLUMNS = {*NUMBER_COLUMNS, *AIM_COLUMNS, *MEASURE_COLUMNS, "error", "variant", "replication"}
"""Names that a swept parameter may not take."""


@dataclass
class _Moments:
    n: int = 0
    mean: float = 0.0
    squares: float = 0.0

    def add(self, value: float) -> None:
        self.n += 1
        step = value - self.mean
        self.mean += step / self.n
        self.squares += step * (value - self.mean)

    @property
    def error(self) -> float:
        if self.n < 2:
            return math.nan
        return math.sqrt(self.squares / (self.n - 1) / self.n)


class Tally:
    """The measures of one audit in one world, gathered a row at a time in fixed memory."""

    def __init__(self, kind: str) -> None:
        self._kind = kind
        self._truth_error = _Moments()
        self._moments = {name: _Moments() for name in MEASURES[kind]}
        self.first_error: str | None = None

    def add(self, row: Row) -> None:
        if row.truth_error is not None:
            self._truth_error.add(row.truth_error)
        self.first_error = self.first_error or row.error
        for name, value in scores(self._kind, row):
            self._moments[name].add(float(value))

    def measures(self) -> Iterator[tuple[str, float, float, int]]:
        """Each measure that some row gave: its name, value, simulation error and number of replications."""
        for name, moments in self._moments.items():
            if moments.n:
                yield name, *self._value_and_error(name, moments), moments.n

    def _value_and_error(self, name: str, moments: _Moments) -> tuple[float, float]:
        if name == "rmse" and moments.mean > 0:
            root = math.sqrt(moments.mean)
            return root, moments.error / (2 * root)
        if name in ("bias", "truth", "mean_harm"):
            # Replications share one simulated truth, so its error does not average away.
            return moments.mean, math.hypot(moments.error, self._truth_error.mean)
        if name in RATES:
            # As if two more had gone each way, so that a rate of 0 or 1 does not claim an error of 0.
            padded = Estimate.of_share(moments.mean * moments.n + 2, moments.n + 4)
            return round(moments.mean, 12), padded.standard_error
        return moments.mean, moments.error


def scores(kind: str, row: Row) -> Iterator[tuple[str, float]]:
    """What one replication adds to each measure. For "rmse" that is the squared error."""
    yield "failed", row.error is not None
    if row.error is not None or row.truth is None:
        return
    if kind in ("threshold", "sets"):
        yield from _scores_of_rule(row, row.truth)
        return
    yield "truth", row.truth
    if row.estimate is not None:
        miss = row.estimate - row.truth
        yield "mean", row.estimate
        yield "bias", miss
        yield "rmse", miss * miss
    if row.low is not None and row.high is not None:
        holds = "coverage" if kind == "estimate" else "validity"
        yield holds, row.low <= row.truth <= row.high
        yield "width", row.high - row.low


def _scores_of_rule(row: Row, harm: float) -> Iterator[tuple[str, float]]:
    assert row.alpha is not None
    yield "certified", row.low is not None or row.set_size is not None
    yield "mean_harm", harm
    yield "exceeds_alpha", harm > row.alpha
    if row.low is not None:
        yield "mean_threshold", row.low
    if row.set_size is not None:
        for name in SET_COLUMNS:
            yield name, getattr(row, name)
