"""The power of `audit rollout`, from its own estimator: by a formula with its weights, or by running it."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import special, stats

from audits.rollout.comparison import Comparison
from audits.rollout.reading import read_rollout
from audits.rollout.setting import Setting
from audits.tables import as_table
from scm.estimate import Estimate
from scm.rollout import Schedule, rollout_model, simulate_rollout

SIZE_DRAWS = 12
"""Where clusters' sizes vary, the formula is averaged over this many draws of them."""


@dataclass(frozen=True, kw_only=True)
class PlannedRollout:
    """Each cluster of the `schedule` has `size` people in a period on average, whose chance is `old` or `new`.

    Where people are randomised one by one, the schedule's two clusters are the arms.
    """

    design: str
    schedule: Schedule
    size: int
    old: float
    new: float
    level: float
    icc: float = 0.0
    autocorrelation: float = 0.0
    size_variation: float = 0.0

    @property
    def fewest_events(self) -> float:
        """How many events, or non-events, the arm with fewer of them can expect."""
        judged = self.schedule.judged()
        without = ~self._deployed & judged.any(axis=0)
        arms = ((self.new, judged), (self.old, without))
        return min(min(risk, 1 - risk) * self.size * int(cells.sum()) for risk, cells in arms)

    def by_formula(self, rng: np.random.Generator) -> Estimate:
        """A noncentral t, with the audit's weights and degrees of freedom."""
        draws = SIZE_DRAWS if self.size_variation else 1
        return Estimate.exact(float(np.mean([self._power_at(self._sizes(rng)) for _ in range(draws)])))

    def finds(self, seed: int) -> bool:
        """Whether the audit's interval shows the effect in one simulated study."""
        change = self.change_in(self.simulate(seed))
        return change.low > 0 if self.new > self.old else change.high < 0

    def simulate(self, seed: int) -> pd.DataFrame:
        """One study's counts. Clusters' chances have beta distributions, and their ranks carry over between periods."""
        risks = np.where(self._deployed, self.new, self.old)
        if self.icc > 1e-9:
            model = rollout_model(mean=0, spread=0, wobble=1, autocorrelation=self.autocorrelation)
            luck = simulate_rollout(model, self.schedule, seed=seed)["outcome"].to_numpy()
            ranks: np.ndarray = special.ndtr(luck)
            concentration = 1 / self.icc - 1
            varied = stats.beta.ppf(ranks.reshape(risks.shape), concentration * risks, concentration * (1 - risks))
            risks = np.where((risks > 0) & (risks < 1), varied, risks)
        rng = np.random.default_rng([seed, 1])
        sizes = self._sizes(rng)
        return self._table(sizes, rng.binomial(sizes, risks))

    def change_in(self, table: pd.DataFrame) -> Estimate:
        """The `outcome_change` of `audit_rollout`, without its slower checks and pictures."""
        comparison, values = self._comparison(table)
        return comparison.change(values, self.level, is_rate=True)

    @property
    def columns(self) -> dict[str, str | None]:
        """The arguments with which `audit_rollout` reads a simulated table as this design."""
        return {
            "cluster": "cluster" if self.design in ("clusters", "staggered") else None,
            "period": "period" if self.design in ("staggered", "series") else None,
            "weight": "people",
        }

    @property
    def _deployed(self) -> np.ndarray:
        return np.asarray(np.arange(self.schedule.periods) >= np.sort(self.schedule.starts)[:, None])

    def _sizes(self, rng: np.random.Generator) -> np.ndarray:
        sizes = np.full(self.schedule.clusters, self.size)
        if self.size_variation > 1e-6:
            drawn = rng.gamma(self.size_variation**-2, self.size * self.size_variation**2, len(sizes))
            sizes = np.maximum(np.rint(drawn), 1).astype(int)
        return np.repeat(sizes[:, None], self.schedule.periods, axis=1)

    def _table(self, sizes: np.ndarray, events: np.ndarray) -> pd.DataFrame:
        """A row for those with the event in each cluster and period, and one for those without."""
        cluster, period = np.divmod(np.arange(sizes.size), self.schedule.periods)
        cells: dict[str, np.ndarray] = {"cluster": cluster, "period": period, "deployed": self._deployed.astype(int)}
        columns = {name: np.tile(values.ravel(), 2) for name, values in cells.items()}
        columns |= {"outcome": np.repeat([1.0, 0.0], sizes.size), "people": np.append(events, sizes - events)}
        return pd.DataFrame({name: values[columns["people"] > 0] for name, values in columns.items()})

    def _comparison(self, table: pd.DataFrame) -> tuple[Comparison, np.ndarray]:
        unused = dict.fromkeys(("season", "by", "decision", "advice", "cost"))
        setting: dict[str, Any] = unused | dict.fromkeys(("strata", "covariates", "categorical"), ()) | self.columns
        setting |= {"deployed": "deployed", "outcome": "outcome", "good_outcome": 0, "is_number": False}
        setting |= {"randomised": self.design != "series", "level": self.level}
        _, outcomes = read_rollout(as_table(table), Setting(**setting))
        return Comparison(outcomes.study), outcomes.values

    def _power_at(self, sizes: np.ndarray) -> float:
        risks = np.where(self._deployed, self.new, self.old)
        if self.design == "people":
            weights, freedom = np.array([[1.0], [-1.0]]), sizes.sum() - 2.0
        else:
            comparison, values = self._comparison(self._table(sizes, sizes))
            weights = comparison.weights.ravel()[comparison.cells.places].reshape(sizes.shape)
            freedom = comparison.measure(values).freedom
        pulls = weights * np.sqrt(risks * (1 - risks))
        periods = np.arange(self.schedule.periods)
        carried = self.autocorrelation ** np.abs(periods[:, None] - periods)
        variance = self.icc * np.sum(pulls @ carried * pulls) + (1 - self.icc) * np.sum(pulls**2 / sizes)
        errors = min(abs(self.new - self.old) / math.sqrt(variance), 100)
        return float(stats.nct.sf(stats.t.ppf(0.5 + self.level / 2, freedom), freedom, errors))
