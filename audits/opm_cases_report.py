"""The pages of `opm case` and `opm enumerate`. They live here because scm does not import the report."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import pandas as pd

from scm.opm import check_propositions, table1_rule
from scm.opm.exact.describe import ASSUMPTIONS, case_command, findings, headline
from scm.opm.exact.search import CAVEAT
from scm.report import Plot, Report, Section

if TYPE_CHECKING:
    from scm.opm import CaseAnalysis, CaseGrid, DerivedTable, RuleSearch

VALUES_SHOWN = 15
SOURCE = (
    "Definitions, propositions and tables are those of van Amsterdam and others, "
    '"When accurate prediction models yield harmful self-fulfilling prophecies".'
)


def case_report(case: CaseAnalysis) -> Report:
    """The page of one exact case."""
    results = [f"Table 1: {table1_rule(case)}."]
    results += [f"{name}: {check}." for name, check in check_propositions(case).items()]
    names = {"p_x": "share of people", "historic": "treated before", "deployed": "treated after"}
    names |= {"untreated": "risk if untreated", "treated": "risk if treated"}
    picture = Plot(case.plot, "Each group's chance of Y = 1 under the historic policy and after deployment.")
    return Report(
        "Deploying an outcome prediction model: one exact case",
        headline(case),
        [
            Section("What changes", [findings(case), picture]),
            Section("By group", [_readable(case.to_frame().rename(columns=names)), "A risk is P(Y = 1)."]),
            Section("What the paper's results say about this case", [results, SOURCE]),
            Section("Assumptions", [ASSUMPTIONS]),
            Section("To repeat this", [case_command(case)]),
        ],
        tone="bad" if case.verdict == "harmful" else "good" if case.verdict == "beneficial" else "neutral",
    )


def enumeration_report(tables: Sequence[DerivedTable], grid: CaseGrid, search: RuleSearch) -> Report:
    """The page of a grid of cases, the derived tables and a search for counterexamples."""
    return Report(
        "When is a prediction model a harmful self-fulfilling prophecy?",
        grid.summary().splitlines()[0],
        [_grid_section(grid), *map(_table_section, tables), _search_section(search), Section("Source", [SOURCE])],
    )


def _readable(frame: pd.DataFrame) -> pd.DataFrame:
    return frame.rename(columns=lambda name: name.removeprefix("n_").replace("_", " ").replace("auc", "AUC"))


def _grid_section(grid: CaseGrid) -> Section:
    record = grid.to_dict()
    counts = [(kind, count, f"{count / grid.n_cases:.1%}") for kind, count in grid.counts.items()]
    axes = []
    for name, values in record["axes"].items():
        shown = [f"({', '.join(value)})" if isinstance(value, list) else str(value) for value in values[:VALUES_SHOWN]]
        more = f" and {len(values) - VALUES_SHOWN:,} more" if len(values) > VALUES_SHOWN else ""
        axes.append((name.replace("_", " "), ", ".join(shown) + more))
    return Section(
        "The grid",
        [
            Plot(grid.plot, "Each point is a case. In the shaded region AUC holds up while outcomes worsen.", (8, 5.4)),
            pd.DataFrame(counts, columns=["kind", "cases", "share"]),
            pd.DataFrame(axes, columns=["axis", "values"]),
            record["assumptions"],
        ],
    )


def _table_section(table: DerivedTable) -> Section:
    frame = _readable(table.to_frame())
    frame.insert(0, "row", range(1, len(frame) + 1))
    witnesses = [f"Row {number}: {case_command(row.witness)}" for number, row in enumerate(table.rows, 1)]
    how = (
        "Each row is computed from two-group cases in which everyone (historic 1) or no one (historic 0) was treated "
        "before. These commands show one case of each row:"
    )
    return Section(table.title, [frame, how, witnesses])


def _search_section(search: RuleSearch) -> Section:
    examples = [
        f"{name}: the rule says {example.said}, the truth is {example.truth}. {case_command(example.case)}"
        for name, family in search.families.items()
        for example in family.examples[:1]
    ]
    picture = Plot(search.plot, f"Wrong verdicts on random cases from each family (seed {search.seed}).")
    return Section("Counterexamples", [search.summary().splitlines()[0], picture, examples, CAVEAT])
