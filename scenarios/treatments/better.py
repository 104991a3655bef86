"""What counts as a better outcome."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from scenarios.code.references import label_of
from scm.errors import InputError
from scm.node import Node


@dataclass(frozen=True, eq=False)
class Better:
    """`good` and `utility` are those of `SCM.harm`. With none of the three, a larger `outcome` or True is better."""

    outcome: str
    good: Any = None
    utility: Any = None
    higher_is: str | None = None

    def __post_init__(self) -> None:
        given = [f"`{name}`" for name in ("good", "utility", "higher_is") if getattr(self, name) is not None]
        if len(given) > 1:
            raise InputError(f"Say what is better in one way, not with {' and '.join(given)}.")

    def node(self) -> Node:
        """A unit's utility, which is larger where things are better."""
        if isinstance(self.utility, Node):
            return self.utility
        if callable(self.utility):
            return Node(self.utility)
        if self.utility is not None:
            return Node(partial(_by_state, dict(self.utility)), parents=[self.outcome])
        if self.good is not None:
            return Node(partial(_is_good, self.good), parents=[self.outcome])
        sign = -1.0 if self.higher_is == "worse" else 1.0
        return Node(lambda values: sign * values, parents=[self.outcome])

    @property
    def quantity(self) -> str:
        """The utility, in words."""
        if self.utility is not None:
            return "the given utility"
        if self.good is not None:
            return f"whether {self.outcome} is good"
        return f"minus {self.outcome}" if self.higher_is == "worse" else self.outcome

    @property
    def sentence(self) -> str:
        """What is better, and whether that was assumed."""
        if self.utility is not None:
            return "More of the given utility is better."
        if self.good is not None:
            return f"{self.outcome} is good where it {_described(self.good)}."
        if self.higher_is is not None:
            return f"A larger {self.outcome} is {self.higher_is}."
        return f"A larger {self.outcome}, or True, is taken to be better. To change that, give `higher_is` or `good`."


def is_binary(values: np.ndarray) -> bool:
    """Whether the values are booleans, or numbers that are all 0 or 1."""
    return values.dtype.kind in "biuf" and bool(((values == 0) | (values == 1)).all())


def _described(good: object) -> str:
    if isinstance(good, set | frozenset):
        return f"is one of {', '.join(sorted(map(repr, good)))}"
    return f"meets {label_of(good)}" if callable(good) else f"is {good!r}"


def _is_good(good: Any, values: np.ndarray) -> np.ndarray:
    if callable(good):
        return np.asarray(good(values), bool)
    states = good if isinstance(good, set | frozenset) else [good]
    return np.asarray(np.any([_is_state(values, state) for state in states], axis=0))


def _by_state(utility: Mapping[Any, float], values: np.ndarray) -> np.ndarray:
    return np.select([_is_state(values, state) for state in utility], list(map(float, utility.values())), np.nan)


def _is_state(values: np.ndarray, state: Any) -> np.ndarray:
    if values.dtype.kind == "f":
        rounding = max(1e-12, 8 * float(np.finfo(values.dtype).eps))
        return np.asarray(np.isclose(values, state, rtol=rounding, atol=0))
    return np.asarray(values == state)
