"""What each node of a model can be, and interventions that are checked against it."""

from __future__ import annotations

import math
import re
from collections.abc import Mapping
from functools import lru_cache

import numpy as np

from scm.errors import InputError, ModelError
from scm.nesting import Elsewhere, Under, check_nesting
from scm.node import Constant
from scm.queries.conditions import Domain
from scm.states import by_label, is_text, plain_values
from scm.structure import Action, Structure
from scm.worlds import World, simulate

TRIAL_UNITS = 2_048
TRIAL_SEED = 2**61 - 1
_MAX_GRID = 100_000


def domain(model: Structure, name: str) -> Domain:
    node = model.node(name)
    if node.states is not None:
        return Domain(name, np.array(node.states), np.array(node.states))
    if isinstance(node, Elsewhere) and isinstance(node.world, Structure):
        return domain(node.world, node.source)
    seen = plain_values(name, trial(model)[name])
    if seen.dtype == bool:
        return Domain(name, np.array([False, True]), seen)
    if is_text(seen) and node.noise is None:
        return Domain(name, _words(model, name), seen)
    return Domain(name, None, seen)


def _words(model: Structure, name: str) -> np.ndarray | None:
    """All the text that a node without noise can give, if its parents' states are known and few."""
    node = model.nodes[name]
    levels = []
    for known in (domain(model, parent) for parent in node.parents):
        if known.states is None or known.shape:
            return None
        levels.append(known.states)
    cells = math.prod(map(len, levels))
    if not levels or cells > _MAX_GRID:
        return None
    grid = {parent: each.ravel() for parent, each in zip(node.parents, np.meshgrid(*levels), strict=True)}
    try:
        return np.unique(plain_values(name, node.evaluate(name, grid, cells)))
    except ModelError:  # The grid may hold parents that never occur together.
        return None


@lru_cache(maxsize=2)
def trial(model: Structure) -> World:
    """A short run of the model, which shows what kind of values each node has."""
    try:
        return simulate(model, model.draw(TRIAL_UNITS, TRIAL_SEED), alone=True)
    except ModelError as error:
        if not re.search(rf"out of bounds.*\b{TRIAL_UNITS}\b", str(error)):
            raise
        raise ModelError(
            f"{error}. It reads other units, and must work for any number of them: write the top k by their ranks, "
            "as in scipy.stats.rankdata(-risk) <= k."
        ) from error


def as_action(do: Action | None) -> dict[str, object]:
    """An intervention as a dict. A Series is read by its index."""
    changes = by_label("The intervention", {} if do is None else do)
    if changes is None:
        raise InputError(f"An intervention is a dict such as {{'treated': False}}, not {do!r}.")
    return changes


def intervene(model: Structure, do: Mapping[str, object] | None) -> Structure:
    """`model.do(do)`, with each constant checked against what a trial run shows its node to be."""
    changes = as_action(do)
    check_nesting(changes)
    return model.do(_checked(model, changes, {})) if changes else model


def _checked(model: Structure, changes: dict[str, object], inner: dict[Under, Under]) -> dict[str, object]:
    for name, value in changes.items():
        if isinstance(value, Under):
            if value not in inner:
                inner[value] = Under(_checked(model, value.action, inner))
            changes[name] = inner[value]
        if not isinstance(value, str | int | float | np.generic):
            continue
        if value != value:
            raise InputError(f"Node {name!r} cannot be set to NaN.")
        if isinstance(model.node(name), Constant) and not isinstance(value, bool):
            continue  # A constant shows one value only, and do() has its own checks for it.
        known = domain(model, name)
        between_counts = known.seen.dtype.kind in "iu" and isinstance(value, float)
        if not known.shape and not between_counts:
            changes[name] = known.conform(np.array([value]))[0]
    return changes
