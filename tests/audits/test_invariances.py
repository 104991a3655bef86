"""What must not move any audit's answer. The table of cases is in `benchmarks/invariance_suite/cases.py`."""

from dataclasses import replace
from types import SimpleNamespace

import pytest
from invariance_suite import CASES, CHANGES, changes_for, faults_of_change, faults_of_checks

from audits import Check
from audits.opm import audit_opm

SEED = 0
MOVED = "outcome_change moved beyond chance"
RECORDS = CASES["opm, records"]
DATED = replace(RECORDS, arguments=RECORDS.arguments | {"confounders": ["smokes", "admitted"], "categorical": []})
COMPARISONS = [(name, what) for name, case in CASES.items() for what in changes_for(case)]


@pytest.mark.parametrize(("name", "change"), COMPARISONS)
def test_the_answer_does_not_move(name, change):
    assert faults_of_change(CASES[name], change, SEED) == []


@pytest.mark.parametrize("name", CASES)
def test_checks_are_listed_and_no_flag_takes_one_off_the_list(name):
    assert faults_of_checks(CASES[name], SEED) == []


def test_every_change_has_a_meaning_for_some_audit():
    assert {change for _, change in COMPARISONS} == set(CHANGES)


def skips_the_last_row(table, **arguments):
    return audit_opm(table[:-1], **arguments)


def takes_higher_for_better(table, **arguments):
    return audit_opm(table, **arguments | {"higher_is": "better"})


def with_day_numbers(table):
    """So that a planted fault shows, whatever the audit makes of a datetime."""
    if table["admitted"].dtype.kind != "M":
        return table
    return table.assign(admitted=(table["admitted"] - table["admitted"].min()).dt.days)


def stops_adjusting_beyond_two_columns(table, *, confounders, **arguments):
    return audit_opm(with_day_numbers(table), confounders=confounders if len(confounders) <= 2 else None, **arguments)


def drops_a_date_that_is_text(table, *, confounders, **arguments):
    table = with_day_numbers(table)
    return audit_opm(table, confounders=[name for name in confounders if table[name].dtype.kind == "i"], **arguments)


def takes_weights_for_counts(table, *, weight=None, **arguments):
    return audit_opm(table if weight is None else table.loc[table.index.repeat(2)], **arguments)


def takes_every_further_outcome_for_bad(table, *, also, **arguments):
    return audit_opm(table, also=also | {"bled": 0}, **arguments)


@pytest.mark.parametrize(
    ("case", "planted", "change", "fault"),
    [
        (CASES["opm, trial"], skips_the_last_row, "row_order", "outcome_change was"),
        (CASES["opm, a number in named arms"], takes_higher_for_better, "outcome_flipped", "verdict was"),
        (DATED, stops_adjusting_beyond_two_columns, "adjusting_for_noise", MOVED),
        (DATED, drops_a_date_that_is_text, "date_spellings", MOVED),
        (CASES["opm, plain trial"], takes_weights_for_counts, "equal_weights", "outcome_change was"),
        (CASES["opm, several outcomes"], takes_every_further_outcome_for_bad, "further_outcomes_flipped", "also.1"),
    ],
)
def test_a_planted_fault_is_found(case, planted, change, fault):
    faults = faults_of_change(replace(case, audit=planted), change, SEED)
    assert any(each.startswith(fault) for each in faults), faults


BALANCE = Check("balance", "passed", "The arms are alike.")
OVERLAP = Check("overlap", "not run", "No column was named.")


@pytest.mark.parametrize(
    ("with_clusters", "faults"),
    [
        ([BALANCE, OVERLAP], []),
        ([BALANCE], ["the check of overlap is gone"]),
        ([BALANCE, replace(OVERLAP, state="skipped")], ["the check of overlap has the state 'skipped'"]),
        ([BALANCE, replace(OVERLAP, detail="")], ["the check of overlap has no detail"]),
        ([BALANCE, OVERLAP, OVERLAP], ["two checks have one name"]),
    ],
)
def test_a_planted_fault_in_the_checks_is_found(with_clusters, faults):
    def planted(table, **arguments):
        checks = with_clusters if "cluster" in arguments else [BALANCE, OVERLAP]
        return SimpleNamespace(to_dict=lambda: {"checks": [check.to_dict() for check in checks]})

    found = faults_of_checks(replace(CASES["opm, trial"], audit=planted), SEED)
    assert found == [f"with `cluster`, {fault}" for fault in faults]
