"""What the simulated rollouts share: drawing an outcome, and writing people down as the rows of a file."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

OUTCOMES = ("binary", "rare", "numeric", "skewed", "count")
BINARY = ("binary", "rare")


@dataclass(frozen=True)
class Rollout:
    """One study, the arguments with which to audit it, and what kind of study it is.

    `truth` has the true value of each quantity by name. `worsening` is the true change, signed so that above 0 is bad.
    """

    flags: dict
    table: pd.DataFrame
    arguments: dict
    truth: dict
    worsening: float


def pick(rng, *levels):
    return levels[rng.integers(len(levels))]


def usual_mean(kind, rng):
    """Every other part of a world is a multiple of this, and they add up to less than it. So no risk is cut off."""
    ranges = {"binary": (0.15, 0.5), "rare": (0.01, 0.04), "numeric": (1, 200), "skewed": (1, 200), "count": (2, 40)}
    return rng.uniform(*ranges[kind])


def draw_outcome(kind, mean, usual, rng):
    """An outcome for each `mean`, which is exactly its expectation."""
    if kind == "numeric":
        return mean + usual * rng.uniform(0.2, 1) * rng.normal(size=len(mean))
    assert mean.min() > 0 and (kind not in BINARY or mean.max() < 1)
    if kind == "skewed":
        return mean * rng.lognormal(-0.5, 1, len(mean))
    if kind == "count":
        return rng.poisson(mean)
    return (rng.random(len(mean)) < mean).astype(int)


def autoregression(correlation, shape, rng):
    """Standard normal values that follow an AR(1) along the last axis."""
    path = rng.normal(size=shape)
    for step in range(1, shape[-1]):
        path[..., step] = correlation * path[..., step - 1] + np.sqrt(1 - correlation**2) * path[..., step]
    return path


def effect_size(kind, rng):
    return 0.0 if kind == "nil" else pick(rng, -1, 1) * rng.uniform(0.05, 0.2)


def direction(kind, rng):
    """The argument that says what is good, and the sign of a change for the worse."""
    worse = pick(rng, 1, -1)
    if kind in BINARY:
        return {"good_outcome": int(worse < 0)}, worse
    return {"higher_is": "worse" if worse > 0 else "better"}, worse


def as_rows(people, kind):
    """A row for each person, for each set of identical people ("tallies"), or for each cell's mean. And `weight`."""
    if kind == "people":
        return people, {}
    averaged = [] if kind == "tallies" else [name for name in ("outcome", "age") if name in people]
    cells = people.groupby([name for name in people if name not in averaged])
    rows = cells[averaged].mean().assign(n=cells.size()) if averaged else cells.size().to_frame("n")
    return rows.reset_index(), {"weight": "n"}


def written(period, kind):
    """Periods as a file might hold them."""
    if kind == "numbers":
        return period + 1990
    if kind == "months":
        return (np.datetime64("2003-11") + period).astype("datetime64[D]").astype(str)
    days = 7 if kind == "weeks" else 1
    return (np.datetime64("2019-12-02") + days * period).astype("datetime64[s]")


def shuffled(rows, rng):
    return rows.iloc[rng.permutation(len(rows))].reset_index(drop=True)
