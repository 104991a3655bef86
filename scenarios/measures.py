"""How a method did against the truth, with the simulation error of each measure."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from scm.estimate import Estimate

MEASURES = {
    "estimate": ("truth", "mean", "bias", "rmse", "coverage", "width", "failed"),
    "bound": ("truth", "validity", "width", "failed"),
    "threshold": ("certified", "mean_threshold", "mean_harm", "exceeds_alpha", "failed"),
    "sets": ("certified", "mean_harm", "exceeds_alpha", "aided_accuracy", "set_size", "label_in_set", "failed"),
    "effects": ("truth", "bias", "rmse", "rmse_floor", "failed"),
    "policy": ("value", "regret", "regret_floor", "mean_harm", "share_treated", "failed"),
    "test": ("truth", "rejects", "level", "failed"),
}
USUAL = {
    "estimate": "bias",
    "bound": "validity",
    "threshold": "mean_harm",
    "sets": "mean_harm",
    "effects": "rmse",
    "policy": "regret",
    "test": "rejects",
}
"""The measure by which each kind of method is judged first."""

RATES = {"coverage", "validity", "certified", "exceeds_alpha", "rejects", "failed"}
SHARES = RATES | {"mean_harm", "share_treated", "aided_accuracy", "label_in_set", "level"}
"""The measures that run from 0 to 1."""

FLOORS = {"rmse": "rmse_floor", "regret": "regret_floor"}
"""For a measure on new units, the one that says how much of it is beyond any method."""

FIRM_FLOOR = 0.03
"""A floor is stated or drawn only if its simulation error is at most this share of it."""

TEST_LEVEL = 0.05
"""That of a test, in a world that sets no alpha."""

TRUTH_ERRORS = 4
"""How many of its standard errors a simulated truth may lie beyond an end that is more precise than it is."""

_ROUNDING = 1e-9


class Row(NamedTuple):
    """One audit of one cell.

    For a threshold rule, `low` and `high` are its range, and `truth` is the most true harm in it: 0 if it declined.
    For a method that makes sets, `truth` is their true harm, and three more fields are those of `Deployed`.
    For effects, `estimate` and `truth` are means over the new units, and for a policy `truth` is its true harm.
    The first replication of a world carries the `definitions` of its measures.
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
    rmse: float | None = None
    value: float | None = None
    regret: float | None = None
    share_treated: float | None = None
    floor: float | None = None
    floor_error: float | None = None
    p_value: float | None = None
    rejects: bool | None = None
    definitions: Sequence[str] | None = None

    def stored(self) -> tuple[object, ...]:
        """Its fields, without those after `error` that are empty and come last."""
        size = len(self)
        while size > self._fields.index("error") + 1 and self[size - 1] is None:
            size -= 1
        return self[:size]


NUMBER_COLUMNS = ("estimate", "low", "high", "truth", "truth_error")
SET_COLUMNS = ("aided_accuracy", "set_size", "label_in_set")
KIND_COLUMNS = {
    "sets": SET_COLUMNS,
    "effects": ("rmse",),
    "policy": ("value", "regret", "share_treated"),
    "test": ("p_value", "rejects"),
}
"""The columns that the results have only with a method of that kind."""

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

    @property
    def deviation(self) -> float:
        return math.sqrt(self.squares / max(self.n - 1, 1))


@dataclass
class _End:
    """One end of a method's intervals: where it lay, and how often it missed by no more than the truth may err."""

    places: _Moments = field(default_factory=_Moments)
    near: int = 0

    def add(self, place: float, excess: float, truth_error: float) -> None:
        self.places.add(place)
        self.near += 0 < excess <= TRUTH_ERRORS * truth_error


class Tally:
    """The measures of one audit in one world, gathered a row at a time in fixed memory."""

    def __init__(self, kind: str) -> None:
        self._kind = kind
        self._truth_error = _Moments()
        self._floor_error = 0.0
        self._ends = (_End(), _End())
        self._moments = {name: _Moments() for name in MEASURES[kind]}
        self.first_error: str | None = None

    def add(self, row: Row) -> None:
        if row.truth_error is not None:
            self._truth_error.add(row.truth_error)
        self._floor_error = row.floor_error or self._floor_error
        self.first_error = self.first_error or row.error
        for name, value in scores(self._kind, row):
            self._moments[name].add(float(value))
            if name in ("coverage", "validity"):
                for end, place, excess in zip(self._ends, (row.low, row.high), _excesses(row), strict=True):
                    end.add(place or 0.0, excess, row.truth_error or 0.0)

    @property
    def forgiven(self) -> tuple[bool, bool]:
        """Whether the lower and the upper end vary less than the truth may err, which then cannot fault them."""
        low, high = (end.places.deviation < self._truth_error.mean for end in self._ends)
        return low, high

    def measures(self) -> Iterator[tuple[str, float, float, int]]:
        """Each measure that some row gave: its name, value, simulation error and number of replications."""
        for name, moments in self._moments.items():
            if moments.n:
                yield name, *self._value_and_error(name, moments), moments.n

    def _value_and_error(self, name: str, moments: _Moments) -> tuple[float, float]:
        if name == "rmse" and moments.mean > 0:
            root = math.sqrt(moments.mean)
            return root, moments.error / (2 * root)
        if name in FLOORS.values():
            return moments.mean, self._floor_error
        if name in ("bias", "truth", "mean_harm"):
            # Replications share one simulated truth, so its error does not average away.
            return moments.mean, math.hypot(moments.error, self._truth_error.mean)
        if name in RATES:
            rate = moments.mean
            if name in ("coverage", "validity"):
                rate += sum(end.near for end, kept in zip(self._ends, self.forgiven, strict=True) if kept) / moments.n
            # As if two more had gone each way, so that a rate of 0 or 1 does not claim an error of 0.
            padded = Estimate.of_share(rate * moments.n + 2, moments.n + 4)
            return round(rate, 12), padded.standard_error
        return moments.mean, moments.error


def scores(kind: str, row: Row, forgiven: tuple[bool, bool] = (False, False)) -> Iterator[tuple[str, float]]:
    """What one replication adds to each measure. For "rmse" that is the squared error. See `Tally.forgiven`."""
    yield "failed", row.error is not None
    if row.rejects is not None:
        yield "rejects", row.rejects
    if row.p_value is not None and row.alpha is not None:
        yield "level", row.alpha
    if row.error is not None or row.truth is None:
        return
    if kind in ("effects", "policy"):
        yield from _scores_on_new_units(row, row.truth)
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
        slacks = [kept * TRUTH_ERRORS * (row.truth_error or 0.0) for kept in forgiven]
        yield holds, all(excess <= slack for excess, slack in zip(_excesses(row), slacks, strict=True))
        yield "width", row.high - row.low


def _excesses(row: Row) -> tuple[float, float]:
    """How far the truth lies below the interval and above it, beyond rounding."""
    assert row.low is not None and row.high is not None and row.truth is not None
    rounding = _ROUNDING * max(abs(row.truth), min(row.high - row.low, 1.0)) + 1e-15
    return row.low - row.truth - rounding, row.truth - row.high - rounding


def _scores_on_new_units(row: Row, truth: float) -> Iterator[tuple[str, float]]:
    found: dict[str, float | None]
    if row.estimate is not None and row.rmse is not None:
        found = {"truth": truth, "bias": row.estimate - truth, "rmse": row.rmse**2, "rmse_floor": row.floor}
    else:
        found = {name: getattr(row, name) for name in KIND_COLUMNS["policy"]}
        found |= {"mean_harm": truth, "regret_floor": row.floor}
    return ((name, value) for name, value in found.items() if value is not None)


def _scores_of_rule(row: Row, harm: float) -> Iterator[tuple[str, float]]:
    assert row.alpha is not None
    yield "certified", row.low is not None or row.set_size is not None
    yield "mean_harm", harm
    yield "exceeds_alpha", harm > row.alpha * (1 + _ROUNDING)
    if row.low is not None:
        yield "mean_threshold", row.low
    if row.set_size is not None:
        for name in SET_COLUMNS:
            yield name, getattr(row, name)
