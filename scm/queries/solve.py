"""The choice of method: exact where that is possible, and sampling otherwise."""

from __future__ import annotations

import math
import warnings
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from scm.errors import check_choice, check_count
from scm.queries.abduction import is_invertible
from scm.queries.domains import domain
from scm.queries.evidence import Evidence, NotApplicable
from scm.queries.exact import eliminate
from scm.queries.inversion import invert
from scm.queries.observations import distinct
from scm.queries.outcomes import FEW_UNITS, Outcomes
from scm.queries.planning import planned
from scm.queries.population import Population
from scm.queries.sampling import MAX_KEPT, check_draws, check_targets, sample
from scm.queries.twin import Parallel, Plan, Target, Twin

METHODS = ("auto", "exact", "inversion", "sampling")

DEFAULT_UNITS = 100_000
"""The units sampled for one observation."""

_TABLE_DRAWS = 20_000_000
_LEAST_UNITS = 1_000


@dataclass(frozen=True)
class Options:
    method: str = "auto"
    n: int | None = None
    seed: int = 0
    threads: int | None = None
    joint: bool = False
    """Whether several targets may be answered by their joint normal distribution."""
    fold: Callable[..., np.ndarray] | None = None
    """The one function of the targets that the caller needs, if there is one. Sampling then keeps nothing else."""

    def __post_init__(self) -> None:
        check_choice("method", self.method, METHODS)
        check_count("seed", self.seed, low=0)
        if self.n is not None:
            check_count("n", self.n, high=MAX_KEPT)
        if self.threads is not None:
            check_count("threads", self.threads)


@dataclass(frozen=True, eq=False)
class Solution:
    """The batches cover the distinct observations in order. `kinds` says which each row is, where rows repeat."""

    batches: list[Outcomes]
    kinds: np.ndarray | None = None


def solve(twin: Twin, targets: list[Target], evidence: Evidence, options: Options, share: float = 1) -> Solution:
    """`share` is this evidence's part of a whole table, and so of the default number of draws."""
    question = planned(twin, targets, evidence)
    if not question.filters:
        return _solve(question.worlds, question.plan, question.evidence, options, share)
    solution = _solve(
        question.worlds, question.plan, question.evidence, replace(options, joint=False, fold=None), share
    )
    return Solution([question.filtered(each) for each in solution.batches])


def _solve(twin: Parallel, plan: Plan, evidence: Evidence, options: Options, share: float) -> Solution:
    method = options.method
    population = Population.of(twin, plan, evidence, options.n or max(DEFAULT_UNITS, evidence.rows))
    if population is not None and (simpler := population.without_readers(evidence)) is not None:
        twin, plan, population = simpler, simpler.plan(plan.targets, evidence.names), None
    if population is not None:
        population.check_method(method)
        method = "sampling"
    if method == "inversion":
        return Solution(invert(twin, plan, evidence, options.threads))
    if method != "sampling" and any(is_invertible(twin, name) for name in evidence.values):
        with suppress(NotApplicable):
            return Solution(invert(twin, plan, evidence, options.threads))
    kinds = None
    if evidence.rows > 1:
        first, kinds = distinct(evidence.values.values(), evidence.rows)
        evidence = evidence.take(first)
    if method != "sampling":
        try:
            return Solution(_exactly(twin, plan, evidence, options.joint), kinds)
        except NotApplicable:
            if method == "exact":
                raise
    allowance = int(_TABLE_DRAWS * share / evidence.rows)
    n = options.n or min(max(allowance, _LEAST_UNITS), DEFAULT_UNITS)
    asked = [domain(twin.world(world), name) for world, name in plan.targets]
    merges = len(asked) == 1 and not asked[0].shape and asked[0].seen.dtype.kind != "f"
    width = max(math.prod(each.shape) for each in asked)
    check_draws(evidence.rows, n, None if merges else width)
    if options.fold is None:
        check_targets(n, sum(math.prod(each.shape) for each in asked))
    plan = replace(plan, fold=options.fold)
    if population is not None:
        return Solution(replace(population, plan=plan).sample(evidence, n, options.seed), kinds)
    return Solution(sample(twin, plan, evidence, n=n, seed=options.seed, threads=options.threads), kinds)


def _exactly(twin: Parallel, plan: Plan, evidence: Evidence, joint: bool) -> list[Outcomes]:
    from scm.queries.gaussian import closed_form

    try:
        return eliminate(twin, plan, evidence)
    except NotApplicable:
        with suppress(NotApplicable):
            return closed_form(twin, plan, evidence, joint)
        raise


def solve_one(twin: Twin, targets: list[Target], evidence: Evidence, options: Options) -> Outcomes:
    """The outcomes that one observation allows."""
    (outcomes,) = solve(twin, targets, evidence, options).batches
    warn_if_few(float(outcomes.effective_sizes()[0]))
    if outcomes.is_even:
        return outcomes
    possible = outcomes.weights[0] > 0
    return outcomes if possible.all() else outcomes.where(possible)


def warn_if_few(effective_size: float) -> None:
    for message in few_units(effective_size):
        warnings.warn(message, stacklevel=5)


def few_units(effective_size: float) -> list[str]:
    """A warning if the effective sample size is too small, and else none."""
    if effective_size >= FEW_UNITS:
        return []
    return [
        f"The effective sample size is only {effective_size:.3g}, so the answer and its standard error are "
        "unreliable. Raise `n`, or give less evidence."
    ]


def how(outcomes: Outcomes) -> str:
    """How an answer was reached, in words."""
    if outcomes.method == "inversion":
        return "Exact, by inverting the noise."
    if outcomes.closed_form:
        return "Exact, in the closed form for linear nodes with normal noise."
    if outcomes.squares is None:
        return "Exact, by variable elimination."
    size = float(outcomes.effective_sizes()[0])
    steered = ", steered towards the evidence" if outcomes.steered else ""
    if outcomes.readers:
        steered = " as one population"
    return f"Sampled from {outcomes.n:,} units{steered}; effective sample size {size:,.0f}."
