"""Plots of the prediction-set audit."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from audits.prediction_sets.accuracy_bounds import bounds_along
from audits.prediction_sets.evaluation import SetEvaluation
from audits.prediction_sets.result import SetAudit
from scm.report.numbers import share_text
from scm.report.plotting import HARM, MAIN, MUTED, SAFE, SECOND, THIRD, axes, percent_axis, plain
from scm.result import plot_of

if TYPE_CHECKING:
    from matplotlib.axes import Axes

HARM_CURVES = {
    "harm_lower": ("identified harm (lower bound)", MAIN),
    "harm_upper_leave_one_out": ("leave-one-out upper bound", THIRD),
    "harm_upper": ("upper bound", SECOND),
    "harm_upper_paper": ("the paper's upper bound", MUTED),
}
_GROUPS_SHOWN = 30


@plot_of.register(SetAudit)
def accuracy_against_harm(audit: SetAudit, ax: Axes | None = None) -> Axes:
    ax = axes(ax)
    frame = audit.to_frame()
    column = audit.target.column
    ax.plot(frame[column], frame["accuracy"], color=MUTED, linewidth=1.2, label="every threshold")
    bounds = bounds_along(audit.curves.entries, frame["threshold"].to_numpy())
    _shade_bounds(ax, frame[column].to_numpy(), bounds.lower, bounds.upper)
    if audit.best is not None and not audit.withheld_by:
        certified = frame["accuracy"].where(frame["certified"])
        ax.plot(frame[column], certified, color=SAFE, linewidth=3.5, label="certified")
        best = audit.best
        errors = [[best["accuracy"] - best["accuracy_low"]], [best["accuracy_high"] - best["accuracy"]]]
        ax.errorbar(best[column], best["accuracy"], errors, fmt="o", color="black", label="most accurate certified")
    if audit.target.alpha <= 3 * frame[column].max():
        ax.axvline(audit.target.alpha, color=HARM, linestyle="--", label=_limit(audit))
    ax.axhline(audit.human_accuracy, color=MAIN, linestyle=":", label="people alone")
    ax.set(xlabel=_harm_label(column), ylabel="predicted accuracy with the sets")
    percent_axis(ax.xaxis, ax.yaxis)
    ax.legend(fontsize=9)
    return ax


def _shade_bounds(ax: Axes, harm: np.ndarray, lower: np.ndarray, upper: np.ndarray) -> None:
    """An upper bound on harm can turn back, so each stretch in one direction is shaded on its own."""
    moves = np.flatnonzero(np.diff(harm))
    turns = moves[1:][np.diff(np.sign(np.diff(harm)[moves])) != 0]
    for start, stop in zip([0, *turns], [*turns, len(harm)], strict=True):
        part = slice(start, stop + 1)
        label = None if start else "bounds on accuracy"
        ax.fill_between(harm[part], lower[part], upper[part], color="0.9", linewidth=0, zorder=0, label=label)


def harm_against_threshold(audit: SetAudit, ax: Axes | None = None) -> Axes:
    """The lower bound, and the upper bound that the audit uses or would use."""
    ax = axes(ax)
    frame = audit.to_frame()
    upper = "harm_upper" if audit.target.assume == "counterfactual" else audit.target.column
    for column in ("harm_lower", upper):
        label, colour = HARM_CURVES[column]
        ax.step(frame["threshold"], frame[column], where="post", color=colour, label=label)
        low = frame[f"{column}_low"]
        high = frame[f"{column}_high"]
        ax.fill_between(frame["threshold"], low, high, step="post", color=colour, alpha=0.15, linewidth=0)
    _mark_certified(audit, ax)
    ax.axhline(audit.target.alpha, color=HARM, linestyle="--", label=_limit(audit))
    ax.set(xlabel="threshold", ylabel="share of cases harmed", ylim=(0, None))
    percent_axis(ax.yaxis)
    ax.legend(fontsize=9, loc="upper left", bbox_to_anchor=(1, 1))
    return ax


def coverage_and_size(audit: SetAudit, grid: np.ndarray) -> None:
    left, right = grid.flat
    frame = audit.to_frame()
    for ax, column, label in ((left, "coverage", "sets with the true label"), (right, "set_size", "labels per set")):
        axes(ax).step(frame["threshold"], frame[column], where="post", color=MAIN)
        _mark_certified(audit, ax)
        ax.set(xlabel="threshold", ylabel=label)
    left.fill_between(frame["threshold"], frame["coverage_low"], frame["coverage_high"], step="post", alpha=0.15)
    percent_axis(left.yaxis)


def harm_by_group(audit: SetAudit, ax: Axes | None = None) -> Axes:
    """The groups with the most harm."""
    ax = axes(ax)
    column = audit.target.column
    frame = audit.groups().nlargest(_GROUPS_SHOWN, column).iloc[::-1]
    errors = [frame[column] - frame[f"{column}_low"], frame[f"{column}_high"] - frame[column]]
    ax.errorbar(frame[column], range(len(frame)), xerr=np.maximum(errors, 0), fmt="o", color=MAIN)
    ax.set_yticks(range(len(frame)), [plain(name[:40]) for name in frame["group"]])
    ax.axvline(audit.target.alpha, color=HARM, linestyle="--", label=_limit(audit))
    ax.set(xlabel=_harm_label(column), ylim=(-0.6, len(frame) - 0.4))
    percent_axis(ax.xaxis)
    ax.legend()
    return ax


@plot_of.register(SetEvaluation)
def evaluation_plot(evaluation: SetEvaluation, ax: Axes | None = None) -> Axes:
    ax = axes(ax)
    rows = [
        ("harm, upper bound", evaluation.harm_upper, HARM),
        ("harm, lower bound", evaluation.harm_lower, HARM),
        ("right alone", evaluation.human_accuracy, MUTED),
        ("right with the sets", evaluation.accuracy, MAIN),
    ]
    for label, estimate, colour in rows:
        errors = [[max(estimate.value - estimate.low, 0)], [max(estimate.high - estimate.value, 0)]]
        ax.barh(label, estimate.value, xerr=errors, color=colour)
    ax.set(xlabel="share of cases", xlim=(0, None))
    percent_axis(ax.xaxis)
    return ax


def _limit(audit: SetAudit) -> str:
    return f"the limit, {share_text(audit.target.alpha)}"


def _harm_label(column: str) -> str:
    return "share of cases harmed" if column == "harm_lower" else f"share of cases harmed, {HARM_CURVES[column][0]}"


def _mark_certified(audit: SetAudit, ax: Axes) -> None:
    if not audit.certificate or audit.withheld_by:
        return
    for place, (low, high) in enumerate(audit.certificate.ranges):
        ax.axvspan(low, high, color=SAFE, alpha=0.18, linewidth=0, label=None if place else "certified")
