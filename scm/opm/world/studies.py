"""The tables that a study of an OPM would collect. They hold no noise and no counterfactual.

Every table has `x` (or `x[0]`, `x[1]`, ...), `subgroup` if there are any, `score`, `treatment` and `outcome`. An
outcome that was lost to dropout is missing. With a `horizon`, `outcome` says what happened at `time`: 0 for censoring,
1 for the event and 2 for a competing event. With `clusters` there is a `cluster`, counted from 0.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

import numpy as np

from scm.errors import InputError, check_choice, check_count, check_share
from scm.mechanisms import Bernoulli, Categorical
from scm.model import SCM
from scm.noise import Uniform
from scm.opm.exact.rational import exact, listed
from scm.opm.quantities import Given
from scm.opm.world.clusters import CLUSTER_LUCK
from scm.opm.world.model import MAX_PATIENTS, OPMModel
from scm.units import Units
from scm.worlds import World

if TYPE_CHECKING:
    import pandas as pd

MAX_STUDY_CLUSTERS = 100_000

Clusters = int | Sequence[float] | None
"""A number of clusters that people are equally likely to belong to, or the clusters' relative sizes."""


def simulate_trial(
    model: OPMModel,
    n: int,
    *,
    propensity: Given = 0.5,
    missing: float = 0,
    seed: int = 0,
    clusters: Clusters = None,
    randomise: str = "people",
) -> pd.DataFrame:
    """A trial that randomises treatment among `n` people of the historic population.

    The columns are `x` (or `x[0]`, `x[1]`, ...), `subgroup` if there are any, `score`, `usual` (what the historic
    policy would have chosen), `treatment`, `outcome` and `propensity`, with `cluster` and `time` where they apply.

    Args:
        propensity: The chance of treatment: a number, a list by group or a function of `x`.
        missing: The share of outcomes lost completely at random, besides the model's own `dropout`.
        clusters: How many clusters the people come from, or a list of their relative sizes.
        randomise: "people", or "clusters" to treat all or none of each cluster.
    """
    check_count("n", n, high=MAX_PATIENTS)
    check_share("missing", missing, "[)")
    check_choice("randomise", randomise, ("people", "clusters"))
    shares = _cluster_shares(model, clusters)
    population = _in_clusters(model.before, shares, seed)
    if randomise == "clusters":
        treated = _treated_clusters(shares, propensity, seed)
        chance = model._quantity("propensity", treated.mean())
        trial = population.do(treatment=lambda cluster: treated[cluster])
    else:
        chance = model._quantity("propensity", propensity)
        trial = population.do(treatment=Bernoulli(chance, parents=["x", "subgroup"]))
    world = trial.run(trial.draw(n, seed))
    frame = _recorded(model, world, "usual")
    frame["propensity"] = chance(world["x"], world["subgroup"])
    if missing:
        frame["outcome"] = frame["outcome"].mask(world.units.noise("lost", Uniform()) < missing)
    return frame


def simulate_records(model: OPMModel, n: int, *, seed: int = 0, clusters: Clusters = None) -> pd.DataFrame:
    """Observational records of `n` people, who were treated as the historic policy chose.

    The columns are `x` (or `x[0]`, `x[1]`, ...), `subgroup` if there are any, `score`, `treatment` and `outcome`, with
    `cluster` and `time` where they apply. `x` and `subgroup` are all the confounders that there are.
    """
    check_count("n", n, high=MAX_PATIENTS)
    population = _in_clusters(model.before, _cluster_shares(model, clusters), seed)
    return _recorded(model, population.run(population.draw(n, seed)))


def simulate_logs(
    model: OPMModel,
    n: int,
    *,
    n_after: int | None = None,
    seed: int = 0,
    clusters: Clusters = None,
    same_clusters: bool = False,
) -> pd.DataFrame:
    """Records of `n` people before deployment, and of as many other people (or `n_after`) after it.

    The columns are those of `simulate_records`, and `period`, which is "before" or "after". Each period has `clusters`
    of its own, unless `same_clusters` says that they are the same in both.
    """
    import pandas as pd

    before = simulate_records(model, n, seed=seed, clusters=clusters)
    n_after = n if n_after is None else n_after
    check_count("n_after", n_after, high=MAX_PATIENTS)
    shares = _cluster_shares(model, clusters)
    first = 0 if same_clusters or shares is None else len(shares)
    deployed = _in_clusters(model.after, shares, seed, first)
    after = _recorded(model, deployed.run(Units(n_after, seed, start=n)))
    return pd.concat([before.assign(period="before"), after.assign(period="after")])


def _cluster_shares(model: OPMModel, clusters: Clusters) -> np.ndarray | None:
    if clusters is None:
        if model.icc:
            raise InputError("The model has an `icc`, so say how many `clusters` the study's people come from.")
        return None
    if not isinstance(clusters, Iterable):
        check_count("clusters", clusters, high=MAX_STUDY_CLUSTERS)
        return np.full(clusters, 1 / clusters)
    given = listed("clusters", clusters, MAX_STUDY_CLUSTERS)
    sizes = np.array([exact("clusters", size) for size in given], float)
    if sizes.min() <= 0:
        raise InputError(f"The relative sizes in `clusters` must be above 0, not {sizes.min():g}.")
    return np.asarray(sizes / sizes.sum())


def _in_clusters(model: SCM, shares: np.ndarray | None, seed: int, first: int = 0) -> SCM:
    """`model` with a node `cluster`, numbered from `first`, whose people all have one draw of the cluster's luck."""
    if shares is None:
        return model
    nodes: dict[str, object] = {**model.nodes, "cluster": Categorical(shares, range(first, first + len(shares)))}
    if "cluster_luck" in nodes:
        lucks = Units(first + len(shares), seed).noise("cluster_luck", CLUSTER_LUCK)
        nodes["cluster_luck"] = lambda cluster: lucks[cluster]
    return SCM(nodes)


def _treated_clusters(shares: np.ndarray | None, propensity: Given, seed: int) -> np.ndarray:
    """A random choice of clusters, as near to the share `propensity` of them as leaves each arm at least one."""
    if shares is None or len(shares) < 2:
        raise InputError('`randomise="clusters"` needs at least 2 `clusters`.')
    check_share("propensity", propensity, "()")
    wanted = round(exact("propensity", propensity) * len(shares))
    count = min(max(wanted, 1), len(shares) - 1)
    lots = Units(len(shares), seed).noise("cluster_arm", Uniform())
    return np.asarray(lots <= np.sort(lots)[count - 1])


def _recorded(model: OPMModel, world: World, *extra: str) -> pd.DataFrame:
    names = ["x"]
    if model.p_subgroup is not None:
        names.append("subgroup")
    if "cluster" in world:
        names.append("cluster")
    frame = world.to_frame([*names, "score", *extra, "treatment", "outcome"])
    frame = frame.astype({name: int for name, dtype in frame.dtypes.items() if dtype == np.dtype(bool)})
    if "time" in world:
        frame["outcome"] = world["status"]
        frame["time"] = world["time"]
    if "dropout" in world:
        frame["outcome"] = frame["outcome"].mask(world["dropout"])
    return frame
