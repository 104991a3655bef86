"""What an audit of a graph assumes, and what its reader should know beside the checks."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from audits.graph.design import Sample
from audits.graph.estimator import Estimator
from audits.graph.monotone import Assumption

_EXACT_WITHIN = 1e-7
_READ_AS = {
    "counts": "rows are read as counts of people: one each, or as many as `weight` says. For survey weights, set "
    "`weights_are` to sampling.",
    "sampling": "`weight` is read as sampling weights: each row is one person, who was drawn independently. "
    "`weights_are` can name another kind.",
    "shares": "`weight` is read as the exact shares of a population. `weights_are` can name another kind.",
}


def assumptions_of(estimator: Estimator, monotone: Sequence[Assumption]) -> Iterator[str]:
    data = estimator.data
    yield f"The graph is right: no arrow and no shared hidden cause is missing from {data.graph}."
    yield from (each.sentence for each in monotone)
    if len(data.samples) > 1:
        yield f"The trial randomised {data.treatment} itself, among people like those in the records."
    yield "People are independent of each other, and no node could take a value that the table does not list."
    for sample in data.samples:
        yield f"In {_place(sample)}, {_READ_AS[sample.weights_are]}"


def remarks_of(estimator: Estimator, falsified: bool, left_out: Sequence[str]) -> Iterator[str]:
    """`left_out` names the steps that were too large to solve."""
    data = estimator.data
    if data.outcome not in data.graph.descendants([data.treatment]):
        yield f"The graph has no path from {data.treatment} to {data.outcome}, so it rules out harm whatever the data."
    if not data.is_sampled:
        yield (
            "The weights are read as the exact shares of a population, so there is no confidence interval. If they "
            "come from a sample, give counts, or one row per person with `weights_are` set to sampling."
        )
    if left_out:
        yield f"The table of assumptions has no row for {' or '.join(left_out)}, since that problem is too large."
    if falsified:
        return
    if estimator.misfit > _EXACT_WITHIN:
        yield (
            "The table does not fit the assumptions exactly, as happens by chance. The bounds and the witnesses are "
            f"for the likeliest table that does, which moves {100 * estimator.misfit:.2g}% of people to other cells."
        )
    for sample in data.samples:
        if sample.missing_share:
            yield (
                f"The outcome is missing for {100 * sample.missing_share:.3g}% of {_place(sample)}. The bounds and the "
                "test of the graph allow it to be anything, for any reason."
            )


def _place(sample: Sample) -> str:
    return "the trial" if sample.source.assigned else "the records"
