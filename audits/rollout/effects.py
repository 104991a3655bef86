"""What the model changed, for each outcome that is tracked: overall, over time, and in subgroups."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from audits.inference import rates
from audits.inference.means import shared_level
from audits.rollout.comparison import Comparison
from audits.rollout.overruling import Errors, Fates
from audits.rollout.timeline import Timeline, overturning_drift, timeline_of
from scm.estimate import Estimate

MISSED, NEEDLESS, LOSS = "missed cases", "needless interventions", "the loss"


def quoted_name(name: str) -> str:
    """An outcome's name for a sentence. A column stands in quotes, so that a page can give the reader's words."""
    return name if name in (MISSED, NEEDLESS, LOSS) else repr(name)


@dataclass(frozen=True, eq=False)
class Tracked:
    """An outcome's value in each row. `good` is 1 if more is wanted. Unless it `has_level`, only changes mean much."""

    name: str
    values: np.ndarray
    good: int
    is_rate: bool
    has_level: bool = True

    def change(self, comparison: Comparison, level: float) -> Estimate:
        """The mean effect on it."""
        return comparison.change(self.values, level, is_rate=self.is_rate)


@dataclass(frozen=True, eq=False, kw_only=True)
class Loss(Tracked):
    """Needless interventions, plus the `missed` cases at their `cost`."""

    missed: np.ndarray
    cost: float

    def change(self, comparison: Comparison, level: float) -> Estimate:
        """The interval is put together from those of the two errors, which allow for few events."""
        errors = Errors.of_rates(comparison, self.missed, self.values - self.cost * self.missed, level)
        value, low, high = errors.loss(np.array(self.cost)).tolist()
        return replace(comparison.measure(self.values).at(level), value=value, low=low, high=high)


def errors_of(fates: Fates, cost: float | None) -> list[Tracked]:
    """Both errors, and with a `cost` their weighted sum.

    As many would be fine in either arm, so whoever is no longer left alone and fine has a needless intervention.
    """
    missed = Tracked(MISSED, fates.missed, 0, is_rate=True)
    needless = Tracked(NEEDLESS, 1 - fates.spared, 0, is_rate=True, has_level=False)
    if cost is None:
        return [missed, needless]
    total = cost * missed.values + needless.values
    return [missed, needless, Loss(LOSS, total, 0, is_rate=False, has_level=False, missed=fates.missed, cost=cost)]


@dataclass(frozen=True)
class Effect:
    """The `change` in one outcome, whose mean over the judged rows is `with_model`.

    A drift of `overturning_drift` would bring an end of its interval to 0. That is None in a randomised study.
    """

    name: str
    good: int
    is_rate: bool
    change: Estimate
    with_model: float | None
    timeline: Timeline
    overturning_drift: float | None

    @classmethod
    def of(cls, comparison: Comparison, tracked: Tracked, change: Estimate, *, randomised: bool) -> Effect:
        """With all that goes beyond the change itself."""
        return cls(
            name=tracked.name,
            good=tracked.good,
            is_rate=tracked.is_rate,
            change=change,
            with_model=comparison.mean_with(tracked.values) if tracked.has_level else None,
            timeline=timeline_of(comparison, tracked.values, is_rate=tracked.is_rate),
            overturning_drift=None if randomised else overturning_drift(comparison, change),
        )

    @property
    def direction(self) -> int:
        """1 if it is clearly for the better, -1 if clearly for the worse, and otherwise 0."""
        return rates.direction(self.change, self.good)

    @property
    def harmful_spans(self) -> list[str]:
        """The times since deployment at which it is clearly worse, allowing for their number, if overall it is not."""
        spans = self.timeline.after if self.direction >= 0 else ()
        together = shared_level(self.change.level, len(spans))
        return [span.name for span in spans if rates.direction(span.change.at(together), self.good) < 0]


def verdict_of(directions: Sequence[int]) -> str:
    """A benefit needs every outcome to be clearly better. Harm needs one that is clearly worse, and none better."""
    if min(directions) > 0:
        return "beneficial"
    return "harmful" if min(directions) < 0 and max(directions) <= 0 else "inconclusive"
