"""What one observed node says about its own noise."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from scm.densities import carry, has_density, has_quantiles, is_discrete, log_density, same_stream
from scm.errors import InputError, ModelError
from scm.mechanisms.additive import Additive
from scm.mechanisms.varying import Stretch, Varying
from scm.node import Node, Values
from scm.noise import Noise
from scm.queries.domains import domain
from scm.queries.evidence import Evidence
from scm.queries.twin import Parallel


@dataclass(frozen=True)
class Residual:
    """The noise of an additive node, kept as `value - centre`. With a `stretch`, it is that deviation's score."""

    value: np.ndarray
    centre: np.ndarray
    noise: Noise
    stretch: Stretch | None = None

    def draw(self) -> np.ndarray:
        deviation = np.asarray(self.value - self.centre)
        return deviation if self.stretch is None else self.stretch.score(deviation)

    def value_at(self, u: np.ndarray) -> np.ndarray:
        """The value that these units would have with the noise `u`."""
        return np.asarray(self.centre + (u if self.stretch is None else self.stretch.deviation(u)))

    def log_likelihood(self, u: np.ndarray) -> np.ndarray:
        """Of each unit's value, whose noise is `u`, up to a constant."""
        logs = log_density(self.noise, u)
        return logs if self.stretch is None else np.asarray(logs - self.stretch.log_thinning(u))


def is_invertible(twin: Parallel, name: str) -> bool:
    """Whether the node's value gives its noise, in a form that its counterparts in the other worlds can use."""
    node = twin.before.nodes[name]
    others = [world.nodes[name].noise for world in twin.worlds if name in world.nodes]
    if not (isinstance(node, Additive) or (node.mechanism is None and node.states is None)):
        return False
    if any(node.noise != other and same_stream(node.noise, other) for other in others):
        return has_quantiles(node.noise) and not is_discrete(node.noise)  # A count does not give its quantile.
    return has_density(node.noise)


def is_correlated(twin: Parallel, name: str) -> bool:
    """Whether a unit's noise at this node may differ between the worlds."""
    return any(world.nodes[name].correlation is not None for world in twin.worlds if name in world.nodes)


def parents_of(node: Node, values: Values) -> Values:
    return {parent: values[parent] for parent in node.parents}


def residual(name: str, node: Node, parents: Values, value: np.ndarray) -> Residual:
    assert node.noise is not None
    if isinstance(node, Additive):
        stretch = node.stretch(name, parents) if isinstance(node, Varying) else None
        return Residual(value, node.centre(name, parents, value.shape), node.noise, stretch)
    return Residual(value, np.zeros((), value.dtype), node.noise)


def replay(name: str, node: Node, parents: Values, known: Residual) -> np.ndarray:
    """The value of `node` for units whose noise is `known`."""
    assert node.noise is not None
    if isinstance(node, Additive) and node.noise == known.noise:
        # In this order, a unit whose parents did not change keeps its value to the last bit.
        moved = residual(name, node, parents, known.value)
        if moved.stretch is None and known.stretch is None:
            return np.asarray(known.value + (moved.centre - known.centre))
        u = known.draw()
        return np.asarray(known.value + (moved.value_at(u) - known.value_at(u)))
    u = carry(known.draw(), known.noise, node.noise)
    return node.evaluate(name, {**parents, node.noise_key: u}, len(u))


def determined(twin: Parallel, names: list[str], evidence: Evidence) -> set[str]:
    """The nodes among `names`, in causal order, whose factual value the evidence fixes."""
    known: set[str] = set()
    for name in names:
        node = twin.before.nodes[name]
        if name in evidence.values or (node.noise is None and known.issuperset(node.parents)):
            known.add(name)
    return known


def refuse_continuous(twin: Parallel, name: str, evidence: Evidence) -> None:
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
