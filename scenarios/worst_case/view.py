"""What a search for the worst world says."""

from __future__ import annotations

from typing import TYPE_CHECKING

from scenarios.code.references import label_of
from scenarios.study.plots import BARS
from scenarios.study.wording import NAMES, TERMS, in_words
from scenarios.worst_case.result import ASSUMPTIONS, WorstCase
from scm.report import Plot, Report, Section
from scm.report.plotting import HARM, MAIN, axes
from scm.result import plot_of, view_of

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@view_of.register(WorstCase)
def _view(worst: WorstCase) -> Report:
    trials = worst.to_frame()
    world = {
        key: f"{value:.4g}" if isinstance(value, float) else label_of(value) for key, value in worst.parameters.items()
    }
    answer = (
        f"Of {len(trials)} simulated worlds, {worst.audit} has its worst {NAMES[worst.measure]} at {in_words(world)}. "
        f"Its target is {worst.scenario.aim(worst.scenario.audits[0])[1]}.\n"
        f"On fresh seeds it is {worst.confirmed}; the search saw {worst.searched.value:.4g}."
    )
    skipped = int(trials["value"].isna().sum())
    return Report(
        f"Where does {worst.audit} do worst?",
        answer,
        [Section("The worlds tried", [Plot(worst.plot, BARS), trials], page_only=True)],
        warnings=[f"{skipped} worlds gave no value: see to_frame()."] if skipped else [],
        assumptions=ASSUMPTIONS,
        terms=TERMS,
    )


@plot_of.register(WorstCase)
def _plot(worst: WorstCase, ax: Axes | None = None) -> Axes:
    ax = axes(ax)
    trials = worst.to_frame()
    ax.errorbar(trials.index + 1, trials["value"], 2 * trials["simulation_error"], fmt="o", color=MAIN, label="search")
    ax.axhspan(worst.confirmed.low, worst.confirmed.high, color=HARM, alpha=0.3, label="worst world, on fresh seeds")
    ax.set(xlabel="world tried", ylabel=NAMES[worst.measure])
    ax.legend()
    return ax
