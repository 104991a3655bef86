"""The random SCM of a graph, as a world in which each unit may be treated."""

from __future__ import annotations

from scenarios.models.base import TreatedModel
from scenarios.models.graph import RandomGraph, random_scm
from scenarios.treatments.better import Better
from scenarios.treatments.treatment import Treatment, known_before


class TreatedGraph(RandomGraph, TreatedModel):
    """The parameters are those of `RandomGraph`. New rows are single units, although a study is a table of counts."""

    def choice(self, seed: int) -> Treatment:
        model = random_scm(self.graph, self.world, self.levels)
        return Treatment(
            model=model,
            name=self.treatment,
            treated=1,
            control=0,
            better=Better(self.outcome, good=None if self.higher_is else 1, higher_is=self.higher_is),
            known=known_before(model, self.treatment, self.outcome),
            seed=seed,
        )
