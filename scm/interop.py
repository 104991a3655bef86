"""To and from pgmpy, and through it BIF, XMLBIF and dagitty."""

from __future__ import annotations

import itertools
import math
from typing import Any

import numpy as np

from scm.errors import InputError, ModelError
from scm.mechanisms import Categorical, Linear, Table
from scm.model import SCM
from scm.node import Node
from scm.noise import Normal
from scm.queries.network import MAX_CELLS
from scm.states import encode, plain_values


def from_pgmpy(network: Any, coupling: str) -> SCM:
    """See `SCM.from_pgmpy`."""
    from pgmpy.models import DiscreteBayesianNetwork, LinearGaussianBayesianNetwork

    if not isinstance(network, DiscreteBayesianNetwork | LinearGaussianBayesianNetwork):
        raise InputError(
            f"from_pgmpy takes a DiscreteBayesianNetwork or a LinearGaussianBayesianNetwork, not a "
            f"{type(network).__name__}. A graph alone has no mechanisms; read a file with pgmpy first."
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
    nodes = {}
    for name in network.nodes:
        cpd, latent = cpds[name], name in network.latents
        try:
            nodes[str(name)] = _linear(cpd, latent) if hasattr(cpd, "beta") else _table(cpd, coupling, latent)
        except ModelError as error:
            raise ModelError(f"Node {name!r}: {error}") from error
    return SCM(nodes)


def _linear(cpd: Any, latent: bool) -> Node:
    coefficients = dict(zip(map(str, cpd.evidence), cpd.beta[1:], strict=True))
    return Linear(coefficients, Normal(scale=float(cpd.std)), intercept=cpd.beta[0], latent=latent)


def _table(cpd: Any, coupling: str, latent: bool) -> Node:
    name, *parents = cpd.variables
    rows = np.asarray(cpd.get_values(), float).T
    rows = rows / rows.sum(axis=1, keepdims=True)  # Files round their figures, and pgmpy has checked by how much.
    if not parents:
        return Categorical(rows[0], cpd.state_names[name], coupling=coupling, latent=latent)
    keyed = dict(zip(itertools.product(*(cpd.state_names[parent] for parent in parents)), rows, strict=True))
    return Table(keyed, cpd.state_names[name], parents=list(map(str, parents)), coupling=coupling, latent=latent)


def to_pgmpy(model: SCM, graph_only: bool) -> Any:
    """See `SCM.to_pgmpy`."""
    from pgmpy.base import DAG
    from pgmpy.models import DiscreteBayesianNetwork, LinearGaussianBayesianNetwork

    if graph_only:
        network, cpds = DAG(), []
    elif any(map(_is_linear_gaussian, model.nodes.values())):
        network, cpds = LinearGaussianBayesianNetwork(), [_gaussian_cpd(*each) for each in model.nodes.items()]
    else:
        states: dict[str, list[Any]] = {}
        network, cpds = DiscreteBayesianNetwork(), [_tabular_cpd(model, name, states) for name in model.order]
    network.add_nodes_from(model.nodes)
    network.add_edges_from([(parent, name) for name, node in model.nodes.items() for parent in node.parents])
    network.latents = {name for name, node in model.nodes.items() if node.latent}
    if cpds:
        network.add_cpds(*cpds)
    return network


def _is_linear_gaussian(node: Node) -> bool:
    return (isinstance(node, Linear) or node.mechanism is None) and type(node.noise) is Normal and not node.noise.shape


def _unsupported(name: str) -> ModelError:
    return ModelError(
        f"pgmpy cannot hold node {name!r}. Either all nodes are finite scalars (Bernoulli, Categorical, Table, or "
        "without noise), or all are Linear with Normal noise. For the graph alone, pass graph_only=True."
    )


def _gaussian_cpd(name: str, node: Any) -> Any:
    from pgmpy.factors.continuous import LinearGaussianCPD

    if not _is_linear_gaussian(node):
        raise _unsupported(name)
    intercept, coefficients = (node.intercept, node.coefficients) if isinstance(node, Linear) else (0.0, {})
    beta = [intercept + node.noise.location, *coefficients.values()]
    return LinearGaussianCPD(name, beta, node.noise.scale, list(coefficients))


def _tabular_cpd(model: SCM, name: str, states: dict[str, list[Any]]) -> Any:
    """The node's table. `states` has those of its parents, and gains its own."""
    from pgmpy.factors.discrete import TabularCPD

    node = model.nodes[name]
    if node.noise is not None and not isinstance(node, Categorical):
        raise _unsupported(name)
    shape = [len(states[parent]) for parent in node.parents]
    rows = math.prod(shape)
    _check_cells(name, rows * max(len(shape), len(node.states or ())))
    grid = np.meshgrid(*(states[parent] for parent in node.parents), indexing="ij")
    parents = {parent: each.ravel() for parent, each in zip(node.parents, grid, strict=True)}
    if isinstance(node, Categorical):
        states[name], table = list(node.states), node.chances(name, parents, rows)
    else:
        values = plain_values(name, node.evaluate(name, parents, rows))
        if values.ndim > 1:
            raise _unsupported(name)
        states[name] = list(node.states or ([False, True] if values.dtype == bool else np.unique(values).tolist()))
        _check_cells(name, rows * len(states[name]))
        table = encode(name, values, states[name])[:, None] == np.arange(len(states[name]))
    names = {each: states[each] for each in (name, *node.parents)}
    return TabularCPD(name, len(states[name]), table.T.astype(float), list(node.parents) or None, shape or None, names)


def _check_cells(name: str, cells: int) -> None:
    if cells > MAX_CELLS:
        raise InputError(f"The table of node {name!r} would have {cells:,} cells, beyond the limit of {MAX_CELLS:,}.")
