"""What a deployment really does, which only a model of the world can tell."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from dataclasses import dataclass, fields
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from scm.errors import InputError, check_count
from scm.opm.metrics import score_bands
from scm.opm.world.lottery import against, lottery_curve, lottery_error
from scm.opm.world.model import MAX_PATIENTS, OPMModel
from scm.opm.world.parts import (
    ROUNDING,
    Records,
    further_changes,
    group_records,
    harmed,
    subgroup_records,
    unscored_record,
    verdict,
)
from scm.opm.world.people import People
from scm.report.jsonable import jsonable
from scm.result import Result

if TYPE_CHECKING:
    import pandas as pd

SCORE_GROUPS = 5
MAX_LABELS = 1_000


@dataclass(frozen=True, repr=False, eq=False)
class DeploymentEffects(Result):
    """What `true_effects` returns. An outcome is the mean of Y: P(Y = 1), good or bad, unless Y is a number.

    With a `horizon`, Y is the event by then. AUC and calibration are of those with a score. Only the figures named
    `_before` are of the historic population; the others are of the people after deployment. Shares run from 0 to 1.

    Attributes:
        auc_before: The score's AUC before deployment. None if Y is a number, or is the same for everyone.
        auc_after: Its AUC on the outcomes that follow deployment, or None likewise.
        calibration_error_before: The mean distance between the score and the risk, before deployment. None unless the
            score is a probability and Y is 0 or 1.
        calibration_error_after: The same after deployment.
        outcome_before: The outcome before deployment.
        outcome_without: The outcome that the people after deployment would have under the historic policy.
        outcome_after: Their outcome under the new policy.
        outcome_change: What the policy causes, `outcome_after - outcome_without`. When features shift, it differs from
            `outcome_after - outcome_before`, which logs would show.
        standard_error: The simulation error of `outcome_change`, and 0 if nothing had to be simulated.
        treated_before: The share treated before deployment.
        treated_after: The share treated after it.
        individuals_harmed: The share of people whose own outcome gets worse. It depends on the `coupling`.
        individuals_helped: The share whose own outcome gets better.
        harmed_groups: The labels of the groups whose mean outcome gets worse.
        harmed_subgroups: The numbers of the subgroups whose mean outcome gets worse.
        threshold: The threshold in force, in the score's own units.
        good_outcome: The value of Y that people want, or None if Y is a number.
        coupling: The model's name for how one person's two potential outcomes go together.
        n: How many people were simulated, or None if the figures were computed without simulation.
        by_group: A record for each `group` and `subgroup` that has people, with their `share`, `outcome_without`,
            `outcome_after`, `outcome_change` and `verdict`.
        gained: The change in the outcome among those who gain treatment, or None if there are none.
        lost: The change among those who lose treatment, or None likewise.
        share_gained: The share of people who gain treatment.
        share_lost: The share who lose it.
        higher_is: "better" or "worse" if Y is a number, and else None.
        horizon: The time by which an event counts, or None if Y is not an event in time.
        competing_change: The change in the share with a competing event by then, or None without a horizon.
        auc_without: The AUC among the people after deployment, under the historic policy.
        against_lottery: The outcome under the policy, less that under advice to treat as many people at random. That
            advice is followed as often as the policy's.
        lottery_standard_error: The simulation error of `against_lottery`.
        against_everyone: The outcome under the policy, less that under advice to treat everyone.
        against_nobody: The outcome under the policy, less that under advice to treat nobody.
        lottery_curve: For each threshold that was asked for, its `threshold`, `share_treated` and `against_lottery`.
        other_outcomes: The change in each further outcome, by name.
        trades: For each pair of outcomes of which one gets `better` and one `worse`, the `ratio` of their changes.
        subgroups: A record for each subgroup, as in `by_group`, with its `share_treated`, `calibration_gap` and
            `treatment_effect`. It is empty if the model has no subgroups.
        unscored: The `share`, `rule`, `outcome_without` and `outcome_change` of those with no score, or None.
        treat: The side of the threshold that is treated, "above" or "below". None in a result of an earlier release.
        grouped_by: What the groups are: the values of "x", bands of the "score", or the labels that "by" gave.

    Example:
        >>> from scm.opm import OPMModel, true_effects
        >>> case = {"p_x": [0.5, 0.5], "untreated": [0.8, 0.2], "treated": [0.8, 0.5], "good_outcome": 1}
        >>> model = OPMModel(**case, historic="everyone", threshold=0.6)
        >>> effects = true_effects(model)
        >>> effects.on_average, effects.self_fulfilling, round(effects.per_1000), round(effects.lost, 2)
        ('harmful', True, -150, -0.3)
    """

    auc_before: float | None
    auc_after: float | None
    calibration_error_before: float | None
    calibration_error_after: float | None
    outcome_before: float
    outcome_without: float
    outcome_after: float
    outcome_change: float
    standard_error: float
    treated_before: float
    treated_after: float
    individuals_harmed: float
    individuals_helped: float
    harmed_groups: tuple[Hashable, ...]
    harmed_subgroups: tuple[int, ...]
    threshold: float
    good_outcome: int | None
    coupling: str
    n: int | None
    by_group: tuple[dict[str, Any], ...]
    gained: float | None = None
    lost: float | None = None
    share_gained: float = 0.0
    share_lost: float = 0.0
    higher_is: str | None = None
    horizon: float | None = None
    competing_change: float | None = None
    auc_without: float | None = None
    against_lottery: float | None = None
    lottery_standard_error: float = 0.0
    against_everyone: float | None = None
    against_nobody: float | None = None
    lottery_curve: Records = ()
    other_outcomes: dict[str, float] | None = None
    trades: Records = ()
    subgroups: Records = ()
    unscored: dict[str, Any] | None = None
    treat: str | None = None
    grouped_by: str | None = None

    @property
    def self_fulfilling(self) -> bool | None:
        """Whether AUC stays or rises. None when either AUC does not exist."""
        if self.auc_before is None or self.auc_after is None:
            return None
        return self.auc_after >= self.auc_before - ROUNDING

    @property
    def on_average(self) -> str:
        """The verdict on the mean outcome over everyone: harmful, beneficial or unchanged."""
        return self._verdict(self.outcome_change, self.standard_error)

    @property
    def lottery_verdict(self) -> str | None:
        """Whether the score does better than its lottery: beneficial, harmful or unchanged."""
        if self.against_lottery is None:
            return None
        return self._verdict(self.against_lottery, self.lottery_standard_error)

    @property
    def per_1000(self) -> float | None:
        """The change in the number with Y = 1 among 1,000 people. None for a numeric outcome."""
        return None if self.good_outcome is None else 1000 * self.outcome_change

    @property
    def risk_ratio(self) -> float | None:
        """P(Y = 1) over everyone with the policy, over that without. None for a numeric outcome, or a risk of 0."""
        if self.good_outcome is None or not self.outcome_without:
            return None
        return self.outcome_after / self.outcome_without

    @property
    def number_needed(self) -> float | None:
        """How many people's treatment changes for one outcome more or fewer. None for a number, or for no change."""
        if self.good_outcome is None or self.on_average == "unchanged":
            return None
        return (self.share_gained + self.share_lost) / abs(self.outcome_change)

    def _verdict(self, change: float, standard_error: float) -> str:
        higher_is_better = self.good_outcome == 1 or self.higher_is == "better"
        return verdict(change, standard_error, self.outcome_without, higher_is_better)

    @property
    def assumptions(self) -> list[str]:
        """What the figures take to be true."""
        return [
            "The model is right: these are the effects in a simulated world, not in data.",
            f"Individuals harmed and helped are counted under the {self.coupling} coupling, which no data can confirm.",
        ]

    def to_dict(self) -> dict[str, Any]:
        """Every figure, as plain values."""
        names = [each.name for each in fields(self)] + ["self_fulfilling", "on_average", "lottery_verdict"]
        names += ["per_1000", "risk_ratio", "number_needed", "assumptions"]
        return {name: jsonable(getattr(self, name)) for name in names}

    def to_frame(self) -> pd.DataFrame:
        """One row for each group and subgroup that has people after deployment."""
        import pandas as pd

        return pd.DataFrame(list(self.by_group))


def true_effects(
    model: OPMModel,
    *,
    by: Callable[[np.ndarray], ArrayLike] | None = None,
    n: int = 200_000,
    seed: int = 0,
    thresholds: ArrayLike = (),
) -> DeploymentEffects:
    """The true effects of deploying `model`: computed for `p_x`, and averaged over `n` simulated `features`.

    Groups are those of `p_x`, or fifths of the score for `features`, unless `by` gives each `x` a label. A simulated
    change counts as harm or benefit only beyond three standard errors. Dropout and censoring hide outcomes without
    changing them, so they play no part here.

    Args:
        model: The world.
        by: A function that gives each `x` its group's label.
        n: How many people are simulated, for `features`.
        seed: Fixes those people.
        thresholds: Those at which `lottery_curve` compares the policy with a lottery.

    Returns:
        The change in outcomes, who is harmed, and what becomes of AUC and calibration.

    Example:
        >>> from scm.opm import OPMModel, true_effects
        >>> case = {"p_x": [0.5, 0.5], "untreated": [0.8, 0.2], "treated": [0.8, 0.5], "good_outcome": 1}
        >>> model = OPMModel(**case, historic="everyone", threshold=0.6)
        >>> effects = true_effects(model)
        >>> round(effects.auc_after, 3), round(effects.outcome_change, 3), effects.harmed_groups
        (0.8, -0.15, (1,))
    """
    check_count("n", n, low=2, high=MAX_PATIENTS)
    old = People(model, model._population, n, seed)
    new = old
    if model._deployed_population is not model._population:
        new = People(model, model._deployed_population, n, seed)
    grouped_by, labels = _labels(new, by)
    lowered, raised = new.switched()
    other_outcomes, trades = further_changes(new)
    effect_on_losers = new.effect_among(new.loses)
    return DeploymentEffects(
        auc_before=old.auc(old.outcome_without),
        auc_after=new.auc(new.outcome_after_if_scored),
        calibration_error_before=old.calibration_error(old.outcome_without),
        calibration_error_after=new.calibration_error(new.outcome_after_if_scored),
        outcome_before=old.mean(old.outcome_without),
        outcome_without=new.mean(new.outcome_without),
        outcome_after=new.mean(new.outcome_after),
        outcome_change=new.mean(new.change),
        standard_error=new.standard_error(new.change),
        treated_before=old.mean(old.usual),
        treated_after=new.mean(new.deployed),
        individuals_harmed=lowered if new.higher_is_better else raised,
        individuals_helped=raised if new.higher_is_better else lowered,
        harmed_groups=harmed(new, labels),
        harmed_subgroups=() if model.p_subgroup is None else harmed(new, new.kinds.subgroup),
        threshold=model.cutoff,
        good_outcome=model.good_outcome,
        coupling=model.coupling,
        n=n if new.kinds.simulated else None,
        by_group=group_records(new, labels),
        gained=new.effect_among(new.gains),
        lost=None if effect_on_losers is None else 0 - effect_on_losers,
        share_gained=new.mean(new.gains),
        share_lost=new.mean(new.loses),
        higher_is=model.higher_is,
        horizon=model.horizon,
        competing_change=new.competing_change(),
        auc_without=new.auc(new.outcome_without),
        against_lottery=against(new, new.mean(new.advised)),
        lottery_standard_error=lottery_error(new),
        against_everyone=against(new, 1),
        against_nobody=against(new, 0),
        lottery_curve=lottery_curve(new, thresholds),
        other_outcomes=other_outcomes,
        trades=trades,
        subgroups=() if model.p_subgroup is None else subgroup_records(new),
        unscored=unscored_record(new),
        treat=model.treat,
        grouped_by=grouped_by,
    )


def _labels(people: People, by: Callable[[np.ndarray], ArrayLike] | None) -> tuple[str, np.ndarray]:
    """What the groups are, and each kind of person's group."""
    if by is not None:
        labels = np.asarray(by(people.kinds.x))
        if labels.shape != people.score.shape or len(np.unique(labels)) > MAX_LABELS:
            raise InputError(f"`by` must give one label per person, and at most {MAX_LABELS:,} different ones.")
        return "by", labels
    if people.kinds.simulated:
        return "score", score_bands(people.score, SCORE_GROUPS)
    return "x", people.kinds.x
