"""Plots of the prediction-set audit."""

from __future__ import annotations

from typing import TYPE_CHECKING

from scm.plotting import HARM, MAIN, MUTED, SAFE, SECOND, THIRD, axes, plain

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from audits.prediction_sets.result import SetAudit

HARM_CURVES = {
    "harm_lower": ("identified harm (lower bound)", MAIN),
    "harm_upper_leave_one_out": ("leave-one-out upper bound", THIRD),
    "harm_upper": ("upper bound", SECOND),
    "harm_upper_paper": ("the paper's upper bound", MUTED),
}


def accuracy_against_harm(audit: SetAudit, ax: Axes | None = None) -> Axes:
    ax, frame, column = axes(ax), audit.to_frame(), audit.target.column
    certified = frame[frame["certified"]]
    ax.plot(frame[column], frame["accuracy"], color=MUTED, linewidth=1.2, label="every threshold")
    if audit.best_threshold is not None:
        label = f"certified: {audit.certificate.range_text()}"
        ax.plot(certified[column], certified["accuracy"], color=SAFE, linewidth=3.5, label=label)
        best = audit.at(audit.best_threshold)
        ax.plot(best[column], best["accuracy"], "o", color="black", label="most accurate certified")
    if audit.target.alpha <= 3 * frame[column].max():
        ax.axvline(audit.target.alpha, color=HARM, linestyle="--", label=f"alpha = {audit.target.alpha:g}")
    ax.axhline(audit.human_accuracy, color=MAIN, linestyle=":", label="people alone")
    ax.set(xlabel=HARM_CURVES[column][0].removesuffix(" (lower bound)"), ylabel="predicted accuracy with the sets")
    if column != "harm_lower":
        ax.set_xlabel(f"harm, {HARM_CURVES[column][0]}")
    ax.legend(fontsize=9)
    return ax


def harm_against_threshold(audit: SetAudit, ax: Axes | None = None) -> Axes:
    ax, frame = axes(ax), audit.to_frame()
    for column, (label, colour) in HARM_CURVES.items():
        ax.step(frame["threshold"], frame[column], where="post", color=colour, label=label)
        band = frame[f"{column}_low"], frame[f"{column}_high"]
        ax.fill_between(frame["threshold"], *band, step="post", color=colour, alpha=0.15, linewidth=0)
    _mark_certified(audit, ax)
    ax.axhline(audit.target.alpha, color=HARM, linestyle="--", label="alpha")
    ax.set(xlabel="threshold", ylabel="share of cases harmed", ylim=(0, None))
    ax.legend(fontsize=9, loc="upper left", bbox_to_anchor=(1, 1))
    return ax


def coverage_and_size(audit: SetAudit, left: Axes, right: Axes) -> None:
    frame = audit.to_frame()
    for ax, column, label in ((left, "coverage", "sets that hold the true label"), (right, "set_size", "labels a set")):
        axes(ax).step(frame["threshold"], frame[column], where="post", color=MAIN)
        _mark_certified(audit, ax)
        ax.set(xlabel="threshold", ylabel=label)
    left.fill_between(frame["threshold"], frame["coverage_low"], frame["coverage_high"], step="post", alpha=0.15)


def harm_by_group(audit: SetAudit, ax: Axes | None = None) -> Axes:
    """The 30 groups with the most harm."""
    ax, column = axes(ax), audit.target.column
    frame = audit.groups().nlargest(30, column).iloc[::-1]
    errors = [frame[column] - frame[f"{column}_low"], frame[f"{column}_high"] - frame[column]]
    ax.errorbar(frame[column], range(len(frame)), xerr=errors, fmt="o", color=MAIN)
    ax.set_yticks(range(len(frame)), [plain(name[:40]) for name in frame["group"]])
    ax.axvline(audit.target.alpha, color=HARM, linestyle="--", label="alpha")
    ax.set(xlabel=HARM_CURVES[column][0], ylim=(-0.6, len(frame) - 0.4))
    ax.legend()
    return ax


def _mark_certified(audit: SetAudit, ax: Axes) -> None:
    low, high = audit.certificate.low, audit.certificate.high
    if low is not None and high is not None:
        ax.axvspan(low, high, color=SAFE, alpha=0.18, label="certified")
