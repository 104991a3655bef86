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
    """One part of a rule: a number within a range, or a value among some categories.

    Attributes:
        feature: The column that it is about.
        low: The least number that meets it, or None for no lower end.
        high: The greatest number that meets it, or None for no upper end.
        categories: The values that meet it. None if it is about a number.
        excluded: Whether any value but those `categories` meets it instead.
        missing: Whether a missing value meets it.

    Example:
        >>> from audits.abstention import Condition
        >>> adult = Condition("age", low=18)
        >>> str(adult), adult.holds(18), adult.holds(None)
        ('age >= 18', True, False)
    """

    feature: Hashable
    low: float | None = None
    high: float | None = None
    categories: tuple[Hashable, ...] | None = None
    excluded: bool = False
    missing: bool = False

    def holds(self, value: object) -> bool:
        """Test one value.

        Args:
            value: The feature's value in some row. None and NaN are missing.

        Returns:
            Whether it meets the condition.
        """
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
    """What the classifier answers near one row. It says nothing of rows far from that one.

    Attributes:
        conditions: What a point must meet. With none, the rule covers every point nearby.
        label: The answer that such points get.
        neighbours: How many of the points tried near the row meet the conditions.
        precision: The share of those to which the classifier gave that answer.

    Example:
        >>> from audits.abstention import Condition, Rule
        >>> rule = Rule((Condition("income", low=50),), "repaid", neighbours=200, precision=0.99)
        >>> print(rule)
        if income >= 50 then 'repaid' (true at 198 of 200 points nearby)
        >>> rule.holds({"income": 47})
        False
    """

    conditions: tuple[Condition, ...]
    label: Hashable
    neighbours: int
    precision: float

    def holds(self, row: Row) -> bool:
        """Test one row.

        Args:
            row: Its values by feature, as a dict or a Series.

        Returns:
            Whether it meets every condition.
        """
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
    """A change to a row for which the classifier gave another answer.

    Attributes:
        changes: For each feature that changes, its value before and its value after.
        label: The classifier's answer after the changes.
        distance: How far the row moves. A number counts in standard deviations, and another category as 1.
        rule: The local tree's rule for that answer which the changed row meets. None if there is no such rule.

    Example:
        >>> from audits.abstention import Counterfactual
        >>> raise_income = Counterfactual({"income": (47, 50)}, "repaid", distance=0.1, rule=None)
        >>> raise_income.apply({"income": 47, "age": 30})
        {'income': 50, 'age': 30}
    """

    changes: dict[Hashable, tuple[object, object]]
    label: Hashable
    distance: float
    rule: Rule | None

    def apply(self, row: Row) -> dict[Hashable, object]:
        """Make the changes.

        Args:
            row: The explained row's values by feature, as a dict or a Series. It is left as it is.

        Returns:
            All of its values after the changes.
        """
        return dict(row) | {feature: after for feature, (_, after) in self.changes.items()}

    def __str__(self) -> str:
        changes = [
            f"{feature} were {shown(after)} instead of {shown_apart(before, after)[0]}"
            for feature, (before, after) in self.changes.items()
        ]
        return f"{shown(self.label)} if {' and '.join(changes)} (distance {self.distance:.3g})"
