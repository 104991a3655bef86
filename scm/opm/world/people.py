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
    """Arrays with one value per kind. `gains` and `loses` are the chances that deployment changes their treatment."""

    def __init__(self, model: OPMModel, population: Population, n: int, seed: int) -> None:
        self.model = model
        self.seed = seed
        self.kinds = population.kinds(n, seed)
        self.score = model._scorer(self.kinds.x)
        self.usual = self.kinds.each(model._care.historic)
        adherence = float(exact("adherence", model.adherence))
        recommended = model.policy.decide(self.score)
        self.gains = adherence * recommended * (1 - self.usual)
        self.loses = adherence * ~recommended * self.usual
        self.moved = self.gains - self.loses
        self.deployed = self.usual + self.moved
        untreated = self.kinds.each(model._care.outcome.untreated)
        treated = self.kinds.each(model._care.outcome.treated)
        self.effect = treated - untreated
        self.outcome_without = (1 - self.usual) * untreated + self.usual * treated
        self.outcome_after = (1 - self.deployed) * untreated + self.deployed * treated
        self.change = self.moved * self.effect

    def mean(self, values: np.ndarray, rows: Rows = EVERYONE) -> float:
        return float(np.average(values[rows], weights=self.kinds.weights[rows]))

    def standard_error(self, rows: Rows = EVERYONE) -> float:
        """That of the mean change among `rows`, from simulation."""
        if not self.kinds.simulated:
            return 0.0
        changes = self.change[rows]
        return float(changes.std() / np.sqrt(len(changes)))

    def effect_among(self, chances: np.ndarray) -> float | None:
        """The mean effect of treatment on people who are picked with these chances, or None if nobody is."""
        share = self.mean(chances)
        return self.mean(chances * self.effect) / share if share else None

    def auc(self, risk: np.ndarray) -> float | None:
        if self.model.good_outcome is None:
            return None
        return weighted_auc(self.score, risk, self.kinds.weights)

    def calibration_error(self, risk: np.ndarray) -> float | None:
        if self.model.good_outcome is None:
            return None
        most = CALIBRATION_BANDS if self.kinds.simulated else len(self.score)
        return calibration_error(self.score, risk, self.kinds.weights, score_bands(self.score, most))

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
