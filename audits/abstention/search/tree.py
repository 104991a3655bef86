"""The local tree: fitted to one neighbourhood, weighted by closeness, and read as rules."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from typing import Protocol

import numpy as np
from sklearn import config_context
from sklearn.tree import DecisionTreeRegressor

from audits.abstention.features.columns import MISSING, CategoricalColumn, NumericColumn
from audits.abstention.features.one_hot import OFF, OneHotColumn
from audits.abstention.search.neighbourhood import Neighbourhood
from audits.abstention.search.rules import Condition, Rule

MAX_LEAVES = 16
MAX_DEPTH = 6
LEAST_GAIN = 1e-6  # without it, rounding in the weights lets the tree split a pure leaf
ANCHOR_WEIGHT = 0.05  # of the total, for the row and for the nearest other answer, so that the tree parts the two
FARTHEST = 1e30  # the tree works in float32


class Nodes(Protocol):
    """What is used of a fitted scikit-learn tree."""

    node_count: int
    children_left: np.ndarray
    children_right: np.ndarray
    feature: np.ndarray
    threshold: np.ndarray

    def apply(self, points: np.ndarray, /) -> np.ndarray: ...


class LocalTree:
    """The tree sees a number as its step from the row, with a missing one below all others, and a category as its
    rank by how often it changes the answer. One split therefore parts a feature's categories into two sets.

    It sees each one-hot column by itself, after all the features, so that a rule names the user's own columns.
    """

    def __init__(self, around: Neighbourhood) -> None:
        space = around.space
        self.around = around
        self.points = around.points
        self.labels = around.labels
        weights = _closeness(around)
        self.origin = np.where(around.graded, around.row, space.low - space.scale)
        self.orders: dict[int, np.ndarray] = {}
        self.groups: dict[int, OneHotColumn] = {}
        for feature, column in enumerate(space.columns):
            if isinstance(column, CategoricalColumn):
                self.orders[feature] = self._order(feature, weights)
            elif isinstance(column, OneHotColumn):
                self.groups[feature] = column
        self.members = [(feature, each) for feature, group in self.groups.items() for each in group.member_order]
        seen = self._view(self.points)
        self.tree, self.answers = _grow(seen, self.labels, weights)
        self.leaves = self.tree.apply(seen)
        self.fidelity = float(np.average(self.answers[self.leaves] == self.labels, weights=weights))
        self.bounds = self._bounds(seen.shape[1])
        self._rules: dict[tuple[int, int], Rule] = {}

    def crossings(self) -> np.ndarray:
        """For each leaf of another class, the row with each violated condition moved just across its cut."""
        around = self.around
        width = around.row.size
        leaves, first = np.unique(self.leaves[around.others], return_index=True)
        wanted = self.answers[leaves] != around.label
        low, high = self.bounds[leaves[wanted]].transpose(1, 0, 2)
        own = self._view(around.row[None])
        too_low = own <= low
        violated = too_low | (own > high)
        for place, (feature, _) in enumerate(self.members, start=width):
            violated[:, feature] |= violated[:, place]
        _, above_low = self._values_beside(low[:, :width])
        below_high, _ = self._values_beside(high[:, :width])
        crossed = np.where(too_low[:, :width], above_low, below_high)
        # A category has no "just across": it takes the value of the nearest point in the leaf.
        nearest = self.points[around.others[first[wanted]]]
        crossed = np.where(around.graded, crossed, nearest)
        return np.where(violated[:, :width], crossed, around.row)

    def rule(self, leaf: int, label: int, classes: Sequence[Hashable]) -> Rule:
        """The path to `leaf` with one condition per column, as a claim that the answer is `label`."""
        if (leaf, label) not in self._rules:
            inside = self.labels[self.leaves == leaf]
            precision = int(np.count_nonzero(inside == label)) / inside.size
            conditions = (*self._conditions(leaf), *self._member_conditions(leaf))
            self._rules[leaf, label] = Rule(conditions, classes[label], inside.size, precision)
        return self._rules[leaf, label]

    def rule_met(self, point: np.ndarray, label: int, classes: Sequence[Hashable]) -> Rule | None:
        """The rule for `label` whose printed conditions `point` meets, if there is one."""
        values = self.around.space.cells(point)
        # A point that lies on a cut may be printed on the other side than the tree's rounding puts it.
        leaves = [*self.tree.apply(self._view(point[None])), *np.flatnonzero(np.bincount(self.leaves))]
        rules = (self.rule(leaf, label, classes) for leaf in leaves if self.answers[leaf] == label)
        return next((rule for rule in rules if rule.holds(values)), None)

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
        blocks = [seen]
        for feature, group in self.groups.items():
            seen[:, feature] = 0
            blocks.append(group.member_codes(points[:, feature])[:, group.member_order] > OFF)
        return np.ascontiguousarray(np.concatenate(blocks, axis=1, dtype=np.float32))

    def _bounds(self, width: int) -> np.ndarray:
        """For each node, the cuts that its points lie above, and those that they lie at or below."""
        tree = self.tree
        bounds = np.empty((tree.node_count, 2, width))
        bounds[0] = [[-np.inf], [np.inf]]
        splits = zip(tree.children_left, tree.children_right, tree.feature, tree.threshold, strict=True)
        for node, (left, right, feature, cut) in enumerate(splits):
            if left != right:
                bounds[left] = bounds[right] = bounds[node]
                bounds[left, 1, feature] = bounds[right, 0, feature] = cut
        return bounds

    def _values_beside(self, cuts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The allowed values (the row's own among them) just below and just above each cut."""
        space = self.around.space
        row = self.around.row
        steps = np.floor((self.origin + cuts * space.scale) * space.per_unit)
        below = steps / space.per_unit
        above = (steps + 1) / space.per_unit
        return np.where(cuts >= 0, np.fmax(below, row), below), np.where(cuts < 0, np.fmin(above, row), above)

    def _conditions(self, leaf: int) -> list[Condition]:
        cuts = self.bounds[leaf, :, : self.origin.size]
        below, above = self._values_beside(cuts)
        conditions = []
        for feature in np.flatnonzero(np.isfinite(cuts).any(axis=0)).tolist():
            column = self.around.space.columns[feature]
            low, high = cuts[:, feature].tolist()
            if isinstance(column, CategoricalColumn):
                conditions.append(_category_condition(column, self.orders[feature], low, high))
            elif isinstance(column, NumericColumn):
                inner = (float(above[0, feature]), float(below[1, feature]))
                conditions.append(_number_condition(column, low, high, inner, not self.around.graded[feature]))
        return conditions

    def _member_conditions(self, leaf: int) -> list[Condition]:
        """That one column of a group is on makes it needless to say which others are off."""
        is_on, is_off = np.isfinite(self.bounds[leaf, :, self.origin.size :])
        settled = {self.members[place][0] for place in np.flatnonzero(is_on)}
        conditions = []
        for place in np.flatnonzero(is_on | is_off):
            feature, position = self.members[place]
            group = self.groups[feature]
            member = group.members[position]
            if is_on[place]:
                conditions.append(Condition(member.name, categories=member.categories[1:]))
            elif feature not in settled:
                codes = group.member_codes(self.points[:, feature])[:, position]
                conditions.append(Condition(member.name, categories=member.categories[:1], missing=MISSING in codes))
        return conditions


def _closeness(around: Neighbourhood) -> np.ndarray:
    nearest = around.others[:1]
    reach = 2 * around.distances[nearest[0]] if nearest.size else 1.0
    weights: np.ndarray = 1 / (1 + np.minimum(around.distances / reach, FARTHEST) ** 2)
    weights[[0, *nearest]] = max(ANCHOR_WEIGHT * weights.sum(), 1.0)
    return weights


def _category_condition(column: CategoricalColumn, order: np.ndarray, low: float, high: float) -> Condition:
    ranks = np.arange(order.size)
    inside = (low < ranks) & (ranks <= high)
    excluded = bool(2 * inside.sum() > order.size)
    listed = sorted((column.value(code) for code in order[inside != excluded] if code != MISSING), key=str)
    return Condition(column.name, categories=tuple(listed), excluded=excluded, missing=MISSING in order[inside])


def _number_condition(
    column: NumericColumn, low: float, high: float, inner: tuple[float, float], has_gap: bool
) -> Condition:
    """`low` and `high` are the tree's cuts, and `inner` the allowed values just inside them."""
    open_below = low < -FARTHEST / 4
    open_above = high == np.inf
    if high < -FARTHEST / 4 or (open_below and open_above):
        return Condition(column.name, categories=(), excluded=open_above, missing=not open_above)
    return Condition(
        column.name,
        low=None if open_below else column.value(inner[0]),
        high=None if open_above else column.value(inner[1]),
        missing=has_gap and low == -np.inf,
    )


def _grow(seen: np.ndarray, labels: np.ndarray, weights: np.ndarray) -> tuple[Nodes, np.ndarray]:
    """A tree by Gini impurity, and each node's answer.

    Squared error on the classes' indicators is Gini impurity, and a regressor skips the classifier's slow checks of
    the labels. Of two classes, one indicator says it all.
    """
    classes = np.flatnonzero(np.bincount(labels))
    is_binary = classes.size == 2
    indicators = labels[:, None] == classes[int(is_binary) :]
    model = DecisionTreeRegressor(
        max_depth=MAX_DEPTH, max_leaf_nodes=MAX_LEAVES, min_impurity_decrease=LEAST_GAIN, random_state=0
    )
    with config_context(skip_parameter_validation=True):
        tree = model.fit(seen, indicators.astype(float), sample_weight=weights, check_input=False).tree_
    shares = tree.value[:, :, 0]
    if is_binary:
        return tree, classes[(shares[:, 0] > 0.5).astype(int)]
    return tree, classes[shares.argmax(axis=1)]
