"""What happens to simulated people: each one's expected outcome under a treatment, and a draw of what is recorded."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import expit

from study_generator.flags import EVENTS

_BASES = {"binary": (-1.3, 0.8), "rare": (-3.9, -3.1), "number": (0, 8), "count": (-2.8, -1.4)}
_EVENT_BASE = (-1.9, -0.6)


@dataclass(frozen=True)
class Law:
    """The law of the outcome. `good` is 1 if people want it higher.

    `unit` is a number's unit, or the horizon of an event. Events have Weibull times of one `shape`, so that their risks
    have a closed form. Treatment moves the competing event's log hazard by `spillover` times its benefit.
    """

    kind: str
    good: int
    base: float
    unit: float
    shape: float
    spillover: float

    @classmethod
    def draw(cls, kind, world):
        can_be_good = kind in ("binary", "number", "event")
        good = int(can_be_good and world.random() < 0.4)
        base = world.uniform(*_BASES.get(kind, _EVENT_BASE))
        unit = float(world.choice([1, 5, 36, 365])) if kind in ("number", *EVENTS) else 1.0
        return cls(kind, good, base, unit, world.uniform(0.7, 1.6), world.uniform(-1.5, 1))

    def mean(self, people, treated):
        """Each person's expected outcome. For an event it is the risk by the horizon."""
        if self.kind in EVENTS:
            own, rival = self._hazards(people, treated)
            return own / (own + rival) * -np.expm1(-own - rival)
        if self.kind == "number":
            return self.unit * (self._index(people, treated, 1) + 0.1 * people.risk**2)
        if self.kind == "count":
            return np.exp(self._index(people, treated, 0.6))
        return expit(self._index(people, treated, 1))

    def loss(self, people, treated):
        """The expected value of what a verdict is about, with higher being worse. Bad competing events count in it."""
        if self.kind == "competing":
            return -np.expm1(-sum(self._hazards(people, treated)))
        return self.mean(people, treated) * (-1 if self.good else 1)

    def values(self, people, treated, rng):
        """A draw of an outcome that is not an event."""
        mean = self.mean(people, treated)
        if self.kind == "number":
            skew = 2 if self.shape < 1.1 else 50
            return mean + self.unit * (rng.gamma(skew, size=len(mean)) - skew) / np.sqrt(skew)
        if self.kind == "count":
            return 1.0 * rng.poisson(mean * rng.gamma(self.shape, 1 / self.shape, len(mean)))
        return 1.0 * (rng.random(len(mean)) < mean)

    def events(self, people, treated, rng):
        """A draw of the time of the first event, in horizons, and of its code: 1, or 2 for a competing one."""
        own, rival = self._hazards(people, treated)
        time = (rng.exponential(size=len(own)) / (own + rival)) ** (1 / self.shape)
        return time, np.where(rng.random(len(own)) < own / (own + rival), 1.0, 2.0)

    def _index(self, people, treated, slope):
        return self.base + slope * people.risk + treated * people.benefit * (1 if self.good else -1)

    def _hazards(self, people, treated):
        """The cumulative hazards at the horizon of the event and of the competing one."""
        own = np.exp(self._index(people, treated, 0.7))
        if self.kind == "event":
            return own, np.zeros(len(own))
        return own, np.exp(-1.5 + 0.3 * people.pull - self.spillover * treated * people.benefit)


@dataclass(frozen=True)
class Further:
    """A further outcome, on which treatment has `factor` times the benefit that it has on the main one."""

    law: Law
    factor: float

    def felt_by(self, people):
        return replace(people, risk=0.7 * people.risk, benefit=self.factor * people.benefit)

    def effect(self, people):
        return self.law.mean(self.felt_by(people), 1) - self.law.mean(self.felt_by(people), 0)


def draw_further(level, main, world):
    """The further outcomes by their columns. Two events have one horizon."""
    also = {}
    for index, kind in enumerate({"none": [], "two": ["rare", "number"]}.get(level, [level])):
        law = Law.draw(kind, world)
        if kind in EVENTS and main.kind in EVENTS:
            law = replace(law, unit=main.unit)
        also[f"y{index + 2}"] = Further(law, world.choice([-1.2, -0.6, 0, 0.8]))
    return also


def censoring_times(kind, people, treated, rng):
    """When each person would be lost, in horizons.

    Everyone has a chance of over 15% of lasting to the horizon, except under a closing date. That cuts short the last
    third to enter, and there the date of entry bears on nothing else.
    """
    if kind == "closing date":
        return 3 * (1 - people.entry)
    index = 0.3 * treated
    if kind == "by columns":
        index = index + np.where(treated, 1.2, 0.4) * np.tanh(people.pull)
    if kind == "by entry":
        index = index + 2.4 * (people.entry - 0.5)
    return rng.exponential(size=len(treated)) / (0.35 * np.exp(index))


def drops_out(kind, people, treated, rng):
    """Who has no outcome."""
    if kind == "none":
        return np.zeros(len(treated), bool)
    index = -2 + 0.6 * treated
    if kind == "by columns":
        index = index + np.where(treated, 1.5, -0.5) * np.tanh(people.pull)
    return rng.random(len(treated)) < expit(index)
