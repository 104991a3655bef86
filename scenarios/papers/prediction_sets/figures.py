"""The paper's figures, redrawn."""

from __future__ import annotations

import base64
import struct
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import TYPE_CHECKING, Literal, NamedTuple

import numpy as np

from audits.prediction_sets.experiment.view import draw_strata
from scenarios.papers.prediction_sets.data import CLASSIFIERS
from scenarios.papers.prediction_sets.runs import ALPHAS, FIGURES, INTERVENTIONAL_ALPHAS, Runs
from scenarios.papers.prediction_sets.splits import Splits
from scm.report import Plot
from scm.report.numbers import share_text
from scm.report.plotting import HARM, MAIN, MUTED, axes, percent_axis

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_NAMES = {
    "harm": "counterfactual harm",
    "harm_upper_paper": "the paper's upper bound on harm",
    "accuracy": "accuracy (MNL)",
    "measured": "accuracy",
    "set_size": "set size",
    "coverage": "coverage",
}
_PIXELS_TO_CSS = 96 / 130
_FIGURE_12 = (("bottle", "all"), ("oven", "all"), ("bottle", "low"), ("bottle", "high"))


class Panel(NamedTuple):
    """`y` against `x`, one point per threshold, coloured by how often it is `certified` at `alpha`."""

    title: str
    splits: Splits
    x: str = "harm"
    y: str = "accuracy"
    alpha: float | None = None
    certified: np.ndarray | None = None


@dataclass(frozen=True)
class Figure(Plot):
    """Ten thousand points are slow to draw and heavy as SVG, so the page shows the PNG that is drawn once."""

    @cached_property
    def _png(self) -> bytes:
        return super().image("png")

    def image(self, kind: Literal["svg", "png"] = "svg", *, narrow: bool = False, unless_empty: bool = False) -> bytes:
        png = super().image("png", narrow=True) if narrow else self._png
        if kind == "png":
            return png
        width, height = (round(side * _PIXELS_TO_CSS) for side in struct.unpack(">II", png[16:24]))
        size = f'width="{width}" height="{height}"'
        picture = f'<image {size} href="data:image/png;base64,{base64.b64encode(png).decode()}"/>'
        return f'<svg xmlns="http://www.w3.org/2000/svg" {size} viewBox="0 0 {width} {height}">{picture}</svg>'.encode()


def figures(runs: Runs) -> dict[int, Figure]:
    """Each figure that the runs allow, by its number in the paper. None is drawn until it is asked for."""
    found = {}
    for kind, by_noise, sets, sizes in (("threshold", runs.threshold, "Eq. 1", 7), ("saps", runs.saps, "SAPS", 11)):
        for noise, by_name in by_noise.items():
            rows = [[certified(CLASSIFIERS[name], each, alpha) for alpha in ALPHAS] for name, each in by_name.items()]
            found[FIGURES[kind][noise]] = _figure(rows, f"Accuracy against harm: sets of {sets}, noise {noise}.")
        if 110 in by_noise:
            rows = [
                [Panel(CLASSIFIERS[name], each, y=y) for y in ("set_size", "coverage")]
                for name, each in by_noise[110].items()
            ]
            found[sizes] = _figure(rows, f"Set size and coverage against harm: sets of {sets}, noise 110.")
    for noise, by_name in runs.threshold.items():
        rows = [
            [_bounded(name, each, alpha) for alpha in INTERVENTIONAL_ALPHAS[noise]] for name, each in by_name.items()
        ]
        found[FIGURES["bound"][noise]] = _figure(rows, f"Accuracy against the upper bound on harm: noise {noise}.")
    if runs.larger:
        rows = [
            [certified(f"{CLASSIFIERS[name]}, n = {each[name].n}", each[name], 0.01) for each in runs.larger.values()]
            for name in runs.threshold[110]
        ]
        found[6] = _figure(rows, "Accuracy against harm with larger calibration sets: noise 110.")
    if runs.measured is not None and runs.check is not None:
        rows = [[certified("VGG19", runs.measured, alpha)._replace(y="measured") for alpha in ALPHAS]]
        found[3] = _figure(rows, "Measured accuracy beside the MNL's, against harm: noise 110.")
        caption = "Success by the size of a set that holds the label, with 95% intervals."
        found[12] = Figure(partial(draw_strata, runs.check.strata(), _FIGURE_12), caption, (9, 8.4), (4, 3))
    return dict(sorted(found.items()))


def certified(name: str, splits: Splits, alpha: float) -> Panel:
    return Panel(f"{name}, alpha = {share_text(alpha)}", splits, alpha=alpha, certified=splits.certified(alpha))


def _bounded(name: str, splits: Splits, alpha: float) -> Panel:
    kept, first = splits.certified_interventional(alpha)
    outcome = f"alpha' = {share_text(first)}" if kept.any() else "never certified"
    title = f"{CLASSIFIERS[name]}, alpha = {share_text(alpha)}, {outcome}"
    return Panel(title, splits, "harm_upper_paper", alpha=alpha, certified=kept)


def _figure(rows: Sequence[Sequence[Panel]], caption: str) -> Figure:
    def draw(grid: np.ndarray) -> None:
        panels = [panel for row in rows for panel in row]
        most = max((each.certified.mean(axis=0).max() for each in panels if each.certified is not None), default=1)
        for ax, panel in zip(grid.flat, panels, strict=True):
            draw_panel(panel, ax, most or 1)
            _fix_ticks(ax)
        if rows[0][0].certified is not None:
            label = "share of splits that certify it"
            pad = 0.03 / len(rows)
            bar = ax.figure.colorbar(ax.collections[-1], ax=grid, label=label, location="bottom", aspect=35, pad=pad)
            percent_axis(bar.ax.xaxis)

    # Five rows, their heading and their caption fit on one printed page.
    return Figure(draw, caption, (9, 1.2 + 1.9 * len(rows)), (len(rows), 2))


def _fix_ticks(ax: Axes) -> None:
    """Laying out a figure would otherwise choose and format each panel's ticks some fifty times."""
    for axis, (low, high) in ((ax.xaxis, ax.get_xlim()), (ax.yaxis, ax.get_ylim())):
        ticks = [place for place in axis.get_majorticklocs() if low <= place <= high]
        axis.set_ticks(ticks, axis.get_major_formatter().format_ticks(ticks))


def draw_panel(panel: Panel, ax: Axes | None = None, most: float = 1) -> Axes:
    """`most` is the share of splits at which the colours end."""
    ax = axes(ax)
    splits = panel.splits
    x = splits.mean(panel.x)
    y = splits.mean(panel.y)
    margin = splits.margin(panel.y)
    top = splits.mean("measured_upper") if panel.y == "measured" else y
    ax.fill_between(x, y - margin, top + margin, color=MUTED, alpha=0.25, linewidth=0)
    if panel.alpha is not None:
        ax.axvline(panel.alpha, color=HARM, linestyle="--", linewidth=1)
    if panel.certified is None:
        ax.scatter(x, y, s=9, color=MAIN, linewidths=0)
    else:
        ax.scatter(x, y, s=12, c=panel.certified.mean(axis=0), vmin=0, vmax=most, cmap="viridis", linewidths=0)
    if panel.y == "measured":
        ax.collections[-1].set_label("measured" if np.allclose(top, y) else "measured, missing answers as wrong")
        ax.plot(x, splits.mean("accuracy"), color=MUTED, label="predicted by the MNL")
        ax.legend(fontsize=8)
    ax.set(xlabel=_NAMES[panel.x], ylabel=_NAMES[panel.y])
    ax.set_title(panel.title, fontsize=10, y=1)
    ax.locator_params(nbins=5)
    percent_axis(ax.xaxis)
    if panel.y != "set_size":
        percent_axis(ax.yaxis)
    return ax
