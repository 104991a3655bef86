"""Sampling that goes where the evidence points, for when the model's own draws seldom do.

Plain draws can all miss a rare cause and still agree with each other, so their effective sample size is no guard.
Scouts, drawn far into the tails and over the rare states, show whether that has happened. If so, a mixture is fitted
to the weighted draws, round by round, and the answer is drawn from it (adaptive importance sampling).
"""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from scm.densities import has_quantiles, law_of
from scm.errors import ModelError
from scm.estimate import effective_size
from scm.mechanisms.additive import Additive
from scm.mechanisms.categorical import Categorical
from scm.noise import Noise, Uniform
from scm.queries.abduction import determined, is_invertible, parents_of
from scm.queries.adaptation import normalised, refit
from scm.queries.conditions import Domain
from scm.queries.domains import domain, trial
from scm.queries.evidence import Evidence, ImpossibleEvidence, NotApplicable
from scm.queries.gaussian import LinearWorlds
from scm.queries.particles import Draws, Particles, truncates, within_stream
from scm.queries.proposals import FULL_REACH, Component, Guide, Space, scouts
from scm.queries.twin import Parallel, Plan
from scm.states import is_text
from scm.structure import Structure, ancestors
from scm.units import BLOCK, Units

MAX_STEERED = 500
"""The most noise values of one unit that are steered. Any others are drawn as the model draws them."""
UNEXPLAINED = 1e-6
"""Evidence that stays this unlikely under the best draws is refused, if a rare step of the model could explain it."""
_REACHES = (FULL_REACH, 8.0, 6.0, 5.0, 4.0, 3.0)
_ROUNDS = 80
_PILOT_START = 2**40
_CHUNK = BLOCK // 4
Answer = TypeVar("Answer")


def find_steps(model: Structure, names: list[str], known: Collection[str]) -> list[str]:
    """Those of `names`, in causal order, that step from continuous noise to a few values.

    That is where a model could hide a cause too rare for any draw. The evidence fixes the nodes that are `known`.
    """
    steps = []
    smooth: set[str] = set()
    for name in names:
        node = model.nodes[name]
        uses_own_noise = node.noise is not None and not isinstance(node, Categorical | Additive)
        if (uses_own_noise or smooth.intersection(node.parents)) and not _is_smooth(_effect(model, name)):
            steps.append(name)
        if name not in known and node.states is None and _is_smooth(trial(model)[name]):
            smooth.add(name)
    return steps


def _effect(model: Structure, name: str) -> np.ndarray:
    """What the node's mechanism gives in a trial run: probabilities, a centre, or the values themselves."""
    node = model.nodes[name]
    world = trial(model)
    parents = parents_of(node, dict(world))
    if isinstance(node, Categorical):
        return node.chances(name, parents, world.units.n)
    if isinstance(node, Additive):
        return np.broadcast_to(node.centre(name, parents, world[name].shape), world[name].shape)
    return world[name]


def _is_smooth(values: np.ndarray) -> bool:
    """Whether many of the values occur only once."""
    if is_text(values):
        return False
    numbers = values.astype(float)
    return Domain("", None, numbers).is_continuous_at(numbers)


@dataclass(frozen=True, eq=False)
class Steering:
    """For one question. `evidence` says which nodes are observed, and the methods take any of its rows."""

    twin: Parallel
    plan: Plan
    evidence: Evidence
    n: int
    seed: int

    def misled(self, evidence: Evidence, sizes: np.ndarray, best: np.ndarray) -> np.ndarray:
        """For each row, whether to drop plain draws that seem worth `sizes` and whose `best` log-likelihood is given.

        They are dropped if they missed much of the weight, or if there is a closed form to draw from instead.
        """
        space = self._space(FULL_REACH)
        if not space.size:
            return np.zeros(evidence.rows, bool)
        if self._closed_form(space, evidence.take(range(1))) is not None:
            return np.ones(evidence.rows, bool)
        found = []
        step = max(BLOCK // self._pilot_size, 1)
        for start in range(0, evidence.rows, step):
            rows = np.arange(start, min(start + step, evidence.rows))
            scout = functools.partial(self._scout, sizes=sizes[rows], best=best[rows])
            found.append(self._within_reach(scout, evidence.take(rows)))
        return np.concatenate(found)

    def draws(self, row: Evidence) -> Draws | None:
        """`n` steered draws for one observation, or None if no draw fits it."""
        if not self._space(FULL_REACH).size:
            return None
        return self._within_reach(self._steered, row)

    def _within_reach(self, job: Callable[[Space, Evidence], Answer], evidence: Evidence) -> Answer:
        """Mechanisms are often written for ordinary values only. Where one fails far out, stay nearer."""
        with np.errstate(all="ignore"):
            for reach in _REACHES[:-1]:
                with suppress(ModelError):
                    return job(self._space(reach), evidence)
            return job(self._space(_REACHES[-1]), evidence)

    def _scout(self, space: Space, evidence: Evidence, sizes: np.ndarray, best: np.ndarray) -> np.ndarray:
        from scipy.special import logsumexp, softmax

        particles, guide = self._pilot(space, scouts(space), evidence, 0, self._pilot_size)
        likelihoods = particles.log_likelihoods().reshape(evidence.rows, -1)
        logs = guide.log_weights().reshape(evidence.rows, -1) + likelihoods
        # One plain draw is really worth E[L]^2 / E[L^2], where L is the likelihood.
        worth = np.exp(2 * logsumexp(logs, axis=1) - logsumexp(logs + likelihoods, axis=1)) / self._pilot_size
        overrated = self.n * worth < sizes / 3
        fits_better = likelihoods > best[:, None] + math.log(2)
        missed_share = (softmax(logs, axis=1) * fits_better).sum(axis=1)
        return np.asarray(overrated | (missed_share * sizes > 1) | self._unexplained(particles, logs))

    def _steered(self, space: Space, row: Evidence) -> Draws | None:
        mixture = self._closed_form(space, row) or self._adapted(space, row)
        if mixture is None:
            return None
        parts = []
        for start in range(0, self.n, _CHUNK):
            units = Units(min(_CHUNK, self.n - start), self.seed, start)
            guide = Guide(space, mixture, np.random.default_rng([self.seed, 1, start]), units.n, 1)
            parts.append(Particles(self.twin, self.plan, row, units, guide).survivors())
        draws = Draws.joined(parts)
        for values in draws.values:
            if values.dtype.kind == "f" and not np.isfinite(values).all():
                raise ModelError("A mechanism is NaN or infinite for the units that the evidence points to.")
        return draws

    def _closed_form(self, space: Space, row: Evidence) -> list[Component] | None:
        """The noise's own distribution given the evidence, where the nodes behind it are linear and normal."""
        try:
            worlds = LinearWorlds(self.twin, self._behind, row)
        except NotApplicable:
            return None
        if worlds.unknown != list(space.noises) or space.reach.min() < FULL_REACH:
            return None
        means, factor = worlds.posterior()
        return [Component(1.0, means[0], factor)]

    def _adapted(self, space: Space, row: Evidence) -> list[Component] | None:
        rng = np.random.default_rng([self.seed, 2])
        mixture = scouts(space)
        size = self._pilot_size
        empty = 0
        settled = 0
        for turn in range(1, _ROUNDS + 1):
            particles, guide = self._pilot(space, mixture, row, turn, size)
            logs = particles.log_likelihoods() + guide.log_weights()
            if logs.max() == -np.inf:
                empty += 1
                if empty == 4:
                    return None
                size = BLOCK // 2
                continue
            size = self._pilot_size
            mixture = refit(guide, logs, rng)
            is_steady = effective_size(normalised(logs)) >= len(logs) / 10
            settled = settled + 1 if is_steady else 0
            if settled == 3:
                break
        self._check_explained(particles, guide, logs)
        return mixture

    def _pilot(
        self, space: Space, mixture: list[Component], evidence: Evidence, turn: int, size: int
    ) -> tuple[Particles, Guide]:
        guide = Guide(space, mixture, np.random.default_rng([self.seed, 0, turn]), size, evidence.rows)
        units = Units(size, self.seed, _PILOT_START + turn * BLOCK)
        return Particles(self.twin, self._behind, evidence, units, guide, self._watched), guide

    def _unexplained(self, particles: Particles, logs: np.ndarray) -> np.ndarray:
        """Fisher's test on the watched nodes, whose tail chances are uniform at a draw from the posterior."""
        from scipy.special import gammaincc, softmax

        if not self._watched:
            return np.zeros(len(logs), bool)
        weights = softmax(logs, axis=1)
        surprises = particles.surprise.reshape(logs.shape)
        count = sum(math.prod(domain(self.twin.before, name).shape) for name in self._watched)
        odd_on_average = gammaincc(count, (weights * surprises).sum(axis=1)) < UNEXPLAINED
        ordinary_share = (weights * (gammaincc(count, surprises) > 1e-3)).sum(axis=1)
        return np.asarray(odd_on_average & (ordinary_share < 0.01))

    def _check_explained(self, particles: Particles, guide: Guide, logs: np.ndarray) -> None:
        words = particles.evidence.describe()
        if self._unexplained(particles, logs[None])[0]:
            raise ImpossibleEvidence(
                f"No simulated unit comes near explaining the evidence {words}. A value of {self._steps[0]!r} that is "
                "too rare to be drawn might. Check the evidence, or write any rare cause as Bernoulli or Categorical."
            )
        at_edge = (np.abs(guide.scores) > guide.space.reach - 0.25).any(axis=1)
        if normalised(logs) @ at_edge > 0.01:
            raise ImpossibleEvidence(
                f"The evidence {words} points so far into the tails that the model cannot be run there. Check the "
                "evidence, and that each mechanism works for extreme values of its parents."
            )

    @functools.cached_property
    def _behind(self) -> Plan:
        """The observed nodes and their causes."""
        return self.twin.plan([], self.evidence.names)

    @functools.cached_property
    def _pilot_size(self) -> int:
        return min(max(2_000, 150 * self._space(FULL_REACH).size), 20_000)

    def _space(self, reach: float) -> Space:
        noises, finite, unbounded = self._steerable
        return Space(noises, finite, np.where(unbounded, reach, FULL_REACH))

    @functools.cached_property
    def _steerable(self) -> tuple[dict[str, tuple[Noise, tuple[int, ...]]], dict[str, int], list[bool]]:
        noises: dict[str, tuple[Noise, tuple[int, ...]]] = {}
        finite: dict[str, int] = {}
        unbounded: list[bool] = []
        for name in self._behind.before:
            node = self.twin.before.nodes[name]
            if node.noise is None or (name in self.evidence.values and self._has_likelihood(name)):
                continue
            if isinstance(node, Categorical):
                finite[name] = len(node.states)
            elif has_quantiles(node.noise):
                shape = np.broadcast_shapes(node.noise.shape, law_of(node.noise).shape)
                if len(unbounded) + math.prod(shape) > MAX_STEERED:
                    continue
                if truncates(self.twin, name, self.evidence):
                    noises[within_stream(name)] = (Uniform(), ())
                    unbounded.append(True)
                else:
                    noises[name] = (node.noise, shape)
                    unbounded += [not isinstance(node.noise, Uniform)] * math.prod(shape)
        return noises, finite, unbounded

    def _has_likelihood(self, name: str) -> bool:
        if isinstance(self.twin.before.nodes[name], Categorical):
            return True
        if name in self.evidence.values:
            return is_invertible(self.twin, name)
        return truncates(self.twin, name, self.evidence)

    @functools.cached_property
    def _steps(self) -> list[str]:
        known = determined(self.twin, self._behind.before, self.evidence)
        return find_steps(self.twin.before, self._behind.before, known)

    @functools.cached_property
    def _watched(self) -> list[str]:
        """The observed nodes whose likelihood depends on a step that could hide a rare cause."""
        watched = []
        for name in filter(self._has_likelihood, self.evidence.names):
            node = self.twin.before.nodes[name]
            hidden = [parent for parent in node.parents if parent not in self.evidence.values]
            has_tails = isinstance(node, Categorical) or has_quantiles(node.noise)
            behind = {name, *ancestors(self.twin.before, hidden)}
            if has_tails and not behind.isdisjoint(self._steps):
                watched.append(name)
        return watched
