"""Who was treated, with what chance, and who would be without the policy."""

from __future__ import annotations

import numpy as np

from audits.tables import Table
from scm.errors import InputError, listing
from scm.policy import treats_everyone
from scm.report.numbers import counted


def read_arms(table: Table, name: str, treated: object, control: object) -> tuple[Table, np.ndarray]:
    """The rows of the two arms, and which of those were treated."""
    if treated is None and control is None:
        advice = "Or name the two arms with `treated` and `control`."
        arms = table.binary(name, allow_missing=True, arms=True, advice=advice)
        table, is_treated = _with_an_arm(table, name, ~np.isnan(arms), arms == 1)
    else:
        table, is_treated = _named_arms(table, name, treated, control)
    if is_treated.all() or not is_treated.any():
        empty = "untreated" if is_treated.any() else "treated"
        raise InputError(
            f"{table.source}, column {name!r}: the {empty} arm is empty. The audit needs both arms, so check the "
            "column and any filter on the rows."
        )
    return table, is_treated


def _with_an_arm(table: Table, name: str, has_arm: np.ndarray, is_treated: np.ndarray) -> tuple[Table, np.ndarray]:
    if has_arm.all():
        return table, is_treated
    table.note(f"column {name!r}: left out {counted(int(np.count_nonzero(~has_arm)), 'row')} with no arm.")
    return table.rows(has_arm), is_treated[has_arm]


def _named_arms(table: Table, name: str, treated: object, control: object) -> tuple[Table, np.ndarray]:
    treated, control = table.labels_of(name).arms(treated, control)
    if treated is None or control is None:
        codes, labels = table.codes(name, allow_missing=True, coded=True)
        is_named = table.matches(name, control if treated is None else treated)
        if len(labels) > 2:
            raise InputError(
                f"{table.source}, column {name!r} has {len(labels):,} arms. Name both `treated` and `control`."
            )
        return _with_an_arm(table, name, (codes >= 0) | is_named, ~is_named if treated is None else is_named)
    codes, labels = table.codes(name, allow_missing=True)
    is_treated = table.matches(name, treated)
    is_control = table.matches(name, control)
    if (is_treated & is_control).any():
        raise InputError(f"`treated` and `control` both name the arm {treated!r}. Choose two different arms.")
    kept = is_treated | is_control
    if (kept | (codes < 0)).all():
        return _with_an_arm(table, name, kept, is_treated)
    others = listing((repr(labels[code]) if code >= 0 else "missing" for code in np.unique(codes[~kept])), 5)
    table.note(f"column {name!r}: left out {np.count_nonzero(~kept):,} rows of other arms ({others}).")
    return table.rows(kept), is_treated[kept]


def in_one_spelling(table: Table, historic: str) -> str:
    """Any spelling of everyone as "all", and of nobody as "none". All but those two yield to a column of their name."""
    everyone = treats_everyone(historic)
    if everyone is None or table.has(historic):
        return historic
    return "all" if everyone else "none"


def is_as_given(table: Table, historic: str) -> bool:
    return historic == "given" and not table.has(historic)


def read_usual(table: Table, historic: str, treatment: np.ndarray) -> np.ndarray:
    """The treatment that each person gets without the policy."""
    historic = in_one_spelling(table, historic)
    if historic in ("all", "none"):
        return np.full(len(table), historic == "all")
    if is_as_given(table, historic):
        return treatment
    if not table.has(historic):
        raise InputError(
            f"`historic` is given, all, none, or a column of what each person would have got, not {historic!r}."
        )
    usual: np.ndarray = table.binary(historic, arms=True) == 1
    if np.ptp((treatment == usual).astype(int)) == 0:
        raise InputError(
            f"{table.source}: column {historic!r} decides the treatment in every row, so treatment was not randomised. "
            'For records of care, pass `historic="given"` and `confounders`.'
        )
    return usual


def read_chance(table: Table, name: str | None) -> np.ndarray | None:
    if name is None:
        return None
    chance = table.numbers(name).astype(float)
    problem = "is not a chance of treatment strictly between 0 and 1. Everyone must have been able to get either arm."
    table.refuse(name, (chance < 1e-12) | (chance >= 1), problem)
    return chance
