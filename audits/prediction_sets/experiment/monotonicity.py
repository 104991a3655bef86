"""The test of interventional monotonicity: smaller covering sets against larger ones, within instances."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass
from itertools import combinations

import numpy as np
import pandas as pd
from scipy.special import ndtri

from audits.prediction_sets.experiment.tails import exact_tail, moments, tail_bound
from audits.prediction_sets.experiment.workers import tied_to_sets, worker_tail
from audits.tables.experiment import ExperimentData
from scm.errors import InputError, check_count, check_share

SCOPES = {"all": 0.5, "label": 0.35, "instance": 0.15}
"""Where a violation is looked for, and the share of the significance that is spent there."""

POWER = 0.8
MAX_SIZES = 100
_ALL_PAIRS_UP_TO = 24
_EXACT_TESTS = 40
_INSTANCES_KEPT = 10

Sizes = tuple[int, ...]


@dataclass(frozen=True, eq=False)
class MonotonicityTest:
    """`p_value` is adjusted for all `comparisons`, as are those of `findings`, the comparisons that are significant.

    `detectable` is the fall in the chance of success that is found with the chance `POWER`, or None if none is:
    with `all` smaller sets against the largest, with any one `pair` of sizes, and within any one `label`.
    """

    violated: bool
    p_value: float
    significance: float
    comparisons: int
    findings: pd.DataFrame
    detectable: dict[str, float | None]
    workers_tied_to_sets: bool


def within_instances(data: ExperimentData, significance: float = 0.05) -> MonotonicityTest:
    """Exact conditional tests, with a weighted Bonferroni correction whose weights depend on the design alone."""
    check_share("significance", significance, "()")
    usable = data.covers & (np.arange(len(data.classes)) >= data.strict)  # A strict singleton is always right.
    counts, right = data.counts * usable, data.right * usable
    shown = np.flatnonzero(counts.any(axis=0)) + 1
    check_count("The number of distinct set sizes", len(shown), low=0, high=MAX_SIZES)
    contrasts = _contrasts(tuple(shown.tolist()))
    groups = {"all": np.zeros(len(data), int), "label": data.labels, "instance": np.arange(len(data))}

    def tables(contrast: int) -> tuple[np.ndarray, ...]:
        """Each instance's responses, right ones, those with the larger sets, and right ones among those."""
        small, large = (np.array(each) - 1 for each in contrasts[contrast][1:])
        drawn, observed = counts[:, large].sum(axis=1), right[:, large].sum(axis=1)
        return drawn + counts[:, small].sum(axis=1), observed + right[:, small].sum(axis=1), drawn, observed

    parts = []
    family: Counter[tuple[str, str]] = Counter()
    for contrast, (kind, _, _) in enumerate(contrasts):
        total, hits, drawn, observed = tables(contrast)
        mean, variance = moments(total, hits, drawn)
        terms = observed - mean, variance, drawn * (total - drawn) / np.maximum(total, 1)
        for code, (scope, group) in enumerate(groups.items()):
            excess, spread, information = (np.bincount(group, each) for each in terms)
            kept, bound = np.flatnonzero(information), tail_bound(excess, spread)
            family[kind, scope] += len(kept)
            if scope == "instance":
                kept = kept[np.argsort(bound[kept], kind="stable")[:_INSTANCES_KEPT]]
            where = np.full((len(kept), 2), [contrast, code])
            parts.append(np.column_stack([where, kept, excess[kept], information[kept], bound[kept]]))
    if not sum(family.values()):
        raise InputError(
            "No instance has responses with two different sets that hold its label and leave a choice, so nothing can "
            "be compared. Show each instance with at least two set sizes of 2 or more."
        )
    tests = pd.DataFrame(np.concatenate(parts), columns=["contrast", "scope", "group", "excess", "information", "p"])
    tests = tests.astype({"contrast": int, "scope": int, "group": int})
    tests["scope"] = np.array(list(groups))[tests["scope"]]
    tests["kind"] = np.array([kind for kind, _, _ in contrasts])[tests["contrast"]]
    kinds = tests["kind"].nunique()
    tests["weight"] = [SCOPES[key[1]] / kinds / family[key] for key in zip(tests["kind"], tests["scope"], strict=True)]

    tied, found = tied_to_sets(data), []
    tests["p_value"] = tests["p"] / tests["weight"]
    for place, test in enumerate(tests.sort_values("p_value", kind="stable").itertuples()):
        if place >= _EXACT_TESTS and (tied or test.p_value > significance):
            break
        members, p = groups[test.scope] == test.group, test.p
        _, small, large = contrasts[test.contrast]
        if place < _EXACT_TESTS and test.p_value < 1000 and p < 1:
            total, hits, drawn, observed = (each[members] for each in tables(test.contrast))
            p = exact_tail(total, hits, drawn, int(observed.sum()))
        if tied and p < test.weight:
            p = max(p, worker_tail(data, usable & members[:, None], small, large))
        name = "" if test.scope == "all" else (data.classes if test.scope == "label" else data.ids)[test.group]
        fall = test.excess / test.information
        found.append((test.scope, str(name), _span(small), _span(large), fall, min(p / test.weight, 1.0)))
    frame = pd.DataFrame(found, columns=["scope", "name", "smaller_sizes", "larger_sizes", "fall", "p_value"])
    findings = frame[frame["p_value"] <= significance].sort_values("p_value", kind="stable", ignore_index=True)
    detectable = _detectable(tests, contrasts, len(np.unique(data.labels)), significance)
    return MonotonicityTest(
        violated=not findings.empty,
        p_value=float(frame["p_value"].min()),
        significance=significance,
        comparisons=sum(family.values()),
        findings=findings,
        detectable=dict.fromkeys(detectable) if tied else detectable,
        workers_tied_to_sets=tied,
    )


def _contrasts(sizes: Sizes) -> list[tuple[str, Sizes, Sizes]]:
    """Each pair of sizes, then each cut of all sizes into smaller and larger; last, all others against the largest."""
    pairs: list[tuple[str, Sizes, Sizes]] = [
        ("pair", (sizes[first],), (sizes[second],))
        for first, second in combinations(range(len(sizes)), 2)
        if len(sizes) <= _ALL_PAIRS_UP_TO or second in (first + 1, len(sizes) - 1)
    ]
    cuts = [("cut", sizes[:place], sizes[place:]) for place in range(1, len(sizes))]
    return [*pairs, *cuts] if len(sizes) > 2 else pairs


def _detectable(
    tests: pd.DataFrame, contrasts: list[tuple[str, Sizes, Sizes]], labels: int, significance: float
) -> dict[str, float | None]:
    """By the normal approximation at the largest variance that answers can have, so it errs towards too large."""
    errors = ndtri(POWER) - ndtri(significance * tests["weight"])
    falls = (errors * np.sqrt(tests["information"]) / 2 + 0.5) / tests["information"]
    overall, last = tests["scope"] == "all", tests["contrast"] == len(contrasts) - 1
    wanted = {
        "all": (overall & last, 1),
        "pair": (overall & (tests["kind"] == "pair"), sum(kind == "pair" for kind, _, _ in contrasts)),
        "label": ((tests["scope"] == "label") & last, labels),
    }
    return {
        name: float(falls[rows].max()) if rows.sum() == needed and falls[rows].max() < 1 else None
        for name, (rows, needed) in wanted.items()
    }


def _span(sizes: Sizes) -> str:
    return str(sizes[0]) if len(sizes) == 1 else f"{sizes[0]} to {sizes[-1]}"
