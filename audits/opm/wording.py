"""The trial audit in plain words."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any

import pandas as pd

from audits.inference import rates
from scm.estimate import Estimate
from scm.report import text_table

if TYPE_CHECKING:
    from audits.opm.result import OPMAudit

IMBALANCE = 4
"""Standard errors of imbalance beyond which randomisation is doubted."""


def points(change: Estimate) -> str:
    """A change in a rate, in percentage points, with its interval."""
    digits = 1 if change.high - change.low > 0.03 else 2 if change.high - change.low > 0.002 else 4
    value, low, high = (f"{100 * each:+.{digits}f}" for each in (change.value, change.low, change.high))
    size = "an unknown amount" if math.isnan(change.value) else f"{value} points"
    return f"{size} ({change.level * 100:g}%: {low} to {high})"


def ranged(estimate: Estimate | None, style: str = ".3f") -> str:
    if estimate is None or math.isnan(estimate.value):
        return "unknown"
    return f"{estimate.value:{style}} ({estimate.low:{style}} to {estimate.high:{style}})"


def figure_table(figures: dict[str, Estimate | None]) -> pd.DataFrame:
    rows = [(name, each.value, each.low, each.high) for name, each in figures.items() if each is not None]
    return pd.DataFrame(rows, columns=["figure", "estimate", "low", "high"])


def calibration_figures(audit: Any) -> dict[str, Estimate | None]:
    return {
        f"calibration_{what}_{when}": getattr(getattr(audit, f"calibration_{when}"), what, None)
        for what in ("gap", "error")
        for when in ("before", "after")
    }


def accuracy(audit: Any) -> list[str]:
    """AUC and calibration before and after, for a trial or for logs."""
    lines = [f"AUC: {ranged(audit.auc_before)} before, {ranged(audit.auc_after)} after."]
    before, after = (getattr(each, "gap", None) for each in (audit.calibration_before, audit.calibration_after))
    if before is None:
        return [*lines, "Calibration does not apply: the score is not a probability."]
    return [
        *lines,
        f"Calibration, observed minus predicted: {ranged(before, '+.3f')} before, {ranged(after, '+.3f')} after.",
    ]


def rate_of(audit: Any) -> str:
    return f"the rate of {audit.outcome} ({'good' if audit.good_outcome else 'bad'})"


def answer(audit: OPMAudit) -> str:
    if audit.verdict == "unchanged":
        return "Unchanged: the new policy gives everyone in this trial the treatment that they had before."
    tail = " Neither harm nor benefit can be excluded." if audit.verdict == "inconclusive" else ""
    change = points(audit.outcome_change)
    return f"{audit.verdict.capitalize()}: over everyone, the policy changes {rate_of(audit)} by {change}.{tail}"


def findings(audit: OPMAudit) -> list[str]:
    was = {"all": "everyone was treated", "none": "nobody was treated"}.get(audit.historic, f"{audit.historic} decided")
    threshold = repr(audit.threshold) if audit.score else f"{audit.threshold:.4g}"
    lines = [
        f"Policy: treat when {audit.score or 'the predicted risk'} {'>' if audit.treat == 'above' else '<='} "
        f"{threshold}, which is {audit.share_treated:.1%} of people. Before, {was}."
    ]
    if audit.changed_group_change is not None:
        lines.append(
            f"Treatment changes for {audit.n_changed:,} of {audit.n:,} people. Among them the rate changes by "
            f"{points(audit.changed_group_change)}."
        )
    harmed, missing, worst = audit.individuals_harmed, audit.missing, audit.missing.worst_case
    lines += accuracy(audit)
    lines.append(
        f"Individuals harmed, who would have had the good outcome without the policy: between {harmed.low:.1%} and "
        f"{harmed.high:.1%} of everyone."
    )
    if missing.treated or missing.untreated:
        lines.append(
            f"No outcome: {missing.treated:,} treated and {missing.untreated:,} untreated rows. Whatever became of "
            f"them, the change lies between {100 * worst.low:+.2f} and {100 * worst.high:+.2f} points."
        )
    return lines


def warnings(audit: OPMAudit) -> list[str]:
    found, worst = [], audit.missing.worst_case
    if audit.imbalance[0] > IMBALANCE:
        found.append(
            f"The share treated does not fit {audit.propensity}, which must be each person's chance of treatment. "
            "If it is something else, every figure here is wrong."
        )
    elif audit.imbalance[1] > IMBALANCE:
        found.append(
            "The arms differ in their scores by more than chance explains. If the chance of treatment differed between "
            "people, give it with --propensity. If treatment was not randomised, do not trust the verdict."
        )
    if audit.auc_reassures:
        harm = "the policy is harmful" if audit.verdict == "harmful" else "harm cannot be excluded"
        found.append(f"AUC would have reassured: it changes by {ranged(audit.auc_change, '+.3f')}, yet {harm}.")
    if audit.verdict == "beneficial" and audit.auc_change is not None and audit.auc_change.high < 0:
        found.append("AUC falls because the policy works. Do not read the fall as a failing model.")
    if audit.verdict in ("harmful", "beneficial") and worst.low <= 0 <= worst.high:
        found.append("The verdict needs outcomes to be missing at random: the rows without one could overturn it.")
    if audit.subgroups is not None and len(harmed := audit.subgroups.query("verdict == 'harmful'")):
        found.append(f"The policy is harmful where {audit.by} is {', '.join(harmed['subgroup'])}.")
    arms = [each for each in (audit.changed_group_before, audit.changed_group_after) if each is not None]
    if any(each.n == 0 for each in arms):
        found.append("One arm has no outcome from anyone whose treatment changes, so the change can only be bounded.")
    elif any(map(rates.is_thin, arms)):
        found.append(
            f"Among those whose treatment changes, an arm has fewer than {rates.FEW_EVENTS} people with one of the "
            "outcomes. The intervals allow for that, but the estimates are rough."
        )
    if audit.share_asked is not None and abs(audit.share_asked - audit.share_treated) > max(1 / audit.n, 0.001):
        found.append(
            f"Scores are tied, so the policy treats {audit.share_treated:.1%} of people, the nearest it can come to "
            f"the {audit.share_asked:.1%} asked for."
        )
    if audit.auc_before is not None and audit.features and audit.auc_before.low <= 0.5:
        found.append(
            "The fitted model is not clearly better than chance. Whom it treats is then largely an accident of the "
            "fit, and the intervals may be too narrow."
        )
    elif audit.auc_before is not None and audit.auc_before.high < 0.5:
        found.append(
            f"AUC is below 0.5: higher scores go with {audit.outcome} = 0. Check that --treat means what you want."
        )
    return found


def assumptions(audit: OPMAudit) -> list[str]:
    chance = f"the chances in {audit.propensity}" if audit.propensity else "the same chance for everyone"
    model = (
        f"The score is a logistic model of {', '.join(audit.features)}, cross-fitted on the historic arm. They must "
        "all have been known before treatment."
        if audit.features
        else "The score was known before treatment, and was not fitted on these outcomes."
    )
    lost = (
        ["Outcomes are missing at random within each arm."] if audit.missing.treated + audit.missing.untreated else []
    )
    return [
        f"Treatment was randomised person by person, with {chance} ({audit.n_treated:,} of {audit.n:,} treated).",
        model,
        "The policy was chosen before seeing these results, will be followed, and will meet people like these.",
        *lost,
    ]


def summary(audit: OPMAudit) -> str:
    parts = [answer(audit), *(f"Warning: {each}" for each in audit.warnings), "", *findings(audit)]
    if audit.subgroups is not None:
        parts += ["", f"By {audit.by} (verdicts allow for the number of subgroups):", text_table(audit.subgroups)]
    return "\n".join([*parts, "", "Assumes: " + " ".join(assumptions(audit))])
