"""The numbers that the audit of a treatment policy finds, their checks, and the verdict that follows from both."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from functools import cached_property

from audits.checks import Check
from audits.opm.checks.listed import checks_of
from audits.opm.parts import (
    AccuracyFigures,
    BoundedFigures,
    Breakdown,
    ColumnRoles,
    OutcomeFigures,
    PolicyCounts,
    RunRecord,
    Signs,
    doubtful_groups_of,
    harmed_subgroups_of,
    least_benefit,
    second_change_of,
    seeming_verdict,
    verdict_of,
)
from audits.result import AuditResult
from scm.estimate import Estimate
from scm.opm.metrics import auc_reassures


@dataclass(frozen=True, repr=False, eq=False)
class Findings(
    RunRecord, Signs, ColumnRoles, PolicyCounts, Breakdown, BoundedFigures, AccuracyFigures, OutcomeFigures, AuditResult
):
    """Every part at once. The constructor takes the fields of the last part first, so their order is public."""

    @cached_property
    def checks(self) -> list[Check]:
        """Each look for a sign that the answer is wrong, and whether it passed, failed or was not run."""
        checks = checks_of(roles=self, counts=self, figures=self, signs=self, missing=self.missing)
        if self._seeming_verdict == "unchanged" and self.certificate is None:
            return [replace(check, decisive=False) for check in checks]
        return checks

    @property
    def is_benefit_withheld(self) -> bool:
        """Whether the mean outcome seems to improve, but a failed check keeps that from being the verdict."""
        return bool(self.withheld_by) and self._seeming_verdict == "beneficial"

    @property
    def average_verdict(self) -> str:
        """The verdict on the mean outcome over everyone. A failed check makes a benefit inconclusive."""
        return "inconclusive" if self.is_benefit_withheld else self._seeming_verdict

    @property
    def verdict(self) -> str:
        """Harmful if everyone together, those who gain treatment or those who lose it fare worse.

        Otherwise it is beneficial if the interval of the outcome change shows that, and inconclusive if not. It is
        unchanged if nobody's treatment changes, and unidentified if the data cannot show what the change would do.
        """
        return verdict_of(self, self.average_verdict)

    @property
    def second_change(self) -> Estimate | None:
        """The change that the verdict reads beside `outcome_change`, where events compete."""
        return second_change_of(self, self.aim)

    @property
    def doubtful_groups(self) -> list[str]:
        """Which of "gained" and "lost" have an interval of their own that shows harm."""
        return doubtful_groups_of(self, self.aim)

    @property
    def room_to_spare(self) -> float:
        """How much worse the outcome could be before a benefit is no longer shown. It is infinite if none is."""
        return least_benefit(self, self.aim) if self.average_verdict == "beneficial" else math.inf

    @property
    def harmed_subgroups(self) -> list[str]:
        """The labels of `by` in which the policy is harmful."""
        return harmed_subgroups_of(self)

    @property
    def auc_reassures(self) -> bool:
        """Whether AUC would look fine after deployment, while harm is shown or cannot be excluded."""
        return auc_reassures(self.auc_after, self.auc_change, self.verdict)

    @property
    def _seeming_verdict(self) -> str:
        return seeming_verdict(figures=self, counts=self, aim=self.aim)
