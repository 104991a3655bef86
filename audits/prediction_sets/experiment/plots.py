"""Plots of the check of an experiment."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from audits.prediction_sets.experiment.data import DIFFICULTIES
from audits.prediction_sets.experiment.result import ExperimentCheck, stratum_plot_of
from scm.report.plotting import HARM, MAIN, SECOND, THIRD, axes, percent_axis, plain
from scm.result import plot_of

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_ALONG = "mean set size, as the threshold rises"
_PREDICTIONS = {
    "accuracy_predicted": ("predicted from each case's answers", THIRD),
    "accuracy_mnl": ("predicted by the MNL", SECOND),
}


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
