"""The bounds that one set of assumptions gives, with the test of those assumptions and the allowance for chance."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from audits.graph.contrast import Contrast
from audits.graph.design import Data, Sample
from audits.inference.constraints import constraints_p_value, independence_p_value
from audits.inference.partial import bounds_margins, extra_people
from scm.bounds.comparison import change, worse_off
from scm.bounds.graph import CausalGraph
from scm.bounds.layout import Layout, Monotone
from scm.bounds.problem import Problem
from scm.bounds.question import Question
from scm.bounds.ranges import Bounds, Floats, Range
from scm.bounds.tangents import Tangents
from scm.errors import InputError

QUANTITIES = ("harm", "benefit", "effect")

FALSIFIED_BELOW = 0.01
"""The p-value below which the data count as contradicting the assumptions."""

_LEAST_RESAMPLES = 20
_RESAMPLING_WORK = 200_000
"""Large problems get fewer resamples, so that unknowns times resamples stays near this."""


@dataclass(frozen=True)
class Check:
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
        self.problem = Problem(self.layout, sources, questions)
        self.tables = [sample.arranged(self.layout.measured) for sample in data.samples]
        self.fit = self.problem.fit(self.tables)

    def ranges(self, seconds: float) -> dict[str, Range]:
        others = [name for name in self.problem.questions if name not in QUANTITIES]
        for name, share in self.problem.solve(self.fit, seconds, others).items():
            if name == "subgroup" and share.outer.high == 0:
                raise InputError("Nobody in the data is in the `subgroup`. Name values that occur together.")
            if name != "subgroup" and share.outer.high > 0:
                raise InputError(
                    f"The column of `{name}` gives no treatment for some combinations of values that the graph allows. "
                    "Add rows for them with a count of 0, or add the column to `graph`."
                )
        return self.problem.solve(self.fit, seconds, QUANTITIES)

    @cached_property
    def misfit(self) -> float:
        return self.problem.evidence.misfit(self.tables, self.fit.values)

    def check(self, rng: np.random.Generator) -> Check:
        """Test each independence that the graph implies, and its other constraints together, by Bonferroni's rule."""
        tests = []
        for sample, table in zip(self.data.samples, self.tables, strict=True):
            tests += [(table, *claim) for claim in self._independences(sample)]
        found = {}
        if not self.problem.allows_any_table:
            claim = "the limits that the assumptions put on the table's shares"
            conditions = self.problem.evidence.conditions()
            found[claim] = constraints_p_value(self.fit.observed, self.fit.values, self.fit.people, conditions)
        count = len(tests) + len(found)
        for table, name, others, given in tests:
            claim = f"the graph's claim that {name} is independent of {', '.join(others)}"
            claim += f" given {', '.join(given)}" if given else ""
            strata = self._grouped(table, given, others, [name])
            p_value = independence_p_value(strata, rng, smallest=FALSIFIED_BELOW / count)
            found[claim] = min(p_value, found.get(claim, 1.0))
        if not found:
            return Check(1.0, None)
        worst = min(found, key=found.__getitem__)
        return Check(min(found[worst] * count, 1.0), worst)

    def intervals(
        self, ranges: dict[str, Range], level: float, resamples: int, rng: np.random.Generator
    ) -> dict[str, Bounds]:
        """Confidence intervals that hold the whole of each range."""

        def ends(tables: Sequence[Floats]) -> Floats:
            return self.problem.follow(self.problem.fit(tables), ranges)

        draws = min(resamples, max(_RESAMPLING_WORK // self.problem.tree.size, _LEAST_RESAMPLES))
        across = Tangents(self.problem, self.tables, self.fit, ranges).across
        margins = bounds_margins(ends, across, self.tables, self._tilted(extra_people(level)), level, draws, rng)
        # The margins are those of the bounds with one hidden cause for each component, which may be the wider ones.
        merged = ends(self.tables)
        intervals = {}
        for place, (name, found) in enumerate(ranges.items()):
            low = min(found.outer.low, merged[place, 0].round(12)) - margins[place, 0].round(12)
            high = max(found.outer.high, merged[place, 1].round(12)) + margins[place, 1].round(12)
            least, most = self.problem.questions[name].limits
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

    def _tilted(self, people: float) -> list[list[Floats]]:
        """The tables with a few more people in each arm, whose outcomes all favour one arm, and then the other."""
        contrast = self.contrast
        is_treated = np.arange(self.data.sizes[self.data.treatment]) == contrast.treated
        favours_treated = np.equal.outer(is_treated, contrast.good.astype(bool))
        tilts = [tilt / tilt.sum(axis=1, keepdims=True) for tilt in (favours_treated, ~favours_treated)]
        return [[table + people * self._spread(table, tilt) for table in self.tables] for tilt in tilts]

    def _spread(self, table: Floats, tilt: Floats) -> Floats:
        """Shares by treatment and outcome, spread over the other nodes as the subgroup is."""
        names = self.layout.measured
        axes = (names.index(self.data.treatment), names.index(self.data.outcome))
        rest = table.sum(axis=axes, keepdims=True)
        for name, places in self.contrast.subgroup.items():
            axis = names.index(name)
            if rest.shape[axis] > 1:
                np.moveaxis(rest, axis, 0)[~np.isin(np.arange(rest.shape[axis]), places)] = 0
        spread = np.zeros(table.shape)
        np.moveaxis(spread, axes, (-2, -1))[..., : tilt.shape[1]] = tilt
        return np.asarray(spread * rest / max(rest.sum(), 1e-300))


def _blanket(graph: CausalGraph, name: str, among: set[str]) -> set[str]:
    """The nodes `among` these that hidden causes join to this one, and their parents."""
    joined = {name}
    pairs = [set(pair) for pair in graph.confounded if among.issuperset(pair)]
    for _ in among:
        joined = joined.union(*(pair for pair in pairs if pair & joined))
    return joined.union(*(graph.parents[each] for each in joined))
