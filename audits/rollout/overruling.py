"""Where people may overrule the model: the two kinds of error, and which arrangement costs least.

Stepping in hides what would have happened. Yet with the same people in both arms, the changes in both errors are
identified, and those of the model alone are bounded (Ben-Michael, Greiner, Huang, Imai, Jiang and Shin).
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from audits.inference.means import shared_level
from audits.rollout.comparison import Comparison
from audits.rollout.imputation import reciprocal
from scm.estimate import Estimate, normal_quantile

COSTS = np.unique([float(f"{cost:.2g}") for cost in np.geomspace(0.001, 1000, 3000)])
"""The costs of a missed case, in needless interventions, that are tried: those with two digits from 0.001 to 1,000."""
PERSON, AIDED, MODEL = "person alone", "person with the model", "model alone"


@dataclass(frozen=True, eq=False)
class Fates:
    """For each row, whether the person was left alone and fared badly, and whether left alone and fared well."""

    missed: np.ndarray
    spared: np.ndarray

    @classmethod
    def of(cls, bad: np.ndarray, stepped_in: np.ndarray, groupings: Iterable[np.ndarray], weights: np.ndarray) -> Fates:
        """Among those left alone, the known outcomes of a group stand for its missing ones.

        The `groupings` run from fine to coarse, and each row takes the first in which its group has a known outcome.
        """
        alone = ~stepped_in
        known = alone & ~np.isnan(bad)
        seen = np.where(known, bad, 0)
        filled = seen.copy()
        waiting = alone
        for codes in groupings if (known != alone).any() else ():
            per_known = reciprocal(np.bincount(codes, weights * known))[codes]
            rate = np.bincount(codes, weights * seen)[codes] * per_known
            stands_for = np.bincount(codes, weights * alone)[codes] * per_known
            filled = np.where(waiting, rate + known * (seen - rate) * stands_for, filled)
            waiting = waiting & (per_known == 0)
        return cls(alone * filled, alone * (1 - filled))


@dataclass(frozen=True)
class Bounds:
    """What the data allow, from `low` to `high`, and the wider `interval` that also allows for chance."""

    low: float
    high: float
    interval: tuple[float, float]

    def to_dict(self) -> dict[str, object]:
        """As it stands in JSON."""
        return {"low": self.low, "high": self.high, "interval": {"low": self.interval[0], "high": self.interval[1]}}


@dataclass(frozen=True)
class AdviceAlone:
    """Bounds on the shares who are `missed`, and whose intervention is `needless`: the model's less the person's."""

    missed: Bounds
    needless: Bounds

    def to_dict(self) -> dict[str, object]:
        """As it stands in JSON."""
        return {"missed": self.missed.to_dict(), "needless": self.needless.to_dict()}


@dataclass(frozen=True)
class Errors:
    """What one arrangement adds to another's missed cases and needless interventions, and their correlation."""

    missed: Estimate
    needless: Estimate
    correlation: float

    @classmethod
    def of(cls, comparison: Comparison, values: Sequence[np.ndarray], changes: Sequence[Estimate]) -> Errors:
        """From the rows' values for both errors, and the changes in them."""
        first, second = (each.standard_error for each in changes)
        both = comparison.measure(values[0] + values[1]).error
        correlation = (both**2 - first**2 - second**2) / (2 * first * second)
        return cls(changes[0], changes[1], float(np.clip(np.nan_to_num(correlation), -1, 1)))

    @classmethod
    def of_rates(cls, comparison: Comparison, missed: np.ndarray, needless: np.ndarray, level: float) -> Errors:
        """What showing the model adds, from each row's share in both errors."""
        values = (missed, needless)
        return cls.of(comparison, values, [comparison.change(each, level, is_rate=True) for each in values])

    def loss(self, costs: np.ndarray) -> np.ndarray:
        """The added loss if a missed case costs so many needless interventions: its estimate, low end and high end."""
        missed, needless = self.missed, self.needless
        value = costs * missed.value + needless.value

        def margin(first: np.ndarray, second: float) -> np.ndarray:
            return np.asarray(np.sqrt(np.maximum(first**2 + second**2 + 2 * self.correlation * first * second, 0)))

        below = margin(costs * (missed.value - missed.low), needless.value - needless.low)
        above = margin(costs * (missed.high - missed.value), needless.high - needless.value)
        return np.array([value, value - below, value + above])


@dataclass(frozen=True)
class ModelAlone:
    """The model's errors less those of the person in one arm. Each arm gives a floor under them, and a ceiling."""

    floors: tuple[Errors, ...]
    ceilings: tuple[Errors, ...]

    @classmethod
    def of(cls, comparison: Comparison, fates: Fates, advice: np.ndarray, level: float, *, aided: bool) -> ModelAlone:
        """Against the person with the model if `aided`, and else against the person alone."""
        deployed = comparison.study.deployed
        level = shared_level(level, 2)

        def mean_of(values: np.ndarray, arm: bool) -> np.ndarray:
            """Values whose effect is their mean with the model, or their mean without it."""
            return np.asarray(values * deployed if arm else -values * ~deployed)

        released = mean_of(1 - advice, False)
        # The model misses at least those seen to fare badly when both it and the person let them be, and at most all
        # whom it lets be, less those seen to fare well.
        least = [mean_of(fates.missed * (1 - advice), arm) for arm in (False, True)]
        most = [released - mean_of(fates.spared * (1 - advice), arm) for arm in (False, True)]

        def errors(misses: np.ndarray) -> Errors:
            values = [misses - mean_of(fates.missed, aided), misses - released + mean_of(fates.spared, aided)]
            return Errors.of(comparison, values, [_with_room(comparison, each, level) for each in values])

        return cls(tuple(map(errors, least)), tuple(map(errors, most)))

    @property
    def bounds(self) -> AdviceAlone:
        """The highest floor and the lowest ceiling of each error."""
        return AdviceAlone(self._bounds("missed"), self._bounds("needless"))

    def loss(self, costs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The least and the most added loss, each as estimated and allowing for chance."""
        least = np.max([each.loss(costs)[[0, 1]] for each in self.floors], axis=0)
        return least, np.min([each.loss(costs)[[0, 2]] for each in self.ceilings], axis=0)

    def _bounds(self, error: str) -> Bounds:
        floors, ceilings = ([getattr(each, error) for each in ends] for ends in (self.floors, self.ceilings))
        # Chance can put a floor above a ceiling.
        low, high = sorted([max(each.value for each in floors), min(each.value for each in ceilings)])
        interval = (min(low, max(each.low for each in floors)), max(high, min(each.high for each in ceilings)))
        return Bounds(low, high, interval)

    @property
    def is_contradicted(self) -> bool:
        """Whether a floor is above a ceiling by more than chance explains."""
        return max(each.missed.low for each in self.floors) > min(each.missed.high for each in self.ceilings)


def _with_room(comparison: Comparison, values: np.ndarray, level: float) -> Estimate:
    """The effect, with at least the room that a share has when nobody was seen in it."""
    change = comparison.measure(values).at(level)
    room = normal_quantile(level) ** 2 * float(np.vdot(comparison.weights**2, comparison.cells.inverse))
    return replace(change, low=min(change.low, change.value - room), high=max(change.high, change.value + room))


def best_by_cost(shown: Errors, alone: Sequence[ModelAlone]) -> pd.DataFrame:
    """For each range of costs, the arrangements that no other beats: as `estimated`, and allowing for chance.

    `alone` is empty, or has the model against the person alone and then against the person with the model.
    """
    value, low, high = shown.loss(COSTS)
    pairs = [(AIDED, PERSON, np.array([value, low]), np.array([value, high]))]
    pairs += [(MODEL, other, *each.loss(COSTS)) for other, each in zip((PERSON, AIDED), alone, strict=False)]
    names = [PERSON, AIDED, MODEL][: 3 if alone else 2]
    beaten = np.zeros((len(names), 2, len(COSTS)), bool)
    for one, other, least, most in pairs:
        beaten[names.index(one)] |= (least > 0) & (most > 0)
        beaten[names.index(other)] |= (least < 0) & (most < 0)
    beaten &= ~beaten.all(axis=0)
    firsts = np.flatnonzero(np.append(True, (beaten[..., 1:] != beaten[..., :-1]).any(axis=(0, 1))))
    records = []
    for first, end in zip(firsts, [*firsts[1:], len(COSTS)], strict=True):
        estimated, possible = (
            [name for name, out in zip(names, beaten[:, kind, first], strict=True) if not out] for kind in (0, 1)
        )
        best = possible[0] if len(possible) == 1 else None
        records.append((COSTS[first], COSTS[end - 1], best, possible, estimated))
    return pd.DataFrame(records, columns=["low", "high", "best", "could_be_best", "best_as_estimated"], dtype=object)
