"""The outcome change in each subgroup, at other thresholds, and against a second score, all at face value."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from audits.inference.means import shared_level
from audits.opm.estimation.accuracy import Population, Scores
from audits.opm.estimation.estimator import WEAK_OVERLAP, BeforeAndAfter, Estimator
from audits.opm.estimation.repeats import SECOND, Draw, Figures, known, pool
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


def subgroup_table(draws: Sequence[Draw]) -> pd.DataFrame:
    """Intervals hold one at a time. Verdicts allow for the number of subgroups in which treatment changes."""
    first = draws[0]
    study = first.estimator.study
    moved = first.change.before.target
    together = shared_level(first.level, sum(bool(moved[rows].any()) for rows in study.subgroups.values()))
    records = []
    for name, rows in study.subgroups.items():
        compared = [_compared(draw, within=rows) for draw in draws]
        changes = [each[""] for each in compared]
        found = [
            _figures(each, "change", first.level, rows) | _figures(each, "strict", together, rows) for each in compared
        ]
        figures = pool(found, study)
        record: dict[str, object] = {"subgroup": name, "n": int(rows.sum()), "n_changed": changes[0].size}
        record["n_missing"] = int(np.count_nonzero(study.outcome.missing & rows))
        record |= _columns(figures["change"], "outcome_change", "low", "high")
        record["verdict"] = _verdict(first, figures, "strict", changes)
        records.append(record)
    return pd.DataFrame(records)


def sweep_table(draws: Sequence[Draw], figures: Figures, size: int) -> pd.DataFrame:
    """A row for each of about `size` thresholds. That of the audited policy repeats the main `figures`."""
    first = draws[0]
    score = first.scores.values
    thresholds = {first.policy.threshold}
    if size:
        levels = np.unique(score)
        thresholds.add(TreatmentPolicy.for_share(levels[:1], 0, "below").threshold)
        if len(levels) >= size:
            levels = np.quantile(score, np.linspace(0, 1, size)[1:], method="inverted_cdf")
        thresholds |= set(levels.tolist())
    records = []
    for threshold in sorted(thresholds):
        policy = replace(first.policy, threshold=threshold)
        moved = list(draws)
        found = figures
        if policy != first.policy:
            moved = [replace(first, policy=policy)]
            # Each repeat has scores of its own, so it is matched by the share that it treats.
            for draw in draws[1:]:
                matched = TreatmentPolicy.for_share(draw.scores.values, moved[0].new.mean(), policy.treat)
                moved.append(replace(draw, policy=matched))
            found = pool([_sweep_figures(draw) for draw in moved], first.estimator.study)
        record: dict[str, object] = {"threshold": threshold, "share_treated": moved[0].new.mean()}
        record |= _columns(found["change"], "outcome_change", "low", "high")
        record |= _columns(found.get("auc_after"), "auc_after", "auc_low", "auc_high")
        record["verdict"] = _verdict(first, found, "change", [draw.change for draw in moved])
        record["net_benefit"] = _net_benefit(first.before, policy, moved[0].new)
        record["net_benefit_all"] = _net_benefit(first.before, policy, first.estimator.study.everyone)
        records.append(record)
    return pd.DataFrame(records)


def compare_scores(draws: Sequence[Draw], name: str, policy: TreatmentPolicy) -> Versus:
    """Only the people for whom the two policies differ add noise to the difference."""
    first = draws[0]
    study = first.estimator.study
    assert study.versus is not None
    scores = Scores(study.versus)
    theirs = policy.decide(scores.values)
    against = replace(study, usual=theirs, as_given=False)
    changes = []
    found = []
    for draw in draws:
        compared = _compared(replace(draw, estimator=Estimator(against, draw.estimator.fit, draw.estimator.kinds)))
        other = replace(draw, scores=scores, policy=policy)
        figures = {"change": other.change.change(draw.level)} | _figures(compared, "difference", draw.level)
        if draw.before is not None and other.before is not None:
            figures |= known({"auc": other.before.auc, "auc_difference": draw.before.auc_change(other.before)})
        changes.append(compared[""])
        found.append(figures)
    figures = pool(found, study)
    return Versus(
        score=name,
        policy=policy,
        share_treated=float(theirs.mean()),
        n_differing=changes[0].size,
        outcome_change=figures["change"],
        difference=figures["difference"],
        verdict=_verdict(first, figures, "difference", changes),
        auc=figures.get("auc"),
        auc_difference=figures.get("auc_difference"),
    )


def _sweep_figures(draw: Draw) -> Figures:
    figures = {f"{prefix}change": each.change.change(draw.level) for prefix, each in draw.outcomes.items()}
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


def _compared(draw: Draw, within: np.ndarray | None = None) -> dict[str, BeforeAndAfter]:
    return {prefix: each.estimator.compare(draw.new, within) for prefix, each in draw.outcomes.items()}


def _figures(compared: dict[str, BeforeAndAfter], name: str, level: float, among: np.ndarray | None = None) -> Figures:
    return {prefix + name: each.change(level, among) for prefix, each in compared.items()}


def _verdict(draw: Draw, figures: Figures, name: str, changes: Sequence[BeforeAndAfter]) -> str:
    """The audit's check of overlap speaks of its own policy over everyone, so each benefit here has its own."""
    anyone_changes = any(each.size for each in changes)
    identified = all(each.is_identified for each in changes)
    second = figures.get(SECOND + name)
    verdict = draw.aim.verdict(figures[name], second, anyone_changes=anyone_changes, identified=identified)
    if verdict != "beneficial":
        return verdict
    after = changes[0].after
    if after.estimator.weakly_supported(after.arm)[after.target].mean() > WEAK_OVERLAP:
        return "inconclusive"
    return verdict


def _columns(estimate: Estimate | None, value: str, low: str, high: str) -> dict[str, object]:
    if estimate is None:
        return dict.fromkeys((value, low, high), math.nan)
    return {value: estimate.value, low: estimate.low, high: estimate.high}
