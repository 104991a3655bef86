"""What an audit of a graph assumes, and what its reader must know before trusting it."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from audits.graph.estimator import Check, Estimator
from audits.graph.monotone import Assumption
from scm.bounds.ranges import Range

_SUSPICIOUS_BELOW = 0.05
_EXACT_WITHIN = 1e-7
_FEW_PEOPLE = 10
_NOTABLE_SHARE = 0.05


def assumptions_of(estimator: Estimator, monotone: Sequence[Assumption]) -> Iterator[str]:
    data = estimator.data
    yield f"The graph is right: no arrow and no shared hidden cause is missing from {data.graph}."
    yield from (each.sentence for each in monotone)
    if len(data.samples) > 1:
        yield f"The trial randomised {data.treatment} itself, among people like those in the records."
    yield "People are independent of each other, and no node could take a value that the table does not list."


def warnings_of(estimator: Estimator, check: Check, ranges: Mapping[str, Range]) -> Iterator[str]:
    data = estimator.data
    if data.outcome not in data.graph.descendants([data.treatment]):
        yield f"The graph has no path from {data.treatment} to {data.outcome}, so it rules out harm whatever the data."
    if not data.are_counts:
        yield (
            "The weights are not whole numbers, so they are read as the exact shares of a population, and there is no "
            "confidence interval. If they come from a sample, give counts."
        )
    if check.falsified:
        return
    if check.p_value < _SUSPICIOUS_BELOW:
        yield f"The data cast doubt on the assumptions (p = {check.p_value:.2g}). They break {check.claim}."
    if estimator.misfit > _EXACT_WITHIN:
        yield (
            "The table does not fit the assumptions exactly, as happens by chance. The bounds and the witnesses are "
            f"for the likeliest table that does, which moves {100 * estimator.misfit:.2g}% of people to other cells."
        )
    for sample in data.samples:
        if sample.missing_share:
            place = "the trial" if sample.source.assigned else "the records"
            yield (
                f"The outcome is missing for {100 * sample.missing_share:.3g}% of {place}. The bounds allow it to be "
                "anything, for any reason."
            )
    yield from _thin_cells(estimator)
    yield from _not_sharp(estimator, ranges)


def _thin_cells(estimator: Estimator) -> Iterator[str]:
    layout = estimator.layout
    records = estimator.data.samples[0]
    settings = [name for name in layout.measured if name in layout.reads(layout.outcome)]
    empty = int((records.arranged(settings) == 0).sum())
    if empty:
        yield (
            f"Nobody in the records has {empty:,} of the combinations of {', '.join(settings)}. The bounds allow any "
            "outcome there."
        )
    conditions = estimator.problem.evidence.conditions()
    people = estimator.fit.people[conditions >= 0]
    totals = np.bincount(conditions[conditions >= 0], people)
    if totals[totals < _FEW_PEOPLE].sum() > _NOTABLE_SHARE * records.counts.sum():
        yield (
            f"Many people are in groups of fewer than {_FEW_PEOPLE}, where chance makes the bounds too narrow. Go by "
            "the confidence interval, or merge values."
        )


def _not_sharp(estimator: Estimator, ranges: Mapping[str, Range]) -> Iterator[str]:
    events = estimator.problem.events
    open_ = " and ".join(name for name, found in ranges.items() if not found.sharp)
    harm = ranges["harm"]
    if (events.loosened or events.parts) and harm.inner is None:
        joined = [name for names in (*events.loosened, *events.parts) for name in names if name in estimator.data.sizes]
        advice = "" if events.loosened else " A longer `time_limit` may find a world that keeps the causes apart."
        yield (
            f"The bounds and the witnesses allow one hidden cause for all of {', '.join(joined)}, which is more than "
            f"the graph does. The bounds hold, but may be wider than need be.{advice}"
        )
    elif (
        open_ and "subgroup" in estimator.problem.questions and not estimator.problem.settles("subgroup", estimator.fit)
    ):
        yield f"The data do not settle the size of the subgroup, so the bounds on {open_} may be wider than need be."
    elif open_:
        yield (
            f"The search ended before it met the bounds on {open_}. They hold, but the tightest ones lie between them "
            "and the range that was reached. Raise `time_limit` to narrow the gap."
        )
