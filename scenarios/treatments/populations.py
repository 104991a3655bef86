"""Models whose mechanisms read other units, so that a unit's fate depends on how many others there are."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np

from scm.errors import ModelError
from scm.model import SCM

MANY_UNITS = 200_000
"""The units from which a true mean is simulated, where each is on its own."""

POPULATIONS = 100
"""The populations from which it is simulated otherwise."""


def seeds(seed: int, count: int) -> list[int]:
    """So many seeds that follow from this one, and give other units than it does."""
    return [int(each) for each in np.random.SeedSequence(seed).generate_state(count)]


def alike(first: np.ndarray, second: np.ndarray) -> bool:
    """Whether two runs gave the same values, but for rounding."""
    if first.shape != second.shape:
        return False
    if first.dtype.kind != "f":
        return bool(np.array_equal(first, second))
    scale = np.abs(first[np.isfinite(first)]).max(initial=0)
    return np.allclose(first, second, rtol=0, atol=1000 * np.finfo(first.dtype).eps * scale, equal_nan=True)


def size_matters(models: Iterable[SCM], n: int, seed: int) -> bool:
    """Whether, in any of these models, the same units fare otherwise among `n` than among many."""
    other = MANY_UNITS if n != MANY_UNITS else MANY_UNITS // 2
    shared = min(n, other)
    for model in models:
        study = model.run(model.draw(n, seed))
        try:
            crowd = model.run(model.draw(other, seed))
        except ModelError:
            return True
        if not all(alike(study[name][:shared], crowd[name][:shared]) for name in model.nodes):
            return True
    return False
