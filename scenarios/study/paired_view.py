"""What a paired comparison says."""

from __future__ import annotations

from typing import TYPE_CHECKING

import pandas as pd

from scenarios.study.brief import NOT_MEASURED, size_of, tested, what_harm_means
from scenarios.study.paired import PAIRED_ASSUMPTIONS, PairedComparison
from scenarios.study.units import Unit, unit_of
from scenarios.study.wording import BRACKETS, NAMES, paired_table, scale_of, terms_for
from scm.report import Block, Brief, Plot, Report, Section
from scm.report.numbers import counted
from scm.report.parts import Origin
from scm.report.plotting import MAIN, MUTED, axes, plain
from scm.result import plot_of, view_of

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@view_of.register(PairedComparison)
def _view(comparison: PairedComparison) -> Report:
    scenario = comparison.scenario
    rows = _leading_rows(comparison)
    blocks: list[Block] = [paired_table(comparison, in_units=True), BRACKETS]
    if len(rows) > 1 and rows["difference"].any():
        caption = "Each dot is the difference in one world, and its bar the 95% interval."
        blocks.insert(0, Plot(comparison.plot, caption, (8, 3.8)))
    brief = Brief(
        tested=tested(scenario, [comparison.first]),
        compared_with=f'The method "{comparison.second}", on the very same data. Both are held against the truth.',
        who=_who(comparison),
        harm=what_harm_means(scenario, [audit for audit in scenario.audits if audit.label == comparison.first]),
        rests_on=size_of(scenario.n_points, scenario.replications),
        next_step="Prefer a method only where the interval leaves out 0, and your data are like that world.",
    )
    return Report(
        f"Does {comparison.first} differ from {comparison.second}?",
        _answer(comparison, rows),
        [Section(f"{comparison.first} less {comparison.second}", blocks)],
        brief=brief,
        assumptions=PAIRED_ASSUMPTIONS,
        terms=terms_for(comparison.to_frame()["measure"]),
        origin=Origin(seed=scenario.seed),
    )


def _answer(comparison: PairedComparison, rows: pd.DataFrame) -> str:
    measure = rows["measure"].iloc[0]
    higher = int((rows["low"] > 0).sum())
    lower = int((rows["high"] < 0).sum())
    answer = (
        f"On the same replications, {comparison.first} has a higher {NAMES[measure]} than "
        f"{comparison.second} in {higher} of {counted(len(rows), 'simulated world')}, and a lower one in {lower}."
    )
    if higher + lower < len(rows):
        answer += f" In {len(rows) - higher - lower}, the 95% interval leaves it open."
    size = _unit(comparison, measure).of_difference().span(rows["difference"].min(), rows["difference"].max())
    return f"{answer} The difference is {size}."


def _who(comparison: PairedComparison) -> str:
    frame = comparison.to_frame()
    rows = frame[frame["measure"] == "mean_harm"]
    if rows.empty:
        return f"{NOT_MEASURED} It compares two methods."
    unit = _unit(comparison, "mean_harm")
    first, second = (unit.span(rows[each].min(), rows[each].max()) for each in ("first", "second"))
    return f'In simulation, mean true harm is {first} under "{comparison.first}", and {second} under the other.'


@plot_of.register(PairedComparison)
def _plot(comparison: PairedComparison, ax: Axes | None = None) -> Axes:
    ax = axes(ax)
    rows = _leading_rows(comparison)
    measure = rows["measure"].iloc[0]
    unit = _unit(comparison, measure).of_difference()
    keys = list(comparison.scenario.axes)
    places = range(len(rows))
    ax.vlines(places, rows["low"], rows["high"], color=MAIN)
    ax.plot(places, rows["difference"], "o", color=MAIN)
    ax.axhline(0, color=MUTED, linewidth=0.8)
    ax.set_xticks(places, [plain("\n".join(map(str, world))) for world in rows[keys].to_numpy(object)])
    ax.set(xlabel=plain(", ".join(keys)), ylabel=unit.heading(f"difference in {NAMES[measure]}"))
    unit.label(ax.yaxis)
    return ax


def _unit(comparison: PairedComparison, measure: str) -> Unit:
    return unit_of(measure, scale_of(comparison.scenario, comparison.first), comparison.to_frame(), "second")


def _leading_rows(comparison: PairedComparison) -> pd.DataFrame:
    """The rows of the measure that says most about which method is better."""
    frame = comparison.to_frame()
    present = list(frame["measure"].unique())
    leading = next((name for name in ("rmse", "value", "mean_harm", "validity") if name in present), present[0])
    return frame[frame["measure"] == leading]
