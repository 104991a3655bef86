"""The true effect of any rule that makes sets. They need not nest, nor come from a threshold."""

from __future__ import annotations

import numpy as np

from scenarios.simulation import Deployed, SetRule
from scm.estimate import Estimate
from scm.node import Node
from scm.prediction_sets.model import answers_of
from scm.worlds import World


def deploy_sets(alone: World, rule: SetRule) -> Deployed:
    """Show the people of `alone` the sets that `rule` makes from the scores. An empty set counts as a wrong answer."""
    sets = _masks(rule, alone["scores"])
    sizes = sets.sum(axis=1)
    empty = sizes == 0
    shown = sets | empty[:, None]  # No expert need know what to do with nothing to choose from.
    aided = alone.do(prediction_set=Node(lambda label: shown))
    right = (answers_of(aided) == alone["label"]) & ~empty
    label_in_set = sets[np.arange(len(sets)), alone["label"]]
    return Deployed(
        harm=Estimate.of_mean(alone["correct"] & ~right),
        aided_accuracy=float(right.mean()),
        set_size=float(sizes.mean()),
        label_in_set=float(label_in_set.mean()),
    )


def _masks(rule: SetRule, scores: np.ndarray) -> np.ndarray:
    sets = np.asarray(rule(scores.copy()))
    is_mask = sets.dtype == bool or np.isin(sets, (0, 1)).all()
    if sets.shape != scores.shape or not is_mask:
        raise ValueError(
            f"its rule gave {sets.dtype} values of shape {sets.shape}, not boolean masks of the shape of the scores "
            f"it was given, {scores.shape}"
        )
    return sets.astype(bool, copy=False)
