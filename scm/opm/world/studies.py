"""The tables that a study of an OPM would collect. They hold no noise and no counterfactual.

Every table has `x` (or `x[0]`, `x[1]`, ...), `subgroup` if there are any, `score`, `treatment` and `outcome`. An
outcome that was lost to dropout is missing. With a `horizon`, `outcome` says what happened at `time`: 0 for censoring,
1 for the event and 2 for a competing event. With `clusters` there is a `cluster`, counted from 0. The `score` of
someone who is `unscored` is missing. Each further outcome has a column of its name, and if it is timed `<name>_time`.
"""

from __future__ import annotations

import math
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
TARGET_START = 2**47
"""A target's people start here in the population of a seed, so that none of them is in a study with that seed."""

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
    sampling: Given | None = None,
) -> pd.DataFrame:
    """A trial that randomises treatment among `n` people of the historic population.

    Args:
        model: The world.
        n: How many people are in the trial.
        propensity: The chance of treatment: a number, a list by group or a function of `x`.
        missing: The share of outcomes lost completely at random, besides the model's own `dropout`.
        seed: Fixes the people and their arms.
        clusters: How many clusters the people come from, or a list of their relative sizes.
        randomise: "people", or "clusters" to treat all or none of each cluster.
        sampling: Each person's chance of being in the study, given as `untreated` is. People are drawn until `n` are
            in it, and the column `weight` is 1 over their chance.

    Returns:
        One row for each person. The columns are `x` (or `x[0]`, `x[1]`, ...), `subgroup` if there are any, `score`,
        `usual` (what the historic policy would have chosen), `treatment`, `outcome` and `propensity`, with `cluster`
        and `time` where they apply.

    Example:
        >>> from scm.opm import OPMModel, simulate_trial
        >>> case = {"p_x": [0.5, 0.5], "untreated": [0.8, 0.2], "treated": [0.8, 0.5], "good_outcome": 1}
        >>> model = OPMModel(**case, historic="everyone", threshold=0.6)
        >>> trial = simulate_trial(model, 20_000)
        >>> trial[trial["x"] == 1].groupby("treatment")["outcome"].mean().round(1).tolist()
        [0.2, 0.5]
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
    world = _sample(model, trial, n, seed, sampling)
    frame = _recorded(model, world, "usual")
    frame["propensity"] = chance(world["x"], world["subgroup"])
    if missing:
        frame["outcome"] = frame["outcome"].mask(world.units.noise("lost", Uniform()) < missing)
    return _sampled_rows(frame, world, n)


def simulate_records(
    model: OPMModel, n: int, *, seed: int = 0, clusters: Clusters = None, sampling: Given | None = None
) -> pd.DataFrame:
    """Observational records of `n` people, who were treated as the historic policy chose.

    Args:
        model: The world. Its `x` and `subgroup` are all the confounders that there are.
        n: How many people are in the records.
        seed: Fixes the people.
        clusters: How many clusters the people come from, or a list of their relative sizes.
        sampling: Each person's chance of being in the records, as in `simulate_trial`.

    Returns:
        One row for each person. The columns are `x` (or `x[0]`, `x[1]`, ...), `subgroup` if there are any, `score`,
        `treatment` and `outcome`, with `cluster` and `time` where they apply.

    Example:
        >>> from scm.opm import OPMModel, simulate_records
        >>> case = {"p_x": [0.5, 0.5], "untreated": [0.8, 0.2], "treated": [0.8, 0.5], "good_outcome": 1}
        >>> model = OPMModel(**case, historic="everyone", threshold=0.6)
        >>> records = simulate_records(model, 500)
        >>> list(records.columns), int(records["treatment"].sum())
        (['x', 'score', 'treatment', 'outcome'], 500)
    """
    check_count("n", n, high=MAX_PATIENTS)
    population = _in_clusters(model.before, _cluster_shares(model, clusters), seed)
    world = _sample(model, population, n, seed, sampling)
    return _sampled_rows(_recorded(model, world), world, n)


def simulate_target(model: OPMModel, n: int, *, seed: int = 0) -> pd.DataFrame:
    """The people who will meet the policy, before anyone is treated: the `target` of an audit.

    Args:
        model: The world. Its people are those after deployment, so `shifted_p_x` or `shifted_features` applies.
        n: How many people.
        seed: Fixes them. They are other people than those of a study with the same seed.

    Returns:
        One row for each person, with `x` (or `x[0]`, `x[1]`, ...), `subgroup` if there are any, `score` and `usual`.

    Example:
        >>> from scm.opm import OPMModel, simulate_target
        >>> case = {"p_x": [0.5, 0.5], "untreated": [0.8, 0.2], "treated": [0.8, 0.5], "good_outcome": 1}
        >>> model = OPMModel(**case, historic="everyone", threshold=0.6)
        >>> list(simulate_target(model, 100).columns)
        ['x', 'score', 'usual']
    """
    check_count("n", n, high=MAX_PATIENTS)
    return _baseline(model, model.without.run(Units(n, seed, TARGET_START)), "usual").reset_index(drop=True)


def simulate_logs(
    model: OPMModel,
    n: int,
    *,
    n_after: int | None = None,
    seed: int = 0,
    clusters: Clusters = None,
    same_clusters: bool = False,
) -> pd.DataFrame:
    """Records of some people before deployment, and of other people after it.

    Args:
        model: The world.
        n: How many people are seen before deployment.
        n_after: How many are seen after it. None means as many.
        seed: Fixes the people.
        clusters: How many clusters each period's people come from, or a list of their relative sizes.
        same_clusters: Whether both periods have the same clusters. Otherwise each has its own.

    Returns:
        One row for each person, with the columns of `simulate_records`, and `period`, which is "before" or "after".

    Example:
        >>> from scm.opm import OPMModel, simulate_logs
        >>> case = {"p_x": [0.5, 0.5], "untreated": [0.8, 0.2], "treated": [0.8, 0.5], "good_outcome": 1}
        >>> model = OPMModel(**case, historic="everyone", threshold=0.6)
        >>> simulate_logs(model, 5_000).groupby("period")["treatment"].mean().round(1).to_dict()
        {'after': 0.5, 'before': 1.0}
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
    for name in model.nodes:
        if name.rpartition(".")[2] == "cluster_luck":
            lucks = Units(first + len(shares), seed).noise(name, CLUSTER_LUCK)
            nodes[name] = lambda cluster, lucks=lucks: lucks[cluster]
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


def _sample(model: OPMModel, study: SCM, n: int, seed: int, sampling: Given | None) -> World:
    """`n` people, or with `sampling` enough of them that at least `n` are `sampled`."""
    if sampling is None:
        return study.run(study.draw(n, seed))
    chance = model._quantity("sampling", sampling)

    def weight(x: np.ndarray, subgroup: np.ndarray) -> np.ndarray:
        chances = chance(x, subgroup)
        if not chances.all():
            raise InputError("`sampling` must be above 0 for everyone, since no weight stands for people never seen.")
        return np.asarray(1 / chances)

    kinds = model._population.kinds(n, seed)
    share = kinds.weights @ (1 / weight(kinds.x, kinds.subgroup))
    study = SCM(study.nodes, sampled=Bernoulli(chance, parents=["x", "subgroup"]), weight=weight)
    size = math.ceil((n + 4 * math.sqrt(n)) / share)
    while True:
        check_count("The number of people from whom `sampling` draws `n`", size, high=MAX_PATIENTS)
        world = study.run(study.draw(size, seed))
        if world["sampled"].sum() >= n:
            return world
        size *= 2


def _sampled_rows(frame: pd.DataFrame, world: World, n: int) -> pd.DataFrame:
    if "sampled" not in world:
        return frame
    return frame.assign(weight=world["weight"])[world["sampled"]].head(n)


def _baseline(model: OPMModel, world: World, *extra: str) -> pd.DataFrame:
    names = ["x"]
    if model.p_subgroup is not None:
        names.append("subgroup")
    if "cluster" in world:
        names.append("cluster")
    frame = world.to_frame([*names, "score", *extra])
    if "unscored" in world:
        frame["score"] = frame["score"].mask(world["unscored"])
    return frame.astype({name: int for name, dtype in frame.dtypes.items() if dtype == np.dtype(bool)})


def _recorded(model: OPMModel, world: World, *extra: str) -> pd.DataFrame:
    frame = _baseline(model, world, *extra, "treatment")
    outcomes = [("outcome", "time", ""), *((name, f"{name}_time", f"{name}.") for name in model.also or ())]
    for column, time, prefix in outcomes:
        values = world[f"{prefix}outcome"]
        frame[column] = values.astype(int if values.dtype == bool else float)
        if f"{prefix}time" in world:
            frame[column] = world[f"{prefix}status"]
            frame[time] = world[f"{prefix}time"]
        if "dropout" in world:
            frame[column] = frame[column].mask(world["dropout"])
    return frame
