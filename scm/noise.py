"""Exogenous noise: the only source of chance in a model."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from scm.errors import ModelError, check_count


@dataclass(frozen=True)
class Noise(ABC):
    """A distribution of noise, with one draw of `shape` a unit.

    Within a `family`, a unit keeps its quantile whatever the parameters. Different families are independent.
    """

    shape: tuple[int, ...] = field(default=(), kw_only=True)

    def __post_init__(self) -> None:
        shape: Any = self.shape
        object.__setattr__(self, "shape", tuple(shape) if np.iterable(shape) else (shape,))
        for length in self.shape:
            check_count("The shape of noise", length)
        if not self._valid():
            raise ModelError(f"{self!r} is not a distribution: check its parameters.")

    @property
    def family(self) -> str:
        return type(self).__name__

    def _valid(self) -> bool:
        return True

    @abstractmethod
    def sample(self, rng: np.random.Generator, n: int) -> np.ndarray:
        """The noise of `n` units. A smaller `n` must give the first rows of a larger one."""

    def sample_into(self, rng: np.random.Generator, out: np.ndarray) -> None:
        """`sample`, written to `out`. The commonest noises spare the copy."""
        if type(self) is Uniform:
            _stretched(rng.random(out=out), self.low, self.high - self.low)
        elif type(self) is Normal:
            _stretched(rng.standard_normal(out=out), self.location, self.scale)
        else:
            out[...] = self.sample(rng, len(out))


def _stretched(standard: np.ndarray, location: float, scale: float) -> np.ndarray:
    if scale != 1:
        standard *= scale
    if location != 0:
        standard += location
    return standard


@dataclass(frozen=True)
class Uniform(Noise):
    """Uniform from `low` up to `high`."""

    low: float = 0.0
    high: float = 1.0

    def _valid(self) -> bool:
        return -math.inf < self.low < self.high < math.inf

    def sample(self, rng: np.random.Generator, n: int) -> np.ndarray:
        return _stretched(rng.random((n, *self.shape)), self.low, self.high - self.low)


@dataclass(frozen=True)
class _LocationScale(Noise):
    location: float = 0.0
    scale: float = 1.0

    def _valid(self) -> bool:
        return math.isfinite(self.location) and 0 < self.scale < math.inf


@dataclass(frozen=True)
class Normal(_LocationScale):
    """Normal with mean `location` and standard deviation `scale`."""

    def sample(self, rng: np.random.Generator, n: int) -> np.ndarray:
        return _stretched(rng.standard_normal((n, *self.shape)), self.location, self.scale)


@dataclass(frozen=True)
class Gumbel(_LocationScale):
    """Gumbel: added to log-weights, its argmax is a draw in proportion to the weights."""

    def sample(self, rng: np.random.Generator, n: int) -> np.ndarray:
        return rng.gumbel(self.location, self.scale, (n, *self.shape))


@dataclass(frozen=True)
class Logistic(_LocationScale):
    """Logistic: log-odds exceed it with the probability that they stand for."""

    def sample(self, rng: np.random.Generator, n: int) -> np.ndarray:
        return rng.logistic(self.location, self.scale, (n, *self.shape))


@dataclass(frozen=True)
class Exponential(Noise):
    """Exponential with mean `scale`."""

    scale: float = 1.0

    def _valid(self) -> bool:
        return 0 < self.scale < math.inf

    def sample(self, rng: np.random.Generator, n: int) -> np.ndarray:
        return _stretched(rng.standard_exponential((n, *self.shape)), 0, self.scale)


@dataclass(frozen=True)
class Integers(Noise):
    """The whole numbers from `low` up to but not including `high`, all equally likely."""

    low: int
    high: int

    def _valid(self) -> bool:
        return all(isinstance(end, int | np.integer) for end in (self.low, self.high)) and (
            0 < self.high - self.low <= 2**53
        )

    def sample(self, rng: np.random.Generator, n: int) -> np.ndarray:
        return self.low + (rng.random((n, *self.shape)) * (self.high - self.low)).astype(np.int64)


@dataclass(frozen=True)
class Distribution(Noise):
    """Any frozen scipy distribution. Wrap one yourself only to give it a `shape`."""

    frozen: Any

    @property
    def family(self) -> str:
        return "scipy." + getattr(getattr(self.frozen, "dist", None), "name", type(self.frozen).__name__)

    def sample(self, rng: np.random.Generator, n: int) -> np.ndarray:
        inverse_cdf = getattr(self.frozen, "ppf", None) or getattr(self.frozen, "icdf", None)
        if inverse_cdf is None:
            return self._sample_multivariate(rng, n)
        # scipy's own samplers would break the pairing of units between two values of a parameter.
        shape = np.broadcast_shapes(self.shape, np.shape(inverse_cdf(0.5)))
        values = inverse_cdf(np.maximum(rng.random((n, *shape)), 2.0**-54))
        if np.isnan(values).any():
            raise ModelError(f"{self.family} gives NaN: check its parameters.")
        family = getattr(self.frozen, "dist", self.frozen)
        counts = hasattr(family, "pmf") and hasattr(family, "ppf") and not hasattr(family, "xk")
        return values.astype(np.int64) if counts and np.all(inverse_cdf(0.5) % 1 == 0) else values

    def _sample_multivariate(self, rng: np.random.Generator, n: int) -> np.ndarray:
        # A row from scipy may depend on how many rows were asked for, so always ask for the same number.
        rows, each = 1024, math.prod(self.shape)
        batches = [self.frozen.rvs(size=rows, random_state=rng) for _ in range(math.ceil(n * each / rows))]
        values = np.concatenate(batches)[: n * each]
        return values.reshape(n, *self.shape, *values.shape[1:])


def is_noise(value: object) -> bool:
    """Whether `value` is noise of ours or a scipy distribution."""
    return isinstance(value, Noise) or hasattr(value, "rvs") or hasattr(value, "icdf")


def as_noise(value: object) -> Noise:
    """Our own noise as it is, and a scipy distribution wrapped."""
    if not is_noise(value):
        raise ModelError(f"noise must be a distribution such as Uniform() or scipy.stats.beta(2, 5), not {value!r}.")
    return value if isinstance(value, Noise) else Distribution(value)
