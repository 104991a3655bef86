"""The bounds that one set of assumptions gives, with the test of those assumptions and the allowance for chance."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from audits.graph.changes import Changes
from audits.graph.contrast import Contrast
from audits.graph.design import TRACE, Data, Sample
from audits.graph.partial import bounds_margins, extra_people
from audits.inference.constraints import constraints_p_value, independence_p_value
from scm.bounds.graph import CausalGraph
from scm.bounds.layout import Layout, Monotone
from scm.bounds.problem import Problem
from scm.bounds.question import Mean, Question, change, worse_off
from scm.bounds.ranges import Bounds, Floats, Range
from scm.bounds.tangents import Tangents
from scm.errors import InputError
from scm.moved import keep_former_names

QUANTITIES = ("harm", "benefit", "effect")

FALSIFIED_BELOW = 0.01
"""The p-value below which the data count as contradicting the assumptions."""

_LEAST_RESAMPLES = 20
_RESAMPLING_WORK = 200_000
"""Large problems get fewer resamples, so that unknowns times resamples stays near this."""


@dataclass(frozen=True)
class GraphTest:
    """The `p_value` of all that the assumptions imply, and the `claim` that fits worst. None if they imply nothing."""

    p_value: float
    claim: str | None

    @property
    def falsified(self) -> bool:
        return self.p_value < FALSIFIED_BELOW


class Estimator:
    def __init__(self, data: Data, contrast: Contrast, monotone: Sequence[Monotone] = ()) -> None:
        self.data = data
        self.contrast = contrast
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
        before = contrast.before.regime
        after = contrast.after.regime
        questions = {
            "harm": worse_off((data.outcome,), contrast.good, before, after, contrast.group),
            "benefit": worse_off((data.outcome,), contrast.good, after, before, contrast.group),
            "effect": change(data.outcome, contrast.counted, before, after, contrast.group),
        }
        shares = {"baseline": contrast.before.gaps, "policy": contrast.after.gaps, "subgroup": contrast.group}
        questions |= {name: Question((mean,)) for name, mean in shares.items() if mean is not None}
        self.changes = Changes(data, contrast, self.layout.measured)
        if not self.changes.changed.all():
            differ = 1 - np.eye(data.sizes[data.treatment])
            changed = Mean(((before, data.treatment), (after, data.treatment)), differ)
            questions["changed"] = Question((changed,), contrast.group)
        self.problem = Problem(self.layout, sources, questions)
        self.tables = [sample.arranged(self.layout.measured) for sample in data.samples]
        self.is_survey = any(sample.survey is not None for sample in data.samples)
        self.fit = self.problem.fit_rows(*self.problem.evidence.read(self.tables), self.dispersion)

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
        if "changed" not in self.problem.questions:
            return 1.0
        return self.problem.solve(self.fit, 0, ["changed"])["changed"].outer.high

    def ranges(self, seconds: float) -> dict[str, Range]:
        others = [name for name in self.problem.questions if name not in (*QUANTITIES, "changed")]
        for name, share in self.problem.solve(self.fit, seconds, others).items():
            if name == "subgroup" and share.outer.high == 0:
                raise InputError("Nobody in the data is in the `subgroup`. Name values that occur together.")
            if name != "subgroup" and share.outer.high > 0:
                raise InputError(
                    f"The column of `{name}` gives no treatment for some combinations of values that the graph allows. "
                    "Add rows for them with a count of 0, or add the column to `graph`."
                )
        return self.solve(seconds, QUANTITIES)

    def solve(self, seconds: float, names: Sequence[str]) -> dict[str, Range]:
        """The ranges. Even one whose search was cut short is within the share whose treatment changes."""
        ranges = self.problem.solve(self.fit, seconds, names)
        return {name: found.within(-self.changed, self.changed) for name, found in ranges.items()}

    @cached_property
    def misfit(self) -> float:
        return self.problem.evidence.misfit(self.tables, self.fit.values)

    def test(self, rng: np.random.Generator) -> GraphTest:
        """Test each independence that the graph implies, and its other constraints together, by Bonferroni's rule."""
        tests = []
        for sample, table in zip(self.data.samples, self.tables, strict=True):
            tests += [(sample, table, *claim) for claim in self._independences(sample)]
        found = {}
        if not self.problem.allows_any_table:
            claim = "the limits that the assumptions put on the table's shares"
            conditions = self.problem.evidence.conditions()
            fit = self.fit
            dispersion = self.dispersion if self.is_survey else None
            found[claim] = constraints_p_value(fit.observed, fit.values, fit.people, conditions, dispersion)
        count = len(tests) + len(found)
        for sample, table, name, others, given in tests:
            claim = f"the graph's claim that {name} is independent of {', '.join(others)}"
            claim += f" given {', '.join(given)}" if given else ""
            strata = self._grouped(table, given, others, [name])
            dispersion = None
            if sample.survey is not None:
                dispersion = sample.dispersion([*given, *others, name]).reshape(strata.shape)
            p_value = independence_p_value(strata, rng, FALSIFIED_BELOW / count, dispersion)
            found[claim] = min(p_value, found.get(claim, 1.0))
        if not found:
            return GraphTest(1.0, None)
        worst = min(found, key=found.__getitem__)
        return GraphTest(min(found[worst] * count, 1.0), worst)

    def draws(self, resamples: int) -> int:
        """How many of these resamples the problem's size allows."""
        return min(resamples, max(_RESAMPLING_WORK // self.problem.tree.size, _LEAST_RESAMPLES))

    def intervals(
        self, ranges: dict[str, Range], level: float, resamples: int, rng: np.random.Generator
    ) -> dict[str, Bounds]:
        """Confidence intervals that hold the whole of each range."""

        def ends(tables: Sequence[Floats]) -> Floats:
            return self.problem.follow(self.problem.fit(tables), ranges)

        def split() -> list[tuple[Floats, Floats]]:
            return [sample.halves(self.layout.measured, rng) for sample in self.data.samples]

        across = Tangents(self.problem, self.tables, self.fit, ranges).across
        tilted = list(self.changes.tilted(extra_people(level)))
        margins = bounds_margins(ends, across, self.tables, tilted, level, self.draws(resamples), rng, split)
        changed = self.changes.upper_limit(self.changed, level)
        # The margins are those of the bounds with one hidden cause for each component, which may be the wider ones.
        merged = ends(self.tables)
        intervals = {}
        for place, (name, found) in enumerate(ranges.items()):
            low = min(found.outer.low, merged[place, 0].round(12)) - margins[place, 0].round(12)
            high = max(found.outer.high, merged[place, 1].round(12)) + margins[place, 1].round(12)
            least, most = changed * np.array(self.problem.questions[name].limits) + 0.0
            intervals[name] = Bounds(float(max(least, low)), float(min(most, high)))
        return intervals

    def _independences(self, sample: Sample) -> list[tuple[str, list[str], list[str]]]:
        """Each node, the earlier nodes that the graph makes it independent of, and the condition for that."""
        source = sample.source
        untestable = source.assigned | ({self.data.outcome} if source.recorder else set())
        order = [name for name in self.layout.measured if name not in source.absent]
        claims = []
        for place, name in enumerate(order):
            near = _blanket(self.data.graph, name, set(order[: place + 1]) - source.assigned)
            others = [each for each in order[:place] if each not in near]
            if others and name not in untestable:
                claims.append((name, others, [each for each in order[:place] if each in near]))
        return claims

    def _grouped(self, table: Floats, *groups: Sequence[str]) -> Floats:
        """The table with one axis for each group of nodes."""
        axes = [[self.layout.measured.index(name) for name in group] for group in groups]
        kept = [axis for group in axes for axis in group]
        moved = np.moveaxis(table, kept, range(len(kept)))
        shape = [math.prod(table.shape[axis] for axis in group) for group in axes]
        return np.asarray(moved.reshape(*shape, -1).sum(axis=-1))


def _blanket(graph: CausalGraph, name: str, among: set[str]) -> set[str]:
    """The nodes `among` these that hidden causes join to this one, and their parents."""
    joined = {name}
    pairs = [set(pair) for pair in graph.confounded if among.issuperset(pair)]
    for _ in among:
        joined = joined.union(*(pair for pair in pairs if pair & joined))
    return joined.union(*(graph.parents[each] for each in joined))


keep_former_names(__name__)
