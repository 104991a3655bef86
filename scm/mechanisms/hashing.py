"""Endlessly many independent draws from one stored draw, by hashing it with a key."""

from __future__ import annotations

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from scm.noise import Noise
from scm.states import State, is_text, plain_values

_STEP = 0x9E3779B97F4A7C15
_ROUNDS = ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB), (31, 1))


@dataclass(frozen=True)
class Bits(Noise):
    """64 random bits."""

    def sample(self, rng: np.random.Generator, n: int) -> np.ndarray:
        return rng.integers(0, 2**64, (n, *self.shape), dtype=np.uint64)


def scramble(bits: np.ndarray) -> np.ndarray:
    """SplitMix64, over a whole array."""
    bits = bits * np.uint64(_STEP)
    for shift, factor in _ROUNDS:
        bits = (bits ^ (bits >> np.uint64(shift))) * np.uint64(factor)
    return np.asarray(bits)


def unscramble(bits: np.ndarray) -> np.ndarray:
    """The inverse of `scramble`."""
    for shift, factor in reversed(_ROUNDS):
        bits = bits * np.uint64(pow(factor, -1, 2**64))
        bits = bits ^ (bits >> np.uint64(shift)) ^ (bits >> np.uint64(2 * shift))
    return np.asarray(bits * np.uint64(pow(_STEP, -1, 2**64)))


def parent_key(parents: Mapping[str, np.ndarray], n: int) -> np.ndarray:
    """A hash of each unit's parents. It depends on their names and values, not on their order or dtype."""
    key = np.zeros(n, np.uint64)
    for name, given in parents.items():
        values = plain_values(name, given).reshape(n, -1)
        if is_text(values):
            words, codes = np.unique(values, return_inverse=True)
            bits = np.array([_hash(str(word)) for word in words], np.uint64)[codes.reshape(values.shape)]
        else:
            bits = (values.astype(float) + 0.0).view(np.uint64)  # Adding 0.0 makes -0.0 and 0.0 one value.
        salts = scramble(np.arange(values.shape[1], dtype=np.uint64) + np.uint64(_hash(name)))
        key += scramble(scramble(bits) + salts).sum(axis=1, dtype=np.uint64)
    return key


def as_positions(values: np.ndarray, states: Sequence[State]) -> np.ndarray:
    """Each name as its position among the `states`. A name that is not among them gets a number of its own."""
    places = {state: place for place, state in enumerate(states)}
    words, codes = np.unique(values, return_inverse=True)
    numbers = [places.get(word, -1 - _hash(str(word)) % 2**52) for word in words.tolist()]
    return np.array(numbers).take(codes).reshape(values.shape)


def _hash(text: str) -> int:
    return int.from_bytes(hashlib.blake2b(text.encode(), digest_size=8).digest())
