"""The search for groups that need an effect each, beyond the labels that a column has of itself.

These are the repeated values of a number, such as months or codes, the cells of two columns, such as each site in each
year, and a slope within each of many labels. Each is too spread out for the search among curves to see.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations

import numpy as np
import pandas as pd
from scipy import special

from audits.inference.design import Design, paired
from audits.opm.learning.encoding import BINS, FEW_LABELS, Encoded, Labelled
from audits.opm.learning.regression import Columns, Labels, weighed
from audits.opm.learning.tasks import Task

FALSE_GROUPINGS = 0.005
"""The chance that a search lets in a needless grouping."""
ROWS_PER_CELL = 5
BANDS = 4
FEWEST_GROUPS = 4


def as_labels(effects: Sequence[Labelled]) -> Labels | None:
    """The effects as a regression takes them. None if there are none."""
    return Labels.of([each.codes for each in effects], [each.slope for each in effects])


@dataclass(frozen=True, eq=False)
class Groupings:
    """A search among the `columns`. The `design` has the clusters, if these are held out whole."""

    columns: Encoded
    design: Design

    def extend(self, effects: Sequence[Labelled], basis: np.ndarray, task: Task) -> list[Labelled]:
        """The `effects`, and after them those that the task needs beside them and the `basis`, the clearest first."""
        effects = list(effects)
        task = task.sample
        rows = task.rows
        while task.varies(rows):
            candidates = [each for each in self._candidates if each[0] not in effects]
            if not candidates:
                break
            present = Columns(basis, as_labels(effects))[rows]
            index = task.offset[rows] + present @ task.coefficients(present, rows)
            residuals = task.target[rows] - task.family.mean(index)
            design = self.design.rows(rows)
            chances = [_chance(residuals, task, design, *each) for each in candidates]
            if min(chances) > FALSE_GROUPINGS / len(candidates):
                break
            effects.append(candidates[int(np.argmin(chances))][0])
        return effects

    @cached_property
    def _candidates(self) -> list[tuple[Labelled, list[Labelled]]]:
        """Each with the columns that it crosses, if it is made of cells."""
        n = len(self.columns.values)
        found: list[tuple[Labelled, list[Labelled]]] = [(each, []) for each in self.columns.repeated]
        pairs = [*combinations(self._levels, 2), *((a, b) for a in self.columns.labelled for b in self._bands)]
        for first, second in pairs:
            codes, cells = pd.factorize(first.codes * (second.codes.max() + 1) + second.codes)
            if FEW_LABELS < len(cells) <= n / ROWS_PER_CELL:
                found.append((Labelled(f"{first.column} with {second.column}", codes), [first, second]))
        for each in self.columns.labelled:
            for place in self.columns.graded:
                values = self.columns.bounded[:, place]
                slope = values - (np.bincount(each.codes, values) / np.maximum(np.bincount(each.codes), 1))[each.codes]
                name = f"the slope of {self.columns.terms[place]} within {each.column}"
                if np.abs(slope).max() > 1e-9:
                    found.append((Labelled(name, each.codes, slope=slope), []))
        return found

    @cached_property
    def _levels(self) -> list[Labelled]:
        """Every column of labels, and every number that has only a few values."""
        return [*self.columns.labelled, *self.columns.few_levels]

    @cached_property
    def _bands(self) -> list[Labelled]:
        """The quarters of every other number."""
        taken = {each.column for each in self._levels}
        names = {place: str(self.columns.terms[place]) for place in self.columns.graded}
        return [
            Labelled(f"the quarters of {name}", self.columns.bins[:, place].astype(np.intp) // (BINS // BANDS))
            for place, name in names.items()
            if name not in taken
        ]


def _chance(
    residuals: np.ndarray, task: Task, design: Design, candidate: Labelled, crossed: Sequence[Labelled]
) -> float:
    """Of residuals that gather so much in the candidate's groups, beyond what the columns `crossed` explain alone."""
    rows = task.rows
    weights = task.weights_of(rows)
    codes = candidate.codes[rows]
    groups = np.count_nonzero(np.bincount(codes))
    parts = residuals if candidate.slope is None else residuals * candidate.slope[rows]
    taken = 0
    for each in crossed:
        own = each.codes[rows]
        sizes = np.bincount(own, weights)
        parts = parts - np.bincount(own, weighed(parts, weights))[own] / sizes[own]
        taken += int(np.count_nonzero(sizes)) - 1
    # The parts' own squares have lost the share of the rows that those means took.
    free = (1 - taken / groups) / (1 - taken / len(rows)) if taken < groups - 1 else 0.0
    return unevenness(weighed(parts, weights), codes, design, float(free))[1] if free else 1.0


def unevenness(contrast: np.ndarray, codes: np.ndarray, design: Design, free: float = 1.0) -> tuple[float, float]:
    """How unevenly a `contrast` between arms, which sums to 0, falls among groups, and the chance of that much.

    The first is on the scale of a difference in standard deviations. Both compare each group's squared sum with what
    its rows or clusters would give if they were independent, of which a fit has left the share `free`.
    """
    units = paired(codes, design.codes) if design.clusters else design.codes
    groups = np.zeros(units.max() + 1, np.intp)
    groups[units] = codes
    squares = np.bincount(units, contrast) ** 2
    shares = np.bincount(codes) / len(codes)
    shares[shares == 0] = np.inf
    expected = np.bincount(groups, squares)
    excess = float(np.sum((np.bincount(codes, contrast) ** 2 - free * expected) / shares))
    # The excess is a sum over pairs of units, which is matched to a chi-square by its variance (Satterthwaite).
    spreads = np.sqrt(free * np.maximum(expected**2 - np.bincount(groups, squares**2), 0)) / shares
    if excess <= 0 or np.count_nonzero(spreads) < FEWEST_GROUPS:
        return 0.0, 1.0
    scale = float(spreads @ spreads / spreads.sum())
    freedom = float(spreads.sum()) / scale
    return math.sqrt(excess), float(special.chdtrc(freedom, freedom + excess / scale))
