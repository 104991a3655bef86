"""What a fitted world says about how like the data it is."""

from __future__ import annotations

from typing import TYPE_CHECKING

from scenarios.fitted.result import FittedWorld
from scm.report import Brief, Plot, Report, Section
from scm.report.plotting import MAIN, SECOND, axes
from scm.result import plot_of, view_of

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@view_of.register(FittedWorld)
def _view(world: FittedWorld) -> Report:
    frame = world.to_frame()
    differing = frame.loc[~frame["agrees"], "figure"].tolist()
    answer = f"The world agrees with the data on all {len(frame)} observable figures, within their 95% intervals."
    next_step = "Pass this world to `validate`, with a grid over what the data could not fix."
    if differing:
        answer = f"The simulated world is outside the data's 95% interval on: {'; '.join(differing)}."
        next_step = "Do not trust this world for a method that depends on those figures."
    brief = Brief(
        harm="A case that goes well without the model and badly with it. No data show that, so the world assumes it.",
        compared_with="Your data, beside one large simulated study of the world, measured in the same way.",
        rests_on="A fit to these same data, so agreement shows that it worked, not that the world is the true one.",
        next_step=next_step,
    )
    plot = Plot(world.plot, "Bars are the data's 95% intervals.", (8, 1.2 + 0.3 * len(frame)))
    return Report(
        "Is the simulated world like your data?",
        answer,
        [Section("The data beside the world", [frame, plot])],
        "caution" if differing or world.warnings else "good",
        world.warnings,
        brief=brief,
        assumptions=world.assumptions,
    )


@plot_of.register(FittedWorld)
def _plot(world: FittedWorld, ax: Axes | None = None) -> Axes:
    ax = axes(ax)
    frame = world.to_frame()
    places = range(len(frame))
    ax.hlines(places, frame["low"] - frame["data"], frame["high"] - frame["data"], color=MAIN, label="data")
    ax.plot(frame["world"] - frame["data"], places, "o", color=SECOND, label="world")
    ax.set_yticks(places, frame["figure"])
    ax.set(xlabel="distance from the data's figure", ylim=(len(frame) - 0.5, -0.5))
    ax.legend(loc="upper left", bbox_to_anchor=(1, 1))
    return ax
