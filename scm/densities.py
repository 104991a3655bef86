"""What abduction needs to know about noise: its density, its quantiles, and which noises are one draw."""

from __future__ import annotations

import functools

import numpy as np

from scm.laws import Law
from scm.noise import Distribution, Exponential, Gumbel, Integers, Logistic, Noise, Normal, Uniform, as_normal

_UNBOUNDED = (Normal, Gumbel, Logistic)
_OURS = (*_UNBOUNDED, Uniform, Exponential, Integers)


def same_stream(first: Noise | None, second: Noise | None) -> bool:
    """Whether a node keeps each unit's quantile when its noise changes from `first` to `second`."""
    if first is None or second is None:
        return False
    return first.family == second.family and first.shape == second.shape


def is_unbounded(noise: Noise | None) -> bool:
    """Whether every real number is possible, so that no evidence can contradict the noise."""
    return type(noise) in _UNBOUNDED or as_normal(noise) is not None


def is_discrete(noise: Noise | None) -> bool:
    if isinstance(noise, Distribution):
        return law_of(noise).is_discrete
    return isinstance(noise, Integers)


def has_density(noise: Noise | None) -> bool:
    if has_quantiles(noise):
        return True
    return isinstance(noise, Distribution) and law_of(noise).has_density and not noise.shape


def has_quantiles(noise: Noise | None) -> bool:
    if isinstance(noise, Distribution):
        return law_of(noise).has_quantiles
    return type(noise) in _OURS


def log_density(noise: Noise, values: np.ndarray) -> np.ndarray:
    """One log-density per unit, up to a constant; minus infinity where the noise cannot take the value."""
    normal = as_normal(noise)
    if normal is not None:
        with np.errstate(over="ignore"):
            logs = -0.5 * np.square((values - normal.location) / normal.scale)
    elif is_discrete(noise):
        whole = np.round(values)
        logs = law_of(noise).log_density(np.where(np.abs(values - whole) < 1e-9, whole, values))
    else:
        logs = law_of(noise).log_density(values)
    columns: np.ndarray = np.minimum(np.reshape(logs, (len(values), -1)), 700)  # Some densities are infinite at an end.
    if columns.shape[1] == 1:
        return columns[:, 0]
    return np.asarray(columns.sum(axis=1))


def carry(values: np.ndarray, old: Noise, new: Noise) -> np.ndarray:
    """The values of `new` at the quantiles that `values` have under `old`, a continuous noise of the same family."""
    old = as_normal(old) or old
    new = as_normal(new) or new
    if old == new:
        return values
    if isinstance(old, _UNBOUNDED) and isinstance(new, _UNBOUNDED):
        return np.asarray(new.location + (values - old.location) * (new.scale / old.scale))
    return law_of(new).from_tails(*law_of(old).tails(values))


def truncate(noise: Noise, low: np.ndarray, high: np.ndarray, u: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Continuous noise given that it lies from `low` to `high`, from uniforms `u`; and the chance that it does."""
    law = law_of(noise)
    below_low, above_low = law.tails(low)
    below_high, above_high = law.tails(high)
    mass = np.where(below_low < 0.5, below_high - below_low, above_low - above_high)
    mass = np.maximum(mass, 0)
    return law.from_tails(below_low + u * mass, above_high + (1 - u) * mass), mass


def from_scores(noise: Noise, scores: np.ndarray) -> np.ndarray:
    """The noise at the quantiles that `scores` have under the standard normal distribution."""
    from scipy.special import ndtr

    normal = as_normal(noise)
    if normal is not None:
        return np.asarray(normal.location + normal.scale * scores)
    if type(noise) is Uniform:
        values = noise.low + (noise.high - noise.low) * ndtr(scores)
        return np.asarray(np.minimum(values, np.nextafter(noise.high, noise.low)))
    law = law_of(noise)
    values = law.from_tails(ndtr(scores), ndtr(-scores))
    return values.astype(np.int64) if law.counts else values


def to_scores(noise: Noise, values: np.ndarray, within: np.ndarray | None = None) -> np.ndarray:
    """The inverse of `from_scores`. A discrete value spans many scores, among which the uniforms `within` choose."""
    from scipy.special import ndtri

    normal = as_normal(noise)
    if normal is not None:
        return np.asarray((values - normal.location) / normal.scale)
    law = law_of(noise)
    below, above = law.tails(values)
    if within is not None:
        part = within * np.exp(law.log_density(values))
        below = below - part
        above = above + part
    smaller = np.clip(np.minimum(below, above), 1e-300, 0.5)
    return np.asarray(np.where(below < above, 1, -1) * ndtri(smaller))


def tail_chance(noise: Noise, values: np.ndarray) -> np.ndarray:
    """For each value, the chance of one as far out, on either side."""
    below, above = law_of(noise).tails(values)
    if is_discrete(noise):
        above = law_of(noise).tails(values - 1e-6)[1]
    return np.asarray(np.minimum(2 * np.minimum(below, above), 1))


def law_of(noise: Noise) -> Law:
    """The distribution of noise that has a density or quantiles."""
    if isinstance(noise, Distribution):
        return noise._law()
    return _our_law(noise)


@functools.lru_cache(maxsize=256)
def _our_law(noise: Noise) -> Law:
    law = noise._law()
    assert law is not None
    return law
