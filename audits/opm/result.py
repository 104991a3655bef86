"""What the audit of a treatment policy finds."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from audits.inference import rates
from audits.opm import page, plots, wording
from audits.opm.accuracy import Calibration
from audits.opm.bounds import Bounds, MissingOutcomes
from scm.estimate import Estimate
from scm.report import Report
from scm.result import Result

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes


def verdict_of(change: Estimate, anyone_changes: bool, good_outcome: int) -> str:
    if not anyone_changes:
        return "unchanged"
    return {-1: "harmful", 0: "inconclusive", 1: "beneficial"}[rates.direction(change, good_outcome)]


@dataclass(frozen=True, repr=False, eq=False)
class OPMAudit(Result):
    """What `audit_opm` returns. An outcome is P(outcome = 1), good or bad, and a change is after minus before.

    `verdict` compares means; `individuals_harmed` bounds a share of people. The changed group are those whose
    treatment the policy changes. What the trial cannot show is None, or has the value NaN and wide limits.
    """

    outcome_change: Estimate
    outcome_before: Estimate
    outcome_after: Estimate | None
    changed_group_before: Estimate | None
    changed_group_after: Estimate | None
    auc_before: Estimate | None
    auc_after: Estimate | None
    auc_change: Estimate | None
    calibration_before: Calibration
    calibration_after: Calibration | None
    individuals_harmed: Bounds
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

    @property
    def verdict(self) -> str:
        """Harmful or beneficial if the outcome change's interval excludes 0; unchanged if no treatment changes."""
        return verdict_of(self.outcome_change, self.n_changed > 0, self.good_outcome)

    @property
    def changed_group_change(self) -> Estimate | None:
        """The outcome change among those whose treatment changes."""
        if self.changed_group_before is None or self.changed_group_after is None:
            return None
        return rates.difference(self.changed_group_after, self.changed_group_before)

    @property
    def auc_reassures(self) -> bool:
        """Whether AUC would look fine after deployment, while harm is shown or cannot be excluded."""
        if self.auc_change is None or self.verdict not in ("harmful", "inconclusive"):
            return False
        return (self.auc_change.high if self.verdict == "harmful" else self.auc_change.value) >= 0

    @property
    def warnings(self) -> list[str]:
        """What a reader must know before trusting the verdict."""
        return wording.warnings(self)

    def summary(self) -> str:
        return wording.summary(self)

    def to_dict(self) -> dict[str, Any]:
        """The JSON of `audit opm`."""
        aucs = {"before": self.auc_before, "after": self.auc_after}
        plain = (
            "outcome_change outcome_before outcome_after auc_change auc_reassures calibration_before calibration_after "
            "individuals_harmed missing threshold treat share_asked share_treated n n_treated n_changed historic "
            "outcome good_outcome score features by propensity level warnings notes subgroups sweep"
        )
        return {
            "verdict": self.verdict,
            **{f"auc_{when}": None if auc is None else auc.value for when, auc in aucs.items()},
            "auc_intervals": aucs,
            "changed_group": {
                "share": self.n_changed / self.n,
                "outcome_before": self.changed_group_before,
                "outcome_after": self.changed_group_after,
                "outcome_change": self.changed_group_change,
            },
            **{name: getattr(self, name) for name in plain.split()},
        }

    def to_frame(self) -> pd.DataFrame:
        """One row a figure, with its interval. `sweep` and `subgroups` are tables of their own."""
        names = ["outcome_before", "outcome_after", "outcome_change"]
        names += [f"{what}_{when}" for what in ("changed_group", "auc") for when in ("before", "after", "change")]
        figures = {name: getattr(self, name) for name in names}
        return wording.figure_table(figures | wording.calibration_figures(self))

    def plot(self, ax: Axes | None = None) -> Axes:
        """The outcome change against the share of people treated, with the chosen policy marked."""
        return plots.outcome_sweep(self, ax)

    def report(self) -> Report:
        """The page that `--report` writes."""
        return page.trial_report(self)
