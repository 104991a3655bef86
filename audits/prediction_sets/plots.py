"""Plots of the prediction-set audit."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

import numpy as np

from audits.answers.words import Words
from audits.prediction_sets.accuracy_bounds import bounds_along
from audits.prediction_sets.evaluation import SetEvaluation
from audits.prediction_sets.result import SetAudit
from audits.prediction_sets.rule import threshold_text
from scm.report.numbers import share_text, typed
from scm.report.plotting import HARM, MAIN, MUTED, SAFE, SECOND, THIRD, axes, percent_axis, plain
from scm.result import plot_of

if TYPE_CHECKING:
    from matplotlib.axes import Axes

HARM_CURVES = {
    "harm_lower": ("lower bound on harm", MAIN),
    "harm_upper_leave_one_out": ("leave-one-out upper bound on harm", THIRD),
    "harm_upper": ("upper bound on harm", SECOND),
    "harm_upper_paper": ("the paper's upper bound on harm", MUTED),
}
_GROUPS_SHOWN = 30
_VISIBLE_GAP = 5e-4
"""Bounds on accuracy that are closer than this lie hidden under the line."""
_CROWDED_FROM = 0.9
_MOST_NINES = 5


def words_of(result: SetAudit | SetEvaluation) -> Words:
    data = result.curves.data if isinstance(result, SetAudit) else result.data
    return Words.of(result.naming, data.source, data.classes)


@plot_of.register(SetAudit)
def accuracy_against_harm(audit: SetAudit, ax: Axes | None = None) -> Axes:
    ax = axes(ax)
    frame = audit.to_frame()
    column = audit.target.column
    ax.plot(frame[column], frame["accuracy"], color=MUTED, linewidth=1.2, label="every threshold")
    bounds = bounds_along(audit.curves.entries, frame["threshold"].to_numpy())
    if np.max(bounds.upper - bounds.lower) > _VISIBLE_GAP:
        _shade_bounds(ax, frame[column].to_numpy(), bounds.lower, bounds.upper)
    if audit.best is not None and not audit.withheld_by:
        if len(frame.loc[frame["certified"], [column, "accuracy"]].drop_duplicates()) > 1:
            certified = frame["accuracy"].where(frame["certified"])
            ax.plot(frame[column], certified, color=SAFE, linewidth=3.5, label="certified")
        best = audit.best
        errors = [[best["accuracy"] - best["accuracy_low"]], [best["accuracy_high"] - best["accuracy"]]]
        label = f"{_best(audit)} (95% interval)"
        ax.errorbar(best[column], best["accuracy"], errors, fmt="o", color="black", label=label)
    if audit.target.alpha <= 3 * frame[column].max():
        ax.axvline(audit.target.alpha, color=HARM, linestyle="--", label=_limit(audit))
    ax.axhline(audit.human_accuracy, color=MAIN, linestyle=":", label=plain(f"{words_of(audit).people} alone"))
    ax.set(xlabel=_harm_label(audit), ylabel="predicted accuracy with the sets")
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
    _threshold_axis(audit, ax)
    ax.axhline(audit.target.alpha, color=HARM, linestyle="--", label=_limit(audit))
    ax.set(ylabel=plain(f"share of {words_of(audit).cases} harmed"), ylim=(0, None))
    percent_axis(ax.yaxis)
    ax.legend(fontsize=9, loc="upper left", bbox_to_anchor=(1, 1))
    return ax


def coverage_and_size(audit: SetAudit, grid: np.ndarray) -> None:
    left, right = grid.flat
    frame = audit.to_frame()
    low = frame["coverage_low"]
    high = frame["coverage_high"]
    left.fill_between(frame["threshold"], low, high, step="post", color=MAIN, alpha=0.15, linewidth=0)
    for ax, column, label in ((left, "coverage", "coverage"), (right, "set_size", "labels per set")):
        axes(ax).step(frame["threshold"], frame[column], where="post", color=MAIN)
        _threshold_axis(audit, ax)
        ax.set(ylabel=label)
    percent_axis(left.yaxis)


def harm_by_group(audit: SetAudit, ax: Axes | None = None) -> Axes:
    """The groups with the most harm."""
    ax = axes(ax)
    column = audit.target.column
    frame = audit.groups().nlargest(_GROUPS_SHOWN, column).iloc[::-1]
    errors = [frame[column] - frame[f"{column}_low"], frame[f"{column}_high"] - frame[column]]
    ax.errorbar(frame[column], range(len(frame)), xerr=np.maximum(errors, 0), fmt="o", color=MAIN)
    ax.set_yticks(range(len(frame)), [plain(name[:40]) for name in map(words_of(audit).group, frame["group"])])
    ax.axvline(audit.target.alpha, color=HARM, linestyle="--", label=_limit(audit))
    ax.set(xlabel=_harm_label(audit), ylim=(-0.6, len(frame) - 0.4))
    percent_axis(ax.xaxis)
    ax.legend(loc="lower right")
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
    ax.set(xlabel=plain(f"share of {words_of(evaluation).cases}"), xlim=(0, None))
    percent_axis(ax.xaxis)
    return ax


def _limit(audit: SetAudit) -> str:
    return f"the limit, {share_text(audit.target.alpha)}"


def _best(audit: SetAudit) -> str:
    assert audit.best_threshold is not None
    return f"most accurate certified,\n{threshold_text(audit.curves, audit.certificate, audit.best_threshold)}"


def _harm_label(audit: SetAudit) -> str:
    label = plain(f"share of {words_of(audit).cases} harmed")
    return label if audit.target.assume == "counterfactual" else f"{label}, at most"


def _threshold_axis(audit: SetAudit, ax: Axes) -> None:
    """Name the axis, and mark the certified thresholds and the most accurate of them."""
    ax.set(xlabel="threshold")
    if audit.best_threshold is None or audit.withheld_by:
        return
    wide = [(low, high) for low, high in audit.certificate.ranges if low < high]
    for place, (low, high) in enumerate(wide):
        ax.axvspan(low, high, color=SAFE, alpha=0.18, linewidth=0, label=None if place else "certified")
    ax.axvline(audit.best_threshold, color="black", linewidth=1, label=_best(audit))
    if audit.curves.span == (0, 1) and _CROWDED_FROM < audit.best_threshold < 1:
        _stretch_near_one(ax, min(math.ceil(-math.log10(1 - audit.best_threshold)) + 1, _MOST_NINES))


def _stretch_near_one(ax: Axes, nines: int) -> None:
    """Give 0.9, 0.99 and so on equal room, where an even axis would draw all that matters as one sliver."""
    gap = 10.0 ** -(nines + 1)

    def place(threshold: np.ndarray) -> np.ndarray:
        return np.asarray(-np.log10(np.maximum(1 + gap - threshold, gap / 10)))

    ax.set_xscale("function", functions=(place, lambda at: 1 + gap - 10.0**-at))
    ticks = [0, *(round(1 - 10.0**-each, each) for each in range(1, nines + 1)), 1]
    ax.set_xticks(ticks, list(map(typed, ticks)))
    ax.set(xlabel="threshold, stretched near 1", xlim=(0, 1))
