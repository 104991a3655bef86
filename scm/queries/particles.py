"""One block of weighted units, run through both worlds."""

from __future__ import annotations

import numpy as np

from scm.densities import carry, has_quantiles, is_discrete, log_density, same_stream, truncate
from scm.mechanisms import Categorical
from scm.mechanisms.couplings import COUPLINGS
from scm.node import NOISE_ARGUMENT, Node
from scm.noise import Noise, Uniform
from scm.queries.abduction import Residual, Values, is_invertible, parents_of, refuse_nan, replay, residual
from scm.queries.conditions import Between, equal
from scm.queries.evidence import Evidence
from scm.queries.twin import BEFORE, Plan, Twin
from scm.states import encode, plain_values
from scm.units import Units


class Particles:
    """Each of `units` once for each observation, observation by observation."""

    def __init__(self, twin: Twin, plan: Plan, evidence: Evidence, units: Units) -> None:
        self.twin, self.plan, self.evidence, self.units = twin, plan, evidence, units
        self.size = evidence.rows * units.n
        self.matched: np.ndarray | None = None
        self.logs: np.ndarray | None = None
        self.abducted: dict[str, np.ndarray | Residual] = {}
        self.before: Values = {}
        for name in plan.before:
            self.before[name] = self._factual(name, twin.before.nodes[name])
        self.after = dict(self.before)
        for name in plan.after:
            self.after[name] = self._counterfactual(name, twin.after.nodes[name], twin.before.nodes[name].noise)

    def survivors(self) -> tuple[np.ndarray | None, list[np.ndarray]]:
        """Log-weights, None if they are all equal, and the targets' values, each with a row an observation."""
        rows, logs, matched = self.evidence.rows, self.logs, self.matched
        worlds = [((self.before if world == BEFORE else self.after)[name], name) for world, name in self.plan.targets]
        values = [plain_values(name, each) for each, name in worlds]
        if matched is not None and rows == 1:
            kept = np.flatnonzero(matched)
            values, logs = [each[kept] for each in values], None if logs is None else logs[kept]
        elif matched is not None:
            logs = np.where(matched, 0 if logs is None else logs, -np.inf)
            # A unit of weight 0 may have met parents that cannot occur: give it the value of one that counts.
            stand_in = np.where(matched, np.arange(self.size), matched.argmax())
            values = [each[stand_in] for each in values]
        shaped = [each.reshape(rows, len(each) // rows, *each.shape[1:]) for each in values]
        return None if logs is None else logs.reshape(rows, -1), shaped

    def _noise(self, name: str, noise: Noise) -> np.ndarray:
        u = self.units.noise(name, noise)
        return u if self.evidence.rows == 1 else np.concatenate([u] * self.evidence.rows)

    def _run(self, name: str, node: Node, inputs: Values) -> np.ndarray:
        if node.noise is not None and NOISE_ARGUMENT not in inputs:
            inputs = {**inputs, NOISE_ARGUMENT: self._noise(name, node.noise)}
        return node.evaluate(name, inputs, self.size)

    def _keep(self, matched: np.ndarray) -> None:
        self.matched = matched if self.matched is None else self.matched & matched

    def _weigh(self, logs: np.ndarray) -> None:
        self._keep(logs > -np.inf)
        self.logs = logs if self.logs is None else self.logs + logs

    def _factual(self, name: str, node: Node) -> np.ndarray:
        parents, evidence = parents_of(node, self.before), self.evidence
        value, predicate = evidence.values.get(name), evidence.predicates.get(name)
        if value is None and predicate is None:
            return self._run(name, node, parents)
        if value is not None:
            # Threads share the evidence, and NumPy 2.0 alters an array's shape while repeating it: use a private view.
            value = value.view().repeat(self.units.n, axis=0)
        if isinstance(node, Categorical):
            return self._chosen(name, node, parents, value)
        if node.noise is not None and is_invertible(self.twin, name):
            if value is not None:
                self.abducted[name] = known = residual(name, node, parents, value)
                self._weigh(log_density(node.noise, self._checked(name, known.draw())))
                return value
            interval = evidence.conditions[name]
            if isinstance(interval, Between) and has_quantiles(node.noise) and not is_discrete(node.noise):
                return self._truncated(name, node, node.noise, parents, interval)
        values = self._run(name, node, parents)
        if predicate:
            self._keep(predicate(plain_values(name, values)))
        elif value is not None:
            self._keep(equal(plain_values(name, values), value))
        return values

    def _checked(self, name: str, values: np.ndarray) -> np.ndarray:
        if not np.isfinite(values).all():
            refuse_nan(name, values if self.matched is None else values[self.matched])
        return values

    def _chosen(self, name: str, node: Categorical, parents: Values, value: np.ndarray | None) -> np.ndarray:
        states, chances = np.array(node.states), node.chances(name, parents, self.size)
        if value is None:
            allowed = chances * self.evidence.predicates[name](states)
            likelihood = allowed.sum(axis=1)
            pick = self._noise(f"{name}\0state", Uniform())
            codes = COUPLINGS["inverse_cdf"].choose(allowed, pick * likelihood, parents)
        else:
            codes = encode(name, value, states)
            likelihood = chances[np.arange(self.size), codes]
        with np.errstate(divide="ignore"):
            self._weigh(np.log(likelihood))
        if name in self.plan.after and node.noise is not None:
            self.abducted[name] = COUPLINGS[node.coupling].abduct(
                chances, codes, self._noise(name, node.noise), parents
            )
        return states[codes] if value is None else value

    def _truncated(self, name: str, node: Node, noise: Noise, parents: Values, interval: Between) -> np.ndarray:
        prior = self._noise(name, noise)
        self.evidence.predicates[name](prior[:2])  # An interval on a vector is refused here.
        centre = np.broadcast_to(residual(name, node, parents, prior).centre, self.size)
        self._checked(name, centre)
        u, mass = truncate(
            noise, interval.low - centre, interval.high - centre, self._noise(f"{name}\0state", Uniform())
        )
        with np.errstate(divide="ignore"):
            self._weigh(np.log(mass))
        value = np.clip(centre + u, interval.low, interval.high)
        self.abducted[name] = Residual(value, centre, noise)
        return value

    def _counterfactual(self, name: str, node: Node, old: Noise | None) -> np.ndarray:
        parents, known = parents_of(node, self.after), self.abducted.get(name)
        if known is None or old is None or node.noise is None or not same_stream(old, node.noise):
            return self._run(name, node, parents)
        if isinstance(known, Residual):
            return replay(name, node, parents, known)
        return self._run(name, node, {**parents, NOISE_ARGUMENT: carry(known, old, node.noise)})
