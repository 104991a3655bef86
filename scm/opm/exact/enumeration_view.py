"""What a grid of cases, the derived tables and a search for counterexamples say, apart and together."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

from scm.errors import listing
from scm.opm.exact.enumeration import Enumeration
from scm.opm.exact.grid import KINDS, CaseGrid
from scm.opm.exact.plots import plot_grid
from scm.opm.exact.rational import shown
from scm.opm.exact.records import case_command
from scm.opm.exact.search import CAVEAT, RuleSearch
from scm.opm.exact.tables import DerivedTable
from scm.opm.exact.wording import SOURCE, TERMS, in_percent
from scm.report import Block, Brief, Plot, Report, Section, percent, readable
from scm.result import plot_of, view_of

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

VALUES_SHOWN = 15
TERMS = TERMS | {
    "Table 1": (
        "The paper's rule for reading harm from the change in AUC. It needs two groups, a historic policy that treated "
        "everyone or nobody, and a new policy that treats the higher score and is always followed."
    ),
}
AXES = {
    "prevalence": "Share of people in group 1",
    "baseline_risk": "P(Y = 1) in group 0 without treatment",
    "feature_odds_ratio": "Odds ratio of group 1 against group 0",
    "treatment_odds_ratio": "Odds ratio of treatment in group 0",
    "interaction_odds_ratio": "Further odds ratio of treatment in group 1",
    "historic": "Shares treated before in the two groups",
    "good_outcome": "The value of Y that people want",
}
FAMILY_MEANINGS = {
    "paper": "all of Table 1's assumptions hold",
    "any_score": "the score is unrelated to the outcome",
    "partial_adherence": "only some decisions follow the model",
    "three_groups": "there are three groups",
    "hidden_subgroups": "two of three groups share a score",
    "historic_by_group": "one group used to be treated and the other not",
    "historic_random": "a random share of everyone used to be treated",
    "treat_below": "the new policy treats low scores",
}
CELLS: dict[str, dict[object, str]] = {
    "good_outcome": {0: "Y = 0", 1: "Y = 1"},
    "historic": {0: "treat nobody", 1: "treat everyone"},
    "effect_0": {"-": "lowers", "0": "none", "+": "raises"},
    "effect_1": {"-": "lowers", "0": "none", "+": "raises"},
}
HEADINGS = {
    "historic": "historic policy",
    "its_risk": "its P(Y = 1)",
    "effect_0": "effect in group 0",
    "effect_1": "effect in group 1",
    "self_fulfilling": "self-fulfilling",
}


@view_of.register(CaseGrid)
def grid_view(grid: CaseGrid) -> Report:
    counts = grid.counts
    harmful = counts[KINDS[0]] + counts[KINDS[1]]
    side = "higher" if grid.treat == "above" else "lower"
    brief = Brief(
        harm="A group is harmed when fewer of its people have the good outcome, even if the other group gains more.",
        compared_with=f"Each case's historic policy. The new policy treats only the group with the {side} score.",
        rests_on="Hypothetical cases of two groups. The counts describe this grid, not how often harm is met in life.",
        next_step=(
            "Ask what your policy changes for those who are predicted to fare worst. Judge it by outcomes and not by "
            'AUC. The command "opm case" works out your own numbers, and "audit opm" checks a trial.'
        ),
    )
    sections = [
        Section("The grid", lambda: _grid_blocks(grid)),
        Section("The values on each axis", lambda: [_axes_table(grid)], page_only=True),
    ]
    return Report(
        "When is a prediction model a harmful self-fulfilling prophecy?",
        _grid_answer(grid),
        sections,
        "bad" if harmful else "neutral",
        brief=brief,
        assumptions=grid.assumptions,
        terms=TERMS,
    )


def _grid_answer(grid: CaseGrid) -> str:
    when = (
        "When its policy takes a helpful treatment from the group that it predicts will fare worst, or gives that "
        "group a harmful one. They then do fare worse, so the model looks more accurate while it does harm."
    )
    cases = f"the grid's {grid.n_cases:,} cases"
    if grid.auc_above is not None:
        bound = f"an AUC above {shown(grid.auc_above)} before deployment"
        if not grid.n_cases:
            return f"{when} None of the grid's {grid.n_swept:,} cases has {bound}, so lower `auc_above`."
        cases += f" with {bound} (of {grid.n_swept:,} in all)"
    counts = grid.counts
    prophecies = counts[KINDS[0]]
    routes = grid.prophecy_counts
    found = f"That happens in none of {cases}."
    if prophecies:
        found = (
            f"That happens in {prophecies:,} of {cases}: {routes['helpful_treatment_withdrawn']:,} by withdrawing "
            f"treatment and {routes['harmful_treatment_given']:,} by giving it."
        )
    return f"{when} {found} In {counts[KINDS[1]]:,} other cases a group is harmed and AUC falls."


def _grid_blocks(grid: CaseGrid) -> list[Block]:
    import pandas as pd

    rows = [(kind, f"{count:,}", percent(count / max(grid.n_cases, 1))) for kind, count in grid.counts.items()]
    table1 = grid.table1_counts
    rule = f"Table 1's rule applies to {table1['applies']:,} cases"
    if table1["applies"]:
        rule += f", and is right in {table1['right']:,}"
    if grid.treat == "below":
        rule += ", because it is for treating the higher score. For the lower score its verdicts are reversed"
    caption = "Each point is a case. In the shaded region AUC holds up while outcomes worsen."
    return [Plot(grid.plot, caption, (8, 5.6)), pd.DataFrame(rows, columns=["kind", "cases", "share"]), f"{rule}."]


def _axes_table(grid: CaseGrid) -> pd.DataFrame:
    import pandas as pd

    rows = []
    for name, meaning in AXES.items():
        values = getattr(grid.axes, name)
        rows.append((meaning, listing((_axis_value(name, value) for value in values), VALUES_SHOWN)))
    return pd.DataFrame(rows, columns=["axis", "values"])


def _axis_value(name: str, value: float | tuple[float, float]) -> str:
    if isinstance(value, tuple):
        return f"({in_percent(value[0])}, {in_percent(value[1])})"
    return in_percent(value) if name in ("prevalence", "baseline_risk") else str(value)


@view_of.register(DerivedTable)
def table_view(table: DerivedTable) -> Report:
    frame = table.to_frame().rename(columns={"n_cases": "cases"})
    for name in CELLS.keys() & set(frame):
        frame[name] = [CELLS[name].get(cell, cell) for cell in frame[name]]
    frame.insert(0, "row", range(1, len(frame) + 1))
    witnesses = [f"Row {number}: {case_command(row.witness)}" for number, row in enumerate(table.rows, 1)]
    how = "Each row is computed from cases of two groups. These commands show one case of each row:"
    sections = [
        Section("", [readable(frame.rename(columns=HEADINGS))]),
        Section("", [how, witnesses], page_only=True),
    ]
    return Report(table.title, table.title, sections, terms=TERMS)


@view_of.register(RuleSearch)
def search_view(search: RuleSearch) -> Report:
    broken = sum(family.n_wrong > 0 for family in search.families.values())
    judged = "harm to any group" if search.against == "groups" else "harm on average"
    answer = f"{search.rule} fails in {broken} of {len(search.families)} families of random cases, judged on {judged}."
    if not any(family.n_answered for family in search.families.values()):
        answer = f"{search.rule} declined every case, so it was not tested."
    counts = readable(search.to_frame().rename(columns=lambda name: name.removeprefix("n_")))
    blocks: list[Block] = [counts, Plot(search.plot, "Wrong verdicts on random cases from each family.")]
    if worst := search.worst:
        blocks.append(f"It says {worst.said} where the truth is {worst.truth} in:\n  {case_command(worst.case)}")
    examples = [
        f"{name}: the rule says {example.said}, and the truth is {example.truth}. {case_command(example.case)}"
        for name, family in search.families.items()
        for example in family.examples[:1]
    ]
    sections = [Section("", [*blocks, CAVEAT])]
    if meanings := [f"{name}: {FAMILY_MEANINGS[name]}." for name in search.families if name in FAMILY_MEANINGS]:
        sections.append(Section("", ["What sets the built-in families apart:", meanings], page_only=True))
    if examples:
        sections.append(Section("", ["One counterexample from each family:", examples], page_only=True))
    return Report("Does this rule always find harm?", answer, sections, "bad" if broken else "neutral", terms=TERMS)


@view_of.register(Enumeration)
def enumeration_view(whole: Enumeration) -> Report:
    page = grid_view(whole.grid)
    sections = list(page.sections)
    for table in (whole.table1, whole.table2):
        first, *rest = table_view(table).sections
        sections += [replace(first, heading=table.title), *rest]
    search = search_view(whole.search)
    sections += [Section("Where Table 1 stops working", [search.answer]), *search.sections]
    sections.append(Section("Source", [SOURCE], page_only=True))
    return replace(page, sections=sections)


@plot_of.register(Enumeration)
def plot_enumeration(whole: Enumeration, ax: Axes | None = None) -> Axes:
    return plot_grid(whole.grid, ax)
