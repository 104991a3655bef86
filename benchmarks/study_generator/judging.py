"""What an audit said of a simulated study, beside the truth."""

import numpy as np

from study_generator.flags import NEW_KINDS

ROUNDING = 1e-9


def holds(estimate, truth):
    return np.nan if estimate is None else float(estimate.low <= truth <= estimate.high)


def judge(study, audit):
    """What the audit said beside the truth. A mistake that this study gives no chance to make is NaN."""
    truth = study.truth
    change = audit.outcome_change
    withheld = [check.name for check in audit.withheld_by]
    has_new_kind = study.flags["target"] in NEW_KINDS
    if audit.verdict == "unidentified":
        withheld.append("(unidentified)")
    beneficial = float(audit.verdict == "beneficial")
    margin = study.arguments.get("margin")
    false_certificate = np.nan
    if margin is not None and truth.worst_between(-np.inf, np.inf) > margin:
        ranges = audit.certificate.ranges if audit.certificate else ()
        false_certificate = float(any(truth.worst_between(*ends) > margin for ends in ranges))
    combined = getattr(audit, "combined_change", None) if study.flags["outcome"] == "competing" else None
    # Where a policy both gives and takes treatment, a bias cancels in the whole change but not in these two groups.
    covered = {name: holds(getattr(audit, name), truth.groups.get(name)) for name in ("gained", "lost")}
    return {
        "verdict": audit.verdict,
        "withheld_by": np.nan if has_new_kind else "; ".join(withheld),
        "kind_missed": float(audit.verdict != "unidentified") if has_new_kind else np.nan,
        "truth": truth.change,
        "estimate": change.value,
        "low": change.low,
        "high": change.high,
        "covered": holds(change, truth.change),
        "true_before": truth.before,
        "before": audit.outcome_before.value,
        "before_covered": holds(audit.outcome_before, truth.before),
        "gained_covered": covered["gained"],
        "lost_covered": covered["lost"],
        "true_worsening": truth.worsening,
        "combined_covered": holds(combined, truth.worsening),
        "false_beneficial": beneficial if truth.worsening >= 0 else np.nan,
        "true_beneficial": beneficial if truth.worsening < 0 else np.nan,
        "false_certificate": false_certificate,
        "truth_error": truth.error / max((change.high - change.low) / 2, 1e-12),
    }


def judge_worth(study, audit):
    """The same for the lottery, further outcomes, the risk ratio, subgroups and people with no score."""
    truth = study.truth
    row = dict.fromkeys(["curve", "outcomes", "subgroup", "unscored"], np.nan)
    row |= {name: holds(getattr(audit, f"against_{name}"), true) for name, true in truth.against.items()}
    row["ratio"] = holds(audit.risk_ratio, truth.risk_ratio)
    if audit.lottery_curve is not None:
        # At either end the rows hold no choice, while the population has a few people beyond their scores.
        curve = audit.lottery_curve[audit.lottery_curve["share_treated"].between(ROUNDING, 1 - ROUNDING)]
        row["curve"] = float(within(curve, truth.lottery_curve(curve["threshold"])).all())
    if truth.also:
        others = [holds(audit.other_outcomes[name], true) for name, true in truth.other_outcomes.items()]
        row["outcomes"] = min(holds(audit.outcome_change, truth.change), *others)
    if audit.subgroups is not None:
        first = audit.subgroups[audit.subgroups["subgroup"] == "region 0"]
        row["subgroup"] = float(within(first, truth.change_among(truth.people.region == 0)).all())
    if study.flags["blanks"] in ("treated", "untreated") and truth.moved[truth.people.blank].any():
        row["unscored"] = holds(audit.unscored.outcome_change, truth.change_among(truth.people.blank))

    beats = np.nan if study.flags["rule"] == "plain trial" else float(audit.lottery_verdict == "beneficial")
    p_value = audit.heterogeneity and audit.heterogeneity.treatment_p_value
    return {f"{name}_covered": hit for name, hit in row.items()} | {
        "false_lottery": np.nan if truth.beats_lottery else beats,
        "true_lottery": beats if truth.beats_lottery else np.nan,
        "false_difference": np.nan if p_value is None or truth.loss.any() else float(p_value < 0.05),
    }


def within(table, truths):
    return (table["low"] - ROUNDING <= truths) & (truths <= table["high"] + ROUNDING)
