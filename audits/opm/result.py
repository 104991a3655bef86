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
from audits.opm.learning.encoding import number_text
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

    `verdict` compares means, and `individuals_harmed` bounds a share of people. The changed group are those whose
    treatment the policy changes. What the data cannot show is None, or is an estimate with the value NaN between its
    bounds. Rates and their changes are shares, so 0.02 is two points. With `weight` or `target`, every figure is of
    that population.

    Attributes:
        outcome_change: The change in the mean outcome over everyone. Where events compete, it is of the named one.
        outcome_before: The mean outcome over everyone without the policy.
        outcome_after: The same with the policy.
        changed_group_before: The changed group's mean outcome without the policy. None if nobody changes.
        changed_group_after: The same with the policy.
        changed_group_change: The mean change within the changed group.
        gained: The mean change among those who gain treatment, whom its `n` counts. None if there are none.
        lost: The same among those who lose treatment.
        harmed_groups: Which of "gained" and "lost" clearly fare worse. It is empty unless both groups exist.
        unsupported: Each kind of person for whom the policy needs a treatment that their kind never had.
        supported_change: The change over everyone if those people kept their usual care. None if there are none of
            them, or if nobody else changes.
        rest: Where some cannot be judged, the figures of the others whose treatment changes. See `rest_verdict`.
        competing_change: The change in the rate of competing events. None if no event competes.
        combined_change: The change in the rate of either event, if both are bad or both are good.
        second_groups: Where events compete, what `second_change` is among the "gained" and the "lost".
        thin: Whether an arm of the changed group has so few events, or so few without, that estimates are rough.
        unscored: The people whose score is blank, with their own outcome and change. None if everyone has a score.
        also: All that was found of each further outcome.
        trades: What the main outcome is traded for, in each other one whose estimate goes the opposite way.
        auc_before: The score's AUC without the policy. None for a numeric outcome, and with no score.
        auc_after: The AUC that would be seen with the policy in use.
        auc_change: The second AUC less the first.
        calibration_before: Observed against predicted outcomes without the policy, overall and in bands of the score.
        calibration_after: The same with the policy.
        individuals_harmed: Bounds on the share of everyone whose own outcome is worse under the policy.
        missing: How many in each arm have no outcome, and bounds on the change whatever became of them.
        expected_harm: For a number, bounds on the mean over everyone of how much worse their own outcome gets, in which
            a gain counts as 0. It is None for other outcomes.
        subgroups: A row for each label of `by`, with its change and verdict. None without `by`.
        sweep: A row for each of some thresholds, the audited one among them, with its change, AUC and verdict.
        certificate: The thresholds that `margin` certified. None without a margin.
        versus: The policy on a second score, and how the audited one compares with it.
        unconfirmed: Warnings on what your own models show and the built-in ones do not.
        alternatives: The policy against a lottery, treating everyone and treating nobody. See `against_lottery`.
        heterogeneity: The tests of whether the subgroups differ. None without `by`.
        threshold: The score at which the policy switches. With no score it is minus infinity.
        treat: "above" treats score > threshold, and "below" treats score <= threshold.
        share_asked: The `share` that was asked for. None if a threshold was given.
        share_treated: The share of people whom the policy treats.
        n: The number of the study's rows that were audited.
        n_treated: How many of those were in the treated arm.
        n_changed: How many people's treatment changes. With a target, they are its people.
        n_clusters: The number of clusters. None without `cluster`.
        n_censored: How many were lost to follow-up before the horizon.
        n_at_horizon: How many were followed to the horizon, in the arm with fewer. None without `time`.
        share_changed: The share of people whose treatment changes, weighted if there are weights.
        lowest_score: The lowest score among the people whom the policy meets.
        distinct_scores: Each score that occurs, in rising order. Thresholds are printed so as not to cross one.
        historic: The care without the policy: "all", "none", "given" or the name of a column.
        outcome: The outcome's column.
        good_outcome: The outcome that people want, 1 or 0. With `higher_is`, it is 1 if higher is better.
        score: The score's column. None if the score was fitted on `features`, or if there is none.
        features: The columns on which a score was cross-fitted.
        by: The column of subgroups, or None.
        propensity: The column of known chances of treatment, or None.
        covariates: A trial's baseline columns that were adjusted for.
        confounders: The columns given which treatment was taken to be random. It is empty for a trial.
        cluster: The column of clusters, or None.
        higher_is: "better" or "worse" for a numeric outcome, and otherwise None.
        horizon: The time by which events are counted, in the units of `time`. None without follow-up times.
        competing_is: How competing events count, "bad" or "good". None if there were none.
        as_given: Whether the care without the policy is the treatment that each row really got.
        no_score: What the policy does where the score is blank: "usual", "treated" or "untreated". None if not given.
        weight: The column of sampling weights, or None.
        target: The name of the target's file or table. None if the answer is for the study's own people.
        imbalance: By how many standard errors treatment departs from its chances: overall, and along the scores.
        overlap: Each arm's chances of treatment, and the balance of the arms. None if nothing was adjusted for.
        dropout: The share of each arm with no outcome or, with follow-up times, its Kaplan-Meier chance of being lost.
            None if nobody was lost.
        fragility: The measurements behind several checks, such as of outliers and of the largest weights.
        people: The check that each person has one row.
        repeated_people: What that check found, if it failed.
        e_value: The risk ratio that a hidden confounder needs with both treatment and outcome to explain the estimate
            away. None without `confounders`, and if there is no estimate.
        e_value_limit: The same for the end of the interval that is nearer to no effect.
        agreement: The check of your own models against the built-in ones. None if yours cannot bias the estimate.
        rule_in_use: A threshold at which a score already decided treatment in these rows. None if none was found.
        population: How the target differs from the study. None without a target.
        also_checks: The checks of the further outcomes.
        level: The level of the intervals that was asked for. Several outcomes share its error rate.
        notes: What to know about how the table was read, such as rows that were left out.
        repeats: How often the cross-fitting was repeated. It is 1 if nothing was fitted.
        seed: The seed of the folds.
        table: The rows that were audited.
        models: The kind of model that was chosen for each task, such as "treatment".
        labels: What the table calls its arms and events, and the counts of rows left out. Summaries and pages use them.

    Example:
        In this simulated trial, those who lose treatment are harmed, while AUC would reassure.

        >>> from audits.opm import audit_opm
        >>> from scm.opm import OPMModel, simulate_trial
        >>> risks = {"p_x": [0.5, 0.5], "untreated": [0.8, 0.2], "treated": [0.8, 0.5]}
        >>> trial = simulate_trial(OPMModel(**risks, historic=1, threshold=0.6, good_outcome=1), 2_000)
        >>> columns = {"treatment": "treatment", "outcome": "outcome", "good_outcome": 1, "score": "score"}
        >>> audit = audit_opm(trial, **columns, historic="all", treat="above", threshold=0.6)
        >>> audit.verdict, audit.lost.high < 0, audit.auc_reassures, audit.safe_to_act
        ('harmful', True, True, False)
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

    def _advice_when_withheld(self) -> str | None:
        """If some people cannot be judged, the view already advises against deploying, and says what would help."""
        return None if self.verdict == "unidentified" else super()._advice_when_withheld()

    def _objections(self) -> Iterator[str]:
        """A margin makes an inconclusive verdict safe, but it does not excuse harm that was found."""
        certificate = self.certificate
        is_excused = self.verdict == "inconclusive" and certificate is not None
        if self.verdict not in ("beneficial", "unchanged") and not is_excused:
            yield f"The verdict is {self.verdict}."
        if certificate is not None and self.threshold not in certificate:
            subject = "Treating everyone" if self.is_plain else f"The threshold {number_text(self.threshold)}"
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
            "rest": self._rest_record(),
        }

    def _rest_record(self) -> dict[str, object] | None:
        if self.rest is None:
            return None
        return {"verdict": self.rest_verdict, "withheld_by": self.rest_withheld_by, **self.rest.to_dict()}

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
