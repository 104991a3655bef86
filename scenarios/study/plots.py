"""One measure of a study's audits, world by world."""

from __future__ import annotations

import textwrap
from collections.abc import Sequence
from numbers import Real
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from scenarios.declarations import Audit
from scenarios.measures import FIRM_FLOOR, FLOORS, SHARES
from scenarios.scenario import Scenario
from scenarios.study.result import Study
from scenarios.study.units import SIGNED, unit_of
from scenarios.study.wording import NAMES, leading_measure, numbered, scale_of
from scm.report.plotting import HARM, MAIN, MUTED, SAFE, SECOND, THIRD, axes, plain

if TYPE_CHECKING:
    from matplotlib.axes import Axes

BARS = "Bars span two simulation errors each way."

_COLOURS = (MAIN, SECOND, SAFE, THIRD, MUTED)
_MARKERS = "osD^vP<"
_MOST_WORLDS = 400
_MOST_NAMES = 12
_LETTERS_IN_TICK = 18
_HELD_AGAINST = {
    "mean": ("truth", "truth"),
    "rejects": ("level", "level"),
    **{measure: (floor, "simulated floor") for measure, floor in FLOORS.items()},
}
"""For a measure, the one that is drawn as a dashed line beside it, and that line's name."""


class Panels:
    """Draws `measure` for those of `audits` that have it. Each keeps its colour and its marker in every panel."""

    def __init__(self, study: Study, measure: str, audits: Sequence[str]) -> None:
        frame, self.worlds = numbered(study)
        frame = frame[frame["audit"].isin(audits)]
        self.measure = measure
        self._scenario = study.scenario
        self._rows = frame[frame["measure"] == measure]
        self._levels = frame[frame["measure"] == _HELD_AGAINST.get(measure, ("", ""))[0]]
        if measure in FLOORS:
            self._levels = self._levels[self._levels["simulation_error"] <= FIRM_FLOOR * self._levels["value"] + 1e-15]
        self.audits = [name for name in audits if (self._rows["audit"] == name).any()]

    @property
    def label(self) -> str:
        """The measure in words. A bias names its target, which a method may have been given by default."""
        if self.measure != "bias":
            return NAMES[self.measure]
        return plain(f"bias for {', '.join(self._rows['target'].unique())}")

    @property
    def varies(self) -> bool:
        """Whether the marks are at more than one height."""
        return self._rows["value"].nunique() > 1

    def along(self, ax: Axes, worlds: Sequence[int], values: Sequence[object]) -> None:
        """A series for each audit over these worlds. Numbers are placed to scale and joined; names stand in turn."""
        to_scale = len(values) > 1 and all(isinstance(each, Real) and not isinstance(each, bool) for each in values)
        positions = np.array(values if to_scale else range(len(values)), float)
        places: pd.Series[float] = pd.Series(positions, index=list(worlds)).sort_values()
        gap = float(places.diff().min()) if len(places) > 1 else 1.0
        spread = gap * (0.15 if to_scale else 0.5)
        step = spread / len(self.audits)
        shifted = [places + step * (number - (len(self.audits) - 1) / 2) for number in range(len(self.audits))]
        for number, own in enumerate(shifted):
            self._series(ax, number, own, joined=to_scale)
        if self.measure == "mean" and self._rows["target"].nunique() > 1:
            self._own_truths(ax, shifted, step / 2)
        else:
            self._reference(ax, places, gap / 2)
        if not to_scale:
            every = 1 + (len(values) - 1) // _MOST_NAMES
            ax.set_xticks(range(0, len(values), every), [plain(each) for each in values[::every]])
        elif len(values) <= 6 and gap > np.ptp(places) / 8:
            ax.set_xticks(places, [f"{each:g}" for each in places])

    def side_by_side(self, ax: Axes, world: int) -> None:
        """The audits in one world. The legend tells them apart."""
        for number in range(len(self.audits)):
            self._series(ax, number, pd.Series([float(number)], index=[world]), joined=False)
        self._reference(ax, pd.Series([(len(self.audits) - 1) / 2], index=[world]), len(self.audits) / 2)
        ax.set_xticks([])

    def _series(self, ax: Axes, number: int, places: pd.Series[float], *, joined: bool) -> None:
        name = self.audits[number]
        rows = self._rows[self._rows["audit"] == name].reindex(places.index)
        values = rows["value"].to_numpy(float)
        reach = 2 * rows["simulation_error"].fillna(0).to_numpy(float)
        lowest = -np.inf if self.measure in SIGNED else 0
        highest = 1 if self.measure in SHARES else np.inf
        ax.errorbar(
            places,
            values,
            np.clip([values - lowest, highest - values], 0, reach),
            color=_COLOURS[number % len(_COLOURS)],
            marker=_MARKERS[number % len(_MARKERS)],
            linestyle="-" if joined else "none",
            linewidth=1,
            markersize=4,
            capsize=2,
            # A label that starts with an underscore would be left out of the legend.
            label=f" {plain(name)}",
        )

    def _own_truths(self, ax: Axes, shifted: Sequence[pd.Series[float]], reach: float) -> None:
        """Methods with different targets each get their own truth, beside their own mark."""
        truths = [
            self._levels.loc[self._levels["audit"] == name, "value"].reindex(places.index)
            for name, places in zip(self.audits, shifted, strict=True)
        ]
        centres = np.concatenate(shifted)
        heights = np.concatenate(truths)
        ax.hlines(heights, centres - reach, centres + reach, color=HARM, linestyle="--", linewidth=1, label=" truth")

    def _reference(self, ax: Axes, places: pd.Series[float], reach: float) -> None:
        """What the measure should be held against: no bias, the truth, its floor, or alpha."""
        if self.measure == "bias":
            ax.axhline(0, color=MUTED, linewidth=0.8)
        levels: list[tuple[int, float]] = []
        if self.measure in _HELD_AGAINST:
            known = self._levels["value"]
            levels = [(world, level) for world in places.index for level in set(known[known.index == world])]
        if self.measure == "mean_harm" and (self._rows["kind"] != "policy").any():
            alphas = {world: alpha_at(self._scenario, world) for world in places.index}
            levels = [(world, alpha) for world, alpha in alphas.items() if alpha is not None]
        if levels:
            centres = np.array([places[world] for world, _ in levels])
            heights = [level for _, level in levels]
            name = f" {_HELD_AGAINST[self.measure][1]}" if self.measure in _HELD_AGAINST else " alpha"
            ax.hlines(heights, centres - reach, centres + reach, color=HARM, linestyle="--", linewidth=1, label=name)
        ax.update_datalim([(places.min() - reach, 0), (places.max() + reach, 0)], updatey=False)
        ax.autoscale_view()


def alpha_at(scenario: Scenario, world: int) -> float | None:
    """The alpha of one world, where its parameters tell."""
    alpha = scenario.parameters_at(world).get("alpha")
    if alpha is None and scenario.builtin is not None and "alpha" in scenario.builtin.model_fields:
        alpha = scenario.builtin.model_fields["alpha"].default
    return alpha if isinstance(alpha, int | float) else None


def plot_audits(study: Study, audits: Sequence[Audit], ax: Axes | None = None) -> Axes:
    """Audits of one kind, whose targets share a scale, in every world."""
    ax = axes(ax)
    scenario = study.scenario
    kind = scenario.aim(audits[0])[0]
    panels = _panels_of(study, audits)
    unit = unit_of(panels.measure, scale_of(scenario, audits[0].label), study.to_frame())
    ax.set(xlabel=plain(", ".join(scenario.axes)), ylabel=unit.heading(NAMES[panels.measure]))
    if not panels.audits:
        ax.set_title("Every replication failed.")
        return ax
    worlds = panels.worlds[:_MOST_WORLDS]
    names = ["\n".join(textwrap.fill(str(value)[:40], _LETTERS_IN_TICK) for value in each.values()) for each in worlds]
    panels.along(ax, range(len(worlds)), names)
    if not scenario.axes:
        ax.set_xticks([])
    if kind in ("bound", "test"):
        ax.set_ylim(-0.04, 1.08)
    elif panels.measure not in ("mean", "value"):
        ax.set_ylim(bottom=-0.04 * ax.get_ylim()[1])
    unit.label(ax.yaxis)
    ax.legend(fontsize=9, loc="upper left", bbox_to_anchor=(1, 1))
    return ax


def has_a_picture(study: Study, audits: Sequence[Audit]) -> bool:
    """One mark, or marks that are all at one height, show nothing that the table does not."""
    return _panels_of(study, audits).varies


def caption_for(study: Study) -> str:
    """What the marks of `plot_audits` are."""
    caption = f"Each mark is one method in one world. {BARS}"
    if study.scenario.n_points > _MOST_WORLDS:
        return f"{caption} These are the first {_MOST_WORLDS} worlds."
    return caption


def _panels_of(study: Study, audits: Sequence[Audit]) -> Panels:
    kind = study.scenario.aim(audits[0])[0]
    measure = "mean" if kind == "estimate" else leading_measure(study, kind)
    return Panels(study, measure, [each.label for each in audits])
