"""The bounds that one set of assumptions gives, with the test of those assumptions and the allowance for chance."""

from __future__ import annotations

import math
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from audits.graph.changes import Changes
from audits.graph.constraints import constraints_p_value
from audits.graph.contrast import Contrast
from audits.graph.design import TRACE, Data, Sample
from audits.graph.partial import LEAST_RESAMPLES, bounds_margins, extra_people
from audits.graph.strata import joined
from audits.inference.independence import independence_p_value
from scm.bounds.clock import OutOfTime, check_time, share_of_time
from scm.bounds.graph import CausalGraph
from scm.bounds.layout import Layout, Monotone
from scm.bounds.problem import Fit, Problem, allows_any_table
from scm.bounds.question import Mean, Question
from scm.bounds.ranges import Bounds, End, Floats, Range
from scm.bounds.tangents import Tangents
from scm.bounds.witness import witness
from scm.errors import InputError
from scm.model import SCM
from scm.moved import keep_former_names

FALSIFIED_BELOW = 0.01
"""The p-value below which the data count as contradicting the assumptions."""

EXACT_WITHIN = 1e-7
"""A table fits the assumptions exactly if no larger share of it must move."""

NO_GRAPH = "closed form without the graph"

_RESAMPLING_WORK = 200_000
"""Large problems get fewer resamples, so that unknowns times resamples stays near this."""


@dataclass(frozen=True)
class GraphTest:
    """The `p_value` of all that the assumptions imply, and the `claim` that fits worst. None if they imply nothing.

    If the test ran out of time, it is not `is_complete`. What it did find to be false is false all the same.
    `quoted_claim` has its nodes in quotes, so that a page can give the reader's words for them.
    """

    p_value: float
    claim: str | None
    is_complete: bool = True
    quoted_claim: str | None = None

    @property
    def falsified(self) -> bool:
        return self.p_value < FALSIFIED_BELOW


class Estimator:
    """`given` are the data as they came. In `data` and `contrast`, the members of each of `strata` are one node.

    Only once it `is_set_up` does it have a `problem` and a `fit`. Means are on the solver's scale, from 0 to 1.
    """

    problem: Problem
    fit: Fit

    def __init__(self, given: Data, contrast: Contrast, monotone: Sequence[Monotone] = ()) -> None:
        self.given = given
        apart = {name for rule in monotone for name in (rule.cause, rule.effect)}
        data, self.contrast, self.strata = joined(given, contrast, apart)
        self.data = data
        self.quantities = contrast.scale.quantities
        sources = [sample.source for sample in data.samples]
        self.layout = Layout(
            data.graph,
            data.sizes,
            [data.treatment],
            data.outcome,
            monotone=monotone,
            unseen={name for source in sources for name in source.assigned | source.absent},
            recorders=[source.recorder for source in sources if source.recorder],
        )
        self.changes = Changes(data, self.contrast, self.layout.measured)
        self.tables = [sample.arranged(self.layout.measured) for sample in data.samples]
        self.is_survey = any(sample.survey is not None for sample in data.samples)
        self.is_set_up = False

    def set_up(self) -> None:
        """State the questions for the solver, and fit the tables to the assumptions."""
        data = self.data
        contrast = self.contrast
        before = contrast.before.regime
        after = contrast.after.regime
        questions = contrast.scale.questions(data.outcome, before, after, contrast.group)
        shares = {"baseline": contrast.before.gaps, "policy": contrast.after.gaps, "subgroup": contrast.group}
        questions |= {name: Question((mean,)) for name, mean in shares.items() if mean is not None}
        if not self.changes.changed.all():
            differ = 1 - np.eye(data.sizes[data.treatment])
            changed = Mean(((before, data.treatment), (after, data.treatment)), differ)
            questions["changed"] = Question((changed,), contrast.group)
        self.problem = Problem(self.layout, [sample.source for sample in data.samples], questions)
        self.fit = self.problem.fit_rows(*self.problem.evidence.read(self.tables), self.dispersion)
        self.is_set_up = True

    @cached_property
    def dispersion(self) -> Floats:
        """For each row of the evidence, the variance of its count over that count."""
        evidence = self.problem.evidence
        if not self.is_survey:
            return np.ones(len(evidence.events))
        counts = [table + TRACE for table in self.tables]
        spreads = [sample.dispersion(self.layout.measured) for sample in self.data.samples]
        people = evidence.read(counts)[1]
        variances = evidence.read([count * spread for count, spread in zip(counts, spreads, strict=True)])[1]
        return np.divide(variances, people, out=np.ones(len(people)), where=people > 0)

    @cached_property
    def changed(self) -> float:
        """The largest share whose treatment can change. It needs no search to be a proven limit."""
        if self.is_set_up and "changed" in self.problem.questions:
            with share_of_time(1):
                return self.problem.solve(self.fit, 0, ["changed"])["changed"].outer.high
        return 1.0 if self.changes.changed.all() else self._limits["changed"].high

    @cached_property
    def _limits(self) -> dict[str, Bounds]:
        """What holds whatever the graph, of the same table that the solver bounds."""
        if not self.is_set_up:
            return self.changes.limits(self.tables[0] / self.tables[0].sum())
        return self.changes.limits(np.nan_to_num(self.problem.evidence.fitted(self.tables, self.fit.values, 0)))

    def without_graph(self, name: str) -> Range:
        """A range that needs no solver, for when there is no time for one. No world is known to reach it."""
        low, high = (End(end, None, _no_point) for end in self._limits[name])
        return Range(low, high, NO_GRAPH)

    def ranges(self, seconds: float) -> dict[str, Range]:
        """The range of each of the `quantities`. The global search, where it is needed, gets `seconds` in all."""
        deadline = time.monotonic() + seconds
        names = self.quantities
        found = {}
        if self.is_set_up:
            with share_of_time(1):
                self._check_question(seconds / 2)
                for done, name in enumerate(names):
                    found[name] = self.solve(max(deadline - time.monotonic(), 0) / (len(names) - done), name)
                for name in names:
                    found[name] = self.problem.witnessed(name, found[name])
        return {name: found.get(name) or self.without_graph(name) for name in names}

    def _check_question(self, seconds: float) -> None:
        others = [name for name in self.problem.questions if name not in (*self.quantities, "changed")]
        for name, share in self.problem.solve(self.fit, seconds, others).items():
            if name == "subgroup" and share.outer.high == 0:
                raise InputError("Nobody in the data is in the `subgroup`. Name values that occur together.")
            if name != "subgroup" and share.outer.high > 0:
                raise InputError(
                    f"The column of `{name}` gives no treatment for some combinations of values that the graph allows. "
                    "Add rows for them with a count of 0, or add the column to `graph`."
                )

    def solve(self, seconds: float, name: str) -> Range:
        """One range. Even if its search was cut short, it is no wider than without the graph."""
        found = self.problem.solve(self.fit, seconds, [name])[name].within(-self.changed, self.changed)
        return found if found.sharp else found.within(*self._limits[name])

    def witness(self, end: End) -> SCM:
        point = end.point()
        world = witness(self.problem, point, {name: each.values for name, each in self.data.variables.items()})
        for strata in self.strata:
            world = strata.spread(world)
        return world

    @property
    def misfit(self) -> float:
        return self._misfit if self.is_set_up else 0.0

    @cached_property
    def _misfit(self) -> float:
        return self.problem.evidence.misfit(self.tables, self.fit.values)

    def test(self, rng: np.random.Generator) -> GraphTest:
        """Test each independence that the graph implies, and its other constraints together, by Bonferroni's rule.

        It takes at most half of the time that is left.
        """
        tests = [(sample, *claim) for sample in self.given.samples for claim in self._independences(sample)]
        has_constraints = not allows_any_table(self.layout, len(self.tables))
        count = len(tests) + has_constraints
        found = {}
        quoted = {}
        if has_constraints and self.is_set_up:
            claim = "the limits that the assumptions put on the table's shares"
            conditions = self.problem.evidence.conditions()
            fit = self.fit
            dispersion = self.dispersion if self.is_survey else None
            found[claim] = constraints_p_value(fit.observed, fit.values, fit.people, conditions, dispersion)
        done = len(found)
        with share_of_time(0.5):
            for sample, name, others, given in tests:
                claim = _independence_words(name, others, given, str)
                quoted[claim] = _independence_words(name, others, given, repr)
                p_value = _independence(sample, name, others, given, rng, FALSIFIED_BELOW / count)
                found[claim] = min(p_value, found.get(claim, 1.0))
                done += 1
        if not found:
            return GraphTest(1.0, None, done == count)
        worst = min(found, key=found.__getitem__)
        return GraphTest(min(found[worst] * count, 1.0), worst, done == count, quoted.get(worst, worst))

    def draws(self, resamples: int) -> int:
        """How many of these resamples the problem's size allows."""
        return min(resamples, max(_RESAMPLING_WORK // self.problem.tree.size, LEAST_RESAMPLES))

    def intervals(
        self, ranges: dict[str, Range], level: float, resamples: int, rng: np.random.Generator
    ) -> tuple[dict[str, Bounds], int]:
        """Confidence intervals that hold the whole of each range, and how many resamples there was time for."""
        if any(found.method == NO_GRAPH for found in ranges.values()):
            raise OutOfTime

        def ends(tables: Sequence[Floats]) -> Floats:
            return self.problem.follow(self.problem.fit(tables), ranges)

        def split() -> list[tuple[Floats, Floats]]:
            return [sample.halves(self.layout.measured, rng) for sample in self.data.samples]

        across = Tangents(self.problem, self.tables, self.fit, ranges).across
        tilted = self.changes.tilted(extra_people(level))
        margins, draws = bounds_margins(ends, across, self.tables, tilted, level, self.draws(resamples), rng, split)
        changed = self.changes.upper_limit(self.changed, level)
        # The margins are those of the bounds with one hidden cause for each component, which may be the wider ones.
        merged = ends(self.tables)
        intervals = {}
        for place, (name, found) in enumerate(ranges.items()):
            low = min(found.outer.low, merged[place, 0].round(12)) - margins[place, 0].round(12)
            high = max(found.outer.high, merged[place, 1].round(12)) + margins[place, 1].round(12)
            least, most = changed * np.array(self.problem.questions[name].limits) + 0.0
            intervals[name] = Bounds(float(max(least, low)), float(min(most, high)))
        return intervals, draws

    def _independences(self, sample: Sample) -> list[tuple[str, list[str], list[str]]]:
        """Each node, the earlier nodes that the graph makes it independent of, and the condition for that."""
        source = sample.source
        untestable = source.assigned | ({self.data.outcome} if source.recorder else set())
        members = {strata.name: strata.members for strata in self.strata}
        order = [each for name in self.layout.measured for each in members.get(name, [name])]
        order = [name for name in order if name not in source.absent]
        claims = []
        for place, name in enumerate(order):
            near = _blanket(self.given.graph, name, set(order[: place + 1]) - source.assigned)
            others = [each for each in order[:place] if each not in near]
            if others and name not in untestable:
                claims.append((name, others, [each for each in order[:place] if each in near]))
        return claims


def _independence_words(name: str, others: Sequence[str], given: Sequence[str], say: Callable[[str], str]) -> str:
    claim = f"the graph's claim that {say(name)} is independent of {', '.join(map(say, others))}"
    return f"{claim} given {', '.join(map(say, given))}" if given else claim


def _no_point() -> Floats:
    raise OutOfTime


def _independence(
    sample: Sample, name: str, others: Sequence[str], given: Sequence[str], rng: np.random.Generator, smallest: float
) -> float:
    """The p-value of the claim that a node is independent of the `others`, `given` some more."""
    check_time()
    nodes = [*given, *others, name]
    table = sample.arranged(nodes)
    strata = table.reshape(math.prod(table.shape[: len(given)]), -1, table.shape[-1])
    dispersion = None if sample.survey is None else sample.dispersion(nodes).reshape(strata.shape)
    return independence_p_value(strata, rng, smallest, dispersion)


def _blanket(graph: CausalGraph, name: str, among: set[str]) -> set[str]:
    """The nodes `among` these that hidden causes join to this one, and their parents."""
    joined = {name}
    pairs = [set(pair) for pair in graph.confounded if among.issuperset(pair)]
    for _ in among:
        joined = joined.union(*(pair for pair in pairs if pair & joined))
    return joined.union(*(graph.parents[each] for each in joined))


keep_former_names(__name__)
