"""Means over more units than fit in memory."""

from __future__ import annotations

import math
import warnings
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from scm.errors import InputError, check_count
from scm.estimate import Estimate
from scm.report.progress import progress_bar
from scm.structure import Structure
from scm.units import BLOCK, Units, in_order
from scm.unitwise import ReadsOtherUnits
from scm.worlds import World, simulate

MAX_STREAMED = 100_000_000_000
"""The most units in one stream."""

MAX_AT_ONCE = 10_000_000
"""The most units in a stream that has to run them all together."""

_CROWD = 16 * BLOCK


@dataclass(frozen=True)
class _Moments:
    n: int
    total: float
    squares: float | None
    """Summed about the mean. None for booleans, whose count says it all."""

    @classmethod
    def of(cls, label: str, returned: object) -> _Moments:
        values = np.asarray(returned)
        if values.ndim != 1 or values.dtype.kind not in "biuf":
            raise InputError(
                f"{label} must be one number or boolean per unit, not {values.dtype} of shape {values.shape}. "
                "Return the values themselves: stream() takes their mean."
            )
        if values.dtype == bool:
            return cls(len(values), int(np.count_nonzero(values)), None)
        if not np.isfinite(values).all():
            raise InputError(f"{label} is NaN or infinite for some units. Leave those out, or mend the mechanism.")
        total = float(values.sum(dtype=float))
        mean = np.float64(total / max(len(values), 1))
        return cls(len(values), total, float(np.square(values - mean).sum()))

    def spread(self) -> float:
        if self.squares is None:
            return self.total * (1 - self.total / self.n)
        return self.squares

    def __add__(self, other: _Moments) -> _Moments:
        if not (self.n and other.n):
            return self if self.n else other
        n = self.n + other.n
        total = self.total + other.total
        if self.squares is None and other.squares is None:
            return _Moments(n, total, None)
        between = (self.total / self.n - other.total / other.n) ** 2 * self.n * other.n / n
        return _Moments(n, total, self.spread() + other.spread() + between)

    def estimate(self, label: str) -> Estimate:
        if not self.n:
            raise InputError(f"{label} kept no unit: its condition is impossible, or too rare for this many units.")
        if self.squares is None:
            return Estimate.of_share(self.total, self.n)
        error = math.sqrt(self.squares / (self.n - 1) / self.n) if self.n > 1 else math.inf
        return Estimate.normal(self.total / self.n, error, self.n)


_Named: TypeAlias = dict[str | None, _Moments]


def stream(
    model: Structure, statistic: Callable[[World], object], n: int, *, seed: int, threads: int | None, progress: bool
) -> Estimate | dict[str, Estimate]:
    """See `SCM.stream`."""
    check_count("The number of units", n, high=MAX_STREAMED)
    if not callable(statistic):
        raise InputError(f"stream() takes a function of a world, such as lambda world: world['y'], not {statistic!r}.")

    def label(key: str | None) -> str:
        return "The statistic" if key is None else f"The statistic {key!r}"

    def moments_of(units: Units) -> _Named:
        returned = statistic(simulate(model, units))
        named = returned if isinstance(returned, Mapping) else {None: returned}
        return {key: _Moments.of(label(key), values) for key, values in named.items()}

    try:
        merged = _in_blocks(moments_of, n, seed, threads, progress)
    except ReadsOtherUnits as error:
        if n > MAX_AT_ONCE:
            raise ReadsOtherUnits(f"{error} stream() can run at most {MAX_AT_ONCE:,} units at once.") from None
        warnings.warn(
            f"{str(error).partition(', so ')[0]}, so all {n:,} were run at once, as one population. The interval "
            "takes them to be independent: compare a few seeds.",
            stacklevel=3,
        )
        merged = moments_of(Units(n, seed))
    if None in merged:
        return merged[None].estimate(label(None))
    return {key: each.estimate(label(key)) for key, each in merged.items() if key is not None}


def _in_blocks(moments_of: Callable[[Units], _Named], n: int, seed: int, threads: int | None, progress: bool) -> _Named:
    """The first block also shows whether a mechanism reads other units."""

    def block(start: int) -> _Named:
        crowd = min(n, _CROWD) if start == 0 and n > BLOCK else 0
        return moments_of(Units(min(BLOCK, n - start), seed, start, _crowd=crowd))

    merged: _Named = {}
    starts = range(0, n, BLOCK)
    with progress_bar("Units", n, show=progress and len(starts) > 1) as advance:
        for start, moments in zip(starts, in_order(block, starts, threads), strict=True):
            for key, each in moments.items():
                merged[key] = merged[key] + each if key in merged else each
            advance(min(BLOCK, n - start))
    return merged
