"""The paper's Tables 1 and 2, derived by analysing cases and recording what happens."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from fractions import Fraction
from itertools import product
from typing import TYPE_CHECKING, Any

from scm.opm.exact.case import CaseAnalysis, analyse_case
from scm.opm.exact.rational import sign
from scm.opm.exact.records import case_inputs
from scm.result import Result

if TYPE_CHECKING:
    import pandas as pd

RISKS = (Fraction(1, 5), Fraction(1, 2), Fraction(4, 5))
PREVALENCES = (Fraction(1, 2), Fraction(1, 10))
MOVES = {1: "rises", 0: "stays", -1: "falls"}

Cells = dict[str, int | str]
Key = tuple[int | Fraction, ...]


@dataclass(frozen=True)
class TableRow:
    """A row's cells, the number of cases that fell in it, and the one with the largest change in outcome."""

    cells: Cells
    n_cases: int
    witness: CaseAnalysis


@dataclass(frozen=True, repr=False, eq=False)
class DerivedTable(Result):
    """A table in which every cell was computed. A cell on which its cases disagree reads "varies".

    Attributes:
        title: The table's number in the paper, and what it shows.
        rows: Each has its `cells` by column, the `n_cases` that fell in it, and as its `witness` the case with the
            largest change in outcome.

    Example:
        >>> from scm.opm import derive_tables
        >>> table1, _ = derive_tables()
        >>> len(table1.rows), table1.rows[0].witness.verdict
        (8, 'harmful')
    """

    title: str
    rows: tuple[TableRow, ...]

    def to_dict(self) -> dict[str, Any]:
        """The rows, each with its witness as arguments for `analyse_case`."""
        rows = [row.cells | {"n_cases": row.n_cases, "witness": case_inputs(row.witness)} for row in self.rows]
        return {"format": 1, "title": self.title, "rows": rows}

    def to_frame(self) -> pd.DataFrame:
        """The cells of each row, and its number of cases."""
        import pandas as pd

        return pd.DataFrame([row.cells | {"n_cases": row.n_cases} for row in self.rows])


def derive_tables() -> tuple[DerivedTable, DerivedTable]:
    """Tables 1 and 2, from a lattice of cases inside the paper's assumptions.

    Returns:
        Table 1, which reads harm from the change in AUC, and Table 2, which says when a model is self-fulfilling.

    Example:
        >>> from scm.opm import derive_tables
        >>> table1, table2 = derive_tables()
        >>> table1.rows[0].cells
        {'good_outcome': 0, 'historic': 0, 'auc': 'rises', 'verdict': 'harmful'}
    """
    cases = list(_lattice())
    changed = [case for case in cases if case.risk_after != case.risk_before]
    table1 = _tabulate(
        changed,
        lambda case: (case.good_outcome, case.historic[0], -sign(case.auc_change or Fraction(0))),
        _table1_cells,
    )
    table2 = _tabulate(cases, _subcase, _table2_cells)
    return (
        DerivedTable("Table 1: what a change in AUC means", table1),
        DerivedTable("Table 2: when a model is self-fulfilling (the new policy treats group 0)", table2),
    )


def _lattice() -> Iterator[CaseAnalysis]:
    """Cases in which group 0 has the higher score, as in the paper's proof."""
    arms = list(product(RISKS, repeat=2))
    for share, untreated, treated, historic, good in product(PREVALENCES, arms, arms, (0, 1), (1, 0)):
        high, low = treated if historic else untreated
        if high > low:
            yield analyse_case(
                p_x=(1 - share, share),
                untreated=untreated,
                treated=treated,
                historic=historic,
                threshold=(high + low) / 2,
                good_outcome=good,
            )


def _tabulate(
    cases: list[CaseAnalysis], key: Callable[[CaseAnalysis], Key], describe: Callable[[CaseAnalysis], Cells]
) -> tuple[TableRow, ...]:
    members: dict[Key, list[CaseAnalysis]] = {}
    for case in cases:
        members.setdefault(key(case), []).append(case)
    rows = []
    for _, alike in sorted(members.items()):
        found = [describe(case) for case in alike]
        cells = dict(found[0])
        for name, cell in found[0].items():
            if any(each[name] != cell for each in found):
                cells[name] = "varies"
        rows.append(TableRow(cells, len(alike), max(alike, key=lambda case: abs(case.benefit))))
    return tuple(rows)


def _table1_cells(case: CaseAnalysis) -> Cells:
    return {
        "good_outcome": case.good_outcome,
        "historic": int(case.historic[0]),
        "auc": MOVES[sign(case.auc_change or Fraction(0))],
        "verdict": case.verdict,
    }


def _subcase(case: CaseAnalysis) -> tuple[int, int]:
    """The group whose treatment changes, and the sign of its change in risk as 0, 1 (falls) or 2 (rises)."""
    (group,) = (group for group in case.groups if case.deployed[group] != case.historic[group])
    return group, (0, -1, 1).index(sign(case.risk_after[group] - case.risk_before[group]))


def _table2_cells(case: CaseAnalysis) -> Cells:
    group = _subcase(case)[0]
    effects = {f"effect_{each}": "-0+"[1 + sign(case.treated[each] - case.untreated[each])] for each in case.groups}
    return {
        "changed_group": group,
        "its_risk": MOVES[sign(case.risk_after[group] - case.risk_before[group])],
        "historic": int(case.historic[0]),
        **effects,
        "self_fulfilling": "yes" if case.self_fulfilling else "no",
    }
