"""People for whom a study is not a fair sample: those whom its weights stand for, and those of a target."""

from dataclasses import is_dataclass, replace

import numpy as np
from scipy.special import expit

from study_generator.columns import Column
from study_generator.flags import EVENTS, NEW_KINDS

SELDOM = 0.2
OFTEN = 0.9
# So many people are met for each one whom a weighted study keeps.
MET_PER_KEPT = 2


def chances_kept(kind, people, table, law, world):
    """Each person's chance of being sampled, whose inverse is their weight. The outcome is that which was recorded."""
    if kind == "by columns":
        favoured = expit(world.choice([-2, 2]) * people.pull)
    elif kind == "by arm":
        favoured = table["arm"].isin([1, "drug"]).to_numpy() == (world.random() < 0.5)
    elif law.kind in EVENTS:
        favoured = table["y"].to_numpy() == 1
    else:
        favoured = table["y"].to_numpy() > (table["y"].median() if law.kind == "number" else 0)
    return SELDOM + (OFTEN - SELDOM) * favoured


def with_entry_criterion(kind, people, share, rng):
    """With a column in which this `share` of people lie beyond the study. Treatment harms them, as no study shows."""
    if kind not in NEW_KINDS:
        return people
    n = len(people.risk)
    beyond = rng.random(n) < share
    if kind == "new label":
        codes = np.where(beyond, 2, rng.integers(2, size=n))
        added = {"setting": Column(codes, np.zeros(n), np.array(["clinic", "hospital", "care home"]).take)}
    else:
        added = {"age": Column(np.where(beyond, rng.integers(76, 96, n), rng.integers(40, 76, n)), np.zeros(n))}
    return replace(people, columns=people.columns | added, benefit=np.where(beyond, -1, people.benefit))


def target_mass(flags, people, world):
    """How common each person's like is in the target. It depends only on columns that the audit is told of."""
    index = world.uniform(0.3, 1) * people.shown
    if flags["adjustment"] != "none":
        index = index + world.uniform(0.6, 1.2) * people.pull
    if flags["by"] == "yes":
        index = index + 0.5 * (people.region - 1)
    return 0.1 + expit(world.choice([-1, 1]) * index)


def some_of(part, rows):
    """These rows of every array in `part`, which is people or one of their fields."""
    if isinstance(part, np.ndarray):
        return part[rows]
    if isinstance(part, dict):
        return {name: some_of(each, rows) for name, each in part.items()}
    return replace(part, **some_of(vars(part), rows)) if is_dataclass(part) else part
