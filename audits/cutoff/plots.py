"""Pictures of what happens around the threshold."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from audits.cutoff.result import CutoffAudit
from audits.cutoff.study import score_text
from audits.outcomes.plots import axis_label, shade_worse
from audits.outcomes.wording import Scale
from scm.report.plotting import MAIN, MUTED, SECOND, axes, percent_axis

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_SIDES = ((False, "Untreated side", SECOND), (True, "Treated side", MAIN))


def draw_outcomes(audit: CutoffAudit, ax: Axes | None = None) -> Axes:
    """The mean outcome in bins of the score, and the two lines whose gap at the threshold is the estimate."""
    ax = _draw_bins(audit, "outcome", ax)
    for is_treated, _, colour in _SIDES:
        line = audit.lines[audit.lines["treated_side"] == is_treated]
        ax.plot(line["score"], line["outcome"], color=colour, linewidth=2.2)
    ends = [audit.outcome_untreated, audit.outcome_treated]
    ax.plot([audit.threshold] * 2, ends, color="black", linewidth=2.2, marker="_", markersize=9, label="The jump")
    outcome = audit.labels.outcome(audit.outcome, audit.naming)
    ax.set_ylabel(axis_label(f"{'Mean' if audit.higher_is else 'Rate'} of {outcome}", 30))
    if not audit.higher_is:
        percent_axis(ax.yaxis)
    _legend(ax)
    return ax


def draw_treatment(audit: CutoffAudit, ax: Axes | None = None) -> Axes:
    ax = _draw_bins(audit, "share_treated", ax)
    ax.set_ylabel("Share treated")
    ax.set_ylim(-0.05, 1.05)
    percent_axis(ax.yaxis)
    _legend(ax)
    return ax


def draw_counts(audit: CutoffAudit, ax: Axes | None = None) -> Axes:
    assert audit.counts is not None
    ax = axes(ax)
    scores, people = audit.counts["score"].to_numpy(), audit.counts["people"].to_numpy()
    width = 0.9 * abs(scores[1] - scores[0])
    for (_, label, colour), own, counts in zip(_SIDES, np.split(scores, 2), np.split(people, 2), strict=True):
        ax.bar(own, counts, width, color=colour, label=label)
    _mark_threshold(audit, ax)
    ax.set_ylabel("People")
    _legend(ax)
    return ax


def draw_bandwidths(audit: CutoffAudit, scale: Scale, ax: Axes | None = None) -> Axes:
    ax = axes(ax)
    rows = audit.bandwidths
    is_used = rows["bandwidth"] == audit.bandwidth
    for own, colour, label in ((rows[is_used], MAIN, "The one used"), (rows[~is_used], MUTED, "For comparison")):
        ax.vlines(own["bandwidth"], scale.factor * own["low"], scale.factor * own["high"], color=colour)
        ax.scatter(own["bandwidth"], scale.factor * own["outcome_change"], color=colour, label=label)
    ax.set_xlabel("Bandwidth, in the score's units")
    ax.set_ylabel(axis_label(scale.axis, 28))
    shade_worse(ax, scale.good_outcome, vertical=True, label="Worse on the treated side")
    _legend(ax)
    return ax


def _draw_bins(audit: CutoffAudit, column: str, ax: Axes | None) -> Axes:
    ax = axes(ax)
    for is_treated, label, colour in _SIDES:
        bins = audit.bins[audit.bins["treated_side"] == is_treated]
        sizes = 6 + 54 * bins["people"] / audit.bins["people"].max()
        ax.scatter(bins["score"], bins[column], sizes, color=colour, alpha=0.6, linewidths=0, label=label)
    _mark_threshold(audit, ax)
    return ax


def _mark_threshold(audit: CutoffAudit, ax: Axes) -> None:
    ax.axvline(audit.threshold, color=MUTED, linewidth=0.8, linestyle="--")
    where = f"the dashed line is the threshold, {score_text(audit.threshold)}"
    ax.set_xlabel(axis_label(f"{audit.naming(audit.score)} ({where})", 80))


def _legend(ax: Axes) -> None:
    ax.legend(frameon=False, loc="lower left", bbox_to_anchor=(0, 1), ncols=3)
