"""Nodes that are a function of their parents plus noise, so that an observation reveals the noise."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from numbers import Real
from typing import Any

import numpy as np

from scm.errors import ModelError
from scm.node import NOISE_ARGUMENT, Node
from scm.noise import Noise, as_noise


class Additive(Node):
    """`function(parents) + u`."""

    noise: Noise

    def __init__(
        self, function: Callable[..., Any], noise: Any, *, parents: Sequence[str] | None = None, latent: bool = False
    ) -> None:
        if not callable(function):
            raise ModelError(f"Additive needs a function of parents, not {function!r}. A root is its noise alone.")
        super().__init__(function, parents=parents, latent=latent)
        vars(self)["noise"] = as_noise(noise)

    def check(self, name: str) -> None:
        if NOISE_ARGUMENT in self._by_position + self._by_keyword:
            raise ModelError(f"Node {name!r} adds its own noise: its function cannot take `u`.")

    def centre(self, name: str, inputs: dict[str, np.ndarray], shape: tuple[int, ...]) -> np.ndarray:
        """The value without the noise, which has `shape`."""
        values = self._apply(name, inputs)
        if values.dtype.kind not in "biuf" or values.shape not in ((), shape if self.parents else shape[1:]):
            raise ModelError(
                f"Node {name!r} adds noise of shape {shape} to {values.dtype} of shape {values.shape}. The function "
                "must give numbers of the noise's shape; for a vector, give the noise a shape=."
            )
        return values.astype(np.int64) if values.dtype.kind in "bu" else values

    def _call(self, name: str, inputs: dict[str, np.ndarray]) -> np.ndarray:
        u = inputs[NOISE_ARGUMENT]
        return self.centre(name, inputs, u.shape) + u


class Linear(Additive):
    """`intercept + sum(coefficient * parent) + u`, with `coefficients` by parent."""

    coefficients: dict[str, float]
    intercept: float

    def __init__(
        self, coefficients: Mapping[str, float], noise: Any, *, intercept: float = 0.0, latent: bool = False
    ) -> None:
        numbers = [*coefficients.values(), intercept] if isinstance(coefficients, Mapping) else [None]
        if not all(isinstance(each, Real) and math.isfinite(each) for each in numbers):
            raise ModelError(f"Linear needs finite numbers, in a dict by parent, not {coefficients!r}, {intercept!r}.")
        weights = {parent: float(each) for parent, each in coefficients.items()}
        super().__init__(_Sum(list(weights.values()), float(intercept)), noise, parents=list(weights), latent=latent)
        vars(self).update(coefficients=weights, intercept=float(intercept))

    def _call(self, name: str, inputs: dict[str, np.ndarray]) -> np.ndarray:
        u = inputs[NOISE_ARGUMENT]
        values = self.centre(name, inputs, u.shape)
        return np.add(values, u, out=values if self.parents else None)  # The sum is a new array: spare another.


class _Sum:
    def __init__(self, weights: list[float], intercept: float) -> None:
        self.weights, self.intercept = weights, intercept

    def __call__(self, *values: np.ndarray) -> np.ndarray | float:
        if not values:
            return self.intercept
        total = np.multiply(values[0], self.weights[0], dtype=float)
        for weight, column in zip(self.weights[1:], values[1:], strict=True):
            total += weight * column
        if self.intercept:
            total += self.intercept
        return total
