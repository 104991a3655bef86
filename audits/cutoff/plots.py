"""Pictures of what happens around the threshold."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from audits.cutoff.result import CutoffAudit
from audits.outcomes.plots import shade_worse
from audits.outcomes.wording import Scale
from scm.report.plotting import MAIN, MUTED, SECOND, axes, percent_axis, plain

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
    ax.set_ylabel(f"{'Mean' if audit.higher_is else 'Rate of'} {plain(audit.outcome)}")
    if not audit.higher_is:
        percent_axis(ax.yaxis)
    ax.legend(frameon=False)
    return ax


def draw_treatment(audit: CutoffAudit, ax: Axes | None = None) -> Axes:
    ax = _draw_bins(audit, "share_treated", ax)
    ax.set_ylabel("Share treated")
    ax.set_ylim(-0.05, 1.05)
    percent_axis(ax.yaxis)
    ax.legend(frameon=False)
    return ax


def draw_counts(audit: CutoffAudit, ax: Axes | None = None) -> Axes:
    assert audit.counts is not None
    ax = axes(ax)
    scores, people = audit.counts["score"].to_numpy(), audit.counts["people"].to_numpy()
    colours = np.repeat([colour for _, _, colour in _SIDES], len(scores) // 2)
    ax.bar(scores, people, 0.9 * abs(scores[1] - scores[0]), color=colours.tolist())
    _mark_threshold(audit, ax)
    ax.set_ylabel("People")
    return ax


def draw_bandwidths(audit: CutoffAudit, scale: Scale, ax: Axes | None = None) -> Axes:
    ax = axes(ax)
    rows = audit.bandwidths
    colours = [MAIN if each == audit.bandwidth else MUTED for each in rows["bandwidth"]]
    ax.vlines(rows["bandwidth"], scale.factor * rows["low"], scale.factor * rows["high"], colors=colours)
    ax.scatter(rows["bandwidth"], scale.factor * rows["outcome_change"], color=colours)
    ax.set_xlabel("Bandwidth")
    ax.set_ylabel(plain(scale.axis))
    shade_worse(ax, scale.good_outcome, vertical=True)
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
    ax.set_xlabel(f"{plain(audit.score)} (the threshold is {audit.threshold:g})")
