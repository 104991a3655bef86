"""Exact answers for linear nodes with normal noise: given any of them, the others are jointly normal."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from scm.densities import same_stream
from scm.mechanisms.additive import Linear
from scm.node import Node
from scm.noise import Normal, as_normal
from scm.queries.abduction import is_correlated, refuse_nan
from scm.queries.evidence import Evidence, NotApplicable
from scm.queries.inversion import factual_value
from scm.queries.outcomes import Outcomes
from scm.queries.twin import BEFORE, Parallel, Plan
from scm.shifts import Copy
from scm.units import BLOCK

_ROUNDING = 1e-13


@dataclass(frozen=True)
class Affine:
    """`offset`, with a value for each observation, plus `slopes` times the standard scores of the unknown noise."""

    offset: np.ndarray
    slopes: np.ndarray

    @property
    def is_known(self) -> bool:
        return not self.slopes.any()

    def plus(self, weight: float, other: Affine) -> Affine:
        return Affine(self.offset + weight * other.offset, self.slopes + weight * other.slopes)


def normal_noise(node: Node) -> Normal | None:
    """The noise of a node that is linear in its parents with one normal draw added; None for any other node."""
    noise = as_normal(node.noise)
    is_linear = isinstance(node, Linear) or (node.mechanism is None and node.states is None)
    if noise is None or noise.shape or not is_linear:
        return None
    return noise


def closed_form(twin: Parallel, plan: Plan, evidence: Evidence, joint: bool) -> list[Outcomes]:
    """Several targets are answered only for a caller that can use their `joint` normal distribution."""
    if len(plan.targets) > 1 and not joint:
        raise NotApplicable("The closed form gives one node at a time.")
    return [LinearWorlds(twin, plan, batch).answer() for batch in evidence.batches(BLOCK)]


class LinearWorlds:
    """Each node that the plan needs, as an affine function of the noise in `unknown`.

    Nodes of other kinds may take part where the evidence fixes them and their parents.
    """

    def __init__(self, twin: Parallel, plan: Plan, evidence: Evidence) -> None:
        if evidence.conditions:
            raise NotApplicable("The closed form needs evidence that gives values.")
        self.twin = twin
        self.plan = plan
        self.evidence = evidence
        hidden = [name for name in plan.before if name not in evidence.values]
        self.unknown = [name for name in hidden if twin.before.nodes[name].noise is not None]
        others = [(name, twin.world(which).nodes[name]) for which, names in plan.others.items() for name in names]
        self._unpaired = list(dict.fromkeys(name for name, node in others if self._draws_anew(name, node)))
        self._width = len(self.unknown) + len(self._unpaired)
        self._scores: dict[str, Affine] = {}
        self._constraints: list[Affine] = []
        self.before: dict[str, Affine] = {}
        for name in plan.before:
            self.before[name] = self._factual(name, twin.before.nodes[name])
        self.worlds = {BEFORE: self.before}
        for which, names in plan.others.items():
            world = plan.shared(which, self.worlds)
            for name in names:
                world[name] = self._counterfactual(name, twin.world(which).nodes[name], world)
            self.worlds[which] = world

    def posterior(self) -> tuple[np.ndarray, np.ndarray]:
        """The scores' mean for each observation, and a factor F of their covariance F F', which all share."""
        # Least squares on the observed nodes' scores and the unknown ones. QR keeps its digits where noise is tiny.
        slopes = np.vstack([*(each.slopes for each in self._constraints), np.eye(self._width)])
        offsets = np.reshape([each.offset for each in self._constraints], (-1, self.evidence.rows))
        rotation, triangle = np.linalg.qr(slopes)
        factor = np.linalg.inv(triangle)
        means = -factor @ rotation[: len(offsets)].T @ offsets
        return means.T, factor

    def answer(self) -> Outcomes:
        targets = [self.worlds[world][name] for world, name in self.plan.targets]
        values = [target.offset for target in targets]
        factors = np.zeros((len(targets), self._width))
        if not all(target.is_known for target in targets):
            means, factor = self.posterior()
            values = [each.offset if each.is_known else each.offset + means @ each.slopes for each in targets]
            factors = np.array([target.slopes @ factor for target in targets])
        for row, value in zip(factors, values, strict=True):
            if row.any() and np.linalg.norm(row) < _ROUNDING * np.abs(value).min():
                row[:] = 0
        columns = [refuse_nan(name, each)[:, None] for (_, name), each in zip(self.plan.targets, values, strict=True)]
        weights = np.broadcast_to(1.0, (self.evidence.rows, 1))
        spread = float(np.linalg.norm(factors))
        return Outcomes("exact", columns, weights, spread=spread, closed_form=True, factors=factors)

    def _draws_anew(self, name: str, node: Node) -> bool:
        paired = name in self.plan.before and same_stream(self.twin.before.nodes[name].noise, node.noise)
        return node.noise is not None and not paired

    def _known(self, values: np.ndarray) -> Affine:
        return Affine(values, np.zeros(self._width))

    def _score(self, place: int) -> Affine:
        slopes = np.zeros(self._width)
        slopes[place] = 1
        return Affine(np.zeros(self.evidence.rows), slopes)

    def _factual(self, name: str, node: Node) -> Affine:
        value = self.evidence.values.get(name)
        noise = normal_noise(node)
        if noise is None:
            if value is None:
                return self._computed(name, node, self.before)
            parents = self._known_parents(name, node, self.before)
            return self._known(factual_value(self.twin, name, parents, self.evidence))
        centre = self._centre(name, node, noise, self.before)
        if value is None:
            self._scores[name] = self._score(self.unknown.index(name))
            return centre.plus(noise.scale, self._scores[name])
        score = Affine((value - centre.offset) / noise.scale, -centre.slopes / noise.scale)
        self._scores[name] = score
        self._constraints.append(score)
        return self._known(value)

    def _counterfactual(self, name: str, node: Node, world: dict[str, Affine]) -> Affine:
        noise = normal_noise(node)
        if noise is None:
            return self._computed(name, node, world)
        if is_correlated(self.twin, name) and sum(name in names for names in self.plan.needed.values()) > 1:
            raise NotApplicable(f"The closed form needs node {name!r} to keep its noise.")
        if name in self._unpaired:
            score = self._score(len(self.unknown) + self._unpaired.index(name))
        elif name in self._scores:
            score = self._scores[name]
        else:
            raise _not_linear(name)
        return self._centre(name, node, noise, world).plus(noise.scale, score)

    def _centre(self, name: str, node: Node, noise: Normal, world: dict[str, Affine]) -> Affine:
        if not isinstance(node, Linear):
            return self._known(np.full(self.evidence.rows, float(noise.location)))
        centre = self._known(np.full(self.evidence.rows, noise.location + node.intercept))
        for parent, weight in node.coefficients.items():
            if world[parent].offset.ndim > 1 or world[parent].offset.dtype.kind not in "biuf":
                raise _not_linear(name)
            centre = centre.plus(weight, world[parent])
        return centre

    def _computed(self, name: str, node: Node, world: dict[str, Affine]) -> Affine:
        if isinstance(node, Copy):
            return world[node.parents[0]]
        if node.noise is not None:
            raise _not_linear(name)
        return self._known(node.evaluate(name, self._known_parents(name, node, world), self.evidence.rows))

    def _known_parents(self, name: str, node: Node, world: dict[str, Affine]) -> dict[str, np.ndarray]:
        if not all(world[parent].is_known for parent in node.parents):
            raise _not_linear(name)
        return {parent: world[parent].offset for parent in node.parents}


def _not_linear(name: str) -> NotApplicable:
    return NotApplicable(f"Node {name!r} is not Linear with Normal noise, so there is no closed form.")
