"""The one picture of this package: shares under the model, within what data alone allow."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING

from scm.estimate import Estimate
from scm.harm.bounds import Bounds
from scm.plotting import HARM, MUTED, axes, plain

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def plot_shares(shares: Mapping[str, tuple[Estimate, Bounds | None]], label: str, title: str, ax: Axes | None) -> Axes:
    import textwrap

    ax = axes(ax)
    for place, (each, bounds) in enumerate(shares.values()):
        if bounds is not None:
            style = {"color": "#e0e0e0", "edgecolor": MUTED, "label": "What data alone allow"}
            ax.barh(place, bounds.high - bounds.low, 0.5, bounds.low, **style)  # type: ignore[arg-type]
        error = [[max(each.value - each.low, 0)], [max(each.high - each.value, 0)]]
        dot = ax.errorbar(each.value, place, xerr=error, fmt="o", color=HARM, label="Under the model", zorder=3)
        dot.lines[0].set_clip_on(False)
    ax.set_yticks(range(len(shares)), [plain(name) for name in shares])
    ax.use_sticky_edges = False
    ax.set(xlabel=label, ylim=(len(shares) - 0.4, -1), xlim=(0, None))
    ax.set_title(plain(textwrap.fill(title, 75)), fontsize=10)
    handles, names = ax.get_legend_handles_labels()
    legend = dict(zip(names, handles, strict=True))
    ax.legend(legend.values(), legend.keys(), loc="upper right", ncols=2, frameon=False)
    return ax
