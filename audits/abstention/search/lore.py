"""LORE for many rows at once: neighbourhood, tree, counterfactuals, and their check against the classifier."""

from __future__ import annotations

import hashlib
import math
from collections.abc import Generator, Hashable, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from audits.abstention.boosting import DefaultClassifier
from audits.abstention.classifier import BlackBox
from audits.abstention.features.moves import Moves
from audits.abstention.features.space import FeatureSpace
from audits.abstention.search.generators import GENERATORS, refine
from audits.abstention.search.neighbourhood import Neighbourhood
from audits.abstention.search.reference import Reference, distinct_rows, row_keys
from audits.abstention.search.rules import Counterfactual, Rule
from audits.abstention.search.tree import LocalTree
from scm.errors import InputError

BATCH_ROWS = 128
BATCH_VALUES = 2_000_000


@dataclass(frozen=True, eq=False)
class Finding:
    """What the search learnt of one row. `verified` holds the positions of its counterfactuals, nearest first."""

    around: Neighbourhood
    tree: LocalTree
    verified: np.ndarray
    classes: list[Hashable]

    @property
    def distance(self) -> float:
        """To the nearest counterfactual. With none it is infinite, or 0 for an outlier."""
        if self.verified.size:
            return float(self.around.distances[self.verified[0]])
        if self.around.reference.is_outlier(self.around.row):
            return 0.0
        return math.inf

    def rule(self) -> Rule:
        return self.tree.rule(self.tree.leaves[0], self.around.label, self.classes)

    def counterfactuals(self, count: int) -> tuple[Counterfactual, ...]:
        """The nearest ones, without those that only add changes to a nearer one of the same class."""
        around = self.around
        changed = around.space.changed(around.points[self.verified], around.row)
        labels = around.labels[self.verified]
        kept: list[int] = []
        for place, label in enumerate(labels):
            if not any(labels[each] == label and (changed[each] <= changed[place]).all() for each in kept):
                kept.append(place)
            if len(kept) == count:
                break
        return tuple(self._counterfactual(self.verified[place], changed[place]) for place in kept)

    def _counterfactual(self, position: int, changed: np.ndarray) -> Counterfactual:
        around = self.around
        point = around.points[position]
        label = around.labels[position]
        changes: dict[Hashable, tuple[object, object]] = {}
        for feature in np.flatnonzero(changed):
            column = around.space.columns[feature]
            before = column.cells(around.row[feature])
            after = column.cells(point[feature])
            changes |= {name: (before[name], after[name]) for name in after if before[name] != after[name]}
        rule = self.tree.rule_met(point, label, self.classes)
        return Counterfactual(changes, self.classes[label], float(around.distances[position]), rule)


class Lore:
    """A fitted classifier with what is needed to search around any row. A label is a position in `classes`."""

    def __init__(
        self,
        box: BlackBox,
        classes: list[Hashable],
        space: FeatureSpace,
        moves: Moves,
        points: np.ndarray,
        *,
        generator: str,
        neighbours: int,
        refined: bool,
        seed: int,
    ) -> None:
        self.box = box
        self.classes = classes
        self.space = space
        self.moves = moves
        self.generator = generator
        self.neighbours = neighbours
        self.refined = refined
        self.seed = seed
        self.reference = Reference(space, points, partial(self._classify, space), seed)

    def search(self, frame: pd.DataFrame) -> Iterator[Finding]:
        """One finding per row. Only one batch of neighbourhoods is held at a time."""
        size = int(np.clip(BATCH_VALUES // (self.neighbours * frame.shape[1]), 1, BATCH_ROWS))
        for start in range(0, len(frame), size):
            yield from self._search_batch(frame.iloc[start : start + size])

    def _search_batch(self, frame: pd.DataFrame) -> list[Finding]:
        space = self.space.including(frame)
        rows = space.encode(frame)
        first, kinds = distinct_rows(rows)
        rows = rows[first]
        searches = [
            self._search_row(self._around(row, label, space))
            for row, label in zip(rows, self._classify(space, rows), strict=True)
        ]
        findings: dict[int, Finding] = {}
        questions = {index: next(search) for index, search in enumerate(searches)}
        while questions:
            labels = self._classify(space, np.concatenate(list(questions.values())))
            ends = np.cumsum([len(points) for points in questions.values()])
            answers = dict(zip(questions, np.split(labels, ends[:-1]), strict=True))
            questions = {}
            for index, answer in answers.items():
                try:
                    questions[index] = searches[index].send(answer)
                except StopIteration as finished:
                    findings[index] = finished.value
        return [findings[kind] for kind in kinds]

    def _around(self, row: np.ndarray, label: int, space: FeatureSpace) -> Neighbourhood:
        rng = np.random.default_rng([self.seed, self._fingerprint(row, space)])
        return Neighbourhood(self.moves.of(row, space), label, self.reference, rng)

    def _fingerprint(self, row: np.ndarray, space: FeatureSpace) -> int:
        """A hash of the row that no process, batch or position changes, nor the names of its categories."""
        unseen_as_one = np.where(space.numeric, row, np.minimum(row, space.high + 1))
        key = row_keys(unseen_as_one[None]).tobytes()
        return int.from_bytes(hashlib.blake2b(key, digest_size=16).digest(), "little")

    def _search_row(self, around: Neighbourhood) -> Generator[np.ndarray, np.ndarray, Finding]:
        if around.moves.movable.any():
            yield from GENERATORS[self.generator](around, self.neighbours)
        refined = np.array([], dtype=int)
        if self.refined:
            yield from refine(around)
            refined = around.varied_others(3)
        tree = LocalTree(around)
        crossed = yield from around.ask(tree.crossings())
        is_verified = np.isin(around.others, [*refined, *crossed])
        return Finding(around, tree, around.others[is_verified], self.classes)

    def _classify(self, space: FeatureSpace, points: np.ndarray) -> np.ndarray:
        if not len(points):
            return np.array([], dtype=int)
        model = self.box.model
        if isinstance(model, DefaultClassifier) and model.space is self.space:
            answers = model.predict_points(points)
        else:
            answers = self.box.answers(space.decode(points))
        labels = pd.Index(self.classes).get_indexer(pd.Index(answers))
        if (labels < 0).any():
            raise InputError("The classifier answered with a label that is not in its classes_. Is it a classifier?")
        return labels
