"""The numbers that the audit of a treatment policy finds, and the verdict that follows from them."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass, field

import pandas as pd

from audits.checks import Check
from audits.opm.aim import Aim
from audits.opm.checks.diagnostics import Dropout, Fragility, Overlap, Unsupported
from audits.opm.estimation.accuracy import Calibration
from audits.opm.estimation.bounds import HarmedShare, MissingOutcomes
from audits.opm.estimation.breakdown import Versus
from audits.opm.margin import MarginCertificate
from audits.tables import Table
from scm.estimate import Estimate
from scm.opm.metrics import auc_reassures
from scm.policy import TreatmentPolicy


@dataclass(frozen=True, repr=False, eq=False)
class Findings:
    """The fields of `OPMAudit`. With `higher_is`, `good_outcome` is 1 if higher is better and 0 if it is worse."""

    outcome_change: Estimate
    outcome_before: Estimate
    outcome_after: Estimate | None
    changed_group_before: Estimate | None
    changed_group_after: Estimate | None
    auc_before: Estimate | None
    auc_after: Estimate | None
    auc_change: Estimate | None
    calibration_before: Calibration | None
    calibration_after: Calibration | None
    individuals_harmed: HarmedShare
    missing: MissingOutcomes
    subgroups: pd.DataFrame | None
    sweep: pd.DataFrame
    threshold: float
    treat: str
    share_asked: float | None
    share_treated: float
    n: int
    n_treated: int
    n_changed: int
    historic: str
    outcome: str
    good_outcome: int
    score: str | None
    features: tuple[str, ...]
    by: str | None
    propensity: str | None
    imbalance: tuple[float, float]
    level: float
    notes: tuple[str, ...]
    _: KW_ONLY
    changed_group_change: Estimate | None = None
    gained: Estimate | None = None
    lost: Estimate | None = None
    harmed_groups: tuple[str, ...] = ()
    unsupported: tuple[Unsupported, ...] = ()
    supported_change: Estimate | None = None
    overlap: Overlap | None = None
    e_value: float | None = None
    e_value_limit: float | None = None
    dropout: Dropout | None = None
    competing_change: Estimate | None = None
    certificate: MarginCertificate | None = None
    versus: Versus | None = None
    higher_is: str | None = None
    horizon: float | None = None
    n_censored: int = 0
    n_at_horizon: int | None = None
    as_given: bool = False
    covariates: tuple[str, ...] = ()
    confounders: tuple[str, ...] = ()
    cluster: str | None = None
    n_clusters: int | None = None
    thin: bool = False
    fragility: Fragility = field(default_factory=Fragility)
    repeated_people: str | None = None
    repeats: int = 1
    seed: int = 0
    table: Table | None = None
    people: Check | None = None
    competing_is: str | None = None
    combined_change: Estimate | None = None
    second_groups: Mapping[str, Estimate] | None = None
    models: Mapping[str, str] | None = None

    @property
    def aim(self) -> Aim:
        """Which way the outcome should go, and how competing events count."""
        return Aim(self.good_outcome, self.competing_is)

    @property
    def second_change(self) -> Estimate | None:
        """The change that the verdict reads beside `outcome_change`, where events compete."""
        if self.competing_is is None:
            return None
        return self.combined_change if self.aim.add_up else self.competing_change

    @property
    def doubtful_groups(self) -> list[str]:
        """Which of "gained" and "lost" have an interval of their own that shows harm."""
        groups = {"gained": self.gained, "lost": self.lost}
        seconds = self.second_groups or {}
        return [name for name, each in groups.items() if each and self.aim.direction(each, seconds.get(name)) < 0]

    @property
    def room_to_spare(self) -> float:
        """How much worse the outcome could be before a benefit is no longer shown. It is infinite if none is."""
        if self.average_verdict != "beneficial":
            return math.inf
        change = self.combined_change or self.outcome_change
        return change.low if self.good_outcome else -change.high

    @property
    def policy(self) -> TreatmentPolicy:
        """The audited rule. With `features` its threshold is that of the most typical repeat."""
        return TreatmentPolicy(self.threshold, self.treat)

    @property
    def average_verdict(self) -> str:
        """The verdict on the mean outcome over everyone."""
        anyone_changes = self.n_changed > 0 or self.changed_group_change is not None
        return self.aim.verdict(
            self.outcome_change, self.second_change, anyone_changes=anyone_changes, identified=not self.unsupported
        )

    @property
    def verdict(self) -> str:
        """Harmful if everyone together, those who gain treatment or those who lose it fare worse.

        Otherwise it is beneficial if the interval of the outcome change shows that, and inconclusive if not. It is
        unchanged if nobody's treatment changes, and unidentified if the data cannot show what the change would do.
        """
        if self.harmed_groups and not self.unsupported:
            return "harmful"
        return self.average_verdict

    @property
    def harmed_subgroups(self) -> list[str]:
        """The labels of `by` in which the policy is harmful."""
        if self.subgroups is None:
            return []
        return list(self.subgroups["subgroup"][self.subgroups["verdict"] == "harmful"])

    @property
    def auc_reassures(self) -> bool:
        """Whether AUC would look fine after deployment, while harm is shown or cannot be excluded."""
        return auc_reassures(self.auc_after, self.auc_change, self.verdict)
