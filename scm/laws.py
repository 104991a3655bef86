"""One typed face on scipy's two kinds of distribution: the frozen ones, and the newer random variables."""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

_PROBES = np.array([0.001, 0.03, 0.25, 0.5, 0.75, 0.9, 0.999])


@dataclass(frozen=True)
class Law:
    frozen: Any
    """scipy's distributions share no base class."""

    @classmethod
    def named(cls, name: str, *arguments: float) -> Law:
        from scipy import stats

        return cls(getattr(stats, name)(*arguments))

    @property
    def name(self) -> str | None:
        """scipy's name for the family. The newer random variables have none."""
        name: str | None = getattr(getattr(self.frozen, "dist", None), "name", None)
        return name

    @property
    def family(self) -> str:
        """The `name`; for a newer random variable the first word of its text, as in "Gamma(a=2.0)"."""
        if self.name is not None:
            return self.name
        words = re.findall(r"(\w+)\(", str(self.frozen)) if hasattr(self.frozen, "icdf") else []
        return words[0].lower() if words else type(self.frozen).__name__

    @property
    def has_quantiles(self) -> bool:
        return hasattr(self.frozen, "ppf") or hasattr(self.frozen, "icdf")

    @property
    def has_density(self) -> bool:
        return hasattr(self.frozen, "logpdf")

    @property
    def is_discrete(self) -> bool:
        family = getattr(self.frozen, "dist", self.frozen)
        if not hasattr(family, "pmf"):
            return False
        if not hasattr(family, "pdf"):
            return True
        middle = family.median()  # The newer random variables have both, and a discrete one has an infinite density.
        return bool(np.all(np.isinf(family.pdf(middle))) and np.any(family.pmf(middle)))

    @property
    def counts(self) -> bool:
        """Whether all its values are whole numbers."""
        listed = hasattr(getattr(self.frozen, "dist", self.frozen), "xk")
        return self.is_discrete and not listed and bool(np.all(self.quantile(0.5) % 1 == 0))

    @property
    def shape(self) -> tuple[int, ...]:
        """Of its parameters."""
        return self.quantile(0.5).shape

    def support(self) -> tuple[float, float]:
        low, high = self.frozen.support()
        return float(low), float(high)

    def mean_and_deviation(self) -> tuple[float, float]:
        deviation = self._either("std", "standard_deviation")
        return float(self.frozen.mean()), float(deviation)

    def log_density(self, values: ArrayLike) -> np.ndarray:
        with np.errstate(all="ignore"):
            if self.is_discrete:
                return np.asarray(self.frozen.logpmf(values))
            return np.asarray(self.frozen.logpdf(values))

    def tails(self, values: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
        """Both tails, because one minus a small tail has lost its digits."""
        with np.errstate(all="ignore"):
            return np.asarray(self.frozen.cdf(values)), self._either("sf", "ccdf", values)

    def quantile(self, below: ArrayLike) -> np.ndarray:
        return self._either("ppf", "icdf", below)

    def from_tails(self, below: np.ndarray, above: np.ndarray) -> np.ndarray:
        """The inverse of `tails`."""
        least = 1e-15 if self.is_discrete else 1e-308
        lower = self.quantile(np.clip(below, least, 0.5))
        upper = self._either("isf", "iccdf", np.clip(above, least, 0.5))
        return np.where(below < 0.5, lower, upper)

    def has_form_of(self, other: Law) -> bool:
        """Whether the two differ at most in location and scale."""
        if self.is_discrete != other.is_discrete:
            return False
        with np.errstate(all="ignore"):
            return bool(np.allclose(self._form(), other._form(), rtol=0, atol=1e-8))

    def _form(self) -> np.ndarray:
        quantiles = self.quantile(_PROBES.reshape(-1, *[1] * len(self.shape)))
        scaled: np.ndarray = (quantiles - quantiles[0]) / (quantiles[-1] - quantiles[0])
        return np.moveaxis(scaled, 0, -1)

    def _either(self, older: str, newer: str, *arguments: ArrayLike) -> np.ndarray:
        method = older if hasattr(self.frozen, older) else newer
        return np.asarray(getattr(self.frozen, method)(*arguments))
