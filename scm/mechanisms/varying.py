"""Nodes whose noise has a spread and a shape that depend on the parents. An observation still reveals the noise."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from scm.errors import ModelError
from scm.mechanisms.additive import Additive
from scm.node import Mechanism, Values
from scm.noise import Normal


class Shape(NamedTuple):
    """A distribution, as its rising `values` at some normal `scores`. Straight lines join them, and run on beyond."""

    scores: np.ndarray
    values: np.ndarray


@dataclass(frozen=True, eq=False)
class Stretch:
    """For each unit, how a normal score becomes a deviation from the centre: a scale times one of the `shapes`.

    No unit's deviations are much narrower than `narrowest`.
    """

    shapes: Sequence[Shape]
    kinds: np.ndarray
    scales: np.ndarray
    narrowest: float

    def deviation(self, scores: np.ndarray) -> np.ndarray:
        return np.asarray(self.scales * self._along(scores, inverse=False)[0])

    def score(self, deviations: np.ndarray) -> np.ndarray:
        return self._along(deviations / self.scales, inverse=True)[0]

    def log_thinning(self, scores: np.ndarray) -> np.ndarray:
        """The log of the factor by which a deviation's density is below its score's, up to a constant."""
        return np.asarray(np.log(self.scales * self._along(scores, inverse=False)[1] / self.narrowest))

    def _along(self, places: np.ndarray, *, inverse: bool) -> tuple[np.ndarray, np.ndarray]:
        """The height and the slope of each unit's shape, or of its inverse, at the unit's place."""
        heights = np.empty(len(places))
        slopes = np.empty(len(places))
        for kind, shape in enumerate(self.shapes):
            across, up = (shape.values, shape.scores) if inverse else shape
            rows = np.flatnonzero(self.kinds == kind)
            pieces = np.searchsorted(across[1:-1], places[rows])
            slopes[rows] = (np.diff(up) / np.diff(across))[pieces]
            heights[rows] = up[pieces] + slopes[rows] * (places[rows] - across[pieces])
        return heights, slopes


class Varying(Additive):
    """`function(parents)` plus a deviation, which `spread(parents)` makes from the unit's normal score `u`.

    A unit keeps its rank among those with the same parents, from one world to another.
    """

    spread: Callable[..., Stretch]

    def __init__(self, function: Mechanism, spread: Callable[..., Stretch], *, parents: Sequence[str]) -> None:
        super().__init__(function, Normal(), parents=parents)
        self.spread = spread

    def stretch(self, name: str, inputs: Values) -> Stretch:
        """How each of these units' scores becomes its deviation."""
        try:
            return self.spread(*(inputs[parent] for parent in self.parents))
        except ValueError as error:
            raise ModelError(f"Node {name!r} has no spread for these parents: {error}") from error

    def _mechanism_parts(self) -> tuple[object, ...]:
        return *super()._mechanism_parts(), self.spread

    def _call(self, name: str, inputs: Values) -> np.ndarray:
        u = inputs[self.noise_key]
        return np.asarray(self.centre(name, inputs, u.shape) + self.stretch(name, inputs).deviation(u))
