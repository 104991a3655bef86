"""Simulated parallel arms and staggered rollouts.

A person's expected outcome is a sum, so the true effect is known exactly. A cluster's size says nothing of its effect.
"""

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from study_generator.rollout_rows import (
    BINARY,
    OUTCOMES,
    Rollout,
    as_rows,
    autoregression,
    direction,
    draw_outcome,
    effect_size,
    pick,
    shuffled,
    usual_mean,
    written,
)

ANTICIPATION = 2


def draw_panel(rng, *, design, clusters=None, broken=False):
    """`design` is "person", "cluster", "randomised" or "chosen". The last two are staggered."""
    count = clusters or int(rng.integers(8, 61))
    flags = _flags(design, count, rng)
    if broken:
        flags |= {"effect": "constant", "covariates": "age", "rows": "people"}
    if flags["clusters"] == "none":
        count = 1
    level, response, slope = rng.normal(size=(3, count))
    if design in ("person", "cluster"):
        people = _arms(design, flags, level, broken, rng)
    else:
        # The order may follow the clusters' levels. If it follows their own trends, those are not parallel.
        priority = rng.normal(size=count) if design == "randomised" else level + rng.normal(size=count)
        people = _wedge(flags, slope if broken and design == "chosen" else priority, rng)
    # Age shows only a part of frailty.
    people["age"] = people["frailty"] + rng.normal(size=len(people))
    people["sex"] = rng.choice(["f", "m"], len(people))
    cluster, period, since = (people[name].to_numpy() for name in ("cluster", "period", "since"))

    periods = period.max() + 1
    correlation = {"none": 0, "some": 0.5, "strong": 0.9}[flags.get("serial correlation", "none")]
    wobble = autoregression(correlation, (count, periods), rng)
    # Only a number can take normal effects. Other outcomes have limits, and get effects that are bounded.
    limited = (lambda z: z / 2) if flags["outcome"] == "numeric" else np.tanh
    relative = 1 + rng.uniform(-0.1, 0.1, periods)[period] + 0.15 * np.tanh(people["frailty"].to_numpy())
    if count > 1:
        relative += (0.22 if broken else rng.uniform(0, 0.22)) * limited(level)[cluster]
        drifts = flags.get("own trends") == "yes" or (broken and design == "chosen")
        if drifts:
            relative += 0.2 * limited(slope)[cluster] * (2 * period / periods - 1)
        relative += (0.02 if drifts else rng.uniform(0, 0.2)) * limited(wobble)[cluster, period]

    size = effect_size(flags["effect"], rng)
    mean_effect = np.full(len(people), size)
    if flags["effect"] == "growing":
        mean_effect *= 1.5 * (since.clip(0) + 1) / (since.max() + 1)
    effect = mean_effect + (0.1 * limited(response)[cluster] if flags["effect"] == "by cluster" else 0)
    if flags["by"] == "yes":
        effect = effect * np.where(people["sex"] == "f", 1, 0.5)
        mean_effect *= 0.75
    acts = since >= (-ANTICIPATION if broken and design == "randomised" else 0)
    usual = usual_mean(flags["outcome"], rng)
    people["outcome"] = draw_outcome(flags["outcome"], usual * (relative + acts * effect), usual, rng)
    change = usual * mean_effect[_judged(people)].mean()

    good, worse = direction(flags["outcome"], rng)
    table, arguments = _recorded(people, flags, rng)
    arguments |= good | {"randomised": design != "chosen"}
    return Rollout(flags, table, arguments, {"outcome_change": change}, worse * change)


def _flags(design, count, rng):
    outcome = pick(rng, *OUTCOMES)
    staggered = design in ("randomised", "chosen")
    flags = {
        "outcome": outcome,
        "rows": pick(rng, "people", "means", "tallies" if outcome in BINARY else "people"),
        "clusters": "8 to 11" if count < 12 else "12 to 23" if count < 24 else "24 to 60",
        "covariates": pick(rng, "none", "none", "age", "age and region"),
        "by": pick(rng, "no", "no", "yes"),
    }
    if design == "person" and rng.random() < 0.75:
        return flags | {"clusters": "none", "effect": pick(rng, "nil", "constant")}
    flags["sizes"] = pick(rng, "equal", "unequal")
    flags["effect"] = pick(rng, "nil", "constant", "by cluster", *["growing"] * staggered)
    if staggered:
        flags["serial correlation"] = pick(rng, "none", "some", "strong")
        flags["never deployed"] = pick(rng, "none", "some")
        flags["gaps"] = pick(rng, "no", "no", "yes")
        flags["periods"] = pick(rng, "numbers", "months", "weeks")
    if design == "randomised":
        flags["own trends"] = pick(rng, "no", "no", "yes")
    return flags


def _sizes(flags, count, typical, rng):
    """A study of a rare outcome takes more people."""
    typical *= 5 if flags["outcome"] == "rare" else 1
    spread = 0.7 if flags.get("sizes") == "unequal" else 0
    return np.ceil(typical * rng.lognormal(0, spread, count)).astype(int)


def _arms(design, flags, level, broken, rng):
    """Where randomisation is `broken`, the frail, or the clusters with high levels, tend to get the model."""
    count = len(level)
    typical = rng.integers(300, 3000) if count == 1 else rng.integers(20, 120)
    cluster = np.arange(count).repeat(_sizes(flags, count, typical, rng))
    frailty = rng.normal(size=len(cluster))
    # Each arm gets at least three clusters.
    share = pick(rng, 0.5, 0.5, 0.35, 0.65)
    if design == "person":
        lot = rng.normal(size=len(cluster)) + 2 * broken * frailty
        deployed = lot > np.quantile(lot, 1 - share)
    else:
        lot = rng.normal(size=count) + 2 * broken * level
        deployed = (lot.argsort().argsort() >= count - round(share * count))[cluster]
        frailty += 0.3 * level[cluster]
    return pd.DataFrame({"cluster": cluster, "period": 0, "since": np.where(deployed, 0, -np.inf), "frailty": frailty})


def _wedge(flags, priority, rng):
    count = len(priority)
    never = max(2, round(count * rng.uniform(0.15, 0.5))) if flags["never deployed"] == "some" else 0
    steps = rng.integers(3, min(count - never, 8) + 1)
    before = rng.integers(2, 7)
    stride = pick(rng, 1, 1, 2)
    periods = before + stride * steps + rng.integers(3)
    in_order = before + stride * (np.arange(count - never) * steps // (count - never))
    starts = np.append(in_order, [np.inf] * never)[(-priority).argsort().argsort()]

    sizes = np.tile(_sizes(flags, count, rng.integers(4, 25), rng)[:, None], periods)
    if flags["sizes"] == "unequal":
        sizes = 1 + rng.poisson(sizes)
    if flags["gaps"] == "yes":
        seen = rng.random(sizes.shape) > 0.15
        seen[np.arange(count), rng.integers(before, size=count)] = True
        sizes *= seen
    cluster, period = np.indices(sizes.shape).reshape(2, -1).repeat(sizes.ravel(), axis=1)
    frailty = rng.normal(size=len(cluster))
    return pd.DataFrame({"cluster": cluster, "period": period, "since": period - starts[cluster], "frailty": frailty})


def _judged(people):
    """Those with the model whose cluster and period are linked by rows without it. In parallel arms, all with it."""
    deployed = (people["since"] >= 0).to_numpy()
    if not people["period"].any():
        return deployed
    cluster = people["cluster"].to_numpy()
    period = cluster.max() + 1 + people["period"].to_numpy()
    links = coo_array((np.ones((~deployed).sum()), (cluster[~deployed], period[~deployed])), (period.max() + 1,) * 2)
    _, part = connected_components(links, directed=False)
    return deployed & (part[cluster] == part[period])


def _recorded(people, flags, rng):
    """The table, and the arguments that name its columns."""
    rows = people[["outcome"]].assign(deployed=(people["since"] >= 0).astype(int))
    arguments = {"deployed": "deployed", "outcome": "outcome"}
    if flags["clusters"] != "none":
        rows["ward"] = people["cluster"]
        arguments["cluster"] = "ward"
    elif flags["rows"] == "means":
        rows["batch"] = rng.integers(rng.integers(10, 40), size=len(rows))
    if "periods" in flags:
        rows["when"] = people["period"]
        arguments["period"] = "when"
    if flags["covariates"] != "none":
        rows["age"] = 60 + 10 * people["age"].round(0 if flags["rows"] == "tallies" else 1)
        arguments["covariates"] = ["age"]
    if flags["covariates"] == "age and region":
        rows["region"] = rng.integers(3, size=len(rows))
        arguments |= {"covariates": ["age", "region"], "categorical": ["region"]}
    if flags["by"] == "yes":
        rows["sex"] = people["sex"]
        arguments["by"] = "sex"
    rows, weight = as_rows(rows, flags["rows"])
    if "periods" in flags:
        rows["when"] = written(rows["when"].to_numpy(), flags["periods"])
    return shuffled(rows, rng), arguments | weight
