"""The tour's pictures."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from scenarios.demo.deferral import HANDOVER_EFFECTS, DeferralStop
from scenarios.demo.opm import OPMStop
from scenarios.demo.sets import SetsStop
from scm.report.plotting import HARM, MAIN, MUTED, SAFE, SECOND, axes

if TYPE_CHECKING:
    from matplotlib.axes import Axes

BOUND_NAMES = {"harm_lower": "identified harm", "harm_upper": "upper bound", "harm_upper_paper": "paper's upper bound"}


def draw_experts(stop: SetsStop, grid: np.ndarray) -> None:
    top = 105 * max(curve["true_harm"].max() for curve in stop.curves.values())
    for ax, (title, curve) in zip(grid.flat, stop.curves.items(), strict=True):
        for (column, label), colour in zip(BOUND_NAMES.items(), (MAIN, SECOND, MUTED), strict=True):
            axes(ax).plot(curve.index, 100 * curve[column], color=colour, label=label)
        ax.plot(curve.index, 100 * curve["true_harm"], "o", markersize=4, color=HARM, label="true harm")
        ax.set(title=title, xlabel="threshold", ylabel="cases harmed (%)", ylim=(0, top))
    grid[0, 0].legend(fontsize=9)


def draw_policies(stop: OPMStop, grid: np.ndarray) -> None:
    left, right = map(axes, grid.flat)
    table = stop.table
    left.bar(table["policy"], table["auc_after"] - table["auc_before"], 0.5, color=MUTED)
    right.vlines(table["policy"], 100 * table["low"], 100 * table["high"], color=MAIN)
    right.plot(table["policy"], 100 * table["audited_change"], "o", color=MAIN, label="audit, with its 95% interval")
    right.plot(table["policy"], 100 * table["true_change"], "_", color=HARM, markersize=40, label="truth")
    for ax, title in ((left, "change in AUC"), (right, "change in survival (points)")):
        ax.axhline(0, color=MUTED, linewidth=0.8)
        ax.set(ylabel=title, xlim=(-0.6, 1.6))
    right.legend(fontsize=9, markerscale=0.5)


def draw_repeats(repeats: pd.DataFrame, ax: Axes) -> None:
    ax = axes(ax)
    for misses, colour, label in ((False, MUTED, "holds the truth"), (True, HARM, "misses it")):
        rows = repeats[repeats["misses"] == misses]
        ax.vlines(rows.index + 1, 100 * rows["low"], 100 * rows["high"], color=colour, linewidth=1, label=label)
    ax.axhline(100 * repeats["true_change"].iloc[0], color=MAIN, label="truth")
    ax.set(xlabel="simulated trial", ylabel="change in survival (points)")
    ax.legend(fontsize=9, ncols=3, loc="lower left", bbox_to_anchor=(0, 1), frameon=False)


def draw_handovers(stop: DeferralStop, ax: Axes) -> None:
    curve = 100 * stop.curve
    axes(ax).plot(curve["deferred"], curve["audited_harm"], color=MAIN, label="audited harm")
    for name, colour in zip(HANDOVER_EFFECTS, (SAFE, HARM), strict=True):
        ax.plot(curve["deferred"], curve[name], "o", color=colour, label=f"true harm, {name}")
    ax.set(xlabel="cases deferred to the person (%)", ylabel="cases harmed (%)")
    ax.legend(fontsize=9)
