"""How a method did against the truth, with the simulation error of each measure."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

MEASURES = {
    "estimate": ("truth", "mean", "bias", "rmse", "coverage", "width", "failed"),
    "bound": ("truth", "validity", "width", "failed"),
    "threshold": ("certified", "mean_threshold", "mean_harm", "exceeds_alpha", "failed"),
}
RATES = {"coverage", "validity", "certified", "exceeds_alpha", "failed"}


class Row(NamedTuple):
    """One audit of one cell.

    For a threshold rule, `low` and `high` are its range, and `truth` is the most true harm in it: 0 if it declined.
    """

    estimate: float | None = None
    low: float | None = None
    high: float | None = None
    truth: float | None = None
    truth_error: float | None = None
    alpha: float | None = None
    error: str | None = None


COLUMNS = {*Row._fields, "variant", "replication", "audit", "kind", "target", "measure", "value"} - {"alpha"} | {
    "simulation_error",
    "replications",
}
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
        return math.sqrt(self.squares / (self.n - 1) / self.n) if self.n > 1 else math.nan


class Tally:
    """The measures of one audit in one world, gathered a row at a time in fixed memory."""

    def __init__(self, kind: str) -> None:
        self._kind, self._truth_error = kind, _Moments()
        self._moments = {name: _Moments() for name in MEASURES[kind]}
        self.first_error: str | None = None

    def add(self, row: Row) -> None:
        if row.truth_error is not None:
            self._truth_error.add(row.truth_error)
        self.first_error = self.first_error or row.error
        for name, value in _scores(self._kind, row):
            self._moments[name].add(float(value))

    def measures(self) -> Iterator[tuple[str, float, float, int]]:
        """Each measure that some row gave: its name, value, simulation error and number of replications."""
        for name, moments in self._moments.items():
            value, error = moments.mean, moments.error
            if name == "rmse" and value > 0:
                value, error = math.sqrt(value), error / (2 * math.sqrt(value))
            if name in ("bias", "truth", "mean_harm"):
                # Replications share one simulated truth, so its error does not average away.
                error = math.hypot(error, self._truth_error.mean)
            elif name in RATES and moments.n:
                # As if two more had gone each way, so that a rate of 0 or 1 does not claim an error of 0.
                share = (value * moments.n + 2) / (moments.n + 4)
                value, error = round(value, 12), math.sqrt(share * (1 - share) / (moments.n + 4))
            if moments.n:
                yield name, value, error, moments.n


def _scores(kind: str, row: Row) -> Iterator[tuple[str, float]]:
    yield "failed", row.error is not None
    if row.error is not None or row.truth is None:
        return
    if kind == "threshold":
        assert row.alpha is not None
        yield from (
            ("certified", row.low is not None),
            ("mean_harm", row.truth),
            ("exceeds_alpha", row.truth > row.alpha),
        )
        if row.low is not None:
            yield "mean_threshold", row.low
        return
    yield "truth", row.truth
    if row.estimate is not None:
        miss = row.estimate - row.truth
        yield from (("mean", row.estimate), ("bias", miss), ("rmse", miss * miss))
    if row.low is not None and row.high is not None:
        yield "coverage" if kind == "estimate" else "validity", row.low <= row.truth <= row.high
        yield "width", row.high - row.low
