"""The audit's work, most needed first, each part with its share of the time limit. What a part proves is kept."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from audits.graph.contrast import Contrast
from audits.graph.design import Data
from audits.graph.estimator import EXACT_WITHIN, Estimator, GraphTest
from audits.graph.monotone import Assumption
from audits.graph.result import Step
from scm.bounds.clock import seconds_left, share_of_time
from scm.bounds.layout import TooLarge
from scm.bounds.ranges import Bounds, Range
from scm.model import SCM

_Stage = tuple[str, Data, Sequence[Assumption]]


@dataclass
class Findings:
    """The intervals rest on so many `draws`. Some steps were `too_large` to solve, and some `too_slow`."""

    estimator: Estimator
    test: GraphTest
    ranges: dict[str, Range] = field(default_factory=dict)
    changed: float | None = None
    witnesses: dict[str, SCM] = field(default_factory=dict)
    steps: list[Step] = field(default_factory=list)
    too_large: list[str] = field(default_factory=list)
    too_slow: list[str] = field(default_factory=list)
    intervals: dict[str, Bounds] = field(default_factory=dict)
    draws: int = 0


def find(
    data: Data, contrast: Contrast, assumed: Sequence[Assumption], level: float, resamples: int, seed: int
) -> Findings:
    """Do as much as the enclosing `time_limited` block allows."""
    estimator = Estimator(data, contrast, [each.rule for each in assumed])
    with share_of_time(0.9):
        estimator.set_up()
    found = Findings(estimator, estimator.test(np.random.default_rng([seed, 0])))
    needs_intervals = resamples > 0 and data.is_sampled and not found.test.falsified
    if not found.test.falsified:
        found.ranges = estimator.ranges(seconds_left() * (0.5 if needs_intervals else 0.8))
        found.changed = estimator.changed
        with share_of_time(0.5 if needs_intervals else 1):
            harm = found.ranges["harm"]
            witnesses = {"low": estimator.witness(harm.low), "high": estimator.witness(harm.high)}
            if loss := found.ranges.get("expected_harm"):
                witnesses["expected_harm_low"] = estimator.witness(loss.low)
                witnesses["expected_harm_high"] = estimator.witness(loss.high)
            found.witnesses = witnesses
    with share_of_time(0.3 if needs_intervals else 1):
        _add_steps(found, _stages(data, contrast, assumed), contrast, seed)
    if needs_intervals:
        with share_of_time(1):
            rng = np.random.default_rng([seed, 1])
            found.intervals, found.draws = estimator.intervals(found.ranges, level, resamples, rng)
    return found


def _stages(data: Data, contrast: Contrast, assumed: Sequence[Assumption]) -> list[_Stage]:
    """No graph, and then the graph, the trial and each monotone arrow added in turn."""
    records = replace(data, samples=data.samples[:1])
    needed = {data.treatment, data.outcome, *contrast.before.reads, *contrast.after.reads, *contrast.subgroup}
    later = data.graph.descendants([data.treatment])
    kept = sorted((name for name in data.graph.order if name in needed), key=lambda name: name in later)
    stages: list[_Stage] = [("the graph", records, ())]
    if data.outcome in later and (kept[-1] == data.outcome or not records.samples[0].missing_share):
        stages.insert(0, ("nothing", records.without_graph(kept), ()))
    if len(data.samples) > 1:
        stages.append(("the trial", data, ()))
    return stages + [(each.label, data, assumed[: place + 1]) for place, each in enumerate(assumed)]


def _add_steps(found: Findings, stages: Sequence[_Stage], contrast: Contrast, seed: int) -> None:
    """The bounds on harm at each stage. With fewer assumptions the problem can be the larger one."""
    proven = Bounds(0.0, 1.0)
    for done, (label, data, assumed) in enumerate(stages[:-1]):
        try:
            estimator = Estimator(data, contrast, [each.rule for each in assumed])
            step = None
            with share_of_time(1 / (len(stages) - 1 - done)):
                estimator.set_up()
                test = estimator.test(np.random.default_rng([seed, 0]))
                if test.falsified:
                    step = _step(label, None)
                elif test.is_complete:
                    harm = estimator.solve(0.8 * seconds_left(), "harm")
                    step = _step(label, _narrowed(harm, estimator, proven))
        except TooLarge:
            found.too_large.append(label)
            continue
        if step is None and label == "nothing":
            step = _step(label, estimator.without_graph("harm"))
        if step is None:
            found.too_slow.append(label)
            continue
        found.steps.append(step)
        if step.harm is not None and estimator.misfit <= EXACT_WITHIN:
            proven = step.harm
    if found.ranges:
        found.ranges["harm"] = _narrowed(found.ranges["harm"], found.estimator, proven)
    found.steps.append(_step(stages[-1][0], found.ranges.get("harm")))


def _narrowed(harm: Range, estimator: Estimator, proven: Bounds) -> Range:
    """What fewer assumptions proved of the same table holds with more of them too."""
    if harm.sharp or estimator.misfit > EXACT_WITHIN:
        return harm
    return harm.within(*proven)


def _step(label: str, found: Range | None) -> Step:
    if found is None:
        return Step(label, None, False)
    return Step(label, found.outer, found.sharp)
