"""From a study and a question about it to the audit's result, one step at a time."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from audits.checks import Check
from audits.opm.checks.agreement import NOT_COMPARED, Opinion, agreement
from audits.opm.checks.claims import after_checks, shown_by_both
from audits.opm.checks.diagnostics import dropout_of, imbalance_of, overlap_of
from audits.opm.checks.fragility import fragility_of
from audits.opm.checks.listed import checks_of
from audits.opm.checks.of_outcomes import further_checks
from audits.opm.checks.rule_in_use import find_rule
from audits.opm.checks.sensitivity import e_values_of
from audits.opm.checks.target import population_of
from audits.opm.estimation.accuracy import Scores
from audits.opm.estimation.bounds import missing_outcomes
from audits.opm.estimation.breakdown import compare_scores, sweep_table
from audits.opm.estimation.carrying import reach_of
from audits.opm.estimation.draw import Draw, known
from audits.opm.estimation.nuisance import CrossFitter, Models
from audits.opm.estimation.repeats import Repeats, repeat
from audits.opm.estimation.subgroups import heterogeneity_of, subgroup_table
from audits.opm.estimation.support import find_kinds
from audits.opm.labels import StudyLabels
from audits.opm.learning.encoding import Encoded, Term
from audits.opm.margin import MarginCertificate, certify_margin
from audits.opm.measuring import (
    accuracy_figures,
    alternatives_of,
    bounded_figures,
    competing_alone,
    counts_of,
    if_known,
    lottery_curve,
    outcome_figures,
)
from audits.opm.other_outcomes import COMPETING, Moved, trades_of, with_other_outcomes
from audits.opm.outcome import Aim
from audits.opm.parts import (
    AccuracyFigures,
    BoundedFigures,
    Breakdown,
    ColumnRoles,
    OtherOutcome,
    OutcomeFigures,
    PolicyCounts,
    RunRecord,
    Signs,
    seeming_verdict,
    verdict_of,
)
from audits.opm.people import check_people
from audits.opm.precision import at_one_precision
from audits.opm.reading import FurtherOutcome
from audits.opm.rest import rest_of
from audits.opm.result import OPMAudit
from audits.opm.study import TreatmentStudy
from audits.tables import Table
from scm.estimate import Estimate
from scm.policy import TreatmentPolicy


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
    also: tuple[FurtherOutcome, ...] = ()

    def policy_for(self, study: TreatmentStudy, score: np.ndarray) -> TreatmentPolicy:
        if self.threshold is not None:
            return TreatmentPolicy(self.threshold, self.treat)
        return study.policy_for_share(score, self.share or 0, self.treat)


@dataclass(frozen=True, eq=False)
class _Fitted:
    """All that one set of models gives. Its `repeats` allow for any doubt about dropout."""

    repeats: Repeats
    opinion: Opinion
    accuracy: AccuracyFigures
    bounded: BoundedFigures
    signs: Signs


@dataclass(frozen=True, eq=False)
class _Further:
    """All that a further outcome gives."""

    found: OtherOutcome
    checks: list[Check]
    breakdown: Breakdown


def analyse(
    table: Table,
    study: TreatmentStudy,
    roles: ColumnRoles,
    question: PolicyQuestion,
    models: Models,
    labels: StudyLabels,
) -> OPMAudit:
    """The audit of the `study` that was read from the `table`, row for row."""
    people = check_people(table, study.without_target.clusters)
    if study.adjusted or study.score is None or question.margin is not None:
        study = study.in_content_order(roles.good_outcome)
    if study.in_target is not None:
        study, notes = at_one_precision(study)
        for note in notes:
            table.note(note)
    fitter = _fitter(study, roles.score, models, question.seed)
    fitted = _fit(fitter, roles, question, people)
    opinion = fitted.opinion
    breakdown, compared = _with_second_opinion(fitted, fitter, question, people)
    rule = find_rule(study.without_target, roles.score, question.versus)
    signs = replace(fitted.signs, agreement=compared, rule_in_use=rule)
    checks = [*opinion.checks, *filter(None, [compared])]
    run = RunRecord(
        question.level,
        tuple(table.notes),
        repeats=fitted.repeats.count,
        seed=question.seed,
        table=table,
        models=fitter.chosen(),
        labels=labels,
    )
    breakdown = after_checks(breakdown, checks)
    parts = (roles, opinion.counts, opinion.figures, fitted.accuracy, fitted.bounded, signs, breakdown, run)
    return OPMAudit(**{name: value for part in parts for name, value in vars(part).items()})


def _fitter(study: TreatmentStudy, score: str | None, models: Models, seed: int) -> CrossFitter:
    if not study.adjusted:
        kinds = []
        if study.score is not None and score is not None:
            blank = [study.unscored] if study.unscored.any() else []
            values = np.column_stack([np.nan_to_num(study.score, nan=np.nanmedian(study.score)), *blank])
            kinds = find_kinds(Encoded(values, (Term(score), Term(score, "missing"))[: values.shape[1]]), study)
        return CrossFitter(study, None, kinds, models, seed)
    baseline = Encoded.of(study.baseline, study.dates)
    if study.in_target is None:
        return CrossFitter(study, baseline, find_kinds(baseline, study), models, seed)
    reach = reach_of(baseline, study)
    return CrossFitter(study, baseline, reach.kinds, models, seed, reach.unwanted)


def _fit(fitter: CrossFitter, roles: ColumnRoles, question: PolicyQuestion, people: Check) -> _Fitted:
    others = [(fitter.of_further(each.column), Aim(each.good_outcome)) for each in question.also]
    policy_for = partial(question.policy_for, fitter.study)
    repeats = repeat(fitter, policy_for, question.repeats, question.level, roles.aim, others)
    curve = lottery_curve(repeats.draws)
    further = [
        _further(each, own, own_fitter, roles, question)
        for each, own, (own_fitter, _) in zip(question.also, repeats.others, others, strict=True)
    ]
    counts = counts_of(repeats.typical, question.share)
    figures = _with_further(outcome_figures(repeats, roles.aim), repeats, roles, [each.found for each in further])
    accuracy = accuracy_figures(repeats)
    bounded = bounded_figures(repeats, fitter, numeric=roles.higher_is is not None)
    signs = _signs(repeats, fitter, people, _e_values(repeats, figures, counts, roles.aim))
    signs = replace(signs, also_checks=tuple(check for each in further for check in each.checks))
    also = {each.column: own for each, own in zip(question.also, repeats.others, strict=True)}
    figures = replace(figures, rest=rest_of(repeats, signs.fragility.dropout_doubt, also))
    checks = checks_of(roles=roles, counts=counts, figures=figures, signs=signs, missing=bounded.missing)
    doubted = repeats.doubting(signs.fragility.dropout_doubt)
    breakdown = replace(
        _breakdown(doubted, accuracy.auc_after, question),
        alternatives=alternatives_of(doubted, [roles.outcome, *(each.column for each in question.also)], curve),
        heterogeneity=heterogeneity_of(repeats.draws) if fitter.study.subgroups else None,
    )
    breakdown = with_other_outcomes(breakdown, {each.found.name: each.breakdown for each in further})
    verdict = verdict_of(figures, seeming_verdict(figures, counts, roles.aim))
    breakdown = replace(breakdown, certificate=_certificate([doubted], question, verdict, breakdown))
    return _Fitted(doubted, Opinion(roles, counts, figures, breakdown, checks), accuracy, bounded, signs)


def _further(
    named: FurtherOutcome, repeats: Repeats, fitter: CrossFitter, main: ColumnRoles, question: PolicyQuestion
) -> _Further:
    """The audit of a further outcome, as far as it is not that of the design."""
    draw = repeats.typical
    outcome = fitter.study.outcome
    horizon = None if outcome.follow_up is None else outcome.follow_up.horizon
    higher_is = ("worse", "better")[named.good_outcome] if named.numeric else None
    roles = replace(main, outcome=named.column, good_outcome=named.good_outcome, competing_is=None)
    roles = replace(roles, horizon=horizon, higher_is=higher_is)
    counts = counts_of(draw, None)
    figures = outcome_figures(repeats, roles.aim)
    missing = missing_outcomes(draw.estimator, draw.new, draw.level)
    signs = _outcome_signs(draw, fitter)
    checks = further_checks(roles=roles, counts=counts, figures=figures, signs=signs, missing=missing)
    found = OtherOutcome(
        name=named.column,
        good_outcome=named.good_outcome,
        numeric=named.numeric,
        horizon=horizon,
        before=figures.outcome_before,
        after=figures.outcome_after,
        change=figures.outcome_change,
        verdict=verdict_of(figures, seeming_verdict(figures, counts, roles.aim)),
        harmed_groups={name: getattr(figures, name) for name in figures.harmed_groups},
        against_lottery=if_known(repeats.figures.get("lottery")),
        n_missing=missing.treated + missing.untreated,
    )
    return _Further(found, list(checks), _breakdown(repeats, None, question))


def _with_further(
    figures: OutcomeFigures, repeats: Repeats, roles: ColumnRoles, also: Sequence[OtherOutcome]
) -> OutcomeFigures:
    """With the further outcomes, and what the main one is traded for among them and the competing events."""
    others = [Moved(each.name, each.change, own.typical) for each, own in zip(also, repeats.others, strict=True)]
    if figures.competing_change is not None:
        others.append(Moved(COMPETING, figures.competing_change, next(competing_alone(repeats.draws))))
    trades = trades_of(Moved(roles.outcome, figures.outcome_change, repeats.typical), others)
    return replace(figures, also=tuple(also), trades=tuple(trades))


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
    certificate = _certificate([fitted.repeats, built_in.repeats], question, own.verdict, own.breakdown)
    breakdown = shown_by_both(own.breakdown, built_in.opinion.breakdown, certificate, own.counts.threshold)
    return breakdown, agreement(own, built_in.opinion, columns)


def _e_values(repeats: Repeats, figures: OutcomeFigures, counts: PolicyCounts, aim: Aim) -> tuple[float, float] | None:
    """Those of the people on whom the verdict rests: all who change, or else the harmed group."""
    if not repeats.typical.estimator.study.observational or figures.unsupported or not counts.n_changed:
        return None
    rests_on_group = figures.harmed_groups and seeming_verdict(replace(figures, also=()), counts, aim) != "harmful"
    return e_values_of(repeats, aim, figures.harmed_groups[0] if rests_on_group else None)


def _outcome_signs(draw: Draw, fitter: CrossFitter) -> Signs:
    """The signs that depend on which outcome is audited. They are those of the study's own rows."""
    own = draw.estimator.without_target
    dropout = dropout_of(own.study, draw.level)
    return Signs(imbalance=(0.0, 0.0), dropout=dropout, fragility=fragility_of(own, fitter, dropout))


def _signs(repeats: Repeats, fitter: CrossFitter, people: Check, e_values: tuple[float, float] | None) -> Signs:
    draw = repeats.typical
    study = draw.estimator.study
    own = draw.estimator.without_target
    columns = fitter.baseline
    population = None
    if study.in_target is not None and columns is not None:
        population = population_of(draw.estimator, columns, draw.new, draw.change_level)
        columns = Encoded.of(own.study.baseline)
    scores = draw.scores if study.in_target is None else Scores(draw.scores.values[study.studied])
    signs = _outcome_signs(draw, fitter)
    return replace(
        signs,
        fragility=replace(signs.fragility, hardly_seen=draw.change.hardly_seen),
        imbalance=imbalance_of(own.study, own.fit.propensity, scores),
        overlap=None if columns is None else overlap_of(own, columns, draw.change.weak_share),
        people=people,
        repeated_people=people.detail if people.state == "failed" else None,
        e_value=None if e_values is None else e_values[0],
        e_value_limit=None if e_values is None else e_values[1],
        population=population,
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
    return Breakdown(subgroups, sweep, versus=versus)


def _certificate(
    fits: Sequence[Repeats], question: PolicyQuestion, verdict: str, found: Breakdown
) -> MarginCertificate | None:
    """The `verdict` is that of the audited threshold. What the sweep `found` harmful is never certified either."""
    if question.margin is None:
        return None
    harmful = found.sweep["threshold"][found.sweep["verdict"] == "harmful"]
    return certify_margin(fits, question.margin, is_harmful=verdict == "harmful", harmful=harmful)


def _rival_policy(draw: Draw, score: np.ndarray, question: PolicyQuestion) -> TreatmentPolicy:
    """A threshold means the same for two scores only if both run from 0 to 1."""
    rival = replace(draw.estimator.study, score=score)
    if question.share is not None or (draw.scores.are_from_0_to_1 and Scores.of(score).are_from_0_to_1):
        return question.policy_for(rival, score)
    return rival.policy_for_share(score, draw.estimator.treated_share(draw.new), question.treat)
