"""The pictures of a rollout: the raw data beside the comparison, its effect over time, and what costs least."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from audits.outcomes.plots import axis_label, shade_worse
from audits.outcomes.wording import Scale
from audits.rollout.overruling import AIDED, MODEL, PERSON
from audits.rollout.raw import Arms, Courses
from audits.rollout.timeline import Timeline
from scm.report.plotting import MAIN, MUTED, SAFE, SECOND, axes, plain

if TYPE_CHECKING:
    from matplotlib.artist import Artist
    from matplotlib.axes import Axes

MOST_TICKS = 6
_GOLDEN = 0.618034
_WITHOUT, _WITH = "Without the model", "With the model"


def draw_raw(
    raw: Arms | Courses, scale: Scale, period: str, arms: tuple[str, str] | None, ax: Axes | None = None
) -> Axes:
    """The outcomes as they were, and what those with the model would have had without it. `arms` are their labels."""
    ax = axes(ax)
    if isinstance(raw, Arms):
        _arms(raw, scale.factor, ax)
        names = [_WITHOUT, _WITH]
        if arms is not None:
            names = [f"{name}\n{axis_label(f'({label})', 18)}" for name, label in zip(names, arms, strict=True)]
        ax.set_xticks([0, 1], names)
    else:
        _courses(raw, scale.factor, ax)
        ax.set_xlabel(plain(period))
    ax.set_ylabel(axis_label(f"Mean of {scale.outcome}" if scale.numeric else f"Rate of {scale.outcome} (%)", 30))
    ax.legend(frameon=False, loc="lower left", bbox_to_anchor=(0, 1), ncols=2)
    return ax


def _arms(raw: Arms, factor: int, ax: Axes) -> None:
    for place, (mean, dots, colour) in enumerate(zip(raw.means, raw.dots, (MUTED, MAIN), strict=True)):
        spread = 0.3 * (np.arange(len(dots)) * _GOLDEN % 1 - 0.5)
        ax.plot(place + spread, factor * dots, "o", color=colour, alpha=0.5, markersize=4, markeredgewidth=0)
        ax.vlines(place, factor * mean.low, factor * mean.high, color="black")
        ax.plot(place, factor * mean.value, "D", color="black", label=None if place else "Mean, with its interval")
    ax.hlines(factor * raw.expected, 0.7, 1.3, color=SECOND, linestyle="--", label="Expected without the model")
    ax.set_xlim(-0.6, 1.6)


def _courses(raw: Courses, factor: int, ax: Axes) -> None:
    periods = raw.periods
    steps = periods["step"].to_numpy()
    is_series = len(raw.means) == 1
    faint = 1.0 if is_series else 0.35
    for place, (means, deployed) in enumerate(zip(factor * raw.means, raw.deployed, strict=True)):
        known = ~np.isnan(means)
        # The line without the model runs on to the first period with it, so that each course is unbroken.
        before = known & (np.cumsum(deployed & known) <= 1)
        labels = (None, None) if place else (_WITHOUT, _WITH)
        for rows, colour, label in zip((before, known & deployed), (MUTED, MAIN), labels, strict=True):
            ax.plot(steps[rows], means[rows], ".-", color=colour, alpha=faint, linewidth=0.8, markersize=3, label=label)
    if not is_series:
        ax.plot(steps, factor * periods["with_model"], "o-", color=MAIN, linewidth=2.2, label="Mean with the model")
    style, width = ("--", 1.2) if is_series else ("o--", 2.2)
    ax.plot(steps, factor * periods["without_model"], style, color=SECOND, linewidth=width, label="Expected without it")
    ticks = periods.iloc[:: -(-len(periods) // MOST_TICKS)]
    ax.set_xticks(ticks["step"], [plain(label[:20]) for label in ticks["period"]])
    if ticks["period"].str.len().max() > 5:
        ax.tick_params("x", labelrotation=30)


def draw_timeline(timeline: Timeline, scale: Scale, units: str, level: float, ax: Axes | None = None) -> Axes:
    """The change at each time since deployment, and before it."""
    from matplotlib.ticker import MaxNLocator

    ax = axes(ax)
    spans = timeline.to_frame(level)
    for rows, colour, label in (
        (spans["first"] < 0, MUTED, "Before the start"),
        (spans["first"] >= 0, MAIN, "After it"),
    ):
        if rows.any():
            middles = (spans["first"] + spans["last"])[rows] / 2
            value, low, high = (scale.factor * spans[name][rows] for name in ("outcome_change", "low", "high"))
            ax.vlines(middles, low, high, color=colour)
            ax.plot(middles, value, "o", color=colour, label=label)
    ax.axvline(-0.5, color=MUTED, linestyle=":", linewidth=0.8)
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    ax.legend(frameon=False, loc="lower left", bbox_to_anchor=(0, 1), ncols=2)
    shade_worse(ax, scale.good_outcome, vertical=True)
    ax.set_xlabel(plain(f"{units[0].upper()}{units[1:]} since deployment; worse is shaded"))
    ax.set_ylabel(axis_label(scale.axis, 30))
    return ax


def draw_costs(
    costs: pd.DataFrame, *, with_model_alone: bool, chosen: float | None = None, ax: Axes | None = None
) -> Axes:
    """For each arrangement, the costs at which it is clearly best, and those at which it could be.

    A line marks the `chosen` cost.
    """
    from matplotlib.patches import Patch
    from matplotlib.ticker import StrMethodFormatter

    ax = axes(ax)
    names = [PERSON, AIDED, MODEL] if with_model_alone else [PERSON, AIDED]
    ends = [*costs["low"], costs["high"].iloc[-1]]
    shades = {"Clearly best": (SAFE, 1.0), "Best as estimated": (MAIN, 0.55), "Could be best": (MUTED, 0.25)}
    used = set()
    for place, name in enumerate(names):
        for row, low, high in zip(costs.to_dict("records"), ends, ends[1:], strict=False):
            holds = (row["best"] == name, row["best_as_estimated"] == [name], name in row["could_be_best"])
            if any(holds):
                label, (colour, alpha) = list(shades.items())[holds.index(True)]
                used.add(label)
                ax.barh(place, high - low, 0.6, left=low, color=colour, alpha=alpha, linewidth=0)
    ax.set_xscale("log")
    ax.xaxis.set_major_formatter(StrMethodFormatter("{x:,g}"))
    ax.set_yticks(range(len(names)), [name.capitalize() for name in names])
    ax.set(xlim=(ends[0], ends[-1]), ylim=(len(names) - 0.5, -0.5))
    ax.set_xlabel("Cost of a missed case, in needless interventions")
    keys: list[Artist] = [
        Patch(color=colour, alpha=alpha, linewidth=0, label=label)
        for label, (colour, alpha) in shades.items()
        if label in used
    ]
    if chosen is not None and ends[0] <= chosen <= ends[-1]:
        keys.append(ax.axvline(chosen, color="black", linewidth=1.2, label="The chosen cost"))
    ax.legend(handles=keys, frameon=False, loc="lower left", bbox_to_anchor=(0, 1), ncols=4)
    return ax
