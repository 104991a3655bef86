"""What each step of the audit of a treatment policy finds. `OPMAudit` has the fields of all these parts."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import KW_ONLY, dataclass, replace

import numpy as np
import pandas as pd

from audits.checks import Check
from audits.opm.checks.diagnostics import Dropout, Overlap, Unsupported
from audits.opm.checks.fragility import Fragility
from audits.opm.checks.rule_in_use import RuleInUse
from audits.opm.checks.target import TargetPopulation
from audits.opm.estimation.accuracy import Calibration
from audits.opm.estimation.bounds import ExpectedHarm, HarmedShare, MissingOutcomes
from audits.opm.estimation.breakdown import Versus
from audits.opm.estimation.ratios import Trade
from audits.opm.estimation.subgroups import Heterogeneity
from audits.opm.labels import StudyLabels
from audits.opm.margin import MarginCertificate
from audits.opm.outcome import Aim
from audits.opm.rest import Rest
from audits.tables import Table
from scm.estimate import Estimate
from scm.policy import TreatmentPolicy

_NOTHING_FRAGILE = Fragility()
NO_LABELS = StudyLabels()


@dataclass(frozen=True)
class Unscored:
    """The `n` people with no score, who are this `share` of everyone and whom the policy deals with by `rule`.

    `outcome_before` is their mean outcome without the policy, and `scored_before` that of everyone else.
    `outcome_change` is the mean change over them all, of whom `n_changed` get another treatment.
    """

    n: int
    share: float
    rule: str
    outcome_before: Estimate
    scored_before: Estimate
    outcome_change: Estimate
    n_changed: int

    def to_dict(self) -> dict[str, object]:
        return dict(vars(self))


@dataclass(frozen=True)
class OtherOutcome:
    """A further outcome, in the column `name`. `good_outcome` is 1 if more of it is wanted.

    `verdict` is its own, at face value. `harmed_groups` has the change in those of "gained" and "lost" that fare worse.
    """

    name: str
    good_outcome: int
    numeric: bool
    horizon: float | None
    before: Estimate
    after: Estimate | None
    change: Estimate
    verdict: str
    harmed_groups: Mapping[str, Estimate]
    against_lottery: Estimate | None
    n_missing: int

    def to_dict(self) -> dict[str, object]:
        return dict(vars(self))


@dataclass(frozen=True, repr=False, eq=False)
class Alternatives:
    """The mean outcome under the policy, less that under a `lottery`, treating `everyone` and treating `nobody`.

    Where some have no score, `scored` is the gain over a lottery among the others, which the score alone earns.
    `verdicts` are the policy's against each, by those names, and `clear` has them for each outcome that shows a
    difference. `curve` has the gain over the lottery at each capacity. Where events add up, it is that in having
    either, as `combined` is at the audited threshold. Nothing is concluded if a lottery `is_weakly_supported`.
    """

    lottery: Estimate | None
    everyone: Estimate | None
    nobody: Estimate | None
    scored: Estimate | None
    verdicts: Mapping[str, str]
    curve: pd.DataFrame | None = None
    combined: Estimate | None = None
    clear: Mapping[str, Mapping[str, str]] | None = None
    is_weakly_supported: bool = False

    def outcomes(self, name: str, verdict: str) -> list[str]:
        """Those in which the policy has this `verdict` against the alternative of this `name`."""
        return [outcome for outcome, own in (self.clear or {}).get(name, {}).items() if own == verdict]

    def is_mixed(self, name: str) -> bool:
        """Whether the policy does better than this alternative in one outcome, and worse in another."""
        return bool(self.outcomes(name, "beneficial") and self.outcomes(name, "harmful"))

    def unless(self, doubted: Callable[[str, str], bool]) -> Alternatives:
        """The same, but inconclusive against each alternative whose name and verdict are `doubted`."""
        verdicts = {name: "inconclusive" if doubted(name, each) else each for name, each in self.verdicts.items()}
        return replace(self, verdicts=verdicts)


@dataclass(frozen=True, repr=False, eq=False)
class OutcomeFigures:
    """The mean outcome and its change, over everyone and among those whose treatment changes.

    `second_groups` has the changes in the second outcome, where events compete. `thin` says that events are few.
    """

    outcome_change: Estimate
    outcome_before: Estimate
    outcome_after: Estimate | None
    changed_group_before: Estimate | None
    changed_group_after: Estimate | None
    _: KW_ONLY
    changed_group_change: Estimate | None = None
    gained: Estimate | None = None
    lost: Estimate | None = None
    harmed_groups: tuple[str, ...] = ()
    unsupported: tuple[Unsupported, ...] = ()
    supported_change: Estimate | None = None
    competing_change: Estimate | None = None
    combined_change: Estimate | None = None
    second_groups: Mapping[str, Estimate] | None = None
    thin: bool = False
    unscored: Unscored | None = None
    also: tuple[OtherOutcome, ...] = ()
    trades: tuple[Trade, ...] = ()
    rest: Rest | None = None


@dataclass(frozen=True, repr=False, eq=False)
class AccuracyFigures:
    """How well the score predicts the outcome, without the policy and with it."""

    auc_before: Estimate | None
    auc_after: Estimate | None
    auc_change: Estimate | None
    calibration_before: Calibration | None
    calibration_after: Calibration | None


@dataclass(frozen=True, repr=False, eq=False)
class BoundedFigures:
    """What the study can only bound."""

    individuals_harmed: HarmedShare
    missing: MissingOutcomes
    _: KW_ONLY
    expected_harm: ExpectedHarm | None = None


@dataclass(frozen=True, repr=False, eq=False)
class Breakdown:
    """The answer in subgroups, at other thresholds, and against a second score and simpler policies.

    `unconfirmed` says what a user's own models show here, and the built-in ones do not.
    """

    subgroups: pd.DataFrame | None
    sweep: pd.DataFrame
    _: KW_ONLY
    certificate: MarginCertificate | None = None
    versus: Versus | None = None
    unconfirmed: tuple[str, ...] = ()
    alternatives: Alternatives | None = None
    heterogeneity: Heterogeneity | None = None


@dataclass(frozen=True, repr=False, eq=False)
class PolicyCounts:
    """The policy, and the people whom it meets. `n_at_horizon` is of the arm in which fewest were followed that far.

    With a target, `n_changed` and the shares are of its people, and the other counts are of the study.
    """

    threshold: float
    treat: str
    share_asked: float | None
    share_treated: float
    n: int
    n_treated: int
    n_changed: int
    _: KW_ONLY
    n_clusters: int | None = None
    n_censored: int = 0
    n_at_horizon: int | None = None
    share_changed: float | None = None
    lowest_score: float | None = None
    distinct_scores: np.ndarray | None = None

    @property
    def policy(self) -> TreatmentPolicy:
        """The audited rule. With `features` its threshold is that of the most typical repeat."""
        return TreatmentPolicy(self.threshold, self.treat)


@dataclass(frozen=True, repr=False, eq=False)
class ColumnRoles:
    """What each column stands for. With `higher_is`, `good_outcome` is 1 if higher is better and 0 if it is worse."""

    historic: str
    outcome: str
    good_outcome: int
    score: str | None
    features: tuple[str, ...]
    by: str | None
    propensity: str | None
    _: KW_ONLY
    covariates: tuple[str, ...] = ()
    confounders: tuple[str, ...] = ()
    cluster: str | None = None
    higher_is: str | None = None
    horizon: float | None = None
    competing_is: str | None = None
    as_given: bool = False
    no_score: str | None = None
    weight: str | None = None
    target: str | None = None

    @property
    def is_plain(self) -> bool:
        """Whether there is no score, so that the policy is to treat everyone."""
        return self.score is None and not self.features

    @property
    def is_adjusted(self) -> bool:
        """Whether models were fitted on columns from before treatment."""
        return bool(self.covariates or self.confounders or self.target)

    @property
    def _adjusted_for(self) -> list[str]:
        """The columns that may be among the terms of the models."""
        return [*self.confounders, *self.covariates, *self.features, *filter(None, [self.score, self.by])]

    @property
    def aim(self) -> Aim:
        """Which way the outcome should go, and how competing events count."""
        return Aim(self.good_outcome, self.competing_is)


@dataclass(frozen=True, repr=False, eq=False)
class Signs:
    """What the data show of the assumptions, and how strong a hidden confounder would have to be.

    `agreement` is the check of a user's own models, if they could bias the estimate. `rule_in_use` is a threshold
    at which a score already decided treatment in these rows. `population` compares a target with the study.
    `also_checks` are the checks of the further outcomes.
    """

    imbalance: tuple[float, float]
    _: KW_ONLY
    overlap: Overlap | None = None
    dropout: Dropout | None = None
    fragility: Fragility = _NOTHING_FRAGILE
    people: Check | None = None
    repeated_people: str | None = None
    e_value: float | None = None
    e_value_limit: float | None = None
    agreement: Check | None = None
    rule_in_use: RuleInUse | None = None
    population: TargetPopulation | None = None
    also_checks: tuple[Check, ...] = ()


@dataclass(frozen=True, repr=False, eq=False)
class RunRecord:
    """How the audit was run, and on which rows."""

    level: float
    notes: tuple[str, ...]
    _: KW_ONLY
    repeats: int = 1
    seed: int = 0
    table: Table | None = None
    models: Mapping[str, str] | None = None
    labels: StudyLabels = NO_LABELS


def second_change_of(figures: OutcomeFigures, aim: Aim) -> Estimate | None:
    """The change that the verdict reads beside that of the outcome, where events compete."""
    if aim.competing_is is None:
        return None
    return figures.combined_change if aim.add_up else figures.competing_change


def seeming_verdict(figures: OutcomeFigures, counts: PolicyCounts, aim: Aim) -> str:
    """The verdict on the mean outcome over everyone, before any check has had its say."""
    anyone_changes = counts.n_changed > 0 or figures.changed_group_change is not None
    second = second_change_of(figures, aim)
    verdict = aim.verdict(
        figures.outcome_change, second, anyone_changes=anyone_changes, identified=not figures.unsupported
    )
    return with_harm_elsewhere(verdict) if harmed_outcomes_of(figures) else verdict


def with_harm_elsewhere(verdict: str) -> str:
    """The verdict once a further outcome clearly gets worse. Against a clear benefit that is a trade, and else harm."""
    return {"beneficial": "inconclusive", "inconclusive": "harmful"}.get(verdict, verdict)


def harmed_outcomes_of(figures: OutcomeFigures) -> list[str]:
    """The further outcomes that get worse, over everyone or among those who gain or who lose treatment."""
    return [each.name for each in figures.also if each.verdict == "harmful"]


def verdict_of(figures: OutcomeFigures, average_verdict: str) -> str:
    """Harm to those who gain treatment, or to those who lose it, overrides the verdict on the mean over everyone."""
    return "harmful" if figures.harmed_groups and not figures.unsupported else average_verdict


def harmed_subgroups_of(breakdown: Breakdown) -> list[str]:
    """The labels of `by` in which the policy is harmful."""
    if breakdown.subgroups is None:
        return []
    return list(breakdown.subgroups["subgroup"][breakdown.subgroups["verdict"] == "harmful"])


def doubtful_groups_of(figures: OutcomeFigures, aim: Aim) -> list[str]:
    """Which of "gained" and "lost" have an interval of their own that shows harm."""
    groups = {"gained": figures.gained, "lost": figures.lost}
    seconds = figures.second_groups or {}
    return [name for name, each in groups.items() if each and aim.direction(each, seconds.get(name)) < 0]


def least_benefit(figures: OutcomeFigures, aim: Aim) -> float:
    """The benefit at the less favourable limit of its interval."""
    change = figures.combined_change or figures.outcome_change
    return change.low if aim.good_outcome else -change.high
