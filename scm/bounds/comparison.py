"""The usual questions about two worlds: who is worse off, who is better off, and the change on average."""

from __future__ import annotations

import numpy as np

from scm.bounds.question import Mean, Question, Regime
from scm.bounds.ranges import Floats


def worse_off(nodes: tuple[str, ...], utility: Floats, before: Regime, after: Regime, group: Mean | None) -> Question:
    """The share whose `utility`, which has an axis for each of the `nodes`, is lower after than before."""
    targets = tuple((world, name) for world in (before, after) for name in nodes)
    return Question((Mean(targets, np.greater.outer(utility, utility).astype(float)),), group)


def change(outcome: str, counted: Floats, before: Regime, after: Regime, group: Mean | None) -> Question:
    """The change in the share whose outcome is `counted`."""
    means = (Mean(((after, outcome),), counted), Mean(((before, outcome),), -counted))
    return Question(means, group, (-1.0, 1.0))
