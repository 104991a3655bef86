"""One block of weighted units, run through every world."""

from __future__ import annotations

from collections.abc import Collection, Hashable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from scm.correlation import Setting, Settings, ThirdSetting, by_unit
from scm.densities import carry, has_quantiles, is_discrete, same_stream, tail_chance, truncate
from scm.mechanisms.categorical import Categorical
from scm.mechanisms.couplings import COUPLINGS, rule_of
from scm.node import Node, Values
from scm.noise import Noise, Uniform
from scm.queries.abduction import (
    Residual,
    determined,
    is_correlated,
    is_invertible,
    parents_of,
    refuse_nan,
    replay,
    residual,
)
from scm.queries.conditions import Between, equal
from scm.queries.evidence import Evidence
from scm.queries.twin import BEFORE, Parallel, Plan
from scm.states import encode, plain_values
from scm.units import Units, side_stream

if TYPE_CHECKING:
    from scm.queries.proposals import Guide


@dataclass(frozen=True, eq=False)
class Draws:
    """Log-weights, None if they are all equal, and the targets' values. Each has one row per observation."""

    logs: np.ndarray | None
    values: list[np.ndarray]

    @classmethod
    def joined(cls, parts: list[Draws]) -> Draws:
        values = [np.concatenate(each, axis=1) for each in zip(*(part.values for part in parts), strict=True)]
        logs = [part.logs for part in parts if part.logs is not None]
        return cls(np.concatenate(logs, axis=1) if logs else None, values)

    def take(self, rows: range) -> Draws:
        part = slice(rows.start, rows.stop)
        logs = None if self.logs is None else self.logs[part]
        return Draws(logs, [each[part] for each in self.values])


def truncates(twin: Parallel, name: str, evidence: Evidence) -> bool:
    """Whether the evidence on a node is an interval, within which its noise can be drawn."""
    noise = twin.before.nodes[name].noise
    is_interval = isinstance(evidence.conditions.get(name), Between)
    return is_interval and is_invertible(twin, name) and has_quantiles(noise) and not is_discrete(noise)


def within_stream(name: str) -> str:
    """The stream that places a node within the interval or the set that the evidence gives."""
    return side_stream(name, "state")


def _compact(values: np.ndarray) -> np.ndarray:
    """Small whole numbers, such as differences of booleans, in an eighth of the memory."""
    is_small = values.dtype.kind == "i" and values.min() >= -128 and values.max() <= 127
    return values.astype(np.int8) if is_small else values


class Particles:
    """Each of `units` once for each observation, observation by observation.

    A `guide` draws the noise that it steers. For the observed nodes in `watched`, `surprise` adds up minus the log of
    the chance of a value as odd as theirs. Where mechanisms read other units, the nodes that they `read` are drawn as
    the model draws them, whatever the evidence.
    """

    def __init__(
        self,
        twin: Parallel,
        plan: Plan,
        evidence: Evidence,
        units: Units,
        guide: Guide | None = None,
        watched: Collection[str] = (),
        read: Collection[str] | None = None,
    ) -> None:
        self.twin = twin
        self.plan = plan
        self.evidence = evidence
        self.units = units
        self.guide = guide
        self.watched = watched
        self.size = evidence.rows * units.n
        self.read = read or ()
        self.known = determined(twin, plan.before, evidence) if read is None else set()
        self.matched: np.ndarray | None = None
        self.logs: np.ndarray | None = None
        self.surprise = np.zeros(self.size if watched else 0)
        self.abducted: dict[str, np.ndarray | Residual] = {}
        self.settings: dict[Hashable, Settings] = {}
        self.before: Values = {}
        for name in plan.before:
            self.before[name] = self._factual(name, twin.before.nodes[name])
        self.worlds = {BEFORE: self.before}
        for which, names in plan.others.items():
            world = plan.shared(which, self.worlds)
            for name in names:
                world[name] = self._counterfactual(name, twin.world(which).nodes[name], world)
            self.worlds[which] = world

    def log_likelihoods(self) -> np.ndarray:
        """Of the evidence, for each unit, up to a constant for each observation."""
        logs = np.zeros(self.size) if self.logs is None else self.logs
        if self.matched is None:
            return logs
        return np.where(self.matched, logs, -np.inf)

    def survivors(self) -> Draws:
        rows = self.evidence.rows
        logs = self.logs
        matched = self.matched
        if self.guide is not None:
            logs = self.log_likelihoods() + self.guide.log_weights()
            matched = logs > -np.inf
        values = [plain_values(name, self.worlds[world][name]) for world, name in self.plan.targets]
        if matched is not None and rows == 1:
            kept = np.flatnonzero(matched)
            values = [each[kept] for each in values]
            logs = None if logs is None else logs[kept]
        elif matched is not None:
            logs = np.where(matched, 0 if logs is None else logs, -np.inf)
            # A unit of weight 0 may have met parents that cannot occur: give it the value of one that counts.
            stand_in = np.where(matched, np.arange(self.size), matched.argmax())
            values = [each[stand_in] for each in values]
        if self.plan.fold is not None:
            checked = [refuse_nan(name, each) for (_, name), each in zip(self.plan.targets, values, strict=True)]
            values = [_compact(self.plan.fold(*checked)) if len(checked[0]) else np.zeros(0, bool)]
        shaped = [each.reshape(rows, len(each) // rows, *each.shape[1:]) for each in values]
        return Draws(None if logs is None else logs.reshape(rows, -1), shaped)

    def _noise(self, name: str, noise: Noise) -> np.ndarray:
        u = None if self.guide is None else self.guide.noise(name, noise)
        if u is None:
            self.units.fill([(name, noise)], threads=1)  # The blocks have the threads already.
            u = self.units.noise(name, noise)
        if self.evidence.rows == 1:
            return u
        return np.concatenate([u] * self.evidence.rows)

    def _run(self, name: str, node: Node, parents: Values) -> np.ndarray:
        if node.noise is None:
            return node.evaluate(name, parents, self.size)
        return node.evaluate(name, {**parents, node.noise_key: self._noise(name, node.noise)}, self.size)

    def _keep(self, matched: np.ndarray) -> None:
        self.matched = matched if self.matched is None else self.matched & matched

    def _weigh(self, node: Node, logs: np.ndarray) -> None:
        self._keep(logs > -np.inf)
        if not self.known.issuperset(node.parents):  # Otherwise it weighs all units alike.
            self.logs = logs if self.logs is None else self.logs + logs

    def _wonder(self, chances: np.ndarray) -> None:
        self.surprise -= np.log(np.maximum(chances, 1e-300)).reshape(self.size, -1).sum(axis=1)

    def _factual(self, name: str, node: Node) -> np.ndarray:
        parents = parents_of(node, self.before)
        value = self.evidence.values.get(name)
        predicate = self.evidence.predicates.get(name)
        if value is not None:
            # Threads share the evidence, and NumPy 2.0 alters an array's shape while repeating it: use a private view.
            value = value.view().repeat(self.units.n, axis=0)
        if name in self.read:
            return self._matched(name, node, parents, value)
        steered = self.guide is not None and name in self.guide.space.finite
        if isinstance(node, Categorical) and (steered or value is not None or predicate is not None):
            return self._chosen(name, node, parents, value)
        if node.noise is not None and value is not None and is_invertible(self.twin, name):
            return self._inverted(name, node, node.noise, parents, value)
        if node.noise is not None and truncates(self.twin, name, self.evidence):
            return self._truncated(name, node, node.noise, parents)
        return self._matched(name, node, parents, value)

    def _matched(self, name: str, node: Node, parents: Values, value: np.ndarray | None) -> np.ndarray:
        """The node as the model draws it. The units that do not fit the evidence are dropped."""
        predicate = self.evidence.predicates.get(name)
        values = self._run(name, node, parents)
        if predicate is not None:
            self._keep(predicate(plain_values(name, values)))
        elif value is not None:
            self._keep(equal(plain_values(name, values), value))
        return values

    def _checked(self, name: str, values: np.ndarray) -> np.ndarray:
        if not np.isfinite(values).all():
            refuse_nan(name, values if self.matched is None else values[self.matched])
        return values

    def _inverted(self, name: str, node: Node, noise: Noise, parents: Values, value: np.ndarray) -> np.ndarray:
        known = residual(name, node, parents, value)
        u = self._checked(name, known.draw())
        self.abducted[name] = known
        self._weigh(node, known.log_likelihood(u))
        if name in self.watched:
            self._wonder(tail_chance(noise, u))
        return value

    def _chosen(self, name: str, node: Categorical, parents: Values, value: np.ndarray | None) -> np.ndarray:
        states = np.array(node.states)
        chances = node.chances(name, parents, self.size)
        units = np.arange(self.size)
        if value is None:
            predicate = self.evidence.predicates.get(name)
            allowed = chances if predicate is None else chances * predicate(states)
            likelihood = allowed.sum(axis=1)
            codes = self._pick(name, allowed, likelihood)
        else:
            codes = encode(name, value, states)
            likelihood = chances[units, codes]
        with np.errstate(divide="ignore"):
            self._weigh(node, np.log(likelihood))
        if name in self.watched:
            as_rare = chances <= chances[units, codes][:, None]
            self._wonder((chances * as_rare).sum(axis=1))
        if any(name in names for names in self.plan.others.values()):
            prior = self._noise(name, node.noise)
            self.abducted[name] = rule_of(node.coupling).abduct(chances, codes, prior, node._keys(parents, chances))
        return states[codes] if value is None else value

    def _pick(self, name: str, allowed: np.ndarray, total: np.ndarray) -> np.ndarray:
        """A state in proportion to the chances `allowed`."""
        if self.guide is None:
            u = self._noise(within_stream(name), Uniform())
            return COUPLINGS["inverse_cdf"].choose(allowed, u * total, {})
        allowed = np.where(total[:, None] > 0, allowed, 1.0)  # Such a unit has weight 0, whatever its state.
        return self.guide.choose(name, allowed / allowed.sum(axis=1, keepdims=True))

    def _truncated(self, name: str, node: Node, noise: Noise, parents: Values) -> np.ndarray:
        interval = self.evidence.conditions[name]
        assert isinstance(interval, Between)
        prior = self._noise(name, noise)
        self.evidence.predicates[name](prior[:2])  # An interval on a vector is refused here.
        known = residual(name, node, parents, prior)
        known = replace(known, centre=self._checked(name, np.broadcast_to(known.centre, self.size)))
        low, high = (replace(known, value=np.asarray(end)).draw() for end in (interval.low, interval.high))
        place = self._noise(within_stream(name), Uniform())
        u, mass = truncate(noise, low, high, place)
        with np.errstate(divide="ignore"):
            self._weigh(node, np.log(mass))
        if name in self.watched:
            self._wonder(tail_chance(noise, u))
        value: np.ndarray = np.clip(known.value_at(u), interval.low, interval.high)
        self.abducted[name] = replace(known, value=value)
        return value

    def _counterfactual(self, name: str, node: Node, world: Values) -> np.ndarray:
        parents = parents_of(node, world)
        if node.noise is None:
            return self._run(name, node, parents)
        known = self._known(name, node)
        if is_correlated(self.twin, name):
            return self._correlated(name, Setting(node, parents, self._same_rank(name, node)), known)
        if isinstance(known, Residual):
            return replay(name, node, parents, known)
        return node.evaluate(name, {**parents, node.noise_key: self._same_rank(name, node)}, self.size)

    def _known(self, name: str, node: Node) -> np.ndarray | Residual | None:
        """What the evidence says of the noise that this node draws from."""
        known = self.abducted.get(name)
        return known if known is not None and same_stream(self.twin.before.nodes[name].noise, node.noise) else None

    def _same_rank(self, name: str, node: Node) -> np.ndarray:
        """The node's noise, for units that keep their ranks."""
        assert node.noise is not None
        known = self._known(name, node)
        if known is None:
            return self._noise(name, node.noise)
        old = self.twin.before.nodes[name].noise
        assert old is not None
        return carry(known.draw() if isinstance(known, Residual) else known, old, node.noise)

    def _correlated(self, name: str, setting: Setting, known: np.ndarray | Residual | None) -> np.ndarray:
        node, parents, u = setting
        settings = self._settings(name, setting)
        assert settings.first is not None
        correlation = settings.first.node.correlation if node.correlation is None else node.correlation
        changed = np.zeros(self.size, bool)
        if correlation is not None:
            u, changed = settings.noise(setting, correlation, self._noise)
        third = settings.met_third
        if third is not None and (third if self.matched is None else third & self.matched).any():
            raise ThirdSetting(name)
        values = node.evaluate(name, {**parents, node.noise_key: u}, self.size)
        if isinstance(known, Residual):  # A unit in its first setting keeps its value to the last bit.
            return np.where(by_unit(changed, values), values, replay(name, node, parents, known))
        return values

    def _settings(self, name: str, setting: Setting) -> Settings:
        """Those in which the units met this node's noise. The first is the evidence's, if the question needs that."""
        noise = setting.node.noise
        assert noise is not None
        key = (name, noise.family, noise.shape)
        if key not in self.settings:
            old = self.twin.before.nodes[name] if name in self.before else None
            if old is not None and same_stream(old.noise, noise):
                setting = Setting(old, parents_of(old, self.before), self._same_rank(name, old))
            self.settings[key] = Settings(name, name, setting)
        return self.settings[key]
