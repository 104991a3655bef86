"""What a policy does to the whole population of a simulated world."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Truth:
    """Means over a large draw of people, of their expected outcomes, so that no outcome's noise enters.

    `change` and `before` are of the named outcome. `worsening` is the change in what the verdict is about, with higher
    being worse, and `curve` is that at every cut of the sorted `scores`. `error` is the standard error of `change`.
    """

    change: float
    before: float
    worsening: float
    error: float
    scores: np.ndarray
    curve: np.ndarray

    @classmethod
    def of(cls, people, law, threshold, treat):
        given = (people.score > threshold) == (treat == "above")
        untreated = law.mean(people, 0)
        effect = law.mean(people, 1) - untreated
        change = (given - people.usual) * effect
        before = untreated + people.usual * effect
        loss = law.loss(people, 1) - law.loss(people, 0)
        worsening = (given - people.usual) * loss

        order = np.argsort(people.score)
        below = np.concatenate([[0], np.cumsum(loss[order])])
        among_treated = below if treat == "below" else below[-1] - below
        curve = (among_treated - people.usual @ loss) / len(loss)
        error = change.std() / np.sqrt(len(change))
        return cls(change.mean(), before.mean(), worsening.mean(), error, people.score[order], curve)

    def worst_between(self, low, high):
        """The most that any threshold from `low` to `high` worsens the outcome. Tied scores are never split."""
        inside = self.scores[(self.scores > low) & (self.scores <= high)]
        cuts = np.searchsorted(self.scores, np.append(inside, low), side="right")
        return self.curve[cuts].max()
