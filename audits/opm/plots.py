"""The pictures of trials and logs."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from scm.plotting import HARM, MAIN, MUTED, SECOND, axes, plain

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

    from audits.opm.result import OPMAudit

MOST_ROWS = 40


def _shade_worse(ax: Axes, good_outcome: int, *, vertical: bool) -> None:
    low, high = ax.get_ylim() if vertical else ax.get_xlim()
    low, high = min(low, -0.08 * high), max(high, -0.08 * low)
    span, line, limit = (ax.axhspan, ax.axhline, ax.set_ylim) if vertical else (ax.axvspan, ax.axvline, ax.set_xlim)
    span(0, low if good_outcome else high, color=HARM, alpha=0.08, linewidth=0, label="Worse than before")
    line(0, color=MUTED, linewidth=0.8)
    limit(low, high)


def _along_sweep(audit: OPMAudit, ax: Axes, columns: list[str], scale: float) -> None:
    share, (value, low, high) = 100 * audit.sweep["share_treated"], (scale * audit.sweep[name] for name in columns)
    ax.fill_between(share, low, high, color=MAIN, alpha=0.2, linewidth=0, label=f"{audit.level * 100:g}% interval")
    ax.plot(share, value, ".-", color=MAIN)
    chosen = audit.sweep["threshold"] == audit.threshold
    ax.plot(share[chosen], value[chosen], "o", color="black", label="This policy")
    ax.set_xlabel("People treated under the new policy (%)")


def outcome_sweep(audit: OPMAudit, ax: Axes | None = None) -> Axes:
    ax = axes(ax)
    _along_sweep(audit, ax, ["outcome_change", "low", "high"], 100)
    _shade_worse(ax, audit.good_outcome, vertical=True)
    ax.set_ylabel(f"Change in {plain(audit.outcome)} (points)")
    ax.legend(frameon=False)
    return ax


def auc_sweep(audit: OPMAudit, ax: Axes | None = None) -> Axes:
    ax = axes(ax)
    _along_sweep(audit, ax, ["auc_after", "auc_low", "auc_high"], 1)
    if audit.auc_before is not None:
        ax.axhline(audit.auc_before.value, color=MUTED, linestyle="--", label="Before deployment")
    ax.set_ylabel("AUC after deployment")
    ax.legend(frameon=False)
    return ax


def calibration(audit: Any, ax: Axes | None = None) -> Axes:
    ax = axes(ax)
    for name, found, colour in (("Before", audit.calibration_before, MAIN), ("After", audit.calibration_after, SECOND)):
        if found is not None:
            bands = found.bands
            ax.fill_between(bands["score"], bands["low"], bands["high"], color=colour, alpha=0.15, linewidth=0)
            ax.plot(bands["score"], bands["observed"], "o-", color=colour, label=name)
    if audit.calibration_before.gap is not None:
        ax.plot(ax.get_xlim(), ax.get_xlim(), color=MUTED, linestyle="--", linewidth=0.8, label="Calibrated")
    ax.set(xlabel="Mean score in the band", ylabel=f"Rate of {plain(audit.outcome)}")
    ax.legend(frameon=False)
    return ax


def changes(rows: pd.DataFrame, audit: Any, ax: Axes | None = None) -> Axes:
    """The outcome change of each row, which its first column names. Only the first `MOST_ROWS` are drawn."""
    ax, rows = axes(ax), rows.head(MOST_ROWS)
    places = np.arange(len(rows))
    ax.hlines(places, 100 * rows["low"], 100 * rows["high"], color=MAIN)
    ax.plot(100 * rows["outcome_change"], places, "o", color=MAIN)
    ax.set_yticks(places, [plain(name)[:40] for name in rows.iloc[:, 0]])
    ax.set(ylim=(len(rows) - 0.5, -0.5), xlabel=f"Change in {plain(audit.outcome)} (points); worse is shaded")
    _shade_worse(ax, audit.good_outcome, vertical=False)
    return ax
