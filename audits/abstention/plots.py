"""The pictures of an abstention audit."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from audits.abstention.comparison import RULES
from audits.abstention.explanation import CONFIDENCES
from audits.abstention.result import AbstentionAudit
from scm.plotting import HARM, MAIN, MUTED, SAFE, SECOND, THIRD, axes
from scm.ticks import percent_axis

if TYPE_CHECKING:
    from matplotlib.axes import Axes

STYLES = {"distance": (MAIN, "-"), "top_score": (SECOND, "-"), "combined": (THIRD, ":"), "random": (MUTED, "--")}
LAST_RATE = 0.9  # beyond it so few rows are left that the curves are noise


def accuracy_against_rejection(audit: AbstentionAudit, ax: Axes | None = None) -> Axes:
    """Accuracy against rejection rate, under each confidence and under random rejection."""
    ax = axes(ax)
    curves = audit.curves()
    curves = curves[curves["rejection_rate"] <= LAST_RATE]
    for name, (colour, line) in STYLES.items():
        ax.plot(curves["rejection_rate"], curves[name], line, color=colour, linewidth=1.8, label=RULES[name])
    accuracy = audit.figures.get("nonrejected_accuracy")
    if accuracy is not None and accuracy.n:
        margins = [[max(0, accuracy.value - accuracy.low)], [max(0, accuracy.high - accuracy.value)]]
        rate = audit.figures["rejection_rate"].value
        ax.errorbar(rate, accuracy.value, margins, fmt="o", color="black", capsize=3, label="tuned threshold, 95%")
    ax.set(xlabel="share of test rows rejected", ylabel="accuracy on accepted rows")
    percent_axis(ax.xaxis, ax.yaxis)
    ax.legend(frameon=False)
    return ax


def confidence_by_outcome(audit: AbstentionAudit, ax: Axes | None = None) -> Axes:
    """For right and for wrong answers, the share that each threshold would reject."""
    ax = axes(ax)
    name = audit.model.rank_by
    confidence = audit.decisions[name].to_numpy()
    correct = audit.decisions["correct"].to_numpy()
    for rows, colour, label in ((~correct, HARM, "wrong answers"), (correct, SAFE, "right answers")):
        values = np.sort(confidence[rows & np.isfinite(confidence)])
        if values.size:
            shares = np.arange(values.size + 1) / rows.sum()
            ax.step([values[0], *values], shares, where="post", color=colour, label=f"{label} ({rows.sum():,})")
    if audit.policy.threshold is not None:
        ax.axvline(audit.policy.threshold, color="black", linestyle=":", label="tuned threshold")
    ax.set(xlabel=f"threshold on the {CONFIDENCES[name]}", ylabel="share rejected", ylim=(0, 1.02))
    percent_axis(ax.yaxis)
    if ax.lines:
        ax.legend(frameon=False)
    return ax
