"""What the two accuracies say about harm without the pairing, and tests of the assumptions that would say more."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from audits.advice.effects import Arms, Effects
from audits.advice.study import FEWEST_IN_ARM, RIGHT, WRONG, AdviceStudy, Outcomes
from audits.inference.design import Design
from audits.inference.means import share, shared_level
from scm.estimate import Estimate

LEVEL = 0.95
ASSUMPTIONS = {
    "none": "nothing",
    "none_by_advice": "nothing, split by whether the advice was right",
    "right_advice_never_harms": "right advice never harms",
    "advice_decides_direction": "right advice never harms, and wrong advice never helps",
    "one_direction": "advice only helps, or only harms",
    "independent": "the two answers are independent",
}


@dataclass(frozen=True, repr=False)
class HarmBounds:
    """What the accuracies with and without advice say of harm, under one assumption.

    Attributes:
        assumes: The assumption, in words.
        low: The least share of answers that can have been spoiled, if it is true.
        high: The greatest such share.
        interval: Both ends, widened for chance. It holds the true bounds in 95% of large studies, or more.

    Example:
        >>> from audits.advice import audit_advice
        >>> rows = {"truth": list("aabb"), "first": list("aaab"), "final": list("abbb")}
        >>> audit = audit_advice(rows, label="truth", before="first", after="final")
        >>> bounds = audit.harm_bounds
        >>> bounds.assumes, bounds.low, bounds.high
        ('nothing', 0.0, 0.25)
    """

    assumes: str
    low: float
    high: float
    interval: tuple[float, float]

    def miss(self, harm: float) -> float:
        """How far these bounds are from a known harm.

        Args:
            harm: A share of answers, such as the one that the pairing shows.

        Returns:
            0 if the bounds hold it. Otherwise how far they lie above it (positive) or below it (negative).
        """
        return round(min(max(harm, self.low), self.high) - harm, 12)

    def to_dict(self) -> dict[str, object]:
        interval = {"low": self.interval[0], "high": self.interval[1]}
        return {"low": self.low, "high": self.high, "interval": interval, "assumes": self.assumes}

    def __repr__(self) -> str:
        return f"{self.low:.4g} to {self.high:.4g} (95%: {self.interval[0]:.4g} to {self.interval[1]:.4g})"


@dataclass(frozen=True, eq=False)
class _Part:
    """The share of all rows that are in one part and right alone, or wrong with advice, as a value for each row."""

    right_alone: np.ndarray
    wrong_aided: np.ndarray
    drop: np.ndarray

    @classmethod
    def of(cls, outcomes: Outcomes, inside: np.ndarray | None = None) -> _Part:
        alone, aided = outcomes.worlds(inside)
        size = 1 if inside is None else inside
        return cls(alone, size - aided, alone - aided)


@dataclass(frozen=True, eq=False)
class _Limits:
    """Fréchet's bounds within each of some parts, summed."""

    parts: list[_Part]
    arms: Arms

    @cached_property
    def floor(self) -> Estimate:
        """In each part, harm is at least the fall in accuracy, and at least nothing."""
        return self._extreme(max, [[part.drop, None] for part in self.parts])

    @cached_property
    def ceiling(self) -> Estimate:
        """Only those who are right alone, and only those who are wrong with advice, can have been harmed."""
        return self._extreme(min, [[part.right_alone, part.wrong_aided] for part in self.parts])

    def _extreme(self, pick: Callable[[Iterable[float]], float], terms: list[list[np.ndarray | None]]) -> Estimate:
        """Each way to take one term from every part gives a mean, and the limits of all hold together."""
        ways = [[term for term in way if term is not None] for way in itertools.product(*terms)]
        level = shared_level(LEVEL, sum(1 for way in ways if way))
        means = [_mean(way, self.arms, level) for way in ways]
        value = pick(each.value for each in means)
        low = pick(each.low for each in means)
        high = pick(each.high for each in means)
        return Estimate(value, math.nan, low, high, self.arms.design.units, LEVEL)


def can_split(study: AdviceStudy) -> bool:
    """Whether the advice's being right parts the rows alike in both worlds."""
    if study.advice is None:
        return False
    if study.paired:
        return True
    parts = study.advice.masks()
    has_both_arms = all(study.outcomes.rows(rows).smaller_arm >= FEWEST_IN_ARM for rows in parts.values())
    return has_both_arms and set(parts) <= {RIGHT, WRONG}


def unpaired_bounds(study: AdviceStudy, design: Design) -> dict[str, HarmBounds]:
    """The bounds under each of `ASSUMPTIONS` that the study's columns allow."""
    outcomes = study.outcomes
    arms = Arms(design, outcomes.aided)
    whole = _Part.of(outcomes)
    pooled = _Limits([whole], arms)
    ends = {"none": (pooled.floor, pooled.ceiling)}
    if study.advice is not None and can_split(study):
        parts = {name: _Part.of(outcomes, inside) for name, inside in study.advice.masks().items()}
        split = _Limits(list(parts.values()), arms)
        ends["none_by_advice"] = (split.floor, split.ceiling)
        if set(parts) == {RIGHT, WRONG}:
            misled = _Limits([parts[WRONG]], arms)
            ends["right_advice_never_harms"] = (misled.floor, misled.ceiling)
            ends["advice_decides_direction"] = (misled.floor, misled.floor)
    ends["one_direction"] = (pooled.floor, pooled.floor)
    independent = _mean([_product(whole.right_alone, whole.wrong_aided)], arms, LEVEL)
    ends["independent"] = (independent, independent)
    return {name: _harm_bounds(name, floor, ceiling) for name, (floor, ceiling) in ends.items()}


def _product(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Values whose mean is the product of two means, and whose spread is that product's error."""
    return np.asarray((first - first.mean()) * second.mean() + second * first.mean())


def _mean(terms: list[np.ndarray], arms: Arms, level: float) -> Estimate:
    if not terms:
        return Estimate.exact(0.0)
    return arms.mean(sum(terms[1:], terms[0]), level)


def _harm_bounds(name: str, floor: Estimate, ceiling: Estimate) -> HarmBounds:
    interval = (_clipped(floor.low), _clipped(ceiling.high))
    return HarmBounds(ASSUMPTIONS[name], _clipped(floor.value), _clipped(ceiling.value), interval)


def _clipped(value: float) -> float:
    return round(min(max(value, 0.0), 1.0), 12)


@dataclass(frozen=True)
class MonotonicityTest:
    """A common assumption about advice, and whether a study contradicts it.

    Attributes:
        claim: The assumption, in words.
        refuted: Whether the rows contradict it. One answer refutes a claim about every answer. A claim about the
            average is refuted only if the whole interval of `estimate` contradicts it.
        violations: How many answers break a claim about every answer. None for a claim about the average.
        n: How many rows bear on the claim.
        estimate: The share of those rows that break it or, for a claim about the average, the change in accuracy.

    Example:
        >>> from audits.advice import audit_advice
        >>> rows = {"truth": list("aabb"), "first": list("aaab"), "final": list("abbb")}
        >>> audit = audit_advice(rows, label="truth", before="first", after="final")
        >>> test = audit.monotonicity["advice_never_harms"]
        >>> test.refuted, test.violations, test.n
        (True, 1, 4)
    """

    claim: str
    refuted: bool
    violations: int | None
    n: int
    estimate: Estimate

    def to_dict(self) -> dict[str, object]:
        return dict(vars(self))


def check_monotonicity(
    study: AdviceStudy, design: Design, overall: Effects, by_advice: dict[str, Effects]
) -> dict[str, MonotonicityTest]:
    """Every test that the study's columns allow."""
    tests = {}
    right = by_advice.get(RIGHT)
    wrong = by_advice.get(WRONG)
    if overall.harm is not None:
        tests["advice_never_harms"] = _never("Advice never harms", overall.harm, overall.n)
    if right is not None and right.harm is not None:
        tests["right_advice_never_harms"] = _never("Right advice never harms", right.harm, right.n)
    if wrong is not None and wrong.benefit is not None:
        tests["wrong_advice_never_helps"] = _never("Wrong advice never helps", wrong.benefit, wrong.n)
    if study.moved_elsewhere is not None:
        moved = share(study.moved_elsewhere, design)
        tests["changes_follow_advice"] = _never("An answer changes only to the advice", moved, overall.n)
    if right is not None and not np.isnan(right.accuracy_change.value):
        change = right.accuracy_change
        claim = "Right advice does not lower accuracy"
        tests["right_advice_on_average"] = MonotonicityTest(claim, change.high < 0, None, right.n, change)
    if wrong is not None and not np.isnan(wrong.accuracy_change.value):
        change = wrong.accuracy_change
        claim = "Wrong advice does not raise accuracy"
        tests["wrong_advice_on_average"] = MonotonicityTest(claim, change.low > 0, None, wrong.n, change)
    return tests


def _never(claim: str, rate: Estimate, n: int) -> MonotonicityTest:
    violations = round(rate.value * n)
    return MonotonicityTest(claim, violations > 0, violations, n, rate)
