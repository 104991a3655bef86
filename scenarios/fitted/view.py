"""What a fitted world says about how like the data it is."""

from __future__ import annotations

from typing import TYPE_CHECKING

import pandas as pd

from scenarios.fitted.result import FittedWorld
from scenarios.study.brief import NOT_MEASURED, WORLDS
from scenarios.study.units import Unit
from scm.errors import listing
from scm.report import Brief, Plot, Report, Section
from scm.report.numbers import counted, decimals_for, ends
from scm.report.plotting import MAIN, SECOND, axes
from scm.result import plot_of, view_of

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_CHANGE = "change in the mean outcome"
_TERMS = {
    "identified harm": "The share of cases that a person gets right alone, but that must go wrong with the model.",
    "censored": "Lost to follow-up before the horizon, so that the outcome is not known.",
}


@view_of.register(FittedWorld)
def _view(world: FittedWorld) -> Report:
    frame = world.to_frame()
    differing = frame.loc[~frame["agrees"], "figure"].tolist()
    answer = (
        f"The world agrees with the data on all {len(frame)} observable figures: each is within the data's 95% "
        "interval, give or take the error of simulation."
    )
    next_step = "Try your method in this world, and vary what the data could not fix."
    if differing:
        answer = f"The simulated world is outside the data's 95% interval on: {listing(differing, 5)}."
        next_step = "Do not trust this world for a method that depends on those figures."
    brief = Brief(
        tested=f"A simulated world of {WORLDS[world.model]}, fitted to your data.",
        compared_with="Your data, beside one large simulated study of the world, measured in the same way.",
        who=_who(world),
        harm="A case that goes well without the model and badly with it. No data show that, so the world assumes it.",
        data=_size(world),
        rests_on="A fit to these same data, so agreement shows that it worked, not that the world is the true one.",
        next_step=next_step,
    )
    caption = "Each bar is the data's 95% interval, and each dot the world's figure."
    if len(_in_points(world)) < len(frame):
        caption += " Figures that are not shares are in the table only."
    plot = Plot(world.plot, caption, (8, 1.2 + 0.3 * len(frame)))
    return Report(
        "Is the simulated world like your data?",
        answer,
        [Section("The data beside the world", [_table(world), plot])],
        "caution" if differing or world.warnings else "good",
        world.warnings,
        brief=brief,
        assumptions=world.assumptions,
        terms=_TERMS,
        for_analyst=["Pass this world to `validate`, with a `grid` over what the data could not fix."],
    )


def _size(world: FittedWorld) -> str:
    n = world.parameters.get("n")
    if not isinstance(n, int):
        return ""
    return f"{counted(n, 'person', 'people')} in a trial." if world.model == "opm" else f"{counted(n, 'case')}."


def _who(world: FittedWorld) -> str:
    """No figure here is true harm, so this gives the nearest one that data can show."""
    threshold = world.parameters.get("threshold")
    name = _CHANGE if world.model == "opm" else f"identified harm at {threshold:g}"
    if name not in world.in_data or name not in world.in_world:
        return NOT_MEASURED
    unit = _unit(world, name)
    data, simulated = (unit.text(each[name].value) for each in (world.in_data, world.in_world))
    return f"{NOT_MEASURED} The {name} is {data} in your data, and {simulated} in the world."


def _unit(world: FittedWorld, figure: str) -> Unit:
    if figure.startswith("AUC"):
        return Unit("auc", 3)
    if "higher_is" in world.parameters and "mean outcome" in figure:
        found = world.in_data[figure]
        return Unit("own", decimals_for(found.high - found.low), signed=figure == _CHANGE)
    return Unit("change", 2, signed=True) if figure == _CHANGE else Unit("share", 2)


def _table(world: FittedWorld) -> pd.DataFrame:
    rows = []
    for row in world.to_frame().to_dict("records"):
        unit = _unit(world, row["figure"])
        data = f"{unit.number(row['data'])} ({ends(row['low'], row['high'], unit.number)})"
        rows.append((unit.heading(row["figure"]), data, unit.number(row["world"]), row["agrees"]))
    return pd.DataFrame(rows, columns=["figure", "data (95% interval)", "world", "agrees"])


def _in_points(world: FittedWorld) -> pd.DataFrame:
    """The figures whose distances are in points, so that they can share an axis."""
    frame = world.to_frame()
    return frame[[_unit(world, figure).scale in ("share", "change") for figure in frame["figure"]]]


@plot_of.register(FittedWorld)
def _plot(world: FittedWorld, ax: Axes | None = None) -> Axes:
    ax = axes(ax)
    frame = _in_points(world)
    places = range(len(frame))
    ax.hlines(places, frame["low"] - frame["data"], frame["high"] - frame["data"], color=MAIN, label="data")
    ax.plot(frame["world"] - frame["data"], places, "o", color=SECOND, label="world")
    ax.set_yticks(places, frame["figure"])
    ax.set(xlabel="distance from the data's figure, in points", ylim=(len(frame) - 0.5, -0.5))
    Unit("change", 2).label(ax.xaxis)
    ax.legend(loc="upper left", bbox_to_anchor=(1, 1))
    return ax
