"""The words and units in which a change in an outcome is spoken of."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from scm.estimate import Estimate
from scm.report import readable
from scm.report.numbers import decimals_for, exact, fixed, in_points, percent, points, significant, with_level

TERMS = {
    "balance": "Whether the people who are compared are alike in what was recorded before treatment.",
    "calibration": "Whether the score, read as a probability, matches how often the outcome really happens.",
    "censored": "Followed for only part of the time, with no event so far. What happened later is not known.",
    "cluster": "A group of rows that are more alike than others, such as the patients of one hospital.",
    "competing event": "Something that rules the event out, as death from another cause rules out a relapse.",
    "confounder": "Something that affects both who is treated and how they fare.",
    "dropout": "Leaving a study before the outcome is known. It can mislead if one arm loses more people.",
    "E-value": (
        "How strongly an unmeasured confounder must be tied to both treatment and outcome, as a ratio of chances, to "
        "explain the finding away. Near 1, a weak one would do."
    ),
    "lottery": "Treating the same share of people, picked at random. A score is worth having only if it does better.",
    "risk ratio": "The rate of the outcome with the policy, divided by the rate without it. 1 means no change.",
    "unidentified": "The data cannot give one answer, and more rows of the same kind would not help.",
    "weighting": "Counting some people more than others, so that the two arms become alike in what was recorded.",
    "net benefit": (
        "The usual decision-curve measure: people rightly picked out by the score, less those wrongly picked out, "
        "weighted by the threshold. It does not use what treatment really does."
    ),
    "overlap": "Whether every kind of person is found in both arms, so that like can be compared with like.",
}


@dataclass(frozen=True)
class Scale:
    """How an outcome is spoken of. A rate is in percent and its changes in points; a number keeps its own units.

    `duration` is the `horizon` with its unit, such as "36 months", if that is known.
    """

    outcome: str
    good_outcome: int
    numeric: bool = False
    horizon: float | None = None
    decimals: int = 2
    duration: str | None = None

    @property
    def factor(self) -> int:
        return 1 if self.numeric else 100

    @property
    def name(self) -> str:
        """The mean outcome, and which way is good."""
        if self.numeric:
            return f"the mean of {self.outcome} (higher is {'better' if self.good_outcome else 'worse'})"
        return f"the rate of {self.outcome} (a {'good' if self.good_outcome else 'bad'} outcome){self.within}"

    @property
    def measure(self) -> str:
        """The mean outcome, for a reader who has been told which way is good."""
        return f"the mean of {self.outcome}" if self.numeric else f"the rate of {self.outcome}{self.within}"

    @property
    def theirs(self) -> str:
        """The mean outcome of a group that was just named."""
        return f"their mean {self.outcome}" if self.numeric else f"their rate of {self.outcome}"

    @property
    def within(self) -> str:
        """What follows an event that has a horizon, with a space before it."""
        if self.horizon is None:
            return ""
        if self.duration is not None:
            return f" within {self.duration}"
        return f" within {exact(self.horizon)} time {'unit' if self.horizon == 1 else 'units'}"

    @property
    def axis(self) -> str:
        return f"Change in mean {self.outcome}" if self.numeric else f"Change in {self.outcome} (points)"

    def change(self, estimate: Estimate) -> str:
        if not self.numeric:
            return points(estimate)
        return with_level(estimate, f"+.{self.decimals}f")

    def by(self, estimate: Estimate) -> str:
        """What follows "changes": by how much, or between which bounds if there is no estimate."""
        if math.isnan(estimate.value):
            return f"by an unknown amount {self.between(estimate.low, estimate.high)}"
        return f"by {self.change(estimate)}"

    def between(self, low: float, high: float) -> str:
        decimals = self.decimals if self.numeric else max(decimals_for(100 * (high - low)) - 1, 1)
        style = f"+.{decimals}f"
        unit = "" if self.numeric else " points"
        return f"between {fixed(self.factor * low, style)} and {fixed(self.factor * high, style)}{unit}"

    def mean(self, estimate: Estimate | None) -> str:
        if estimate is None or math.isnan(estimate.value):
            return "unknown"
        if self.numeric:
            return fixed(estimate.value, f".{self.decimals}f")
        return percent(estimate.value)

    def size(self, amount: float) -> str:
        if self.numeric:
            return significant(amount)
        size = exact(float(in_points(amount, "g")))
        return f"{size} point" if size == "1" else f"{size} points"

    def table(self, frame: pd.DataFrame, changes: Sequence[str], shares: Sequence[str] = ()) -> pd.DataFrame:
        """A table to show, whose column `outcome_change` says its unit."""
        if self.numeric:
            style = f"+.{self.decimals}f"
            cells = {
                name: ["-" if math.isnan(each) else fixed(each, style) for each in frame[name]] for name in changes
            }
            return readable(frame.assign(**cells), shares=shares)
        shown = readable(frame, shares=shares, changes=changes)
        return shown.rename(columns={"outcome change": "change (points)"})
