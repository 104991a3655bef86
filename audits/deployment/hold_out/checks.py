"""The signs that those held out are not a fair comparison for those under the policy."""

from __future__ import annotations

import numpy as np

from audits.checks import Check
from audits.deployment.checks import BY_CHANCE
from audits.deployment.hold_out.comparisons import BLOCK, Comparisons
from audits.deployment.hold_out.rows import People
from audits.deployment.rules import TreatmentRule
from audits.repeated import FEW_REPEATS
from audits.tables.table import Table
from scm.report.numbers import percent

_RECENT = 20
_LONG_WAIT = 12
"""A wait of this many times the mean of the `_RECENT` waits comes by chance about once in 10,000 looks."""


def checks_of_groups(people: People, table: Table, rule: TreatmentRule) -> list[Check]:
    """Each test compares people within blocks, so a share that changes with time does not fail it."""
    everyone = Comparisons.of(people.held_out)
    return [
        _check_random(everyone, table, rule),
        _check_unchanged(people),
        _check_missing(people),
        _check_throughout(people),
    ]


def _check_random(everyone: Comparisons, table: Table, rule: TreatmentRule) -> Check:
    name = "random hold-out"
    if not table.has(rule.score):
        return Check(name, "not run", f"There is no column {rule.score!r} in which to compare the groups.")
    if not len(everyone):
        return Check(name, "not run", "Too few people have been compared.")
    scores = rule.scores(table)
    tenths = np.searchsorted(np.nanquantile(scores, np.arange(1, 10) / 10, method="lower"), scores)
    # Who has no score is checked apart, so they count as middling here.
    tenths = np.where(np.isnan(scores), 4.5, tenths)
    traits = [tenths, np.abs(tenths - tenths.mean()), rule.policy.decide(scores)]
    if min(map(everyone.p_value, traits)) * len(traits) >= BY_CHANCE:
        return Check(name, "passed", f"Those held out are like the others in {rule.score!r}.")
    detail = (
        f"Those held out differ from the others in {rule.score!r}, so they do not seem to be chosen at random. That "
        "can hide harm or fake it. Choose them by lot, and keep every row. `causal-harm apply --hold-out` draws lots."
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


def check_scored(held: np.ndarray, scored: np.ndarray) -> Check:
    """Having a score decides who is compared, which is fair only if the group has nothing to do with it."""
    name = "missing scores"
    found = f"{(~scored[held]).sum():,} of those held out and {(~scored[~held]).sum():,} of the others have no score."
    if Comparisons.of(held).p_value(scored) >= BY_CHANCE / 2:
        return Check(name, "passed", found)
    advice = "One group lacks it more often than chance explains. Fill the scores in, or remove their column."
    return Check(name, "failed", f"{found} {advice}")


def check_one_group(persons: np.ndarray, held: np.ndarray, id: str) -> Check:
    """`persons` numbers the person of each row."""
    name = "one group per person"
    rows_held = np.bincount(persons, held)
    in_both = (rows_held > 0) & (rows_held < np.bincount(persons))
    if not in_both.any():
        return Check(name, "passed", f"No id in {id!r} is in both groups.")
    detail = (
        f"{in_both.sum():,} of {len(in_both):,} ids in {id!r} are held out in one row and not in another. Each counts "
        "in their first group, so a mix of both kinds of care can hide harm. A lot changes only with the policy, the "
        "share or the id's spelling."
    )
    return Check(name, "failed", detail, decisive=bool(in_both.mean() > FEW_REPEATS))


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
