"""What an audit assumes of an ordered outcome's levels, and the signs that they were not read as they were meant."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from audits.checks import Check
from audits.graph.columns import as_number
from audits.graph.design import Data
from audits.graph.scale import Scale
from scm.bounds.ranges import Floats
from scm.errors import listing
from scm.report.numbers import percent

_FAR = 1.5
"""A gap between two levels stands out if it is over this many times the smallest, as from 5 to a code of 7."""

_THIN = 5
"""With fewer people than this at an end level, a sample could well have missed one beyond it."""


def checks_of_levels(data: Data, scale: Scale) -> list[Check]:
    return [_check_gaps(data, scale), _check_ends(data), _check_missing(data)] if scale.is_ordered else []


def assumptions_of_levels(data: Data, scale: Scale) -> Iterator[str]:
    if not scale.is_ordered:
        return
    outcome = data.variables[data.outcome]
    levels = listing(outcome.values, len(outcome.values))
    yield f"From the lowest, {outcome.name!r} can only be {levels}, with the treatment or without it."
    if any(sample.missing_share for sample in data.samples):
        yield f"A missing {outcome.name!r} is one of those levels, and never lies beyond them."
    if scale.are_words:
        yield "Each step from one level to the next counts as 1 in the means. The shares rest on the order alone."
    else:
        yield f"Equal differences in {outcome.name!r} count equally in the means. The shares rest on the order alone."


def remarks_of_levels(data: Data, scale: Scale) -> Iterator[str]:
    if not scale.is_ordered:
        return
    outcome = data.variables[data.outcome]
    unseen = [value for value, people in zip(outcome.values, _people(data), strict=True) if not people]
    if unseen:
        steps = ", and each counts as a step" if scale.are_words else ""
        yield f"Nobody has these levels of {outcome.name!r}: {listing(unseen)}. The bounds allow for them{steps}."


def _check_gaps(data: Data, scale: Scale) -> Check:
    """A far level may be real, so this does not decide."""
    name = "gaps between levels"
    outcome = data.variables[data.outcome]
    if outcome.is_listed or scale.are_words:
        return Check(name, "not run", "The levels were listed, or are words, so none is taken for a code.")
    if len(outcome.values) < 3:
        return Check(name, "not run", "Two levels have only one gap.")
    gaps = np.diff(scale.counted)
    levels = outcome.values
    jumps = [
        f"from {levels[place]} to {levels[place + 1]}" for place in np.flatnonzero(gaps > _FAR * gaps.min() + 1e-9)
    ]
    if jumps:
        sign = f"The levels of {outcome.name!r} jump {listing(jumps, 4)}, which weighs heavily in the means."
    elif as_number(levels[0]) == -1 and as_number(levels[1]) == 0 and len(levels) > 3:
        sign = f"The only level of {outcome.name!r} below 0 is -1."
    else:
        return Check(name, "passed", "No gap stands out, as that to a code for a missing value would.")
    detail = (
        f"{sign} If such a level is a code for a missing value, all the figures are wrong: empty those cells. If all "
        "are real, list the levels with `order`."
    )
    return Check(name, "failed", detail, decisive=False)


def _check_ends(data: Data) -> Check:
    """The levels are a stated assumption, so this does not decide."""
    name = "ends of the scale"
    outcome = data.variables[data.outcome]
    if outcome.is_listed or outcome.is_yes_no or not data.is_sampled:
        return Check(name, "not run", "The levels were listed, are yes and no, or are those of a whole population.")
    people = _people(data)
    thin = [outcome.values[end] for end in (0, -1) if 0 < people[end] < _THIN]
    if not thin:
        return Check(name, "passed", "Neither the lowest level nor the highest has only a few people.")
    detail = (
        f"Fewer than {_THIN} people have {outcome.name!r} = {' or '.join(map(str, thin))}, so the sample may have "
        "missed levels beyond. Those could widen the bounds and the intervals. List all the possible levels with "
        "`order`."
    )
    return Check(name, "failed", detail, decisive=False)


def _check_missing(data: Data) -> Check:
    """Outcomes may be missing just because they lie beyond the levels that were seen, so this decides."""
    name = "levels of missing outcomes"
    outcome = data.variables[data.outcome]
    share = max(sample.missing_share for sample in data.samples)
    if not share:
        return Check(name, "not run", "No outcome is missing.")
    are_answers = outcome.is_yes_no and isinstance(outcome.values[0], str | bool)
    if outcome.is_listed or are_answers:
        return Check(name, "passed", "The whole scale is known, and a missing outcome may be at any of its levels.")
    detail = (
        f"For {percent(share)} of people {outcome.name!r} is missing, and the bounds allow them only the levels that "
        f"others have, from {outcome.values[0]} to {outcome.values[-1]}. If theirs may lie beyond, more could be "
        "harmed. List all the possible levels with `order`."
    )
    return Check(name, "failed", detail)


def _people(data: Data) -> Floats:
    """How many have each level, in all the tables. Sampling weights count as the people that they are worth."""
    axes = [data.outcome]
    size = data.sizes[data.outcome]
    counts = [each.arranged(axes) / each.dispersion(axes) for each in data.samples]
    return sum((each[:size] for each in counts), np.zeros(size))
