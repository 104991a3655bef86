"""Further outcomes, such as bleeding beside stroke. Each has its own luck, and its clusters have their own too."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from scm.errors import InputError, did_you_mean
from scm.node import Node
from scm.opm.exact.alignment import aligned
from scm.opm.exact.rational import outcome_value
from scm.opm.quantities import stored
from scm.opm.world.care import read_care
from scm.opm.world.follow_up import ByArm, EventTimes, FollowUp
from scm.opm.world.outcomes import Outcome
from scm.opm.world.population import Population

Also = Mapping[str, Mapping[str, Any]]
"""For each further outcome's name, its `KEYS`."""

KEYS = ("untreated", "treated", "good_outcome", "higher_is", "spread", "timed")
COLUMNS = (
    "x",
    "subgroup",
    "cluster",
    "score",
    "usual",
    "treatment",
    "outcome",
    "time",
    "propensity",
    "weight",
    "period",
)
"""What simulated tables call their other columns."""


@dataclass(frozen=True, eq=False)
class FurtherOutcome:
    """Its nodes are named as those of the main outcome are, after `name` and a dot. An event has `times`."""

    name: str
    outcome: Outcome
    times: EventTimes | None
    higher_is_better: bool

    def nodes(self) -> dict[str, Node]:
        prefix = f"{self.name}."
        return self.outcome.nodes(prefix) | ({} if self.times is None else self.times.further_nodes(prefix))


def stored_also(also: object, labelled: Mapping[str, object]) -> Also:
    """A checked copy of `also`, whose values by group are in the order of the model's `labelled` arguments."""
    if not isinstance(also, Mapping) or not all(isinstance(each, Mapping) for each in also.values()):
        raise InputError('`also` has a dict for each outcome, as in {"bleed": {"untreated": 0.01, "treated": ...}}.')
    taken = {*COLUMNS, *(f"{name}_time" for name in also)}
    for name, given in also.items():
        if not isinstance(name, str) or not name.isidentifier() or name in taken:
            raise InputError(f"`also` cannot name an outcome {name!r}. It must be one word that no other column has.")
        for key in given:
            if key not in KEYS:
                raise InputError(f"`also` gives {name!r} the unknown key {key!r}. {did_you_mean(key, KEYS)}")
        if "untreated" not in given or "treated" not in given:
            raise InputError(f"`also` must give {name!r} both `untreated` and `treated`.")
    flat = {f"{name}.{key}": value for name, given in also.items() for key, value in given.items()}
    values = aligned({**labelled, **flat})
    return {name: {key: stored(values[f"{name}.{key}"]) for key in given} for name, given in also.items()}


def read_further(
    name: str,
    given: Mapping[str, Any],
    population: Population,
    follow_up: FollowUp,
    *,
    historic: object,
    coupling: str,
    icc: float,
    cluster_effect: str,
) -> FurtherOutcome:
    """Check one entry of `also`. It shares the other arguments with the main outcome."""
    own: dict[str, Any] = {key: given.get(key) for key in KEYS if key != "timed"}
    try:
        if own["good_outcome"] is not None:
            own["good_outcome"] = outcome_value(own["good_outcome"])
        care = read_care(
            population, **own, historic=historic, coupling=coupling, icc=icc, cluster_effect=cluster_effect
        )
    except InputError as error:
        raise InputError(f"For {name!r} in `also`: {error}") from error
    times = None
    if given.get("timed"):
        if not isinstance(follow_up, EventTimes) or own["good_outcome"] is None:
            raise InputError(f"For {name!r} in `also`: `timed` needs its `good_outcome`, and the model's `horizon`.")
        never = population.quantity("competing", 0)
        risk = ByArm(care.outcome.untreated, care.outcome.treated)
        times = replace(follow_up, risk=risk, competing=ByArm(never, never))
    return FurtherOutcome(name, care.outcome, times, own["good_outcome"] == 1 or own["higher_is"] == "better")
