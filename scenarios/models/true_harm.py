"""The true harm of a deployment: at every threshold at once, and for any rule that makes sets.

With the whole curve, each replication's threshold costs only a look-up. A rule's sets need not nest, nor come from a
threshold.
"""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np

from audits.inference.steps import Steps
from scenarios.simulation import Deployed, SetRule
from scm.estimate import Estimate
from scm.node import Node
from scm.prediction_sets.model import answers_of
from scm.worlds import World


class HarmCurve:
    """The harm of the units of `alone`, each of whose fate changes only at its own `switches`.

    `switches` gives one threshold per unit at a time, in rising order, starting below every threshold of interest.
    """

    def __init__(self, alone: World, switches: Iterable[np.ndarray]) -> None:
        before = np.zeros(alone.units.n, np.int8)
        places = []
        changes = []
        for thresholds in switches:
            aided = alone.do(threshold=lambda label, values=thresholds: values)
            harmed = (alone["correct"] & ~aided["correct"]).astype(np.int8)
            moved = harmed != before
            places.append(thresholds[moved])
            changes.append((harmed - before)[moved])
            before = harmed
        at = np.concatenate(places)
        self._at = np.unique(np.append(at, -np.inf))
        self._harmed = Steps(at, np.concatenate(changes)).reached(self._at)
        self._n = alone.units.n

    def __call__(self, low: float, high: float) -> Estimate:
        """The most harm of any threshold from `low` to `high`."""
        first, last = np.searchsorted(self._at, [low, high], side="right")
        return Estimate.of_share(self._harmed[first - 1 : last].max(), self._n)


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
