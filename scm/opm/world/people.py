"""Every kind of person in a model, with what becomes of them with and without deployment."""

from __future__ import annotations

import numpy as np

from scm.opm.exact.rational import exact
from scm.opm.metrics import CALIBRATION_BANDS, calibration_error, score_bands, weighted_auc
from scm.opm.world.follow_up import EventTimes
from scm.opm.world.model import OPMModel
from scm.opm.world.population import Population

Rows = slice | np.ndarray
EVERYONE = slice(None)


class People:
    """Arrays with one value per kind, most of them chances.

    `advised` is that of being advised treatment, which is `fallback` for someone who is `unscored`. `gains` and `loses`
    are those that deployment changes their treatment.
    """

    def __init__(self, model: OPMModel, population: Population, n: int, seed: int) -> None:
        self.model = model
        self.seed = seed
        self.kinds = population.kinds(n, seed)
        self.score = model._scorer(self.kinds.x)
        self.usual = self.kinds.each(model._care.historic)
        self.higher_is_better = model.good_outcome == 1 or model.higher_is == "better"
        self.adherence = float(exact("adherence", model.adherence))
        self.unscored = self.kinds.each(model._unscored.chance)
        self.scored = 1 - self.unscored
        self.fallback = model._unscored.advice(self.usual)
        recommended = model.policy.decide(self.score)
        self.advised = self.scored * recommended + self.unscored * self.fallback
        given = self.scored * recommended + self.unscored * (model.no_score == "treated")
        withheld = self.scored * ~recommended + self.unscored * (model.no_score == "untreated")
        self.gains = self.adherence * given * (1 - self.usual)
        self.loses = self.adherence * withheld * self.usual
        self.moved = self.gains - self.loses
        self.deployed = self.usual + self.moved
        untreated = self.kinds.each(model._care.outcome.untreated)
        treated = self.kinds.each(model._care.outcome.treated)
        self.effect = treated - untreated
        self.outcome_without = (1 - self.usual) * untreated + self.usual * treated
        self.outcome_after = (1 - self.deployed) * untreated + self.deployed * treated
        self.change = self.moved * self.effect
        if_scored = self.usual + self.adherence * (recommended * (1 - self.usual) - ~recommended * self.usual)
        self.outcome_after_if_scored = (1 - if_scored) * untreated + if_scored * treated

    def mean(self, values: np.ndarray, rows: Rows = EVERYONE) -> float:
        return float(np.average(values[rows], weights=self.kinds.weights[rows]))

    def standard_error(self, values: np.ndarray) -> float:
        """That of the mean of some people's `values`, from simulation."""
        if not self.kinds.simulated:
            return 0.0
        return float(values.std() / np.sqrt(len(values)))

    def effect_among(self, chances: np.ndarray) -> float | None:
        """The mean effect of treatment on people who are picked with these chances, or None if nobody is."""
        share = self.mean(chances)
        return self.mean(chances * self.effect) / share if share else None

    def auc(self, risk: np.ndarray) -> float | None:
        """Among those with a score, as calibration is."""
        if self.model.good_outcome is None:
            return None
        return weighted_auc(self.score, risk, self.kinds.weights * self.scored)

    def calibration_error(self, risk: np.ndarray) -> float | None:
        if not self._predicts_risk():
            return None
        most = CALIBRATION_BANDS if self.kinds.simulated else len(self.score)
        return calibration_error(self.score, risk, self.kinds.weights * self.scored, score_bands(self.score, most))

    def calibration_gap(self, rows: Rows) -> float | None:
        """Observed minus predicted under the historic policy, among those of `rows` who have a score."""
        if not self._predicts_risk(rows):
            return None
        return self.mean(self.scored * (self.outcome_without - self.score), rows) / self.mean(self.scored, rows)

    def _predicts_risk(self, rows: Rows = EVERYONE) -> bool:
        is_probability = 0 <= self.score.min() <= self.score.max() <= 1
        return bool(self.model.good_outcome is not None and is_probability and self.scored[rows].any())

    def switched(self) -> tuple[float, float]:
        """The shares of people whose own outcome deployment lowers, and raises."""
        by_treatment = self.model._care.outcome.switches(self.kinds, self.seed)
        lowered = self.gains * by_treatment.lower + self.loses * by_treatment.higher
        raised = self.gains * by_treatment.higher + self.loses * by_treatment.lower
        return self.mean(lowered), self.mean(raised)

    def competing_change(self) -> float | None:
        """The change in the chance of a competing event by the horizon, if there is a horizon."""
        times = self.model._follow_up
        if not isinstance(times, EventTimes):
            return None
        effect = self.kinds.each(times.competing.treated) - self.kinds.each(times.competing.untreated)
        return self.mean(self.moved * effect)
