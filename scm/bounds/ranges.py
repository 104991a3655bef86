"""What a search for bounds gives: limits that are proven, and values that some world really has."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
Ints: TypeAlias = NDArray[np.int64]
Mask: TypeAlias = NDArray[np.bool_]

SHARP_WITHIN = 1e-6
"""How close a world must come to a proven limit for the limit to count as reached."""


class Bounds(NamedTuple):
    """No value outside `low` to `high` fits the data, and more data of the same kind would not narrow that.

    Attributes:
        low: The least value that the data and the assumptions allow.
        high: The most that they allow.

    Example:
        >>> from audits.graph import audit_graph
        >>> counts = {"took": [0, 0, 1, 1], "well": [0, 1, 0, 1], "n": [10, 90, 30, 70]}
        >>> roles = {"treatment": "took", "outcome": "well", "good_outcome": 1, "weight": "n"}
        >>> harm = audit_graph(counts, graph="took -> well", **roles, resamples=0).harm
        >>> f"{harm:.0%}", round(harm.high - harm.low, 2)
        ('20% to 30%', 0.1)
    """

    low: float
    high: float

    def to_dict(self) -> dict[str, float]:
        """As it stands in JSON."""
        return {"low": self.low, "high": self.high}

    def __format__(self, style: str) -> str:
        return f"{self.low:{style}} to {self.high:{style}}" if style else repr(self)

    def __repr__(self) -> str:
        return f"{self.low:.4g} to {self.high:.4g}"


@dataclass(frozen=True)
class End:
    """No world goes beyond `proven`. `point()` describes a world with the value `reached`.

    If no world of the graph was found, `reached` is None, and `point()` is a world with more hidden confounding.
    """

    proven: float
    reached: float | None
    point: Callable[[], Floats]

    @property
    def sharp(self) -> bool:
        return self.reached is not None and abs(self.reached - self.proven) <= SHARP_WITHIN

    @property
    def value(self) -> float:
        if self.reached is not None and self.sharp:
            return self.reached
        return self.proven

    def mapped(self, function: Callable[[float], float]) -> End:
        reached = None if self.reached is None else function(self.reached)
        return End(function(self.proven), reached, self.point)


@dataclass(frozen=True)
class Range:
    """Both ends of one quantity, and the `method` that found them."""

    low: End
    high: End
    method: str

    @property
    def sharp(self) -> bool:
        return self.low.sharp and self.high.sharp

    @property
    def outer(self) -> Bounds:
        return _tidy(self.low.value, self.high.value)

    @property
    def inner(self) -> Bounds | None:
        if self.low.reached is None or self.high.reached is None:
            return None
        return _tidy(self.low.reached, self.high.reached)

    def within(self, least: float, most: float) -> Range:
        """With both ends kept between limits that are known to hold."""

        def clipped(value: float) -> float:
            return min(max(value, least), most)

        return Range(self.low.mapped(clipped), self.high.mapped(clipped), self.method)


def _tidy(low: float, high: float) -> Bounds:
    """In order, and without the solvers' rounding noise or a negative zero."""
    return Bounds(*sorted(round(float(end), 13) + 0.0 for end in (low, high)))
