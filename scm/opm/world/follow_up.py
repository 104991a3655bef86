"""What a study gets to see of an outcome: dropout, and for an event its time, competing events and censoring."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from scm.errors import InputError
from scm.mechanisms import Bernoulli
from scm.node import Node
from scm.noise import Exponential, Uniform
from scm.opm.exact.rational import exact
from scm.opm.quantities import Quantity
from scm.opm.world.population import Population

CENSORED, EVENT, COMPETING = range(3)
"""The values of `status`."""

ROUNDING = 1e-12


@dataclass(frozen=True, eq=False)
class ByArm:
    """A chance that may depend on treatment too."""

    untreated: Quantity
    treated: Quantity

    def __call__(self, x: np.ndarray, subgroup: np.ndarray, treatment: np.ndarray) -> np.ndarray:
        return np.where(treatment, self.treated(x, subgroup), self.untreated(x, subgroup))


@dataclass(frozen=True, eq=False)
class Visit:
    """The outcome is recorded once, unless the person drops out."""

    dropout: ByArm | None

    def nodes(self) -> dict[str, Node]:
        return {} if self.dropout is None else {"dropout": Bernoulli(self.dropout)}


@dataclass(frozen=True, eq=False)
class EventTimes:
    """Times that agree with `outcome`, the event by the `horizon`. Each chance is that of happening by the horizon.

    Without competing events the time is Weibull: P(time <= t) = 1 - (1 - risk) ** ((t / horizon) ** shape). With them
    that is still the cumulative incidence up to the horizon. Dropout has a constant hazard, and all follow-up stops
    at `end`.
    """

    risk: ByArm
    competing: ByArm
    dropout: ByArm
    horizon: float
    shape: float
    end: float

    def nodes(self) -> dict[str, Node]:
        return {
            "competing_event": Bernoulli(self._competes, latent=True),
            "event_time": Node(self._event_time, Uniform(), latent=True),
            "censoring_time": Node(self._censoring_time, Exponential(), latent=True),
            "time": Node(lambda event_time, censoring_time: np.minimum(event_time, censoring_time)),
            "status": Node(_status),
        }

    def further_nodes(self, prefix: str) -> dict[str, Node]:
        """The times of a further event. Nothing competes with it, and it is censored when the main one would be."""

        def event_time(
            x: np.ndarray, subgroup: np.ndarray, treatment: np.ndarray, outcome: np.ndarray, u: np.ndarray
        ) -> np.ndarray:
            return self._event_time(x, subgroup, treatment, outcome, np.zeros_like(outcome), u)

        parents = ["x", "subgroup", "treatment", f"{prefix}outcome"]
        times = [f"{prefix}event_time", "censoring_time"]
        return {
            f"{prefix}event_time": Node(event_time, Uniform(), parents=parents, latent=True),
            f"{prefix}time": Node(lambda event, censoring: np.minimum(event, censoring), parents=times),
            f"{prefix}status": Node(lambda event, censoring: _status(event, censoring, np.array(False)), parents=times),
        }

    def competing_if_spared(self, x: np.ndarray, subgroup: np.ndarray, treatment: np.ndarray) -> np.ndarray:
        """The chance of a competing event by the horizon, for those who do not have the event itself."""
        spared = 1 - self.risk(x, subgroup, treatment)
        competing = self.competing(x, subgroup, treatment)
        excess = (competing - spared).max()
        if excess > ROUNDING:
            raise InputError(
                f"The risk of the event and `competing` add up to {1 + excess:.4g} for some people. Only one of the "
                "two can come first, so their chances must add up to at most 1."
            )
        return np.asarray(np.minimum(competing / np.maximum(spared, ROUNDING), 1))

    def _competes(self, x: np.ndarray, subgroup: np.ndarray, treatment: np.ndarray, outcome: np.ndarray) -> np.ndarray:
        return np.where(outcome, 0, self.competing_if_spared(x, subgroup, treatment))

    def _event_time(
        self,
        x: np.ndarray,
        subgroup: np.ndarray,
        treatment: np.ndarray,
        outcome: np.ndarray,
        competing_event: np.ndarray,
        u: np.ndarray,
    ) -> np.ndarray:
        chance = np.where(competing_event, self.competing(x, subgroup, treatment), self.risk(x, subgroup, treatment))
        chance = np.clip(chance, ROUNDING, 1 - ROUNDING)
        hazard = -np.log1p(-chance)
        early = -np.log1p(-u * chance) / hazard
        late = 1 - np.log1p(-u) / hazard
        scaled = np.where(outcome | competing_event, early, late)
        with np.errstate(over="ignore"):  # An event that is all but impossible comes at an infinite time.
            return np.asarray(self.horizon * scaled ** (1 / self.shape))

    def _censoring_time(self, x: np.ndarray, subgroup: np.ndarray, treatment: np.ndarray, u: np.ndarray) -> np.ndarray:
        chance = np.clip(self.dropout(x, subgroup, treatment), 1e-100, 1 - ROUNDING)
        return np.asarray(np.minimum(self.horizon * u / -np.log1p(-chance), self.end))


def _status(event_time: np.ndarray, censoring_time: np.ndarray, competing_event: np.ndarray) -> np.ndarray:
    cause = np.where(competing_event, COMPETING, EVENT)
    return np.where(event_time <= censoring_time, cause, CENSORED)


FollowUp = Visit | EventTimes


def read_follow_up(
    population: Population,
    risk: ByArm,
    *,
    horizon: float | None,
    hazard_shape: float | None,
    follow_up: float | None,
    competing: tuple[object, object],
    dropout: tuple[object, object],
) -> FollowUp:
    """Check these arguments of `OPMModel`, and put them together. Each pair is untreated, then treated."""
    lost = _by_arm(population, "dropout", *dropout)
    if horizon is None:
        names = ("hazard_shape", "follow_up", "competing", "competing_treated")
        for name, value in zip(names, (hazard_shape, follow_up, *competing), strict=True):
            if value is not None:
                raise InputError(f"`{name}` describes event times, so it needs a `horizon`.")
        return Visit(lost if any(each is not None for each in dropout) else None)
    horizon = _positive("horizon", horizon)
    shape = _positive("hazard_shape", 1 if hazard_shape is None else hazard_shape)
    end = _positive("follow_up", 2 * horizon if follow_up is None else follow_up)
    times = EventTimes(risk, _by_arm(population, "competing", *competing), lost, horizon, shape, end)
    kinds = population.kinds(1, seed=0)
    for treated in (False, True):
        times.competing_if_spared(kinds.x, kinds.subgroup, np.full(len(kinds.x), treated))
    return times


def _by_arm(population: Population, name: str, untreated: object, treated: object) -> ByArm:
    without = population.quantity(name, 0 if untreated is None else untreated)
    if treated is None:
        return ByArm(without, without)
    return ByArm(without, population.quantity(f"{name}_treated", treated))


def _positive(name: str, value: object) -> float:
    number = float(exact(name, value))
    if number <= 0:
        raise InputError(f"`{name}` must be above 0, not {value}.")
    return number
