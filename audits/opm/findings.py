"""The numbers that the audit of a treatment policy finds, their checks, and the verdict that follows from both."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from functools import cached_property

import pandas as pd

from audits.checks import Check
from audits.opm.checks.agreement import AGREEMENT
from audits.opm.checks.listed import checks_of
from audits.opm.checks.target import OVERLAP, SAME_CODING
from audits.opm.estimation.ratios import NumberNeeded, number_needed, risk_ratio, scaled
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
    harmed_outcomes_of,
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
            # Nobody changes whatever else is wrong, unless the target's scores are not what they seem.
            return [replace(check, decisive=check.name in (SAME_CODING, OVERLAP)) for check in checks]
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
        Harm to a further outcome makes a benefit inconclusive, and what was inconclusive harmful.
        """
        return verdict_of(self, self.average_verdict)

    @property
    def rest_verdict(self) -> str | None:
        """Where `verdict` is unidentified, that on the `rest`, who can be judged. It never makes the policy safe.

        It is "harmful", "beneficial" or "inconclusive" by the rules of `verdict`, and None if there is no `rest`.
        """
        if self.rest is None:
            return None
        return "inconclusive" if self.rest_withheld_by else self.rest.face_verdict

    @property
    def rest_withheld_by(self) -> list[str]:
        """The names of the failed checks that keep a seeming benefit to the `rest` from being their verdict."""
        if self.rest is None or self.rest.face_verdict != "beneficial":
            return []
        # Whether these two decide was judged by the bounds over everyone, which say nothing of the rest.
        undecided = (AGREEMENT, "dropout (")
        failed = [check for check in self.checks if check.state == "failed"]
        names = [check.name for check in failed if check.decisive or check.name.startswith(undecided)]
        return list(dict.fromkeys([*names, *self.rest.doubts]))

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
    def doubtful_subgroups(self) -> list[str]:
        """The labels of `by` that are not harmful, but are tiny and show harm, or where a further outcome worsens."""
        table = self.subgroups
        if table is None or "tiny" not in table:
            return []
        in_doubt = table["may_be_harmed"] | (table["also_harmed"] != "" if self.also else False)
        return list(table["subgroup"][in_doubt & (table["verdict"] != "harmful")])

    @property
    def may_harm_unscored(self) -> bool:
        """Whether the people with no score have an interval of their own that shows harm."""
        return self.unscored is not None and self.aim.direction(self.unscored.outcome_change) < 0

    @property
    def other_outcomes(self) -> dict[str, Estimate]:
        """The change in each outcome of `also`, by its column."""
        return {each.name: each.change for each in self.also}

    @property
    def harmed_outcomes(self) -> list[str]:
        """Those of `also` that get worse, over everyone or among those who gain or who lose treatment."""
        return harmed_outcomes_of(self)

    @property
    def against_lottery(self) -> Estimate | None:
        """The mean outcome under the policy, less that under a lottery which treats the same share.

        It is None if the policy treats everyone or nobody, or if the data cannot show what a lottery would do.
        """
        return None if self.alternatives is None else self.alternatives.lottery

    @property
    def against_everyone(self) -> Estimate | None:
        """The mean outcome under the policy, less that of treating everyone. None if the data cannot show that."""
        return None if self.alternatives is None else self.alternatives.everyone

    @property
    def against_nobody(self) -> Estimate | None:
        """The mean outcome under the policy, less that of treating nobody. None if the data cannot show that."""
        return None if self.alternatives is None else self.alternatives.nobody

    @property
    def lottery_verdict(self) -> str | None:
        """Beneficial if the score clearly beats the lottery, and harmful if the lottery clearly does better."""
        return None if self.alternatives is None else self.alternatives.verdicts["lottery"]

    @property
    def lottery_curve(self) -> pd.DataFrame | None:
        """The gain over the lottery at each capacity, with a band that holds at all of them at once."""
        return None if self.alternatives is None else self.alternatives.curve

    @property
    def per_1000(self) -> Estimate | None:
        """The change in the number with the outcome 1, among 1,000 people. None if the outcome is a number."""
        return None if self.higher_is else scaled(self.outcome_change, 1000)

    @property
    def risk_ratio(self) -> Estimate | None:
        """The rate of the outcome over everyone with the policy, over that without. None if it is a number."""
        return None if self.higher_is else risk_ratio(self.outcome_change, self.outcome_before, self.outcome_after)

    @property
    def number_needed(self) -> NumberNeeded | None:
        """How many people's treatment changes for each case of the outcome more or fewer. None for a number."""
        return None if self.higher_is else number_needed(self.changed_group_change, self.good_outcome)

    @property
    def auc_reassures(self) -> bool:
        """Whether AUC would look fine after deployment, while harm is shown or cannot be excluded."""
        return auc_reassures(self.auc_after, self.auc_change, self.verdict)

    @property
    def _seeming_verdict(self) -> str:
        return seeming_verdict(figures=self, counts=self, aim=self.aim)
