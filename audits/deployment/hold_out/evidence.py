"""Bets that the policy makes outcomes worse, and the interval for its effect that holds at every look.

A bettor with the stake s gains log(1 + s x) on a comparison whose gap is x. That, less s times the gap's expectation,
is a fair bet whatever the outcomes are, so its wealth ever reaches 1 / p with a chance of at most p (Ville).

The bettor must be unable to lose everything, so the stakes are set by how far apart a block's outcomes can be. That is
1 for a binary outcome. For a number it is fixed before the block, and may grow from one block to the next.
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
_MORE_STAKES = 0.9 * 0.5 ** np.arange(22)
"""For the interval of a number, whose limits may widen until the larger stakes are too large."""
_NEWTON_STEPS = 12


def _log_shares(stakes: np.ndarray) -> np.ndarray:
    """How the wealth is shared between the stakes. Small ones pay only in long runs, where a share matters least."""
    parts = 1 / (2 + np.arange(len(stakes)))
    return np.asarray(np.log(parts / parts.sum())[:, None])


@dataclass(frozen=True, eq=False)
class Bets:
    """The bets on `losses`, the outcomes turned so that higher is worse.

    `widths` says how far apart they can be in each block, and never falls. It is None for a binary outcome.
    """

    comparisons: Comparisons
    losses: np.ndarray
    widths: np.ndarray | None = None

    @cached_property
    def gaps(self) -> np.ndarray:
        """How much worse those under the policy fared in each comparison, times its weight."""
        return self.comparisons.gaps(self.losses)

    @cached_property
    def stakes(self) -> np.ndarray:
        """The stakes of the interval. Each stays as it is, so that later blocks weigh as much as earlier ones."""
        return _STAKES if self.widths is None else np.asarray(_MORE_STAKES / self.widths[0])

    def evidence(self, allowed: np.ndarray) -> np.ndarray:
        """After each block, the log of the wealth won against the loss `allowed` in each, over that of the alarm.

        Half of the wealth is held back for later blocks, so that harm which starts late is still noticed.
        """
        held_back = 0.5 / np.log(math.e + np.arange(len(allowed)) / 10)
        log_entering = np.log(-np.diff(held_back, prepend=1))
        stakes = _STAKES[:, None] / self._widths
        growth = self._gains(self.gaps, stakes) - stakes * allowed
        so_far = growth.cumsum(axis=1)
        entered = np.logaddexp.accumulate(log_entering - (so_far - growth), axis=1)
        wealth = np.logaddexp.reduce(so_far + entered + _log_shares(stakes), axis=0)
        return np.asarray(wealth / -np.log(FALSE_ALARMS))

    def limits(self, looks: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Limits on the summed expectation of the gaps after each of these blocks. They hold after all at once."""
        most = (self.comparisons.by_block(self.comparisons.weights) * self._widths).cumsum()[looks]
        low, high = (self._least_total(self._won(gaps)[:, looks]) for gaps in (self.gaps, -self.gaps))
        return low.clip(-most, most), -high.clip(-most, most)

    def visible_total(self) -> float:
        """About how large a summed gap would probably have raised the alarm by now.

        What the bets lose to noise is taken from the normal approximation, or from these gaps if they lost more.
        """
        variance = self.comparisons.variances(self.losses).sum()
        to_noise = np.minimum(
            self._won(self.gaps)[:, -1] - self.stakes * self.gaps.sum(), -(self.stakes**2) * variance / 2
        )
        needed = -self._least_total(to_noise[:, None])[0]
        return float(needed + normal_quantile(2 * LIKELY - 1) * np.sqrt(variance))

    @property
    def _widths(self) -> np.ndarray:
        return np.ones(self.comparisons.blocks) if self.widths is None else self.widths

    def _gains(self, gaps: np.ndarray, stakes: np.ndarray) -> np.ndarray:
        """The log of what each bettor wins in each block. `stakes` has a row for each, and a column for each block."""
        comparisons = self.comparisons
        return np.array([comparisons.by_block(np.log1p(row[comparisons.block] * gaps)) for row in stakes])

    def _won(self, gaps: np.ndarray) -> np.ndarray:
        """The log of what each fixed stake has won so far. One that the limits have outgrown gives up all it has."""
        stakes = self.stakes[:, None]
        safe = stakes * self._widths <= 1
        return np.where(safe, self._gains(gaps, stakes * safe).cumsum(axis=1), -np.inf)

    def _least_total(self, gains: np.ndarray) -> np.ndarray:
        """The total against which the bettors have just won enough. Each of Newton's steps stays on its safe side."""
        anyone = np.isfinite(gains[-1])
        stakes = self.stakes[:, None]
        surplus = np.where(anyone, gains, 0) + _log_shares(stakes) + np.log(FALSE_ALARMS / 2)
        total = np.max(surplus / stakes, axis=0)
        for _ in range(_NEWTON_STEPS):
            parts = np.exp(surplus - stakes * total)
            wealth = parts.sum(axis=0)
            total += np.log(wealth) * wealth / (stakes * parts).sum(axis=0)
        return np.where(anyone, total, -np.inf)
