"""The words and the plot that all answers about harm share: a figure under the model, beside what data allow."""

from __future__ import annotations

import textwrap
from collections.abc import Collection, Mapping
from typing import TYPE_CHECKING

from scm.bounds.ranges import Bounds
from scm.estimate import Estimate
from scm.harm.allowed import Allowed, Basis, what_allows
from scm.harm.later import Later
from scm.harm.result import Harm
from scm.node import FITTED
from scm.queries.solve import few_units
from scm.queries.view import SHOWN
from scm.report import Block, Brief
from scm.report.numbers import banded, ends, percent
from scm.report.plotting import HARM, MUTED, axes, percent_axis, plain

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_CHANCE = (
    "The model was fitted to a sample, and every figure here takes the fit as exact. Chance in the sample shows as "
    "harm and benefit, at the lower end of a range too, even where the action does nothing. "
    "audits.graph.audit_graph gives intervals that allow for it."
)


def share_words(share: Estimate) -> str:
    if share.level == 1:
        return percent(share.value)
    return banded(share.value, share.low, share.high, share.level)


def with_bounds(share: Estimate, bounds: Bounds | None, assumptions: Collection[str]) -> str:
    if bounds is None:
        return share_words(share)
    return f"{share_words(share)}; {what_allows(assumptions)} {ends(bounds.low, bounds.high)}"


def caption(assumptions: Collection[str], noun: str = "share") -> str:
    return f"A dot is the {noun} under the model. A grey bar spans the {noun}s that {what_allows(assumptions)}."


def chance_warnings(assumptions: Collection[str]) -> list[str]:
    return [_CHANCE] if FITTED in assumptions else []


def basis_lines(basis: Basis | None) -> list[str]:
    if basis is None:
        return []
    if basis.sharp:
        return [f"Those ranges use {basis.used}. They are sharp: each end is reached by a model that fits all of that."]
    return [f"Those ranges use {basis.used}. Narrower ones may hold: {basis.shortfall}."]


def why_no_bounds(allowed: Later[Allowed] | None) -> list[str]:
    why = None if allowed is None else allowed.value.why_none
    return [] if why is None else [f"What data alone allow is not worked out, because {why}."]


def harm_brief(compared_with: str) -> Brief:
    return Brief(
        harm="A unit is harmed if it is worse off with the intervention than it would have been without it.",
        compared_with=compared_with,
        rests_on="The model, including how its noise carries over between worlds, which no experiment can check.",
        next_step="Run compare_couplings() to see how much of the figure is assumption, and pass `by` to see who.",
    )


def harm_lines(harms: Mapping[str, Harm], most: int = SHOWN) -> list[Block]:
    lines = []
    for label, harm in list(harms.items())[:most]:
        shares = f"harmed {share_words(harm.harmed)}, benefited {share_words(harm.benefited)}"
        lines.append(f"{label}: {shares}{if_few(harm.effective_sample_size)}")
    return and_more(lines, len(harms))


def if_few(effective_size: float) -> str:
    """What to add to the line of a group that has too few units."""
    return f" (only {effective_size:.0f} effective units)" if few_units(effective_size) else ""


def and_more(lines: list[str], count: int) -> list[Block]:
    """The `lines` as a list, with how many of the `count` it leaves out."""
    if count > len(lines):
        return [[*lines, f"and {count - len(lines):,} more in to_frame()"]]
    return [lines] if lines else []


def plot_estimates(
    estimates: Mapping[str, tuple[Estimate, Bounds | None]],
    label: str,
    title: str,
    ax: Axes | None,
    assumptions: Collection[str],
    *,
    shares: bool = True,
) -> Axes:
    ax = axes(ax)
    ax.use_sticky_edges = False
    allowed = f"What {what_allows(assumptions)}"
    for place, (each, bounds) in enumerate(estimates.values()):
        if bounds is not None:
            width = bounds.high - bounds.low
            ax.barh(place, width, 0.5, bounds.low, color="#e0e0e0", edgecolor=MUTED, label=allowed)
        error = [[max(each.value - each.low, 0)], [max(each.high - each.value, 0)]]
        dot = ax.errorbar(each.value, place, xerr=error, fmt="o", color=HARM, label="Under the model", zorder=3)
        dot.lines[0].set_clip_on(False)
    ax.set_yticks(range(len(estimates)), [plain(name) for name in estimates])
    ax.set(xlabel=label, ylim=(len(estimates) - 0.4, -1))
    if shares:
        ax.set_xlim(0, None)
        percent_axis(ax.xaxis)
    ax.set_title(plain(textwrap.fill(title, 75)), fontsize=10)
    handles, names = ax.get_legend_handles_labels()
    legend = dict(zip(names, handles, strict=True))
    ax.legend(legend.values(), legend.keys(), loc="upper right", ncols=2, frameon=False)
    return ax
