"""What abduction needs to know about noise: its density, its quantiles, and which noises are one draw."""

from __future__ import annotations

import functools
from typing import Any

import numpy as np

from scm.noise import Distribution, Exponential, Gumbel, Integers, Logistic, Noise, Normal, Uniform

_UNBOUNDED = (Normal, Gumbel, Logistic)


def same_stream(first: Noise | None, second: Noise | None) -> bool:
    """Whether a node keeps each unit's quantile when its noise changes from `first` to `second`."""
    return first is not None and second is not None and (first.family, first.shape) == (second.family, second.shape)


def is_unbounded(noise: Noise | None) -> bool:
    """Whether every real number is possible, so that no evidence can contradict the noise."""
    return type(noise) in _UNBOUNDED


def is_discrete(noise: Noise | None) -> bool:
    if isinstance(noise, Distribution):
        family = getattr(noise.frozen, "dist", noise.frozen)
        return hasattr(family, "pmf") and (not hasattr(family, "pdf") or bool(np.any(family.pmf(family.median()))))
    return isinstance(noise, Integers)


def has_density(noise: Noise | None) -> bool:
    if isinstance(noise, Distribution):
        return has_quantiles(noise) or (hasattr(noise.frozen, "logpdf") and not noise.shape)
    return has_quantiles(noise)


def has_quantiles(noise: Noise | None) -> bool:
    if isinstance(noise, Distribution):
        return hasattr(noise.frozen, "ppf") or hasattr(noise.frozen, "icdf")
    return type(noise) in (*_UNBOUNDED, Uniform, Exponential, Integers)


def log_density(noise: Noise, values: np.ndarray) -> np.ndarray:
    """One log-density a unit, up to a constant; minus infinity where the noise cannot take the value."""
    if type(noise) is Normal:
        with np.errstate(over="ignore"):
            logs = -0.5 * np.square((values - noise.location) / noise.scale)
    elif is_discrete(noise):
        whole = np.round(values)
        logs = _law(noise).logpmf(np.where(np.abs(values - whole) < 1e-9, whole, values))
    else:
        with np.errstate(all="ignore"):
            logs = _law(noise).logpdf(values)
    logs = np.minimum(np.reshape(logs, (len(values), -1)), 700)  # Some densities are infinite at an end.
    return logs[:, 0] if logs.shape[1] == 1 else logs.sum(axis=1)


def carry(values: np.ndarray, old: Noise, new: Noise) -> np.ndarray:
    """The values of `new` at the quantiles that `values` have under `old`, a continuous noise of the same family."""
    if old == new:
        return values
    if isinstance(old, _UNBOUNDED) and isinstance(new, _UNBOUNDED):
        return new.location + (values - old.location) * (new.scale / old.scale)
    below, above = _tails(old, values)
    return _quantile(new, below, above)


def truncate(noise: Noise, low: np.ndarray, high: np.ndarray, u: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Continuous noise given that it lies from `low` to `high`, from uniforms `u`; and the chance that it does."""
    (below_low, above_low), (below_high, above_high) = _tails(noise, low), _tails(noise, high)
    mass = np.maximum(np.where(below_low < 0.5, below_high - below_low, above_low - above_high), 0)
    return _quantile(noise, below_low + u * mass, above_high + (1 - u) * mass), mass


def _tails(noise: Noise, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Both tails, because one minus a small tail has lost its digits."""
    law = _law(noise)
    with np.errstate(all="ignore"):
        return law.cdf(values), (law.sf if hasattr(law, "sf") else law.ccdf)(values)


def _quantile(noise: Noise, below: np.ndarray, above: np.ndarray) -> np.ndarray:
    law = _law(noise)
    lower, upper = (law.ppf, law.isf) if hasattr(law, "ppf") else (law.icdf, law.iccdf)
    return np.where(below < 0.5, lower(np.clip(below, 1e-308, 0.5)), upper(np.clip(above, 1e-308, 0.5)))


def _law(noise: Noise) -> Any:
    return noise.frozen if isinstance(noise, Distribution) else _scipy_law(noise)


@functools.lru_cache(maxsize=256)
def _scipy_law(noise: Any) -> Any:
    from scipy import stats

    if isinstance(noise, Uniform):
        return stats.uniform(noise.low, noise.high - noise.low)
    if isinstance(noise, Integers):
        return stats.randint(noise.low, noise.high)
    if isinstance(noise, Exponential):
        return stats.expon(scale=noise.scale)
    family = {Normal: stats.norm, Gumbel: stats.gumbel_r, Logistic: stats.logistic}[type(noise)]
    return family(noise.location, noise.scale)
