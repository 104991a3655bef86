"""The rows of a study of advice, and what each says about the worlds with and without it."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from audits.checks import Check
from audits.inference.dependence import Factor
from audits.inference.design import Design
from audits.inference.panel import Panel
from scm.moved import keep_former_names

FEWEST_IN_ARM = 2
RIGHT = "right"
WRONG = "wrong"
NOT_RECORDED = "not recorded"


@dataclass(frozen=True, eq=False)
class Outcomes:
    """Whether each row's answer was `right`. A paired row also has `right_before`; an unpaired one has `aided`.

    `advice_right` is known only if the advice is, and is False in a row that lacks it. `people` are codes from 0.
    """

    right: np.ndarray
    right_before: np.ndarray | None = None
    aided: np.ndarray | None = None
    advice_right: np.ndarray | None = None
    people: np.ndarray | None = None

    def rows(self, keep: np.ndarray) -> Outcomes:
        columns = (self.right_before, self.aided, self.advice_right, self.people)
        return Outcomes(self.right[keep], *(None if each is None else each[keep] for each in columns))

    @property
    def loss(self) -> np.ndarray:
        """Which rows were harmed. Without a first answer, every wrong answer may have been."""
        if self.right_before is None:
            return ~self.right
        return np.asarray(self.right_before & ~self.right)

    def most_loss(self) -> np.ndarray:
        """Values whose mean over any rows is the loss of a person who is right alone and always follows the advice.

        That is how often the advice is wrong. If it was not recorded, the mended answers show how often people
        follow at the least, and harm is scaled up by that. The fewer were mended, the more is assumed.
        """
        loss = self.loss
        if self.advice_right is not None:
            return np.asarray(loss | ~self.advice_right, float)
        if self.right_before is None or not self.right_before.any():
            return np.ones(loss.size)
        mended = np.count_nonzero(~self.right_before & self.right)
        following = (mended + 1) / (np.count_nonzero(~self.right_before) + 1)
        most = loss / (following * self.right_before.mean()) + 1 / (mended + 1)
        return np.asarray(np.maximum(most / max(most.mean(), 1), loss))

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
class ValueNames:
    """What a page needs to speak of the cells: the unaided and the aided one of the `arms`, and labels for `groups`.

    The confidence is derived if its column holds the chance of one label instead.
    """

    arms: tuple[str, str] | None = None
    groups: dict[str, str] = field(default_factory=dict)
    confidence_is_derived: bool = False


@dataclass(frozen=True, eq=False)
class AdviceStudy:
    """Checked rows. `people` and `items` are codes from 0. `moved_elsewhere` marks changes not to the advice."""

    outcomes: Outcomes
    people: np.ndarray | None
    items: np.ndarray | None
    advice: Split | None
    groups: Split | None
    confidence: np.ndarray | None
    moved_elsewhere: np.ndarray | None
    warnings: list[str]
    labels: Factor | None = None
    checks: tuple[Check, ...] = ()
    values: ValueNames = ValueNames()

    @property
    def paired(self) -> bool:
        return self.outcomes.aided is None

    @cached_property
    def can_compare_by_confidence(self) -> bool:
        """An unpaired study often records the model's confidence only where it was shown."""
        return self.confidence is not None and not np.isnan(self.confidence[~self.outcomes.arm]).any()

    @cached_property
    def panel(self) -> Panel:
        """Who gave which of the answers with advice."""
        aided = self.outcomes.arm
        items, people = (None if codes is None else codes[aided] for codes in (self.items, self.people))
        return Panel(items, people, equal="answers")

    def __len__(self) -> int:
        return self.outcomes.right.size

    def design(self) -> Design:
        """One person alone, or one item, says nothing of how they differ, so it is not taken for a cluster."""
        clusters = tuple(codes for codes in (self.people, self.items) if codes is not None and codes.any())
        return Design(len(self), clusters)


keep_former_names(__name__)
