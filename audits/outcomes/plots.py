"""Pictures of changes in an outcome, with the side that is worse shaded."""

from __future__ import annotations

import textwrap
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from audits.outcomes.wording import Scale
from scm.report import Plot
from scm.report.plotting import HARM, MAIN, MUTED, axes, plain

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MOST_ROWS = 40
LONGEST_NAME = 48


def draw_changes(rows: pd.DataFrame, scale: Scale, ax: Axes | None = None) -> Axes:
    """The outcome change of each row, which its first column names. Only the first `MOST_ROWS` are drawn."""
    ax = axes(ax)
    rows = rows.head(MOST_ROWS)
    places = np.arange(len(rows))
    ax.hlines(places, scale.factor * rows["low"], scale.factor * rows["high"], color=MAIN)
    ax.plot(scale.factor * rows["outcome_change"], places, "o", color=MAIN)
    name_rows(ax, rows.iloc[:, 0])
    ax.set_xlabel(axis_label(f"{scale.axis}; worse is shaded", 60))
    shade_worse(ax, scale.good_outcome, vertical=False)
    return ax


def changes_plot(rows: pd.DataFrame, scale: Scale) -> Plot:
    height = 1.2 + 0.3 * min(len(rows), MOST_ROWS)
    caption = "A dot is an estimate, and a line its interval. Each interval holds on its own."
    if rows["outcome_change"].head(MOST_ROWS).isna().any():
        caption += " A line with no dot shows bounds, where the data give no estimate."
    if len(rows) > MOST_ROWS:
        caption += f" These are the first {MOST_ROWS} of {len(rows):,} rows."
    return Plot(lambda ax: draw_changes(rows, scale, ax), caption, (8, height))


def axis_label(text: str, width: int = 36) -> str:
    """A label that holds a user's words, in lines that fit along an axis. The default suits an upright one."""
    return plain(textwrap.fill(text, width))


def name_rows(ax: Axes, names: pd.Series[str]) -> None:
    ax.set_yticks(np.arange(len(names)), [plain(_shortened(str(name))) for name in names])
    ax.set_ylim(len(names) - 0.5, -0.5)


def _shortened(name: str) -> str:
    return name if len(name) <= LONGEST_NAME else f"{name[: LONGEST_NAME - 3]}..."


def shade_worse(ax: Axes, good_outcome: int, *, vertical: bool, label: str = "Worse than before") -> None:
    first, last = ax.get_ylim() if vertical else ax.get_xlim()
    low = min(first, -0.08 * last)
    high = max(last, -0.08 * first)
    worst = low if good_outcome else high
    if vertical:
        ax.axhspan(0, worst, color=HARM, alpha=0.08, linewidth=0, label=label)
        ax.axhline(0, color=MUTED, linewidth=0.8)
        ax.set_ylim(low, high)
    else:
        ax.axvspan(0, worst, color=HARM, alpha=0.08, linewidth=0)
        ax.axvline(0, color=MUTED, linewidth=0.8)
        ax.set_xlim(low, high)
