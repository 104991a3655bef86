"""How the answers to counterfactual questions are shown."""

from __future__ import annotations

import textwrap
from collections import Counter
from typing import TYPE_CHECKING

import numpy as np

from scm.errors import listing
from scm.queries.outcomes import FEW_UNITS
from scm.queries.results import Counterfactual
from scm.queries.solve import few_units, how
from scm.queries.table_results import Counterfactuals
from scm.queries.wording import OWN_UNITS, RESTS_ON_COUPLING, SHARE, SHOWN, TERMS, amount, chance_text, sentences, table
from scm.report import Block, Brief, Plot, Report, Section
from scm.report.numbers import counted
from scm.report.parts import Origin
from scm.report.plotting import MAIN, axes, percent_axis, plain
from scm.result import plot_of, view_of
from scm.states import State

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

_METHODS = {"exact": "an exact method", "inversion": "inversion", "sampling": "sampling"}
_IN_ANSWER = 3
"""The most states that the answer names."""


@view_of.register(Counterfactual)
def counterfactual_view(result: Counterfactual) -> Report:
    name = result._domain.name
    answer, blocks = _states(result) if result._listed() else _means(result)
    asked = result._asked
    tested = f"The node {result.question}."
    if asked is not None:
        tested = f"The node {name} under {asked.action}. {asked.selection()}".strip()
    return Report(
        f"What would {name} have been?",
        f"Under the model, {name} would have been {answer}.",
        [Section("", blocks), Section("How this was worked out", [how(result._outcomes)])],
        warnings=few_units(result.effective_sample_size),
        brief=_brief(tested),
        assumptions=sentences(result.assumptions),
        terms=TERMS,
        origin=Origin(seed=None if result.exact else result._seed),
    )


def _brief(tested: str) -> Brief:
    return Brief(
        tested=tested,
        compared_with="",
        harm="",
        rests_on=RESTS_ON_COUPLING,
        next_step="Before you say this of a real person, check that you believe the assumptions listed at the end.",
    )


def _state_text(state: State) -> str:
    return amount(state, 6) if isinstance(state, float) else repr(state)


def _states(result: Counterfactual) -> tuple[str, list[Block]]:
    """How the answer ends, and the table and plot of a node with a few values."""
    rows = result._rows()
    possible = sorted((state for state in rows if rows[state].value), key=lambda state: -rows[state].value)
    if len(possible) == 1 and result.exact:
        return f"{_state_text(possible[0])} for certain", []
    named = possible[:_IN_ANSWER]
    if all(isinstance(state, bool) for state in rows) and True in rows:
        named = [True]
    answer = _with_chances({_state_text(state): SHARE.words(rows[state]) for state in named})
    if len(possible) == 1:
        return answer, []
    blocks: list[Block] = []
    if len(rows) > 2:
        shown = list(rows) if len(rows) <= SHOWN else possible[:SHOWN]
        cells = [{"value": _state_text(state), "probability": SHARE.cell(rows[state])} for state in shown]
        blocks = table(cells, exact=result.exact, count=len(rows))
    if len(possible) > _IN_ANSWER:
        answer += ", among other values"
    return answer, [*blocks, Plot(result.plot, "A bar is the probability of a value." + _error_lines(result))]


def _means(result: Counterfactual) -> tuple[str, list[Block]]:
    """How the answer ends, and the table and plot of a continuous or vector-valued node."""
    rows = result._rows()
    if result._domain.shape:
        shown = list(rows.items())[:SHOWN]
        cells = [{"entry": key.removeprefix("mean"), "mean": OWN_UNITS.cell(each)} for key, each in shown]
        blocks = table(cells, exact=result.exact, count=len(rows))
        if len(rows) > 1 and any(each.value for each in rows.values()):
            blocks.append(Plot(result.plot, "A bar is the mean of one entry." + _error_lines(result)))
        means = listing((amount(each.value) for each in rows.values()), SHOWN)
        return f"a vector whose means are {means}", blocks
    deviation = result.standard_deviation()
    answer = f"{OWN_UNITS.words(rows['mean'])} on average, with a standard deviation of {amount(deviation)} among units"
    caption = "A bar is the probability that the value would have lain in that stretch."
    return answer, [Plot(result.plot, caption)] if deviation else []


def _with_chances(chances: dict[str, str]) -> str:
    (state, chance), *others = chances.items()
    return ", or ".join(
        [f"{state} with a probability of {chance}", *(f"{each} with {words}" for each, words in others)]
    )


def _error_lines(result: Counterfactual) -> str:
    return "" if result.exact else " The black line on it is its 95% interval."


@plot_of.register(Counterfactual)
def counterfactual_plot(result: Counterfactual, ax: Axes | None = None) -> Axes:
    """A bar for each state, or a histogram."""
    ax = axes(ax)
    is_vector = bool(result._domain.shape)
    if result._listed() or is_vector:
        rows = result._rows()
        errors = np.abs([[each.value - each.low, each.high - each.value] for each in rows.values()]).T
        labels = [plain(_state_text(key) if isinstance(key, float) else key) for key in rows]
        heights = [each.value for each in rows.values()]
        ax.bar(range(len(rows)), heights, tick_label=labels, yerr=None if result.exact else errors, color=MAIN)
    else:
        outcomes = result._listed_outcomes()
        counted = outcomes.weights[0] > 1e-9 * outcomes.weights.max()
        ax.hist(outcomes.values[0][0, counted], bins=50, weights=outcomes.weights[0, counted], color=MAIN)
    ax.set(xlabel=plain(result._domain.name), ylabel="Mean" if is_vector else "Probability")
    if not is_vector:
        percent_axis(ax.yaxis)
    ax.set_title(plain(textwrap.fill(result.question, 80)), fontsize=10)
    return ax


@view_of.register(Counterfactuals)
def table_view(result: Counterfactuals) -> Report:
    name = result._domain.name
    answers = _shown_answers(result)
    means = answers.mean()
    if _are_chances(answers):
        likeliest = means.nlargest(_IN_ANSWER)
        answer = _with_chances({_state_in(column): chance_text(mean) for column, mean in likeliest.items()})
    else:
        answer = listing(map(amount, means), SHOWN)
    methods = ", ".join(f"{count:,} by {_METHODS[method]}" for method, count in Counter(result.method).items())
    lines = [f"Rows answered: {methods}."]
    sizes = result.effective_sample_size
    if not result.exact:
        lines.append(f"Smallest effective sample size: {sizes.min():,.0f}.")
    return Report(
        f"What would {name} have been for each row?",
        f"Under the model, averaged over {counted(len(result.index), 'row')}, {name} would have been {answer}.",
        [Section("From row to row", _by_row(result, answers)), Section("How this was worked out", lines)],
        warnings=[f"In {(sizes < FEW_UNITS).sum():,} rows: {each}" for each in few_units(float(sizes.min()))],
        brief=_brief(f"The node {result.question}, given what each row of a table shows."),
        assumptions=sentences(result.assumptions),
        terms=TERMS,
        origin=Origin(seed=None if result.exact else result._seed),
        for_analyst=["`to_frame()` has the answer for each row."],
    )


@plot_of.register(Counterfactuals)
def table_plot(result: Counterfactuals, ax: Axes | None = None) -> Axes:
    """A histogram of the rows' answers."""
    ax = axes(ax)
    answers = _shown_answers(result)
    labels = [plain(_measure(column)) for column in answers]
    label = "Probability" if _are_chances(answers) else "Mean"
    if len(labels) == 1:
        ax.hist(answers.to_numpy(), bins=40, color=MAIN)
        label = labels[0]
    else:
        ax.hist(answers.to_numpy(), bins=40, label=labels)
        ax.legend()
    if _are_chances(answers):
        percent_axis(ax.xaxis)
    ax.set(xlabel=label, ylabel="Rows")
    ax.set_title(plain(textwrap.fill(result.question, 80)), fontsize=10)
    return ax


def _by_row(result: Counterfactuals, answers: pd.DataFrame) -> list[Block]:
    write = chance_text if _are_chances(answers) else amount
    rows = [
        {"answer": _measure(column), "lowest": write(each.min()), "average": write(each.mean())}
        | {"highest": write(each.max())}
        for column, each in list(answers.items())[:SHOWN]
    ]
    if answers.shape[1] <= SHOWN and all(row["lowest"] == row["highest"] for row in rows):
        return ["Every row has the same answer.", *table(rows if len(rows) > _IN_ANSWER else [], exact=True)]
    plot = Plot(result.plot, "A bar counts the rows whose answer lies in that stretch.")
    return [*table(rows, exact=True, count=answers.shape[1]), plot]


def _shown_answers(result: Counterfactuals) -> pd.DataFrame:
    answers = result._answers()
    return answers[["P(True)"]] if set(answers) == {"P(True)", "P(False)"} else answers


def _are_chances(answers: pd.DataFrame) -> bool:
    return str(answers.columns[0]).startswith("P(")


def _state_in(column: object) -> str:
    return str(column).removeprefix("P(").removesuffix(")")


def _measure(column: object) -> str:
    """What a column of the answers holds, in words."""
    return f"Probability of {_state_in(column)}" if str(column).startswith("P(") else str(column).capitalize()
