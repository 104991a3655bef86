"""What the prediction-set audit says."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

import numpy as np
import pandas as pd

from audits.answers.sentences import data_sizes
from audits.answers.words import Words
from audits.checks import no_promise
from audits.inference.certificates import Certificate
from audits.prediction_sets.evaluation import SetEvaluation
from audits.prediction_sets.opening import (
    Opening,
    harm_means,
    lacking_the_label,
    only_bounded,
    unaided,
    violation_text,
    weighting,
)
from audits.prediction_sets.plots import HARM_CURVES, coverage_and_size, harm_against_threshold, harm_by_group, words_of
from audits.prediction_sets.result import SetAudit
from audits.prediction_sets.rule import cut_offs, has_cut_off, threshold_text
from scm.errors import listing
from scm.report import Block, Brief, Plot, Report, Section, Tone
from scm.report.numbers import ends, percent, ranged, share_text, span, typed
from scm.report.parts import Origin
from scm.result import view_of

TERMS = {
    "threshold": "The setting that decides how many labels are shown. A higher one shows more.",
    "cut-off": "The least score with which a label is shown. It is 1 minus the threshold.",
    "coverage": "The share of sets that hold the true label.",
    "bounds on accuracy": "The least and the most that fit the unaided answers. More cases would not narrow them.",
    "narrowed set": "A set that holds the true label and some other labels, but not all of them.",
    "certificate": "The promise that a threshold keeps harm within the limit.",
    "predicted accuracy": "The share of right answers with the sets, worked out from unaided answers and not measured.",
    "softmax": "The usual way to turn a classifier's raw outputs for one case into probabilities that sum to 1.",
    "nonconformity": "A score of how badly a label fits a case. The likeliest label has the lowest.",
    "severity": "How many times a miss counts, according to its true label.",
    "tolerated violation": "How far the assumption may fail before the threshold loses its certificate.",
    "lower bound on harm": "The harm from sets that lack the true label. It needs no monotonicity.",
    "upper bound on harm": "The most harm that interventional monotonicity allows.",
    "leave-one-out": "Judging each answer by the other answers to the same case.",
}
_VIOLATIONS = {
    "counterfactual": "the share who go wrong with a narrowed set, among those who are right alone and are shown one",
    "interventional": "the fall in the chance of a right answer with a narrowed set",
}
_TOLERANCES_SHOWN = 7


@view_of.register(SetAudit)
def sets_view(audit: SetAudit) -> Report:
    words = words_of(audit)
    opening = Opening(audit, words)
    sections = [Section("Accuracy against harm", partial(_trade_off, audit), page_only=True)]
    asked = [typed(each) for each in audit.at()["threshold"]]
    if asked:
        sections.append(Section("The thresholds that you asked about", [_threshold_table(audit, asked)]))
    if audit.all_groups is not None:
        sections.append(Section(f"Subgroups{_by(words)}", _subgroups(opening, audit.all_groups)))
    if opening.threshold is not None:
        sections.append(Section("What is promised", [audit.guarantee]))
        sections.append(Section("If the assumption fails", [_sensitivity(opening)]))
        sections.append(Section("", partial(_tolerance_table, audit, opening.threshold), page_only=True))
    sections.append(Section("Along the threshold", partial(_along_the_threshold, audit), page_only=True))
    sections.append(Section("The data", [_data_line(audit, words)]))
    return Report(
        "Would prediction sets harm?",
        opening.answer(),
        sections,
        opening.advice[0],
        audit.warnings,
        brief=opening.brief(),
        assumptions=audit.assumptions,
        notes=audit.curves.data.notes,
        terms=TERMS | words.terms(),
        origin=Origin(seed=audit.curves.seed),
        for_analyst=opening.for_analyst(),
    )


def _by(words: Words) -> str:
    column = words.column("by")
    return "" if column is None else f" by {column}"


def _trade_off(audit: SetAudit) -> list[Block]:
    if not audit.to_frame()[audit.target.column].any():
        return []
    caption = (
        "Each point of the line is a threshold. Accuracy is predicted from the unaided answers, which only bound it. "
        "It is not measured, and not guaranteed."
    )
    return [Plot(audit.plot, caption)]


def _data_line(audit: SetAudit, words: Words) -> str:
    curves = audit.curves
    data = curves.data
    alone = f"{words.people} {percent(audit.human_accuracy)}, classifier {percent(audit.classifier_accuracy)}"
    sentences = [words.labels(), f"Accuracy alone: {alone}."]
    if aside := len(data) - audit.certificate.n:
        sentences.append(f"{words.count_cases(aside)} were used for tuning, and do not calibrate.")
    if audit.target.assume == "interventional" and not audit.target.is_summed:
        sentences.append(f"{share_text(audit.target.split)} of the limit is for a label left out.")
    sentences += _severities(words, curves.severity.tolist())
    if curves.estimator == "mnl":
        sentences.append("Accuracy is predicted by the paper's own model of choice, which tends to be too high.")
    return " ".join(sentences)


def _severities(words: Words, severity: Sequence[float]) -> list[str]:
    """A sentence that lists the weights, if any is not 1."""
    weights = zip(words.classes, severity, strict=False)
    weighted = [f"{typed(weight)} for {words.label(name)}" for name, weight in weights if weight != 1]
    return [f"Harm is weighted by severity, which is {listing(weighted)}, and otherwise 1."] if weighted else []


def _sensitivity(opening: Opening) -> str:
    audit = opening.audit
    best = opening.best
    assert best is not None
    tolerated = best["tolerated_violation"]
    text = "No violation of the assumption could take harm at the most accurate threshold over the limit."
    if tolerated < 1:
        text = (
            f"The threshold {opening.threshold} tolerates a violation of {violation_text(audit, tolerated)}, which is "
            f"{_VIOLATIONS[audit.target.assume]}. More may use up the room that is left under the limit, and "
            "little is left next to a threshold that is not certified."
        )
        if audit.target.assume == "counterfactual":
            text += f" Under interventional monotonicity alone, its harm could reach {percent(best['harm_upper'])}."
    return text


def _threshold_table(audit: SetAudit, thresholds: Sequence[str], *, tolerance: bool = False) -> pd.DataFrame:
    """A row for each threshold, whose figures are those of the very number that is printed."""
    frame = audit.at([float(each) for each in thresholds], bounds=True)
    table: dict[str, object] = {"threshold": thresholds}
    if has_cut_off(audit.curves):
        table["cut-off"] = cut_offs(audit.curves, thresholds)
    if not tolerance:
        table["certified"] = frame["certified"]
    table["labels per set"] = [f"{each:.2f}" for each in frame["set_size"]]
    table["coverage"] = frame["coverage"].map(percent)
    table["predicted accuracy"] = frame["accuracy"].map(percent)
    table["bounds on accuracy"] = list(map(span, frame["accuracy_lower"], frame["accuracy_upper"]))
    if audit.target.assume == "counterfactual":
        harms = {"harm": "harm_lower", HARM_CURVES["harm_upper"][0]: "harm_upper"}
    else:
        harms = {HARM_CURVES[column][0]: column for column in ("harm_lower", audit.target.column)}
    table |= {heading: frame[column].map(percent) for heading, column in harms.items()}
    if tolerance:
        violations = frame["tolerated_violation"]
        table["tolerated violation"] = ["any" if each >= 1 else violation_text(audit, each) for each in violations]
    return pd.DataFrame(table)


def _tolerance_table(audit: SetAudit, best: str) -> list[Block]:
    traced = audit.to_frame().query("certified")["threshold"].to_numpy()
    spread = np.quantile(traced, np.linspace(0, 1, _TOLERANCES_SHOWN), method="nearest")
    texts = {threshold_text(audit.curves, audit.certificate, each) for each in np.unique(spread)}
    if texts <= {best}:
        return []
    table = _threshold_table(audit, sorted({best, *texts}, key=float), tolerance=True)
    return ["Each certified threshold keeps its certificate up to the violation in the last column.", table]


def _subgroups(opening: Opening, everyone: Certificate) -> list[Block]:
    audit = opening.audit
    words = opening.words
    frame = audit.groups()
    column = audit.target.column
    harm = "harm" if audit.target.assume == "counterfactual" else HARM_CURVES[column][0]
    table = {
        f"number of {words.cases}": [f"{each:,}" for each in frame["n_instances"]],
        harm: list(map(percent, frame[column])),
        "95% interval": list(map(ends, frame[f"{column}_low"], frame[f"{column}_high"])),
    }
    shared = audit.guarantee
    if not audit.withheld_by:
        table["certified thresholds"] = [
            f"none (needs {words.count_cases(each.instances_needed)})" if each.instances_needed else each.range_text()
            for each in audit.group_certificates.values()
        ]
        holding = "none, apart from full sets" if everyone.ranges and not everyone else everyone.range_text()
        shared = f"Thresholds that hold in every subgroup: {holding}. {everyone.reason or ''}".strip()
    threshold = opening.threshold or typed(frame["threshold"][0])
    shown = pd.DataFrame(table)
    shown.insert(0, words.column("by") or "group", list(map(words.group, frame["group"])), allow_duplicates=True)
    blocks: list[Block] = [shared, f"Each subgroup, with its harm at the threshold {threshold}:", shown]
    if len(frame) > 1:
        caption = f"Harm in each subgroup at the threshold {threshold}, with 95% intervals."
        blocks.append(Plot(partial(harm_by_group, audit), caption, (8, 1.4 + 0.25 * min(len(frame), 30))))
    return blocks


def _along_the_threshold(audit: SetAudit) -> list[Block]:
    frame = audit.to_frame()
    blocks: list[Block] = []
    if frame[["harm_upper", audit.target.column]].to_numpy().any():
        caption = (
            "Under counterfactual monotonicity, harm is the lower curve. Under interventional monotonicity, it lies "
            "between the two. The shading around each gives 95% intervals, for one threshold at a time."
        )
        blocks.append(Plot(partial(harm_against_threshold, audit), caption, (9, 4.2)))
    caption = "A higher threshold gives larger sets. The shading around coverage gives its 95% interval."
    if audit.certificate and not audit.withheld_by:
        caption += " The black line is the most accurate certified threshold."
        if any(low < high for low, high in audit.certificate.ranges):
            caption += " Certified ranges are green."
    return [*blocks, Plot(partial(coverage_and_size, audit), caption, (9, 3.2), (1, 2))]


@view_of.register(SetEvaluation)
def evaluation_view(found: SetEvaluation) -> Report:
    words = words_of(found)
    cases = words.cases + weighting(found.severity)
    answer = (
        f"These sets harm {ranged(found.harm_lower, '.1%')} of {cases} under counterfactual monotonicity, and at "
        f"most {ranged(found.harm_upper, '.1%')} under interventional monotonicity.\n"
        f"Predicted accuracy is {ranged(found.accuracy, '.1%')} with them, against "
        f"{percent(found.human_accuracy.value)} alone. Each bracket is a {share_text(found.accuracy.level)} interval."
    )
    if found.withheld_by:
        answer = f"{no_promise(found.withheld_by)} These figures take the data as they stand.\n{answer}"
    tone: Tone = "neutral"
    next_step = "Weigh that harm against the change in accuracy. For a guarantee, audit a threshold instead."
    if found.accuracy.high < found.human_accuracy.value:
        tone = "bad"
        next_step = f"Do not use these sets: {words.people} are predicted to do worse with them than alone."
    brief = Brief(
        tested=(
            f"Each {words.person} must choose from the set that was given for the {words.case}. That is "
            f"{found.set_size:.2f} of the {len(found.data.classes):,} labels on average."
        ),
        compared_with=unaided(words),
        who=_harmed_by_given_sets(found, words),
        harm=harm_means(words, found.severity),
        accuracy=f"It cannot show the harm, since it nets gains against losses.{only_bounded(*found.accuracy_bounds)}",
        data=data_sizes(found.data, words),
        rests_on="Unaided answers only, and either kind of monotonicity. These are estimates, not a certificate.",
        next_step=next_step,
    )
    about = (
        f"{words.labels()} The sets have a coverage of {percent(found.coverage.value)}. {percent(found.borrowed)} of "
        f"{words.cases} have no answer in a narrowed set, and take their predicted accuracy from similar ones."
    )
    about = " ".join([about, *_severities(words, found.severity)])
    picture = Plot(found.plot, f"The black lines are {share_text(found.accuracy.level)} intervals.", (8, 2.8))
    return Report(
        "How much would these prediction sets harm?",
        answer,
        [Section("Accuracy and harm", [picture], page_only=True), Section("The data", [about])],
        tone,
        found.warnings,
        brief=brief,
        assumptions=found.assumptions,
        notes=found.data.notes,
        terms=TERMS | words.terms(),
        for_analyst=words.unused("id", "label", "prediction", "person"),
    )


def _harmed_by_given_sets(found: SetEvaluation, words: Words) -> str:
    n = len(found.data)
    left_out = round((1 - found.coverage.value) * n)
    if found.empty == "unaided":
        left_out -= found.n_empty
    who = lacking_the_label(words, left_out, n)
    if not left_out:
        who = f"No set here rules out the true label, though one for a new {words.case} may."
    if found.harm_upper.value > found.harm_lower.value:
        who += " The upper figure adds those who may go wrong with a narrowed set."
    return who
