"""Couplings: how noise picks a state, and so which state the same unit takes under other probabilities.

Throughout, `chances` has one row per unit and one column per state, and a code is a column number.
"""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from scm.coupling_names import correlation_of
from scm.mechanisms.hashing import Bits, parent_key, scramble, unscramble
from scm.noise import Gumbel, Noise, Uniform

Parents = Mapping[str, np.ndarray]

_ROUNDING = 1e-15


class Seen(NamedTuple):
    """What a node did in one world."""

    chances: np.ndarray
    codes: np.ndarray
    parents: Parents


class Coupling(ABC):
    @abstractmethod
    def noise(self, states: int) -> Noise:
        """The noise of a node with this many states."""

    @abstractmethod
    def choose(self, chances: np.ndarray, u: np.ndarray, parents: Parents) -> np.ndarray:
        """Each unit's code."""

    @abstractmethod
    def abduct(self, chances: np.ndarray, codes: np.ndarray, u: np.ndarray, parents: Parents) -> np.ndarray:
        """A draw `u` of the noise, turned into a draw of the noise given that `codes` were chosen."""

    @abstractmethod
    def transition(self, before: np.ndarray, after: np.ndarray, parents: tuple[Parents, Parents]) -> np.ndarray:
        """For each row, P(code j under the chances `after` | code i under `before`), at [row, i, j]."""

    def later(self, seen: Sequence[Seen], after: np.ndarray, parents: Parents) -> np.ndarray:
        """Each code's probability under the chances `after`, given several other worlds. NaN without a closed form.

        One world tells all where the new one is like it, or where all the others are.
        """
        first = seen[0]
        all_alike = np.all([self._alike(first, each.chances, each.parents) for each in seen], axis=0)
        found = np.where(all_alike[:, None], self._following(first, after, parents), np.nan)
        for each in seen:
            found = np.where(self._alike(each, after, parents)[:, None], self._following(each, after, parents), found)
        return found

    def _alike(self, seen: Seen, chances: np.ndarray, parents: Parents) -> np.ndarray:
        """Where the noise is sure to be used as it was in the world `seen`."""
        return np.asarray((seen.chances == chances).all(axis=1))

    def _following(self, seen: Seen, after: np.ndarray, parents: Parents) -> np.ndarray:
        """Each code's probability, given one other world."""
        moves = self.transition(seen.chances, after, (seen.parents, parents))
        return np.asarray(moves[np.arange(len(after)), seen.codes])


class InverseCdf(Coupling):
    """One uniform per unit, and the states side by side on the unit interval, in their order."""

    def noise(self, states: int) -> Noise:
        return Uniform()

    def choose(self, chances: np.ndarray, u: np.ndarray, parents: Parents) -> np.ndarray:
        return _locate(chances, u)

    def abduct(self, chances: np.ndarray, codes: np.ndarray, u: np.ndarray, parents: Parents) -> np.ndarray:
        rows = np.arange(len(codes))
        high = chances.cumsum(axis=1)[rows, codes]
        width = chances[rows, codes]
        just_below = np.nextafter(np.minimum(high, 1), 0)
        return np.asarray(np.clip(high - (1 - u) * width, 0, just_below))

    def transition(self, before: np.ndarray, after: np.ndarray, parents: tuple[Parents, Parents]) -> np.ndarray:
        high = before.cumsum(axis=1)
        low = high - before
        other_high = after.cumsum(axis=1)
        other_low = other_high - after
        overlap = np.minimum(high[:, :, None], other_high[:, None]) - np.maximum(low[:, :, None], other_low[:, None])
        overlap[overlap < _ROUNDING] = 0
        # A state narrower than rounding goes whole to where its middle lies, or stays itself if nothing changed.
        rows, codes = np.nonzero(~overlap.any(axis=2))
        targets = _locate(after[rows], (low + before / 2)[rows, codes])
        if before.shape == after.shape:
            targets = np.where((before == after).all(axis=1)[rows], codes, targets)
        overlap[rows, codes, targets] = 1
        return np.asarray(overlap / overlap.sum(axis=2, keepdims=True))

    def later(self, seen: Sequence[Seen], after: np.ndarray, parents: Parents) -> np.ndarray:
        lows, highs = zip(*(self._range(each, parents) for each in seen), strict=True)
        low = np.max(lows, axis=0)[:, None]
        high = np.min(highs, axis=0)[:, None]
        edges = after.cumsum(axis=1)
        overlap = np.minimum(high, edges) - np.maximum(low, edges - after)
        overlap[overlap < _ROUNDING] = 0
        # Where the worlds leave no room, they cannot all occur, or one's state is narrower than rounding.
        overlap = np.where(overlap.any(axis=1, keepdims=True), overlap, self._following(seen[0], after, parents))
        return np.asarray(overlap / overlap.sum(axis=1, keepdims=True))

    def _range(self, seen: Seen, parents: Parents) -> tuple[np.ndarray, np.ndarray]:
        """Where the uniform lies that a unit would use with these `parents`, given what was `seen`."""
        rows = np.arange(len(seen.codes))
        high = seen.chances.cumsum(axis=1)[rows, seen.codes]
        return high - seen.chances[rows, seen.codes], high


class GumbelMax(Coupling):
    """One Gumbel draw per state; the largest log-probability plus draw wins. The order of states does not matter."""

    def noise(self, states: int) -> Noise:
        return Gumbel(shape=(states,))

    def choose(self, chances: np.ndarray, u: np.ndarray, parents: Parents) -> np.ndarray:
        with np.errstate(divide="ignore"):
            return np.asarray(np.argmax(np.log(chances) + u, axis=1))

    def abduct(self, chances: np.ndarray, codes: np.ndarray, u: np.ndarray, parents: Parents) -> np.ndarray:
        # As a race of exponential clocks: the winner's time is Exp(1), and the others forget how long they have run.
        rows = np.arange(len(codes))
        clocks = np.exp(-u)
        winning_time = clocks[rows, codes]
        clocks[rows, codes] = 0
        times = clocks + chances * winning_time[:, None]
        return np.asarray(-np.log(np.maximum(times, 1e-308)))

    def transition(self, before: np.ndarray, after: np.ndarray, parents: tuple[Parents, Parents]) -> np.ndarray:
        # With p before, q after and M(r) = sum_k max(p_k, q_k r): P(i, i) = p_i / M(p_i / q_i), and P(i, j) is
        # p_i q_j times the integral of 1 / M^2 from p_j / q_j to p_i / q_i. M is linear between those ratios.
        live = before + after > 0
        total = np.where(live, before + after, 1)
        p = np.where(live, before / total, 1)  # Each ratio as a pair, so that q may be 0.
        q = after / total
        scaled = np.maximum(before[:, None] * q[:, :, None], after[:, None] * p[:, :, None]).sum(axis=2)  # q M(p / q)
        with np.errstate(divide="ignore", over="ignore"):
            order = np.argsort(p / q, axis=1)
        sorted_p = np.take_along_axis(p, order, axis=1)
        sorted_q = np.take_along_axis(q, order, axis=1)
        m = np.take_along_axis(scaled, order, axis=1)
        pieces = (sorted_p[:, 1:] * sorted_q[:, :-1] - sorted_p[:, :-1] * sorted_q[:, 1:]) / (m[:, 1:] * m[:, :-1])
        integral = np.zeros_like(p)
        np.put_along_axis(integral, order[:, 1:], np.where(pieces < _ROUNDING, 0, pieces).cumsum(axis=1), axis=1)
        moves: np.ndarray = after[:, None] * np.maximum(integral[:, :, None] - integral[:, None], 0)
        diagonal = np.arange(before.shape[1])
        moves[:, diagonal, diagonal] = q / scaled
        return moves

    def later(self, seen: Sequence[Seen], after: np.ndarray, parents: Parents) -> np.ndarray:
        if after.shape[1] == 2:  # Two Gumbel draws differ by one logistic draw, which keeps each unit's rank.
            return InverseCdf().later(seen, after, parents)
        return super().later(seen, after, parents)


class Fresh(InverseCdf):
    """An independent uniform for each state of the parents: a unit whose parents or mechanism change is drawn anew.

    No draw is stored for each parent state. It is a hash of the unit's noise and the parents' values.
    """

    def noise(self, states: int) -> Noise:
        return Bits()

    def choose(self, chances: np.ndarray, u: np.ndarray, parents: Parents) -> np.ndarray:
        return _locate(chances, _uniform(scramble(u + parent_key(parents, len(u)))))

    def abduct(self, chances: np.ndarray, codes: np.ndarray, u: np.ndarray, parents: Parents) -> np.ndarray:
        wanted = (super().abduct(chances, codes, _uniform(u), parents) * 2.0**53).astype(np.uint64)
        bits = (wanted << np.uint64(11)) | (u & np.uint64(2047))
        return np.asarray(unscramble(bits) - parent_key(parents, len(u)))

    def transition(self, before: np.ndarray, after: np.ndarray, parents: tuple[Parents, Parents]) -> np.ndarray:
        unchanged = _unchanged(*parents, len(before))
        return np.where(unchanged[:, None, None], super().transition(before, after, parents), after[:, None])

    def _range(self, seen: Seen, parents: Parents) -> tuple[np.ndarray, np.ndarray]:
        low, high = super()._range(seen, parents)
        unchanged = _unchanged(seen.parents, parents, len(low))
        return np.where(unchanged, low, 0), np.where(unchanged, high, 1)


class Correlated(InverseCdf):
    """As `InverseCdf`, with the uniform that `scm.correlation` gives a unit whose parents or mechanism change."""

    def __init__(self, correlation: float) -> None:
        self.correlation = correlation

    def transition(self, before: np.ndarray, after: np.ndarray, parents: tuple[Parents, Parents]) -> np.ndarray:
        corners = _both_below(_edges(before)[:, :, None], _edges(after)[:, None], self.correlation)
        joint = np.diff(np.diff(corners, axis=1), axis=2)
        joint[(joint < _ROUNDING) | (after == 0)[:, None]] = 0
        joint = np.where(joint.any(axis=2, keepdims=True), joint, self._from_middles(before, after))
        moves = joint / joint.sum(axis=2, keepdims=True)
        unchanged = _unchanged(*parents, len(before))
        return np.where(unchanged[:, None, None], super().transition(before, after, parents), moves)

    def later(self, seen: Sequence[Seen], after: np.ndarray, parents: Parents) -> np.ndarray:
        return Coupling.later(self, seen, after, parents)

    def _alike(self, seen: Seen, chances: np.ndarray, parents: Parents) -> np.ndarray:
        return _unchanged(seen.parents, parents, len(chances))

    def _from_middles(self, before: np.ndarray, after: np.ndarray) -> np.ndarray:
        """The moves of a state that is narrower than rounding, which are those of the score at its middle."""
        from scipy.special import ndtr, ndtri

        below = before.cumsum(axis=1) - before / 2
        above = before[:, ::-1].cumsum(axis=1)[:, ::-1] - before / 2
        middles = np.where(below < above, 1, -1) * ndtri(np.clip(np.minimum(below, above), 1e-300, 0.5))
        spread = max(math.sqrt(1 - self.correlation**2), 1e-12)
        gaps = ndtri(_edges(after))[:, None] - self.correlation * middles[:, :, None]
        return np.asarray(np.diff(ndtr(gaps / spread), axis=2))


def _edges(chances: np.ndarray) -> np.ndarray:
    """Where each state starts on the unit interval, and then 1."""
    totals = np.pad(chances.cumsum(axis=1), ((0, 0), (1, 0)))
    return np.asarray(totals / totals[:, -1:])


COUPLINGS: dict[str, Coupling] = {"inverse_cdf": InverseCdf(), "gumbel_max": GumbelMax(), "fresh": Fresh()}
"""The couplings under which a finite node picks its state from the same noise in every world."""


def rule_of(coupling: str | float) -> Coupling:
    """The rule behind a canonical coupling."""
    if isinstance(coupling, str) and coupling in COUPLINGS:
        return COUPLINGS[coupling]
    return Correlated(correlation_of(coupling))


def _unchanged(first: Parents, second: Parents, n: int) -> np.ndarray:
    return np.asarray(parent_key(first, n) == parent_key(second, n))


def _both_below(first: np.ndarray, second: np.ndarray, correlation: float) -> np.ndarray:
    """The chance that two uniforms, whose normal scores have this correlation, are below these shares (Owen, 1956)."""
    from scipy.special import ndtr, ndtri, owens_t

    if correlation == -1:
        return np.asarray(np.maximum(first + second - 1, 0))
    scores = [np.clip(ndtri(np.clip(each, 0, 1)), -38, 38) for each in (first, second)]
    h, k = (np.where(each == 0, 1e-100, each) for each in scores)
    spread = math.sqrt(1 - correlation**2)
    wedges = owens_t(h, (k - correlation * h) / (h * spread)) + owens_t(k, (h - correlation * k) / (k * spread))
    return np.asarray((ndtr(h) + ndtr(k)) / 2 - wedges - (h * k < 0) / 2)


def _locate(chances: np.ndarray, u: np.ndarray) -> np.ndarray:
    edges = chances.cumsum(axis=1)
    inside = np.minimum(u, np.nextafter(edges[:, -1], 0))
    return np.asarray(np.argmax(edges > inside[:, None], axis=1))


def _uniform(bits: np.ndarray) -> np.ndarray:
    return np.asarray((bits >> np.uint64(11)) * 2.0**-53)
