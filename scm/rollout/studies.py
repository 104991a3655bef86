"""The table that a rollout collects, and the truth that it aims at."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from scm.errors import check_count
from scm.estimate import Estimate
from scm.model import SCM
from scm.node import Node
from scm.opm.metrics import weighted_auc
from scm.result import Record
from scm.rollout.model import NEVER
from scm.rollout.schedule import MAX_ROWS, Schedule
from scm.worlds import World

if TYPE_CHECKING:
    import pandas as pd

AUC_BATCHES = 10


@dataclass(frozen=True)
class RolloutTruth(Record):
    """What the model does to those who have it and can be judged, in clusters like these.

    Attributes:
        outcome_change: The change in their mean outcome.
        individuals_harmed: The share of them whose own outcome is worse than it would have been.
        individuals_helped: The share whose own outcome is better.
        auc_change: The change in the AUC of the score among them, or None unless the outcome takes both 0 and 1.

    Example:
        A model that lowers everyone's risk harms nobody, since one draw of luck serves both worlds.

        >>> from scm.rollout import Schedule, rollout_model, rollout_truth
        >>> truth = rollout_truth(rollout_model(effect=-0.1), Schedule.parallel(100), n=2000)
        >>> round(truth.outcome_change.value, 3), truth.individuals_harmed.value
        (-0.1, 0.0)
    """

    outcome_change: Estimate
    individuals_harmed: Estimate
    individuals_helped: Estimate
    auc_change: Estimate | None


def simulate_rollout(model: SCM, schedule: Schedule, *, seed: int = 0) -> pd.DataFrame:
    """One row for each person of a rollout: `cluster`, `period`, `deployed`, `score` and `outcome`.

    Args:
        model: A `rollout_model`.
        schedule: Who gets the model, and when. A lone site is one of average level and response.
        seed: Fixes the study. Each seed draws new clusters.

    Returns:
        A data frame that `audit_rollout` can read. Clusters and periods count from 0, and a higher outcome is worse.

    Example:
        >>> from scm.rollout import Schedule, rollout_model, simulate_rollout
        >>> rows = simulate_rollout(rollout_model(), Schedule.staggered(clusters=4, periods=4, people=10, never=1))
        >>> rows.groupby("period")["deployed"].mean().tolist()
        [0.0, 0.25, 0.5, 0.75]
    """
    import pandas as pd

    shape = (schedule.clusters, schedule.periods, schedule.people)
    cluster, period, _ = np.indices(shape).reshape(3, -1)
    world = model.run(model.draw(schedule.rows, seed))
    # A cluster, or a period, is the same in all of its rows: each takes the traits of the unit with its number.
    starts = np.empty(schedule.clusters)
    starts[np.argsort(-world["priority"][: schedule.clusters])] = np.sort(schedule.starts)
    shared = {name: world[name][cluster] for name in ("priority", "level", "response")}
    shared["period_luck"] = world["period_luck"][period]
    shared["local_luck"] = _local_luck(world, schedule)[cluster, period]
    world = _placed(world, schedule, period=period, start=starts[cluster], **shared)
    return pd.DataFrame(
        {
            "cluster": cluster,
            "period": period,
            "deployed": world["deployed"].astype(int),
            "score": world["score"],
            "outcome": world["outcome"] * 1,
        }
    )


def rollout_truth(model: SCM, schedule: Schedule, *, n: int = 200_000, seed: int = 0) -> RolloutTruth:
    """The same people with the model and without it, at this schedule's mix of periods and times since the start.

    Args:
        model: A `rollout_model`.
        schedule: Who gets the model, and when.
        n: How many people to simulate, each in a cluster of their own.
        seed: Fixes those people.

    Returns:
        The true mean change, the shares of people harmed and helped, and the change in AUC, with simulation errors.

    Example:
        An effect of 2 points grows by 2 each period, so over three periods it averages 4.

        >>> from scm.rollout import Schedule, rollout_model, rollout_truth
        >>> model = rollout_model(effect=0.02, growth=0.02)
        >>> round(rollout_truth(model, Schedule.series(before=12, after=3), n=2000).outcome_change.value, 2)
        0.04
    """
    from scipy.special import ndtri

    check_count("n", n, 100, MAX_ROWS)
    world = model.run(model.draw(n, seed))
    rng = np.random.default_rng(seed)
    rank, period = rng.choice(np.argwhere(schedule.judged()), n).T
    # Among so many uniform draws, the one of a given rank has a beta distribution.
    priority = ndtri(rng.beta(schedule.clusters - rank, rank + 1))
    deployed = _placed(world, schedule, period=period, start=np.sort(schedule.starts)[rank], priority=priority)
    without = deployed.do(start=NEVER)
    return RolloutTruth(
        outcome_change=Estimate.of_mean(deployed["expected"] - without["expected"]),
        individuals_harmed=Estimate.of_mean(deployed["outcome"] > without["outcome"]),
        individuals_helped=Estimate.of_mean(deployed["outcome"] < without["outcome"]),
        auc_change=_auc_change(deployed, without),
    )


def _local_luck(world: World, schedule: Schedule) -> np.ndarray:
    """By cluster and period. The model's own mechanism carries each period's luck into the next."""
    node = world.model.node("local_luck")
    fresh = world.units["local_luck"][: schedule.clusters * schedule.periods].reshape(schedule.periods, -1)
    inputs = {name: world[name][: schedule.clusters] for name in node.parents}
    path = []
    for u in fresh:
        path.append(node.evaluate("local_luck", inputs | {"u": u}, schedule.clusters))
        inputs["earlier_luck"] = path[-1]
    return np.column_stack(path)


def _placed(world: World, schedule: Schedule, **values: np.ndarray) -> World:
    """The world in which each unit has these values."""
    if schedule.clusters == 1:
        values |= dict.fromkeys(("level", "response"), np.zeros(len(world.units)))
    return world.do({name: _given(each) for name, each in values.items()})


def _given(values: np.ndarray) -> Node:
    return Node(lambda score: values)


def _auc_change(deployed: World, without: World) -> Estimate | None:
    """Its simulation error comes from batches of people."""
    if deployed["outcome"].dtype != bool:
        return None
    changes = []
    for rows in np.array_split(np.arange(len(deployed.units)), AUC_BATCHES):
        after, before = (
            weighted_auc(each["score"][rows], each["expected"][rows], np.ones(len(rows)))
            for each in (deployed, without)
        )
        if after is None or before is None:
            return None
        changes.append(after - before)
    return Estimate.of_mean(changes)
