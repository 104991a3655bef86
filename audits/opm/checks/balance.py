"""Whether the weighted arms are alike in what was adjusted for: its values, squares, products, bands and labels."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import special

from audits.inference.design import Design
from audits.opm.learning.encoding import BINS, Encoded
from audits.opm.learning.groupings import unevenness

IMBALANCE = 0.1
"""The arms differ in a term when they are this many standard deviations apart, and further than chance explains."""
FALSE_ALARMS = 0.005
"""The chance that any term of a balanced study fails, and again that any grouping does."""
BANDS = 8


@dataclass(frozen=True, eq=False)
class Balance:
    """`contrast` is each row's share of the treated arm's weight, or minus its share of the untreated arm's."""

    columns: Encoded
    treatment: np.ndarray
    contrast: np.ndarray
    design: Design

    def table(self) -> pd.DataFrame:
        """For each column, square and product, treated minus untreated in standard deviations.

        `by_chance` is the largest weighted difference that is put down to chance, among so many.
        """
        columns = self.columns
        names = [str(term) for term in columns.terms]
        for first, second in columns.pairs:
            names.append(f"{names[first]} squared" if first == second else f"{names[first]} times {names[second]}")
        shares = [arm / arm.sum() for arm in (self.treatment, ~self.treatment)]
        means = [self._sums(each) for each in shares]
        variances = [self._sums(each, 2) - mean**2 for each, mean in zip(shares, means, strict=True)]
        deviations = np.sqrt(np.maximum((variances[0] + variances[1]) / 2, 0))
        deviations[deviations < 1e-6] = np.inf
        differences = self._sums(self.contrast)
        squares = self.contrast**2
        centres = self._sums(np.abs(self.contrast) / 2)
        spreads = self._sums(squares, 2) - 2 * centres * self._sums(squares) + centres**2 * squares.sum()
        # The rows of a thin arm can all lack a rare term, so its spread is also taken from both arms together.
        spreads = np.maximum(spreads, squares.sum() * (self._sums(np.abs(self.contrast) / 2, 2) - centres**2))
        level = 1 - FALSE_ALARMS / max(len(names), 1)
        by_chance = special.ndtri(0.5 + level / 2) * np.sqrt(np.maximum(spreads, 0))
        if self.design.clusters:
            for place in np.flatnonzero(np.abs(differences) > np.maximum(by_chance, IMBALANCE * deviations)):
                by_chance[place] = max(by_chance[place], self._between_clusters(int(place), level))
        found = {"unweighted": means[0] - means[1], "weighted": differences, "by_chance": by_chance}
        return pd.DataFrame({"column": names} | {name: values / deviations for name, values in found.items()})

    def uneven_groups(self, *, with_labels: bool) -> Iterator[str]:
        """The columns among whose bands, repeated values or labels the arms are spread more unevenly than by chance.

        Labels and values that get an effect each in the outcome's model need no balance, and can be left out.
        """
        groupings = list(self._groupings(with_labels=with_labels))
        for name, codes in groupings:
            excess, chance = unevenness(self.contrast, codes, self.design)
            if excess > IMBALANCE and chance < FALSE_ALARMS / len(groupings):
                yield name

    def _groupings(self, *, with_labels: bool) -> Iterator[tuple[str, np.ndarray]]:
        columns = self.columns
        for place in columns.graded:
            yield f"the bands of {columns.terms[place]}", columns.bins[:, place] // (BINS // BANDS)
        if with_labels:
            yield from ((each.column, each.codes) for each in columns.repeated)
            yield from ((f"the labels of {each.column}", each.codes) for each in columns.labelled)

    def _sums(self, weights: np.ndarray, power: int = 1) -> np.ndarray:
        """The weighted sum of every term to this power. One product of matrices gives those of all pairs."""
        columns = self.columns
        factors = columns.bounded if power == 1 else columns.bounded**power
        products = (factors.T * weights) @ factors
        alone = weights @ (columns.standard if power == 1 else columns.standard**power)
        return np.concatenate([alone, products[columns.pairs[:, 0], columns.pairs[:, 1]]])

    def _between_clusters(self, place: int, level: float) -> float:
        columns = self.columns
        if place < len(columns.terms):
            term = columns.standard[:, place]
        else:
            term = columns.bounded[:, columns.pairs[place - len(columns.terms)]].prod(axis=1)
        influence = np.zeros(len(term))
        for sign, arm in ((1, self.treatment), (-1, ~self.treatment)):
            weights = np.abs(self.contrast) * arm
            influence += sign * weights * (term - weights @ term)
        return math.sqrt(self.design.variance(influence)) * self.design.quantile(level)
