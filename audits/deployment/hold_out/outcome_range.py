"""The limits of an outcome that is a number. Without limits no test of a mean can hold: a rare extreme may undo it."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property
from numbers import Real

import numpy as np

from audits.checks import Check
from audits.deployment.hold_out.comparisons import BLOCK
from audits.deployment.hold_out.rows import People
from audits.deployment.rules import TreatmentRule
from scm.errors import InputError
from scm.report.numbers import significant

_MOST_WIDENING = 10


def read_range(rule: TreatmentRule, given: tuple[float, float] | None, *, numeric: bool) -> tuple[float, float]:
    """The lowest and the highest outcome: as given, or else as the audit saw them."""
    if not numeric:
        if given is not None:
            raise InputError(
                "`outcome_range` is for an outcome that is a number, and this one is binary. Leave it out."
            )
        return 0.0, 1.0
    if given is None:
        if rule.audited is None or rule.audited.outcome_range is None:
            raise InputError(
                "This policy does not record how low and how high the outcome can be, and no alarm about a mean can "
                "hold without that. Give both limits with `outcome_range`, or audit and save the policy again."
            )
        return rule.audited.outcome_range
    ends = list(given) if np.iterable(given) else []
    if len(ends) != 2 or not all(isinstance(end, Real) and math.isfinite(end) for end in ends) or ends[0] >= ends[1]:
        raise InputError(f"`outcome_range` must be two finite numbers, the lower one first, not {given!r}.")
    return float(ends[0]), float(ends[1])


@dataclass(frozen=True, eq=False)
class Limits:
    """Each block's limits: those at the `start`, widened by the outcomes of all the `people` before the block."""

    people: People
    start: tuple[float, float]

    @cached_property
    def ends(self) -> tuple[np.ndarray, np.ndarray]:
        """The lower and the upper limit of each block."""
        firsts = np.flatnonzero(self.people.changed)[::BLOCK][: len(self.people.block_ends)]
        low = np.fmin.accumulate(np.append(self.start[0], self.people.outcome))
        high = np.fmax.accumulate(np.append(self.start[1], self.people.outcome))
        return low[firsts], high[firsts]

    @property
    def widths(self) -> np.ndarray:
        low, high = self.ends
        return np.asarray(high - low)

    @cached_property
    def widest(self) -> tuple[float, float]:
        """The limits that hold every outcome so far."""
        outcome = self.people.outcome
        return min(self.start[0], float(np.nanmin(outcome))), max(self.start[1], float(np.nanmax(outcome)))

    @cached_property
    def outcomes(self) -> np.ndarray:
        """The outcomes in the blocks. One beyond its block's limits counts as the limit."""
        low, high = (end.repeat(BLOCK) for end in self.ends)
        return np.asarray(self.people.outcome[self.people.changed][: len(low)].clip(low, high))

    @cached_property
    def capped(self) -> np.ndarray:
        """The places of the people who were compared at a limit, and not at their own outcome."""
        rows = np.sort(self.people.comparisons.rows)
        places = np.flatnonzero(self.people.changed)[rows]
        return np.asarray(places[self.people.outcome[places] != self.outcomes[rows]])

    def describe(self) -> str:
        """What the limits were, and what the outcomes beyond them do to the promise."""
        text = f"The promise is exact for outcomes from {_span(self.start)}."
        if self.widest == self.start:
            return f"{text} All so far are within those limits."
        text += f" Some fell outside, which has widened the limits to {_span(self.widest)} for later rows."
        if not len(self.capped):
            return text
        values = self.people.outcome[self.capped]
        furthest = np.argsort(-np.abs(values - np.mean(self.start)), kind="stable")[:3]
        rows = self.people.counted[self.capped]
        named = [f"{significant(values[each])} in watched row {rows[each]:,}" for each in furthest]
        return (
            f"{text} Of those compared, {len(values):,} counted only up to the limit of the time (the furthest: "
            f"{'; '.join(named)}). The alarm and the interval are about outcomes capped in that way."
        )

    def check(self, *, answer_changes: bool) -> Check:
        """A few new extremes are to be expected. `answer_changes` if the widest limits would have given another."""
        name = "outcome limits"
        advice = "Correct any outcome that is wrong, or give limits that hold them all. `outcome_range` sets them."
        if np.ptp(self.widest) > _MOST_WIDENING * np.ptp(self.start):
            detail = (
                f"The outcomes reach from {_span(self.widest)}, far beyond the limits of {_span(self.start)}. That can "
                f"fake harm or hide it. Check their unit. {advice}"
            )
            return Check(name, "failed", detail)
        if answer_changes:
            detail = f"The answer would differ if the limits had been {_span(self.widest)} from the start. {advice}"
            return Check(name, "failed", detail)
        found = "No outcome is beyond them" if self.widest == self.start else "Those beyond them change no answer"
        return Check(name, "passed", f"The limits are {_span(self.start)}. {found}.")


def _span(ends: tuple[float, float]) -> str:
    return f"{significant(ends[0])} to {significant(ends[1])}"
