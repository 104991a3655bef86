"""Shift interventions: a policy that reads the value its node would naturally have taken."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Self

import numpy as np

from scm.coupling_names import CORRELATIONS
from scm.densities import has_quantiles
from scm.errors import ModelError
from scm.mechanisms.categorical import Categorical
from scm.node import Anchor, Node, Values


class Shifted(Node):
    """The `natural` node, and then a `policy` that reads its value under the name `step`.

    A policy's own noise is independent of the natural node's.
    """

    natural: Node
    policy: Node
    step: str

    def __init__(self, name: str, natural: Node, policy: Node) -> None:
        self.natural = natural
        self.step = step_name(name, len(steps_of(natural)) - 1)
        self.policy = _reading(name, policy, self.step)
        parents = [*natural.parents, *(parent for parent in policy.parents if parent != name)]
        noise = natural.noise or policy.noise
        super().__init__(policy.mechanism, noise, parents=parents, latent=natural.latent, states=policy.states)

    def __repr__(self) -> str:
        return f"Shifted({self.natural!r})"

    def check(self, name: str) -> None:
        """Both parts were checked when the shift was made."""

    def with_coupling(self, coupling: str | float) -> Node:
        """Each step under the coupling, if it offers that one."""
        return self._with_parts(recoupled(self.natural, coupling), recoupled(self.policy, coupling))

    def _anchored(self, anchor: Anchor) -> Self:
        shifts = len(steps_of(self.natural))
        return self._with_parts(self.natural._anchored(anchor), self.policy._anchored(anchor._replace(shifts=shifts)))

    def _with_parts(self, natural: Node, policy: Node) -> Self:
        if natural is self.natural and policy is self.policy:
            return self
        changed = self._copy_without("natural", "policy", "noise")
        changed.natural = natural
        changed.policy = policy
        changed.noise = natural.noise or policy.noise
        return changed

    def _call(self, name: str, inputs: Values) -> np.ndarray:
        if self.policy.noise is not None:
            raise ModelError(f"Node {name!r} is shifted at random, so it has two noises: use the model's run().")
        n = max(map(len, inputs.values()), default=1)
        own = {parent: inputs[parent] for parent in self.natural.parents}
        if self.natural.noise is not None:
            own[self.natural.noise_key] = inputs[self.noise_key]
        known = {**inputs, self.step: self.natural.evaluate(name, own, n)}
        values = self.policy.evaluate(name, {parent: known[parent] for parent in self.policy.parents}, n)
        return values if inputs else np.asarray(values[0])


class Copy(Node):
    """Its parent's value: the step that a world without the shift takes in its place."""

    _trial = "none"

    def __init__(self, parent: str) -> None:
        super().__init__(np.asarray, parents=[parent])

    def _identity(self) -> Hashable:
        return self.parents


def couplings_of(node: Node) -> list[str]:
    """The named couplings that any step of the node offers. One that offers "opposed" offers every correlation."""
    steps = steps_of(node)
    by_rank = CORRELATIONS if any(has_quantiles(step.noise) and not step.couplings for step in steps) else ()
    return [*(coupling for step in steps for coupling in step.couplings), *by_rank]


def offers(node: Node, coupling: str | float) -> bool:
    """Whether the node offers this canonical coupling."""
    return (coupling if isinstance(coupling, str) else "opposed") in couplings_of(node)


def recoupled(node: Node, coupling: str | float) -> Node:
    """The node under a canonical coupling, if it offers that one. Under Gumbel-max the others keep their ranks."""
    if offers(node, coupling):
        return node.with_coupling(coupling)
    if coupling == "gumbel_max" and any(step.correlation is not None for step in steps_of(node)):
        return node.with_coupling("inverse_cdf")
    return node


def steps_of(node: Node) -> list[Node]:
    """The natural node and then each policy that shifts it; for any other node, just that node."""
    if isinstance(node, Shifted):
        return [*steps_of(node.natural), node.policy]
    return [node]


def step_name(name: str, shifts: int) -> str:
    """The name of a node's value after this many shifts."""
    if shifts == 0:
        return f"{name} (natural)"
    return f"{name} (shift {shifts})"


def _reading(name: str, policy: Node, step: str) -> Node:
    """The policy with `step` in the place of its parent `name`."""
    parents = [step if parent == name else parent for parent in policy.parents]
    if isinstance(policy, Categorical):
        reading = Categorical(_Chances(name, policy), policy.states, parents=parents, coupling=policy.coupling)
        return reading._replacing(policy)
    plain = Node(_Values(name, policy), policy.noise, parents=parents, states=policy.states)
    return plain if policy.correlation is None else plain.with_coupling(policy.correlation)


@dataclass(frozen=True)
class _Values:
    name: str
    node: Node

    def __call__(self, *values: np.ndarray) -> np.ndarray:
        inputs = dict(zip((*self.node.parents, self.node.noise_key), values, strict=False))
        return self.node.evaluate(self.name, inputs, len(values[0]))


@dataclass(frozen=True)
class _Chances:
    name: str
    node: Categorical

    def __call__(self, *values: np.ndarray) -> np.ndarray:
        return self.node.chances(self.name, dict(zip(self.node.parents, values, strict=True)), len(values[0]))
