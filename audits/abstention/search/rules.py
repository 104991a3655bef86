"""Rules and counterfactuals, in the user's own column names and units."""

from __future__ import annotations

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from typing import TypeAlias, cast

import pandas as pd

Row: TypeAlias = "Mapping[Hashable, object] | pd.Series"


def shown(value: object, digits: int = 15) -> str:
    """A value as text. Fifteen digits give back a proposed value exactly."""
    if value is None:
        return "missing"
    if isinstance(value, float):
        return f"{value + 0.0:.{digits}g}"
    if isinstance(value, str):
        return repr(value)
    return str(value)


def shown_apart(first: object, second: object, digits: int = 6) -> tuple[str, str]:
    """Two values as text, with as many digits as it takes to tell them apart."""
    while digits < 17 and first != second and shown(first, digits) == shown(second, digits):
        digits += 1
    return shown(first, digits), shown(second, digits)


@dataclass(frozen=True)
class Condition:
    """A number from `low` to `high` (both included; None is no bound), or a value among `categories`.

    With `excluded`, any value but those `categories`. `missing` says whether a missing value meets the condition.
    """

    feature: Hashable
    low: float | None = None
    high: float | None = None
    categories: tuple[Hashable, ...] | None = None
    excluded: bool = False
    missing: bool = False

    def holds(self, value: object) -> bool:
        number = cast(float, value)
        if pd.isna(number):
            return self.missing
        if self.categories is not None:
            return (value in self.categories) != self.excluded
        above = self.low is None or number >= self.low
        below = self.high is None or number <= self.high
        return bool(above and below)

    def __str__(self) -> str:
        if self.categories == ():
            return f"{self.feature} is {'not ' if self.excluded else ''}missing"
        if self.missing:
            return f"({self._on_values()}, or missing)"
        return self._on_values()

    def _on_values(self) -> str:
        if self.categories is not None:
            words = ("is", "is not") if len(self.categories) == 1 else ("is one of", "is none of")
            return f"{self.feature} {words[self.excluded]} {', '.join(map(shown, self.categories))}"
        if self.low is None:
            return f"{self.feature} <= {shown(self.high)}"
        if self.high is None:
            return f"{self.feature} >= {shown(self.low)}"
        if self.low == self.high:
            return f"{self.feature} = {shown(self.low)}"
        return f"{shown(self.low)} <= {self.feature} <= {shown(self.high)}"


@dataclass(frozen=True)
class Rule:
    """Near the row, points that meet `conditions` get `label`: `precision` of the `neighbours` that do so did."""

    conditions: tuple[Condition, ...]
    label: Hashable
    neighbours: int
    precision: float

    def holds(self, row: Row) -> bool:
        values = dict(row.items())
        return all(condition.holds(values[condition.feature]) for condition in self.conditions)

    def __str__(self) -> str:
        premise = "always"
        if self.conditions:
            premise = f"if {' and '.join(map(str, self.conditions))} then"
        agreeing = round(self.precision * self.neighbours)
        return f"{premise} {shown(self.label)} (true at {agreeing:,} of {self.neighbours:,} points nearby)"


@dataclass(frozen=True)
class Counterfactual:
    """With `changes` (feature: value before, value after), the classifier answered `label`.

    `rule` is the local tree's rule for that class which the changed row meets, if there is one.
    """

    changes: dict[Hashable, tuple[object, object]]
    label: Hashable
    distance: float
    rule: Rule | None

    def apply(self, row: Row) -> dict[Hashable, object]:
        """The values of `row` after the changes."""
        return dict(row) | {feature: after for feature, (_, after) in self.changes.items()}

    def __str__(self) -> str:
        changes = [
            f"{feature} were {shown(after)} instead of {shown_apart(before, after)[0]}"
            for feature, (before, after) in self.changes.items()
        ]
        return f"{shown(self.label)} if {' and '.join(changes)} (distance {self.distance:.3g})"
