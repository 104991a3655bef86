"""Answers where a mechanism reads other units: all of them are run at once, as one population.

Evidence on what such a mechanism reads selects units afterwards. Setting it in every unit would change the population.
The units are not independent, so further populations show how precise the answer is.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from scm.errors import InputError
from scm.mechanisms.categorical import Categorical
from scm.node import Node
from scm.noise import Normal
from scm.queries.abduction import determined
from scm.queries.domains import domain
from scm.queries.evidence import Evidence, ImpossibleEvidence, NotApplicable
from scm.queries.outcomes import FEW_UNITS, Outcomes
from scm.queries.particles import Particles
from scm.queries.readers import reader, reading_conditions, reading_nodes
from scm.queries.sampling import check_matchable, weighed
from scm.queries.twin import BEFORE, Parallel, Plan, Target
from scm.states import is_text
from scm.structure import ancestors
from scm.units import Units

FURTHER_POPULATIONS = 8

_NEXT_STEP = (
    "work out the figure that it takes from them, such as a cut-off, and write that number in its place. If it runs a "
    "numerical solver, whose steps all units share, tighten the solver's tolerance"
)


@dataclass(frozen=True, eq=False)
class Population:
    """A question in which the `readers` read other units, and so depend on the nodes `read`."""

    twin: Parallel
    plan: Plan
    readers: tuple[str, ...]
    read: frozenset[str]
    nodes: list[Target] | None
    """The nodes that read other units, or None if a condition does."""

    @classmethod
    def of(cls, twin: Parallel, plan: Plan, evidence: Evidence, n: int) -> Population | None:
        """None if every mechanism and condition of the question treats each unit on its own."""
        nodes = reading_nodes(twin, plan, n)
        conditions = reading_conditions(twin.before, evidence, n)
        if not (nodes or conditions):
            return None
        read = ancestors(twin.before, conditions)
        for which, name in nodes:
            inputs = [twin.homes[which][parent] for parent in twin.world(which).nodes[name].parents]
            read.update(*twin.plan(inputs, ()).needed.values())
        readers = [reader(name) for _, name in nodes] + [f"the condition on {name!r}" for name in conditions]
        return cls(twin, plan, tuple(dict.fromkeys(readers)), frozenset(read), None if conditions else nodes)

    def without_readers(self, evidence: Evidence) -> Parallel | None:
        """Worlds with the same answer in which nothing reads other units, if the evidence makes that needless.

        A node that is observed with all its parents, and that no other world runs again, says nothing more.
        """
        if self.nodes is None:
            return None
        known = determined(self.twin, self.plan.before, evidence)
        roots = {}
        for world, name in self.nodes:
            node = self.twin.before.nodes[name]
            if world != BEFORE or name not in evidence.values or not known.issuperset(node.parents):
                return None
            again = [self.twin.world(which).nodes[name] for which, names in self.plan.others.items() if name in names]
            if any(other is node or other.noise is not None for other in again):
                return None
            roots[name] = _able_to_take(evidence.values[name])
        worlds = []
        for each in self.twin.worlds:
            shared = [name for name in roots if each.nodes.get(name) is self.twin.before.nodes[name]]
            worlds.append(each._with_nodes({name: roots[name] for name in shared}))
        return replace(self.twin, worlds=tuple(worlds))

    def check_method(self, method: str) -> None:
        if method not in ("auto", "sampling"):
            raise NotApplicable(
                f"The {method} method takes each unit on its own, but {self.readers[0]} reads other units. "
                f'Use `method="sampling"`, or {_NEXT_STEP}.'
            )

    def sample(self, evidence: Evidence, n: int, seed: int) -> list[Outcomes]:
        """The outcomes of each observation, in the population of the first `n` units."""
        for name in self.read.intersection(evidence.values):
            if domain(self.twin.before, name).is_continuous_at(evidence.values[name]):
                raise InputError(
                    f"No simulated unit will equal the evidence on {name!r}, and it cannot be set for all of them, "
                    f"because {self.readers[0]} reads other units. Give an interval, Between(low, high), or "
                    f"{_NEXT_STEP}."
                )
        check_matchable(self.twin, self.plan, evidence)
        return [self._answer(row, n, seed) for row in evidence.batches(1)]

    def _answer(self, row: Evidence, n: int, seed: int) -> Outcomes:
        first = self._run(row, Units(n, seed))
        if first is None or (row.names and first.effective_sizes()[0] < min(FEW_UNITS, n / 10)):
            raise ImpossibleEvidence(
                f"The evidence {row.describe()} is impossible or too rare among {n:,} units, which cannot be steered "
                f"towards it because {self.readers[0]} reads other units. Raise `n`, or {_NEXT_STEP}."
            )
        figures = [_figures(first, first)]
        for place in range(1, FURTHER_POPULATIONS + 1):
            further = self._run(row, Units(n, seed, place * n))
            if further is not None:
                figures.append(_figures(further, first))
        inflation = min(_design_effect(np.array(figures)), float(first.effective_sizes()[0]))
        assert first.squares is not None
        return replace(first, squares=first.squares * inflation, readers=self.readers)

    def _run(self, row: Evidence, units: Units) -> Outcomes | None:
        draws = Particles(self.twin, self.plan, row, units, read=self.read).survivors()
        return weighed(self.plan, draws, units.n) if draws.values[0].shape[1] else None


def _able_to_take(values: np.ndarray) -> Node:
    """A node without parents, for which these observations are possible."""
    if values.ndim > 1 or not (is_text(values) or values.dtype == bool):
        return Node(noise=Normal(shape=values.shape[1:]))
    states = np.unique(values).tolist()
    return Categorical(np.full(len(states), 1 / len(states)), states)


def _figures(outcomes: Outcomes, first: Outcomes) -> np.ndarray:
    """The means that sum up a population's answer, above their standard errors if the units were independent."""
    columns = []
    for values, example in zip(outcomes.values, first.values, strict=True):
        flat = values.reshape(*values.shape[:2], -1)
        if is_text(values):
            columns += [flat[..., 0] == state for state in np.unique(example)[:20]]
        else:
            columns.append(flat.mean(axis=2, dtype=float))
    if len(columns) > 1:  # In a question about harm, these two are the utilities.
        columns += [columns[0] > columns[1], columns[0] < columns[1]]
    means = [outcomes.means(each)[0] for each in columns]
    return np.array([means, [outcomes.standard_errors(each)[0] for each in columns]])


def _design_effect(figures: np.ndarray) -> float:
    """How many times more the means vary between populations than between samples of independent units, at most."""
    if len(figures) < 2:
        return np.inf
    means, errors = figures[:, 0], figures[:, 1]
    rounding = np.square(1e-9 * np.abs(means).max(axis=0)) + 1e-100
    return max(float((means.var(axis=0, ddof=1) / (np.square(errors).mean(axis=0) + rounding)).max()), 1.0)
