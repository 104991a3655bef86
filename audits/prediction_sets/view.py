"""What the prediction-set audit says."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from audits.answers.unaided import UnaidedData
from audits.checks import no_promise
from audits.inference.certificates import Certificate
from audits.prediction_sets.evaluation import SetEvaluation
from audits.prediction_sets.plots import coverage_and_size, harm_against_threshold, harm_by_group
from audits.prediction_sets.result import SetAudit
from scm.prediction_sets.predictors import APS, SAPS, Nonconformity, ScoreThreshold, SetPredictor, TopK
from scm.prediction_sets.view import HARM_MEANS, UNAIDED
from scm.report import Block, Brief, Plot, Report, Section, Tone, readable
from scm.report.numbers import banded, ends, percent, ranged, rounded_up, share_text
from scm.report.parts import Origin
from scm.result import view_of

TERMS = {
    "coverage": "The share of sets that hold the true label.",
    "bounds on accuracy": "The least and the most that fit the unaided answers. More cases would not narrow them.",
    "narrowed set": "A set that holds the true label and some other labels, but not all of them.",
}
_VIOLATIONS = {
    "counterfactual": "the share of people who are right alone but go wrong with a narrowed set",
    "interventional": "the fall in the chance of a right answer with a narrowed set",
}
_RULES: dict[type[SetPredictor], str] = {
    ScoreThreshold: "its score is at least 1 \N{MINUS SIGN} threshold",
    TopK: "its rank is at most the threshold",
    APS: "the scores from the top down to its own sum to at most the threshold",
    Nonconformity: "its nonconformity score is at most the threshold",
}
_CLEAR_GAIN = 0.03
"""Sets whose lower bound adds less than this to people's accuracy are called a help only if their interval shows it."""


@view_of.register(SetAudit)
def sets_view(audit: SetAudit) -> Report:
    data = audit.curves.data
    threshold = None if audit.best_threshold is None else _threshold_text(audit, audit.best_threshold)
    tone, next_step = _advice(audit, threshold)
    basis = f"{audit.target.assume.capitalize()} monotonicity."
    if audit.certificate:
        basis += f" {audit.guarantee}"
    brief = Brief(harm=HARM_MEANS, compared_with=UNAIDED, rests_on=basis, next_step=next_step)
    trade_off = Plot(
        audit.plot,
        "Each point of the line is a threshold. Accuracy is predicted from the unaided answers, which only bound it. "
        "It is not measured, and not guaranteed.",
    )
    sections = [Section("Accuracy against harm", [trade_off], page_only=True)]
    asked = audit.at(bounds=True)
    if len(asked):
        sections.append(Section("The thresholds that you asked about", [_threshold_table(asked, audit)]))
    if audit.all_groups is not None:
        sections.append(Section("Subgroups", _subgroups(audit, audit.all_groups)))
    sections.append(Section("Along the threshold", _along_the_threshold(audit), page_only=True))
    if audit.best is not None and not audit.withheld_by:
        sections.append(Section("If the assumption fails", [_sensitivity(audit, audit.best)]))
        sections.append(Section("", partial(_tolerance_table, audit), page_only=True))
    sections.append(Section("The data", [_data_line(audit)]))
    return Report(
        "Would prediction sets harm?",
        _answer(audit, threshold),
        sections,
        tone,
        audit.warnings,
        brief=brief,
        assumptions=audit.assumptions,
        notes=data.notes,
        terms=TERMS,
        origin=Origin(seed=audit.curves.seed),
    )


def _answer(audit: SetAudit, threshold: str | None) -> str:
    certificate = audit.certificate
    best = audit.best
    if audit.withheld_by:
        harm = percent(audit.curves.at(audit.curves.span[0])["harm_lower"][0])
        smallest = f"As these data stand, the smallest sets harm at least {harm} of cases."
        return f"They may. {audit.guarantee} {smallest}\n{_rule(audit.curves.predictor)}"
    if best is None:
        return f"They may. {certificate!r}\n{_rule(audit.curves.predictor)}"
    opening = f"Thresholds from {certificate.range_text()} harm {certificate.limit_text}."
    if not _helps(audit):
        opening += " But none of them clearly helps."
    column = audit.target.column
    harm = _with_band(best, column)
    if audit.target.assume == "interventional":
        harm = f"at most {harm}"
    return (
        f"{opening}\n"
        f"The most accurate certified threshold is {threshold}, with {best['set_size']:.2f} labels per set. It harms "
        f"{harm} of cases. People's predicted accuracy is {_with_band(best, 'accuracy')}, against "
        f"{percent(audit.human_accuracy)} alone.{_bounded(best['accuracy_lower'], best['accuracy_upper'])}\n"
        f"{_rule(audit.curves.predictor)}"
    )


def _bounded(lower: float, upper: float) -> str:
    if percent(lower) == percent(upper):
        return ""
    return f" That accuracy is only bounded by the answers, from {percent(lower)} to {percent(upper)}."


def _with_band(row: Mapping[str, float], name: str) -> str:
    return banded(row[name], row[f"{name}_low"], row[f"{name}_high"])


def _rule(predictor: SetPredictor) -> str:
    rule = _RULES.get(type(predictor), f"its nonconformity under {type(predictor).__name__} is at most the threshold")
    if type(predictor) is SAPS:
        rule = (
            f"the top score plus {predictor.weight:g} times (its rank \N{MINUS SIGN} 2 + a random number from 0 to 1) "
            "is at most the threshold"
        )
    if predictor == APS(randomised=True):
        rule = "the scores above it and a random part of its own sum to at most the threshold"
    return f"The rule: include a label when {rule}. The top label is always included."


def _helps(audit: SetAudit) -> bool:
    if audit.best is None:
        return False
    gain = audit.best["accuracy_lower"] - audit.human_accuracy
    return gain >= _CLEAR_GAIN or audit.best["accuracy_low"] > audit.human_accuracy


def _may_help(audit: SetAudit) -> bool:
    """Whether a clear gain is predicted, which the bounds on accuracy leave open."""
    return audit.best is not None and audit.best["accuracy"] - audit.human_accuracy >= _CLEAR_GAIN


def _split_finds_more(audit: SetAudit) -> bool:
    """It can, in a narrow valley between unsafe thresholds."""
    if not audit.target.is_summed:
        return False
    low = replace(audit.target, method="split").certify(audit.curves).low
    return low is not None and low not in audit.certificate


def _advice(audit: SetAudit, threshold: str | None) -> tuple[Tone, str]:
    data = audit.curves.data
    needed = audit.certificate.instances_needed
    everyone = audit.all_groups
    if audit.withheld_by:
        return "caution", "Mend the data as the warnings say."
    if needed:
        return "caution", f"Collect at least {needed:,} cases. Until then, show all labels, which harms nobody."
    if data.at_chance:
        return "caution", "Check the data before anything else, as the warning says."
    if not _helps(audit) and _may_help(audit):
        return "caution", f"Measure accuracy at the threshold {threshold} in a pilot. These answers only bound it."
    if not _helps(audit):
        advice = "Show all labels, which harms nobody. To gain more, improve the classifier or allow more harm."
        if _split_finds_more(audit):
            advice += (
                ' The paper\'s `method="split"` certifies smaller sets here; for its guarantee, confirm on new cases.'
            )
        return "bad", advice
    if everyone is not None and audit.best_threshold is not None and audit.best_threshold not in everyone:
        if everyone:
            return "caution", f"To protect every subgroup, choose a threshold from {everyone.range_text()}."
        return "caution", f"The threshold {threshold} is safe overall, but none is certified for every subgroup."
    if data.panel.too_few:
        return "caution", f"Use the threshold {threshold}, and collect more people's answers to learn its accuracy."
    return "good", f"If that much harm is acceptable, use the threshold {threshold}, and measure accuracy in a pilot."


def _threshold_text(audit: SetAudit, threshold: float) -> str:
    """In as few digits as give the same sets, and stay certified."""
    assert audit.certificate.high is not None
    uncertified = float(np.nextafter(audit.certificate.high, np.inf))
    return rounded_up(threshold, min(audit.curves.entries.next_after(threshold), uncertified))


def _sizes(data: UnaidedData) -> str:
    people = "" if data.people is None else f" by {data.panel.n_people:,} people"
    return f"{len(data):,} cases, {len(data.classes):,} classes, {len(data.answers):,} unaided answers{people}."


def _data_line(audit: SetAudit) -> str:
    data = audit.curves.data
    sentences = [
        _sizes(data),
        f"Accuracy alone: people {percent(audit.human_accuracy)}, classifier {percent(audit.classifier_accuracy)}.",
    ]
    if aside := len(data) - audit.certificate.n:
        sentences.append(f"{aside:,} cases were used for tuning, and do not calibrate.")
    if audit.target.assume == "interventional" and not audit.target.is_summed:
        sentences.append(f"{share_text(audit.target.split)} of alpha is for a label left out.")
    if (audit.curves.severity != 1).any():
        sentences.append("Harm is weighted by severity.")
    if audit.curves.estimator == "mnl":
        sentences.append("Accuracy is from the paper's two strata of multinomial logits, which tends to be too high.")
    return " ".join(sentences)


def _sensitivity(audit: SetAudit, best: Mapping[str, float]) -> str:
    if best["tolerated_violation"] >= 1:
        return "No violation of the assumption could take harm at the most accurate threshold over the limit."
    text = (
        f"The most accurate threshold loses its certificate if {_VIOLATIONS[audit.target.assume]} exceeds "
        f"{percent(best['tolerated_violation'], 2)}."
    )
    if audit.target.assume == "counterfactual":
        text += f" Under interventional monotonicity alone, its harm could reach {percent(best['harm_upper'])}."
    return text


def _threshold_table(frame: pd.DataFrame, audit: SetAudit, *more: str) -> pd.DataFrame:
    harms = list(dict.fromkeys(["harm_lower", "harm_upper", audit.target.column]))
    shares = ["coverage", "accuracy", *harms, *more]
    table = frame[["threshold", "certified", "set_size", *shares]].assign(
        threshold=[f"{each:.10g}" for each in frame["threshold"]],
        set_size=[f"{each:.2f}" for each in frame["set_size"]],
    )
    bounds = zip(frame["accuracy_lower"], frame["accuracy_upper"], strict=True)
    table.insert(5, "accuracy_bounds", [ends(*each) for each in bounds])
    return readable(table, shares=shares)


def _tolerance_table(audit: SetAudit) -> list[Block]:
    traced = audit.to_frame().query("certified")["threshold"].to_numpy()
    thresholds = np.quantile(traced, np.linspace(0, 1, 7), method="nearest")
    shorter = thresholds.round(6)
    rows = audit.at(np.unique(np.where(audit.certificate.covers(shorter), shorter, thresholds)), bounds=True)
    table = _threshold_table(rows, audit, "tolerated_violation").drop(columns="certified")
    meaning = (
        "Other thresholds have more or less room. Each keeps its certificate while "
        f"{_VIOLATIONS[audit.target.assume]} stays under the figure in the last column."
    )
    return [meaning, table]


def _subgroups(audit: SetAudit, everyone: Certificate) -> list[Block]:
    frame = audit.groups()
    column = audit.target.column
    ranges = []
    for each in audit.group_certificates.values():
        ranges.append(f"none (needs {each.instances_needed:,} cases)" if each.instances_needed else each.range_text())
    names = {"group": "group", "n_instances": "cases", column: "harm", f"{column}_low": "low", f"{column}_high": "high"}
    table = frame[list(names)].rename(columns=names)
    shared = audit.guarantee
    if not audit.withheld_by:
        table = table.assign(certified_thresholds=ranges)
        shared = f"Thresholds that hold in every subgroup: {everyone.range_text()}. {everyone.reason or ''}".strip()
    picture_size = (8, 1.4 + 0.25 * min(len(table), 30))
    return [
        shared,
        f"Each subgroup, with its harm and 95% interval at the threshold {frame['threshold'][0]:.8g}:",
        readable(table, shares=["harm", "low", "high"]),
        Plot(partial(harm_by_group, audit), "Harm in each subgroup, with 95% intervals.", picture_size),
    ]


def _along_the_threshold(audit: SetAudit) -> list[Block]:
    harm = Plot(
        partial(harm_against_threshold, audit),
        "Under counterfactual monotonicity, harm is the lower curve. Under interventional monotonicity, it lies "
        "between the two. The shading gives 95% intervals, for one threshold at a time.",
        (9, 4.2),
    )
    caption = "A higher threshold gives larger sets. Certified thresholds are green."
    return [harm, Plot(partial(coverage_and_size, audit), caption, (9, 3.2), (1, 2))]


@view_of.register(SetEvaluation)
def evaluation_view(found: SetEvaluation) -> Report:
    answer = (
        f"These sets harm {ranged(found.harm_lower, '.1%')} of cases under counterfactual monotonicity, and at most "
        f"{ranged(found.harm_upper, '.1%')} under interventional monotonicity.\n"
        f"People's predicted accuracy is {ranged(found.accuracy, '.1%')} with them, against "
        f"{percent(found.human_accuracy.value)} alone.{_bounded(*found.accuracy_bounds)} Each bracket is a "
        f"{share_text(found.accuracy.level)} interval."
    )
    if found.withheld_by:
        answer = f"{no_promise(found.withheld_by)} These figures take the data as they stand.\n{answer}"
    tone: Tone = "neutral"
    next_step = "Weigh that harm against the change in accuracy. For a guarantee, audit a threshold instead."
    if found.accuracy.high < found.human_accuracy.value:
        tone = "bad"
        next_step = "Do not use these sets: people are predicted to do worse with them than alone."
    brief = Brief(
        harm=HARM_MEANS,
        compared_with=UNAIDED,
        rests_on="Unaided answers only, and either kind of monotonicity. These are estimates, not a certificate.",
        next_step=next_step,
    )
    about = (
        f"{_sizes(found.data)} The sets have {found.set_size:.2f} labels on average, and a coverage of "
        f"{percent(found.coverage.value)}. {percent(found.borrowed)} of cases have no answer in a narrowed set, and "
        "take their predicted accuracy from similar cases."
    )
    sections = [
        Section("Accuracy and harm", [Plot(found.plot, "With their intervals.", (8, 2.8))], page_only=True),
        Section("The data", [about]),
    ]
    return Report(
        "How much would these prediction sets harm?",
        answer,
        sections,
        tone,
        found.warnings,
        brief=brief,
        assumptions=found.assumptions,
        notes=found.data.notes,
        terms=TERMS,
    )
