"""The result of the audit of a threshold that is in use."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import pandas as pd

from audits.checks import Check, failures
from audits.inference.rates import direction
from audits.outcomes.labels import FileLabels
from audits.result import AuditResult
from scm.errors import quoted
from scm.estimate import Estimate
from scm.report.numbers import counted

_AS_THEY_ARE = (
    *("verdict", "outcome_change", "among_compliers", "treatment_change", "move_threshold", "outcome_untreated"),
    *("outcome_treated", "method", "bandwidth", "pilot_bandwidth", "greatest_bias", "n", "n_untreated", "n_treated"),
    *("n_at_threshold", "n_missing", "n_no_score", "n_clusters", "score", "threshold", "treat", "outcome", "higher_is"),
    *("treatment", "cluster", "covariates", "not_adjusted_for", "level", "bandwidths", "notes"),
    *("score_scatter", "n_no_treatment"),
)


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class CutoffAudit(AuditResult):
    """What `audit_cutoff` returns. Every change is the treated side less the other, at the threshold.

    Attributes:
        outcome_change: The jump in the mean outcome. Its interval allows for bias, so it need not be centred on it.
        treatment_change: The jump in the share treated, with `treatment`.
        among_compliers: The effect of the treatment on those whose treatment the threshold decides. It is None without
            `treatment`, and where the jump in treatment is too weak to tell.
        outcome_untreated: Where the untreated side's line meets the threshold.
        outcome_treated: Where the treated side's line meets it.
        method: "bias-corrected", or "bias-aware" where scores are coarse.
        bandwidth: How far from the threshold the lines reach, in the score's units.
        pilot_bandwidth: The distance within which the outcome's bend is judged.
        greatest_bias: The largest bias that a "bias-aware" interval allows for. It is None for the other method.
        score_scatter: The standard deviation of the mean outcomes of single scores about a smooth curve, beyond their
            noise. The interval allows for it. It is None if chance explains their scatter.
        n: The people with a score.
        n_untreated: The people with an outcome within the bandwidth, on the untreated side.
        n_treated: The same on the treated side.
        n_at_threshold: The people whose score is the threshold itself. They count with the lower scores.
        n_missing: Those of `n` who lack an outcome or a treatment, and are left out.
        n_no_treatment: Those of `n_missing` whose treatment is missing.
        n_no_score: The rows that were left out for lack of a score. They are not among `n`.
        n_clusters: The clusters within the bandwidth, or None without `cluster`.
        score: The column of the score.
        threshold: The score at which the rule decides.
        treat: "above" if the rule treats scores over the threshold, and "below" if it treats the others.
        outcome: The column of the outcome.
        good_outcome: 1 if a higher outcome is better, and otherwise 0.
        higher_is: "better" or "worse" for an outcome that is a number, and None for a binary one.
        treatment: The column of who was in fact treated, if one was named.
        cluster: The column of clusters, if one was named.
        covariates: The columns that were checked for a jump.
        not_adjusted_for: The covariates that were only checked, for lack of rows.
        level: The level of the intervals.
        bandwidths: The outcome change at narrower and wider bandwidths.
        bins: The people, mean outcome and share treated in bins of the score.
        lines: The two ends of each side's line.
        counts: The people in the bins that the check of bunching used, or None if it was not run.
        notes: How the table was read.
        made_checks: The same as `checks`.
        labels: What a Stata or SPSS file calls the two treatments and the event.

    Example:
        In these simulated records, the treatment does harm, and some whom the rule flags go without it.

        >>> from audits.cutoff import audit_cutoff
        >>> from scm.cutoff import cutoff_model, simulate_records
        >>> records = simulate_records(cutoff_model(effect=2, never_treated=0.3), 5000)
        >>> rule = {"score": "score", "threshold": 60, "treat": "above"}
        >>> audit = audit_cutoff(records, **rule, outcome="died", good_outcome=0, treatment="treated")
        >>> audit.verdict, bool(audit.among_compliers.value > audit.outcome_change.value)
        ('harmful', True)
    """

    outcome_change: Estimate
    treatment_change: Estimate | None
    among_compliers: Estimate | None
    outcome_untreated: float
    outcome_treated: float
    method: str
    bandwidth: float
    pilot_bandwidth: float
    greatest_bias: float | None
    score_scatter: float | None
    n: int
    n_untreated: int
    n_treated: int
    n_at_threshold: int
    n_missing: int
    n_no_treatment: int
    n_no_score: int
    n_clusters: int | None
    score: str
    threshold: float
    treat: str
    outcome: str
    good_outcome: int
    higher_is: str | None
    treatment: str | None
    cluster: str | None
    covariates: tuple[str, ...]
    not_adjusted_for: tuple[str, ...]
    level: float
    bandwidths: pd.DataFrame
    bins: pd.DataFrame
    lines: pd.DataFrame
    counts: pd.DataFrame | None
    notes: tuple[str, ...]
    made_checks: tuple[Check, ...]
    labels: FileLabels = FileLabels()  # noqa: RUF009  It is frozen.

    @property
    def checks(self) -> Sequence[Check]:
        """Each look for a sign that the answer is wrong, and whether it passed, failed or was not run."""
        return self.made_checks

    @property
    def verdict(self) -> str:
        """Beneficial, harmful or inconclusive, for people at the threshold. A failed check withholds beneficial."""
        seems = direction(self.outcome_change, self.good_outcome)
        if seems < 0:
            return "harmful"
        return "beneficial" if seems and not self.withheld_by else "inconclusive"

    @property
    def move_threshold(self) -> str | None:
        """Which small move of the threshold would help, "down" or "up". It is None if the data do not show that."""
        if self.verdict == "inconclusive" or self.withheld_by:
            return None
        return "down" if (self.verdict == "beneficial") == (self.treat == "above") else "up"

    @property
    def assumptions(self) -> list[str]:
        """What must be true for the numbers to mean what they say."""
        lines = [
            "Without the rule, the mean outcome would change smoothly with the score: nobody chooses their side of the "
            "threshold, and nothing else changes there.",
            f"Different clusters of {self.cluster!r} are independent."
            if self.cluster
            else "Different rows are independent.",
        ]
        if self.method == "bias-aware":
            lines.append("Between the two sides, the mean outcome bends no more than it does at the scores nearby.")
        if self.score_scatter:
            lines.append("Single scores lie off the smooth curve independently, and no farther beside the threshold.")
        if self.treatment:
            lines.append(
                "For the effect among compliers, the side matters only through the treatment, and nobody would be "
                "treated on the untreated side but not on the treated side."
            )
        if self.covariates:
            lines.append(f"The covariates ({quoted(self.covariates)}) were settled before the score was acted on.")
        if self.n_missing:
            lines.append("At the threshold, the same kinds of people are left out for missing values on both sides.")
        return lines

    @property
    def warnings(self) -> list[str]:
        """What a reader must know before trusting the verdict."""
        lines = failures(self.checks)
        if self.n_no_score:
            lines.append(f"Left out {counted(self.n_no_score, 'row')} without a score.")
        if self.not_adjusted_for:
            lines.append(
                f"Too few people are near the threshold to adjust for {quoted(self.not_adjusted_for)}. Each was still "
                "checked for a jump."
            )
        return lines

    def to_frame(self) -> pd.DataFrame:
        """One row per figure, with its interval."""
        figures = {name: getattr(self, name) for name in ("outcome_change", "treatment_change", "among_compliers")}
        rows = [(name, each.value, each.low, each.high) for name, each in figures.items() if each is not None]
        return pd.DataFrame(rows, columns=["figure", "estimate", "low", "high"])

    def _advice_when_withheld(self) -> None:
        """The rule is in use already, so the view speaks of moving its threshold."""

    def _objections(self) -> Iterator[str]:
        if self.verdict != "beneficial":
            yield f"The verdict is {self.verdict}."

    def _record(self) -> dict[str, object]:
        record = {name: getattr(self, name) for name in _AS_THEY_ARE}
        return record | {"good_outcome": None if self.higher_is else self.good_outcome}
