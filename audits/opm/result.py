"""The result of the audit of a treatment policy."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import pandas as pd

from audits.checks import NOT_MADE, Check, failures
from audits.opm.checks.caveats import assumptions_of, remarks_of
from audits.opm.checks.claims import after_checks
from audits.opm.estimation.accuracy import Calibration
from audits.opm.findings import Findings
from scm.estimate import Estimate

_AS_THEY_ARE = (
    *("average_verdict", "outcome_change", "outcome_before", "outcome_after", "harmed_groups", "auc_change"),
    *("auc_reassures", "calibration_before", "calibration_after", "individuals_harmed", "missing", "dropout"),
    *("e_value", "e_value_limit", "overlap", "competing_change", "versus", "threshold", "treat", "share_asked"),
    *("share_treated", "n", "n_treated", "n_changed", "n_censored", "n_clusters", "historic", "outcome"),
    *("higher_is", "horizon", "score", "features", "covariates", "confounders", "cluster", "by", "propensity"),
    *("level", "repeats", "warnings", "notes", "subgroups", "sweep", "competing_is", "combined_change", "models"),
    *("rule_in_use", "against_lottery", "against_everyone", "against_nobody", "lottery_verdict", "lottery_curve"),
    *("other_outcomes", "harmed_outcomes", "also", "trades", "heterogeneity", "unscored", "no_score", "weight"),
    *("target", "population", "per_1000", "risk_ratio", "number_needed", "expected_harm"),
)


@dataclass(frozen=True, repr=False, eq=False)
class OPMAudit(Findings):
    """What `audit_opm` returns. An outcome is P(outcome = 1) or a number's mean, and a change is after minus before.

    `verdict` compares means; `individuals_harmed` bounds a share of people. The changed group are those whose
    treatment the policy changes. `gained` and `lost` are the changes within those who gain treatment and those who
    lose it, whom their `n` counts. What the data cannot show is None, or has the value NaN between bounds.
    `unsupported` describes the people for whom the policy needs a treatment that their kind never had, and
    `supported_change` leaves their treatment as it was. `certificate` holds the thresholds that `margin` certified.
    `table` holds the rows that were audited. `models` says what was fitted. With `higher_is`, `good_outcome` is 1 if
    higher is better and 0 if it is worse.

    For a number, `expected_harm` bounds the mean over everyone of how much worse their own outcome gets, in which a
    gain counts as 0. It is None for other outcomes.

    `outcome_change` is that of the named event alone. Where other events compete with it, `competing_is` says how
    they count, `competing_change` is their change, and `combined_change` that of either if both are bad or both good.

    `also` has all that was found of each further outcome, and `trades` what the main one is traded for. `unscored`
    describes those who have no score, and `heterogeneity` tests whether the subgroups differ. With `weight` or
    `target`, every figure is of that population, and `population` compares a target with the study.
    """

    def __setstate__(self, state: dict[str, object]) -> None:
        """Release 2 had no checks, so what a failed one withholds is taken from its result here."""
        vars(self).update(state)
        if "competing_is" in state:
            return
        vars(self)["checks"] = [*self.checks, *self._check_uncounted_events(), NOT_MADE]
        if self.withheld_by:
            vars(self).update(vars(after_checks(self, self.checks)))

    @property
    def assumptions(self) -> list[str]:
        """What must be true for the numbers to mean what they say."""
        return assumptions_of(self)

    @property
    def warnings(self) -> list[str]:
        """What a reader must know before trusting the verdict."""
        return [*failures(self.checks), *remarks_of(self)]

    def to_frame(self) -> pd.DataFrame:
        """One row per figure, with its interval. `sweep` and `subgroups` are tables of their own."""
        names = []
        for what in ("outcome", "changed_group", "auc"):
            names += [f"{what}_{when}" for when in ("before", "after", "change")]
        figures = {name: getattr(self, name) for name in names}
        figures |= calibration_figures(self.calibration_before, self.calibration_after)
        others: tuple[str, ...] = ("gained", "lost", "supported_change", "competing_change", "combined_change")
        others += ("against_lottery", "against_everyone", "against_nobody")
        figures |= {name: getattr(self, name) for name in others}
        return figure_table(figures)

    def _check_uncounted_events(self) -> Iterator[Check]:
        """Release 2 left competing events out of the verdict, so a treatment that only kills could be beneficial."""
        if self.competing_change is not None and self.competing_change.low > 0:
            detail = (
                "Competing events rise, and the release that made this result left them out of its verdict. Run the "
                "audit again."
            )
            yield Check("competing events", "failed", detail)

    def _objections(self) -> Iterator[str]:
        """A margin makes an inconclusive verdict safe, but it does not excuse harm that was found."""
        certificate = self.certificate
        is_excused = self.verdict == "inconclusive" and certificate is not None
        if self.verdict not in ("beneficial", "unchanged") and not is_excused:
            yield f"The verdict is {self.verdict}."
        if certificate is not None and self.threshold not in certificate:
            subject = "Treating everyone" if self.is_plain else f"The threshold {self.threshold:g}"
            yield f"{subject} is not certified to keep the outcome within the margin and do no harm."
        if self.verdict != "harmful":
            for name in self.doubtful_groups:
                yield f"Those who {name} treatment may be harmed."
        for name in self.harmed_subgroups:
            yield f"The policy is harmful where {self.by} is {name}."
        for name in self.doubtful_subgroups:
            yield f"The policy may be harmful where {self.by} is {name}."
        if self.may_harm_unscored:
            yield "The people with no score may be harmed."
        for name in self.harmed_outcomes:
            yield f"The policy makes {name} worse."

    def _record(self) -> dict[str, object]:
        return {
            "verdict": self.verdict,
            **auc_record(self.auc_before, self.auc_after),
            "changed_group": {
                "share": self.n_changed / self.n if self.share_changed is None else self.share_changed,
                "outcome_before": self.changed_group_before,
                "outcome_after": self.changed_group_after,
                "outcome_change": self.changed_group_change,
            },
            "against_lottery_among_scored": None if self.alternatives is None else self.alternatives.scored,
            "gained": _with_count(self.gained),
            "lost": _with_count(self.lost),
            "unidentified": self._unidentified_record(),
            "balance": None if self.overlap is None else self.overlap.balance,
            "good_outcome": None if self.higher_is else self.good_outcome,
            **self._margin_record(),
            **{name: getattr(self, name) for name in _AS_THEY_ARE},
        }

    def _unidentified_record(self) -> dict[str, object] | None:
        if not self.unsupported:
            return None
        return {
            "n": sum(kind.n_affected for kind in self.unsupported),
            "who": self.unsupported,
            "bounds": {"low": self.outcome_change.low, "high": self.outcome_change.high},
            "supported_change": self.supported_change,
        }

    def _margin_record(self) -> dict[str, object]:
        certificate = self.certificate
        if certificate is None:
            return dict.fromkeys(("margin", "thresholds", "ranges", "reason", "certified"))
        return {**certificate.limit, **certificate.to_dict(), "certified": self.threshold in certificate}


def _with_count(estimate: Estimate | None) -> dict[str, float] | None:
    if estimate is None:
        return None
    return {**estimate.to_dict(), "n": estimate.n}


def figure_table(figures: Mapping[str, Estimate | None]) -> pd.DataFrame:
    rows = [(name, each.value, each.low, each.high) for name, each in figures.items() if each is not None]
    return pd.DataFrame(rows, columns=["figure", "estimate", "low", "high"])


def calibration_figures(before: Calibration | None, after: Calibration | None) -> dict[str, Estimate | None]:
    periods = {when: each for when, each in (("before", before), ("after", after)) if each is not None}
    gaps = {f"calibration_gap_{when}": each.gap for when, each in periods.items()}
    return gaps | {f"calibration_error_{when}": each.error for when, each in periods.items()}


def auc_record(before: Estimate | None, after: Estimate | None) -> dict[str, object]:
    """In JSON each AUC is a plain number, and its interval stands apart."""
    aucs = {"before": before, "after": after}
    values = {f"auc_{when}": None if auc is None else auc.value for when, auc in aucs.items()}
    return {**values, "auc_intervals": aucs}
