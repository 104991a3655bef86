"""An audit of a graph in pictures: a bar for each pair of bounds, and a thin line for its interval."""

from __future__ import annotations

import textwrap
from collections.abc import Mapping
from typing import TYPE_CHECKING

from audits.graph.result import GraphAudit
from scm.report.numbers import share_text
from scm.report.plotting import HARM, MAIN, MUTED, SAFE, axes, plain
from scm.result import plot_of

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@plot_of.register(GraphAudit)
def plot_shares(audit: GraphAudit, ax: Axes | None = None) -> Axes:
    styles = {"harm": ("Harmed", HARM), "benefit": ("Helped", SAFE)}
    unit = "Percent of people"
    if audit.terms.unit is None:
        styles["effect"] = (_change(audit), MAIN)
        unit += " (the change is in points)"
    return _bars(audit, axes(ax), styles, 100, unit)


def plot_means(audit: GraphAudit, ax: Axes | None = None) -> Axes:
    """For an ordered outcome."""
    styles = {"expected_harm": ("Mean loss", HARM), "expected_benefit": ("Mean gain", SAFE)}
    styles["effect"] = (_change(audit), MAIN)
    terms = audit._setup.terms
    return _bars(audit, axes(ax), styles, 1, plain(textwrap.fill(f"In {terms.unit} (higher is {terms.higher_is})", 70)))


def _change(audit: GraphAudit) -> str:
    terms = audit._setup.terms
    return plain("Change in\n" + textwrap.fill(terms.counted if terms.unit else f"rate of {terms.counted}", 18))


def _bars(audit: GraphAudit, ax: Axes, styles: Mapping[str, tuple[str, str]], factor: float, unit: str) -> Axes:
    """`styles` has the label and the colour of each quantity to draw."""
    ax.use_sticky_edges = False
    names = [name for name in styles if name in audit.bounds]
    for place, name in enumerate(names):
        low, high = audit.bounds[name]
        colour = styles[name][1]
        ax.barh(place, factor * (high - low), 0.5, factor * low, color=colour, ec=colour, lw=2)
        if name in audit.intervals:
            label = f"{share_text(audit.level)} interval" if place == 0 else None
            ends = [factor * end for end in audit.intervals[name]]
            ax.plot(ends, [place, place], color="black", lw=1, marker="|", label=label)
    ax.set_yticks(range(len(names)), [styles[name][0] for name in names])
    ax.axvline(0, color=MUTED, lw=0.8, zorder=0)
    ax.set(xlabel=unit, ylim=(len(styles) - 0.5, -0.9))
    if audit.intervals:
        ax.legend(loc="upper right", frameon=False)
    if audit.falsified:
        ax.text(0.5, 0.5, "The data contradict the assumptions", ha="center", transform=ax.transAxes)
    return ax
