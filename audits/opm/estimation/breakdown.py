"""The outcome change at other thresholds and against a second score, all at face value."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from audits.opm.estimation.accuracy import Population, Scores
from audits.opm.estimation.draw import SECOND, Draw, Figures, known
from audits.opm.estimation.estimator import WEAK_OVERLAP, Estimator
from audits.opm.estimation.lottery import quantiles
from audits.opm.estimation.repeats import pool
from audits.opm.estimation.sides import BeforeAndAfter
from scm.estimate import Estimate
from scm.policy import TreatmentPolicy


@dataclass(frozen=True)
class Versus:
    """A second score's `policy`, which decides otherwise for `n_differing` people.

    `difference` is the mean outcome under the audited policy minus that under this one, and `auc_difference` is the
    audited score's AUC before deployment minus this one's. `verdict` is that of the audited policy against this one.
    """

    score: str
    policy: TreatmentPolicy
    share_treated: float
    n_differing: int
    outcome_change: Estimate
    difference: Estimate
    verdict: str
    auc: Estimate | None
    auc_difference: Estimate | None

    def to_dict(self) -> dict[str, object]:
        record = dict(vars(self))
        del record["policy"]
        return record | {"threshold": self.policy.threshold}


def sweep_table(draws: Sequence[Draw], figures: Figures, size: int) -> pd.DataFrame:
    """A row for each of about `size` thresholds. That of the audited policy repeats the main `figures`."""
    first = draws[0]
    study = first.estimator.study
    scored = study.people & ~study.unscored
    score = first.scores.values[scored]
    thresholds = {first.policy.threshold}
    if size:
        levels = np.unique(score)
        thresholds.add(TreatmentPolicy.for_share(levels[:1], 0, "below").threshold)
        weights = None if study.weights is None else study.weights[scored]
        thresholds.update(
            levels.tolist() if len(levels) < size else quantiles(score, np.linspace(0, 1, size)[1:], weights)
        )
    records = []
    for threshold in sorted(thresholds):
        policy = replace(first.policy, threshold=threshold)
        moved = list(draws)
        found = figures
        if policy != first.policy:
            moved = [replace(first, policy=policy)]
            # Each repeat has scores of its own, so it is matched by the share that it treats.
            for draw in draws[1:]:
                matched = study.policy_for_share(draw.scores.values, study.share(moved[0].new), policy.treat)
                moved.append(replace(draw, policy=matched))
            found = pool([_sweep_figures(draw) for draw in moved], study)
        share = first.estimator.treated_share(moved[0].new)
        record: dict[str, object] = {"threshold": threshold, "share_treated": share}
        record |= columns_of(found["change"], "outcome_change", "low", "high")
        record |= columns_of(found.get("auc_after"), "auc_after", "auc_low", "auc_high")
        record["verdict"] = face_verdict(first, found, "change", [draw.change for draw in moved])
        record["net_benefit"] = _net_benefit(first.before, policy, moved[0].new)
        record["net_benefit_all"] = _net_benefit(first.before, policy, study.everyone)
        records.append(record)
    return pd.DataFrame(records)


def compare_scores(draws: Sequence[Draw], name: str, policy: TreatmentPolicy) -> Versus:
    """Only the people for whom the two policies differ add noise to the difference."""
    first = draws[0]
    study = first.estimator.study
    assert study.versus is not None
    scores = Scores.of(study.versus)
    rival = replace(study, score=study.versus)
    theirs = rival.decide(policy, scores.values)
    against = replace(study, usual=theirs, as_given=False)
    changes = []
    found = []
    for draw in draws:
        compared = compared_in(replace(draw, estimator=Estimator(against, draw.estimator.fit, draw.estimator.kinds)))
        other = replace(draw, estimator=replace(draw.estimator, study=rival), scores=scores, policy=policy)
        figures = {"change": other.change.change(draw.change_level)} | change_figures(
            compared, "difference", draw.change_level
        )
        if draw.before is not None and other.before is not None:
            figures |= known({"auc": other.before.auc})
            if np.array_equal(study.unscored, rival.unscored):
                figures |= known({"auc_difference": draw.before.auc_change(other.before)})
        changes.append(compared[""])
        found.append(figures)
    figures = pool(found, study)
    return Versus(
        score=name,
        policy=policy,
        share_treated=other.estimator.treated_share(theirs),
        n_differing=changes[0].size,
        outcome_change=figures["change"],
        difference=figures["difference"],
        verdict=face_verdict(first, figures, "difference", changes),
        auc=figures.get("auc"),
        auc_difference=figures.get("auc_difference"),
    )


def _sweep_figures(draw: Draw) -> Figures:
    figures = {f"{prefix}change": each.change.change(draw.change_level) for prefix, each in draw.outcomes.items()}
    if draw.after is not None and draw.after.auc is not None:
        figures["auc_after"] = draw.after.auc
    return figures


def _net_benefit(before: Population | None, policy: TreatmentPolicy, treated: np.ndarray) -> float:
    """Vickers and Elkin's: true positives, less false ones at the odds of the threshold.

    A policy that treats above the threshold looks for the outcome 1, and one that treats below it for the outcome 0.
    """
    if before is None or not before.scores.are_probabilities or not 0 < policy.threshold < 1:
        return math.nan
    ones = float((before.weights * before.outcome) @ treated)
    zeros = float(before.weights @ treated) - ones
    odds = policy.threshold / (1 - policy.threshold)
    if policy.treat == "above":
        return ones - zeros * odds
    return zeros - ones / odds


def compared_in(draw: Draw, within: np.ndarray | None = None) -> dict[str, BeforeAndAfter]:
    return {prefix: each.estimator.compare(draw.new, within) for prefix, each in draw.outcomes.items()}


def change_figures(
    compared: dict[str, BeforeAndAfter], name: str, level: float, among: np.ndarray | None = None
) -> Figures:
    return {prefix + name: each.change(level, among) for prefix, each in compared.items()}


def face_verdict(draw: Draw, figures: Figures, name: str, changes: Sequence[BeforeAndAfter]) -> str:
    """The audit's check of overlap speaks of its own policy over everyone, so each benefit here has its own."""
    anyone_changes = any(each.size for each in changes)
    identified = all(each.is_identified for each in changes)
    second = figures.get(SECOND + name)
    verdict = draw.aim.verdict(figures[name], second, anyone_changes=anyone_changes, identified=identified)
    if verdict != "beneficial":
        return verdict
    return "inconclusive" if changes[0].weak_share > WEAK_OVERLAP else verdict


def columns_of(estimate: Estimate | None, value: str, low: str, high: str) -> dict[str, object]:
    if estimate is None:
        return dict.fromkeys((value, low, high), math.nan)
    return {value: estimate.value, low: estimate.low, high: estimate.high}
