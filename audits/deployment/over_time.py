"""What the monitors' pictures share: the rows along the bottom, the alarm, and the evidence for it."""

from __future__ import annotations

from collections.abc import Mapping
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from scm.report import Block, Plot
from scm.report.plotting import HARM, MAIN, MUTED, SECOND, axes

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_POINTS_DRAWN = 1000
_VISIBLE = 0.05
_CAP = 1.5
_LINES = ((MAIN, 3.5), (SECOND, 1.3))
"""The first is wider, so that both show where they coincide."""


def drawn_places(n: int) -> np.ndarray:
    """Enough of `n` places for a smooth line, with the first and the last."""
    return np.unique(np.linspace(0, n - 1, _POINTS_DRAWN).astype(int))


def finished(ax: Axes, n_rows: int, alarm_at: int | None) -> Axes:
    """Mark the alarm, and put the legend above the data."""
    if alarm_at is not None:
        ax.axvline(alarm_at, color=HARM, linestyle=":", label=f"Alarm, after {alarm_at:,} rows")
    ax.set_xlim(0, 1.02 * n_rows)
    ax.set_xlabel("Rows since deployment")
    ax.legend(frameon=False, ncols=2, loc="lower left", bbox_to_anchor=(0, 1))
    return ax


def evidence_plot(
    rows: np.ndarray, evidence: Mapping[str, np.ndarray], n_rows: int, alarm_at: int | None, caption: str
) -> list[Block]:
    """A picture of each named kind of evidence after these `rows`, or no picture if all are flat at none."""
    visible = {name: values for name, values in evidence.items() if values.max() > _VISIBLE}
    if not visible or len(rows) < 2:
        return []
    if any(values.max() > _CAP for values in visible.values()):
        caption += " Where the line is flat at the top, the evidence is off the scale."
    return [Plot(partial(_draw_evidence, rows, visible, n_rows, alarm_at), caption, (8, 3.4))]


def _draw_evidence(
    rows: np.ndarray, evidence: Mapping[str, np.ndarray], n_rows: int, alarm_at: int | None, ax: Axes
) -> None:
    """Steps, with each peak and first crossing among them, so that no line passes the alarm's level before it."""
    ax = axes(ax)
    for (name, values), (colour, width) in zip(evidence.items(), _LINES, strict=False):
        drawn = np.union1d(drawn_places(len(rows)), [values.argmax(), (values >= 1).argmax()])
        ax.step(rows[drawn], values[drawn].clip(0, _CAP), where="post", color=colour, linewidth=width, label=name)
    ax.axhline(1, color=MUTED, linestyle="--", linewidth=1, label="Enough for the alarm")
    ax.set_yticks([0, 1], ["None", "Enough"])
    ax.set(ylim=(-0.05, _CAP + 0.05), ylabel="Evidence")
    finished(ax, n_rows, alarm_at)
