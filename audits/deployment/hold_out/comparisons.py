"""Small comparisons between people who came at about the same time, some held out and some under the policy.

Rows are cut into blocks. Given how many of a block were held out, any of its rows is as likely as another to be among
them, whatever the share and however outcomes drift. Each member of the block's smaller group is then compared with an
equal part of the larger one, dealt at random. So each comparison is a small randomised trial of its own.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

BLOCK = 20
"""The rows in a block. Comparing only within blocks gives up one part in this many of the information."""
_SEED = 0x686F6C64


@dataclass(frozen=True, eq=False)
class Comparisons:
    """Which comparison each of the `rows` is in, and whether it was held out.

    `block` is that of each comparison, of `blocks` in all. The rows after the last whole block are in none.
    """

    rows: np.ndarray
    member_of: np.ndarray
    held_out: np.ndarray
    block: np.ndarray
    blocks: int

    @classmethod
    def of(cls, held_out: np.ndarray, known: np.ndarray | None = None) -> Comparisons:
        """Rows that are not `known` keep their place, so that a late outcome changes no other block."""
        blocks = len(held_out) // BLOCK
        # The seed is fixed, so that every look deals the earlier blocks as the last look did.
        dealt = np.random.default_rng(_SEED).random((blocks, BLOCK)).argsort(axis=1)
        rows = dealt + BLOCK * np.arange(blocks)[:, None]
        usable = np.ones(rows.shape, bool) if known is None else known[rows]
        held = held_out[rows] & usable
        others = ~held_out[rows] & usable
        counts = np.minimum(held.sum(axis=1), others.sum(axis=1))[:, None]
        turn = np.where(held, held.cumsum(axis=1), others.cumsum(axis=1))
        member_of = turn % np.maximum(counts, 1) + counts.cumsum(axis=0) - counts
        used = usable & (counts > 0)
        return cls(rows[used], member_of[used], held[used], np.repeat(np.arange(blocks), counts[:, 0]), blocks)

    def __len__(self) -> int:
        return len(self.block)

    @property
    def weights(self) -> np.ndarray:
        """One over the variance of each comparison, in units of one person's variance. Each is below 1."""
        return np.asarray(1 - 1 / self._sizes)

    def gaps(self, values: np.ndarray) -> np.ndarray:
        """Each comparison's mean under the policy less its mean among those held out, times its weight."""
        return -self._sums(self._centred(values) * self.held_out)

    def variances(self, values: np.ndarray) -> np.ndarray:
        """The variance of each gap over who might have been held out, if that changes nobody's value."""
        return np.asarray(self._sums(self._centred(values) ** 2) / self._sizes)

    def by_block(self, values: np.ndarray) -> np.ndarray:
        """The sum in each block of a value for each comparison."""
        return np.bincount(self.block, values, self.blocks).astype(float)

    def p_value(self, values: np.ndarray) -> float:
        """For one look at whether the groups differ. The larger of two variances keeps rare values from misleading."""
        from scipy import special

        gaps = self.gaps(values)
        variance = max(self.variances(values).sum(), gaps @ gaps)
        return float(2 * special.ndtr(-abs(gaps.sum()) / np.sqrt(variance))) if variance else 1.0

    @property
    def _sizes(self) -> np.ndarray:
        return np.bincount(self.member_of, minlength=len(self))

    def _sums(self, values: np.ndarray) -> np.ndarray:
        return np.bincount(self.member_of, values, len(self)).astype(float)

    def _centred(self, values: np.ndarray) -> np.ndarray:
        """One member's value is taken off first, so that equal values leave exactly 0."""
        own = values[self.rows].astype(float)
        one_member = np.empty(len(self))
        one_member[self.member_of] = own
        own -= one_member[self.member_of]
        return np.asarray(own - (self._sums(own) / self._sizes)[self.member_of])
