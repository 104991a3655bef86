"""What the check of an experiment says, and its plots."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from audits.checks import named
from audits.prediction_sets.experiment.data import DIFFICULTIES
from audits.prediction_sets.experiment.monotonicity import POWER
from audits.prediction_sets.experiment.result import ExperimentCheck, stratum_plot_of
from scm.prediction_sets.view import HARM_MEANS, UNAIDED
from scm.report import Block, Brief, Plot, Report, Section, Tone, readable
from scm.report.numbers import in_points, p_value_text, share_text
from scm.report.plotting import HARM, MAIN, SECOND, THIRD, axes, percent_axis, plain
from scm.result import plot_of, view_of

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_ALONG = "mean set size, as the threshold rises"
_PREDICTIONS = {
    "accuracy_predicted": ("predicted from each case's answers", THIRD),
    "accuracy_mnl": ("predicted by the MNL", SECOND),
}
TERMS = {
    "covering set": "A set that holds the true label.",
    "MNL": "The paper's multinomial logit model, which predicts accuracy with sets from unaided answers.",
    "power": "The chance that the test finds a fall of a given size, if there is one.",
}
_BOUNDS = (
    "Measured accuracy, and bounds on harm that need no monotonicity. Harm lies between lower and upper; low and "
    "high add 95% sampling error. Where a case has no response for its set, it is missing, and widens the ranges."
)
_PLACES = {
    "all": "with every smaller covering set against the largest",
    "pair": "between any one pair of sizes",
    "label": "with every smaller covering set within any one label",
}
_SIZE = (8.0, 3.6)


@plot_of.register(ExperimentCheck)
def draw_accuracy(check: ExperimentCheck, ax: Axes | None = None) -> Axes:
    """Measured accuracy beside the predicted."""
    ax = axes(ax)
    frame = check.to_frame()
    size = frame["set_size"]
    ax.fill_between(size, frame["accuracy_low"], frame["accuracy_high"], color=MAIN, alpha=0.15, linewidth=0)
    label = "measured, missing all wrong or all right" if frame["missing"].any() else "measured"
    ax.plot(size, frame["accuracy_lower"], color=MAIN, label=label)
    ax.plot(size, frame["accuracy_upper"], color=MAIN)
    if check.unaided is not None:
        bounds = (frame["accuracy_predicted_lower"], frame["accuracy_predicted_upper"])
        ax.fill_between(size, *bounds, color=THIRD, alpha=0.15, linewidth=0, label="bounds from unaided answers")
        for column, (label, colour) in _PREDICTIONS.items():
            ax.plot(size, frame[column], color=colour, linestyle="--", label=label)
    ax.set(xlabel=_ALONG, ylabel="accuracy with the sets")
    percent_axis(ax.yaxis)
    ax.legend()
    return ax


def draw_bounds(frame: pd.DataFrame, ax: Axes | None = None) -> Axes:
    ax = axes(ax)
    size = frame["set_size"]
    ax.fill_between(size, frame["harm_low"], frame["harm_high"], color=HARM, alpha=0.15, lw=0, label="with 95% error")
    ax.fill_between(size, frame["harm_lower"], frame["harm_upper"], color=HARM, alpha=0.5, label="bounds")
    ax.set(xlabel=_ALONG, ylabel="share of cases harmed", ylim=(0, None))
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
    ax.set(xlabel="set size", ylabel="success", ylim=(-0.03, 1.03), xlim=(1.5, frame["size"].max() + 0.5))
    ax.locator_params(axis="x", integer=True, nbins=6)
    percent_axis(ax.yaxis)
    return ax


def draw_strata(frame: pd.DataFrame, rows: Sequence[tuple[str, str]], grid: np.ndarray) -> None:
    """Figure 12: a row of panels for each (label, competence), and a column for each difficulty that fits."""
    for (label, competence), panels in zip(rows, grid, strict=True):
        for difficulty, ax in zip(DIFFICULTIES, panels, strict=False):
            draw_stratum(frame, label, difficulty, competence, ax)


@view_of.register(ExperimentCheck)
def experiment_view(check: ExperimentCheck) -> Report:
    test = check.test
    tone: Tone = "neutral"
    next_step = "Audit the sets under interventional monotonicity, if falls too small to find do not matter."
    if test.violated:
        tone = "bad"
        next_step = "Do not rely on certified thresholds for these people. Use the measured bounds below."
    elif not any(test.detectable.values()):
        tone = "caution"
        next_step = "Collect more responses, with set sizes given to workers at random."
    brief = Brief(
        harm=HARM_MEANS,
        compared_with=UNAIDED,
        rests_on=f"Set sizes that were assigned by chance. {check.counterfactual_monotonicity}",
        next_step=next_step,
    )
    sections = [
        Section("Accuracy and harm, as measured", [_BOUNDS, _curve_table(_shown_rows(check))]),
        Section("", partial(_along_set_size, check), page_only=True),
        Section("Success by set size", partial(_strata, check), page_only=True),
        Section("The data", [_data_line(check)]),
    ]
    if test.violated:
        sections.insert(0, Section("Where it fails", _findings(check)))
    return Report(
        "Can a smaller set make people less accurate?",
        _answer(check),
        sections,
        tone,
        check.warnings,
        brief=brief,
        assumptions=check.assumptions,
        notes=check.data.notes,
        terms=TERMS,
    )


def _answer(check: ExperimentCheck) -> str:
    test = check.test
    verdict = (
        f"Interventional monotonicity (Assumption 2): {check.verdict} (p {p_value_text(test.p_value)}, adjusted for "
        f"{test.comparisons:,} comparisons within cases)."
    )
    if not test.violated and check.withheld_by:
        return f"This experiment cannot tell, because {named(check.withheld_by)} failed. {verdict}"
    if not test.violated:
        return f"This experiment does not show it. {verdict}\n{_detectable(check)}"
    top = test.findings.iloc[0]
    places = {"all": "Over all cases", "label": f"On the label {top['name']!r}"}
    place = places.get(top["scope"], f"On the case {top['name']!r}")
    return (
        f"Yes. {verdict}\n{place}, the chance of a right answer is {_points(top['fall'])} lower with covering sets "
        f"of size {top['smaller_sizes']} than of size {top['larger_sizes']}."
    )


def _points(fall: float) -> str:
    return f"{in_points(fall, '.1f')} points"


def _detectable(check: ExperimentCheck) -> str:
    falls = check.test.detectable
    found = [f"{_points(fall)} {_PLACES[name]}" for name, fall in falls.items() if fall is not None]
    if not found:
        return "No size of violation can be named that this experiment would surely have found, so this says little."
    sentences = [
        f"With {share_text(POWER)} power it would have found a fall in the chance of success of {'; '.join(found)}."
    ]
    unseen = [_PLACES[name].replace("any one", "some") for name, fall in falls.items() if fall is None]
    if unseen:
        sentences.append(f"Any fall could have gone unseen {', or '.join(unseen)}.")
    sentences.append("A smaller fall, or one on some cases that gains on others hide, may remain.")
    return " ".join(sentences)


def _data_line(check: ExperimentCheck) -> str:
    data = check.data
    workers = "" if check.n_workers is None else f" by {check.n_workers:,} workers"
    sizes = len(pd.unique(data.sizes))
    return f"{len(data):,} cases, {len(data.classes):,} classes, {len(data.sizes):,} responses{workers}, {sizes} sizes."


def _findings(check: ExperimentCheck) -> list[Block]:
    """The strongest finding of each label or case."""
    findings = check.test.findings
    table = findings.drop_duplicates(["scope", "name"]).head(12)
    table = table.assign(
        scope=table["scope"].replace("instance", "case"),
        fall=[_points(each) for each in table["fall"]],
        p_value=[p_value_text(each).removeprefix("= ") for each in table["p_value"]],
    )
    return [f"{len(findings):,} comparisons are significant. The strongest in each place:", readable(table)]


def _curve_table(frame: pd.DataFrame) -> pd.DataFrame:
    """The columns that a reader needs. Accuracy is a range where responses are missing."""
    measured = ["missing", "accuracy_lower", "accuracy_upper"] if frame["missing"].any() else ["accuracy"]
    shares = [*measured, "accuracy_mnl", "harm_lower", "harm_upper", "harm_low", "harm_high"]
    table = frame.filter(["threshold", "set_size", *shares]).dropna(axis=1, how="all")
    table["set_size"] = [f"{each:.3g}" for each in table["set_size"]]
    if "threshold" in table:
        table["threshold"] = [f"{each:.8g}" for each in table["threshold"]]
    return readable(table, shares=[name for name in shares if name in table]).rename(
        columns={"accuracy mnl": "accuracy by MNL"}
    )


def _shown_rows(check: ExperimentCheck) -> pd.DataFrame:
    """The thresholds that were asked about, or else a few that span the range."""
    asked = check.at()
    if len(asked):
        return asked
    if check.data.scores_are == "nonconformity":
        return check.to_frame().iloc[::12]
    return check.at([0, 0.9, 0.95, 0.99, 1])


def _along_set_size(check: ExperimentCheck) -> list[Block]:
    return [
        Plot(check.plot, "Accuracy, with its 95% interval.", _SIZE),
        Plot(partial(draw_bounds, check.to_frame()), "Harm lies in this range, whatever links the two answers.", _SIZE),
        "With sets of one fixed size:",
        _curve_table(check.by_size()),
    ]


def _strata(check: ExperimentCheck) -> list[Block]:
    """Figure 12 for two labels: those of the findings first, then those with the least success."""
    strata = check.strata()
    findings = check.test.findings
    hardest = strata.groupby("label")["success"].mean().sort_values().index
    flagged = [name for name in findings.loc[findings["scope"] == "label", "name"] if name in hardest]
    labels = list(dict.fromkeys([*flagged, *hardest]))[:2]
    rows = [(label, "all") for label in labels]
    if check.data.workers is not None:
        rows += [(labels[0], "low"), (labels[0], "high")]
    caption = (
        "Success with covering sets, with 95% intervals. The cases behind a point change with the size, so a slope "
        "here is no test. The JSON has every label."
    )
    size = (9.5, 0.4 + 2.4 * len(rows))
    return [Plot(partial(draw_strata, strata, rows), caption, size, (len(rows), len(DIFFICULTIES)))]
