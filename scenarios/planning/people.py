"""The designs that are simulated person by person, and then analysed in full: a cut-off and a hold-out."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import special

from audits.cutoff import audit_cutoff
from audits.deployment import monitor
from audits.deployment.rules import Audited
from scenarios.models.hold_out import simulated_policy
from scm.cutoff.model import MIDDLE, SPREAD, cutoff_model
from scm.errors import InputError
from scm.node import Node
from scm.noise import Uniform
from scm.opm import OPMModel
from scm.opm.exact.rational import exact
from scm.opm.world.people import People

_NEARLY = 1e-9


@dataclass(frozen=True)
class PlannedCutoff:
    """A threshold that flags this `share` of people. At it, the chance is `old` if unflagged and `new` if flagged."""

    share: float
    old: float
    new: float
    level: float

    @classmethod
    def of(cls, model: OPMModel, people: People, level: float) -> PlannedCutoff:
        """The people at the threshold are like those whose treatment the policy changes."""
        share = people.mean(model.policy.decide(people.score))
        if not _NEARLY < share < 1 - _NEARLY:
            raise InputError("A cut-off needs people on both sides of the `threshold`, and all of these are on one.")
        changes = people.gains + people.loses
        if not people.mean(changes):
            return cls(share, people.mean(people.outcome_without), people.mean(people.outcome_without), level)
        followed = float(exact("adherence", model.adherence))
        unflagged = people.outcome_without - followed * people.usual * people.effect
        old, effect = (people.mean(changes * each) / people.mean(changes) for each in (unflagged, people.effect))
        return cls(share, old, old + followed * effect, level)

    def simulate(self, n: int, seed: int) -> pd.DataFrame:
        """Records of `score` and `died`, which stands for the outcome Y = 1."""
        threshold = self.threshold

        def died(score: np.ndarray, flagged: np.ndarray, u: np.ndarray) -> np.ndarray:
            at_threshold = special.logit(np.clip([self.old, self.new], 0, 1))[flagged.astype(int)]
            return np.asarray(u < special.expit(at_threshold + (score - threshold) / SPREAD))

        model = cutoff_model(threshold=threshold).do(deployed=True, died=Node(died, Uniform()))
        world = model.run(model.draw(n, seed))
        return pd.DataFrame({"score": world["score"], "died": world["died"]})

    @property
    def threshold(self) -> float:
        return float(MIDDLE - SPREAD * special.ndtri(self.share))

    def finds(self, n: int, seed: int) -> bool:
        """Whether the audit's interval shows the effect in one simulated study. One that it refuses shows nothing."""
        rows = self.simulate(n, seed)
        try:
            audit = audit_cutoff(
                rows,
                score="score",
                threshold=self.threshold,
                treat="above",
                outcome="died",
                good_outcome=0,
                level=self.level,
            )
        except InputError:
            return False
        return audit.outcome_change.low > 0 if self.new > self.old else audit.outcome_change.high < 0


@dataclass(frozen=True)
class PlannedHoldOut:
    """The `model` is deployed for all but a `share`. Its `people` are the kinds in it."""

    model: OPMModel
    people: People
    share: float

    @property
    def knows_usual_care(self) -> bool:
        """Usual care that is left to chance or to a choice is not known for those under the policy."""
        return bool(np.isin(self.people.usual, (0, 1)).all())

    @property
    def variance(self) -> float:
        """Roughly what each person adds to the variance of the comparison, to choose the sizes to try."""
        people = self.people
        compared = (people.gains + people.loses > 0) | (not self.knows_usual_care)
        arms = ((people.outcome_without, self.share), (people.outcome_after, 1 - self.share))
        risks = [(people.mean(risk, compared), share) for risk, share in arms]
        spread = sum(risk * (1 - risk) / share for risk, share in risks)
        # Stakes are limited, so even outcomes that never vary take some comparisons.
        least = abs(risks[1][0] - risks[0][0]) / (2 * self.share * (1 - self.share))
        return people.mean(compared) * max(spread, least)

    def simulate(self, n: int, seed: int) -> pd.DataFrame:
        """The rows that `monitor` would be given."""
        units = self.model.without.draw(n, seed)
        without, deployed = self.model.without.run(units), self.model.after.run(units)
        held_out = units.noise("held_out", Uniform()) < self.share
        outcome = np.where(held_out, without["outcome"], deployed["outcome"])
        return pd.DataFrame({"score": without["score"], "usual": without["usual"], "held_out": held_out, "y": outcome})

    def rows_to_finding(self, n: int, seed: int, *, harmful: bool) -> float:
        """The rows until the alarm, or until the interval first shows a benefit. It is infinite if `n` are too few."""
        usual = {"usual_care": "column", "usual_column": "usual"} if self.knows_usual_care else {"usual_care": "given"}
        audited = Audited.model_validate(usual | {"outcome": "y", "good_outcome": self.model.good_outcome})
        rows = self.simulate(n, seed)
        if rows["held_out"].nunique() < 2:
            return math.inf
        watched = monitor(simulated_policy(self.model.policy, audited), rows, outcome="y", held_out="held_out")
        if harmful:
            return watched.alarm_at or math.inf
        looks = watched.to_frame()
        shown = looks["rows"][looks["low"] > 0 if self.model.good_outcome else looks["high"] < 0]
        return float(shown.iloc[0]) if len(shown) else math.inf
