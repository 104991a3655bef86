"""Pictures of many exact cases."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from scm.opm.exact.grid import KINDS, CaseGrid
from scm.opm.exact.search import RuleSearch
from scm.opm.exact.tables import DerivedTable
from scm.report.plotting import HARM, MAIN, MUTED, SAFE, SECOND, axes, percent_axis, plain
from scm.result import plot_of

if TYPE_CHECKING:
    from matplotlib.axes import Axes

POINTS_DRAWN = 20_000


def _reach(values: np.ndarray) -> float:
    return 1.2 * (float(np.abs(values).max(initial=0)) or 0.1)


def _change_plane(ax: Axes | None, auc_change: np.ndarray, benefit: np.ndarray) -> Axes:
    """Axes that hold these points, with the region where AUC holds up while outcomes get worse marked."""
    from matplotlib.ticker import FuncFormatter

    ax = axes(ax)
    width = _reach(auc_change)
    height = _reach(benefit)
    ax.fill_between([0, width], -height, 0, color=HARM, alpha=0.1, linewidth=0)
    label = "self-fulfilling, harmful on average"
    ax.text(0.98 * width, -0.98 * height, label, color=HARM, ha="right", va="bottom")
    ax.axhline(0, color=MUTED, linewidth=0.8)
    ax.axvline(0, color=MUTED, linewidth=0.8)
    ax.set(
        xlim=(-width, width),
        ylim=(-height, height),
        xlabel="Change in AUC after deployment",
        ylabel="Change in the share with the good outcome (points)",
    )
    ax.yaxis.set_major_formatter(FuncFormatter(lambda share, _: f"{round(100 * share, 9):zg}"))
    return ax


@plot_of.register(CaseGrid)
def plot_grid(grid: CaseGrid, ax: Axes | None = None) -> Axes:
    """Change in AUC against change in outcome. A large grid is drawn as a fixed sample of its cases."""
    from matplotlib.lines import Line2D

    kinds = grid._rows(grid._kinds)
    deployed = np.flatnonzero(kinds != KINDS.index("tied scores"))
    rows = np.random.default_rng(0).choice(deployed, min(len(deployed), POINTS_DRAWN), replace=False)
    auc = grid._rows(grid._signs.values["auc_change"])[rows]
    benefit = grid._rows(grid._signs.values["outcome_change"] * grid._good)[rows]
    ax = _change_plane(ax, auc, benefit)
    colours = np.array([HARM, SECOND, MAIN, SAFE, MUTED])
    few = len(rows) < 300
    size = 30 if few else 6
    alpha = 0.9 if few else 0.5
    ax.scatter(auc, benefit, s=size, c=colours[kinds[rows]], alpha=alpha, linewidths=0, rasterized=True, zorder=3)
    if grid.counts["unchanged"]:
        ax.plot(0, 0, color=MUTED, marker="o", zorder=4)
    marks = [
        Line2D([], [], color=colour, marker="o", linestyle="", label=f"{kind}: {count:,}")
        for colour, (kind, count) in zip(colours, grid.counts.items(), strict=False)
        if count
    ]
    if marks:
        ax.legend(handles=marks, frameon=False, ncols=2, loc="upper center", bbox_to_anchor=(0.5, -0.14))
    drawn = f"A sample of {len(rows):,} from " if len(rows) < len(deployed) else ""
    ax.set_title(f"{drawn}{len(deployed):,} cases with two different scores")
    return ax


@plot_of.register(DerivedTable)
def plot_table(table: DerivedTable, ax: Axes | None = None) -> Axes:
    """Each row's witness, as change in AUC against change in outcome, labelled with its row number."""
    points = np.array([(row.witness.auc_change, row.witness.benefit) for row in table.rows], float)
    ax = _change_plane(ax, points[:, 0], points[:, 1])
    colours = [HARM if row.witness.harmed_groups else MAIN for row in table.rows]
    ax.scatter(points[:, 0], points[:, 1], c=colours, zorder=3)
    for point in np.unique(points, axis=0):
        numbers = 1 + np.flatnonzero((points == point).all(axis=1))
        ax.annotate(", ".join(map(str, numbers)), tuple(point), xytext=(6, 4), textcoords="offset points")
    ax.set_title(table.title)
    return ax


@plot_of.register(RuleSearch)
def plot_search(search: RuleSearch, ax: Axes | None = None) -> Axes:
    """The share of the rule's answers that were wrong, by family."""
    ax = axes(ax)
    found = list(search.families.values())
    answered = np.array([max(each.n_answered, 1) for each in found])
    missed = np.array([each.n_missed_harm for each in found]) / answered
    wrong = np.array([each.n_wrong for each in found]) / answered
    names = [plain(name.replace("_", " ")) for name in search.families]
    ax.barh(names, missed, color=HARM, label="missed harm" if missed.any() else None)
    ax.barh(names, wrong - missed, left=missed, color=SECOND, label="other errors" if (wrong > missed).any() else None)
    ax.set(xlim=(0, 1), xlabel="Share of answers that are wrong", title=plain(search.rule))
    percent_axis(ax.xaxis)
    ax.invert_yaxis()
    if wrong.any():
        ax.legend(frameon=False, ncols=2, loc="upper center", bbox_to_anchor=(0.5, -0.14))
    return ax
