"""The inputs of one discrete case, and the exact figures that follow from them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import Literal

from scm.opm.exact.rational import sign
from scm.result import Record

Column = Sequence[Fraction]
ByGroup = tuple[Fraction, ...]
Verdict = Literal["harmful", "beneficial", "unchanged"]
VERDICTS: dict[int, Verdict] = {-1: "harmful", 0: "unchanged", 1: "beneficial"}


@dataclass(frozen=True)
class IndividualHarm(Record):
    """The share of all people who have the bad outcome after deployment and would have had the good one without it.

    Groups' risks do not fix this share: it depends on how one person's two potential outcomes are coupled.

    Attributes:
        lower: The least that it can be, which is its value under the monotone coupling.
        independent: Its value if a person's two potential outcomes are independent within their group.
        upper: The most that it can be, which is its value under the opposed coupling.

    Example:
        >>> from scm.opm import analyse_case
        >>> case = analyse_case(
        ...     p_x=[0.5, 0.5], untreated=[0.8, 0.2], treated=[0.8, 0.5], historic="everyone", threshold=0.6,
        ...     good_outcome=1,
        ... )
        >>> float(case.individual_harm.lower), float(case.individual_harm.upper)
        (0.15, 0.25)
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


@dataclass(frozen=True, repr=False, eq=False)
class CaseFigures:
    """All that the rules and the records need to know of a case."""

    p_x: ByGroup
    untreated: ByGroup
    treated: ByGroup
    historic: ByGroup
    score: ByGroup
    threshold: Fraction
    good_outcome: int
    treat: str
    adherence: Fraction

    @cached_property
    def groups(self) -> tuple[int, ...]:
        """The groups that have people in them."""
        return tuple(group for group, share in enumerate(self.p_x) if share)

    @cached_property
    def recommended(self) -> tuple[bool, ...]:
        """Whether the model's policy treats each group (Definition 2.1)."""
        return tuple((score > self.threshold) == (self.treat == "above") for score in self.score)

    @cached_property
    def deployed(self) -> ByGroup:
        """The share of each group that is treated after deployment."""
        pairs = zip(self.historic, self.recommended, strict=True)
        return tuple(old + self.adherence * (new - old) for old, new in pairs)

    @cached_property
    def risk_before(self) -> ByGroup:
        """Each group's P(Y = 1) under the historic policy."""
        return risks(self.untreated, self.treated, self.historic)

    @cached_property
    def risk_after(self) -> ByGroup:
        """Each group's P(Y = 1) after deployment."""
        return risks(self.untreated, self.treated, self.deployed)

    @cached_property
    def outcome_before(self) -> Fraction:
        """P(Y = 1) over everyone under the historic policy."""
        return mean(self.p_x, self.risk_before)

    @cached_property
    def outcome_after(self) -> Fraction:
        """P(Y = 1) over everyone after deployment."""
        return mean(self.p_x, self.risk_after)

    @property
    def benefit(self) -> Fraction:
        """The change in the share of people who have the good outcome."""
        return (self.outcome_after - self.outcome_before) * (1 if self.good_outcome else -1)

    @cached_property
    def auc_before(self) -> Fraction | None:
        """The score's AUC for Y = 1 under the historic policy. None when the outcome is constant."""
        return auc(self.p_x, self.score, self.risk_before)

    @cached_property
    def auc_after(self) -> Fraction | None:
        """The score's AUC for Y = 1 after deployment. None when the outcome is constant."""
        return auc(self.p_x, self.score, self.risk_after)

    @property
    def auc_change(self) -> Fraction | None:
        """After minus before. None when either AUC does not exist."""
        if self.auc_before is None or self.auc_after is None:
            return None
        return self.auc_after - self.auc_before

    @property
    def self_fulfilling(self) -> bool | None:
        """Whether AUC stays or rises (Definition 2.2). None when either AUC does not exist."""
        change = self.auc_change
        return None if change is None else change >= 0

    @cached_property
    def calibration_error_before(self) -> Fraction:
        """The mean of |E[Y | score] - score| under the historic policy: 0 is calibrated (Definition 3.7)."""
        return calibration_error(self.p_x, self.score, self.risk_before)

    @cached_property
    def calibration_error_after(self) -> Fraction:
        """The mean of |E[Y | score] - score| after deployment."""
        return calibration_error(self.p_x, self.score, self.risk_after)

    @cached_property
    def harmed_groups(self) -> tuple[int, ...]:
        """The groups whose mean outcome gets worse (Definition 2.3). An empty group is never harmed."""
        return self._groups_whose_risk_moves(-1 if self.good_outcome else 1)

    @cached_property
    def helped_groups(self) -> tuple[int, ...]:
        """The groups whose mean outcome gets better."""
        return self._groups_whose_risk_moves(1 if self.good_outcome else -1)

    def _groups_whose_risk_moves(self, way: int) -> tuple[int, ...]:
        return tuple(group for group in self.groups if sign(self.risk_after[group] - self.risk_before[group]) == way)

    @property
    def verdict(self) -> Verdict:
        """Harmful if any group is harmed, even when others gain more; else beneficial if any is helped."""
        if self.harmed_groups:
            return "harmful"
        return "beneficial" if self.helped_groups else "unchanged"

    @property
    def on_average(self) -> Verdict:
        """The verdict on the mean outcome over everyone."""
        return VERDICTS[sign(self.benefit)]

    @cached_property
    def individual_harm(self) -> IndividualHarm:
        """Bounds on the share of people harmed. It can be positive when no group is harmed."""
        moved = [new - old for old, new in zip(self.historic, self.deployed, strict=True)]
        return individual_harm(self.p_x, self._good(self.untreated), self._good(self.treated), moved)

    def _good(self, chances: ByGroup) -> ByGroup:
        return chances if self.good_outcome else tuple(1 - chance for chance in chances)


def risks(untreated: ByGroup, treated: ByGroup, policy: ByGroup) -> ByGroup:
    """Each group's P(Y = 1) when the share `policy` of it is treated."""
    return tuple(low + share * (high - low) for low, high, share in zip(untreated, treated, policy, strict=True))
