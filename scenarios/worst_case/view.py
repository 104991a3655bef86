"""What a search for the worst world says."""

from __future__ import annotations

from typing import TYPE_CHECKING

import pandas as pd

from scenarios.code.references import label_of
from scenarios.study.brief import NOT_MEASURED, THE_TRUTH, of_whom, size_of, tested, what_harm_means
from scenarios.study.plots import BARS
from scenarios.study.targets import target_of
from scenarios.study.units import Unit, unit_of
from scenarios.study.wording import BRACKETS, NAMES, in_words, scale_of, terms_for
from scenarios.worst_case.result import ASSUMPTIONS, WorstCase
from scm.report import Block, Brief, Plot, Report, Section
from scm.report.numbers import counted, ends, significant
from scm.report.plotting import HARM, MAIN, axes
from scm.result import plot_of, view_of

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_TERMS = {"fresh seeds": "New simulated studies, which played no part in the search."}


@view_of.register(WorstCase)
def _view(worst: WorstCase) -> Report:
    trials = worst.to_frame()
    scenario = worst.scenario
    brief = Brief(
        tested=f"{tested(scenario, [worst.audit])} The search varied {', '.join(worst.parameters)}.",
        compared_with=THE_TRUTH,
        who=_who(worst),
        harm=what_harm_means(scenario, scenario.audits),
        rests_on=size_of(len(trials), scenario.replications),
        next_step="Quote the figure from fresh seeds, and ask whether your data could be like that world.",
    )
    blocks: list[Block] = [_table(worst), BRACKETS]
    if trials["value"].nunique() > 1:
        blocks.insert(0, Plot(worst.plot, f"{BARS} The band is the 95% interval on fresh seeds."))
    skipped = int(trials["value"].isna().sum())
    return Report(
        f"Where does {worst.audit} do worst?",
        _answer(worst),
        [Section("The worlds tried", blocks, page_only=True)],
        warnings=[f"{counted(skipped, 'world')} gave no value. `to_frame()` says why."] if skipped else [],
        brief=brief,
        assumptions=ASSUMPTIONS,
        terms=terms_for([worst.measure]) | _TERMS,
    )


def _answer(worst: WorstCase) -> str:
    unit = _unit(worst)
    world = in_words({key: _setting(value) for key, value in worst.parameters.items()})
    target = target_of(worst.scenario, *worst.scenario.aim(worst.scenario.audits[0]))
    confirmed = unit.text(worst.confirmed.value)
    if not pd.isna(worst.confirmed.low):
        confirmed += f" (95%: {ends(worst.confirmed.low, worst.confirmed.high, unit.number)})"
    return (
        f"Of {len(worst.to_frame())} simulated worlds, {worst.audit} has its worst {NAMES[worst.measure]} at {world}. "
        f"Its target is {target.words}.\n"
        f"On fresh seeds it is {confirmed}. The search saw {unit.text(worst.searched.value)}, but it favours unlucky "
        "draws."
    )


def _who(worst: WorstCase) -> str:
    if worst.measure != "mean_harm":
        return f"{NOT_MEASURED} It measures a method's {NAMES[worst.measure]}."
    _, target = worst.scenario.aim(worst.scenario.audits[0])
    return f"In the worst simulated world, {_unit(worst).text(worst.confirmed.value)} {of_whom(target)} on average."


def _unit(worst: WorstCase) -> Unit:
    sizes = worst.to_frame()[["value"]].assign(measure="rmse")
    return unit_of(worst.measure, scale_of(worst.scenario, worst.audit), sizes)


def _setting(value: object) -> str:
    if isinstance(value, float):
        return significant(value, 4)
    return str(label_of(value))


def _table(worst: WorstCase) -> pd.DataFrame:
    trials = worst.to_frame()
    unit = _unit(worst)
    table = trials[list(worst.parameters)].map(_setting)
    table.insert(0, "world tried", trials.index + 1)
    figures = zip(trials["value"], trials["simulation_error"], strict=True)
    cells = ["-" if pd.isna(value) else unit.with_error(value, error) for value, error in figures]
    table.insert(len(table.columns), unit.heading(NAMES[worst.measure]), cells, allow_duplicates=True)
    if trials["error"].any():
        table["error"] = trials["error"]
    return table


@plot_of.register(WorstCase)
def _plot(worst: WorstCase, ax: Axes | None = None) -> Axes:
    ax = axes(ax)
    trials = worst.to_frame()
    unit = _unit(worst)
    ax.errorbar(trials.index + 1, trials["value"], 2 * trials["simulation_error"], fmt="o", color=MAIN, label="search")
    ax.axhline(worst.confirmed.value, color=HARM, linewidth=1, label="worst world, on fresh seeds")
    if not pd.isna(worst.confirmed.low):
        ax.axhspan(worst.confirmed.low, worst.confirmed.high, color=HARM, alpha=0.2, linewidth=0)
    ax.set(xlabel="world tried", ylabel=unit.heading(NAMES[worst.measure]))
    ax.locator_params(axis="x", integer=True)
    unit.label(ax.yaxis)
    ax.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=2, frameon=False)
    return ax
