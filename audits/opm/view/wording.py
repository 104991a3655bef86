"""The units, the lines on accuracy and the table of figures that the views of trials and of logs share."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence

import pandas as pd

from audits.opm.estimation.accuracy import Calibration
from audits.opm.findings import Findings
from audits.opm.words import Words
from audits.outcomes.wording import TERMS, Scale
from scm.estimate import Estimate
from scm.opm.metrics import auc_reassures
from scm.report.numbers import decimals_for, fixed, in_points, percent, points, ranged

CHANGES = ["outcome_change", "low", "high"]
POLICY_TERMS = TERMS | {
    "bounds": "The least and the most that the data allow, where more data of the same kind would give no one number.",
    "dropout": "People whose outcome is not known, because it is missing or their follow-up ended early.",
    "face value": "Taking the data as they are, although a check suggests that they mislead.",
    "hazard": "The rate at which an event comes, among those who have not had it so far.",
    "horizon": "The time up to which events are counted. Later ones are not.",
    "Kaplan-Meier": "A way to estimate a chance by some time, when people were followed for different lengths of time.",
    "margin": "How much worse the average outcome may get before the policy counts as unsafe. You choose it.",
    "number needed": "How many people's treatment must change for one case more or fewer, on balance.",
    "standard deviation": "The typical distance of people's values from their mean. It puts all columns on one scale.",
    "target": "The people for whom the answer is wanted, who are not those of the study.",
    "unidentified": "These data cannot give one number, however many more rows like them there were.",
    "weighting": "Counting some people more than others, so that two groups become alike in what was recorded.",
}


def scale_of(audit: Findings) -> Scale:
    widths = [each.high - each.low for each in (audit.outcome_change, audit.outcome_before)]
    decimals = decimals_for(widths[0] or widths[1])
    words = Words.of(audit)
    numeric = audit.higher_is is not None
    return Scale(words.outcome, audit.good_outcome, numeric, audit.horizon, decimals, words.duration(audit.horizon))


def second_name(audit: Findings) -> str:
    words = Words.of(audit)
    if audit.aim.add_up:
        return f"the rate of {words.outcome} or a competing event{words.competing}"
    return f"the rate of competing events{words.competing}"


def worse_text(scale: Scale) -> str:
    """Which way is worse, such as "a higher rate of death"."""
    return f"a {'lower' if scale.good_outcome else 'higher'} {scale.measure.removeprefix('the ')}"


def auc_sentence(
    before: Estimate | None, after: Estimate | None, change: Estimate | None, verdict: str, harm: str = "the harm"
) -> str:
    """Whether watching AUC would have shown what the `verdict` says. It is empty where there is no AUC."""
    if before is None:
        return ""
    if after is None or change is None:
        return f"AUC is {fixed(before.value)} without the policy, and not known with it. It would not show harm anyway."
    if verdict == "unchanged":
        return f"AUC stays at {fixed(before.value)}."
    move = f"from {fixed(before.value)} to {fixed(after.value)}"
    if auc_reassures(after, change, verdict):
        despite = f"despite {harm}" if verdict == "harmful" else "yet harm cannot be excluded"
        return f"AUC would have reassured: it goes {move}, {despite}."
    if verdict == "harmful" and change.high >= 0:
        return f"AUC would not have shown {harm}: it goes {move}."
    if verdict == "harmful":
        return f"AUC falls {move}. That alone would not show harm, since it can also fall when a policy helps."
    return f"AUC goes {move}, which says nothing of benefit or harm."


def accuracy_lines(
    aucs: Sequence[Estimate | None], auc_change: Estimate | None, calibrations: Sequence[Calibration | None]
) -> list[str]:
    """AUC and calibration, each given before and after."""
    known = [each for each in calibrations if each is not None]
    if not known:
        return []
    change = "" if auc_change is None else f", a change of {ranged(auc_change, '+.3f')}"
    lines = [f"AUC: {ranged(aucs[0])} before, {ranged(aucs[1])} after{change}."]
    if known[0].gap is None:
        return [*lines, "Calibration does not apply, because the score is not a probability."]
    before, after = ("unknown" if each is None or each.gap is None else points(each.gap) for each in calibrations)
    return [*lines, f"Calibration, as observed minus predicted: {before} before, {after} after."]


def verdicts_shown(audit: Findings, table: pd.DataFrame, changes: Sequence[str]) -> pd.DataFrame:
    """A table with a verdict for each subgroup or threshold, in the reader's words and units."""
    words = Words.of(audit)
    if "also_harmed" in table and table["also_harmed"].any():
        outcomes = [", ".join(map(audit.naming, each.split(", "))) for each in table["also_harmed"]]
        table = table.assign(also_harmed=outcomes)
    else:
        table = table.drop(columns="also_harmed", errors="ignore")
    shown = scale_of(audit).table(table, changes, ["share_treated"] if "share_treated" in table else [])
    headings = {"n": "people", "n changed": "treatment changes", "n missing": "no outcome", "also harmed": "also worse"}
    if not words.are_plain:
        headings["share treated"] = f"share with {words.treated}"
    return shown.rename(columns=headings | {"net benefit": "net benefit (points)"})


def figures_shown(figures: pd.DataFrame, scale: Scale, labels: Mapping[str, str]) -> pd.DataFrame:
    """A result's `to_frame()`, with each row in the unit of the page, and under its entry in `labels` if it has one."""
    rows = []
    for name, *values in figures.itertuples(index=False):
        label = labels.get(name) or name.replace("_", " ").replace("auc", "AUC")
        is_change = name.endswith("change") or name.startswith(("gained", "lost", "calibration", "against", "rest"))
        if name.startswith("auc"):
            cells = [fixed(value, "+.3f" if is_change else ".3f") for value in values]
        elif scale.numeric:
            cells = [fixed(value, f"{'+' if is_change else ''}.{scale.decimals}f") for value in values]
        elif is_change:
            label += " (points)"
            cells = [in_points(value) for value in values]
        else:
            cells = [percent(value, 2) for value in values]
        rows.append([label, *("-" if math.isnan(value) else cell for value, cell in zip(values, cells, strict=True))])
    return pd.DataFrame(rows, columns=figures.columns)


def figures_note(scale: Scale, figures: pd.DataFrame) -> str:
    """What the table of all figures holds."""
    note = f"The outcome is {scale.name}. Low and high are the ends of each interval."
    if figures["estimate"].isna().any():
        note += " With no estimate, they are bounds."
    if figures["figure"].str.startswith("calibration_gap").any():
        note += (
            " The calibration gap is observed minus predicted, and the error is its mean size in bands of the score."
        )
    return note
