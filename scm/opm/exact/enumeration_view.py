"""What a grid of cases, the derived tables and a search for counterexamples say, apart and together."""

from __future__ import annotations

from dataclasses import replace
from fractions import Fraction
from typing import TYPE_CHECKING

from scm.errors import listing
from scm.opm.exact.auc_reasons import auc_moves
from scm.opm.exact.enumeration import Enumeration
from scm.opm.exact.grid import KINDS, CaseGrid
from scm.opm.exact.plots import plot_grid
from scm.opm.exact.rational import shown
from scm.opm.exact.records import case_command
from scm.opm.exact.search import CAVEAT, Counterexample, RuleSearch
from scm.opm.exact.tables import DerivedTable
from scm.opm.exact.wording import GROUPS_NAMED, SOURCE, TABLE_1, TERMS, in_percent, outcome_name, share_moves
from scm.report import Block, Brief, Plot, Report, Section, Tone, percent, readable
from scm.report.numbers import counted
from scm.result import plot_of, view_of

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

VALUES_SHOWN = 15
POLICIES_SHOWN = 3
TERMS = TERMS | {
    "Table 1": TABLE_1,
    "grid": "Every combination of a few values for the groups' sizes, their risks and the treatment's effects.",
    "tied scores": "Both groups have the same score, so no threshold separates them and nothing is deployed.",
    "odds ratio": "The factor by which the odds of Y = 1 are multiplied. 1 means no difference.",
    "varies": "The cases of this row differ here, so this does not decide the answer.",
    "answered": "The cases for which the rule gave a verdict.",
    "missed harm": "A wrong verdict on a case that is in truth harmful.",
    "counterexample": "One case in which a rule gives the wrong verdict.",
}
WHY_AUC_MOVES = (
    "AUC measures how far apart the two groups' outcomes are, not how good they are. It rises if the group predicted "
    "to fare worse is harmed, or the other group is helped. It falls if the first is helped, or the second harmed. "
    "Where both groups change, the two effects can pull against each other."
)
COMMANDS = "Commands that work out these cases"
AXES = {
    "prevalence": "Share of people in group 1",
    "baseline_risk": "P(Y = 1) in group 0 without treatment",
    "feature_odds_ratio": "Odds ratio of group 1 against group 0",
    "treatment_odds_ratio": "Odds ratio of treatment in group 0",
    "interaction_odds_ratio": "Further odds ratio of treatment in group 1",
    "historic": "Historic policy",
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
    policies = listing(dict.fromkeys(map(_policy_name, grid.axes.historic)), POLICIES_SHOWN)
    brief = Brief(
        tested=f"Each case is a population of two groups. A new policy treats only the one with the {side} score.",
        compared_with=f"The case's historic policy, which is one of these: {policies}.",
        who=_who(grid),
        harm="A group is harmed when fewer of its people have the good outcome, even if the other group gains more.",
        accuracy=_accuracy(grid),
        rests_on="Hypothetical cases. The counts describe this grid, not how often harm is met in life.",
        next_step="Ask what your policy does to each group whose treatment changes. Judge it by outcomes, not by AUC.",
    )
    sections = [
        Section("The grid", lambda: _grid_blocks(grid)),
        Section("The values on each axis", lambda: [_axes_table(grid)], page_only=True),
    ]
    advice = ["The command `opm case` works out your own numbers, and `audit opm` checks a policy on a trial."]
    if not grid.n_cases:
        advice.insert(0, "Lower `auc_above` to keep some cases.")
    return Report(
        "When is a prediction model a harmful self-fulfilling prophecy?",
        _grid_answer(grid),
        sections,
        "bad" if harmful else "neutral",
        brief=brief,
        assumptions=grid.assumptions,
        terms=TERMS,
        for_analyst=advice,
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
            return f"{when} None of the grid's {grid.n_swept:,} cases has {bound}."
        cases += f" with {bound} (of {grid.n_swept:,} in all)"
    prophecies = grid.counts[KINDS[0]]
    return f"{when} That happens in {f'{prophecies:,}' if prophecies else 'none'} of {cases}."


def _who(grid: CaseGrid) -> str:
    counts = grid.counts
    sentences = []
    if counts[KINDS[0]]:
        routes = grid.prophecy_counts
        sentences.append(
            "Where AUC holds up, the group predicted to fare worse: "
            f"in {counted(routes['helpful_treatment_withdrawn'], 'case')} by withdrawing treatment, and in "
            f"{routes['harmful_treatment_given']:,} by giving it."
        )
    if counts[KINDS[1]]:
        one_changes = all(first == second and first in (0, 1) for first, second in grid.axes.historic)
        who = "the group predicted to fare better" if one_changes else "one group or both"
        sentences.append(f"Where AUC falls, {who}, in {counted(counts[KINDS[1]], 'case')}.")
    return " ".join(sentences) or "No group, in any of these cases. Individuals were not counted."


def _accuracy(grid: CaseGrid) -> str:
    counts = grid.counts
    harmful = counts[KINDS[0]] + counts[KINDS[1]]
    beneficial = counts[KINDS[2]] + counts[KINDS[3]]
    rest = grid.n_cases - harmful - beneficial
    others = f" The remaining cases ({rest:,}) change nothing or have tied scores." if rest else ""
    if harmful and (counts[KINDS[1]], harmful) == (counts[KINDS[3]], beneficial):
        each = f"{counts[KINDS[1]]:,} of the {harmful:,} of each kind"
        return f"AUC falls as often in harmful cases as in beneficial ones: in {each}.{others}"
    falls = [
        f"{fell:,} of {counted(total, f'{kind} case')}"
        for kind, fell, total in (("harmful", counts[KINDS[1]], harmful), ("beneficial", counts[KINDS[3]], beneficial))
        if total
    ]
    return f"AUC falls in {', and in '.join(falls)}.{others}" if falls else ""


def _policy_name(shares: tuple[Fraction, Fraction]) -> str:
    first, second = shares
    if first != second:
        return f"treat {in_percent(first)} of group 0 and {in_percent(second)} of group 1"
    if first in (0, 1):
        return "treat everyone" if first else "treat nobody"
    return f"treat {in_percent(first)} at random"


def _grid_blocks(grid: CaseGrid) -> list[Block]:
    import pandas as pd

    rows = [(kind, f"{count:,}", percent(count / max(grid.n_cases, 1))) for kind, count in grid.counts.items()]
    table1 = grid.table1_counts
    rule = f"Table 1's rule applies to {table1['applies']:,} cases"
    if table1["applies"]:
        rule += f", and is right in {table1['right']:,}"
    if grid.treat == "below":
        rule += ", because it is for treating the higher score. For the lower score its verdicts are reversed"
    blocks: list[Block] = [pd.DataFrame(rows, columns=["kind", "cases", "share"]), WHY_AUC_MOVES, f"{rule}."]
    if any(grid.counts[kind] for kind in KINDS[:4]):
        caption = "Each dot is a case. In the shaded region AUC holds up while outcomes worsen."
        blocks.insert(0, Plot(grid.plot, caption, (8, 5.6)))
    return blocks


def _axes_table(grid: CaseGrid) -> pd.DataFrame:
    import pandas as pd

    rows = []
    for name, meaning in AXES.items():
        values = getattr(grid.axes, name)
        rows.append((meaning, listing((_axis_value(name, value) for value in values), VALUES_SHOWN)))
    return pd.DataFrame(rows, columns=["axis", "values"])


def _axis_value(name: str, value: Fraction | tuple[Fraction, Fraction]) -> str:
    if isinstance(value, tuple):
        return _policy_name(value)
    return in_percent(value) if name in ("prevalence", "baseline_risk") else str(value)


@view_of.register(DerivedTable)
def table_view(table: DerivedTable) -> Report:
    frame = table.to_frame().rename(columns={"n_cases": "cases"})
    for name in CELLS.keys() & set(frame):
        frame[name] = [CELLS[name].get(cell, cell) for cell in frame[name]]
    frame.insert(0, "row", range(1, len(frame) + 1))
    how = (
        f"The rows are computed from {frame['cases'].sum():,} cases of two groups that meet the paper's assumptions. "
        "These cases are fixed, and are no part of any grid."
    )
    label = table.title.partition(":")[0]
    witnesses = [f"{label}, row {number}: `{case_command(row.witness)}`" for number, row in enumerate(table.rows, 1)]
    sections = [
        Section("", [readable(frame.rename(columns=HEADINGS))]),
        Section("", [how], page_only=True),
        Section(COMMANDS, [witnesses], page_only=True),
    ]
    return Report(table.title, table.title, sections, terms=TERMS)


@view_of.register(RuleSearch)
def search_view(search: RuleSearch) -> Report:
    broken = sum(family.n_wrong > 0 for family in search.families.values())
    judged = "harm to any group" if search.against == "groups" else "harm on average"
    answer = f"{search.rule} fails in {broken} of {len(search.families)} families of random cases, judged on {judged}."
    if not any(family.n_answered for family in search.families.values()):
        answer = f"{search.rule} declined every case, so it was not tested."
    names = {name: name.replace("_", " ") for name in search.families}
    counts = search.to_frame().rename(columns=lambda name: name.removeprefix("n_"))
    sections = [Section("", [readable(counts.assign(family=list(names.values())))])]
    if meanings := [f"{names[name]}: {FAMILY_MEANINGS[name]}." for name in names if name in FAMILY_MEANINGS]:
        sections.append(Section("", ["What sets the built-in families apart:", meanings], page_only=True))
    advice = []
    if worst := search.worst:
        picture = Plot(search.plot, "Wrong verdicts on random cases from each family.")
        sections.append(Section("", [picture, _counterexample(worst)]))
        advice.append(f"To work out the counterexample:\n  {case_command(worst.case)}")
    sections.append(Section("", [CAVEAT]))
    examples = [
        f"{names[name]}, where the rule says {example.said} and the truth is {example.truth}: "
        f"`{case_command(example.case)}`"
        for name, family in search.families.items()
        for example in family.examples[:1]
    ]
    sections.append(Section(COMMANDS, [examples], page_only=True))
    tone: Tone = "bad" if broken else "neutral"
    return Report("Does this rule always find harm?", answer, sections, tone, terms=TERMS, for_analyst=advice)


def _counterexample(example: Counterexample) -> str:
    case = example.case
    changes = [
        f"{share_moves(case.risk_before[group], case.risk_after[group])} in group {group}"
        for group in (*case.harmed_groups, *case.helped_groups)
    ]
    said = f"In one case of {len(case.groups)} groups the rule says {example.said} where the truth is {example.truth}."
    moves = listing(changes, GROUPS_NAMED) if changes else "is unchanged in every group"
    sentence = f"{said} The share with {outcome_name(case.good_outcome)} {moves}"
    if case.auc_before is not None and case.auc_after is not None:
        sentence += f", while AUC {auc_moves(case.auc_before, case.auc_after)}"
    return f"{sentence}."


@view_of.register(Enumeration)
def enumeration_view(whole: Enumeration) -> Report:
    page = grid_view(whole.grid)
    sections = list(page.sections)
    for table in (whole.table1, whole.table2):
        first, *rest = table_view(table).sections
        sections += [replace(first, heading=table.title), *rest]
    search = search_view(whole.search)
    sections += [Section("Where Table 1 stops working", [search.answer]), *search.sections]
    commands = [block for section in sections if section.heading == COMMANDS for block in section.contents()]
    sections = [section for section in sections if section.heading != COMMANDS]
    sections += [Section("Source", [SOURCE], page_only=True), Section(COMMANDS, commands, page_only=True)]
    return replace(page, sections=sections, for_analyst=[*page.for_analyst, *search.for_analyst])


@plot_of.register(Enumeration)
def plot_enumeration(whole: Enumeration, ax: Axes | None = None) -> Axes:
    return plot_grid(whole.grid, ax)
