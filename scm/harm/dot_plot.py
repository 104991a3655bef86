"""The plot that all answers about harm share: a dot for each figure under the model, on a bar of what data allow."""

from __future__ import annotations

import textwrap
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

from scm.bounds.ranges import SHARP_WITHIN, Bounds
from scm.estimate import Estimate
from scm.harm.allowed import what_allows
from scm.queries.wording import POINTS, SHARE, Scale
from scm.report import Plot
from scm.report.plotting import HARM, MUTED, axes, percent_axis, plain

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def is_wide(bounds: Bounds | None) -> bool:
    """Whether these bounds allow more than one value, beyond a solver's rounding."""
    return bounds is not None and bounds.high - bounds.low > SHARP_WITHIN * min(max(map(abs, bounds)), 1) + 1e-12


def error_bar(estimate: Estimate) -> list[list[float]] | None:
    """As matplotlib takes it. An exact value has none."""
    if estimate.level == 1:
        return None
    return [[max(estimate.value - estimate.low, 0)], [max(estimate.high - estimate.value, 0)]]


@dataclass(frozen=True)
class DotPlot:
    """`rows` has each figure and its bounds by name, and `label` says what they measure."""

    rows: Mapping[str, tuple[Estimate, Bounds | None]]
    label: str
    assumptions: Collection[str]
    scale: Scale = SHARE

    def blocks(self) -> list[Plot]:
        """For a page. There is no plot of a lone dot, or of dots that are all at zero, unless one has a range."""
        figures = self.rows.values()
        has_range = any(is_wide(bounds) for _, bounds in figures)
        if not has_range and (len(figures) < 2 or not any(each.value for each, _ in figures)):
            return []
        return [Plot(self.draw, self._caption(), size=(8.0, 1.4 + 0.45 * len(figures)))]

    def draw(self, ax: Axes | None, title: str = "") -> Axes:
        ax = axes(ax)
        ax.use_sticky_edges = False
        allowed = f"What {what_allows(self.assumptions)}"
        for place, (each, bounds) in enumerate(self.rows.values()):
            if bounds is not None:
                width = bounds.high - bounds.low
                label = allowed if is_wide(bounds) else None
                ax.barh(place, width, 0.5, bounds.low, color="#e0e0e0", edgecolor=MUTED, label=label)
            ax.errorbar(each.value, place, xerr=error_bar(each), fmt="none", color=HARM, zorder=3)
            ax.plot(each.value, place, "o", color=HARM, label="Under the model", zorder=3)
        ax.set_yticks(range(len(self.rows)), [plain(textwrap.fill(str(name), 36)) for name in self.rows])
        ax.set(xlabel=self.label, ylim=(len(self.rows) - 0.4, -1.2))
        if self.scale is SHARE:
            ax.set_xlim(-0.02 * ax.get_xlim()[1], None)  # A mark at 0 must not hide behind the axis.
            percent_axis(ax.xaxis)
        elif self.scale is POINTS:
            ax.xaxis.set_major_formatter(lambda change, _: f"{100 * change:+z.4g}")
        ax.set_title(plain(textwrap.fill(title, 75)), fontsize=10)
        handles, names = ax.get_legend_handles_labels()
        legend = dict(zip(names, handles, strict=True))
        ax.legend(legend.values(), legend.keys(), loc="upper right", ncols=2, frameon=False)
        return ax

    def _caption(self) -> str:
        figures = self.rows.values()
        noun = "share" if self.scale is SHARE else "mean"
        allows = what_allows(self.assumptions)
        caption = [f"A dot is the {noun} under the model."]
        if any(each.level < 1 for each, _ in figures):
            caption.append("A line through it is its 95% interval, which the dot may hide.")
        if any(is_wide(bounds) for _, bounds in figures):
            caption.append(f"A grey bar spans the {noun}s that {allows}.")
        if any(bounds is not None and not is_wide(bounds) for _, bounds in figures):
            caption.append(f"An upright grey line shows that {allows} only one value.")
        return " ".join(caption)
