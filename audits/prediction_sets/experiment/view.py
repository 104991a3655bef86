"""What the check of an experiment says, and its plots."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from audits.prediction_sets.experiment.data import DIFFICULTIES
from audits.prediction_sets.experiment.opening import Opening, fall_text
from audits.prediction_sets.experiment.result import ExperimentCheck, stratum_plot_of
from scm.report import Block, Plot, Report, Section
from scm.report.numbers import counted, ends, p_value_text, percent, span, typed
from scm.report.plotting import HARM, MAIN, SECOND, THIRD, axes, percent_axis, plain
from scm.result import plot_of, view_of

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_ALONG = "mean set size, as the threshold rises"
_PREDICTIONS = {
    "accuracy_predicted": ("predicted from unaided answers", THIRD),
    "accuracy_mnl": ("predicted by the simple model", SECOND),
}
TERMS = {
    "covering set": "A set that holds the true label.",
    "simple model": "It predicts accuracy with sets from unaided answers, and sorts cases only into easy and hard.",
    "power": "The chance that the test finds a fall of a given size, if there is one.",
    "p value": "How often chance alone would give a sign this strong, if the assumption held.",
    "worker": "A person who answered in the experiment.",
    "competence": "Whether a worker is in the more or the less accurate half, on one label.",
    "difficulty": "Which quarter of its label's cases a case is in, by how often people get it right.",
    "nonconformity": "A score of how badly a label fits a case. The likeliest label has the lowest.",
}
_BOUNDS = (
    "These bounds on harm need no monotonicity. They are a range because nobody is seen both with and without the set, "
    "and their interval adds the error of sampling."
)
_MISSING = "A case that has no response for its set is missing, and widens the ranges."
_FINDINGS_SHOWN = 12
_SIZE = (8.0, 3.6)


@plot_of.register(ExperimentCheck)
def draw_accuracy(check: ExperimentCheck, ax: Axes | None = None) -> Axes:
    """Measured accuracy beside the predicted."""
    ax = axes(ax)
    frame = check.to_frame()
    size = frame["set_size"]
    interval = (frame["accuracy_low"], frame["accuracy_high"])
    ax.fill_between(size, *interval, color=MAIN, alpha=0.15, linewidth=0, label="95% interval of the measured")
    label = "measured, missing all wrong or all right" if frame["missing"].any() else "measured"
    ax.plot(size, frame["accuracy_lower"], color=MAIN, label=label)
    ax.plot(size, frame["accuracy_upper"], color=MAIN)
    if check.unaided is not None:
        bounds = (frame["accuracy_predicted_lower"], frame["accuracy_predicted_upper"])
        if (bounds[1] > bounds[0]).any():
            ax.fill_between(size, *bounds, color=THIRD, alpha=0.15, linewidth=0, label="bounds from unaided answers")
        for column, (label, colour) in _PREDICTIONS.items():
            ax.plot(size, frame[column], color=colour, linestyle="--", label=label)
    ax.set(xlabel=_ALONG, ylabel="accuracy with the sets")
    percent_axis(ax.yaxis)
    ax.legend(fontsize=9)
    return ax


def draw_bounds(frame: pd.DataFrame, ax: Axes | None = None, *, cases: str = "cases") -> Axes:
    ax = axes(ax)
    size = frame["set_size"]
    ax.fill_between(size, frame["harm_low"], frame["harm_high"], color=HARM, alpha=0.15, lw=0, label="95% interval")
    ax.fill_between(size, frame["harm_lower"], frame["harm_upper"], color=HARM, alpha=0.5, label="bounds on harm")
    ax.set(xlabel=_ALONG, ylabel=plain(f"share of {cases} harmed"), ylim=(0, None))
    percent_axis(ax.yaxis)
    ax.legend()
    return ax


@stratum_plot_of.register(pd.DataFrame)
def draw_stratum(frame: pd.DataFrame, label: str, difficulty: str, competence: str, ax: Axes | None = None) -> Axes:
    """One panel of Figure 12."""
    ax = axes(ax)
    rows = frame[(frame["label"] == label) & (frame["difficulty"] == difficulty) & (frame["competence"] == competence)]
    errors = [rows["success"] - rows["low"], rows["high"] - rows["success"]]
    ax.errorbar(rows["size"], rows["success"], errors, color=MAIN, marker="o", markersize=3)
    if rows.empty:
        ax.text(0.5, 0.5, "no responses", ha="center", transform=ax.transAxes)
    who = "all workers" if competence == "all" else f"{competence} competence"
    ax.set_title(f"label {plain(label[:18])}\n{who}\n{difficulty} difficulty", fontsize=9)
    ax.set(xlabel="set size", ylabel="right answers", ylim=(-0.03, 1.03), xlim=(1.5, frame["size"].max() + 0.5))
    ax.locator_params(axis="x", integer=True, nbins=6)
    percent_axis(ax.yaxis)
    return ax


def draw_strata(
    frame: pd.DataFrame,
    rows: Sequence[tuple[str, str]],
    grid: np.ndarray,
    *,
    difficulties: Sequence[str] = DIFFICULTIES,
) -> None:
    """Figure 12: a row of panels for each (label, competence), and a column for each difficulty that fits."""
    for (label, competence), panels in zip(rows, grid, strict=True):
        for difficulty, ax in zip(difficulties, panels, strict=False):
            draw_stratum(frame, label, difficulty, competence, ax)


@view_of.register(ExperimentCheck)
def experiment_view(check: ExperimentCheck) -> Report:
    opening = Opening(check)
    words = opening.words
    sections = [
        Section("Accuracy and harm, as measured", _measured(check)),
        Section("", partial(_along_set_size, opening), page_only=True),
        Section("Right answers by set size", partial(_strata, opening), page_only=True),
        Section("The data", [f"{words.labels()} {check.counterfactual_monotonicity}"]),
    ]
    if check.test.violated:
        sections.insert(0, Section("Where it fails", _findings(opening)))
    elif detectable := opening.detectable():
        sections.insert(0, Section("What could have gone unseen", [detectable]))
    return Report(
        "Can a smaller set make people less accurate?",
        opening.answer(),
        sections,
        opening.advice()[0],
        check.warnings,
        brief=opening.brief(),
        assumptions=check.assumptions,
        notes=check.data.notes,
        terms=TERMS | words.terms(),
        for_analyst=words.unused("id", "label", "size", "reward", "prediction", "person"),
    )


def _findings(opening: Opening) -> list[Block]:
    """The strongest finding of each label or case."""
    findings = opening.check.test.findings
    rows = findings.drop_duplicates(["scope", "name"]).head(_FINDINGS_SHOWN)
    table = {
        "where": list(map(opening.place, rows["scope"], rows["name"])),
        "smaller sizes": rows["smaller_sizes"].tolist(),
        "larger sizes": rows["larger_sizes"].tolist(),
        "fall in right answers": list(map(fall_text, rows["fall"])),
        "p value": [p_value_text(each).removeprefix("= ") for each in rows["p_value"]],
    }
    found = (
        f"{counted(len(findings), 'comparison is', 'comparisons are')} significant. A fall that was picked out for "
        "that tends to overstate the true one. The strongest in each place:"
    )
    return [found, pd.DataFrame(table)]


def _measured(check: ExperimentCheck) -> list[Block]:
    by_size = check.by_size()
    by_threshold = _shown_rows(check)
    is_missing = by_size["missing"].any() or by_threshold["missing"].any()
    rule = "whose probability is at least 1 minus the threshold"
    if check.data.scores_are == "nonconformity":
        rule = "whose nonconformity score is at most the threshold"
    return [
        f"{_BOUNDS} {_MISSING}" if is_missing else _BOUNDS,
        "With sets of one fixed size:",
        _curve_table(by_size),
        f"With sets that hold the top label and each label {rule}:",
        _curve_table(by_threshold),
    ]


def _curve_table(frame: pd.DataFrame) -> pd.DataFrame:
    """The columns that a reader needs. Accuracy is a range where responses are missing."""
    table = {}
    if "threshold" in frame:
        table["threshold"] = list(map(typed, frame["threshold"]))
    table["labels per set"] = [typed(round(each, 2)) for each in frame["set_size"]]
    if frame["missing"].any():
        table["missing"] = list(map(percent, frame["missing"]))
    table["accuracy"] = list(map(span, frame["accuracy_lower"], frame["accuracy_upper"]))
    if "accuracy_mnl" in frame and frame["accuracy_mnl"].notna().any():
        table["accuracy by the simple model"] = list(map(percent, frame["accuracy_mnl"]))
    table["bounds on harm"] = list(map(span, frame["harm_lower"], frame["harm_upper"]))
    table["95% interval of harm"] = list(map(ends, frame["harm_low"], frame["harm_high"]))
    return pd.DataFrame(table)


def _shown_rows(check: ExperimentCheck) -> pd.DataFrame:
    """The thresholds that were asked about, or else a few that span the range."""
    asked = check.at()
    if len(asked):
        return asked
    if check.data.scores_are == "nonconformity":
        return check.at([float(f"{each:.6g}") for each in check.to_frame()["threshold"].iloc[::12]])
    return check.at([0, 0.9, 0.95, 0.99, 1])


def _along_set_size(opening: Opening) -> list[Block]:
    frame = opening.check.to_frame()
    caption = "Accuracy with the sets that each threshold gives."
    if opening.check.unaided is not None:
        caption += " Dashed lines are predictions, one from each case's unaided answers and one by the simple model."
    blocks: list[Block] = [Plot(opening.check.plot, caption, _SIZE)]
    if frame["harm_upper"].any():
        caption = "Harm with those sets lies in this range, whatever links a person's answers with and without the set."
        blocks.append(Plot(partial(draw_bounds, frame, cases=opening.words.cases), caption, _SIZE))
    return blocks


def _strata(opening: Opening) -> list[Block]:
    """Figure 12 for two labels: those of the findings first, then those with the least success."""
    check = opening.check
    strata = check.strata()
    if strata["size"].nunique() < 2:
        return []
    findings = check.test.findings
    hardest = strata.groupby("label")["success"].mean().sort_values().index
    flagged = [name for name in findings.loc[findings["scope"] == "label", "name"] if name in hardest]
    chosen = list(dict.fromkeys([*flagged, *hardest]))[:2]
    strata = strata[strata["label"].isin(chosen)]
    strata = strata.assign(label=strata["label"].map(opening.words.label))
    labels = list(map(opening.words.label, chosen))
    rows = [(label, "all") for label in labels]
    if check.data.workers is not None:
        rows += [(labels[0], "low"), (labels[0], "high")]
    difficulties = [each for each in DIFFICULTIES if each in set(strata["difficulty"])]
    caption = (
        "Right answers with covering sets, by difficulty and competence, with 95% intervals. The labels are those with "
        "a finding, or else the hardest. The cases behind a point change with the size, so a slope here is no test. "
        "The table `strata`, in Python and in the JSON, has every label."
    )
    draw = partial(draw_strata, strata, rows, difficulties=difficulties)
    return [Plot(draw, caption, (9.5, 0.4 + 2.4 * len(rows)), (len(rows), len(difficulties)))]
