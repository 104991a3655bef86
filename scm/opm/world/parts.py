"""The true effects of a deployment, part by part: by group, by subgroup, without a score, and on each outcome."""

from __future__ import annotations

from itertools import permutations
from typing import Any

import numpy as np

from scm.opm.world.people import EVERYONE, People, Rows

ROUNDING = 1e-12

Records = tuple[dict[str, Any], ...]


def verdict(change: float, standard_error: float, level: float, higher_is_better: bool) -> str:
    """What a change is, in an outcome whose mean is about `level`: harmful, beneficial or unchanged."""
    rounding = ROUNDING * max(abs(level), 1)
    if abs(change) <= max(3 * standard_error, rounding):
        return "unchanged"
    return "beneficial" if (change > 0) == higher_is_better else "harmful"


def _verdict_among(people: People, rows: Rows = EVERYONE) -> str:
    change = people.mean(people.change, rows)
    level = people.mean(people.outcome_without, rows)
    return verdict(change, people.standard_error(people.change[rows]), level, people.higher_is_better)


def harmed(people: People, keys: np.ndarray) -> tuple[Any, ...]:
    """The keys whose people's mean outcome gets worse."""
    return tuple(key for key in np.unique(keys).tolist() if _verdict_among(people, keys == key) == "harmful")


def group_records(people: People, labels: np.ndarray) -> Records:
    """One record for each label and subgroup that has people."""
    records = []
    for label in np.unique(labels).tolist():
        members = np.flatnonzero(labels == label)
        subgroups = people.kinds.subgroup[members]
        for subgroup in np.unique(subgroups).tolist():
            records.append({"group": label, "subgroup": subgroup} | _record(people, members[subgroups == subgroup]))
    return tuple(records)


def subgroup_records(people: People) -> Records:
    """One record for each subgroup that has people."""
    records = []
    for subgroup in np.unique(people.kinds.subgroup).tolist():
        rows = np.flatnonzero(people.kinds.subgroup == subgroup)
        record = {"subgroup": subgroup} | _record(people, rows)
        record["share_treated"] = people.mean(people.deployed, rows)
        record["calibration_gap"] = people.calibration_gap(rows)
        record["treatment_effect"] = people.mean(people.effect, rows)
        records.append(record)
    return tuple(records)


def _record(people: People, rows: np.ndarray) -> dict[str, Any]:
    return {
        "share": float(people.kinds.weights[rows].sum()),
        "outcome_without": people.mean(people.outcome_without, rows),
        "outcome_after": people.mean(people.outcome_after, rows),
        "outcome_change": people.mean(people.change, rows),
        "verdict": _verdict_among(people, rows),
    }


def unscored_record(people: People) -> dict[str, Any] | None:
    """The figures of those with no score, or None if there are none."""
    share = people.mean(people.unscored)
    if not share:
        return None
    change = people.adherence * (people.fallback - people.usual) * people.effect
    return {
        "share": share,
        "rule": people.model.no_score,
        "outcome_without": people.mean(people.unscored * people.outcome_without) / share,
        "outcome_change": people.mean(people.unscored * change) / share,
    }


def further_changes(people: People) -> tuple[dict[str, float], Records]:
    """The change in each further outcome, and a trade for each pair of all outcomes that move opposite ways."""
    changes = {}
    verdicts = {"outcome": _verdict_among(people)}
    for each in people.model._further:
        untreated = people.kinds.each(each.outcome.untreated)
        change = people.moved * (people.kinds.each(each.outcome.treated) - untreated)
        changes[each.name] = people.mean(change)
        error = people.standard_error(change)
        verdicts[each.name] = verdict(changes[each.name], error, people.mean(untreated), each.higher_is_better)
    sizes = {"outcome": people.mean(people.change)} | changes
    trades = tuple(
        {"better": better, "worse": worse, "ratio": abs(sizes[better] / sizes[worse])}
        for better, worse in permutations(verdicts, 2)
        if (verdicts[better], verdicts[worse]) == ("beneficial", "harmful")
    )
    return changes, trades
