"""The signs that a policy's guarantee does not hold for new rows, or that the monitor could not see it fail."""

from __future__ import annotations

import numpy as np

from audits.checks import Check
from audits.deployment.rules import OUTSIDE, DeferralRule, SetRule, TreatmentRule
from audits.deployment.saved import SavedPolicy
from audits.tables.table import Table
from scm.errors import InputError
from scm.report.numbers import percent, significant

BY_CHANCE = 0.01
"""Each test below fails about this often, or less, while its assumption holds."""

_ENOUGH_ROWS = 30
_NARROW = 0.02
_MORE_UNSCORED = 0.02
"""The share with no score is far above the audited one if its odds have doubled, and it has grown by this much."""


def checks_of_decisions(policy: SavedPolicy, table: Table, decisions: np.ndarray) -> list[Check]:
    """What new rows can show without their labels or outcomes."""
    if isinstance(policy.rule, TreatmentRule):
        later = Check(
            "outcomes", "not run", "None are read here. With a hold-out, `causal-harm monitor` compares them."
        )
        scores = policy.rule.scores(table)
        return [_check_scores(policy.rule, policy.calibration.n, scores), *check_unscored(policy, scores), later]
    later = Check("failure rate", "not run", "It needs true labels. Watch it with `causal-harm monitor`.")
    return [_check_caution(policy, decisions), later]


def check_unscored(policy: SavedPolicy, scores: np.ndarray) -> list[Check]:
    """Whether far more people lack a score than in the audit. It is listed only if the policy has a rule for them."""
    rule = policy.rule
    if not isinstance(rule, TreatmentRule) or rule.no_score_share is None:
        return []
    from scipy import stats

    name = "people with no score"
    audited = rule.no_score_share
    count = int(np.isnan(scores).sum())
    share = count / len(scores)
    found = (
        f"{count:,} of {len(scores):,} rows ({percent(share)}) have no score, against {percent(audited)} in the audit."
    )
    is_far_above = share * (1 - audited) > 2 * audited * (1 - share) and share > audited + _MORE_UNSCORED
    n = policy.calibration.n
    by_chance = stats.hypergeom.sf(count - 1, n + len(scores), round(audited * n) + count, len(scores))
    if not is_far_above or by_chance >= BY_CHANCE:
        return [Check(name, "passed", found)]
    advice = (
        f"They {rule.for_no_score}, but may be other people than the audit saw. Check that the scores still arrive. If "
        "they do, audit the policy on such people."
    )
    return [Check(name, "failed", f"{found} {advice}")]


def _check_scores(rule: TreatmentRule, n: int, scores: np.ndarray) -> Check:
    name = "score range"
    scores = scores[~np.isnan(scores)]
    if not len(scores):
        return Check(name, "not run", "No row has a score.")
    n = round(n * (1 - (rule.no_score_share or 0)))
    treated = rule.policy.decide(scores)
    low, high = rule.score_range
    audited = f"the audited scores, {significant(low)} to {significant(high)}"
    advice = "Check that this is the same model's score, in the same unit. If so, audit the policy on such people."
    outside = int(np.count_nonzero((scores < low) | (scores > high)))
    if outside > OUTSIDE * len(scores):
        from scipy import stats

        # The share of like people who lie beyond both ends of n audited ones has a beta distribution.
        p_value = stats.betabinom.sf(outside - 1, len(scores), 2, max(n - 1, 1))
        detail = f"{outside:,} of {len(scores):,} rows lie outside {audited}. {advice}"
        return Check(name, "failed", detail, decisive=bool(p_value < BY_CHANCE))
    is_bunched = len(scores) >= _ENOUGH_ROWS and np.ptp(scores) < _NARROW * (high - low)
    if is_bunched and low < rule.threshold < high and treated.all() == treated.any():
        detail = (
            f"All rows get the same decision, and their scores run only from {significant(scores.min())} to "
            f"{significant(scores.max())}, a sliver of {audited}. {advice}"
        )
        return Check(name, "failed", detail)
    return Check(name, "passed", f"{len(scores) - outside:,} of {len(scores):,} rows lie within {audited}.")


def _check_caution(policy: SavedPolicy, decisions: np.ndarray) -> Check:
    """Each error that the policy caught in calibration was deferred or got several labels: a least share."""
    from scipy import stats

    name = "cases left to people"
    seen = policy.calibration
    caught = (seen.errors or 0) - (seen.failures or 0)
    if caught <= 0:
        return Check(name, "not run", "The policy caught no error in calibration, so no least share is known.")
    count = int(np.count_nonzero(decisions.sum(axis=1) > 1 if policy.kind == "sets" else decisions))
    what = "get more than one label" if policy.kind == "sets" else "are deferred"
    now = percent(count / len(decisions))
    found = f"{now} of these rows {what}, against at least {percent(caught / seen.n)} in calibration."
    if stats.hypergeom.cdf(count, seen.n + len(decisions), caught + count, len(decisions)) >= BY_CHANCE:
        return Check(name, "passed", found)
    advice = "Check that these are the same model's scores, in the same unit. If so, audit the policy on such cases."
    return Check(name, "failed", f"Only {found} {advice}")


def check_labels(rule: SetRule | DeferralRule, table: Table, labelled: np.ndarray, scores_are: str | None) -> Check:
    """Whether rows with a label differ from the others in the policy's decision, its answer or its confidence."""
    name = "missing labels"
    if labelled.all():
        return Check(name, "passed", "Every row has a label.")
    counted = f"{np.count_nonzero(~labelled):,} of {len(table):,} rows have no label"
    try:
        traits = _traits(rule, table, scores_are)
    except InputError:
        return Check(name, "not run", f"{counted}, and their scores cannot be read to compare them with the others.")
    p_values = {trait: _p_value(codes, labelled) for trait, codes in traits.items()}
    worst = min(p_values, key=p_values.__getitem__)
    if p_values[worst] * len(traits) >= BY_CHANCE:
        return Check(name, "passed", f"{counted}, and they look like the others.")
    detail = (
        f"{counted}, and they differ from the others in {worst}. So the rates here are not those of all cases, and "
        "may hide a change or fake one. Label every case, or a sample drawn at random."
    )
    return Check(name, "failed", detail)


def _traits(rule: SetRule | DeferralRule, table: Table, scores_are: str | None) -> dict[str, np.ndarray]:
    decisions = rule.decide(table, scores_are)
    confidence = rule.confidence(table, scores_are)
    fifths = np.quantile(confidence, [0.2, 0.4, 0.6, 0.8], method="lower")
    return {
        "what the policy decided": decisions.sum(axis=1) if decisions.ndim == 2 else decisions,
        "the classifier's answer": rule.answers(table, scores_are),
        "the classifier's confidence": np.searchsorted(fifths, confidence),
    }


def _p_value(values: np.ndarray, labelled: np.ndarray) -> float:
    from audits.inference.independence import independence_p_value

    kinds, codes = np.unique(values, return_inverse=True)
    counts = np.array([[np.bincount(codes[rows], minlength=len(kinds)) for rows in (labelled, ~labelled)]], float)
    return independence_p_value(counts, np.random.default_rng(0), BY_CHANCE / 3)
