"""The local tree: fitted to one neighbourhood, weighted by closeness, and read as rules."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn import config_context
from sklearn.tree import DecisionTreeRegressor

from audits.abstention.columns import MISSING
from audits.abstention.neighbourhood import Neighbourhood
from audits.abstention.rules import Condition, Rule

MAX_LEAVES = 16
MAX_DEPTH = 6
LEAST_GAIN = 1e-6  # without it, rounding in the weights lets the tree split a pure leaf
ANCHOR_WEIGHT = 0.05  # of the total, for the row and for the nearest other answer, so that the tree parts the two
FARTHEST = 1e30  # the tree works in float32


class LocalTree:
    """The tree sees a number as its step from the row, with a missing one below all others, and a category as its
    rank by how often it changes the answer. One split therefore parts a feature's categories into two sets.
    """

    def __init__(self, around: Neighbourhood) -> None:
        self.around, space = around, around.space
        self.points, self.labels = around.points, around.labels
        others = around.others
        reach = 2 * around.distances[others[0]] if others.size else 1.0
        weights = 1 / (1 + np.minimum(around.distances / reach, FARTHEST) ** 2)
        weights[[0, *others[:1]]] = max(ANCHOR_WEIGHT * weights.sum(), 1.0)
        self.origin = np.where(around.graded, around.row, space.low - space.scale)
        self.orders = {feature: self._order(feature, weights) for feature in np.flatnonzero(~space.numeric).tolist()}
        seen = self._view(self.points)
        self.tree, self.answers = _grow(seen, self.labels, weights)
        self.leaves = self.tree.apply(seen)
        self.fidelity = float(np.average(self.answers[self.leaves] == self.labels, weights=weights))
        self.bounds = self._bounds()
        self._rules: dict[tuple[int, int], Rule] = {}

    def crossings(self) -> np.ndarray:
        """For each leaf of another class, the row with each violated condition moved just across its cut."""
        around, others = self.around, self.around.others
        leaves, first = np.unique(self.leaves[others], return_index=True)
        wanted = self.answers[leaves] != around.label
        low, high = self.bounds[leaves[wanted]].transpose(1, 0, 2)
        own = self._view(around.row[None])
        crossed = np.where(own <= low, self._values_beside(low)[1], self._values_beside(high)[0])
        # A category has no "just across": it takes the value of the nearest point in the leaf.
        crossed = np.where(around.graded, crossed, self.points[others[first[wanted]]])
        return np.where((own <= low) | (own > high), crossed, around.row)

    def rule(self, leaf: int, label: int, classes: Sequence[Any]) -> Rule:
        """The path to `leaf` with one condition a feature, as a claim that the answer is `label`."""
        if (leaf, label) not in self._rules:
            self._rules[leaf, label] = self._read_rule(leaf, label, classes)
        return self._rules[leaf, label]

    def rule_met(self, point: np.ndarray, label: int, classes: Sequence[Any]) -> Rule | None:
        """The rule for `label` whose printed conditions `point` meets, if there is one."""
        values = {each.name: each.value(code) for each, code in zip(self.around.space.columns, point, strict=True)}
        # A point that lies on a cut may be printed on the other side than the tree's rounding puts it.
        leaves = [*self.tree.apply(self._view(point[None])), *np.flatnonzero(np.bincount(self.leaves))]
        rules = (self.rule(leaf, label, classes) for leaf in leaves if self.answers[leaf] == label)
        return next((rule for rule in rules if rule.holds(values)), None)

    def _read_rule(self, leaf: int, label: int, classes: Sequence[Any]) -> Rule:
        tested = np.flatnonzero(np.isfinite(self.bounds[leaf]).any(axis=0)).tolist()
        inside = self.labels[self.leaves == leaf]
        below, above = self._values_beside(self.bounds[leaf])
        limits = np.stack([*self.bounds[leaf], above[0], below[1]], axis=1)
        conditions = tuple(self._condition(feature, *limits[feature].tolist()) for feature in tested)
        return Rule(conditions, classes[label], inside.size, int(np.count_nonzero(inside == label)) / inside.size)

    def _order(self, feature: int, weights: np.ndarray) -> np.ndarray:
        codes, places = np.unique(self.points[:, feature], return_inverse=True)
        changing = np.bincount(places, weights * (self.labels != self.around.label)) / np.bincount(places, weights)
        return codes[np.argsort(changing, kind="stable")]

    def _view(self, points: np.ndarray) -> np.ndarray:
        seen = np.clip((points - self.origin) / self.around.space.scale, -FARTHEST, FARTHEST)
        seen[np.isnan(seen)] = -FARTHEST
        for feature, order in self.orders.items():
            by_code = np.argsort(order)
            seen[:, feature] = by_code[np.searchsorted(order[by_code], points[:, feature])]
        return np.ascontiguousarray(seen, dtype=np.float32)

    def _bounds(self) -> np.ndarray:
        """For each node, the cuts that its points lie above, and those that they lie at or below."""
        tree = self.tree
        bounds = np.empty((tree.node_count, 2, self.origin.size))
        bounds[0] = [[-np.inf], [np.inf]]
        splits = zip(tree.children_left, tree.children_right, tree.feature, tree.threshold, strict=True)
        for node, (left, right, feature, cut) in enumerate(splits):
            if left != right:
                bounds[left] = bounds[right] = bounds[node]
                bounds[left, 1, feature] = bounds[right, 0, feature] = cut
        return bounds

    def _values_beside(self, cuts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The allowed values (the row's own among them) just below and just above each cut."""
        space, row = self.around.space, self.around.row
        steps = np.floor((self.origin + cuts * space.scale) * space.per_unit)
        below, above = steps / space.per_unit, (steps + 1) / space.per_unit
        return np.where(cuts >= 0, np.fmax(below, row), below), np.where(cuts < 0, np.fmin(above, row), above)

    def _condition(self, feature: int, low: float, high: float, least: float, greatest: float) -> Condition:
        """`low` and `high` are the tree's cuts; `least` and `greatest` are the allowed values just inside them."""
        column = self.around.space.columns[feature]
        if feature in self.orders:
            order = self.orders[feature]
            inside = (low < np.arange(order.size)) & (np.arange(order.size) <= high)
            excluded = 2 * inside.sum() > order.size
            listed = tuple(column.value(code) for code in np.sort(order[inside != excluded]) if code != MISSING)
            return Condition(column.name, categories=listed, excluded=bool(excluded), missing=MISSING in order[inside])
        open_below, open_above = low < -FARTHEST / 4, high == np.inf
        if high < -FARTHEST / 4 or (open_below and open_above):
            return Condition(column.name, categories=(), excluded=bool(open_above), missing=not open_above)
        return Condition(
            column.name,
            low=None if open_below else column.value(least),
            high=None if open_above else column.value(greatest),
            missing=bool(low == -np.inf and not self.around.graded[feature]),
        )


def _grow(seen: np.ndarray, labels: np.ndarray, weights: np.ndarray) -> tuple[Any, np.ndarray]:
    """A tree by Gini impurity, and each node's answer.

    Squared error on the classes' indicators is Gini impurity, and a regressor skips the classifier's slow checks of
    the labels. Of two classes, one indicator says it all.
    """
    classes = np.flatnonzero(np.bincount(labels))
    indicators = labels[:, None] == (classes[1:] if classes.size == 2 else classes)
    model = DecisionTreeRegressor(
        max_depth=MAX_DEPTH, max_leaf_nodes=MAX_LEAVES, min_impurity_decrease=LEAST_GAIN, random_state=0
    )
    with config_context(skip_parameter_validation=True):
        tree = model.fit(seen, indicators.astype(float), sample_weight=weights, check_input=False).tree_
    shares = tree.value[:, :, 0]
    return tree, classes[(shares[:, 0] > 0.5).astype(int) if classes.size == 2 else shares.argmax(axis=1)]
