"""What happened to each person: a binary outcome, a number, or an event by a horizon, and which way it should go."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Real

import numpy as np

from audits.inference import rates
from audits.outcomes.columns import read_quantity
from audits.tables import Table
from scm.columns.times import read_durations
from scm.errors import InputError, quoted
from scm.estimate import Estimate
from scm.moved import keep_former_names

SMALLEST, LARGEST = 1e-60, 1e30
"""A number's fourth power must fit double precision, and its sums the single precision of boosted trees."""


@dataclass(frozen=True, eq=False)
class FollowUp:
    """When each row ended, at the `horizon` at the latest. A row that is `censored` was lost before it."""

    time: np.ndarray
    censored: np.ndarray
    competing: np.ndarray
    horizon: float

    @cached_property
    def steps(self) -> np.ndarray:
        """The rank of each time among the distinct times."""
        return np.unique(self.time, return_inverse=True)[1]

    def shows_horizon(self, rows: np.ndarray) -> bool:
        """Whether these rows can show a risk by the horizon: none is censored, or one is followed to the end."""
        return not self.censored[rows].any() or bool(self.time[rows].max() >= self.horizon)


@dataclass(frozen=True, eq=False)
class Outcome:
    """`values` is NaN where missing. With a `follow_up` it is 1 for the event by the horizon, and 0 if censored."""

    values: np.ndarray
    numeric: bool = False
    follow_up: FollowUp | None = None

    @cached_property
    def missing(self) -> np.ndarray:
        return np.asarray(np.isnan(self.values))

    @cached_property
    def recorded(self) -> np.ndarray:
        """The values, with 0 where they are missing."""
        return np.where(self.missing, 0.0, self.values)

    @cached_property
    def span(self) -> tuple[float, float]:
        """The lowest and highest outcome. For a number, these are the extremes in the data."""
        if not self.numeric:
            return 0.0, 1.0
        return float(np.nanmin(self.values)), float(np.nanmax(self.values))

    @property
    def has_competing(self) -> bool:
        return self.follow_up is not None and bool(self.follow_up.competing.any())

    def plainest(self) -> Outcome:
        """A number that is always 0 or 1 as the binary outcome that it is."""
        if self.numeric and np.isin(self.recorded, (0, 1)).all():
            return replace(self, numeric=False)
        return self

    def rows(self, keep: np.ndarray) -> Outcome:
        follow_up = self.follow_up
        if follow_up is not None:
            follow_up = FollowUp(
                follow_up.time[keep], follow_up.censored[keep], follow_up.competing[keep], follow_up.horizon
            )
        return replace(self, values=self.values[keep], follow_up=follow_up)


@dataclass(frozen=True)
class Aim:
    """`good_outcome` is 1 if more of the outcome is wanted. `competing_is` is None where no event competes with it.

    Competing events bring a second outcome. Where they are as good or as bad as the event, the two `add_up`, and the
    second outcome is having either. Otherwise it is the competing event alone. A benefit must be clear by more than
    the `doubt` that dropout leaves.
    """

    good_outcome: int
    competing_is: str | None = None
    doubt: float = 0.0

    @property
    def good_second(self) -> int:
        """1 if more of the second outcome is wanted."""
        return int(self.competing_is == "good")

    @property
    def add_up(self) -> bool:
        return self.competing_is is not None and self.good_second == self.good_outcome

    def direction(self, change: Estimate, second: Estimate | None = None) -> int:
        """1 for a clear benefit, -1 for clear harm, and otherwise 0, from the changes in both outcomes.

        Events that add up are judged by their sum, since one can fall just because the other comes first. A clear
        worsening of the named event is never called a benefit, though.
        """
        own = self._direction(change, self.good_outcome)
        if second is None:
            return own
        other = self._direction(second, self.good_second)
        if not self.add_up:
            return -1 if other < 0 else own
        return max(other + min(own, 0), -1)

    def _direction(self, change: Estimate, good_outcome: int) -> int:
        direction = rates.direction(change, good_outcome)
        return 0 if direction > 0 and min(abs(change.low), abs(change.high)) <= self.doubt else direction

    def verdict(
        self, change: Estimate, second: Estimate | None = None, *, anyone_changes: bool, identified: bool = True
    ) -> str:
        """The verdict on one comparison, before any check has had its say."""
        if not anyone_changes:
            return "unchanged"
        if not identified:
            return "unidentified"
        return {-1: "harmful", 0: "inconclusive", 1: "beneficial"}[self.direction(change, second)]


def read_outcome(
    table: Table,
    name: str,
    *,
    numeric: bool,
    time: str | None,
    horizon: float | None,
    event: object,
    competing: Sequence[str],
) -> Outcome:
    if time is None and horizon is None:
        if event is not None or competing:
            raise InputError("`event` and `competing` describe event times, so they need `time` and `horizon`.")
        if numeric:
            return Outcome(_read_number(table, name), numeric=True)
        advice = "For a number, give `higher_is` in place of `good_outcome`."
        return Outcome(table.binary(name, allow_missing=True, advice=advice))
    if time is None or horizon is None:
        raise InputError("Give both `time` and `horizon`: the outcome is then the event by that horizon.")
    if numeric:
        raise InputError("With `time` the outcome is an event. Pass `good_outcome=0` for one that nobody wants.")
    if not isinstance(horizon, Real) or not 0 < horizon < math.inf:
        raise InputError(
            f"`horizon` must be a positive number in the units of column {time!r}, not {horizon!r}. Time differences "
            "count days."
        )
    times = read_durations(table, time)
    table.refuse(time, times < 0, "is a negative time. Times count from the start of follow-up.")
    events, rivals = _read_events(table, name, event, competing)
    missing = np.isnan(times) | np.isnan(events)
    by_horizon = ~missing & (times <= horizon)
    happened = by_horizon & (events == 1)
    ruled_out = by_horizon & rivals & ~happened
    censored = by_horizon & (times < horizon) & ~happened & ~ruled_out
    follow_up = FollowUp(np.where(by_horizon, times, horizon), censored, ruled_out, float(horizon))
    return Outcome(np.where(missing, np.nan, happened), follow_up=follow_up)


def check_horizon(table: Table, time: str, outcome: Outcome, arms: dict[str, np.ndarray]) -> None:
    """Refuse a horizon that the rows as a whole, or those of one of `arms`, were not followed to."""
    follow_up = outcome.follow_up
    assert follow_up is not None
    everyone = np.ones(len(table), bool)
    for who, members in {"people": everyone, **arms}.items():
        rows = members & ~outcome.missing
        longest = follow_up.time[rows].max(initial=0)
        falls_short = members is everyone or follow_up.censored[rows].any()
        if rows.any() and longest < follow_up.horizon and falls_short:
            raise InputError(
                f"{table.source}, column {time!r}: the `horizon` of {follow_up.horizon:g} is beyond follow-up. None "
                f"of the {who} was followed for longer than {longest:g}. Choose an earlier one, in the same units."
            )


def _read_number(table: Table, name: str) -> np.ndarray:
    values = read_quantity(table, name)
    size = np.nanmax(np.abs(values), initial=0)
    if size and not SMALLEST <= size <= LARGEST:
        raise InputError(
            f"{table.source}, column {name!r}: values of the size {size:g} are too {'large' if size > 1 else 'small'} "
            "to compute a variance from. Check for a code for a missing value, or change the units."
        )
    return values


def _read_events(table: Table, name: str, event: object, competing: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
    """Whether each row ended in the event, NaN if that is not known, and whether it ended in a competing one."""
    rivals = np.zeros(len(table), bool)
    coded = rivals.copy()
    for label in competing:
        if table.has(label):
            rivals |= table.binary(label) == 1
        else:
            coded |= table.matches(name, label)
    if event is None and not coded.any():
        advice = "For other codes, name the event with `event`, and events that rule it out with `competing`."
        return table.binary(name, allow_missing=True, advice=advice), rivals
    value_labels = table.labels_of(name)
    if event is None:
        event = "yes" if 1 in value_labels.said.values() else 1
    is_event = table.matches(name, event)
    if (is_event & coded).any():
        raise InputError("The event cannot also be one of `competing`. Name the event with `event`.")
    codes, labels = table.codes(name, allow_missing=True, coded=True)
    others = np.unique(codes[~is_event & ~coded & (codes >= 0)])
    if len(others) == 1 and value_labels.code_of(labels[others[0]]) in value_labels.unknown:
        table.refuse(
            name, codes == others[0], "could mean censoring or a missing outcome. Declare it missing, or relabel it."
        )
    if len(others) > 1:
        listed = quoted((labels[code] for code in others), 5)
        raise InputError(
            f"{table.source}, column {name!r}: only one code can mean censoring, but {listed} are left over. Name "
            "the events that rule this one out with `competing`."
        )
    return np.where((codes < 0) & ~is_event & ~coded, np.nan, is_event), rivals | coded


keep_former_names(__name__)
