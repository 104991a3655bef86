"""Rows that lack a label or an answer. Leaving them out is fair only if they are like the others."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations, product

import numpy as np
import pandas as pd

from audits.checks import Check
from audits.inference.dependence import Factor, Link, links
from scm.errors import InputError

_NEXT_TO_NONE = 0.05
_SOME = 0.1
_FEW_FALSE_CALLS = 10
_SUSPICIOUS = 50
_TELLING = 300
"""Someone who misses one case in 50 gets through this many without a miss about once in 400 times."""
_REMEDY = "Get the labels of a random sample of all rows, whatever was answered, and audit that sample."


@dataclass(frozen=True, eq=False)
class Gaps:
    """Every row of a table, with -1 for what is missing.

    `given` holds the columns of answers and of advice, as places among the `names`. `others` are further things that
    a gap may go with.
    """

    truth: np.ndarray
    given: Mapping[str, np.ndarray]
    names: Sequence[str]
    others: Sequence[Factor]
    people: np.ndarray | None
    items: np.ndarray | None

    def refuse_selected_labels(self, label: str) -> None:
        """Refuse labels that are missing just where one answer was given."""
        # People who differ can make a gap go with an answer, but only shared items can make it do so exactly.
        clusters = [] if self.items is None else [self.items]
        for link in links(self.truth < 0, self._answers(), clusters):
            if _is_exact(link):
                raise InputError(
                    f"The label in {label!r} is missing in {link}. So whether the truth is known depends on the "
                    f"answer, and the labelled rows cannot show how often advice spoils or mends one. {_REMEDY}"
                    f"{self._shared_items}"
                )

    def labels_check(self) -> Check:
        name = "missing labels"
        missing = self.truth < 0
        if not missing.any():
            return Check(name, "passed", "Every row has a label.")
        found = links(missing, [*self._answers(), *self.others], self._clusters)
        if not found:
            return Check(name, "passed", "Whether a label is missing does not go with the answers beyond chance.")
        detail = (
            f"The label is missing in {found[0]}. Chance would rarely do that, so the labelled rows do not stand for "
            f"the rest. {_REMEDY}{self._shared_items}"
        )
        return Check(name, "failed", detail)

    def filled_labels_check(self, columns: Sequence[str]) -> Check:
        """Whether the cases of one answer were never looked into, and got a word or a default in the label's place."""
        name = "filled-in labels"
        ever_given = np.concatenate([pd.unique(each) for each in self.given.values()])
        never_given = np.setdiff1d(self._true_labels, ever_given)
        clusters = [] if self.items is None else [self.items]
        for link in links(np.isin(self.truth, never_given), self._answers(), clusters):
            if _is_exact(link):
                detail = (
                    f"A label that nobody ever answers, such as {self.names[never_given[0]]!r}, stands in {link}. It "
                    f"seems to mean that the truth is unknown there, yet every such answer counts as wrong. {_REMEDY}"
                )
                return Check(name, "failed", detail)
        cases, column, label = max(self._never_missed(columns), default=(0, "", ""))
        if cases < _SUSPICIOUS:
            return Check(name, "passed", "Nothing shows that a label was filled in from an answer.")
        detail = (
            f"{column!r} misses none of the {cases:,} cases whose label is {label!r}, though it often gives that "
            "answer wrongly. That happens when the truth is looked up only after that answer, and the other label is "
            f"filled in elsewhere, which hides every miss. If so, the figures are wrong. {_REMEDY}"
        )
        return Check(name, "failed", detail, decisive=cases >= _TELLING)

    @cached_property
    def _true_labels(self) -> np.ndarray:
        return np.setdiff1d(pd.unique(self.truth), [-1])

    def _never_missed(self, columns: Sequence[str]) -> Iterator[tuple[int, str, str]]:
        """With two labels: the number of cases, the column and the label, where the column errs towards it only."""
        if len(self._true_labels) != 2:
            return
        for column, label in product(columns, self._true_labels):
            answers = self.given[column]
            known = (answers >= 0) & (self.truth >= 0)
            has, says = known & (self.truth == label), known & (answers == label)
            if says[has].all() and _FEW_FALSE_CALLS <= np.count_nonzero(says & ~has) < np.count_nonzero(known & ~has):
                cases = int(has.sum()) if self.items is None else len(np.unique(self.items[has]))
                yield cases, column, self.names[label]

    def answers_check(self, columns: Sequence[str]) -> Check:
        """`columns` are those of `given` that hold people's answers."""
        name = "missing answers"
        missing = np.any([self.given[column] < 0 for column in columns], axis=0)
        if not missing.any():
            return Check(name, "passed", "Every row has its answers.")
        factors = [*self._answers(), *self.others]
        for column, codes in self.given.items():
            factors.append(_agreement(codes, self.truth, f"{column!r} is wrong", f"{column!r} is right"))
        found = links(missing, factors, self._clusters)
        if not found:
            return Check(name, "passed", "Whether an answer is missing goes with nothing else beyond chance.")
        detail = (
            f"An answer is missing in {found[0]}. Chance would rarely do that, so the complete rows do not stand for "
            "the rest. Find the missing answers. If people declined to answer, write a word for that in those cells "
            'and pass `unknown_answers="wrong"`.'
        )
        return Check(name, "failed", detail)

    def _answers(self) -> list[Factor]:
        """Each column, and whether each two agree, since disagreements are often the cases that get looked into."""
        factors = []
        for column, codes in self.given.items():
            factors.append(Factor(codes, [f"{column!r} is {each!r}" for each in self.names]))
        for first, second in combinations(self.given, 2):
            both = f"{first!r} and {second!r}"
            factors.append(_agreement(self.given[first], self.given[second], f"{both} differ", f"{both} agree"))
        return factors

    @property
    def _clusters(self) -> list[np.ndarray]:
        return [codes for codes in (self.people, self.items) if codes is not None]

    @property
    def _shared_items(self) -> str:
        return " If rows share items, name those with `id`." if self.items is None else ""


def _agreement(first: np.ndarray, second: np.ndarray, differ: str, agree: str) -> Factor:
    return Factor(np.where((first < 0) | (second < 0), -1, first == second), [differ, agree])


def _is_exact(link: Link) -> bool:
    """Whether the label is as good as never known on one side, or is missing often there and never on the other."""
    less_known, more_known = sorted([1 - link.inside, 1 - link.outside])
    return less_known <= _NEXT_TO_NONE * more_known or (link.inside >= _SOME and link.outside == 0)
