"""True harm at every threshold at once, so that each replication's threshold costs only a look-up."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np

from audits.inference.steps import Steps
from scm.estimate import Estimate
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
