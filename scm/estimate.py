"""A number with its uncertainty."""

from __future__ import annotations

import math
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np
from numpy.typing import ArrayLike

from scm.errors import InputError, check_share


def normal_quantile(level: float) -> float:
    """How many standard errors a two-sided interval of this level spans on each side."""
    check_share("The level of an interval", level, "()")
    return NormalDist().inv_cdf(0.5 + level / 2)


def effective_size(weights: np.ndarray) -> float:
    """How many equally weighted units these are worth (Kish), and 0 if none has weight.

    >>> effective_size(np.array([1, 1, 4]))
    2.0
    """
    total = float(weights.sum())
    return total**2 / float(weights @ weights) if total else 0.0


@dataclass(frozen=True, repr=False)
class Estimate:
    """A number with its uncertainty. `float()` and a format such as ".1%" give the value alone.

    Attributes:
        value: The estimate itself. A share is a number from 0 to 1.
        standard_error: The typical distance from the truth that is due to chance. It is 0 for an exact value.
        low: The lower end of the interval.
        high: The upper end of the interval.
        n: How many independent units it rests on. It is 0 for an exact value.
        level: How often such an interval holds the truth. It is 1 for an exact value.

    Example:
        >>> from scm import Estimate
        >>> Estimate.of_share(30, 100)
        0.3 (95%: 0.2189 to 0.3958)
        >>> float(Estimate.exact(0.25)), f"{Estimate.exact(0.25):.1%}"
        (0.25, '25.0%')
    """

    value: float
    standard_error: float
    low: float
    high: float
    n: int
    level: float = 0.95

    @classmethod
    def normal(cls, value: float, standard_error: float, n: int, level: float = 0.95) -> Estimate:
        """An estimate whose error is about normal.

        Args:
            value: The middle of the interval.
            standard_error: The standard deviation of the error.
            n: How many independent units it rests on. It does not change the interval.
            level: The level of the interval, between 0 and 1.

        Returns:
            The estimate, with an interval of 1.96 standard errors on each side at the default level.
        """
        margin = normal_quantile(level) * standard_error
        return cls(float(value), float(standard_error), float(value - margin), float(value + margin), int(n), level)

    @classmethod
    def exact(cls, value: float) -> Estimate:
        """A value that was computed, not estimated.

        Args:
            value: The computed number.

        Returns:
            An estimate with no error, whose interval is that one value.
        """
        return cls(float(value), 0.0, float(value), float(value), 0, 1.0)

    @classmethod
    def of_share(cls, count: float, n: float, level: float = 0.95) -> Estimate:
        """A share of independent units.

        Args:
            count: How many of the units have the event.
            n: How many units there are, at least 1.
            level: The level of the interval, between 0 and 1.

        Returns:
            The share with Wilson's interval, which keeps its width when the count is 0.
        """
        if n < 1:
            raise InputError("A share needs at least one unit.")
        share, z = float(count) / n, normal_quantile(level)
        variance = share * (1 - share) / n
        centre, margin, scale = share + z * z / (2 * n), z * math.sqrt(variance + (z / (2 * n)) ** 2), 1 + z * z / n
        low = 0.0 if count == 0 else (centre - margin) / scale
        high = 1.0 if count == n else (centre + margin) / scale
        return cls(share, math.sqrt(variance), low, high, int(n), level)

    @classmethod
    def of_mean(cls, values: ArrayLike, level: float = 0.95) -> Estimate:
        """The mean of independent values.

        Args:
            values: One number or boolean for each unit.
            level: The level of the interval, between 0 and 1.

        Returns:
            The mean with the normal interval, which is endless for a single number. Booleans get the interval of a
            share.
        """
        array = np.asarray(values)
        if array.dtype == bool:
            return cls.of_share(int(np.count_nonzero(array)), array.size, level)
        if array.size == 0:
            raise InputError("A mean needs at least one unit.")
        error = float(array.std(ddof=1)) / math.sqrt(array.size) if array.size > 1 else math.inf
        return cls.normal(float(array.mean()), error, array.size, level)

    def to_dict(self) -> dict[str, float]:
        """As it stands in JSON."""
        return {"estimate": self.value, "low": self.low, "high": self.high, "standard_error": self.standard_error}

    def __float__(self) -> float:
        return self.value

    def __round__(self, digits: int | None = None) -> float:
        return round(self.value, digits)

    def __format__(self, style: str) -> str:
        """With a style such as ".2f", the value alone."""
        return format(self.value, style) if style else str(self)

    def __repr__(self) -> str:
        if self.level == 1:
            return f"{self.value:.4g} (exact)"
        return f"{self.value:.4g} ({self.level * 100:g}%: {self.low:.4g} to {self.high:.4g})"
