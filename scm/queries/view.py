"""How the answers to counterfactual questions are shown."""

from __future__ import annotations

import textwrap
from collections import Counter
from collections.abc import Iterable
from typing import TYPE_CHECKING

import numpy as np

from scm.errors import listing
from scm.queries.outcomes import FEW_UNITS
from scm.queries.results import Counterfactual
from scm.queries.solve import few_units, how
from scm.queries.table_results import Counterfactuals
from scm.report import Plot, Report, Section
from scm.report.parts import Origin
from scm.report.plotting import MAIN, axes, plain
from scm.result import plot_of, view_of

if TYPE_CHECKING:
    from matplotlib.axes import Axes

SHOWN = 12
"""The most states or groups that a summary lists."""

TERMS = {
    "effective sample size": "How many plain, equally weighted draws the weighted ones are worth.",
    "noise": "All that is left to chance in the model. A simulated unit keeps its noise from one world to the other.",
    "unit": "One simulated person or case.",
}

_METHODS = {"exact": "an exact method", "inversion": "inversion", "sampling": "sampling"}


def sentences(clauses: Iterable[str]) -> list[str]:
    return [f"{clause[0].upper()}{clause[1:]}." for clause in clauses]


@view_of.register(Counterfactual)
def counterfactual_view(result: Counterfactual) -> Report:
    rows = result._rows()
    if result._listed():
        figures = [f"P({state!r}) = {each!r}" for state, each in rows.items()]
    else:
        figures = [f"{name} = {each!r}" for name, each in rows.items()]
    if list(rows) == ["mean"] and not result._listed():
        figures.append(f"standard deviation = {result.standard_deviation():.4g}")
    picture = Plot(result.plot, "The node in the other world, over the units that fit the evidence.")
    return Report(
        f"What would {result._domain.name} have been?",
        f"{result.question}: {listing(figures, SHOWN)}.",
        [Section("", [how(result._outcomes), picture])],
        warnings=few_units(result.effective_sample_size),
        assumptions=sentences(result.assumptions),
        terms=TERMS,
        origin=Origin(seed=None if result.exact else result._seed),
    )


@plot_of.register(Counterfactual)
def counterfactual_plot(result: Counterfactual, ax: Axes | None = None) -> Axes:
    """A bar for each state, or a histogram."""
    ax = axes(ax)
    is_vector = bool(result._domain.shape)
    if result._listed() or is_vector:
        rows = result._rows()
        errors = np.abs([[each.value - each.low, each.high - each.value] for each in rows.values()]).T
        labels = [plain(f"{key:.6g}" if isinstance(key, float) else key) for key in rows]
        heights = [each.value for each in rows.values()]
        ax.bar(range(len(rows)), heights, tick_label=labels, yerr=None if result.exact else errors, color=MAIN)
    else:
        outcomes = result._listed_outcomes()
        counted = outcomes.weights[0] > 1e-9 * outcomes.weights.max()
        ax.hist(outcomes.values[0][0, counted], bins=50, weights=outcomes.weights[0, counted], color=MAIN)
    ax.set(xlabel=plain(result._domain.name), ylabel="Mean" if is_vector else "Probability")
    ax.set_title(plain(textwrap.fill(result.question, 80)), fontsize=10)
    return ax


@view_of.register(Counterfactuals)
def table_view(result: Counterfactuals) -> Report:
    averages = [f"{name} = {value:.4g}" for name, value in result._answers().mean().items()]
    methods = ", ".join(f"{count:,} by {_METHODS[method]}" for method, count in Counter(result.method).items())
    lines = [f"Rows answered: {methods}. to_frame() has the answer for each."]
    sizes = result.effective_sample_size
    if not result.exact:
        lines.append(f"Smallest effective sample size: {sizes.min():,.0f}.")
    return Report(
        f"What would {result._domain.name} have been for each row?",
        f"{result.question}, averaged over {len(result.index):,} observations: {listing(averages, SHOWN)}.",
        [Section("", [*lines, Plot(result.plot, "The answers of all rows.")])],
        warnings=[f"In {(sizes < FEW_UNITS).sum():,} rows: {each}" for each in few_units(float(sizes.min()))],
        assumptions=sentences(result.assumptions),
        terms=TERMS,
        origin=Origin(seed=None if result.exact else result._seed),
    )


@plot_of.register(Counterfactuals)
def table_plot(result: Counterfactuals, ax: Axes | None = None) -> Axes:
    """A histogram of the rows' answers."""
    ax = axes(ax)
    answers = result._answers()
    if set(answers) == {"P(True)", "P(False)"}:
        answers = answers[["P(True)"]]
    labels = [plain(name) for name in answers]
    if len(labels) == 1:
        ax.hist(answers.to_numpy(), bins=40, color=MAIN)
        ax.set_xlabel(labels[0])
    else:
        ax.hist(answers.to_numpy(), bins=40, label=labels)
        ax.legend()
    ax.set_ylabel("Observations")
    ax.set_title(plain(result.question), fontsize=10)
    return ax
