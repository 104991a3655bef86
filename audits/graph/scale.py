"""Which outcomes are better and by how much, and the questions that follow from that."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from audits.graph.columns import Variable
from audits.graph.levels import numbers_of
from scm.bounds.question import Mean, Question, Regime
from scm.bounds.ranges import Bounds, Floats
from scm.errors import InputError, check_choice

QUANTITIES = ("harm", "benefit", "effect")
"""What is bounded for every outcome."""

AMOUNTS = ("expected_harm", "expected_benefit")
"""What is also bounded for an ordered one."""


@dataclass(frozen=True, eq=False)
class Scale:
    """For each value of the outcome, its place in `ranks`, where higher is better, and what it is `counted` as.

    The solver's tolerances and its limits are those of a share, so `counted` runs from 0 to 1 whatever the outcome's
    units. That stands for a `span` of so many units, or of so many steps if the levels `are_words`.
    """

    ranks: Floats
    counted: Floats
    higher_is: str | None = None
    span: float = 1.0
    are_words: bool = False

    @property
    def is_ordered(self) -> bool:
        return self.higher_is is not None

    @property
    def quantities(self) -> tuple[str, ...]:
        return QUANTITIES + AMOUNTS if self.is_ordered else QUANTITIES

    @property
    def payoffs(self) -> dict[str, Floats]:
        """What a person adds to each quantity, by their outcome before and their outcome after."""
        falls = np.greater.outer(self.ranks, self.ranks).astype(float)
        change = self.counted - self.counted[:, None]
        loss = falls * np.abs(change)
        every = {"harm": falls, "benefit": falls.T, "effect": change, "expected_harm": loss, "expected_benefit": loss.T}
        return {name: every[name] for name in self.quantities}

    def questions(self, outcome: str, before: Regime, after: Regime, group: Mean | None) -> dict[str, Question]:
        """Each of the `quantities`, for the solver."""
        payoffs = self.payoffs
        old = (before, outcome)
        new = (after, outcome)
        found = {
            "harm": Question((Mean((old, new), payoffs["harm"]),), group),
            "benefit": Question((Mean((new, old), payoffs["harm"]),), group),
            "effect": Question((Mean((new,), self.counted), Mean((old,), -self.counted)), group, (-1.0, 1.0)),
        }
        if self.is_ordered:
            found["expected_harm"] = Question((Mean((old, new), payoffs["expected_harm"]),), group)
            found["expected_benefit"] = Question((Mean((new, old), payoffs["expected_harm"]),), group)
        return found

    def in_units(self, name: str, bounds: Bounds) -> Bounds:
        """The solver's bounds on a quantity, in the outcome's own units unless it is a share."""
        if not self.is_ordered or name in ("harm", "benefit"):
            return bounds
        return Bounds(*(float(f"{end * self.span:.12g}") for end in bounds))


def check_direction(good_outcome: object, higher_is: str | None) -> None:
    if (good_outcome is None) == (higher_is is None):
        raise InputError(
            "Give exactly one of `good_outcome`, for an outcome that is good or bad, and `higher_is`, for one whose "
            "values have an order."
        )
    if higher_is is not None:
        check_choice("higher_is", higher_is, ("better", "worse"))


def read_scale(outcome: Variable, good_outcome: object, higher_is: str | None) -> Scale:
    if higher_is is None:
        return _good_or_bad(outcome, good_outcome)
    places = np.arange(len(outcome.values), dtype=float)
    numbers = numbers_of(outcome)
    amounts = places if numbers is None else numbers - numbers[0]
    ranks = places if higher_is == "better" else -places
    return Scale(ranks, amounts / amounts[-1], higher_is, float(amounts[-1]), numbers is None)


def _good_or_bad(outcome: Variable, good_outcome: object) -> Scale:
    good = np.zeros(len(outcome.values))
    good[outcome.places(good_outcome, "good_outcome")] = 1
    if good.all():
        raise InputError(f"`good_outcome` names every value of {outcome.name!r}, so nobody could be harmed.")
    return Scale(good, np.array([0.0, 1.0]) if outcome.counts_ones(good_outcome) else good)
