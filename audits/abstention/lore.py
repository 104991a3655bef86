"""LORE for many rows at once: neighbourhood, tree, counterfactuals, and their check against the classifier."""

from __future__ import annotations

import math
from collections.abc import Generator, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from audits.abstention.generators import GENERATORS
from audits.abstention.neighbourhood import Neighbourhood
from audits.abstention.reference import Reference, distinct_rows
from audits.abstention.refine import refine
from audits.abstention.rules import Counterfactual, Rule
from audits.abstention.space import FeatureSpace
from audits.abstention.tree import LocalTree
from scm.errors import InputError

BATCH_ROWS = 128
BATCH_VALUES = 2_000_000


@dataclass(frozen=True, eq=False)
class Finding:
    """What the search learnt of one row. `verified` holds the positions of its counterfactuals, nearest first."""

    around: Neighbourhood
    tree: LocalTree
    verified: np.ndarray
    classes: list[Any]

    @property
    def distance(self) -> float:
        """To the nearest counterfactual. With none it is infinite, or 0 for an outlier."""
        if self.verified.size:
            return float(self.around.distances[self.verified[0]])
        return 0.0 if self.around.reference.is_outlier(self.around.row) else math.inf

    def rule(self) -> Rule:
        return self.tree.rule(self.tree.leaves[0], self.around.label, self.classes)

    def counterfactuals(self, count: int) -> tuple[Counterfactual, ...]:
        """The nearest ones, without those that only add changes to a nearer one of the same class."""
        around = self.around
        kept: list[Counterfactual] = []
        row = around.row.tolist()
        for position in self.verified:
            point, label = around.points[position], around.labels[position]
            changes = {
                column.name: (column.value(before), column.value(after))
                for column, before, after in zip(around.space.columns, row, point.tolist(), strict=True)
                if before != after and not math.isnan(after)
            }
            if not any(each.label == self.classes[label] and each.changes.keys() <= changes.keys() for each in kept):
                rule = self.tree.rule_met(point, label, self.classes)
                kept.append(Counterfactual(changes, self.classes[label], float(around.distances[position]), rule))
            if len(kept) == count:
                break
        return tuple(kept)


class Lore:
    """A fitted classifier with what is needed to search around any row."""

    def __init__(
        self,
        classifier: Any,
        classes: np.ndarray,
        space: FeatureSpace,
        points: np.ndarray,
        *,
        generator: str,
        neighbours: int,
        refined: bool,
        seed: int,
    ) -> None:
        self.classifier, self.classes, self.space = classifier, pd.Index(classes), space
        self.generator, self.neighbours, self.refined, self.seed = generator, neighbours, refined, seed
        self.reference = Reference(space, points, partial(self._classify, space), seed)

    def search(self, frame: pd.DataFrame) -> Iterator[Finding]:
        """One finding a row. Only one batch of neighbourhoods is held at a time."""
        size = int(np.clip(BATCH_VALUES // (self.neighbours * frame.shape[1]), 1, BATCH_ROWS))
        for start in range(0, len(frame), size):
            yield from self._search_batch(frame.iloc[start : start + size])

    def _search_batch(self, frame: pd.DataFrame) -> list[Finding]:
        space = self.space.including(frame)
        rows = space.encode(frame)
        first, kinds = distinct_rows(rows)
        rows = rows[first]
        searches = [
            self._search_row(Neighbourhood(row, label, space, self.reference, self.seed))
            for row, label in zip(rows, self._classify(space, rows), strict=True)
        ]
        findings: dict[int, Finding] = {}
        answers: dict[int, Any] = dict.fromkeys(range(len(rows)))
        while answers:
            questions = {}
            for index, labels in answers.items():
                try:
                    questions[index] = searches[index].send(labels)
                except StopIteration as finished:
                    findings[index] = finished.value
            asked = self._classify(space, np.concatenate([rows[:0], *questions.values()]))
            ends = np.cumsum([len(points) for points in questions.values()], dtype=int)
            answers = dict(zip(questions, np.split(asked, ends)[:-1], strict=True))
        return [findings[kind] for kind in kinds]

    def _search_row(self, around: Neighbourhood) -> Generator[np.ndarray, np.ndarray, Finding]:
        if around.space.movable.any():
            yield from GENERATORS[self.generator](around, self.neighbours)
        if self.refined:
            yield from refine(around)
        refined = around.varied_others(3) if self.refined else np.array([], dtype=int)
        tree = LocalTree(around)
        crossed = yield from around.ask(tree.crossings())
        others = around.others
        return Finding(around, tree, others[np.isin(others, [*refined, *crossed])], self.classes.tolist())

    def _classify(self, space: FeatureSpace, points: np.ndarray) -> np.ndarray:
        if not len(points):
            return np.array([], dtype=int)
        labels = self.classes.get_indexer(np.asarray(ask(self.classifier.predict, space.decode(points))).ravel())
        if (labels < 0).any():
            raise InputError("The classifier answered with a label that is not in its classes_. Is it a classifier?")
        return labels


def ask(method: Any, rows: Any) -> Any:
    """Call a method of the user's classifier, and say so if it is the classifier that refuses the rows."""
    try:
        return method(rows)
    except InputError:
        raise
    except ValueError as error:
        raise InputError(
            f"The classifier refused the rows: {str(error).splitlines()[0] if str(error) else 'ValueError'} "
            "Give it a pipeline that takes every value, such as an imputer and handle_unknown='ignore'."
        ) from error
