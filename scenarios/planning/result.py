"""The power of one design at several sizes."""

from __future__ import annotations

import math
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, fields
from typing import Any

import pandas as pd

from scm.estimate import Estimate
from scm.opm.planning.power import ENOUGH_POWER
from scm.report.jsonable import jsonable
from scm.result import Result

FEW_EVENTS = 15
"""With fewer events than this to be expected in a group, the formula is not trusted, and studies are simulated."""

_ASSUMED = {
    "people": "People are randomised one by one into two equal arms.",
    "clusters": "Half of the clusters get the model, by lot, and clusters do not influence each other.",
    "staggered": "After one period without the model, clusters start at even steps, in a random order. The whole "
    "effect comes at once, and each period has new people.",
    "series": "The model is switched on halfway, and nothing else changes then. The whole effect comes at once, and "
    "there are no seasons. One series never gets the advice to deploy, whatever its power.",
    "cutoff": "Scores are normal, and the log-odds of the outcome move by 1 for each standard deviation. At the "
    "threshold, treatment does what it does on average to those whose treatment the policy changes.",
    "hold-out": "People are held out by lot, each has one row, and outcomes are known at once.",
}


@dataclass(frozen=True)
class StudySize:
    """A study of so many `people` in all, and its `power`, whose interval is the error of simulation if it has one.

    Where the design has them, there are `size` people in each of the `clusters` in each of the `periods`.
    """

    people: int
    power: Estimate
    clusters: int | None = None
    periods: int | None = None
    size: int | None = None

    def to_dict(self) -> dict[str, Any]:
        """Its entry in the JSON. `trials` is how many studies were simulated, and 0 for the formula."""
        return {each.name: jsonable(getattr(self, each.name)) for each in fields(self)} | {"trials": self.power.n}


@dataclass(frozen=True, repr=False, eq=False)
class DesignPower(Result):
    """What `design_power` returns. Outcomes are the true P(Y = 1), over everyone or for a cut-off at its threshold.

    `designs` is empty if there is no effect to find. `settings` are the arguments that the design uses, apart from its
    sizes. For a hold-out, `rows_to_alarm` has the "median" rows until the finding, and those for "four_in_five" runs,
    each None if it is beyond the largest size.
    """

    design: str
    designs: tuple[StudySize, ...]
    outcome_without: float
    outcome_with: float
    good_outcome: int
    harmed_groups: tuple[Hashable, ...]
    settings: Mapping[str, float]
    rows_to_alarm: Mapping[str, int | None] | None = None

    @property
    def on_average(self) -> str:
        """Whether the effect that the study looks for is harmful or beneficial, or else "unchanged"."""
        if not self.designs:
            return "unchanged"
        return "beneficial" if (self.outcome_with > self.outcome_without) == self.good_outcome else "harmful"

    @property
    def smallest(self) -> StudySize | None:
        """The study with fewest people, then most clusters, whose power is at least 80%."""
        enough = [each for each in self.designs if each.power.value >= ENOUGH_POWER]
        return min(enough, key=lambda each: (each.people, -(each.clusters or 0)), default=None)

    @property
    def warnings(self) -> list[str]:
        """Harm that the study would miss, and an answer that the error of simulation could overturn."""
        found = []
        if self.harmed_groups and self.on_average != "harmful":
            names = " and group ".join(map(str, self.harmed_groups))
            shows = "what treatment does at the threshold" if self.design == "cutoff" else "the mean over everyone"
            found.append(f"The policy harms group {names}, but this study is sized for {shows}.")
        best = self.smallest
        fewest = math.inf if best is None else best.people
        powers = [each.power for each in self.designs if each.people <= fewest]
        if self.rows_to_alarm is None and any(each.low < ENOUGH_POWER <= each.high for each in powers):
            found.append("The error of simulation leaves open which size first reaches 80% power. Raise `trials`.")
        return found

    @property
    def assumptions(self) -> list[str]:
        """What the figures take to be true."""
        found = ["The probabilities given are the true ones, and every outcome is recorded.", _ASSUMED[self.design]]
        if self.on_average == "beneficial":
            found.append("A benefit counts once the interval shows it. A failed check can still withhold the verdict.")
        return found

    def to_dict(self) -> dict[str, Any]:
        """The JSON of `opm power --design`."""
        names = [each.name for each in fields(self)] + ["on_average", "smallest", "warnings", "assumptions"]
        return {name: jsonable(getattr(self, name)) for name in names}

    def to_frame(self) -> pd.DataFrame:
        """One row for each size, with a 95% interval for the error of simulation."""
        rows = []
        for each in self.designs:
            row = {"clusters": each.clusters, "periods": each.periods, "size": each.size, "people": each.people}
            power = {"power": each.power.value, "power_low": each.power.low, "power_high": each.power.high}
            rows.append({name: value for name, value in row.items() if value} | power | {"trials": each.power.n})
        return pd.DataFrame(rows)
