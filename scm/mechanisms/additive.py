"""Nodes that are a function of their parents plus noise, so that an observation reveals the noise."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from numbers import Real

import numpy as np

from scm.errors import ModelError
from scm.node import Mechanism, Node, Values
from scm.noise import Noise, as_noise
from scm.states import by_label


class Additive(Node):
    """`function(parents) + u`."""

    noise: Noise

    _hands_noise_on = False

    def __init__(
        self, function: Mechanism, noise: object, *, parents: Sequence[str] | None = None, latent: bool = False
    ) -> None:
        if not callable(function):
            raise ModelError(f"Additive needs a function of parents, not {function!r}. A root is its noise alone.")
        super().__init__(function, as_noise(noise), parents=parents, latent=latent)

    def check(self, name: str) -> None:
        if self._takes_noise():
            raise ModelError(f"Node {name!r} adds its own noise: its function cannot take `u`.")

    def centre(self, name: str, inputs: Values, shape: tuple[int, ...]) -> np.ndarray:
        """The value without the noise, which has `shape`."""
        values = self._apply(name, inputs)
        expected = shape if self.parents else shape[1:]
        if values.dtype.kind not in "biuf" or values.shape not in ((), expected):
            raise ModelError(
                f"Node {name!r} adds noise of shape {shape} to {values.dtype} of shape {values.shape}. The function "
                "must give numbers of the noise's shape; for a vector, give the noise a shape=."
            )
        return values.astype(np.int64) if values.dtype.kind in "bu" else values

    def _call(self, name: str, inputs: Values) -> np.ndarray:
        u = inputs[self.noise_key]
        return np.asarray(self.centre(name, inputs, u.shape) + u)


class Linear(Additive):
    """`intercept + sum(coefficient * parent) + u`, with `coefficients` by parent."""

    coefficients: dict[str, float]
    intercept: float
    _trial = "none"

    def __init__(
        self, coefficients: Mapping[str, float], noise: object, *, intercept: float = 0.0, latent: bool = False
    ) -> None:
        by_parent = by_label("`coefficients`", coefficients)
        if by_parent is None or not all(map(_is_finite, [*by_parent.values(), intercept])):
            raise ModelError(f"Linear needs finite numbers, in a dict by parent, not {coefficients!r}, {intercept!r}.")
        weights = {parent: float(each) for parent, each in by_parent.items()}
        super().__init__(_Sum(list(weights.values()), float(intercept)), noise, parents=list(weights), latent=latent)
        self.coefficients = weights
        self.intercept = float(intercept)

    def _mechanism_parts(self) -> tuple[object, ...]:
        return sorted(self.coefficients.items()), self.intercept

    def _call(self, name: str, inputs: Values) -> np.ndarray:
        u = inputs[self.noise_key]
        values = self.centre(name, inputs, u.shape)
        if not self.parents:
            return np.asarray(values + u)
        values += u  # The sum is a new array: spare another.
        return values


def _is_finite(number: object) -> bool:
    return isinstance(number, Real) and math.isfinite(number)


class _Sum:
    def __init__(self, weights: list[float], intercept: float) -> None:
        self.weights = weights
        self.intercept = intercept

    def __call__(self, *values: np.ndarray) -> np.ndarray | float:
        if not values:
            return self.intercept
        total: np.ndarray = np.multiply(values[0], self.weights[0], dtype=float)
        for weight, column in zip(self.weights[1:], values[1:], strict=True):
            total += weight * (column[:1] if column.strides == (0,) and total.ndim == 1 else column)
        if self.intercept:
            total += self.intercept
        return total
