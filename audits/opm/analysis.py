"""From a study and a question about it to everything that the audit finds."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from audits.inference import rates
from audits.inference.accuracy import Scores
from audits.opm.bounds import Bounds, individuals_harmed, missing_outcomes
from audits.opm.breakdown import compare_scores, subgroup_table, sweep_table
from audits.opm.diagnostics import dropout_of, e_values, fragility_of, imbalance_of, overlap_of, unsupported_kinds
from audits.opm.encoding import Encoded, Term
from audits.opm.estimator import Estimator
from audits.opm.learners import assign_folds
from audits.opm.margin import certify_margin
from audits.opm.nuisance import CrossFitter, Models
from audits.opm.repeats import Draw, Repeats, pool, repeat
from audits.opm.result import OPMAudit
from audits.opm.study import Study
from audits.opm.support import Kind, find_kinds
from scm.estimate import Estimate
from scm.policy import TreatmentPolicy


@dataclass(frozen=True, kw_only=True)
class Question:
    """The checked arguments of `audit_opm` that say what to estimate."""

    treat: str
    threshold: float | None
    share: float | None
    good_outcome: int
    historic: str
    outcome: str
    score: str | None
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


def analyse(study: Study, question: Question, models: Models) -> OPMAudit:
    if study.adjusted or study.score is None or question.margin is not None:
        study = study.in_content_order()
    baseline = Encoded.of(study.baseline) if study.adjusted else None
    fitter = CrossFitter(study, baseline, _kinds(study, baseline, question.score), models, question.seed)
    repeats = repeat(fitter, question.policy_for, question.repeats, question.level)
    audit = _main_figures(repeats, question)
    audit = _with_diagnostics(audit, repeats, baseline)
    if study.outcome.follow_up is not None:
        audit = _with_follow_up(audit, fitter, repeats.typical)
    if question.margin is not None:
        fits = [(draw.estimator, draw.scores) for draw in repeats.draws]
        certificate = certify_margin(fits, audit.policy, question.margin, question.good_outcome, question.level)
        certified = [threshold in certificate for threshold in audit.sweep["threshold"]]
        audit = replace(audit, certificate=certificate, sweep=audit.sweep.assign(certified=certified))
    if question.versus is not None and study.versus is not None:
        rival = _rival_policy(repeats.typical, study.versus, question)
        versus = compare_scores(repeats.draws, question.versus, rival, question.good_outcome)
        audit = replace(audit, versus=versus)
    return audit


def _kinds(study: Study, baseline: Encoded | None, score: str | None) -> list[Kind]:
    """Known chances show that anyone could have had either arm, and a randomised cluster has just one by design."""
    if study.chance is not None or (study.clusters is not None and not study.observational):
        return []
    if baseline is not None:
        return find_kinds(baseline, study.treatment, observational=study.observational)
    if study.score is None or score is None:
        return []
    return find_kinds(Encoded(study.score[:, None], (Term(score),)), study.treatment, observational=False)


def _main_figures(repeats: Repeats, question: Question) -> OPMAudit:
    draw = repeats.typical
    study = draw.estimator.study
    good_outcome = question.good_outcome
    figures = repeats.figures | pool([each.accuracy_figures() for each in repeats.draws], study)
    moved = draw.change.before.target
    harmed = []
    for name in ("gained", "lost"):
        strict = figures.get(f"{name}_strict")
        if strict is not None and rates.direction(strict, good_outcome) < 0:
            harmed.append(name)
    return OPMAudit(
        outcome_change=figures["change"],
        outcome_before=figures["before"],
        outcome_after=figures.get("after"),
        changed_group_before=figures.get("changed_before"),
        changed_group_after=figures.get("changed_after"),
        changed_group_change=figures.get("changed_group"),
        gained=_counting(figures.get("gained"), moved & draw.new),
        lost=_counting(figures.get("lost"), moved & ~draw.new),
        harmed_groups=tuple(harmed),
        auc_before=figures.get("auc_before"),
        auc_after=figures.get("auc_after"),
        auc_change=figures.get("auc_change"),
        calibration_before=None if draw.before is None else draw.before.calibration(),
        calibration_after=None if draw.after is None else draw.after.calibration(),
        individuals_harmed=_individuals_harmed(repeats.draws, good_outcome),
        missing=missing_outcomes(draw.estimator, draw.new, draw.level),
        subgroups=subgroup_table(repeats.draws, good_outcome) if study.subgroups else None,
        sweep=sweep_table(repeats.draws, figures, question.sweep, good_outcome),
        threshold=draw.policy.threshold,
        treat=question.treat,
        share_asked=question.share,
        share_treated=float(draw.new.mean()),
        n=len(study),
        n_treated=int(study.treatment.sum()),
        n_changed=draw.change.size,
        n_clusters=None if study.clusters is None else int(study.clusters.max()) + 1,
        historic=question.historic,
        as_given=study.as_given,
        outcome=question.outcome,
        good_outcome=good_outcome,
        score=question.score,
        features=(),
        by=None,
        propensity=None,
        imbalance=imbalance_of(study, draw.estimator.fit.propensity, draw.scores),
        level=question.level,
        notes=(),
        repeats=repeats.count,
        seed=question.seed,
    )


def _counting(estimate: Estimate | None, rows: np.ndarray) -> Estimate | None:
    if estimate is None:
        return None
    return replace(estimate, n=int(rows.sum()))


def _individuals_harmed(draws: list[Draw], good_outcome: int) -> Bounds:
    """With a cross-fitted score, the bounds that hold those of every repeat."""
    found = []
    for draw in draws:
        found.append(individuals_harmed(draw.estimator, draw.new, draw.scores.values, good_outcome, draw.level))
    return Bounds(min(each.low for each in found), max(each.high for each in found), draws[0].level)


def _with_diagnostics(audit: OPMAudit, repeats: Repeats, baseline: Encoded | None) -> OPMAudit:
    draw = repeats.typical
    study = draw.estimator.study
    change = draw.change
    thin = bool(change.size) and (change.before.is_thin() or change.after.is_thin())
    audit = replace(audit, dropout=dropout_of(study, draw.level), thin=thin, fragility=fragility_of(draw.estimator))
    if baseline is not None:
        audit = replace(audit, overlap=overlap_of(draw.estimator, baseline, change))
    for each in repeats.draws:
        if not each.change.is_identified:
            return _with_unsupported(audit, each)
    if study.observational and change.size:
        return _with_e_value(audit, repeats)
    return audit


def _with_e_value(audit: OPMAudit, repeats: Repeats) -> OPMAudit:
    """That of the group on which the verdict rests: all who change, or else the harmed group."""
    figures = repeats.figures
    before = figures["changed_before"]
    change = figures["changed_group"]
    if audit.verdict != audit.average_verdict:
        before = figures[f"{audit.harmed_groups[0]}_before"]
        change = figures[audit.harmed_groups[0]]
    strengths = e_values(repeats.typical.estimator.study.outcome, before, change)
    if strengths is None:
        return audit
    return replace(audit, e_value=strengths[0], e_value_limit=strengths[1])


def _with_unsupported(audit: OPMAudit, draw: Draw) -> OPMAudit:
    estimator = draw.estimator
    lacking = estimator.lacking(draw.new)
    if not estimator.study.as_given:
        lacking |= estimator.lacking(~draw.new)
    rest = estimator.compare(draw.new, ~lacking)
    return replace(
        audit,
        unsupported=unsupported_kinds(estimator, draw.change),
        supported_change=rest.change(draw.level) if rest.size else None,
    )


def _with_follow_up(audit: OPMAudit, fitter: CrossFitter, draw: Draw) -> OPMAudit:
    study = fitter.study
    outcome = study.outcome
    follow_up = outcome.follow_up
    assert follow_up is not None
    at_horizon = (follow_up.time >= follow_up.horizon) & ~outcome.missing
    fewest = min(np.count_nonzero(at_horizon & arm) for arm in (study.treatment, ~study.treatment))
    audit = replace(
        audit, horizon=follow_up.horizon, n_censored=int(follow_up.censored.sum()), n_at_horizon=int(fewest)
    )
    if not follow_up.competing.any():
        return audit
    rivals = replace(study, outcome=replace(outcome, values=np.where(outcome.missing, np.nan, follow_up.competing)))
    fit = replace(fitter, study=rivals).fit(assign_folds(rivals, np.random.default_rng(fitter.seed)))
    change = Estimator(rivals, fit, fitter.kinds).compare(draw.new).change(draw.level)
    return replace(audit, competing_change=change)


def _rival_policy(draw: Draw, score: np.ndarray, question: Question) -> TreatmentPolicy:
    """A threshold means the same for two scores only if both are probabilities."""
    if question.share is not None or (draw.scores.are_probabilities and Scores(score).are_probabilities):
        return question.policy_for(score)
    return TreatmentPolicy.for_share(score, float(draw.new.mean()), question.treat)
