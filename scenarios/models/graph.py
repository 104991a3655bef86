"""Random SCMs for a causal graph, and the bounds on harm that their data give."""

from __future__ import annotations

import itertools
import math
from collections.abc import Mapping
from functools import partial
from typing import Annotated, ClassVar, Literal, Self

import numpy as np
import pandas as pd
from pydantic import Field, model_validator

from audits.graph import audit_graph
from scenarios.models.base import BuiltinMethod, TreatedModel
from scenarios.simulation import Simulation
from scenarios.treatments.better import Better
from scenarios.treatments.treatment import Treatment, known_before
from scm.bounds.layout import check_cells
from scm.bounds.parsing import GraphLike, as_graph
from scm.bounds.ranges import Bounds
from scm.errors import InputError, check_choice
from scm.mechanisms import Categorical, Table
from scm.model import SCM
from scm.node import Node
from scm.queries.evidence import Evidence
from scm.queries.solve import Options, solve_one
from scm.queries.twin import BEFORE, Twin

WEIGHT = "(weight)"

_HIDDEN_KINDS = 3
_MAX_ROWS = 100_000
_CONCENTRATION = 0.4
"""Rows of probabilities this uneven make strong effects and strong confounding common."""


def random_scm(graph: GraphLike, seed: int, levels: Mapping[str, int] | None = None) -> SCM:
    """A model of the graph with random tables. Each node takes the values 0 and 1, or as many as `levels` says.

    Each <-> becomes a latent node. Each node with causes also has a latent one of its own, so that people differ in
    how they respond, and harm is not tied to one coupling.
    """
    causal = as_graph(graph)
    rng = np.random.default_rng(seed)
    shared = {f"U({first}, {second})": (first, second) for first, second in causal.confounded}
    hidden: dict[str, tuple[str, ...]] = {
        **shared,
        **{f"U({name})": (name,) for name in causal.nodes if causal.parents[name]},
    }
    sizes = dict.fromkeys(causal.nodes, 2) | dict(levels or {}) | dict.fromkeys(hidden, _HIDDEN_KINDS)
    nodes: dict[str, Node] = {}
    for name in (*hidden, *causal.nodes):
        parents = [*causal.parents.get(name, ()), *(cause for cause, effects in hidden.items() if name in effects)]
        latent = name in hidden or name in causal.latent
        if math.prod(sizes[parent] for parent in parents) > _MAX_ROWS:
            raise InputError(f"Node {name!r} has too many causes for a random table. Give it fewer, or fewer levels.")
        if parents:
            keys = itertools.product(*(range(sizes[parent]) for parent in parents))
            rows = {key: rng.dirichlet(np.full(sizes[name], _CONCENTRATION)) for key in keys}
            nodes[name] = Table(rows, parents=parents, coupling="fresh", latent=latent)
        else:
            nodes[name] = Categorical(rng.dirichlet(np.full(sizes[name], 3.0)), latent=latent)
    return SCM(nodes)


def population(model: SCM) -> pd.DataFrame:
    """Each combination of a finite model's observed values, with its exact share in the column WEIGHT."""
    names = [name for name, node in model.nodes.items() if not node.latent]
    outcomes = solve_one(Twin(model, model), [(BEFORE, name) for name in names], Evidence(1, {}), Options("exact"))
    table = pd.DataFrame({name: values[0] for name, values in zip(names, outcomes.values, strict=True)})
    table[WEIGHT] = outcomes.weights[0]
    return table.groupby(names, as_index=False).sum()


def _method(quantity: str, *, with_chance: bool) -> BuiltinMethod:
    """The audit's bounds on a quantity, or its interval. A good outcome that is lost counts as a loss of 1."""

    def method(
        table: pd.DataFrame, graph: str, treatment: str, outcome: str, seed: int, higher_is: str | None = None
    ) -> Bounds:
        audit = audit_graph(
            table,
            graph=graph,
            treatment=treatment,
            outcome=outcome,
            good_outcome=None if higher_is else 1,
            higher_is=higher_is,
            treated=1,
            control=0,
            weight=WEIGHT,
            resamples=100 if with_chance else 0,
            seed=seed,
        )
        found = audit.intervals if with_chance else audit.bounds
        if not found and with_chance:
            raise InputError("There is no interval: the data contradict the assumed graph, or n is 0.")
        if not found:
            raise InputError("The data contradict the assumed graph.")
        return found[quantity if higher_is else "harm"]

    return BuiltinMethod(method, "bound", quantity)


class RandomGraph(TreatedModel):
    """The random SCM with the number `world` for a `graph`, audited as if it had the graph `assumed`, if one is given.

    A study has `n` people, or with n = 0 the exact shares. The treatment is 1 against 0, and the outcome 1 is good.
    With `higher_is`, the outcome is ordered, and its `levels` count as 0, 1, 2 and so on. New rows are single
    units, although a study is a table of counts.
    """

    targets: ClassVar = ("harm", "expected_harm")
    methods: ClassVar = {
        "bounds": _method("harm", with_chance=False),
        "interval": _method("harm", with_chance=True),
        "loss-bounds": _method("expected_harm", with_chance=False),
        "loss-interval": _method("expected_harm", with_chance=True),
    }

    graph: str = "z -> d; d -> y; d <-> y"
    assumed: str | None = None
    treatment: str = "d"
    outcome: str = "y"
    levels: dict[str, Annotated[int, Field(ge=2)]] = Field(default={})
    world: Annotated[int, Field(ge=0)] = 0
    n: Annotated[int, Field(ge=0, le=10**12)] = 0
    higher_is: Literal["better", "worse"] | None = None

    @model_validator(mode="after")
    def _possible(self) -> Self:
        nodes = as_graph(self.graph).measured().nodes
        for name in (
            self.treatment,
            self.outcome,
            *self.levels,
            *as_graph(self.assumed or self.graph).measured().nodes,
        ):
            check_choice("node", name, nodes)
        check_cells(dict.fromkeys(nodes, 2) | self.levels)
        return self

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

    def simulation(self, seed: int) -> Simulation:
        model = random_scm(self.graph, self.world, self.levels)
        exact = population(model)
        ask = partial(model.harm, self.outcome, {self.treatment: 1}, baseline={self.treatment: 0}, method="exact")
        sign = 1 if self.higher_is == "better" else -1
        utility = {level: sign * level for level in range(self.levels.get(self.outcome, 2))}
        harm = ask(utility=utility) if self.higher_is else ask(good=1)

        def observe(seed: int) -> pd.DataFrame:
            if not self.n:
                return exact
            return exact.assign(**{WEIGHT: np.random.default_rng(seed).multinomial(self.n, exact[WEIGHT])})

        settings = {"graph": self.assumed or self.graph, "treatment": self.treatment, "outcome": self.outcome}
        truth = {"harm": harm.harmed, "expected_harm": harm.expected_harm}
        return Simulation(observe=observe, truth=truth, settings={**settings, "higher_is": self.higher_is})
