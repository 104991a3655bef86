"""Whose treatment changes. Only they can be harmed or helped, so theirs are the outcomes that a sample may miss."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np

from audits.graph.contrast import Care, Contrast
from audits.graph.design import Data, Sample
from audits.inference.means import share_interval
from scm.bounds.clock import check_time
from scm.bounds.ranges import Bounds, Floats, Ints, Mask

_RARE = 10
"""A value of a mediator is rare in an arm if fewer people than this have it."""


class Changes:
    """For tables that have an axis for each of `nodes`, in this order."""

    def __init__(self, data: Data, contrast: Contrast, nodes: Sequence[str]) -> None:
        self.data = data
        self.contrast = contrast
        self.nodes = tuple(nodes)
        self.treatment = self.nodes.index(data.treatment)
        self.outcome = self.nodes.index(data.outcome)
        self.values = dict(zip(nodes, np.ix_(*(np.arange(data.sizes[name]) for name in nodes)), strict=True))
        self.before = self._arm(contrast.before)
        self.after = self._arm(contrast.after)
        self.changed = self.before != self.after

    def upper_limit(self, share: float, level: float) -> float:
        """The confidence limit on the `share` of the subgroup, or of everyone, whose treatment changes."""
        records = self.data.samples[0]
        if share == 0 or records.people is None:
            return share
        # A row whose outcome is missing may not belong to a subgroup that names the outcome.
        known = [slice(self.data.sizes[name] if name in self.contrast.subgroup else None) for name in self.nodes]
        members = self._members(self.nodes)
        counts = records.arranged(self.nodes)[tuple(known)] * members
        variances = counts * records.dispersion(self.nodes)[tuple(known)]
        sides = [side for side in (self.changed, ~self.changed) if (counts * side).any()]
        if not sides:
            return 1.0
        dispersion = max((variances * side).sum() / (counts * side).sum() for side in sides)
        return float(share_interval(share, counts.sum() / dispersion, level)[1])

    def limits(self, shares: Floats) -> dict[str, Bounds]:
        """Bounds that hold under any graph: a person's outcome is known only under the treatment that they had.

        `shares` is the records' table. The people that it lacks to add up to 1 may be anyone.
        """
        seen, missing = np.split(shares, [self.data.sizes[self.data.outcome]], axis=self.outcome)
        members = self._members(self.nodes)
        others = self._members([name for name in self.nodes if name != self.data.outcome])
        may_change = self.changed.any(axis=self.outcome, keepdims=True)
        unknown = max(1 - shares.sum(), 0) + (missing * others * may_change).sum()
        total = (seen * members).sum() + unknown
        if self.data.outcome not in self.contrast.subgroup:
            total += (missing * others * ~may_change).sum()
        own = self.values[self.data.treatment]

        def at_most(payoff: Floats) -> float:
            """The mean of a payoff of at most 1, by the outcomes before and after, if each person's is its largest."""
            outcome = self.values[self.data.outcome]
            most = np.where(self.after == own, payoff.max(axis=0)[outcome], payoff.max())
            most = np.where(self.before == own, payoff.max(axis=1)[outcome], most)
            people = (seen * members * self.changed * most).sum() + unknown
            return round(float(people / total), 13) if total else 1.0

        payoffs = self.contrast.scale.payoffs
        payoffs["changed"] = np.ones_like(payoffs["harm"])
        return {
            name: Bounds(-at_most(-payoff) if payoff.min() < 0 else 0.0, at_most(payoff))
            for name, payoff in payoffs.items()
        }

    def tilted(self, people: float) -> Iterator[list[Floats]]:
        """The tables with a few more people in each of the two arms compared, who all favour one arm or the other."""
        samples = self.data.samples
        ranks = self.contrast.scale.ranks
        best = ranks == ranks.max()
        worst = ranks == ranks.min()
        for better, worse in ((self.after, self.before), (self.before, self.after)):
            for only_better, only_worse in self._mediators(better, worse):
                check_time()
                tables = []
                for sample in samples:
                    extra = self._extra(sample, better, best, only_better)
                    extra += self._extra(sample, worse, worst, only_worse)
                    tables.append(sample.arranged(self.nodes) + people * extra)
                yield tables

    def _arm(self, care: Care) -> Ints:
        """The treatment that the people of each cell get."""
        own = self.values[self.data.treatment]
        rule = care.regime.rules.get(self.data.treatment)
        if rule is None:
            return own
        return np.asarray(rule.values[tuple(self.values[name] for name in rule.reads)] + 0 * own)

    def _members(self, names: Sequence[str]) -> Mask:
        """The cells that the subgroup's conditions on these nodes allow."""
        inside = np.ones((1,) * len(self.nodes), bool)
        for name, places in self.contrast.subgroup.items():
            if name in names:
                inside = inside & np.isin(self.values[name], places)
        return inside

    def _mediators(self, better: Ints, worse: Ints) -> Iterator[tuple[Mask | None, Mask | None]]:
        """For each arm, the value of a mediator that its extra people all have: none, and then each rare one."""
        yield None, None
        data = self.data
        between = data.graph.descendants([data.treatment]) - data.graph.descendants([data.outcome]) - {data.treatment}
        for name in sorted(between):
            axes = [data.treatment, name]
            rare = data.samples[0].arranged(axes) < _RARE * data.samples[0].dispersion(axes)
            for value in range(data.sizes[name]):
                if rare[np.unique(better), value].any():
                    yield self.values[name] == value, None
                if rare[np.unique(worse), value].any():
                    yield None, self.values[name] == value

    def _extra(self, sample: Sample, arm: Ints, ends: Mask, only: Mask | None) -> Floats:
        """The weight of one more row in the `arm`, with an outcome among `ends`, spread as the changed people are."""
        table = sample.arranged(self.nodes)
        absent = tuple(axis for axis, name in enumerate(self.nodes) if name in sample.source.absent)
        others = [name for name in self.nodes if name not in (self.data.treatment, self.data.outcome)]
        like = table.sum(axis=self.outcome, keepdims=True) * self.changed * self._members(others)
        arms = range(self.data.sizes[self.data.treatment])
        moved = [(like * (arm == each)).sum(axis=self.treatment, keepdims=True) for each in arms]
        spread = np.concatenate(moved, axis=self.treatment)
        if only is not None:
            spread = spread.sum(axis=int(np.argmax(only.shape)), keepdims=True) * only
        outcomes = np.zeros(table.shape[self.outcome])
        outcomes[np.flatnonzero(ends)] = 1
        shape = [-1 if axis == self.outcome else 1 for axis in range(table.ndim)]
        # With sampling weights the row goes mostly where rows are heavy, since a missed one matters most there.
        dispersion = sample.dispersion(self.nodes)
        spread = spread.sum(axis=absent, keepdims=True) * outcomes.reshape(shape) * dispersion
        return np.asarray(dispersion * spread / max(spread.sum(), 1e-300))
