"""Other distributions to draw the unknown noise from, and the weights that make up for it.

Noise is handled as standard normal scores, so the model's own distribution is the same for every question. A finite
node is not steered through its noise but through its probabilities, which reaches a rare state in any position.
"""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from scm.densities import from_scores, same_stream
from scm.noise import Noise

FULL_REACH = 37.0
"""The largest score whose tail a float can hold."""

_LEAP = 4.0
"""The standard deviation of a leap. One in fifteen passes a score of -6, which one unit in a billion has."""


@dataclass(frozen=True)
class Space:
    """What can be steered: streams of noise with the shape of one unit's draw, and finite nodes with their sizes.

    A draw with a score beyond `reach` in unbounded noise counts for nothing. That suits a model whose mechanisms
    fail far out in the tails.
    """

    noises: dict[str, tuple[Noise, tuple[int, ...]]]
    finite: dict[str, int]
    reach: np.ndarray

    @cached_property
    def columns(self) -> dict[str, slice]:
        columns = {}
        start = 0
        for name, (_, shape) in self.noises.items():
            columns[name] = slice(start, start + math.prod(shape))
            start = columns[name].stop
        return columns

    @property
    def width(self) -> int:
        return len(self.reach)

    @property
    def size(self) -> int:
        return self.width + len(self.finite)


@dataclass(frozen=True, eq=False)
class Component:
    """Scores are `mean + factor @ normal`, and a finite node's probabilities are multiplied by its `tilts`.

    With the chance `leaps`, one score takes a long leap. With the chance `level`, a finite node takes any of its
    possible states alike. These find what the rest of the component would miss.
    """

    share: float
    mean: np.ndarray
    factor: np.ndarray
    tilts: dict[str, np.ndarray] = field(default_factory=dict)
    leaps: float = 0.0
    level: float = 0.0

    def scores(self, rng: np.random.Generator, n: int) -> np.ndarray:
        scores: np.ndarray = self.mean + rng.standard_normal((n, len(self.mean))) @ self.factor.T
        if len(self.mean):
            leaping = np.flatnonzero(rng.random(n) < self.leaps)
            scores[leaping, rng.integers(len(self.mean), size=len(leaping))] += rng.normal(0, _LEAP, len(leaping))
        return scores

    def log_density(self, scores: np.ndarray) -> np.ndarray:
        """Up to the constant that all normal densities of this width share."""
        from scipy.special import logsumexp

        whitening = np.linalg.inv(self.factor)
        white = (scores - self.mean) @ whitening.T
        logs: np.ndarray = np.linalg.slogdet(whitening)[1] - np.square(white).sum(axis=1) / 2
        if not (self.leaps and len(self.mean)):
            return logs
        # A leap adds to one variance, so its density follows from the Sherman-Morrison formula.
        widening = 1 + _LEAP**2 * np.square(whitening).sum(axis=0)
        gains = np.square(_LEAP * (white @ whitening)) / widening / 2 - np.log(widening) / 2
        leaped = logsumexp(gains, axis=1) + math.log(self.leaps / len(self.mean))
        return np.asarray(logs + np.logaddexp(math.log1p(-self.leaps), leaped))

    def chances(self, name: str, chances: np.ndarray) -> np.ndarray:
        tilted = chances * self.tilts.get(name, 1.0)
        tilted /= tilted.sum(axis=1, keepdims=True)
        possible = chances > 0
        alike = possible / possible.sum(axis=1, keepdims=True)
        return np.asarray((1 - self.level) * tilted + self.level * alike)


class Guide:
    """`n` draws from a mixture of components, the same for each of `rows` observations."""

    def __init__(self, space: Space, mixture: list[Component], rng: np.random.Generator, n: int, rows: int) -> None:
        self.space = space
        self.mixture = mixture
        self.codes: dict[str, np.ndarray] = {}
        self.chances: dict[str, np.ndarray] = {}
        self._rng = rng
        self._n = n
        self._rows = rows
        shares = np.array([each.share for each in mixture])
        shares /= shares.sum()
        counts = rng.multinomial(n, shares)
        scores = np.vstack([each.scores(rng, count) for each, count in zip(mixture, counts, strict=True)])
        own = -np.square(scores).sum(axis=1) / 2
        ratios = np.array([each.log_density(scores) - own for each in mixture]) + np.log(shares)[:, None]
        ratios[:, (np.abs(scores) > space.reach).any(axis=1)] = np.inf
        self.scores = np.clip(scores, -space.reach, space.reach)
        self._sources = np.tile(np.repeat(np.arange(len(mixture)), counts), rows)
        self._ratios = np.tile(ratios, rows)

    def noise(self, name: str, noise: Noise) -> np.ndarray | None:
        """The noise of one observation's units, or None if that stream is not steered."""
        if name not in self.space.noises:
            return None
        steered, shape = self.space.noises[name]
        if not same_stream(steered, noise):
            return None
        values = from_scores(noise, self.scores[:, self.space.columns[name]].reshape(self._n, *shape))
        values.flags.writeable = False
        return values

    def choose(self, name: str, chances: np.ndarray) -> np.ndarray:
        """Each unit's code, where the model would draw it with these `chances`."""
        proposed = [each.chances(name, chances) for each in self.mixture]
        own = np.empty_like(chances)
        for source, rows in enumerate(proposed):
            own[self._sources == source] = rows[self._sources == source]
        edges = own.cumsum(axis=1)
        u = np.tile(self._rng.random(self._n), self._rows) * edges[:, -1]
        codes: np.ndarray = np.argmax(edges > u[:, None], axis=1)
        chosen = (np.arange(len(codes)), codes)
        self._ratios += np.log([rows[chosen] / chances[chosen] for rows in proposed])
        self.codes[name] = codes
        self.chances[name] = chances
        return codes

    def log_weights(self) -> np.ndarray:
        """How much likelier each draw is under the model than under the mixture."""
        return np.asarray(-np.logaddexp.reduce(self._ratios, axis=0))


def scouts(space: Space, share: float = 1.0) -> list[Component]:
    """The model's own distribution with single leaps, and a little of a distribution that is wide in every way."""
    origin = np.zeros(space.width)
    identity = np.eye(space.width)
    level = 0.5 / max(len(space.finite), 1)
    return [
        Component(0.8 * share, origin, identity, leaps=0.5, level=level),
        Component(0.2 * share, origin, 3 * identity, level=1.0),
    ]
