"""From a study and a question about it to the audit's result, one step at a time."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from audits.checks import Check
from audits.opm.checks.agreement import NOT_COMPARED, Opinion, agreement
from audits.opm.checks.claims import after_checks, shown_by_both
from audits.opm.checks.diagnostics import dropout_of, imbalance_of, overlap_of, unsupported_kinds
from audits.opm.checks.fragility import fragility_of
from audits.opm.checks.listed import checks_of
from audits.opm.checks.rule_in_use import find_rule
from audits.opm.checks.sensitivity import e_values_of
from audits.opm.estimation.accuracy import Scores
from audits.opm.estimation.bounds import harmed_share, missing_outcomes
from audits.opm.estimation.breakdown import compare_scores, subgroup_table, sweep_table
from audits.opm.estimation.nuisance import CrossFitter, Models
from audits.opm.estimation.repeats import SECOND, Draw, Repeats, known, pool, repeat
from audits.opm.estimation.support import Kind, find_kinds
from audits.opm.learning.encoding import Encoded, Term
from audits.opm.margin import MarginCertificate, certify_margin
from audits.opm.outcome import Aim
from audits.opm.parts import (
    AccuracyFigures,
    BoundedFigures,
    Breakdown,
    ColumnRoles,
    OutcomeFigures,
    PolicyCounts,
    RunRecord,
    Signs,
    seeming_verdict,
)
from audits.opm.people import check_people
from audits.opm.result import OPMAudit
from audits.opm.study import TreatmentStudy
from audits.tables import Table
from scm.estimate import Estimate
from scm.policy import TreatmentPolicy

_GROUPS = ("gained", "lost")


@dataclass(frozen=True, kw_only=True)
class PolicyQuestion:
    """The checked arguments of `audit_opm` that say what to estimate."""

    treat: str
    threshold: float | None
    share: float | None
    versus: str | None
    margin: float | None
    sweep: int
    repeats: int | None
    level: float
    seed: int

    def policy_for(self, score: np.ndarray) -> TreatmentPolicy:
        if self.threshold is not None:
            return TreatmentPolicy(self.threshold, self.treat)
        return TreatmentPolicy.for_share(score, self.share or 0, self.treat)


@dataclass(frozen=True, eq=False)
class _Fitted:
    """All that one set of models gives. Its `repeats` allow for any doubt about dropout."""

    repeats: Repeats
    opinion: Opinion
    accuracy: AccuracyFigures
    bounded: BoundedFigures
    signs: Signs


def analyse(
    table: Table, study: TreatmentStudy, roles: ColumnRoles, question: PolicyQuestion, models: Models
) -> OPMAudit:
    """The audit of the `study` that was read from the `table`, row for row."""
    people = check_people(table, study.clusters)
    if study.adjusted or study.score is None or question.margin is not None:
        study = study.in_content_order()
    baseline = Encoded.of(study.baseline) if study.adjusted else None
    fitter = CrossFitter(study, baseline, _kinds(study, baseline, roles.score), models, question.seed)
    fitted = _fit(fitter, roles, question, people)
    opinion = fitted.opinion
    breakdown, compared = _with_second_opinion(fitted, fitter, question, people)
    signs = replace(fitted.signs, agreement=compared, rule_in_use=find_rule(study, roles.score, question.versus))
    checks = [*opinion.checks, *filter(None, [compared])]
    run = RunRecord(
        question.level,
        tuple(table.notes),
        repeats=fitted.repeats.count,
        seed=question.seed,
        table=table,
        models=fitter.chosen(),
    )
    breakdown = after_checks(breakdown, checks)
    parts = (roles, opinion.counts, opinion.figures, fitted.accuracy, fitted.bounded, signs, breakdown, run)
    return OPMAudit(**{name: value for part in parts for name, value in vars(part).items()})


def _fit(fitter: CrossFitter, roles: ColumnRoles, question: PolicyQuestion, people: Check) -> _Fitted:
    repeats = repeat(fitter, question.policy_for, question.repeats, question.level, roles.aim)
    counts = _counts(repeats.typical, question)
    figures = _outcome_figures(repeats, roles.aim)
    accuracy = _accuracy_figures(repeats)
    bounded = _bounded_figures(repeats)
    signs = _signs(repeats, fitter, people, _e_values(repeats, figures, counts, roles.aim))
    checks = checks_of(roles=roles, counts=counts, figures=figures, signs=signs, missing=bounded.missing)
    doubted = repeats.doubting(signs.fragility.dropout_doubt)
    breakdown = _breakdown(doubted, accuracy.auc_after, question)
    return _Fitted(doubted, Opinion(roles, counts, figures, breakdown, checks), accuracy, bounded, signs)


def _with_second_opinion(
    fitted: _Fitted, fitter: CrossFitter, question: PolicyQuestion, people: Check
) -> tuple[Breakdown, Check | None]:
    """Where a user's models meet small labels, the built-in ones are fitted on the same folds, and must agree."""
    own = fitted.opinion
    if not fitter.own_models_could_bias():
        return own.breakdown, None
    columns = fitter.small_labels()
    if not columns:
        return own.breakdown, NOT_COMPARED
    # The built-in models need no certificate of their own, since one is made from both sets of draws.
    built_in = _fit(replace(fitter, models=Models()), own.roles, replace(question, margin=None), people)
    certificate = _certificate([*fitted.repeats.draws, *built_in.repeats.draws], question)
    breakdown = shown_by_both(own.breakdown, built_in.opinion.breakdown, certificate, own.counts.threshold)
    return breakdown, agreement(own, built_in.opinion, columns)


def _kinds(study: TreatmentStudy, baseline: Encoded | None, score: str | None) -> list[Kind]:
    if baseline is not None:
        return find_kinds(baseline, study)
    if study.score is None or score is None:
        return []
    return find_kinds(Encoded(study.score[:, None], (Term(score),)), study)


def _counts(draw: Draw, question: PolicyQuestion) -> PolicyCounts:
    study = draw.estimator.study
    follow_up = study.outcome.follow_up
    censored = 0
    at_horizon = None
    if follow_up is not None:
        censored = int(follow_up.censored.sum())
        followed = (follow_up.time >= follow_up.horizon) & ~study.outcome.missing
        at_horizon = min(int(np.count_nonzero(followed & arm)) for arm in (study.treatment, ~study.treatment))
    return PolicyCounts(
        threshold=draw.policy.threshold,
        treat=question.treat,
        share_asked=question.share,
        share_treated=float(draw.new.mean()),
        n=len(study),
        n_treated=int(study.treatment.sum()),
        n_changed=draw.change.size,
        n_clusters=None if study.clusters is None else study.design.units,
        n_censored=censored,
        n_at_horizon=at_horizon,
    )


def _outcome_figures(repeats: Repeats, aim: Aim) -> OutcomeFigures:
    figures = repeats.figures
    draw = repeats.typical
    change = draw.change
    unidentified = next((each for each in repeats.draws if not each.change.is_identified), None)
    second_groups = {name: figures[SECOND + name] for name in _GROUPS if SECOND + name in figures}
    return OutcomeFigures(
        outcome_change=figures["change"],
        outcome_before=figures["before"],
        outcome_after=figures.get("after"),
        changed_group_before=figures.get("changed_before"),
        changed_group_after=figures.get("changed_after"),
        changed_group_change=figures.get("changed_group"),
        gained=_counting(figures.get("gained"), change.before.target & draw.new),
        lost=_counting(figures.get("lost"), change.before.target & ~draw.new),
        harmed_groups=tuple(name for name in _GROUPS if _is_harmed(name, repeats, aim)),
        unsupported=() if unidentified is None else unsupported_kinds(unidentified.estimator, unidentified.change),
        supported_change=None if unidentified is None else _supported_change(unidentified),
        competing_change=_competing_change(repeats, aim),
        combined_change=figures[f"{SECOND}change"] if aim.add_up else None,
        second_groups=None if aim.competing_is is None else second_groups,
        thin=bool(change.size) and (change.before.is_thin() or change.after.is_thin()),
    )


def _counting(estimate: Estimate | None, rows: np.ndarray) -> Estimate | None:
    if estimate is None:
        return None
    return replace(estimate, n=int(rows.sum()))


def _is_harmed(group: str, repeats: Repeats, aim: Aim) -> bool:
    strict = repeats.figures.get(f"{group}_strict")
    return strict is not None and aim.direction(strict, repeats.figures.get(f"{SECOND}{group}_strict")) < 0


def _supported_change(draw: Draw) -> Estimate | None:
    """The change if those whose kind never had a treatment that they need keep the care that they have."""
    estimator = draw.estimator
    lacking = estimator.lacking(draw.new)
    if not estimator.study.as_given:
        lacking |= estimator.lacking(~draw.new)
    rest = estimator.compare(draw.new, ~lacking)
    return rest.change(draw.level) if rest.size else None


def _competing_change(repeats: Repeats, aim: Aim) -> Estimate | None:
    """The change in competing events alone. They are the second outcome, unless they add up with the event."""
    if not aim.add_up:
        return repeats.figures.get(f"{SECOND}change")
    found = []
    for draw in repeats.draws:
        alone = draw.estimator.of_competing(with_event=False)
        found.append({"change": alone.compare(draw.new).change(draw.level)})
    return pool(found, repeats.typical.estimator.study)["change"]


def _accuracy_figures(repeats: Repeats) -> AccuracyFigures:
    draw = repeats.typical
    figures = pool([each.accuracy_figures() for each in repeats.draws], draw.estimator.study)
    return AccuracyFigures(
        auc_before=figures.get("auc_before"),
        auc_after=figures.get("auc_after"),
        auc_change=figures.get("auc_change"),
        calibration_before=None if draw.before is None else draw.before.calibration(),
        calibration_after=None if draw.after is None else draw.after.calibration(),
    )


def _bounded_figures(repeats: Repeats) -> BoundedFigures:
    draw = repeats.typical
    return BoundedFigures(harmed_share(repeats.draws), missing_outcomes(draw.estimator, draw.new, draw.level))


def _e_values(repeats: Repeats, figures: OutcomeFigures, counts: PolicyCounts, aim: Aim) -> tuple[float, float] | None:
    """Those of the people on whom the verdict rests: all who change, or else the harmed group."""
    if not repeats.typical.estimator.study.observational or figures.unsupported or not counts.n_changed:
        return None
    rests_on_group = figures.harmed_groups and seeming_verdict(figures, counts, aim) != "harmful"
    return e_values_of(repeats, aim, figures.harmed_groups[0] if rests_on_group else None)


def _signs(repeats: Repeats, fitter: CrossFitter, people: Check, e_values: tuple[float, float] | None) -> Signs:
    draw = repeats.typical
    estimator = draw.estimator
    dropout = dropout_of(estimator.study, draw.level)
    return Signs(
        imbalance=imbalance_of(estimator.study, estimator.fit.propensity, draw.scores),
        overlap=None if fitter.baseline is None else overlap_of(estimator, fitter.baseline, draw.new),
        dropout=dropout,
        fragility=fragility_of(estimator, fitter, dropout),
        people=people,
        repeated_people=people.detail if people.state == "failed" else None,
        e_value=None if e_values is None else e_values[0],
        e_value_limit=None if e_values is None else e_values[1],
    )


def _breakdown(repeats: Repeats, auc_after: Estimate | None, question: PolicyQuestion) -> Breakdown:
    draws = repeats.draws
    study = repeats.typical.estimator.study
    subgroups = subgroup_table(draws) if study.subgroups else None
    sweep = sweep_table(draws, repeats.figures | known({"auc_after": auc_after}), question.sweep)
    versus = None
    if question.versus is not None and study.versus is not None:
        rival = _rival_policy(repeats.typical, study.versus, question)
        versus = compare_scores(draws, question.versus, rival)
    return Breakdown(subgroups, sweep, certificate=_certificate(draws, question), versus=versus)


def _certificate(draws: Sequence[Draw], question: PolicyQuestion) -> MarginCertificate | None:
    return None if question.margin is None else certify_margin(draws, question.margin)


def _rival_policy(draw: Draw, score: np.ndarray, question: PolicyQuestion) -> TreatmentPolicy:
    """A threshold means the same for two scores only if both run from 0 to 1."""
    if question.share is not None or (draw.scores.are_from_0_to_1 and Scores(score).are_from_0_to_1):
        return question.policy_for(score)
    return TreatmentPolicy.for_share(score, float(draw.new.mean()), question.treat)
