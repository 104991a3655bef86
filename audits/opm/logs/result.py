"""What a comparison of logs finds, and what it cannot."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import KW_ONLY, dataclass, fields

import pandas as pd

from audits.checks import Check, failures, stored_checks
from audits.inference import rates
from audits.opm.checks.caveats import chance_warning
from audits.opm.estimation.accuracy import Calibration
from audits.opm.labels import StudyLabels
from audits.opm.learning.encoding import number_text
from audits.opm.logs.checks import check_missing
from audits.opm.parts import NO_LABELS
from audits.opm.result import auc_record, calibration_figures, figure_table
from audits.opm.words import Words
from audits.result import AuditResult
from scm.errors import Advised
from scm.estimate import Estimate
from scm.opm.metrics import auc_reassures
from scm.policy import TreatmentPolicy
from scm.report.numbers import points, ranged, typed

STEADY_TREATMENT = 0.02
"""A group whose share treated moves by less than this shows what changes without the policy."""

LIMITS = (
    "This compares two periods, not two randomised arms. A trend over time, a change in who comes, in other care or in "
    "how outcomes are recorded would look just like an effect of the model, or could hide one.",
    "The intervals cover chance alone.",
    "AUC and calibration do not show whether people were helped: AUC can rise under a harmful policy and fall under a "
    "beneficial one.",
)
_NOT_IN_JSON = ("policy", "clustered_changes", "repeated_people", "missing_change", "row_checks", "labels")


def trend_of(change: Estimate, good_outcome: int) -> str:
    return {-1: "worse", 0: "unclear", 1: "better"}[rates.direction(change, good_outcome)]


@dataclass(frozen=True, repr=False, eq=False)
class LogsAudit(AuditResult):
    """What `audit_logs` returns. It has a `trend` and no verdict, because logs do not show what caused a change.

    Rates and their changes are shares, so 0.02 is two points. A change is after minus before.

    Attributes:
        outcome_before: The rate of the outcome 1 before deployment, among the rows that have an outcome.
        outcome_after: The same after deployment.
        treated_before: The share who were treated before deployment.
        treated_after: The same after deployment.
        adjusted_change: The change in the outcome at the later period's mix of scores. None with no score, or if the
            later scores reach well beyond the earlier ones.
        adherence: The share of later decisions that matched the policy. None if no policy was given.
        auc_before: The score's AUC before deployment. None with no score, or if all outcomes were the same.
        auc_after: The same after deployment.
        auc_change: The second AUC less the first.
        calibration_before: Observed against predicted outcomes before deployment. None with no score.
        calibration_after: The same after deployment.
        mix_shifted: Whether the mix of scores clearly differs between the periods.
        groups: A row for each side of the threshold, or else each quarter of the scores. None with no score.
        subgroups: A row for each label of `by`. None without `by`.
        n_before: The number of rows from before deployment.
        n_after: The number of rows from after it.
        missing_before: How many of the earlier rows have no outcome.
        missing_after: How many of the later rows have none.
        worst_case: The lowest and highest change in the outcome, whatever the missing outcomes were.
        outcome: The outcome's column.
        good_outcome: The outcome that people want, 1 or 0.
        by: The column of subgroups, or None.
        level: The level of the intervals.
        notes: What to know about how the table was read.
        policy: The deployed rule. None if no threshold was given.
        cluster: The column of clusters, or None.
        n_clusters: The number of clusters. None without `cluster`.
        clustered_changes: With clusters, the changes in the outcome and in the share treated, which allow for them.
        repeated_people: What the check of one row per person found, if it failed.
        change_per_person: If people's rows repeat one outcome, the change when each counts once. Otherwise None.
        missing_change: The change in the share with no outcome. None if every row has one.
        row_checks: The checks of repeated people and outcomes, and of the number of clusters.
        score: The score's column, or None.
        labels: What the table calls its arms, its outcome and its groups. Summaries and pages use them.

    Example:
        In these simulated logs, outcomes got worse only on the side of the threshold that lost treatment.

        >>> from audits.opm import audit_logs
        >>> from scm.opm import OPMModel, simulate_logs
        >>> risks = {"p_x": [0.5, 0.5], "untreated": [0.8, 0.2], "treated": [0.8, 0.5]}
        >>> logs = simulate_logs(OPMModel(**risks, historic=1, threshold=0.6, good_outcome=1), 2_000)
        >>> columns = {"treatment": "treatment", "outcome": "outcome", "good_outcome": 1, "score": "score"}
        >>> audit = audit_logs(logs, **columns, period="period", treat="above", threshold=0.6)
        >>> dict(zip(audit.groups["group"], audit.groups["trend"]))
        {'<= 0.6': 'worse', '> 0.6': 'unclear'}
    """

    outcome_before: Estimate
    outcome_after: Estimate
    treated_before: Estimate
    treated_after: Estimate
    adjusted_change: Estimate | None
    adherence: Estimate | None
    auc_before: Estimate | None
    auc_after: Estimate | None
    auc_change: Estimate | None
    calibration_before: Calibration | None
    calibration_after: Calibration | None
    mix_shifted: bool
    groups: pd.DataFrame | None
    subgroups: pd.DataFrame | None
    n_before: int
    n_after: int
    missing_before: int
    missing_after: int
    worst_case: tuple[float, float]
    outcome: str
    good_outcome: int
    by: str | None
    level: float
    notes: tuple[str, ...]
    _: KW_ONLY
    policy: TreatmentPolicy | None = None
    cluster: str | None = None
    n_clusters: int | None = None
    clustered_changes: tuple[Estimate, Estimate] | None = None
    repeated_people: str | None = None
    change_per_person: Estimate | None = None
    missing_change: Estimate | None = None
    row_checks: tuple[Check, ...] = ()
    score: str | None = None
    labels: StudyLabels = NO_LABELS

    @property
    def outcome_change(self) -> Estimate:
        """P(outcome = 1) after, minus before."""
        if self.clustered_changes is not None:
            return self.clustered_changes[0]
        return rates.difference(self.outcome_after, self.outcome_before)

    @property
    def treated_change(self) -> Estimate:
        """The share treated after, minus before."""
        if self.clustered_changes is not None:
            return self.clustered_changes[1]
        return rates.difference(self.treated_after, self.treated_before)

    @property
    def trend(self) -> str:
        """Whether outcomes got better or worse, or it is unclear. It is never better if a decisive check failed."""
        trend = trend_of(self.outcome_change, self.good_outcome)
        return "unclear" if trend == "better" and self.withheld_by else trend

    @property
    def breakdowns(self) -> dict[str, pd.DataFrame]:
        """`groups` and `subgroups`, each under the name of what divides them."""
        pairs = (("the score", self.groups), (self.by, self.subgroups))
        return {str(name): rows for name, rows in pairs if rows is not None}

    @property
    def got_worse(self) -> bool:
        """Whether outcomes got worse overall, at an equal mix of scores, counting each person once, or in any group."""
        trends = [self.trend]
        for change in (self.adjusted_change, self.change_per_person):
            if change is not None:
                trends.append(trend_of(change, self.good_outcome))
        for rows in self.breakdowns.values():
            trends += list(rows["trend"])
        return "worse" in trends

    @property
    def assumptions(self) -> list[str]:
        """What must be true for a trend to be the model's doing."""
        lines = ["Nothing but the model changed between the periods, if the trend is to be put down to it."]
        if self.cluster:
            cluster = self.naming(self.cluster)
            lines.append(f"The {self.n_clusters:,} clusters of {cluster} are independent of one another.")
        else:
            lines.append(
                "Rows are independent people. If they share wards or doctors, name that column with `cluster`."
            )
        if self.missing_before or self.missing_after:
            lines.append("Outcomes are missing at random within each period.")
        return lines

    @property
    def checks(self) -> list[Check]:
        """Signs that the rates are wrong, which decide, and that something other than the model changed."""
        lost = (self.missing_before / self.n_before, self.missing_after / self.n_after)
        found = [
            *stored_checks(self, "row_checks"),
            check_missing(lost, self.missing_change, self.outcome_change, self.worst_case),
        ]
        if self.groups is None:
            names = ("steady groups", "mix of scores", "comparable scores", "score's direction")
            detail = Advised("It needs the model's scores.", "Name their column with `score`.")
            return found + [Check(name, "not run", detail) for name in names]
        groups = self.groups.assign(group=self._score_groups())
        return [*found, self._check_steady(groups), self._check_mix(), self._check_overlap(), self._check_score()]

    @property
    def warnings(self) -> list[str]:
        """The failed checks, and the signs of harm that the headline hides."""
        stored = [self.repeated_people] if self.repeated_people else []
        return list(dict.fromkeys([*failures(self.checks), *stored, *self._hidden_harm(), *self._auc_remarks()]))

    def to_frame(self) -> pd.DataFrame:
        """One row per figure, with its interval. `groups` and `subgroups` are tables of their own."""
        names = [f"{what}_{when}" for what in ("outcome", "treated", "auc") for when in ("before", "after", "change")]
        figures = {name: getattr(self, name) for name in [*names, "adjusted_change", "adherence"]}
        return figure_table(figures | calibration_figures(self.calibration_before, self.calibration_after))

    _WHEN_WITHHELD = "Do not extend its use on this result"

    def _objections(self) -> Iterator[str]:
        if self.trend != "better":
            yield f"The trend in outcomes is {self.trend}."
        if self.trend != "worse" and self.got_worse:
            yield "Some people fared worse than others like them had before."

    def _record(self) -> dict[str, object]:
        names = ["trend", "outcome_change", "treated_change", "warnings"]
        names += [each.name for each in fields(self) if each.name not in _NOT_IN_JSON]
        return {
            **{name: getattr(self, name) for name in names},
            **auc_record(self.auc_before, self.auc_after),
            "worst_case": {"low": self.worst_case[0], "high": self.worst_case[1]},
            "limits": LIMITS,
        }

    def _in_words(self) -> Iterator[tuple[str, pd.DataFrame]]:
        """The `breakdowns`, with the reader's words for what divides them and for each group."""
        if self.groups is not None:
            score = "the score" if self.score in (None, "score") else self.score
            yield self.naming.words_for(self.score) or score, self.groups.assign(group=self._score_groups())
        if self.subgroups is not None:
            labels = self.subgroups["group"].map(Words.of(self).group)
            yield self.naming(str(self.by)), self.subgroups.assign(group=labels)

    def _score_groups(self) -> list[str]:
        assert self.groups is not None
        if self.policy is None:
            ends = [name.split(" to ") for name in self.groups["group"]]
            return [" to ".join(number_text(float(end)) if "e" in end else end for end in each) for each in ends]
        threshold = typed(self.policy.threshold)
        return [f"{'above' if name.startswith('>') else 'at most'} {threshold}" for name in self.groups["group"]]

    def _hidden_harm(self) -> Iterator[str]:
        for heading, rows in self._in_words():
            names = rows["group"][rows["trend"] == "worse"]
            if len(names):
                yield f"Outcomes got worse where {heading} is {', '.join(names)}."
        adjusted = self.adjusted_change
        if self.trend != "worse" and adjusted is not None and trend_of(adjusted, self.good_outcome) == "worse":
            yield "Outcomes got worse among people with the same score."

    def _auc_remarks(self) -> Iterator[str]:
        """A report has this in its first box, and not among its warnings."""
        if self.got_worse and auc_reassures(self.auc_after, self.auc_change, "harmful"):
            yield f"AUC would have reassured: it changed by {ranged(self.auc_change, '+.3f')}."

    def _check_steady(self, groups: pd.DataFrame) -> Check:
        name = "steady groups"
        steady = groups[(groups["treated_after"] - groups["treated_before"]).abs() < STEADY_TREATMENT]
        if steady.empty:
            return Check(name, "not run", "The share treated moved in every group, so none shows what else changed.")
        moved = steady["group"][steady["trend"] != "unclear"]
        if moved.empty:
            return Check(name, "passed", "Outcomes did not clearly move where the share treated stayed the same.")
        detail = (
            f"Outcomes moved where the score is {', '.join(moved)}, though the share treated there did not. "
            "Something else changed too, and may explain the rest. Find out what."
        )
        return Check(name, "failed", detail, decisive=False)

    def _check_mix(self) -> Check:
        if not self.mix_shifted:
            return Check("mix of scores", "passed", "It does not clearly differ between the periods.")
        detail = "The mix of scores differs between the periods, which moves outcomes and AUC by itself."
        if self.adjusted_change is not None:
            detail += f" Go by the change at an equal mix, {points(self.adjusted_change)}."
        return Check("mix of scores", "failed", detail, decisive=False)

    def _check_overlap(self) -> Check:
        name = "comparable scores"
        if self.adjusted_change is not None:
            return Check(name, "passed", "Earlier rows have scores like the later ones.")
        detail = (
            "Too few earlier rows have scores like the later ones to compare the periods at an equal mix. Check that "
            "one model gave both, or keep the scores that both periods have."
        )
        return Check(name, "failed", detail, decisive=False)

    def _check_score(self) -> Check:
        name = "score's direction"
        if self.auc_before is None:
            return Check(name, "not run", "The earlier rows all have the same outcome, so there is no AUC.")
        for detail in chance_warning(self.auc_before, "the outcome", some_were_treated=self.treated_before.value > 0):
            return Check(name, "failed", detail, decisive=False)
        return Check(name, "passed", "Higher scores went with a higher rate of the outcome before deployment.")
