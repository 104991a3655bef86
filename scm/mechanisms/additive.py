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
    """A function of parents plus noise. An observed value reveals the noise, which makes counterfactuals exact.

    Args:
        function: Gives the value without the noise, for each unit. It does not take `u`.
        noise: A `Noise` or a scipy distribution, with the shape of one unit's value.
        parents: The nodes that the function gets, by position. None means that its arguments name them.
        latent: Whether nobody could record the node. `World.observed()` then leaves it out.

    Example:
        This unit was 1 above the curve, and would have been so at another dose.

        >>> from scm import SCM, Additive, Normal
        >>> model = SCM(dose=Normal(), level=Additive(lambda dose: dose**2, Normal()))
        >>> model.counterfactual("level", {"dose": 3}, given={"dose": 2, "level": 5}).mean()
        10.0
    """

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
    """A weighted sum of parents, plus an intercept, plus noise.

    With `Normal` noise, counterfactuals are exact even where some of these nodes are not observed.

    Args:
        coefficients: For each parent's name, the number that multiplies it.
        noise: A `Noise` or a scipy distribution.
        intercept: The value without the noise where every parent is 0.
        latent: Whether nobody could record the node. `World.observed()` then leaves it out.

    Example:
        >>> from scm import SCM, Linear, Normal
        >>> model = SCM(dose=Normal(), pressure=Linear({"dose": -5}, Normal(0, 10), intercept=140))
        >>> model.counterfactual("pressure", {"dose": 2}, given={"dose": 0, "pressure": 150}).mean()
        140.0
    """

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
