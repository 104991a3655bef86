"""The plots and the page of the check of an experiment."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

import pandas as pd

from audits.prediction_sets.experiment import wording
from audits.prediction_sets.experiment.strata import DIFFICULTIES, draw_strata
from scm.plotting import HARM, MAIN, SECOND, axes
from scm.report import Plot, Report, Section

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from audits.prediction_sets.experiment.result import ExperimentCheck


def draw_accuracy(frame: pd.DataFrame, ax: Axes | None = None) -> Axes:
    ax, size = axes(ax), frame["set_size"]
    ax.fill_between(size, frame["accuracy_low"], frame["accuracy_high"], color=MAIN, alpha=0.15, linewidth=0)
    label = "measured, with missing responses all wrong or all right" if frame["missing"].any() else "measured"
    ax.plot(size, frame["accuracy_lower"], color=MAIN, label=label)
    ax.plot(size, frame["accuracy_upper"], color=MAIN)
    if frame["accuracy_mnl"].notna().any():
        ax.plot(size, frame["accuracy_mnl"], color=SECOND, linestyle="--", label="predicted by the mixture of MNLs")
    ax.set(xlabel="mean set size, as the threshold rises", ylabel="accuracy with the sets")
    ax.legend()
    return ax


def draw_bounds(frame: pd.DataFrame, ax: Axes | None = None) -> Axes:
    ax, size = axes(ax), frame["set_size"]
    ax.fill_between(size, frame["harm_low"], frame["harm_high"], color=HARM, alpha=0.15, lw=0, label="with 95% error")
    ax.fill_between(size, frame["harm_lower"], frame["harm_upper"], color=HARM, alpha=0.5, label="bounds")
    ax.set(xlabel="mean set size, as the threshold rises", ylabel="share of cases harmed", ylim=(0, None))
    ax.legend()
    return ax


def report(check: ExperimentCheck) -> Report:
    frame, size = check.to_frame(), (8.0, 3.6)
    rests_on = [wording.assumption_one(check), wording.ASSUMES, wording.data_line(check)]
    sections = [
        Section("What this rests on", [rests_on]),
        Section(
            "Accuracy and harm, as measured",
            [
                Plot(partial(draw_accuracy, frame), "Accuracy, with its 95% band.", size),
                Plot(partial(draw_bounds, frame), "Harm lies in this range, whatever links the two answers.", size),
                wording.BOUNDS,
                wording.curve_table(wording.shown_rows(check)),
                "With sets of one fixed size:",
                wording.curve_table(check.by_size()),
            ],
        ),
        Section("Success by set size", [_strata_plot(check)]),
    ]
    if check.test.violated:
        sections.insert(0, Section("Where it fails", wording.findings_table(check, 30)))
    notes = [*wording.warnings(check), *check.data.notes]
    tone = "bad" if check.test.violated else "neutral"
    return Report("Do smaller sets help?", wording.answer(check), sections, tone, notes)  # type: ignore[arg-type]


def _strata_plot(check: ExperimentCheck) -> Plot:
    """Figure 12 for two labels: those of the findings first, then those with the least success."""
    strata, findings = check.strata(), check.test.findings
    hardest = strata.groupby("label")["success"].mean().sort_values().index
    flagged = [name for name in findings.loc[findings["scope"] == "label", "name"] if name in hardest]
    labels = list(dict.fromkeys([*flagged, *hardest]))[:2]
    rows = [(label, "all") for label in labels]
    if check.data.workers is not None:
        rows += [(labels[0], "low"), (labels[0], "high")]
    caption = (
        "Success with sets that hold the label, with standard errors. The instances behind a point change with the "
        "size, so a slope here is no test. The JSON has every label."
    )
    return Plot(partial(draw_strata, strata, rows), caption, (9.5, 0.4 + 2 * len(rows)), (len(rows), len(DIFFICULTIES)))
