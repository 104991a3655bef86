"""The unit in which a page shows each measure. Files and tables for papers keep the plain numbers."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING

import pandas as pd

from scenarios.measures import RATES, SHARES
from scenarios.study.targets import Scale
from scm.report.numbers import fixed, percent, span

if TYPE_CHECKING:
    from matplotlib.axis import Axis

SIGNED = ("truth", "mean", "bias", "value", "mean_threshold")
"""The measures that can be below 0."""

_SIZES = ("truth", "rmse", "regret", "width")
"""The measures that show the scale of a world's outcomes."""

_NOT_OF_THE_TARGET = ("mean_threshold", "set_size")


@dataclass(frozen=True)
class Unit:
    """Numbers on this `scale`, with so many `digits` after the point. `signed` ones show their plus."""

    scale: Scale
    digits: int
    signed: bool = False

    def number(self, value: float) -> str:
        """For a cell whose heading gives the unit."""
        if self.scale == "share":
            return percent(value, self.digits)
        shown = self._factor * value
        return fixed(shown, f"{'+' if self.signed and round(shown, self.digits) else ''}.{self.digits}f")

    def text(self, value: float) -> str:
        """For a sentence."""
        return self.number(value) + self.suffix

    def span(self, low: float, high: float) -> str:
        """For a sentence: "low to high", or one number if both read the same."""
        return span(low, high, self.number) + self.suffix

    def with_error(self, value: float, error: float) -> str:
        """A cell, with the simulation error in brackets if there is one."""
        if math.isnan(error) or error == 0:
            return self.number(value)
        return f"{self.number(value)} ({self._factor * error:.{self.digits}f})"

    def heading(self, name: str) -> str:
        """For a column or an axis."""
        return f"{name}, in points" if self.scale == "change" else name

    def of_difference(self) -> Unit:
        """That of one such figure less another."""
        return Unit("change" if self.scale == "share" else self.scale, self.digits, self.scale != "own")

    def label(self, axis: Axis) -> None:
        """Show the ticks of an axis that holds the plain numbers in this unit."""
        from matplotlib.ticker import PercentFormatter

        if self._factor != 1:
            axis.set_major_formatter(PercentFormatter(1, symbol="%" if self.scale == "share" else None))

    @property
    def _factor(self) -> int:
        return 100 if self.scale in ("share", "change") else 1

    @property
    def suffix(self) -> str:
        """What follows a number in a sentence."""
        return " points" if self.scale == "change" else ""


def unit_of(measure: str, scale: Scale, rows: pd.DataFrame, column: str = "value") -> Unit:
    """The unit of a measure whose target lies on this `scale`. The `rows` of its world show how small it may be."""
    if measure == "mean_harm" and scale == "own harm":
        return Unit("own", 4)
    if measure in SHARES:
        return Unit("share", 1 if measure in RATES or measure == "level" else 2)
    if measure in _NOT_OF_THE_TARGET:
        return Unit("own", 2 if measure == "set_size" else 4)
    if scale in ("own", "own harm"):
        return Unit("own", digits_for(measure, rows, column=column))
    if measure == "value" or (scale == "share" and measure in ("truth", "mean")):
        return Unit("share", 2)
    if scale == "auc":
        return Unit("auc", 3, measure in SIGNED)
    return Unit("change", digits_for(measure, rows, column=column) - 2, measure in SIGNED)


def digits_for(measure: str, rows: pd.DataFrame, digits: int = 4, column: str = "value") -> int:
    """The decimals of a measure among these `rows` of a world. Tiny outcomes get more, so as not to read as 0."""
    size = rows.loc[rows["measure"].isin(_SIZES), column].abs().max()
    if measure in SHARES or not 1e-14 < size < 1e-3:
        return digits
    return max(digits, 3 - math.floor(math.log10(size)))
