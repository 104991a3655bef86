"""Rules and counterfactuals, in the user's own column names and units."""

from __future__ import annotations

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from typing import Any

import pandas as pd


def shown(value: Any, digits: int = 15) -> str:
    """A value as text. Fifteen digits give back a proposed value exactly."""
    if value is None:
        return "missing"
    return f"{value:.{digits}g}" if isinstance(value, float) else repr(value) if isinstance(value, str) else str(value)


def shown_apart(first: Any, second: Any, digits: int = 6) -> tuple[str, str]:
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
    categories: tuple[Any, ...] | None = None
    excluded: bool = False
    missing: bool = False

    def holds(self, value: Any) -> bool:
        if pd.isna(value):
            return self.missing
        if self.categories is not None:
            return (value in self.categories) != self.excluded
        return bool((self.low is None or value >= self.low) and (self.high is None or value <= self.high))

    def __str__(self) -> str:
        if self.categories == ():
            return f"{self.feature} is {'not ' if self.excluded else ''}missing"
        if self.categories is not None:
            names = ", ".join(map(shown, self.categories))
            words = ("is", "is not") if len(self.categories) == 1 else ("is one of", "is none of")
            text = f"{self.feature} {words[self.excluded]} {names}"
        elif self.low is None or self.high is None:
            text = f"{self.feature} " + (f"<= {shown(self.high)}" if self.low is None else f">= {shown(self.low)}")
        elif self.low == self.high:
            text = f"{self.feature} = {shown(self.low)}"
        else:
            text = f"{shown(self.low)} <= {self.feature} <= {shown(self.high)}"
        return f"({text}, or missing)" if self.missing else text


@dataclass(frozen=True)
class Rule:
    """Near the row, points that meet `conditions` get `label`: `precision` of the `neighbours` that do so did."""

    conditions: tuple[Condition, ...]
    label: Any
    neighbours: int
    precision: float

    def holds(self, row: Mapping[Any, Any] | pd.Series) -> bool:
        return all(condition.holds(row[condition.feature]) for condition in self.conditions)

    def __str__(self) -> str:
        premise = "if " + " and ".join(map(str, self.conditions)) + " then" if self.conditions else "always"
        agreeing = round(self.precision * self.neighbours)
        return f"{premise} {shown(self.label)} (true at {agreeing:,} of {self.neighbours:,} points nearby)"


@dataclass(frozen=True)
class Counterfactual:
    """With `changes` (feature: value before, value after), the classifier answered `label`.

    `rule` is the local tree's rule for that class which the changed row meets, if there is one.
    """

    changes: dict[Hashable, tuple[Any, Any]]
    label: Any
    distance: float
    rule: Rule | None

    def apply(self, row: Mapping[Any, Any] | pd.Series) -> dict[Hashable, Any]:
        """The values of `row` after the changes."""
        return dict(row) | {feature: after for feature, (_, after) in self.changes.items()}

    def __str__(self) -> str:
        changes = [
            f"{feature} were {shown(after)} instead of {shown_apart(before, after)[0]}"
            for feature, (before, after) in self.changes.items()
        ]
        return f"{shown(self.label)} if {' and '.join(changes)} (distance {self.distance:.3g})"
