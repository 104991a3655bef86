"""The closed form, for questions that only join responses of unconfounded nodes in separate pairs.

Two responses whose own chances are a and b happen together with any chance from max(0, a + b - 1) to min(a, b). So
with a binary outcome and measured confounders, the bounds are Frechet's in each stratum, averaged.
"""

from __future__ import annotations

import numpy as np

from scm.bounds.events import SURE, Events
from scm.bounds.ranges import Floats


class Frechet:
    def __init__(self, events: Events) -> None:
        layout = events.layout
        restricted = {rule.effect for rule in layout.monotone}
        alone = [names[0] for names in layout.components if len(names) == 1]
        free = {each for name in alone if name not in restricted for each in layout.responses(name)}
        free -= {each for name in alone if layout.sizes[name] == 1 for each in layout.responses(name)}
        pairs = {
            number: event
            for event, number in events.numbers.items()
            if 0 < len(event) <= 2 and event[0] // layout.width in free
        }
        halves = [(events.number(event[:1]), events.number(event[1:])) for event in pairs.values()]
        self._halves = np.full((len(events), 2), -1)
        self._halves[list(pairs)] = np.reshape(halves, (-1, 2))
        self._response = np.array([event[0] // layout.width if event else -1 for event in events.numbers])

    def least(self, slopes: Floats, known: Floats) -> float | None:
        """The least value of a weighted sum of events' chances, or None if this form does not apply."""
        used = np.flatnonzero(slopes[SURE + 1 :]) + SURE + 1
        halves = self._halves[used]
        if (halves < 0).any():
            return None
        responses = self._response[halves[halves != SURE]]
        if len(np.unique(responses)) < len(responses):
            return None
        chances = known[halves]
        lowest = np.maximum(np.where(np.isnan(chances), 0, chances).sum(axis=1) - 1, 0)
        highest = np.where(np.isnan(chances), 1, chances).min(axis=1)
        return float(slopes[SURE] + slopes[used] @ np.where(slopes[used] > 0, lowest, highest))
