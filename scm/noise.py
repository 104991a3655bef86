"""Exogenous noise: the only source of chance in a model."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from scm.errors import ModelError, check_count
from scm.laws import Law


@dataclass(frozen=True)
class Noise(ABC):
    """A distribution of noise. For one of your own, subclass it and write `sample`.

    Within a `family`, a unit keeps its quantile whatever the parameters. Different families are independent.

    Attributes:
        shape: The shape of one unit's noise. The default gives each unit one number.

    Example:
        >>> from scm import SCM, Noise
        >>> class Sign(Noise):
        ...     def sample(self, rng, n):
        ...         return 2 * (rng.random((n, *self.shape)) < 0.5) - 1
        >>> model = SCM(step=Sign())
        >>> sorted(set(model.run(model.draw(100))["step"].tolist()))
        [-1, 1]
    """

    shape: tuple[int, ...] = field(default=(), kw_only=True)

    def __post_init__(self) -> None:
        shape = tuple(self.shape) if np.iterable(self.shape) else (self.shape,)
        object.__setattr__(self, "shape", shape)
        for length in self.shape:
            check_count("The shape of noise", length)
        if not self._valid():
            raise ModelError(f"{self!r} is not a distribution: check its parameters.")

    @property
    def family(self) -> str:
        """The name of its kind. A node keeps each unit's luck when its noise is replaced within one family."""
        return type(self).__name__

    def _law(self) -> Law | None:
        """The distribution of one value, where it is known. Noise of a user's own class need not say."""
        return None

    def _valid(self) -> bool:
        return True

    @abstractmethod
    def sample(self, rng: np.random.Generator, n: int) -> np.ndarray:
        """Draw the noise of some units. A smaller `n` must give the first rows of a larger one.

        Args:
            rng: The generator of this node and this block of units. It must be the only source of chance.
            n: How many units to draw for.

        Returns:
            An array of shape `(n, *shape)`.
        """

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
    """Noise that is equally likely anywhere from `low` up to `high`.

    Attributes:
        low: The least value.
        high: The upper end, which is not reached.
        shape: The shape of one unit's noise. The default gives each unit one number.

    Example:
        >>> from scm import SCM, Uniform
        >>> model = SCM(age=Uniform(40, 80))
        >>> round(model.run(model.draw(100_000))["age"].mean())
        60
    """

    low: float = 0.0
    high: float = 1.0

    def _valid(self) -> bool:
        return -math.inf < self.low < self.high < math.inf

    def sample(self, rng: np.random.Generator, n: int) -> np.ndarray:
        return _stretched(rng.random((n, *self.shape)), self.low, self.high - self.low)

    def _law(self) -> Law:
        return Law.named("uniform", self.low, self.high - self.low)


@dataclass(frozen=True)
class _LocationScale(Noise):
    location: float = 0.0
    scale: float = 1.0

    def _valid(self) -> bool:
        return math.isfinite(self.location) and 0 < self.scale < math.inf


@dataclass(frozen=True)
class Normal(_LocationScale):
    """Normal noise. With `Linear` nodes, it gives exact counterfactuals.

    Attributes:
        location: The mean.
        scale: The standard deviation, above 0.
        shape: The shape of one unit's noise. The default gives each unit one number.

    Example:
        Each unit keeps its quantile when the mean moves.

        >>> from scm import SCM, Normal
        >>> model = SCM(pressure=Normal(140, 10))
        >>> world = model.run(model.draw(3))
        >>> (world.do(pressure=Normal(130, 10))["pressure"] - world["pressure"]).round(6).tolist()
        [-10.0, -10.0, -10.0]
    """

    def sample(self, rng: np.random.Generator, n: int) -> np.ndarray:
        return _stretched(rng.standard_normal((n, *self.shape)), self.location, self.scale)

    def _law(self) -> Law:
        return Law.named("norm", self.location, self.scale)


@dataclass(frozen=True)
class Gumbel(_LocationScale):
    """Gumbel noise. Added to log-weights, its argmax is a draw in proportion to the weights.

    Attributes:
        location: The most likely value.
        scale: The spread, above 0.
        shape: The shape of one unit's noise. The default gives each unit one number.

    Example:
        >>> import numpy as np
        >>> from scm import SCM, Gumbel, Node
        >>> model = SCM(choice=Node(lambda u: (np.log([1, 4]) + u).argmax(axis=1), Gumbel(shape=(2,))))
        >>> print(model.run(model.draw(10_000))["choice"].mean().round(1))
        0.8
    """

    def sample(self, rng: np.random.Generator, n: int) -> np.ndarray:
        return rng.gumbel(self.location, self.scale, (n, *self.shape))

    def _law(self) -> Law:
        return Law.named("gumbel_r", self.location, self.scale)


@dataclass(frozen=True)
class Logistic(_LocationScale):
    """Logistic noise. Log-odds exceed the standard one with the probability that they stand for.

    Attributes:
        location: The mean, which is also the median.
        scale: The spread, above 0.
        shape: The shape of one unit's noise. The default gives each unit one number.

    Example:
        Odds of 4 to 1 are a probability of 0.8.

        >>> import numpy as np
        >>> from scm import SCM, Logistic, Node
        >>> model = SCM(alive=Node(lambda u: np.log(4) > u, Logistic()))
        >>> print(model.run(model.draw(10_000))["alive"].mean().round(1))
        0.8
    """

    def sample(self, rng: np.random.Generator, n: int) -> np.ndarray:
        return rng.logistic(self.location, self.scale, (n, *self.shape))

    def _law(self) -> Law:
        return Law.named("logistic", self.location, self.scale)


@dataclass(frozen=True)
class Exponential(Noise):
    """Exponential noise, such as the time until an event whose rate is constant.

    Attributes:
        scale: The mean, above 0. It is one over the rate.
        shape: The shape of one unit's noise. The default gives each unit one number.

    Example:
        >>> from scm import SCM, Exponential
        >>> model = SCM(years=Exponential(5))
        >>> round(model.run(model.draw(10_000))["years"].mean())
        5
    """

    scale: float = 1.0

    def _valid(self) -> bool:
        return 0 < self.scale < math.inf

    def sample(self, rng: np.random.Generator, n: int) -> np.ndarray:
        return _stretched(rng.standard_exponential((n, *self.shape)), 0, self.scale)

    def _law(self) -> Law:
        return Law.named("expon", 0, self.scale)


@dataclass(frozen=True)
class Integers(Noise):
    """Whole numbers that are all equally likely.

    Attributes:
        low: The least number.
        high: One more than the greatest number.
        shape: The shape of one unit's noise. The default gives each unit one number.

    Example:
        >>> from scm import SCM, Integers
        >>> model = SCM(die=Integers(1, 7))
        >>> sorted(set(model.run(model.draw(1000))["die"].tolist()))
        [1, 2, 3, 4, 5, 6]
    """

    low: int
    high: int

    def _valid(self) -> bool:
        whole = all(isinstance(end, int | np.integer) for end in (self.low, self.high))
        return whole and 0 < self.high - self.low <= 2**53

    def sample(self, rng: np.random.Generator, n: int) -> np.ndarray:
        return self.low + (rng.random((n, *self.shape)) * (self.high - self.low)).astype(np.int64)

    def _law(self) -> Law:
        return Law.named("randint", self.low, self.high)


_STANDARD: dict[str, Noise] = {
    "norm": Normal(),
    "uniform": Uniform(),
    "expon": Exponential(),
    "gumbel_r": Gumbel(),
    "logistic": Logistic(),
    "randint": Integers(0, 2),
}
"""The standard member of each of our families, by scipy's name for it."""

_OTHER_NAMES = {
    "chi2": "gamma",
    "erlang": "gamma",
    "binom": "bernoulli",
    "binomial": "bernoulli",
    "lognormal": "lognorm",
    "studentt": "t",
}
"""Families that scipy has under two names, or that hold another whole."""

_NOT_FROM_UNIFORMS: dict[str, type[Normal | Exponential | Gumbel | Logistic]] = {
    "Normal": Normal,
    "Exponential": Exponential,
    "Gumbel": Gumbel,
    "Logistic": Logistic,
}


@dataclass(frozen=True)
class Distribution(Noise):
    """Any scipy distribution as noise. Wrap one yourself only to give it a `shape`.

    The ways to write one distribution share each unit's noise: `stats.norm`, `stats.Normal` and `Normal` do.

    Attributes:
        frozen: A frozen distribution such as `stats.beta(2, 5)`, or one of scipy's random variables.
        shape: The shape of one unit's noise. The default gives each unit one number.

    Example:
        >>> from scipy import stats
        >>> from scm import SCM, Distribution
        >>> model = SCM(risks=Distribution(stats.beta(2, 5), shape=(3,)))
        >>> model.run(model.draw(100))["risks"].shape
        (100, 3)
    """

    frozen: Any

    def __post_init__(self) -> None:
        super().__post_init__()
        if self._standard is not None:
            object.__setattr__(self, "shape", np.broadcast_shapes(self.shape, self._law().shape))

    @property
    def family(self) -> str:
        if self._standard is not None:
            return self._standard.family
        name = self._law().family
        return "scipy." + _OTHER_NAMES.get(name, name)

    def _law(self) -> Law:
        return Law(self.frozen)

    @cached_property
    def _standard(self) -> Noise | None:
        """The standard member of its family, if that is one of ours."""
        law = self._law()
        if law.name is not None:
            return _STANDARD.get(law.name)
        if law.has_quantiles and not law.is_discrete:
            for name, standard in _STANDARD.items():
                if name != "randint" and law.has_form_of(Law.named(name)):
                    return standard
        return None

    @cached_property
    def _ours(self) -> Noise | None:
        """The same distribution as a Normal, a Uniform or an Exponential, which draw it faster and to the last bit."""
        law = self._law()
        if self._standard is None or law.shape or np.isnan(law.quantile(0.5)):
            return None
        if self.family == "Normal":
            return Normal(*law.mean_and_deviation(), shape=self.shape)
        if self.family == "Uniform":
            return Uniform(*law.support(), shape=self.shape)
        if self.family == "Exponential" and law.support()[0] == 0:
            return Exponential(law.mean_and_deviation()[0], shape=self.shape)
        return None

    def sample(self, rng: np.random.Generator, n: int) -> np.ndarray:
        law = self._law()
        if not law.has_quantiles:
            return self._sample_multivariate(rng, n)
        if self._ours is not None:
            return self._ours.sample(rng, n)
        # scipy's own samplers would break the pairing of units between two values of a parameter.
        shape = np.broadcast_shapes(self.shape, law.shape)
        if self.family in _NOT_FROM_UNIFORMS:
            standard = _NOT_FROM_UNIFORMS[self.family](shape=shape)
            values = law.from_tails(*standard._law().tails(standard.sample(rng, n)))
        else:
            values = law.quantile(np.maximum(rng.random((n, *shape)), 2.0**-54))
        if np.isnan(values).any():
            raise ModelError(f"{self.family} gives NaN: check its parameters.")
        return values.astype(np.int64) if law.counts else values

    def _sample_multivariate(self, rng: np.random.Generator, n: int) -> np.ndarray:
        # A row from scipy may depend on how many rows were asked for, so always ask for the same number.
        rows = 1024
        each = math.prod(self.shape)
        batches = [self.frozen.rvs(size=rows, random_state=rng) for _ in range(math.ceil(n * each / rows))]
        values: np.ndarray = np.concatenate(batches)[: n * each]
        return values.reshape(n, *self.shape, *values.shape[1:])


@dataclass(frozen=True)
class Borrowed(Distribution):
    """A distribution that takes each unit's quantile from the stream of another family."""

    lender: str

    @property
    def family(self) -> str:
        return self.lender

    @cached_property
    def _standard(self) -> None:
        return None


def as_normal(noise: Noise | None) -> Normal | None:
    """Normal noise however it is written, and None for any other."""
    if isinstance(noise, Distribution):
        noise = noise._ours
    return noise if type(noise) is Normal else None


def is_noise(value: object) -> bool:
    """Whether `value` is noise of ours or a scipy distribution."""
    return isinstance(value, Noise) or hasattr(value, "rvs") or hasattr(value, "icdf")


def as_noise(value: object) -> Noise:
    """Our own noise as it is, and a scipy distribution wrapped."""
    if not is_noise(value):
        raise ModelError(f"noise must be a distribution such as Uniform() or scipy.stats.beta(2, 5), not {value!r}.")
    if isinstance(value, Noise):
        return value
    return Distribution(value)
