"""Couplings: how noise picks a state, and so which state the same unit takes under other probabilities.

Throughout, `chances` has one row per unit and one column per state, and a code is a column number.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from scm.errors import check_choice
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

    @abstractmethod
    def third(self, first: Seen, second: Seen, after: np.ndarray, parents: Parents) -> np.ndarray | None:
        """Each code's probability under the chances `after`, given two other worlds. None without a closed form."""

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

    def third(self, first: Seen, second: Seen, after: np.ndarray, parents: Parents) -> np.ndarray:
        lows, highs = zip(*(self._range(seen, parents) for seen in (first, second)), strict=True)
        edges = after.cumsum(axis=1)
        overlap = np.minimum(np.minimum(*highs)[:, None], edges) - np.maximum(np.maximum(*lows)[:, None], edges - after)
        overlap[overlap < _ROUNDING] = 0
        # Where the two worlds leave no room, they cannot both occur, or one's state is narrower than rounding.
        overlap = np.where(overlap.any(axis=1, keepdims=True), overlap, self._following(first, after, parents))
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

    def third(self, first: Seen, second: Seen, after: np.ndarray, parents: Parents) -> np.ndarray | None:
        if after.shape[1] == 2:  # Two Gumbel draws differ by one logistic draw, which keeps each unit's rank.
            return InverseCdf().third(first, second, after, parents)
        first_tells_all = ((first.chances == after) | (first.chances == second.chances).all(1, keepdims=True)).all(1)
        if not (first_tells_all | (second.chances == after).all(axis=1)).all():
            return None
        from_first, from_second = (self._following(seen, after, parents) for seen in (first, second))
        return np.where(first_tells_all[:, None], from_first, from_second)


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
        unchanged = parent_key(parents[0], len(before)) == parent_key(parents[1], len(before))
        return np.where(unchanged[:, None, None], super().transition(before, after, parents), after[:, None])

    def _range(self, seen: Seen, parents: Parents) -> tuple[np.ndarray, np.ndarray]:
        low, high = super()._range(seen, parents)
        unchanged = parent_key(seen.parents, len(low)) == parent_key(parents, len(low))
        return np.where(unchanged, low, 0), np.where(unchanged, high, 1)


COUPLINGS: dict[str, Coupling] = {"inverse_cdf": InverseCdf(), "gumbel_max": GumbelMax(), "fresh": Fresh()}
"""The couplings that any finite node can have."""

_OTHER_NAMES = {"monotone": "inverse_cdf", "independent": "fresh"}


def canonical_coupling(name: str) -> str:
    """The one name of a coupling: "inverse_cdf" ("monotone"), "gumbel_max", "fresh" ("independent") or "opposed".

    "opposed" runs the two potential outcomes of a binary treatment against each other, so only a node that holds
    both can offer it.
    """
    check_choice("coupling", name, [*COUPLINGS, "opposed", *_OTHER_NAMES])
    return _OTHER_NAMES.get(name, name)


def _locate(chances: np.ndarray, u: np.ndarray) -> np.ndarray:
    edges = chances.cumsum(axis=1)
    inside = np.minimum(u, np.nextafter(edges[:, -1], 0))
    return np.asarray(np.argmax(edges > inside[:, None], axis=1))


def _uniform(bits: np.ndarray) -> np.ndarray:
    return np.asarray((bits >> np.uint64(11)) * 2.0**-53)
