"""What can be said of a node's value: one state, a set of states, an interval, or any predicate."""

from __future__ import annotations

import math
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from numbers import Real

import numpy as np

from scm.errors import InputError, did_you_mean
from scm.states import conform, first_value, is_text, plain_values, same, unknown_state

Predicate = Callable[[np.ndarray], np.ndarray]


@dataclass(frozen=True)
class Between:
    """The values from `low` to `high`, both included. It serves as evidence, or to say which outcomes are good.

    Attributes:
        low: The least value. By default there is none.
        high: The greatest value. By default there is none.

    Example:
        >>> from scm import SCM, Between, Normal
        >>> pressure = SCM(pressure=Normal(120, 10)).counterfactual("pressure")
        >>> round(pressure.probability(Between(low=140)), 3)
        0.023
    """

    low: float = -math.inf
    high: float = math.inf

    def __post_init__(self) -> None:
        if not (isinstance(self.low, Real) and isinstance(self.high, Real) and self.low <= self.high):
            raise InputError(f"Between needs two numbers, the lower first, not {self.low!r} and {self.high!r}.")

    def __call__(self, values: np.ndarray) -> np.ndarray:
        return np.asarray((values >= self.low) & (values <= self.high))


@dataclass(frozen=True, eq=False)
class Domain:
    """What a node can be: its `states` where they are known, and else some values `seen` in a short trial run."""

    name: str
    states: np.ndarray | None
    seen: np.ndarray

    @property
    def shape(self) -> tuple[int, ...]:
        return self.seen.shape[1:]

    def conform(self, values: np.ndarray) -> np.ndarray:
        """A value for each of some units, spelt as the node spells it. Anything that it cannot take is refused."""
        values = plain_values(self.name, values)
        if values.shape[1:] != self.shape:
            raise InputError(
                f"A value of {self.name!r} has shape {self.shape}, not {values.shape[1:]}. For any of several states "
                "write a set, and for an interval Between(low, high)."
            )
        if self.states is not None:
            return conform(self.name, values, self.states)
        if is_text(values) != is_text(self.seen) or values.dtype.kind not in "biufUSTO":
            raise unknown_state(self.name, first_value(values), np.unique(self.seen)[:4])
        if is_text(values):
            seen = set(self.seen.ravel().tolist())
            for word in [each for each in np.unique(values).tolist() if each not in seen][:1]:
                hint = did_you_mean(word, np.unique(self.seen).tolist())
                warnings.warn(f"Node {self.name!r} was never {word!r} in a trial run. {hint}", stacklevel=2)
        elif values.dtype.kind != self.seen.dtype.kind:
            if self.seen.dtype.kind == "f":
                return values.astype(self.seen.dtype)
            if values.dtype.kind == "f":
                broken = ~np.isfinite(values) | (np.round(values) != values)
                if broken.any():
                    raise InputError(f"Node {self.name!r} takes whole numbers, not {values[broken][0]:g}.")
            return values.astype(np.int64)
        return values

    def predicate(self, condition: object) -> Predicate:
        """Any condition as a function from the values of some units to one boolean each."""
        if isinstance(condition, Between) and is_text(self.seen):
            raise InputError(f"The values of {self.name!r} are text, so Between does not apply: write a set of them.")
        if callable(condition):
            return lambda values: self._apply(condition, values)
        wanted = list(condition) if isinstance(condition, set | frozenset) else [condition]
        if not wanted:
            raise InputError(f"The set of states for {self.name!r} is empty.")
        allowed = [self.conform(np.array([each])) for each in wanted]
        return lambda values: np.asarray(np.any([equal(values, each) for each in allowed], axis=0))

    def is_continuous_at(self, values: np.ndarray) -> bool:
        """Whether drawing exactly these values is hopeless. A value that many units share, such as a floor, is not."""
        if self.states is not None or self.seen.dtype.kind != "f":
            return False
        distinct, counts = np.unique(self.seen, return_counts=True, axis=0 if self.shape else None)
        if np.count_nonzero(counts == 1) < len(self.seen) / 20:
            return False
        return not np.isin(values, distinct[counts > 1]).all()

    def _apply(self, function: Predicate, values: np.ndarray) -> np.ndarray:
        advice = "It gets an array, and must return one boolean per unit: write (y > 0) & (y < 1), not `and`."
        try:
            result = np.asarray(function(values))
        except Exception as error:
            raise InputError(f"The condition on {self.name!r} failed: {error}. {advice}") from error
        if result.dtype != bool or result.shape != values.shape[:1]:
            raise InputError(f"The condition on {self.name!r} gave {result.dtype} of shape {result.shape}. {advice}")
        return result


def equal(values: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """For each unit, whether its whole value is the one wanted."""
    match = same(values, wanted)
    if match.ndim == 1:
        return match
    return np.asarray(match.reshape(len(match), -1).all(axis=1))


def describe(name: str, condition: object) -> str:
    """A condition or an intervention in a few words."""
    if isinstance(condition, Between):
        return f"{name} from {condition.low:g} to {condition.high:g}"
    if isinstance(condition, set | frozenset):
        return f"{name} in {{{', '.join(sorted(map(repr, condition)))}}}"
    if callable(condition):
        return f"a condition on {name}"
    value = np.asarray(condition)
    if value.size > 6:
        return f"{name}=[...]"
    if value.dtype.kind == "f" and not value.ndim:
        return f"{name}={value:.6g}"
    return f"{name}={value.tolist()!r}"
