"""The rows of a study of advice, and what each says about the worlds with and without it."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from audits.inference.design import Design

FEWEST_IN_ARM = 2
RIGHT = "right"
WRONG = "wrong"
NOT_RECORDED = "not recorded"


@dataclass(frozen=True, eq=False)
class Outcomes:
    """Whether each row's answer was `right`. A paired row also has `right_before`; an unpaired one has `aided`."""

    right: np.ndarray
    right_before: np.ndarray | None = None
    aided: np.ndarray | None = None

    def rows(self, keep: np.ndarray) -> Outcomes:
        if self.right_before is not None:
            return Outcomes(self.right[keep], right_before=self.right_before[keep])
        return Outcomes(self.right[keep], aided=self.arm[keep])

    @property
    def arm(self) -> np.ndarray:
        """Which rows have an answer with advice."""
        if self.aided is None:
            return np.ones(self.right.size, dtype=bool)
        return self.aided

    @property
    def smaller_arm(self) -> int:
        """How many rows show the world that has fewest."""
        if self.aided is None:
            return self.right.size
        aided = int(np.count_nonzero(self.aided))
        return min(aided, self.right.size - aided)

    def worlds(self, inside: np.ndarray | None = None) -> tuple[np.ndarray, np.ndarray]:
        """Two values for each row, whose means are the accuracy without advice and with it. Rows not `inside` get 0.

        An unpaired row has its arm's accuracy, plus its own departure from that, weighted for the rows that were not
        in its arm. The spread of such values is then the error of their mean.
        """
        if inside is None:
            inside = np.ones(self.right.size, dtype=bool)
        if self.right_before is not None:
            return (self.right_before & inside).view(np.int8), (self.right & inside).view(np.int8)
        return self._filled_in(~self.arm & inside, inside), self._filled_in(self.arm & inside, inside)

    def _filled_in(self, seen: np.ndarray, inside: np.ndarray) -> np.ndarray:
        accuracy = np.count_nonzero(self.right & seen) / np.count_nonzero(seen)
        weight = np.count_nonzero(inside) / np.count_nonzero(seen)
        return np.asarray(inside * accuracy + seen * (self.right - accuracy) * weight)


@dataclass(frozen=True, eq=False)
class Split:
    """Rows in parts: each row's place among the `names`."""

    codes: np.ndarray
    names: list[str]

    def masks(self) -> dict[str, np.ndarray]:
        """Which rows are in each part that has any. For many parts, `parts` is quicker."""
        masks = {name: self.codes == place for place, name in enumerate(self.names)}
        return {name: mask for name, mask in masks.items() if mask.any()}

    def parts(self) -> dict[str, np.ndarray]:
        """The row numbers of each part that has any."""
        order = np.argsort(self.codes.astype(np.int16), kind="stable")
        sizes = np.bincount(self.codes, minlength=len(self.names))
        pieces = np.split(order, sizes.cumsum()[:-1])
        return {name: rows for name, rows in zip(self.names, pieces, strict=True) if rows.size}


@dataclass(frozen=True, eq=False)
class Study:
    """Checked rows. `people` and `items` are codes from 0. `moved_elsewhere` marks changes not to the advice."""

    outcomes: Outcomes
    people: np.ndarray | None
    items: np.ndarray | None
    advice: Split | None
    groups: Split | None
    confidence: np.ndarray | None
    moved_elsewhere: np.ndarray | None
    warnings: list[str]

    @property
    def paired(self) -> bool:
        return self.outcomes.aided is None

    @cached_property
    def can_compare_by_confidence(self) -> bool:
        """An unpaired study often records the model's confidence only where it was shown."""
        return self.confidence is not None and not np.isnan(self.confidence[~self.outcomes.arm]).any()

    def __len__(self) -> int:
        return self.outcomes.right.size

    def design(self) -> Design:
        """One person alone, or one item, says nothing of how they differ, so it is not taken for a cluster."""
        clusters = tuple(codes for codes in (self.people, self.items) if codes is not None and codes.any())
        return Design(len(self), clusters)
