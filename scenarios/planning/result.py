"""The power of one design at several sizes."""

from __future__ import annotations

import math
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, fields
from typing import Any

import pandas as pd

from scm.estimate import Estimate
from scm.opm import DeploymentEffects
from scm.opm.planning.power import ENOUGH_POWER
from scm.report.jsonable import jsonable
from scm.result import Result, record_of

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
    """One size of a study, and its power.

    Attributes:
        people: How many people the study has in all.
        power: The chance that it finds the effect. The interval is the error of simulation, and a formula has none.
        clusters: How many clusters it has, or None if the design has none.
        periods: How many periods it has, or None likewise.
        size: How many people are in each cluster in each period, or None if the design has neither.

    Example:
        >>> from scenarios.planning import design_power
        >>> from scm.opm import OPMModel
        >>> case = {"p_x": [0.5, 0.5], "untreated": [0.8, 0.2], "treated": [0.8, 0.5], "good_outcome": 1}
        >>> model = OPMModel(**case, historic="everyone", threshold=0.6)
        >>> (study,) = design_power(model, "clusters", clusters=[20], sizes=[50]).designs
        >>> study.people, round(study.power.value, 1)
        (1000, 0.9)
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
    """What `design_power` returns.

    Attributes:
        design: The design's name, such as "staggered".
        designs: Each size that was tried, with its power. It is empty if there is no effect to find.
        outcome_without: The true P(Y = 1) without the model, over everyone. For a cut-off it is that at the threshold.
        outcome_with: The same with the model.
        good_outcome: The value of Y that people want, 1 or 0.
        harmed_groups: The groups whose mean outcome gets worse, which the study does not look for.
        settings: The arguments that the design uses, apart from its sizes.
        rows_to_alarm: For a hold-out, the "median" rows until the finding, and those for "four_in_five" runs. Each is
            None if it is beyond the largest size. Other designs have None.

    Example:
        >>> from scenarios.planning import design_power
        >>> from scm.opm import OPMModel
        >>> case = {"p_x": [0.5, 0.5], "untreated": [0.8, 0.2], "treated": [0.8, 0.5], "good_outcome": 1}
        >>> model = OPMModel(**case, historic="everyone", threshold=0.6)
        >>> power = design_power(model, "people", people=[100, 400, 800])
        >>> power.on_average, power.smallest.people
        ('harmful', 400)
    """

    design: str
    designs: tuple[StudySize, ...]
    outcome_without: float
    outcome_with: float
    good_outcome: int
    harmed_groups: tuple[Hashable, ...]
    settings: Mapping[str, float]
    rows_to_alarm: Mapping[str, int | None] | None = None
    _effects: DeploymentEffects | None = None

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
        return record_of(self, "on_average", "smallest", "warnings", "assumptions")

    def to_frame(self) -> pd.DataFrame:
        """One row for each size, with a 95% interval for the error of simulation."""
        rows = []
        for each in self.designs:
            row = {"clusters": each.clusters, "periods": each.periods, "size": each.size, "people": each.people}
            power = {"power": each.power.value, "power_low": each.power.low, "power_high": each.power.high}
            rows.append({name: value for name, value in row.items() if value} | power | {"trials": each.power.n})
        return pd.DataFrame(rows)
