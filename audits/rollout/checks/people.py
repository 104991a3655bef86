"""Signs in the covariates and the missing outcomes that the people with the model are not like the others."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from audits.checks import Check
from audits.inference import rates
from audits.rollout.checks import FALSE_ALARMS
from audits.rollout.comparison import Comparison
from audits.rollout.effects import Effect, quoted_name
from audits.rollout.outcomes import Outcomes
from audits.rollout.overruling import ModelAlone
from audits.rollout.study import STRATA, RolloutStudy
from scm.errors import quoted
from scm.estimate import Estimate
from scm.report.numbers import percent, points

OUTSIDE = 0.05
_NO_COVARIATES = "No covariates that vary were named. Pass what was known beforehand as `covariates`."


def check_balance(study: RolloutStudy, *, randomised: bool) -> Check:
    """Whether the model seems to change a covariate, which it cannot if that was fixed beforehand."""
    name = "balance"
    count = len(study.sources) - study.sources.count(STRATA)
    if not count:
        return Check(name, "not run", _NO_COVARIATES)
    if study.design == "parallel" and not randomised:
        return Check(name, "not run", "Arms that were not randomised are expected to differ in the covariates.")
    plain = Comparison(study.unadjusted())
    moved = []
    for source, term in zip(study.sources[:count], study.terms.T, strict=False):
        is_mark = bool(np.isin(term, (term.min(), term.max())).all())
        change = plain.change((term > term.min()) * 1.0 if is_mark else term, 1 - FALSE_ALARMS / count, is_rate=is_mark)
        if rates.direction(change, 1):
            moved.append(source)
    if not moved:
        return Check(name, "passed", "No covariate differs with the model by more than chance explains.")
    doubt = "A straight line may not make up for that, and other things may differ too."
    if randomised:
        doubt = "That speaks against randomisation."
    if randomised and study.design == "parallel":
        doubt += " If the chance of getting the model was meant to differ by a covariate, pass that as `strata`."
    detail = (
        f"With the model, the rows differ in {quoted(dict.fromkeys(moved))} by more than chance explains. {doubt} "
        "Check that each was fixed before the model could affect it, and that the model did not change who comes."
    )
    return Check(name, "failed", detail, decisive=randomised)


def check_comparable(study: RolloutStudy, *, randomised: bool) -> Check:
    """Whether those with the model have their like among the others, where chance did not see to that."""
    name = "comparable people"
    if randomised:
        return Check(name, "not run", "Randomisation makes them so.")
    if not study.sources and study.design != "parallel":
        return Check(name, "not run", _NO_COVARIATES)
    if not study.sources:
        detail = (
            "Nothing shows that the arms were alike apart from the model. If chance decided who had it, pass "
            "`randomised`. Otherwise add earlier periods with `period` and `cluster`, or name what decided it with "
            "`covariates`."
        )
        return Check(name, "failed", detail)
    others = study.terms[~study.deployed]
    own = study.terms[study.deployed]
    lowest, highest = others.min(axis=0), others.max(axis=0)
    outside = np.average((own < lowest) | (own > highest), 0, study.weights[study.deployed])
    # A term that never varies without the model has no slope at all. One that does may move on as time passes.
    allowed = np.where(lowest == highest, 0, OUTSIDE if study.design == "parallel" else 1) + 5 / len(others)
    if (outside <= allowed).all():
        return Check(name, "passed", "Those with the model have their like among the others in each covariate.")
    worst = int((outside - allowed).argmax())
    detail = (
        f"In {study.sources[worst]!r}, {percent(outside[worst])} of those with the model lie beyond everyone without "
        "it, so their outcomes without it are a guess. Keep the rows that have their like."
    )
    return Check(name, "failed", detail)


def check_missing(outcomes: Outcomes, effects: Sequence[Effect]) -> Check:
    """Whether the missing outcomes could overturn a change.

    It decides only where the model clearly changes how many are missing, which is a sign that it is not by chance.
    """
    everyone = outcomes.study
    missing = outcomes.missing
    name = "missing outcomes"
    if not missing.any():
        return Check(name, "passed", "Every row has the outcome that it needs.")
    comparison = Comparison(everyone)
    lost = _change_in_missing(comparison, outcomes)
    share = float(np.average(missing, weights=everyone.weights * outcomes.need_one))
    found = f"There is no outcome for {percent(share)} of those who need one."
    counts_for = comparison.weights.ravel()[comparison.cells.places] > 0
    for key, effect in zip(outcomes.deciding, effects, strict=True):
        rises = effect.change.value > 0
        against = outcomes.at_worst(counts_for != rises)[key]
        if effect.direction and rates.direction(against.change(comparison, effect.change.level), rises) <= 0:
            differs = bool(rates.direction(lost, 1))
            how = f"The model changes that share by {points(lost)}. " if differs else ""
            detail = (
                f"{found} {how}They could overturn the change in {quoted_name(effect.name)}, which needs them to be "
                "missing at random. Find those outcomes."
            )
            return Check(name, "failed", detail, decisive=differs)
    if rates.direction(lost, 1) and not all(effect.direction for effect in effects):
        detail = f"{found} The model changes that share by {points(lost)}, which could hide an effect. Find them."
        return Check(name, "failed", detail, decisive=False)
    return Check(name, "passed", f"{found} No change is claimed that they could overturn.")


def _change_in_missing(comparison: Comparison, outcomes: Outcomes) -> Estimate:
    """Among those who need an outcome, since leaving more people alone loses more outcomes at the same rate."""
    if outcomes.stepped_in is None:
        return comparison.change(outcomes.missing * 1.0, 1 - FALSE_ALARMS, is_rate=True)
    weights = outcomes.study.weights
    needed = np.average(outcomes.need_one, weights=weights)
    rate = np.average(outcomes.missing, weights=weights) / needed
    return comparison.measure((outcomes.missing - rate * outcomes.need_one) / needed).at(1 - FALSE_ALARMS)


def check_advice(comparison: Comparison, advice: np.ndarray, alone: ModelAlone) -> Check:
    """The model's advice is worked out in both arms, so showing it cannot change it, and the bounds cannot cross."""
    name = "same people in both arms"
    change = comparison.change(advice, 1 - FALSE_ALARMS, is_rate=True)
    if rates.direction(change, 1):
        detail = (
            f"The share for whom the model advises stepping in differs between the arms by {points(change)}. Check "
            "that the advice was worked out in the same way where it was not shown, and that the arms are alike."
        )
        return Check(name, "failed", detail)
    if alone.is_contradicted:
        detail = (
            "No one group of people could give the outcomes of both arms. Either the arms differ, or showing the model "
            "changes outcomes other than through the decision."
        )
        return Check(name, "failed", detail)
    return Check(name, "passed", "The advice is alike in both arms, and one group of people could give both outcomes.")
