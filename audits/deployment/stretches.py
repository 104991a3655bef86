"""The stretch of rows that raised an alarm. A mean over all rows can hide it, so a page shows it beside that mean."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

Evidence = Callable[[np.ndarray, np.ndarray], np.ndarray]
"""For the stretches from some starts up to some stops, the log of the likelihood ratio for harm. It is 0 with none."""

_SLACK = 7.0
"""A stretch reaches to an end of the rows unless that makes its likelihood ratio about a thousand times smaller."""
_CLEAR = 10.0
"""The evidence that the last rows are worse than those around them. A steady rate hardly ever reaches it."""


@dataclass(frozen=True)
class Stretch:
    """The watched rows from `first_row` to `last_row`, and the `value` that they show.

    Rows are counted from 1, among those that a filter kept.

    It is picked after the fact, where the rows look worst. So it describes them, tends to overstate, and is no test.
    """

    first_row: int
    last_row: int
    value: float

    def __str__(self) -> str:
        return f"rows {self.first_row:,} to {self.last_row:,}"

    def record(self, name: str) -> dict[str, object]:
        """Its JSON, with the value under this `name`."""
        return {"first_row": self.first_row, "last_row": self.last_row, name: self.value}


def around_alarm(evidence: Evidence, n: int, alarm: int) -> tuple[int, int]:
    """Of `n` places, the start and the stop of the stretch with the most evidence that holds the place `alarm`.

    The ends are sought in turn, from the one at the alarm.
    """
    starts = np.arange(alarm + 1)
    stops = np.arange(alarm + 1, n + 1)
    stop = alarm + 1
    for _ in range(2):
        start = int(starts[evidence(starts, np.array([stop])).argmax()])
        stop = int(stops[evidence(np.array([start]), stops).argmax()])
    ways = np.array([(0, n), (start, n), (0, stop), (start, stop)])
    found = evidence(ways[:, 0], ways[:, 1])
    enough = found >= max(found[-1] - _SLACK, found[-1] / 2)
    start, stop = ways[enough.argmax()].tolist()
    return start, stop


def last_part(stretch: slice, n: int) -> slice:
    """Of `n` places, those since the stretch or, if it reaches to the end, the stretch itself."""
    return stretch if stretch.stop == n else slice(stretch.stop, n)


def worse_end(evidence: Evidence, part: slice) -> slice | None:
    """The last places of a part, if there is clear `evidence` against them. An earlier alarm must not hide those."""
    starts = np.arange(part.start, part.stop)
    found = evidence(starts, np.array([part.stop]))
    return slice(int(starts[found.argmax()]), part.stop) if found.max() >= _CLEAR else None


def of_rate(happened: np.ndarray, limit: float) -> Evidence:
    """The evidence that something `happened` more often than the `limit`."""
    from scipy import special

    totals = np.concatenate([[0], happened.cumsum()])

    def evidence(starts: np.ndarray, stops: np.ndarray) -> np.ndarray:
        rate = np.maximum((totals[stops] - totals[starts]) / (stops - starts), limit)
        return np.asarray((stops - starts) * (special.rel_entr(rate, limit) + special.rel_entr(1 - rate, 1 - limit)))

    return evidence


def of_gaps(gaps: np.ndarray, weights: np.ndarray, variance: float) -> Evidence:
    """The evidence that blocks' summed `gaps` are above 0, if each has this `variance` for each unit of its weight."""
    gap_totals = np.concatenate([[0], gaps.cumsum()])
    weight_totals = np.concatenate([[0], weights.cumsum()])

    def evidence(starts: np.ndarray, stops: np.ndarray) -> np.ndarray:
        gap = np.maximum(gap_totals[stops] - gap_totals[starts], 0)
        spread = 2 * variance * (weight_totals[stops] - weight_totals[starts])
        return np.asarray(np.divide(gap**2, spread, out=np.zeros_like(gap), where=spread > 0))

    return evidence
