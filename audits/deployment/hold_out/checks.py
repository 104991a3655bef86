"""The signs that those held out are not a fair comparison for those under the policy."""

from __future__ import annotations

import numpy as np

from audits.checks import Check
from audits.deployment.checks import BY_CHANCE
from audits.deployment.hold_out.comparisons import BLOCK, Comparisons
from audits.deployment.hold_out.rows import People
from audits.deployment.rules import TreatmentRule
from audits.tables.table import Table
from scm.errors import InputError
from scm.report.numbers import percent

_RECENT = 20
_LONG_WAIT = 12
"""A wait of this many times the mean of the `_RECENT` waits comes by chance about once in 10,000 looks."""
_DEPARTURES = 0.1


def checks_of_groups(people: People, table: Table, rule: TreatmentRule) -> list[Check]:
    """Each test compares people within blocks, so a share that changes with time does not fail it."""
    everyone = Comparisons.of(people.held_out)
    return [
        _check_random(everyone, table, rule),
        _check_unchanged(people),
        _check_missing(people),
        _check_throughout(people),
        _check_care(people, table, rule),
    ]


def _check_random(everyone: Comparisons, table: Table, rule: TreatmentRule) -> Check:
    name = "random hold-out"
    if not table.has(rule.score):
        return Check(name, "not run", f"There is no column {rule.score!r} in which to compare the groups.")
    if not len(everyone):
        return Check(name, "not run", "Too few people have been compared.")
    scores = rule.scores(table)
    tenths = np.searchsorted(np.quantile(scores, np.arange(1, 10) / 10, method="lower"), scores)
    traits = [tenths, np.abs(tenths - tenths.mean()), rule.policy.decide(scores)]
    if min(map(everyone.p_value, traits)) * len(traits) >= BY_CHANCE:
        return Check(name, "passed", f"Those held out are like the others in {rule.score!r}.")
    detail = (
        f"Those held out differ from the others in {rule.score!r}, so they do not seem to be chosen at random. That "
        "can hide harm or fake it. Let `causal-harm apply --hold-out` choose them, and keep every row."
    )
    return Check(name, "failed", detail)


def _check_unchanged(people: People) -> Check:
    """Those whom the policy treats as usual should fare alike in both groups."""
    name = "unchanged people"
    same = ~people.changed
    comparisons = Comparisons.of(people.held_out[same], people.known[same])
    if not len(comparisons):
        return Check(name, "not run", "Too few people are known to get the same treatment in both groups.")
    if comparisons.p_value(people.outcome[same]) >= BY_CHANCE / 2:
        return Check(name, "passed", "Those who get the same treatment in both groups fare alike in both.")
    detail = (
        "Those who get the same treatment in both groups fare differently in them. Either the hold-out is not random, "
        "or the policy does more than change treatment. To compare everyone, leave the score's column out of the file."
    )
    return Check(name, "failed", detail)


def _check_missing(people: People) -> Check:
    name = "missing outcomes"
    unknown = ~people.known[people.changed]
    held = people.held_out[people.changed]
    if not unknown.any():
        return Check(name, "passed", "Everyone who is compared has an outcome.")
    if held.all() or not held.any():
        return Check(name, "not run", "Too few people have been compared.")
    found = (
        f"Outcomes are missing for {percent(unknown[~held].mean())} of those compared under the policy, and "
        f"{percent(unknown[held].mean())} of those held out."
    )
    if Comparisons.of(held).p_value(unknown) >= BY_CHANCE / 2:
        return Check(name, "passed", found)
    advice = "That is more of a difference than chance explains, and can hide harm or fake it. Follow both up alike."
    return Check(name, "failed", f"{found} {advice}")


def _check_throughout(people: People) -> Check:
    """Rows among which one group is absent cannot be judged, however many they are."""
    name = "both groups throughout"
    held = people.held_out
    if _come_in_runs(held):
        detail = (
            "Those held out come in runs, and not one by one among the others, so the comparison is not a fair one. "
            "Give the rows oldest first, not sorted by group. If whole wards or days were held out, use "
            "`causal-harm audit rollout`."
        )
        return Check(name, "failed", detail)
    changes = np.flatnonzero(held[1:] != held[:-1])
    wait = len(held) - 1 - changes[-1]
    recent = np.diff(changes[::-2][: _RECENT + 1][::-1])
    if len(recent) == _RECENT and wait > _LONG_WAIT * recent.mean():
        detail = (
            f"{'All' if held[-1] else 'None'} of the last {wait:,} people {'were' if held[-1] else 'was'} held out, so "
            "the answer says nothing about them. Keep a share held out for as long as you watch."
        )
        return Check(name, "failed", detail)
    return Check(name, "passed", f"{percent(held.mean())} of people are held out, mixed in among the others.")


def _come_in_runs(held: np.ndarray) -> bool:
    """Whether few blocks hold both groups, or neighbours in a block share a group too often (Wald and Wolfowitz)."""
    blocks = held[: len(held) // BLOCK * BLOCK].reshape(-1, BLOCK)
    if min(blocks.sum(), (~blocks).sum()) < BLOCK:
        return False
    variances = blocks.var(axis=1)
    expected = 2 * BLOCK * variances
    shortfall = expected.sum() - np.count_nonzero(blocks[:, 1:] != blocks[:, :-1])
    error = np.sqrt(expected @ (expected - 1) / (BLOCK - 1))
    return bool(variances.mean() < blocks.var() / 4 or shortfall > max(4 * error, 0.1 * expected.sum()))


def _check_care(people: People, table: Table, rule: TreatmentRule) -> Check:
    """A column that is coded the other way round would turn harm into benefit."""
    name = "care as assigned"
    held = people.held_out
    decided = _decisions(table)
    if decided is None or not table.has(rule.score):
        if held.mean() > 0.6 and len(held) >= 10 * BLOCK:
            detail = f"{percent(held.mean())} of people are held out. Check that 1 marks usual care, not the policy."
            return Check(name, "failed", detail, decisive=False)
        return Check(name, "not run", f"It needs the columns {rule.score!r} and 'treat', as `apply` writes them.")
    usual = np.full(len(held), np.nan)
    if rule.audited is not None and table.has(rule.audited.usual_column or rule.score):
        usual = rule.usual(table)
    expected = np.where(held, usual, rule.policy.decide(rule.scores(table)))
    departs = np.abs(decided - expected) == 1
    groups = (people.changed & held, people.changed & ~held)
    worst = max((float(departs[rows].mean()) for rows in groups if rows.any()), default=0)
    if worst <= _DEPARTURES:
        return Check(name, "passed", f"Column 'treat' is as assigned in all but {departs.sum():,} rows.")
    detail = (
        f"In {departs.sum():,} rows, column 'treat' is not what this policy and the hold-out assign. Check that it is "
        "the same policy, and that 1 marks usual care. If people overrule it, this is the effect of offering it."
    )
    return Check(name, "failed", detail, decisive=worst > 0.5)


def _decisions(table: Table) -> np.ndarray | None:
    """A column of that name need not be ours, so one that is not binary is no error."""
    if not table.has("treat"):
        return None
    try:
        return table.binary("treat", allow_missing=True)
    except InputError:
        return None
