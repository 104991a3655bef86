"""Bets that the policy makes outcomes worse, and the interval for its effect that holds at every look.

A bettor with the stake s gains log(1 + s x) on a comparison whose gap is x. That, less s times the gap's expectation,
is a fair bet whatever the outcomes are, so its wealth ever reaches 1 / p with a chance of at most p (Ville).

A number has no limits, so there the gain is s x - s² (x² + 2 v) / 6, where v is the gap's variance (Delyon). That is
known exactly if the policy changes nobody's outcome. Where the policy changes the spread, x² estimates it in large
samples. The bet is made with each, and the one that wins less counts.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from audits.deployment.hold_out.comparisons import Comparisons
from scm.estimate import normal_quantile

FALSE_ALARMS = 0.05
LIKELY = 0.8
"""The chance of an alarm at which a harm counts as one that could have been seen."""

_STAKES = 0.9 * 0.5 ** np.arange(11)
_PARTS = 1 / (2 + np.arange(11))
_LOG_SHARES = np.log(_PARTS / _PARTS.sum())
"""How the wealth is shared between the stakes. Small stakes pay only in long runs, where their share matters least."""
_NEWTON_STEPS = 12


@dataclass(frozen=True, eq=False)
class Bets:
    """The bets on `losses`, the outcomes turned so that higher is worse. They are 0 and 1 apart unless `numeric`."""

    comparisons: Comparisons
    losses: np.ndarray
    numeric: bool

    @cached_property
    def gaps(self) -> np.ndarray:
        """How much worse those under the policy fared in each comparison, times its weight."""
        return self.comparisons.gaps(self.losses)

    @cached_property
    def variances(self) -> np.ndarray:
        return self.comparisons.variances(self.losses)

    @cached_property
    def stakes(self) -> np.ndarray:
        """A number's unit is its spread in the first block in which it varies. There are no stakes before that."""
        if not self.numeric:
            return _STAKES
        variances = self.comparisons.by_block(self.variances)
        if not variances.any():
            return np.empty(0)
        first = np.flatnonzero(variances)[0]
        weight = self.comparisons.by_block(self.comparisons.weights)[first]
        return np.asarray(_STAKES / np.sqrt(variances[first] / weight))

    def evidence(self, allowed: np.ndarray) -> np.ndarray:
        """After each block, the log of the wealth won against the loss `allowed` in each, over that of the alarm.

        Half of the wealth is held back for later blocks, so that harm which starts late is still noticed.
        """
        held_back = 0.5 / np.log(math.e + np.arange(len(allowed)) / 10)
        log_entering = np.log(-np.diff(held_back, prepend=1))
        wealths = []
        for gains in self._gains(self.gaps):
            growth = gains - self.stakes[:, None] * allowed
            so_far = growth.cumsum(axis=1)
            entered = np.logaddexp.accumulate(log_entering - (so_far - growth), axis=1)
            shares = _LOG_SHARES[: len(self.stakes), None]
            wealths.append(np.logaddexp.reduce(so_far + entered + shares, axis=0))
        return np.asarray(np.min(wealths, axis=0) / -np.log(FALSE_ALARMS))

    def limits(self, looks: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Limits on the summed expectation of the gaps after each of these blocks. They hold after all at once."""
        ends = []
        for gaps in (self.gaps, -self.gaps):
            totals = [self._least_total(gains.cumsum(axis=1)[:, looks]) for gains in self._gains(gaps)]
            ends.append(np.min(totals, axis=0))
        return ends[0], -ends[1]

    def visible_total(self) -> float:
        """About how large a summed gap would probably have raised the alarm by now.

        What the bets lose to noise is taken from the normal approximation, or from these gaps if they lost more.
        """
        variance = self.variances.sum()
        to_noise = [gains.sum(axis=1) - self.stakes * self.gaps.sum() for gains in self._gains(self.gaps)]
        to_noise.append(-(self.stakes**2) * variance / 2)
        needed = -self._least_total(np.min(to_noise, axis=0)[:, None])[0]
        return float(needed + normal_quantile(2 * LIKELY - 1) * np.sqrt(variance))

    def _gains(self, gaps: np.ndarray) -> list[np.ndarray]:
        """The log of what each stake wins in each block, under each way of keeping the bet fair."""
        by_block = self.comparisons.by_block
        if not self.numeric:
            return [np.array([by_block(np.log1p(stake * gaps)) for stake in self.stakes])]
        stakes = self.stakes[:, None]
        spreads = [(gaps**2 + 2 * self.variances) / 3, gaps**2]
        return [stakes * by_block(gaps) - stakes**2 * by_block(spread) / 2 for spread in spreads]

    def _least_total(self, gains: np.ndarray) -> np.ndarray:
        """The total against which the bettors have just won enough. Each of Newton's steps stays on its safe side."""
        if not len(self.stakes):
            return np.full(gains.shape[1], -np.inf)
        stakes = self.stakes[:, None]
        surplus = gains + _LOG_SHARES[:, None] + np.log(FALSE_ALARMS / 2)
        total = np.max(surplus / stakes, axis=0)
        for _ in range(_NEWTON_STEPS):
            parts = np.exp(surplus - stakes * total)
            wealth = parts.sum(axis=0)
            total += np.log(wealth) * wealth / (stakes * parts).sum(axis=0)
        return np.asarray(total)
