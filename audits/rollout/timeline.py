"""An effect by time since deployment, the differences before it, and the drift that would overturn it."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np
import pandas as pd

from audits.rollout.comparison import Comparison
from audits.rollout.measured import Measured
from audits.rollout.study import NEVER
from scm.estimate import Estimate

MOST_SPANS = 12
"""Longer times since deployment are shown in this many spans of several periods."""
MOST_LEADS = 4


@dataclass(frozen=True)
class Span:
    """From the `first` to the `last` period since deployment, where 0 is the first with the model."""

    first: int
    last: int
    change: Measured

    @property
    def name(self) -> str:
        """Its periods."""
        return str(self.first) if self.first == self.last else f"{self.first} to {self.last}"


@dataclass(frozen=True)
class Timeline:
    """The effects `after` the start, and the differences in the spans just `before` it from the times before those.

    `drift` is how fast clusters with the model drifted from the others before they had it. For a series, it is how
    its trend changed halfway to the start.
    """

    before: tuple[Span, ...] = ()
    after: tuple[Span, ...] = ()
    drift: Measured | None = None

    def to_frame(self, level: float) -> pd.DataFrame:
        """A row for each span. Each interval holds on its own."""
        records = []
        for span in (*self.before, *self.after):
            change = span.change.at(level)
            records.append((span.first, span.last, change.value, change.low, change.high))
        return pd.DataFrame(records, columns=["first", "last", "outcome_change", "low", "high"])


def timeline_of(comparison: Comparison, values: np.ndarray, *, is_rate: bool) -> Timeline:
    """Parallel arms have no time, and so an empty one."""
    since = comparison.study.since
    if since is None:
        return Timeline()
    judged = comparison.fit.judged
    latest = int(since[judged].max())
    width = math.ceil((latest + 1) / MOST_SPANS)
    after = [(first, min(first + width - 1, latest)) for first in range(0, latest + 1, width)]
    effects = comparison.effects(values, [(since >= first) & (since <= last) for first, last in after])
    longest = -int(since[(comparison.fit.weights > 0) & (since > -NEVER / 2)].min(initial=0))
    # The earlier half of the time before the start is what the later half is compared with.
    width = max(min(width, longest // 2), 1)
    before = [(-(lead + 1) * width, -lead * width - 1) for lead in range(min(MOST_LEADS, longest // 2 // width))][::-1]
    leads = comparison.slopes(values, [(since >= first) & (since <= last) for first, last in before]) if before else []
    drift = comparison.slopes(values, [_drifting(comparison, -(longest // 2))])[0]
    rate = float(np.average(values, weights=comparison.study.weights)) if is_rate else 0.0
    return Timeline(_spans(before, leads, rate), _spans(after, effects, rate), drift and drift.of_rate(rate))


def overturning_drift(comparison: Comparison, change: Estimate) -> float | None:
    """The least drift that, once allowed for, would bring an end of the interval to 0 and so change the verdict.

    For parallel arms it is a difference between them. For the other designs it is a change in each period.
    """
    nearest = min(change.low, change.high, key=abs)
    if math.isinf(nearest):
        return None
    if comparison.study.since is None:
        return nearest
    bias = float(np.vdot(comparison.weights, _drifting(comparison, 0)))
    return nearest / bias if abs(bias) > 1e-9 else None


def _drifting(comparison: Comparison, turn: int) -> np.ndarray:
    """What a drift of 1 a period adds to each cell.

    A series changes its trend `turn` periods after the start. In a staggered rollout the first clusters to get the
    model drift from the last, or from those that never do, and the others drift in proportion.
    """
    study = comparison.study
    assert study.since is not None and study.starts is not None and study.periods is not None
    if study.design == "series":
        return np.asarray(np.maximum(study.since - turn + 1, 0), float)
    steps = study.periods.steps
    starts = np.minimum(study.starts, steps[-1] + 1)
    used = starts[comparison.fit.weights.any(axis=1)]
    return np.outer((used.max() - starts) / max(np.ptp(used), 1), steps)


def _spans(ends: list[tuple[int, int]], changes: list[Measured | None], rate: float) -> tuple[Span, ...]:
    pairs = zip(ends, changes, strict=True)
    return tuple(Span(*each, change.of_rate(rate)) for each, change in pairs if change and math.isfinite(change.error))
