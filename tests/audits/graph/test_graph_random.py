"""Random graphs with random options, against a truth that is found by listing every kind of unit."""

import itertools

import numpy as np
import pandas as pd
import pytest

from audits.graph import audit_graph
from scm.bounds import CausalGraph, as_graph


class Population:
    """Each node looks its value up from its parents and a few hidden bits, so many cells are empty."""

    def __init__(self, rng):
        names = [*rng.permutation(["a", "b", "d"]).tolist(), "y"]
        pairs = list(itertools.combinations(names, 2))
        edges = tuple(pair for pair in pairs if pair == ("d", "y") or rng.random() < 0.5)
        self.graph = CausalGraph(tuple(names), edges, tuple(pair for pair in pairs if rng.random() < 0.3))
        self.monotone = [edge for edge in edges if rng.random() < 0.2]
        causes = [*((name,) for name in names), *self.graph.confounded]
        sizes = [3 if len(cause) == 1 else 2 for cause in causes]
        hidden = np.indices(sizes).reshape(len(sizes), -1)
        self.shares = np.prod(
            [rng.dirichlet(np.full(size, 2))[row] for size, row in zip(sizes, hidden, strict=True)], 0
        )
        self.hidden = {
            name: [row for cause, row in zip(causes, hidden, strict=True) if name in cause] for name in names
        }
        self.tables = {}
        for name, parents in self.graph.parents.items():
            table = rng.integers(0, 2, [2] * len(parents) + [3] * len(self.hidden[name]))
            for axis, parent in enumerate(parents):
                if (parent, name) in self.monotone:
                    table.sort(axis=axis)
            self.tables[name] = table

    def world(self, treatment=None):
        values = {}
        for name, parents in self.graph.parents.items():
            values[name] = self.tables[name][(*(values[each] for each in parents), *self.hidden[name])]
            if name == "d" and treatment is not None:
                values[name] = np.broadcast_to(treatment, len(self.shares))
        return pd.DataFrame(values).assign(share=self.shares)


def counted(units):
    return units.groupby(["a", "b", "d", "y"], as_index=False, dropna=False).sum()


def held(world, graph, cause, effect):
    """The effect's other parents, at the first unit's values."""
    return {name: world[name][0] for name in graph.parents[effect] if name != cause}


def check(seed):
    rng = np.random.default_rng(seed)
    people = Population(rng)
    records = people.world()
    before, after = people.world(0), people.world(1)
    options = {"monotone": [" -> ".join(edge) for edge in people.monotone]}
    members = np.ones(len(records), bool)
    if rng.random() < 0.3:
        options["trial"] = counted(pd.concat([before, after]))
    if rng.random() < 0.3:
        options |= {"policy": lambda d: 1 - d, "baseline": "given"}
        before, after = records, people.world(1 - records["d"])
    if rng.random() < 0.3:
        name = str(rng.choice(["a", "b", "d", "y"]))
        options["subgroup"] = {name: records[name][0]}
        members = records[name] == records[name][0]
    if rng.random() < 0.25:
        records = records.assign(y=records["y"].where((rng.random(len(records)) < 0.8) | (records.index == 0)))
    every_value = pd.DataFrame(itertools.product([0, 1], repeat=4), columns=["a", "b", "d", "y"]).assign(share=0.0)
    table = counted(pd.concat([records, every_value]))
    asked = {"treatment": "d", "outcome": "y", "good_outcome": 1, "weight": "share", "time_limit": 0.3}
    found = audit_graph(table, graph=people.graph, **asked, **options)
    assert not found.falsified and found.misfit < 1e-7
    change = after["y"] - before["y"]
    for bounds, values in ((found.harm, change < 0), (found.benefit, change > 0), (found.effect, change)):
        assert bounds.low - 2e-6 <= np.average(values, weights=people.shares * members) <= bounds.high + 2e-6
    for witness in found.witnesses.values() if found.inner["harm"] else ():
        own = as_graph(witness.graph()).measured().among(people.graph.nodes)
        assert set(own.edges) == set(people.graph.edges)
        assert set(map(frozenset, own.confounded)) <= set(map(frozenset, people.graph.confounded))
        units = witness.draw(200)
        for cause, effect in people.monotone:
            low, high = (witness.do({cause: value, **held(witness.run(units), own, cause, effect)}) for value in (0, 1))
            assert (low.run(units)[effect] <= high.run(units)[effect]).all()
    return found


@pytest.mark.parametrize("seed", range(25))
def test_the_truth_is_inside_the_bounds(seed):
    check(seed)
