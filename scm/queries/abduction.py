"""What one observed node says about its own noise."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from scm.densities import carry, has_density, has_quantiles, is_discrete, same_stream
from scm.errors import InputError, ModelError
from scm.mechanisms.additive import Additive
from scm.node import Node, Values
from scm.noise import Noise
from scm.queries.domains import domain
from scm.queries.evidence import Evidence
from scm.queries.twin import Twin


@dataclass(frozen=True)
class Residual:
    """The noise of an additive node, kept as `value - centre`."""

    value: np.ndarray
    centre: np.ndarray
    noise: Noise

    def draw(self) -> np.ndarray:
        return np.asarray(self.value - self.centre)


def is_invertible(twin: Twin, name: str) -> bool:
    """Whether the node's value gives its noise, in a form that its counterpart in the other world can use."""
    node = twin.before.nodes[name]
    other = twin.after.nodes[name].noise
    if not (isinstance(node, Additive) or (node.mechanism is None and node.states is None)):
        return False
    if node.noise != other and same_stream(node.noise, other):
        return has_quantiles(node.noise) and not is_discrete(node.noise)  # A count does not give its quantile.
    return has_density(node.noise)


def parents_of(node: Node, values: Values) -> Values:
    return {parent: values[parent] for parent in node.parents}


def residual(name: str, node: Node, parents: Values, value: np.ndarray) -> Residual:
    assert node.noise is not None
    if isinstance(node, Additive):
        return Residual(value, node.centre(name, parents, value.shape), node.noise)
    return Residual(value, np.zeros((), value.dtype), node.noise)


def replay(name: str, node: Node, parents: Values, known: Residual) -> np.ndarray:
    """The value of `node` for units whose noise is `known`."""
    assert node.noise is not None
    if isinstance(node, Additive) and node.noise == known.noise:
        # In this order, a unit whose parents did not change keeps its value to the last bit.
        change = node.centre(name, parents, known.value.shape) - known.centre
        return np.asarray(known.value + change)
    u = carry(known.draw(), known.noise, node.noise)
    return node.evaluate(name, {**parents, node.noise_key: u}, len(u))


def determined(twin: Twin, names: list[str], evidence: Evidence) -> set[str]:
    """The nodes among `names`, in causal order, whose factual value the evidence fixes."""
    known: set[str] = set()
    for name in names:
        node = twin.before.nodes[name]
        if name in evidence.values or (node.noise is None and known.issuperset(node.parents)):
            known.add(name)
    return known


def refuse_continuous(twin: Twin, name: str, evidence: Evidence) -> None:
    """Refuse equality on a node that no draw would ever match."""
    if domain(twin.before, name).is_continuous_at(evidence.values[name]):
        raise InputError(
            f"Node {name!r} is continuous and cannot be inverted, so no simulated unit will equal the evidence on it. "
            "Give an interval, Between(low, high); or leave it out; or write the node as Additive(function, noise)."
        )


def refuse_nan(name: str, values: np.ndarray) -> np.ndarray:
    if values.dtype.kind == "f" and not np.isfinite(values).all():
        raise ModelError(f"Node {name!r} is NaN or infinite for some units of this question: check its mechanism.")
    return values
