"""Random SCMs for a causal graph, and the bounds on harm that their data give."""

from __future__ import annotations

import itertools
import math
from collections.abc import Mapping
from typing import Annotated, ClassVar, Self

import numpy as np
import pandas as pd
from pydantic import Field, model_validator

from audits.graph import GraphAudit, audit_graph
from scenarios.models.base import BuiltinMethod, BuiltinModel
from scenarios.simulation import Simulation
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


def _audit(table: pd.DataFrame, graph: str, treatment: str, outcome: str, resamples: int, seed: int) -> GraphAudit:
    return audit_graph(
        table,
        graph=graph,
        treatment=treatment,
        outcome=outcome,
        good_outcome=1,
        treated=1,
        control=0,
        weight=WEIGHT,
        resamples=resamples,
        seed=seed,
    )


def _bounds(table: pd.DataFrame, graph: str, treatment: str, outcome: str, seed: int) -> Bounds:
    harm = _audit(table, graph, treatment, outcome, 0, seed).harm
    if harm is None:
        raise InputError("The data contradict the assumed graph.")
    return harm


def _interval(table: pd.DataFrame, graph: str, treatment: str, outcome: str, seed: int) -> Bounds:
    audit = _audit(table, graph, treatment, outcome, 100, seed)
    if "harm" not in audit.intervals:
        raise InputError("There is no interval: the data contradict the assumed graph, or n is 0.")
    return audit.intervals["harm"]


class RandomGraph(BuiltinModel):
    """The random SCM with the number `world` for a `graph`, audited as if it had the graph `assumed`, if one is given.

    A study has `n` people, or with n = 0 the exact shares. The treatment is 1 against 0, and the outcome 1 is good.
    """

    targets: ClassVar = ("harm",)
    methods: ClassVar = {
        "bounds": BuiltinMethod(_bounds, "bound", "harm"),
        "interval": BuiltinMethod(_interval, "bound", "harm"),
    }

    graph: str = "z -> d; d -> y; d <-> y"
    assumed: str | None = None
    treatment: str = "d"
    outcome: str = "y"
    levels: dict[str, Annotated[int, Field(ge=2)]] = Field(default={})
    world: Annotated[int, Field(ge=0)] = 0
    n: Annotated[int, Field(ge=0, le=10**12)] = 0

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

    def simulation(self, seed: int) -> Simulation:
        model = random_scm(self.graph, self.world, self.levels)
        exact = population(model)
        harm = model.harm(self.outcome, {self.treatment: 1}, baseline={self.treatment: 0}, good=1, method="exact")

        def observe(seed: int) -> pd.DataFrame:
            if not self.n:
                return exact
            return exact.assign(**{WEIGHT: np.random.default_rng(seed).multinomial(self.n, exact[WEIGHT])})

        settings = {"graph": self.assumed or self.graph, "treatment": self.treatment, "outcome": self.outcome}
        return Simulation(observe=observe, truth={"harm": harm.harmed}, settings=settings)
