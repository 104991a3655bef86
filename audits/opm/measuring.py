"""The parts of the audit's result, from the repeats of one set of models."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from audits.inference.means import shared_level
from audits.opm.checks.diagnostics import unsupported_kinds
from audits.opm.estimation.bounds import ExpectedHarm, harm_bounds, missing_outcomes
from audits.opm.estimation.draw import SECOND, TREAT_EVERYONE, Draw
from audits.opm.estimation.nuisance import CrossFitter
from audits.opm.estimation.repeats import Repeats, pool
from audits.opm.outcome import Aim
from audits.opm.parts import (
    AccuracyFigures,
    Alternatives,
    BoundedFigures,
    OutcomeFigures,
    PolicyCounts,
    Unscored,
    with_harm_elsewhere,
)
from scm.estimate import Estimate, normal_quantile

_GROUPS = ("gained", "lost")
_ALTERNATIVES = ("lottery", "everyone", "nobody", "scored")
_CLEAR = ("beneficial", "harmful")
SPREAD_CAPACITIES = 10
"""The spread between fitted scores is allowed for as if a curve had this many independent points."""


def counts_of(draw: Draw, share_asked: float | None) -> PolicyCounts:
    study = draw.estimator.study
    follow_up = study.outcome.follow_up
    censored = 0
    at_horizon = None
    if follow_up is not None:
        censored = int(follow_up.censored.sum())
        followed = (follow_up.time >= follow_up.horizon) & ~study.outcome.missing
        at_horizon = min(int(np.count_nonzero(followed & arm)) for arm in (study.treatment, ~study.treatment))
    own = study.without_target
    return PolicyCounts(
        threshold=draw.policy.threshold,
        treat=draw.policy.treat,
        share_asked=share_asked,
        share_treated=draw.estimator.treated_share(draw.new),
        n=len(own),
        n_treated=int(own.treatment.sum()),
        n_changed=draw.change.size,
        n_clusters=None if own.clusters is None else own.design.units,
        n_censored=censored,
        n_at_horizon=at_horizon,
        share_changed=draw.change.share,
        lowest_score=float(draw.scores.values[study.people & ~study.unscored].min(initial=math.inf)),
        distinct_scores=np.unique(draw.scores.values[~study.unscored]),
    )


def outcome_figures(repeats: Repeats, aim: Aim) -> OutcomeFigures:
    figures = repeats.figures
    draw = repeats.typical
    sizes = {name: group.size for name, group in draw.groups().items()}
    groups = {name: replace(figures[name], n=sizes.get(name, 0)) for name in _GROUPS if name in figures}
    unidentified = next((each for each in repeats.draws if not each.change.is_identified), None)
    second_groups = {name: figures[SECOND + name] for name in _GROUPS if SECOND + name in figures}
    return OutcomeFigures(
        outcome_change=figures["change"],
        outcome_before=figures["before"],
        outcome_after=figures.get("after"),
        changed_group_before=figures.get("changed_before"),
        changed_group_after=figures.get("changed_after"),
        changed_group_change=figures.get("changed_group"),
        gained=groups.get("gained"),
        lost=groups.get("lost"),
        harmed_groups=tuple(name for name in _GROUPS if _is_harmed(name, repeats, aim)),
        unsupported=() if unidentified is None else unsupported_kinds(unidentified),
        supported_change=None if unidentified is None else _supported_change(unidentified),
        competing_change=_competing_change(repeats, aim),
        combined_change=figures[f"{SECOND}change"] if aim.add_up else None,
        second_groups=None if aim.competing_is is None else second_groups,
        thin=draw.change.is_thin,
        unscored=_unscored(draw),
    )


def accuracy_figures(repeats: Repeats) -> AccuracyFigures:
    draw = repeats.typical
    figures = pool([each.accuracy_figures() for each in repeats.draws], draw.estimator.study)
    return AccuracyFigures(
        auc_before=figures.get("auc_before"),
        auc_after=figures.get("auc_after"),
        auc_change=figures.get("auc_change"),
        calibration_before=None if draw.before is None else draw.before.calibration(),
        calibration_after=None if draw.after is None else draw.after.calibration(),
    )


def bounded_figures(repeats: Repeats, fitter: CrossFitter, *, numeric: bool) -> BoundedFigures:
    """`numeric` says that the outcome was named as a number. If it is always 0 or 1, whoever is harmed loses 1."""
    draw = repeats.typical
    harmed, loss = harm_bounds(repeats.draws, fitter.baseline, fitter.seed)
    if numeric and loss is None:
        loss = ExpectedHarm(harmed.low, harmed.high_elsewhere, harmed.level, assumes_range=False)
    if loss is not None:
        # The mean loss is never less than the fall in the mean.
        change = repeats.figures["change"]
        loss = replace(loss, high=max(loss.high, -change.low if draw.aim.good_outcome else change.high))
    return BoundedFigures(harmed, missing_outcomes(draw.estimator, draw.new, draw.level), expected_harm=loss)


def alternatives_of(repeats: Repeats, outcomes: Sequence[str], curve: pd.DataFrame | None) -> Alternatives:
    """`outcomes` names the main one and then the others. Nothing is called better or worse where overlap is weak."""
    draw = repeats.typical
    is_weak = draw.lottery.is_weakly_supported
    verdicts = {}
    clear = {}
    for name in _ALTERNATIVES:
        own, *others = found = [_against(each, name) for each in (repeats, *repeats.others)]
        clear[name] = {each: verdict for each, verdict in zip(outcomes, found, strict=True) if verdict in _CLEAR}
        verdict = with_harm_elsewhere(own) if "harmful" in others else own
        is_doubted = is_weak or len(set(clear[name].values())) > 1
        verdicts[name] = "inconclusive" if verdict in _CLEAR and is_doubted else verdict
    estimates = {name: if_known(repeats.figures.get(name)) for name in _ALTERNATIVES}
    return Alternatives(
        **estimates,
        verdicts=verdicts,
        curve=curve,
        combined=if_known(repeats.figures.get(f"{SECOND}lottery")) if draw.aim.add_up else None,
        clear=None if is_weak else clear,
        is_weakly_supported=is_weak,
    )


def lottery_curve(draws: Sequence[Draw]) -> pd.DataFrame | None:
    """That of the most typical draw. Where each has scores of its own, its band takes in the spread between them."""
    if draws[0].policy == TREAT_EVERYONE:
        return None
    typical, *others = (draw.followed.lottery.curve(draw.scores, draw.policy, draw.level) for draw in draws)
    curves = [each for each in others if each is not None]
    if typical is None or not curves:
        return typical
    gain = typical["against_lottery"]
    gains = [
        gain,
        *(np.interp(typical["share_treated"], each["share_treated"], each["against_lottery"]) for each in curves),
    ]
    spread = normal_quantile(shared_level(draws[0].level, SPREAD_CAPACITIES)) * np.std(gains, axis=0, ddof=1)
    margin = np.hypot(typical["high"] - gain, spread)
    return typical.assign(low=gain - margin, high=gain + margin)


def _against(repeats: Repeats, name: str) -> str:
    """The policy's verdict against one alternative, on one outcome."""
    draw = repeats.typical
    share = draw.estimator.treated_share(draw.new)
    if name not in repeats.figures or share == {"everyone": 1, "nobody": 0}.get(name):
        return "unchanged"
    change = repeats.figures[name]
    second = repeats.figures.get(SECOND + name)
    return draw.aim.verdict(change, second, anyone_changes=True, identified=not math.isnan(change.value))


def if_known(estimate: Estimate | None) -> Estimate | None:
    return None if estimate is None or math.isnan(estimate.value) else estimate


def _is_harmed(group: str, repeats: Repeats, aim: Aim) -> bool:
    strict = repeats.figures.get(f"{group}_strict")
    return strict is not None and aim.direction(strict, repeats.figures.get(f"{SECOND}{group}_strict")) < 0


def _supported_change(draw: Draw) -> Estimate | None:
    """The change if those whose kind never had a treatment that they need keep the care that they have."""
    return draw.rest.change(draw.change_level) if draw.rest.size else None


def _competing_change(repeats: Repeats, aim: Aim) -> Estimate | None:
    """The change in competing events alone. They are the second outcome, unless they add up with the event."""
    if not aim.add_up:
        return repeats.figures.get(f"{SECOND}change")
    found = [{"change": draw.change.change(draw.change_level)} for draw in competing_alone(repeats.draws)]
    return pool(found, repeats.typical.estimator.study)["change"]


def competing_alone(draws: Sequence[Draw]) -> Iterator[Draw]:
    for draw in draws:
        yield replace(draw, estimator=draw.estimator.of_competing(with_event=False), aim=Aim(draw.aim.good_second))


def _unscored(draw: Draw) -> Unscored | None:
    estimator = draw.estimator
    study = estimator.study
    blank = study.unscored
    if study.no_score is None or not blank[study.people].any():
        return None
    theirs = estimator.compare(draw.new, blank)
    return Unscored(
        n=int(np.count_nonzero(blank & study.people)),
        share=study.share(blank),
        rule=study.no_score,
        outcome_before=estimator.usual_mean(blank, draw.change_level),
        scored_before=estimator.usual_mean(~blank, draw.change_level),
        outcome_change=theirs.change(draw.change_level, blank),
        n_changed=theirs.size,
    )
