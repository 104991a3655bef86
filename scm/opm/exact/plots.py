"""Pictures of exact cases: one case by group, and many cases as change in AUC against change in outcome."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from scm.plotting import HARM, MUTED, SAFE, axes

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from scm.opm.exact.case import CaseAnalysis


def plot_case(case: CaseAnalysis, ax: Axes | None) -> Axes:
    """A line from each group's risk before deployment to its risk after."""
    from matplotlib.ticker import MaxNLocator

    ax = axes(ax)
    before, after = np.array(case.risk_before, float), np.array(case.risk_after, float)
    groups = list(case.groups)
    size = 110 if len(groups) <= 20 else 14
    ax.scatter(groups, before[groups], s=1.8 * size, facecolors="white", edgecolors="black", zorder=3, label="before")
    unchanged = sorted(set(groups) - set(case.harmed_groups) - set(case.helped_groups))
    for chosen, colour, label in (
        (list(case.harmed_groups), HARM, "after: harmed"),
        (list(case.helped_groups), SAFE, "after: helped"),
        (unchanged, MUTED, "after: unchanged"),
    ):
        if chosen:
            ax.vlines(chosen, before[chosen], after[chosen], color=colour, linewidth=2.5 if size > 14 else 0.8)
            ax.scatter(chosen, after[chosen], s=0.7 * size, color=colour, zorder=4, label=label)
    aucs = ["none" if auc is None else f"{float(auc):.3f}" for auc in (case.auc_before, case.auc_after)]
    ax.set(
        xlim=(-0.5, len(case.p_x) - 0.5),
        ylim=(-0.04, 1.04),
        xlabel="Group",
        ylabel=f"P(Y = 1), {'higher' if case.good_outcome else 'lower'} is better",
        title=f"AUC {aucs[0]} before deployment, {aucs[1]} after",
    )
    ax.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    ax.legend(frameon=False, loc="upper left", bbox_to_anchor=(1, 1))
    return ax


def change_plane(ax: Axes | None, auc_change: np.ndarray, benefit: np.ndarray) -> Axes:
    """Axes that hold these points, with the region where AUC holds up while outcomes get worse marked."""
    ax = axes(ax)
    width, height = (1.2 * (float(np.abs(values).max(initial=0)) or 0.1) for values in (auc_change, benefit))
    ax.fill_between([0, width], -height, 0, color=HARM, alpha=0.1, linewidth=0)
    ax.text(0.98 * width, -0.97 * height, "self-fulfilling,\nharmful on average", color=HARM, ha="right", va="bottom")
    ax.axhline(0, color=MUTED, linewidth=0.8)
    ax.axvline(0, color=MUTED, linewidth=0.8)
    ax.set(
        xlim=(-width, width),
        ylim=(-height, height),
        xlabel="Change in AUC after deployment",
        ylabel="Change in the share with a good outcome",
    )
    return ax
