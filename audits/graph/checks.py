"""What an audit of a graph assumes, the signs that it should not be trusted, and what else its reader should know."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from audits.checks import Check
from audits.graph.design import Data, Sample
from audits.graph.estimator import EXACT_WITHIN, NO_GRAPH, Estimator
from audits.graph.monotone import Assumption
from audits.graph.schedule import Findings
from audits.repeated import ONE_ROW_EACH, check_one_row_each, read_ids
from audits.tables import Table
from scm.bounds.ranges import Range
from scm.errors import quoted
from scm.report.numbers import p_value_text, share_text

GRAPH_FIT = "graph fit"
TIME_LIMIT = "time limit"
SMALL_GROUPS = "small groups"

_SUSPICIOUS_BELOW = 0.05
_FEW_PER_LEVEL = 5
"""A group is small with fewer people than this for each level of the outcome. Good and bad are two levels."""
_NOTABLE_SHARE = 0.05
_ROWS_PER_CELL = 4
"""A table of counts with more rows than this for each filled cell looks like one row per sampled person."""
_FULL = 0.75
_HEAVY = 10
"""Counts that are split by a further column give nearly every cell as many rows, unless the counts are small."""

READINGS = {
    "counts": "counts of people",
    "sampling": "sampling weights, with one sampled person a row",
    "shares": "the exact shares of a population, with no allowance for chance",
}

_READ_AS = {
    "counts": "rows are read as counts of people: one each, or as many as their weight says. For survey weights, set "
    "`weights_are` to sampling.",
    "sampling": "the weights are read as sampling weights: each row is one person, who was drawn independently. "
    "`weights_are` can name another kind.",
    "shares": "the weights are read as the exact shares of a population. `weights_are` can name another kind.",
}


def check_fit(findings: Findings, assumed: Sequence[Assumption]) -> Check:
    """Only a contradiction at the 1% level withholds the answer."""
    name = GRAPH_FIT
    test = findings.test
    if not test.is_complete and test.p_value >= _SUSPICIOUS_BELOW:
        return Check(name, "not run", "The test of the graph did not finish in time. Raise `time_limit` to run it.")
    if test.claim is None:
        return Check(name, "not run", "The assumptions imply nothing that such data could contradict.")
    if test.falsified:
        culprit = next(step.assumed for step in findings.steps if step.harm is None)
        arrows = {each.label: f"that {each.rule.cause!r} moves {each.rule.effect!r} only one way" for each in assumed}
        detail = (
            f"The data contradict the assumptions. The first that fails is {arrows.get(culprit, culprit)}. Drop it or "
            "weaken it, as by adding an arrow or a hidden cause, and audit again. In `graph`, covariates that are "
            "related need <-> between them too."
        )
        return Check(name, "failed", detail)
    chance = f"p {p_value_text(test.p_value)}"
    if test.p_value < _SUSPICIOUS_BELOW:
        detail = (
            f"The data cast doubt on the assumptions ({chance}). They break {test.quoted_claim}. See whether "
            "the answer stands with a weaker graph."
        )
        return Check(name, "failed", detail, decisive=False)
    return Check(name, "passed", f"The data do not contradict the assumptions ({chance}).")


def check_weights(data: Data, weight: str | None, weights_are: str | None) -> Check:
    """Whether the weights look like the kind as which they were read."""
    name = "weights"
    if weights_are is not None:
        return Check(name, "not run", f"Column {weight!r} was declared to hold {READINGS[weights_are]}.")
    for sample in data.samples:
        doubt = _doubt_of_kind(sample)
        if doubt is not None:
            detail = (
                f"Column {weight!r} was read as {READINGS[sample.weights_are]}, but {doubt}. If they are survey "
                "weights, the test of the graph and the answer are far too confident. Say what they are with "
                "`weights_are`: counts, sampling or shares."
            )
            return Check(name, "failed", detail)
    return Check(name, "passed", f"The table looks like {READINGS[data.samples[0].weights_are]}.")


def _doubt_of_kind(sample: Sample) -> str | None:
    cells = np.count_nonzero(sample.counts)
    if sample.weights_are == "counts" and sample.total > sample.rows > _ROWS_PER_CELL * cells:
        return f"{sample.rows:,} rows fall in only {cells:,} cells, as if each row were one person"
    is_uneven = sample.rows < _FULL * sample.most_rows * cells
    if sample.weights_are == "counts" and is_uneven and sample.total >= _HEAVY * sample.rows:
        return f"its cells have up to {sample.most_rows:,} rows each, in uneven numbers, as if each row were one person"
    if sample.weights_are == "shares" and not np.isclose(sample.total, [1, 100], rtol=0.01).any():
        return f"they add up to {sample.total:,.6g}, and not to 1 or 100"
    return None


def check_people(tables: Sequence[Table], data: Data) -> Check:
    """The worst that the records and the trial show."""
    advice = "The test and the intervals take each row as another person. Keep one row for each. `where` can pick them."
    found = []
    for table, sample in zip(tables, data.samples, strict=True):
        ids = read_ids(table, data.graph.nodes)
        if ids and sample.weights_are != "sampling" and sample.total != sample.rows:
            found.append(Check(ONE_ROW_EACH, "not run", "A row stands for several people, so no id is a person's."))
        else:
            found.append(check_one_row_each(ids, advice))
    return max(found, key=lambda check: (check.withholds, check.state == "failed", check.state == "passed"))


def check_chance(findings: Findings, resamples: int) -> Check:
    """Whether the intervals had all the resamples that were asked for."""
    name = "resampling"
    estimator = findings.estimator
    if not estimator.data.is_sampled:
        return Check(name, "not run", "The table is read as a whole population, so chance plays no part.")
    if not resamples:
        return Check(name, "not run", "No resamples were asked for, so the bounds ignore chance. Raise `resamples`.")
    draws = findings.draws
    if not draws:
        return Check(name, "not run", "There was no time for an interval, so the bounds ignore chance.")
    if draws < estimator.draws(resamples):
        detail = (
            f"There was time for {draws} resamples and not {resamples:,}. The intervals are wider to allow for that, "
            "and vary from run to run. Raise `time_limit` to get more."
        )
        return Check(name, "failed", detail, decisive=False)
    if draws < resamples:
        detail = (
            f"The problem is large, so the intervals rest on {draws} resamples and not {resamples:,}. They are wider "
            "to allow for that, and vary more with the seed. Merge values to get more."
        )
        return Check(name, "failed", detail, decisive=False)
    return Check(name, "passed", f"The intervals rest on all {resamples:,} resamples.")


def check_empty_cells(estimator: Estimator) -> Check:
    name = "empty cells"
    layout = estimator.layout
    settings = [each for each in layout.measured if each in layout.reads(layout.outcome)]
    empty = int((estimator.data.samples[0].arranged(settings) == 0).sum())
    if not empty:
        return Check(name, "passed", "The records have every combination of the outcome's causes.")
    detail = (
        f"Nobody in the records has {empty:,} of the combinations of {quoted(settings)}. The bounds allow any "
        "outcome there. Merge values, or add such people, to narrow them."
    )
    return Check(name, "failed", detail, decisive=False)


def check_small_groups(estimator: Estimator) -> Check:
    """The interval allows for small groups, and no answer claims safety without it, so this does not decide."""
    name = SMALL_GROUPS
    if not estimator.is_set_up:
        return Check(name, "not run", "The problem was not set up in time. Raise `time_limit` to run it.")
    conditions = estimator.problem.evidence.conditions()
    kept = conditions >= 0
    people = estimator.fit.people[kept]
    totals = np.bincount(conditions[kept], people)
    variances = np.bincount(conditions[kept], people * estimator.dispersion[kept])
    few = _FEW_PER_LEVEL * len(set(estimator.contrast.scale.ranks))
    is_small = totals**2 < few * variances
    if totals[is_small].sum() <= _NOTABLE_SHARE * estimator.tables[0].sum():
        return Check(name, "passed", f"Few people, if any, are in groups of fewer than {few}.")
    detail = (
        f"Many people are in groups of fewer than {few}, where chance makes the bounds too narrow. Go by "
        "the confidence interval, or merge values."
    )
    return Check(name, "failed", detail, decisive=False)


def check_tightness(estimator: Estimator, ranges: Mapping[str, Range]) -> Check:
    """Bounds that are not sharp still hold, so this does not decide."""
    detail = _why_not_sharp(estimator, ranges)
    if detail is None:
        return Check("tightness", "passed", "Some world reaches each end of each bound.")
    return Check("tightness", "failed", detail, decisive=False)


def _why_not_sharp(estimator: Estimator, ranges: Mapping[str, Range]) -> str | None:
    unsolved = _in_words([name for name, found in ranges.items() if found.method == NO_GRAPH])
    if unsolved:
        return (
            f"There was no time to use the graph for {unsolved}. Those bounds hold under any graph, so they may be "
            "far wider than need be. Raise `time_limit` to narrow them."
        )
    problem = estimator.problem
    events = problem.events
    open_ = _in_words([name for name, found in ranges.items() if not found.sharp])
    if (events.loosened or events.parts) and ranges["harm"].inner is None:
        joined = [name for names in (*events.loosened, *events.parts) for name in names if name in estimator.data.sizes]
        advice = "" if events.loosened else " A longer `time_limit` may find a world that keeps the causes apart."
        return (
            f"The bounds and the witnesses allow one hidden cause for all of {quoted(joined)}, which is more than "
            f"the graph does. The bounds hold, but may be wider than need be.{advice}"
        )
    if not open_:
        return None
    if "subgroup" in problem.questions and not problem.settles("subgroup", estimator.fit):
        return f"The data do not settle the size of the subgroup, so the bounds on {open_} may be wider than need be."
    return (
        f"The search ended before it met the bounds on {open_}. They hold, but the tightest ones lie between them "
        "and the range that was reached. Raise `time_limit` to narrow the gap."
    )


def _in_words(names: Sequence[str]) -> str:
    words = [name.replace("_", " ") for name in names]
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def check_finished(findings: Findings, resamples: int) -> Check:
    """What the time limit left undone, beside bounds that are not sharp. An answer rests on the test of its graph."""
    name = TIME_LIMIT
    undone = [f"the bounds assuming {label}" for label in findings.too_slow]
    if findings.ranges and not findings.witnesses:
        undone.insert(0, "the witnesses")
    if findings.ranges and resamples and findings.estimator.data.is_sampled and not findings.intervals:
        undone.insert(0, "the confidence intervals")
    is_untested = not findings.test.is_complete and not findings.test.falsified
    if is_untested:
        undone.insert(0, "the test of the graph")
    if not undone:
        return Check(name, "passed", "No part of the audit was left out for lack of time.")
    detail = f"The audit ran out of time, and had to leave out: {', '.join(undone)}. Raise `time_limit` to get them."
    return Check(name, "failed", detail, decisive=is_untested)


def checks_of_bounds(findings: Findings, resamples: int) -> list[Check]:
    estimator = findings.estimator
    finished = check_finished(findings, resamples)
    if not findings.ranges:
        names = ("resampling", "empty cells", SMALL_GROUPS, "tightness")
        return [*(Check(name, "not run", "There are no bounds.") for name in names), finished]
    return [
        check_chance(findings, resamples),
        check_empty_cells(estimator),
        check_small_groups(estimator),
        check_tightness(estimator, findings.ranges),
        finished,
    ]


def assumptions_of(data: Data, monotone: Sequence[Assumption]) -> Iterator[str]:
    yield f"The graph is right: no arrow and no shared hidden cause is missing. `graph` was read as {data.graph}."
    later = data.graph.descendants([data.treatment, data.outcome])
    adjusted = quoted((name for name in data.graph.adjusted if name in data.graph.nodes and name not in later), 20)
    if adjusted:
        yield f"The marks on {adjusted} mean adjusted for, as every measured node is, and did not select the rows."
    yield from (each.sentence for each in monotone)
    if len(data.samples) > 1:
        yield f"The trial randomised {data.treatment!r} itself, among people like those in the records."
    yield "People are independent of each other, and nothing measured could take a value that the table does not list."
    for sample in data.samples:
        yield f"In {_place(sample)}, {_READ_AS[sample.weights_are]}"


def remarks_of(findings: Findings) -> Iterator[str]:
    estimator = findings.estimator
    data = estimator.given
    if data.outcome not in data.graph.descendants([data.treatment]):
        path = f"{data.treatment!r} to {data.outcome!r}"
        yield f"The graph has no path from {path}, so it rules out harm whatever the data."
    yield from _unmet_marks(data)
    if not data.is_sampled:
        yield (
            "The weights are read as the exact shares of a population, so there is no confidence interval. If they "
            "come from a sample, give counts, or one row per person with `weights_are` set to sampling."
        )
    if findings.too_large:
        left_out = " or ".join(f"assuming {label}" for label in findings.too_large)
        yield f"The table of assumptions has no row for {left_out}, since that problem is too large."
    if findings.test.falsified:
        return
    for strata in estimator.strata:
        if strata.restricts:
            yield (
                f"The data fill {len(strata.cells):,} of the {math.prod(strata.shape):,} combinations of "
                f"{quoted(strata.members)}. The bounds and the witnesses take these as the strata, with the shares "
                "that the data give them. What the graph says of how those nodes relate is tested, but not imposed."
            )
    if estimator.misfit > EXACT_WITHIN:
        yield (
            "The table does not fit the assumptions exactly, as happens by chance. The bounds and the witnesses are "
            f"for the likeliest table that does, which moves {share_text(estimator.misfit, 2)} of people to other "
            "cells."
        )
    for sample in data.samples:
        if sample.missing_share:
            yield (
                f"The outcome is missing for {share_text(sample.missing_share, 3)} of {_place(sample)}. The bounds and "
                "the test of the graph allow it to be anything, for any reason."
            )


def _unmet_marks(data: Data) -> Iterator[str]:
    """Where the graph's author marked another question than the one that is answered."""
    graph = data.graph
    for mark, marked, argument, name in (
        ("exposure", graph.exposures, "treatment", data.treatment),
        ("outcome", graph.outcomes, "outcome", data.outcome),
    ):
        listed = quoted(marked)
        if marked and name not in marked:
            yield f"The graph marks {listed} as the {mark}, but this audit is about {name!r}. Check `{argument}`."
        elif len(marked) > 1:
            yield f"The graph marks each of {listed} as an {mark}. This audit is about {name!r} alone."
    later = graph.descendants([data.treatment, data.outcome])
    for name in graph.adjusted:
        if name not in graph.nodes:
            yield f"The graph marks {name!r} as adjusted, but also as latent. With no data, it is not adjusted for."
        elif name in later:
            yield (
                f"The graph marks {name!r} as adjusted, but it is not held fixed: these bounds are for the whole "
                f"effect of {data.treatment!r}, by every path. They do not hold if the rows were chosen by {name!r}."
            )


def _place(sample: Sample) -> str:
    return "the trial" if sample.source.assigned else "the records"
