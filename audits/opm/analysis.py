"""From a study and a question about it to everything that the audit finds."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from audits.inference import rates
from audits.inference.means import shared_level
from audits.opm.aim import Aim
from audits.opm.checks.diagnostics import (
    dropout_of,
    e_values,
    fragility_of,
    imbalance_of,
    overlap_of,
    unsupported_kinds,
)
from audits.opm.estimation.accuracy import Scores
from audits.opm.estimation.bounds import HarmedShare, among_changed, individuals_harmed, missing_outcomes
from audits.opm.estimation.breakdown import compare_scores, subgroup_table, sweep_table
from audits.opm.estimation.nuisance import CrossFitter, Models
from audits.opm.estimation.repeats import SECOND, Draw, Repeats, pool, repeat
from audits.opm.estimation.support import Kind, find_kinds
from audits.opm.learning.encoding import Encoded, Term
from audits.opm.margin import certify_margin
from audits.opm.result import OPMAudit
from audits.opm.study import TreatmentStudy
from scm.estimate import Estimate
from scm.policy import TreatmentPolicy


@dataclass(frozen=True, kw_only=True)
class Question:
    """The checked arguments of `audit_opm` that say what to estimate."""

    treat: str
    threshold: float | None
    share: float | None
    aim: Aim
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


def analyse(study: TreatmentStudy, question: Question, models: Models) -> OPMAudit:
    if study.adjusted or study.score is None or question.margin is not None:
        study = study.in_content_order()
    baseline = Encoded.of(study.baseline) if study.adjusted else None
    fitter = CrossFitter(study, baseline, _kinds(study, baseline, question.score), models, question.seed)
    repeats = repeat(fitter, question.policy_for, question.repeats, question.level, question.aim)
    dropout = dropout_of(study, question.level)
    fragility = fragility_of(repeats.typical.estimator, fitter, dropout)
    if fragility.dropout_doubt:
        aim = replace(question.aim, doubt=fragility.dropout_doubt)
        repeats = replace(repeats, draws=[replace(draw, aim=aim) for draw in repeats.draws])
    audit = replace(_main_figures(repeats, question), dropout=dropout, fragility=fragility)
    if study.outcome.follow_up is not None:
        audit = _with_follow_up(audit, repeats)
    audit = _with_diagnostics(audit, repeats, fitter)
    if question.margin is not None:
        certificate = certify_margin(repeats.draws, question.margin)
        certified = [threshold in certificate for threshold in audit.sweep["threshold"]]
        audit = replace(audit, certificate=certificate, sweep=audit.sweep.assign(certified=certified))
    if question.versus is not None and study.versus is not None:
        rival = _rival_policy(repeats.typical, study.versus, question)
        versus = compare_scores(repeats.draws, question.versus, rival)
        audit = replace(audit, versus=versus)
    return audit


def _kinds(study: TreatmentStudy, baseline: Encoded | None, score: str | None) -> list[Kind]:
    if baseline is not None:
        return find_kinds(baseline, study)
    if study.score is None or score is None:
        return []
    return find_kinds(Encoded(study.score[:, None], (Term(score),)), study)


def _main_figures(repeats: Repeats, question: Question) -> OPMAudit:
    draw = repeats.typical
    study = draw.estimator.study
    figures = repeats.figures | pool([each.accuracy_figures() for each in repeats.draws], study)
    moved = draw.change.before.target
    harmed = []
    for name in ("gained", "lost"):
        strict = figures.get(f"{name}_strict")
        if strict is not None and question.aim.direction(strict, figures.get(f"{SECOND}{name}_strict")) < 0:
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
        individuals_harmed=_individuals_harmed(repeats.draws),
        missing=missing_outcomes(draw.estimator, draw.new, draw.level),
        subgroups=subgroup_table(repeats.draws) if study.subgroups else None,
        sweep=sweep_table(repeats.draws, figures, question.sweep),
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
        good_outcome=question.aim.good_outcome,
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


def _individuals_harmed(draws: list[Draw]) -> HarmedShare:
    """With a cross-fitted score, the bounds that hold those of every repeat."""
    found = [_harmed_in(draw) for draw in draws]
    first = draws[0]
    most = max(each.high_elsewhere for each in found)
    low = min(each.low for each in found)
    bounds = among_changed(low, most, first.change.before.target, first.estimator.study.design, first.level)
    return replace(bounds, high_elsewhere=most)


def _harmed_in(draw: Draw) -> HarmedShare:
    """A person is harmed whose outcome is worse, or whose competing event is. Events that add up count as one."""
    outcomes = list(draw.outcomes.values())[draw.aim.add_up :]
    level = shared_level(draw.level, len(outcomes)) if len(outcomes) > 1 else draw.level
    found = [
        individuals_harmed(each.estimator, draw.new, draw.scores.values, each.aim.good_outcome, level)
        for each in outcomes
    ]
    low = max(each.low for each in found)
    high = sum(each.high_elsewhere for each in found)
    return among_changed(low, high, draw.change.before.target, draw.estimator.study.design, draw.level)


def _with_diagnostics(audit: OPMAudit, repeats: Repeats, fitter: CrossFitter) -> OPMAudit:
    draw = repeats.typical
    study = draw.estimator.study
    change = draw.change
    thin = bool(change.size) and (change.before.is_thin() or change.after.is_thin())
    audit = replace(audit, thin=thin, models=fitter.chosen())
    if fitter.baseline is not None:
        audit = replace(audit, overlap=overlap_of(draw.estimator, fitter.baseline, draw.new))
    for each in repeats.draws:
        if not each.change.is_identified:
            return _with_unsupported(audit, each)
    if study.observational and change.size:
        return _with_e_value(audit, repeats)
    return audit


def _with_e_value(audit: OPMAudit, repeats: Repeats) -> OPMAudit:
    """That of the group and the outcome on which the verdict rests: all who change, or else the harmed group."""
    figures = repeats.figures
    aim = audit.aim
    group = "changed"
    name = "changed_group"
    if audit.harmed_groups and audit.average_verdict != "harmful":
        group = name = audit.harmed_groups[0]
    prefix = ""
    if aim.competing_is is not None and rates.direction(figures[name], aim.good_outcome) >= 0:
        is_harmed = rates.direction(figures[SECOND + name], aim.good_second) < 0
        prefix = SECOND if aim.add_up or is_harmed else ""
    before, after = (figures[f"{prefix}{group}_{when}"] for when in ("before", "after"))
    strengths = e_values(repeats.typical.estimator.study.outcome, before, after, figures[prefix + name])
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


def _with_follow_up(audit: OPMAudit, repeats: Repeats) -> OPMAudit:
    study = repeats.typical.estimator.study
    outcome = study.outcome
    follow_up = outcome.follow_up
    assert follow_up is not None
    at_horizon = (follow_up.time >= follow_up.horizon) & ~outcome.missing
    fewest = min(np.count_nonzero(at_horizon & arm) for arm in (study.treatment, ~study.treatment))
    audit = replace(
        audit, horizon=follow_up.horizon, n_censored=int(follow_up.censored.sum()), n_at_horizon=int(fewest)
    )
    aim = repeats.typical.aim
    if aim.competing_is is None:
        return audit
    figures = repeats.figures
    groups = {name: figures[SECOND + name] for name in ("gained", "lost") if SECOND + name in figures}
    audit = replace(audit, competing_is=aim.competing_is, second_groups=groups)
    if not aim.add_up:
        return replace(audit, competing_change=figures[f"{SECOND}change"])
    alone = [draw.estimator.of_competing(with_event=False).compare(draw.new) for draw in repeats.draws]
    competing = pool([{"change": each.change(audit.level)} for each in alone], study)["change"]
    return replace(audit, competing_change=competing, combined_change=figures[f"{SECOND}change"])


def _rival_policy(draw: Draw, score: np.ndarray, question: Question) -> TreatmentPolicy:
    """A threshold means the same for two scores only if both run from 0 to 1."""
    if question.share is not None or (draw.scores.are_from_0_to_1 and Scores(score).are_from_0_to_1):
        return question.policy_for(score)
    return TreatmentPolicy.for_share(score, float(draw.new.mean()), question.treat)
