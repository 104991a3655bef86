"""The test of interventional monotonicity: smaller covering sets against larger ones, within cases."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations

import numpy as np
import pandas as pd
from scipy.special import ndtri

from audits.inference.tails import exact_tail, moments, pearson_p_value, tail_bound
from audits.prediction_sets.experiment.data import ExperimentData
from scm.errors import InputError, check_count, check_share
from scm.moved import keep_former_names

SCOPES = {"all": 0.5, "label": 0.35, "instance": 0.15}
"""Where a violation is looked for, and the share of the significance that is spent there."""

POWER = 0.8
MAX_SIZES = 100
_ALL_PAIRS_UP_TO = 24
_EXACT_TESTS = 40
_INSTANCES_KEPT = 10

Sizes = tuple[int, ...]
_REPEATS_ALLOWED = 0.1
_SIGNIFICANCE = 1e-3


@dataclass(frozen=True)
class Contrast:
    """`small` set sizes against `large` ones. Its `kind` is a "pair" of sizes, or a "cut" of them all."""

    kind: str
    small: Sizes
    large: Sizes


@dataclass(frozen=True)
class GroupContrast:
    """One contrast within one group of a scope, with a bound on its p-value and its `weight` in the correction."""

    contrast: Contrast
    scope: str
    group: int
    excess: float
    information: float
    p: float
    weight: float = 1.0


@dataclass(frozen=True, eq=False)
class MonotonicityTest:
    """`p_value` is adjusted for all `comparisons`, as are those of `findings`, the comparisons that are significant.

    `detectable` is the fall in the chance of success that is found with the chance `POWER`, or None if none is:
    with `all` smaller sets against the largest, with any one `pair` of sizes, and within any one `label`.
    `all_pairs` says whether every two sizes were compared.
    """

    violated: bool
    p_value: float
    significance: float
    comparisons: int
    findings: pd.DataFrame
    detectable: dict[str, float | None]
    workers_tied_to_sets: bool
    all_pairs: bool = True


@dataclass(frozen=True, eq=False)
class _Tables:
    """The responses that can be compared, as one 2 x 2 table for each case and contrast."""

    data: ExperimentData

    @cached_property
    def usable(self) -> np.ndarray:
        # A singleton that people must answer from is always right.
        return np.asarray(self.data.covers & (np.arange(len(self.data.classes)) >= self.data.strict))

    @cached_property
    def counts(self) -> np.ndarray:
        return np.asarray(self.data.counts * self.usable)

    @cached_property
    def right(self) -> np.ndarray:
        return np.asarray(self.data.right * self.usable)

    @cached_property
    def groups(self) -> dict[str, np.ndarray]:
        n = len(self.data)
        return {"all": np.zeros(n, int), "label": self.data.labels, "instance": np.arange(n)}

    def of(self, contrast: Contrast) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        """Each case's responses, right ones, those with the larger sets, and right ones among those."""
        small = np.array(contrast.small) - 1
        large = np.array(contrast.large) - 1
        drawn = self.counts[:, large].sum(axis=1)
        observed = self.right[:, large].sum(axis=1)
        return drawn + self.counts[:, small].sum(axis=1), observed + self.right[:, small].sum(axis=1), drawn, observed


def within_instances(data: ExperimentData, significance: float = 0.05) -> MonotonicityTest:
    """Exact conditional tests, with a weighted Bonferroni correction whose weights depend on the design alone."""
    check_share("significance", significance, "()")
    tables = _Tables(data)
    shown = np.flatnonzero(tables.counts.any(axis=0)) + 1
    check_count("The number of distinct set sizes", len(shown), low=0, high=MAX_SIZES)
    contrasts = _contrasts(tuple(shown.tolist()))
    comparisons, count = _screen(tables, contrasts)
    tied = tied_to_sets(data)
    frame = _confirm(tables, comparisons, significance, tied)
    findings = frame[frame["p_value"] <= significance].sort_values("p_value", kind="stable", ignore_index=True)
    detectable = _detectable(comparisons, contrasts, len(np.unique(data.labels)), significance)
    return MonotonicityTest(
        violated=not findings.empty,
        p_value=float(frame["p_value"].min()),
        significance=significance,
        comparisons=count,
        findings=findings,
        detectable=dict.fromkeys(detectable) if tied else detectable,
        workers_tied_to_sets=tied,
        all_pairs=len(shown) <= _ALL_PAIRS_UP_TO,
    )


def _contrasts(sizes: Sizes) -> list[Contrast]:
    """Each pair of sizes, then each cut of all sizes into smaller and larger; last, all others against the largest."""
    pairs = [
        Contrast("pair", (sizes[first],), (sizes[second],))
        for first, second in combinations(range(len(sizes)), 2)
        if len(sizes) <= _ALL_PAIRS_UP_TO or second in (first + 1, len(sizes) - 1)
    ]
    cuts = [Contrast("cut", sizes[:place], sizes[place:]) for place in range(1, len(sizes))]
    return [*pairs, *cuts] if len(sizes) > 2 else pairs


def _screen(tables: _Tables, contrasts: list[Contrast]) -> tuple[list[GroupContrast], int]:
    """The comparisons with quick bounds on their p-values, and how many there are. Of cases, the strongest are kept."""
    found = []
    family: Counter[tuple[str, str]] = Counter()
    for contrast in contrasts:
        total, hits, drawn, observed = tables.of(contrast)
        mean, variance = moments(total, hits, drawn)
        for scope, groups in tables.groups.items():
            excess = np.bincount(groups, observed - mean)
            information = np.bincount(groups, drawn * (total - drawn) / np.maximum(total, 1))
            bound = tail_bound(excess, np.bincount(groups, variance))
            kept = np.flatnonzero(information)
            family[contrast.kind, scope] += len(kept)
            if scope == "instance":
                kept = kept[np.lexsort((tables.data.ids[kept], bound[kept]))[:_INSTANCES_KEPT]]
            for each in kept.tolist():
                found.append(GroupContrast(contrast, scope, each, excess[each], information[each], bound[each]))
    if not found:
        raise InputError(
            "No case has responses with two different sets that hold its label and leave a choice, so nothing can "
            "be compared. Show each case with at least two set sizes of 2 or more."
        )
    kinds = len({each.contrast.kind for each in found})
    weights = {(kind, scope): SCOPES[scope] / kinds / max(size, 1) for (kind, scope), size in family.items()}
    return [replace(each, weight=weights[each.contrast.kind, each.scope]) for each in found], family.total()


def _confirm(tables: _Tables, comparisons: list[GroupContrast], significance: float, tied: bool) -> pd.DataFrame:
    """Adjusted p-values of the strongest comparisons, which are tested exactly, and of others that are significant."""
    data = tables.data
    names = {"all": np.array([""]), "label": np.array(data.classes), "instance": data.ids}
    rows = []
    for place, each in enumerate(sorted(comparisons, key=lambda each: each.p / each.weight)):
        p = each.p
        if place >= _EXACT_TESTS and (tied or p / each.weight > significance):
            break
        members = tables.groups[each.scope] == each.group
        small = each.contrast.small
        large = each.contrast.large
        if place < _EXACT_TESTS and p < min(1, 1000 * each.weight):
            total, hits, drawn, observed = (column[members] for column in tables.of(each.contrast))
            p = exact_tail(total, hits, drawn, int(observed.sum()))
        if tied and p < each.weight:
            p = max(p, worker_tail(data, tables.usable & members[:, None], small, large))
        name = str(names[each.scope][each.group])
        fall = each.excess / each.information
        rows.append((each.scope, name, _span(small), _span(large), fall, min(p / each.weight, 1.0)))
    return pd.DataFrame(rows, columns=["scope", "name", "smaller_sizes", "larger_sizes", "fall", "p_value"])


def _detectable(
    comparisons: list[GroupContrast], contrasts: list[Contrast], labels: int, significance: float
) -> dict[str, float | None]:
    """For each kind of violation, the largest fall that one of its comparisons could miss."""

    def worst(chosen: list[GroupContrast], needed: int) -> float | None:
        if len(chosen) != needed:
            return None
        information = np.array([each.information for each in chosen])
        spent = significance * np.array([each.weight for each in chosen])
        fall = float(detectable_difference(information, spent, POWER).max())
        return fall if fall < 1 else None

    against_largest = [each for each in comparisons if each.contrast == contrasts[-1]]
    pairs = [each for each in comparisons if each.scope == "all" and each.contrast.kind == "pair"]
    return {
        "all": worst([each for each in against_largest if each.scope == "all"], 1),
        "pair": worst(pairs, sum(each.kind == "pair" for each in contrasts)),
        "label": worst([each for each in against_largest if each.scope == "label"], labels),
    }


def _span(sizes: Sizes) -> str:
    return str(sizes[0]) if len(sizes) == 1 else f"{sizes[0]} to {sizes[-1]}"


def tied_to_sets(data: ExperimentData) -> bool:
    """Whether workers differ in the sizes that they saw by more than chance, or often saw one case twice."""
    if data.workers is None:
        return False
    _, workers, load = np.unique(data.workers, return_inverse=True, return_counts=True)
    pairs = len(np.unique(workers * len(data) + data.instances))
    if pairs < (1 - _REPEATS_ALLOWED) * len(workers):
        return True
    return bool(load.max() > 1) and pearson_p_value(workers, data.sizes) < _SIGNIFICANCE


def worker_tail(data: ExperimentData, cells: np.ndarray, small: Sequence[int], large: Sequence[int]) -> float:
    """An approximate p-value for one comparison within these `cells`, with the worker as the independent unit."""
    assert data.workers is not None
    used = cells[data.instances, data.sizes - 1] & np.isin(data.sizes, [*small, *large])
    _, cases, counts = np.unique(data.instances[used], return_inverse=True, return_counts=True)

    def within_case(values: np.ndarray) -> np.ndarray:
        return np.asarray(values - (np.bincount(cases, values) / counts)[cases])

    larger = within_case(np.isin(data.sizes[used], large))
    right = within_case(data.correct[used])
    return self_normalised_tail(np.bincount(data.workers[used], larger * right))


def detectable_difference(information: np.ndarray, significance: np.ndarray, power: float) -> np.ndarray:
    """The difference in chances that such a sum finds with this power, where each table's `information` is added up.

    It is the normal approximation at the largest variance that answers can have, so it errs towards too large.
    """
    errors = ndtri(power) - ndtri(significance)
    return np.asarray((errors * np.sqrt(information) / 2 + 0.5) / information)


def self_normalised_tail(terms: np.ndarray) -> float:
    """Efron's bound on the chance of so large a sum, if the terms are independent and symmetric about zero."""
    total = max(float(terms.sum()), 0)
    return float(np.exp(-(total**2) / max(2 * float(terms @ terms), 1e-12)))


keep_former_names(__name__)
