"""To and from pgmpy, and through it BIF, XMLBIF and dagitty. Importing this imports pgmpy."""

from __future__ import annotations

import itertools
import math
import os
import warnings
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from pgmpy.base import DAG
from pgmpy.factors.continuous import LinearGaussianCPD
from pgmpy.factors.discrete import TabularCPD
from pgmpy.models import DiscreteBayesianNetwork, LinearGaussianBayesianNetwork

from scm.bounds.graph import written_name
from scm.bounds.parsing import as_graph
from scm.errors import InputError, ModelError, did_you_mean
from scm.mechanisms.additive import Linear
from scm.mechanisms.categorical import Categorical
from scm.mechanisms.cut import Cut, is_only_cut
from scm.mechanisms.table import Table
from scm.node import Node, Values
from scm.noise import Normal
from scm.queries.gaussian import normal_noise
from scm.queries.network import MAX_CELLS
from scm.queries.readers import readers_among
from scm.queries.solve import DEFAULT_UNITS
from scm.queries.twin import BEFORE, Twin
from scm.shifts import step_name, steps_of
from scm.states import State, as_states, encode, in_order_given, plain_values
from scm.structure import Structure, ancestors, refuse_nested

Network: TypeAlias = Any
"""One of pgmpy's networks. Like its distributions, they have no types."""

Cpd: TypeAlias = Any


def nodes_from_pgmpy(
    network: Network, coupling: str | float, states: Mapping[str, Iterable[object]]
) -> dict[str, Node]:
    """See `SCM.from_pgmpy`."""
    if isinstance(network, str | os.PathLike):
        network = _read_bif(Path(network))
    cpds = _checked_cpds(network)
    orders = {str(name): order for name, order in states.items()}
    finite = [str(name) for name, cpd in cpds.items() if not hasattr(cpd, "beta")]
    for name in orders:
        if name not in finite:
            raise ModelError(f"`states` names {name!r}, which is not a discrete node. {did_you_mean(name, finite)}")
    nodes = {}
    hidden = set(as_graph(network).latent)
    for name in network.nodes:
        latent = str(name) in hidden
        try:
            if str(name) in finite:
                nodes[str(name)] = _table(cpds[name], coupling, latent, orders.get(str(name)))
            else:
                nodes[str(name)] = _linear(cpds[name], latent)
        except ModelError as error:
            raise ModelError(f"Node {name!r}: {error}") from error
    return nodes


def _read_bif(path: Path) -> Network:
    from pgmpy.readwrite import BIFReader

    if path.suffix.lower() != ".bif" or not path.is_file():
        raise InputError(f"{path} is not a .bif file. Read other formats with pgmpy, and pass the network.")
    try:
        network = BIFReader(string=path.read_text(encoding="utf-8"), include_properties=True).get_model()
    except (ValueError, KeyError, IndexError) as error:
        raise InputError(f"pgmpy cannot read {path}: {error}") from error
    return network


def _checked_cpds(network: Network) -> dict[object, Cpd]:
    if not isinstance(network, DiscreteBayesianNetwork | LinearGaussianBayesianNetwork):
        raise InputError(
            f"from_pgmpy takes a DiscreteBayesianNetwork, a LinearGaussianBayesianNetwork or the path of a BIF file, "
            f"not a {type(network).__name__}. A graph alone has no mechanisms: SCM.fit fits them to a table."
        )
    cpds = {cpd.variable: cpd for cpd in network.get_cpds()}
    for name in network.nodes:
        if name not in cpds:
            raise ModelError(f"Node {name!r} of the network has no distribution: add one, or fit the network.")
    try:
        network.check_model()
    except ValueError as error:
        raise ModelError(f"pgmpy finds the network inconsistent: {error}") from error
    if len({str(name) for name in network.nodes}) < len(network.nodes):
        raise ModelError("Two nodes of the network have the same name as text: rename one.")
    return cpds


def _linear(cpd: Cpd, latent: bool) -> Node:
    coefficients = dict(zip(map(str, cpd.evidence), cpd.beta[1:], strict=True))
    return Linear(coefficients, Normal(scale=float(cpd.std)), intercept=cpd.beta[0], latent=latent)


def _table(cpd: Cpd, coupling: str | float, latent: bool, order: Iterable[object] | None) -> Node:
    name, *parents = cpd.variables
    listed = as_states(cpd.state_names[name])
    states = listed if order is None else in_order_given(name, listed, order)
    rows = np.asarray(cpd.get_values(), float).T[:, encode(name, np.array(states), listed)]
    rows = rows / rows.sum(axis=1, keepdims=True)  # Files round their figures, and pgmpy has checked by how much.
    if not parents:
        return Categorical(rows[0], states, coupling=coupling, latent=latent)
    keyed = dict(zip(itertools.product(*(cpd.state_names[parent] for parent in parents)), rows, strict=True))
    return Table(keyed, states, parents=list(map(str, parents)), coupling=coupling, latent=latent)


def to_pgmpy(model: Structure, graph_only: bool) -> Network:
    """See `SCM.to_pgmpy`."""
    refuse_nested(model, "A Bayesian network cannot hold that.")
    network: Network = Graph()
    cpds = []
    if not graph_only and any(map(normal_noise, model.nodes.values())):
        network = GaussianNetwork()
        cpds = [_gaussian_cpd(name, node) for name, node in model.nodes.items()]
    elif not graph_only:
        network = DiscreteNetwork()
        cpds = _tabular_cpds(model)
    network.add_nodes_from(model.nodes)
    network.add_edges_from([(parent, name) for name, node in model.nodes.items() for parent in node.parents])
    latent = [name for name, node in model.nodes.items() if node.latent]
    network.latents = set(latent)
    if graph_only:
        return network
    network.add_cpds(*cpds)
    for name in latent:
        network.nodes[name]["latent"] = True  # BIF keeps this as a property of the variable.
    if latent:
        warnings.warn(
            f"pgmpy's file formats have no place for latent nodes, so whoever loads a file of this network will take "
            f"{', '.join(latent)} to be observed. Only to_dagitty(), and a BIF file read by SCM.from_pgmpy(path), "
            "keep that they are latent.",
            stacklevel=3,
        )
    return network


def _unsupported(name: str) -> ModelError:
    return ModelError(
        f"pgmpy cannot hold node {name!r}. Either all nodes are finite scalars (Bernoulli, Categorical, Table, or "
        "without noise), or all are Linear with Normal noise. For the graph alone, pass `graph_only=True`."
    )


def _gaussian_cpd(name: str, node: Node) -> Cpd:
    noise = normal_noise(node)
    if noise is None:
        raise _unsupported(name)
    if not isinstance(node, Linear):
        return LinearGaussianCPD(name, [noise.location], noise.scale, [])
    beta = [node.intercept + noise.location, *node.coefficients.values()]
    return LinearGaussianCPD(name, beta, noise.scale, list(node.coefficients))


def _refuse_readers(model: Structure) -> None:
    unfolded = Twin(model).parallel(BEFORE, [BEFORE]).before
    for name in readers_among(unfolded, unfolded.order, DEFAULT_UNITS):
        raise ModelError(
            f"Node {name!r} reads other units, which a table of probabilities cannot do. Work out the figure that it "
            "takes from them, such as a cut-off, and write that number in its place."
        )


def _tabular_cpds(model: Structure) -> list[Cpd]:
    _refuse_readers(model)
    nodes = model.nodes
    cuts = [node for node in nodes.values() if isinstance(node, Cut)]
    behind_levels = ancestors(model, [parent for cut in cuts for parent in cut.level.parents])
    states: dict[str, list[State]] = {}
    cpds = []
    for name in sorted(model.order, key=lambda name: name not in behind_levels):
        node = nodes[name]
        if name not in behind_levels and is_only_cut(name, node, nodes.values()):
            node = _between_levels(name, [cut.level for cut in cuts if cut.draw == name], states)
        cpds.append(_tabular_cpd(name, node, states))
    return cpds


def _between_levels(name: str, levels: list[Node], states: dict[str, list[State]]) -> Categorical:
    """A uniform node as the ranges between the levels that it is compared with. Each range's state is its middle."""
    found = [level.evaluate(name, *_grid(name, level, states)) for level in levels]
    edges = np.unique(np.concatenate([[0, 1], *found]).clip(0, 1).round(11))  # So that 1 - 0.7 and 0.3 are one.
    return Categorical(np.diff(edges), (edges[:-1] + edges[1:]) / 2)


def _grid(name: str, node: Node, states: dict[str, list[State]]) -> tuple[Values, int]:
    """Every combination of the parents' states, and how many there are."""
    rows = math.prod(len(states[parent]) for parent in node.parents)
    _check_cells(name, rows * max(len(node.parents), len(node.states or ())))
    grid = np.meshgrid(*(states[parent] for parent in node.parents), indexing="ij")
    return {parent: each.ravel() for parent, each in zip(node.parents, grid, strict=True)}, rows


def _tabular_cpd(name: str, node: Node, states: dict[str, list[State]]) -> Cpd:
    """The node's table. `states` has those of its parents, and gains its own."""
    shape = [len(states[parent]) for parent in node.parents]
    parents, rows = _grid(name, node, states)
    natural, *policies = steps_of(node)
    own, table = _chances(name, natural, parents, rows)
    for shifts, policy in enumerate(policies):  # Sum over the value that the policy reads.
        _check_cells(name, rows * len(own) * max(len(shape), len(policy.states or ())))
        inputs = {parent: values.repeat(len(own)) for parent, values in parents.items()}
        inputs[step_name(name, shifts)] = np.tile(own, rows)
        own, moves = _chances(name, policy, inputs, rows * len(own))
        table = np.einsum("ri,rij->rj", table, moves.reshape(rows, -1, len(own)))
    states[name] = own
    names = {each: states[each] for each in (name, *node.parents)}
    return TabularCPD(name, len(own), table.T, list(node.parents) or None, shape or None, names)


def _chances(name: str, node: Node, inputs: Values, rows: int) -> tuple[list[State], np.ndarray]:
    """The node's states, and their probabilities in each of `rows` of inputs."""
    parents = {parent: inputs[parent] for parent in node.parents}
    if isinstance(node, Categorical):
        return list(node.states), node.chances(name, parents, rows)
    if node.noise is not None:
        raise _unsupported(name)
    values = plain_values(name, node.evaluate(name, parents, rows))
    if values.ndim > 1:
        raise _unsupported(name)
    seen = [False, True] if values.dtype == bool else np.unique(values).tolist()
    states = list(node.states or seen)
    _check_cells(name, rows * len(states))
    chosen = encode(name, values, states)[:, None] == np.arange(len(states))
    return states, chosen.astype(float)


def _check_cells(name: str, cells: int) -> None:
    if cells > MAX_CELLS:
        raise InputError(f"The table of node {name!r} would have {cells:,} cells, beyond the limit of {MAX_CELLS:,}.")


class _MarksLatents:
    nodes: Iterable[str]
    edges: Iterable[tuple[str, str]]
    latents: set[str]

    def to_dagitty(self) -> str:
        """The graph in dagitty's syntax, with `[latent]` on each latent node."""
        edges = sorted(self.edges)
        joined = {name for edge in edges for name in edge}
        lines = [f"{written_name(name)} [latent]" for name in sorted(self.latents)]
        lines += [f"{written_name(parent)} -> {written_name(child)}" for parent, child in edges]
        lines += [written_name(name) for name in sorted(set(self.nodes) - joined - self.latents)]
        return "\n".join(["dag {", *lines, "}"])


class Graph(_MarksLatents, DAG):  # type: ignore[misc]  # pgmpy has no types.
    """A bare graph."""


class DiscreteNetwork(_MarksLatents, DiscreteBayesianNetwork):  # type: ignore[misc]
    """A network of tables."""


class GaussianNetwork(_MarksLatents, LinearGaussianBayesianNetwork):  # type: ignore[misc]
    """A network of linear nodes with normal noise."""
