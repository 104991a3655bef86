"""A study's audits against the truth, world by world."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from scm.plotting import HARM, MAIN, MUTED, SAFE, SECOND, THIRD, axes, plain

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from scenarios.study.result import Study

SHOWN = {
    "estimate": ("mean", "mean estimate"),
    "bound": ("validity", "how often the bounds hold the truth"),
    "threshold": ("mean_harm", "mean true harm of the rule"),
}
_MOST_WORLDS, _MOST_NAMES = 400, 12


def plot_measure(study: Study, kind: str, ax: Axes | None = None) -> Axes:
    ax, scenario, (measure, title) = axes(ax), study.scenario, SHOWN[kind]
    frame, keys = study.to_frame(), list(scenario.point(0))
    frame["world"] = frame.groupby(keys, sort=False, dropna=False).ngroup() if keys else 0
    frame = frame[(frame["kind"] == kind) & (frame["world"] < _MOST_WORLDS)]
    audits, worlds = frame.groupby("audit", sort=False), range(min(scenario.n_points, _MOST_WORLDS))
    handles: list[Any] = []
    labels = []
    for number, (name, rows) in enumerate(audits):
        colour = (MAIN, SECOND, SAFE, THIRD, MUTED)[number % 5]
        shift = 0.5 * (number - (audits.ngroups - 1) / 2) / audits.ngroups
        means, truths = (rows[rows["measure"] == each] for each in (measure, "truth"))
        errors = 2 * means["simulation_error"].fillna(0)
        handles.append(ax.errorbar(means["world"] + shift, means["value"], errors, fmt="o", color=colour, markersize=5))
        labels.append(plain(name))
        if kind == "estimate":
            (truth,) = ax.plot(
                truths["world"] + shift, truths["value"], "_", color=HARM, markersize=22, markeredgewidth=2
            )
    if kind == "estimate":
        handles.append(truth)
        labels.append("truth")
    alphas = [scenario.parameters_at(world).get("alpha", np.nan) for world in worlds]
    if kind == "threshold" and not np.isnan(alphas).all():
        handles.append(ax.hlines(alphas, np.array(worlds) - 0.5, np.array(worlds) + 0.5, color=HARM, linestyle="--"))
        labels.append("alpha")
    named = worlds[:: 1 + (len(worlds) - 1) // _MOST_NAMES]
    ax.set_xticks(
        named, [plain("\n".join(str(each)[:18] for each in scenario.point(world).values())) for world in named]
    )
    ax.set(xlabel=plain(", ".join(keys)), ylabel=title, xlim=(-0.6, len(worlds) - 0.4))
    if kind != "estimate":
        ax.set_ylim(-0.04 if kind == "bound" else 0, 1.08 if kind == "bound" else None)
    ax.legend(handles, labels, fontsize=9, loc="upper left", bbox_to_anchor=(1, 1))
    return ax
