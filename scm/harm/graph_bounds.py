"""Formulas of several worlds as questions for the graph's solver, and its bounds on their means."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from scm.bounds.evidence import Source
from scm.bounds.layout import Layout, TooLarge
from scm.bounds.problem import Problem
from scm.bounds.question import Mean, Question
from scm.bounds.ranges import Bounds, Range
from scm.errors import InputError
from scm.harm.model_data import ModelData, Unusable
from scm.harm.utility import UTILITY
from scm.queries.inquiry import Formula, node_in
from scm.queries.solve import DEFAULT_UNITS

SECONDS = 3.0

_MAX_UNKNOWNS = 30_000
_MAX_PAYOFF = 4_000_000


class Found(NamedTuple):
    """Bounds on a mean whose payoff is at most `scale` in size."""

    bounds: Bounds
    sharp: bool
    scale: float


def ranges_of(data: ModelData, measures: Mapping[str, tuple[Formula, Sequence[Formula]]]) -> dict[str, Found]:
    """For the mean of each formula, among the units that fit the evidence and meet its conditions."""
    questions: dict[str, Question] = {}
    scales = {}
    names = {}
    for name, (formula, conditions) in measures.items():
        mean = _mean(data, formula)
        scales[name] = float(np.abs(mean.payoff).max()) or 1.0
        mean = Mean(mean.targets, mean.payoff / scales[name])
        limits = (float(mean.payoff.min()), float(mean.payoff.max()))
        twins = (other for other in questions if measures[other][1] == conditions)
        names[name] = next((other for other in twins if _is_same(questions[other].means[0], mean)), name)
        if names[name] == name:
            questions[name] = Question((mean,), _group(data, conditions, mean.payoff.size), limits)
    solved = _solve(data, questions)
    return {name: _rescaled(solved[names[name]], scale) for name, scale in scales.items()}


def _solve(data: ModelData, questions: Mapping[str, Question]) -> dict[str, Range]:
    sizes = {name: len(states) for name, states in data.states.items()}
    sources = [Source(), Source(frozenset(data.treatments))][: len(data.tables)]
    outcome = data.observed_for(data.inquiry.targets[0][1])[-1]
    try:
        layout = Layout(data.graph, sizes, data.treatments, outcome, unseen=data.treatments)
        problem = Problem(layout, sources, questions)
        if problem.tree.size > _MAX_UNKNOWNS:
            raise Unusable("the graph is too large")
    except TooLarge:
        raise Unusable("the graph is too large") from None
    axes = [data.graph.nodes.index(name) for name in layout.measured]
    fit = problem.fit([table.transpose(axes) * DEFAULT_UNITS for table in data.tables])
    return problem.solve(fit, SECONDS, list(questions))


def _group(data: ModelData, conditions: Sequence[Formula], cells: int) -> Mean | None:
    said = []
    for part in data.inquiry.evidence.parts:
        said += [node_in(part.world, name).being(values[0]) for name, values in part.values.items()]
        said += [node_in(part.world, name).then(predicate) for name, predicate in part.predicates.items()]
    group = None
    for mean in (_mean(data, formula) for formula in (*said, *conditions)):
        cells *= mean.payoff.size
        _check_payoff(cells)
        group = mean.within(group)
    return group


def _mean(data: ModelData, formula: Formula) -> Mean:
    """The formula's value for each combination of the observed nodes behind it."""
    axes = [(which, each) for which, name in formula.targets for each in data.observed_for(name)]
    shape = [len(data.states[name]) for _, name in axes]
    _check_payoff(math.prod(shape))
    columns = []
    start = 0
    for _, name in formula.targets:
        values = data.utility if name == UTILITY else data.states[name]
        placed = values.reshape(*[1] * start, *values.shape, *[1] * (len(shape) - start - values.ndim))
        columns.append(np.broadcast_to(placed, shape).ravel())
        start += values.ndim
    try:
        with np.errstate(all="ignore"):
            payoff = formula.function(*columns).astype(float).reshape(shape)
    except InputError:
        payoff = np.array(np.nan)
    if not np.isfinite(payoff).all():
        raise Unusable("the question is not defined for every combination of values")
    regimes = [data.regimes[data.inquiry.twin.world(which)] for which, _ in axes]
    return Mean(tuple(zip(regimes, (name for _, name in axes), strict=True)), payoff)


def _rescaled(found: Range, scale: float) -> Found:
    """In the payoff's own units, without the solvers' rounding noise."""
    digits = 13 - math.floor(math.log10(scale))
    ends = sorted(round(scale * end.value, digits) + 0.0 for end in (found.low, found.high))
    return Found(Bounds(*ends), found.sharp, scale)


def _check_payoff(cells: int) -> None:
    if cells > _MAX_PAYOFF:
        raise Unusable("the question has too many combinations of values")


def _is_same(first: Mean, second: Mean) -> bool:
    return first.targets == second.targets and np.array_equal(first.payoff, second.payoff)
