"""AUC, calibration and individual harm of a population of groups, in exact fractions."""

from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction

Column = Sequence[Fraction]


@dataclass(frozen=True)
class IndividualHarm:
    """The share of all people who have the bad outcome after deployment and would have had the good one without it.

    Groups' risks do not fix this share: it depends on how one person's two potential outcomes are coupled. `lower`
    is its value under the monotone coupling and `upper` under the opposed one; every coupling lies between them.
    """

    lower: Fraction
    independent: Fraction
    upper: Fraction


def mean(p_x: Column, values: Column) -> Fraction:
    """The average over people of a value that is given by group."""
    return sum((share * value for share, value in zip(p_x, values, strict=True)), Fraction(0))


def levels(p_x: Column, score: Column, risk: Column) -> list[tuple[Fraction, Fraction, Fraction]]:
    """For each score that occurs, from the lowest: the score, P(score, Y = 1) and P(score, Y = 0)."""
    pooled: dict[Fraction, tuple[Fraction, Fraction]] = {}
    for share, level, chance in zip(p_x, score, risk, strict=True):
        if share:
            ones, zeros = pooled.get(level, (Fraction(0), Fraction(0)))
            pooled[level] = ones + share * chance, zeros + share * (1 - chance)
    return [(level, *pooled[level]) for level in sorted(pooled)]


def auc(p_x: Column, score: Column, risk: Column) -> Fraction | None:
    """The chance that someone with Y = 1 outscores someone with Y = 0, ties counting half. None for a constant Y."""
    wins = zeros_below = Fraction(0)
    for _, ones, zeros in levels(p_x, score, risk):
        wins += ones * (zeros_below + zeros / 2)
        zeros_below += zeros
    return wins / (zeros_below * (1 - zeros_below)) if 0 < zeros_below < 1 else None


def calibration_error(p_x: Column, score: Column, risk: Column) -> Fraction:
    """The mean of |E[Y | score] - score|, which is 0 exactly when the score is calibrated (Definition 3.7)."""
    return sum((abs(ones - level * (ones + zeros)) for level, ones, zeros in levels(p_x, score, risk)), Fraction(0))


def individual_harm(p_x: Column, good_untreated: Column, good_treated: Column, newly_treated: Column) -> IndividualHarm:
    """Fréchet's bounds among those whose treatment changes: `newly_treated` is negative where it is withdrawn."""
    lower = independent = upper = Fraction(0)
    for share, untreated, treated, moved in zip(p_x, good_untreated, good_treated, newly_treated, strict=True):
        if moved:
            before = untreated if moved > 0 else treated
            after = treated if moved > 0 else untreated
            people = share * abs(moved)
            lower += people * max(Fraction(0), before - after)
            independent += people * before * (1 - after)
            upper += people * min(before, 1 - after)
    return IndividualHarm(lower, independent, upper)
