"""Whether a user's own models find what the built-in ones find, where small labels could lead them astray.

A model that shrinks or pools small labels leaves a bias that the interval does not allow for, and that no check of
balance sees. The built-in models leave those labels' effects whole, so they serve as a second opinion.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from audits.checks import Check, named
from audits.opm.checks.diagnostics import MOST_NAMED
from audits.opm.checks.listed import BALANCE, MODEL_SIZE
from audits.opm.learning.encoding import with_columns_as
from audits.opm.parts import (
    Breakdown,
    ColumnRoles,
    OutcomeFigures,
    PolicyCounts,
    doubtful_groups_of,
    harmed_outcomes_of,
    harmed_subgroups_of,
    seeming_verdict,
    verdict_of,
)
from scm.errors import Advised, listing
from scm.estimate import Estimate
from scm.report.numbers import decimals_for, points, with_level

AGREEMENT = "agreement of models"
APART = 1.0
"""Two estimates disagree beyond this many standard errors. With so much bias, a 95% interval covers 83% of the time."""
NOT_COMPARED = Check(
    AGREEMENT,
    "not run",
    "No column was found to have small labels, so your models were not compared with the built-in ones. To compare "
    "them, run the audit again without yours.",
)
_CHANGES = {
    "outcome_change": "over everyone",
    "supported_change": "if those who cannot be judged keep their care",
    "gained": "among those who gain treatment",
    "lost": "among those who lose treatment",
    "competing_change": "in competing events",
}


@dataclass(frozen=True, eq=False)
class Opinion:
    """What one set of models finds at face value, and the `checks` of that."""

    roles: ColumnRoles
    counts: PolicyCounts
    figures: OutcomeFigures
    breakdown: Breakdown
    checks: Sequence[Check]

    @property
    def verdict(self) -> str:
        return verdict_of(self.figures, seeming_verdict(self.figures, self.counts, self.roles.aim))

    @property
    def harms(self) -> list[str]:
        """The groups and subgroups in which it sees harm."""
        labels = harmed_subgroups_of(self.breakdown)
        groups = doubtful_groups_of(self.figures, self.roles.aim)
        harms = [*(_CHANGES[name] for name in groups), *(f"where {self.roles.by!r} is {label}" for label in labels)]
        return [*harms, *(f"in {name!r}" for name in harmed_outcomes_of(self.figures))]

    @property
    def failed(self) -> list[Check]:
        return [check for check in self.checks if check.withholds]


def agreement(own: Opinion, built_in: Opinion, columns: Sequence[str]) -> Check:
    """The check of a user's `own` models against the `built_in` ones, for the sake of small labels in the `columns`."""
    objections = list(_objections(own, built_in))
    doubts = list(_doubts(own, built_in))
    names = (with_columns_as(repr, each, own.roles._adjusted_for) for each in columns)
    small = f"These have few rows for each label or value: {listing(names, MOST_NAMED)}."
    if not objections and not doubts:
        return Check(AGREEMENT, "passed", f"{small} {_second_opinion(built_in)}")
    sentences = ["Your models and the built-in ones disagree.", *objections, *doubts, small]
    sentences.append(
        "Either set may be wrong: yours may shrink or pool small labels, and the built-in ones may miss a pattern that "
        "yours fit."
    )
    misfits = [check for check in built_in.failed if _is_of_fit(check)]
    if misfits:
        sentences.append(f"The built-in ones fail {named(misfits)}.")
    advice = "Work out any such pattern as a column, adjust for that too, and run the audit again without your models."
    return Check(AGREEMENT, "failed", Advised(" ".join(sentences), advice), decisive=bool(objections))


def _second_opinion(built_in: Opinion) -> str:
    finding = f"At face value the policy is {built_in.verdict} with the built-in models"
    if built_in.verdict == "unchanged" or math.isnan(built_in.figures.outcome_change.value):
        return f"{finding}."
    return f"{finding}, which put the change at {_change(built_in.figures.outcome_change, built_in.roles)}."


def _objections(own: Opinion, built_in: Opinion) -> Iterator[str]:
    """What the built-in models find that overturns the answer. A benefit that only they show does not."""
    verdicts = (own.verdict, built_in.verdict)
    if own.verdict != built_in.verdict and verdicts != ("inconclusive", "beneficial"):
        yield f"At face value the policy is {own.verdict} with yours, and {built_in.verdict} with the built-in ones."
    unseen = [where for where in built_in.harms if where not in own.harms]
    if unseen:
        yield f"Only the built-in models see harm {listing(unseen, MOST_NAMED)}."
    known = {check.name for check in own.failed}
    failed = [check for check in built_in.failed if check.name not in known and not _is_of_fit(check)]
    if failed:
        yield f"Only with the built-in models do the data fail {named(failed)}."


def _doubts(own: Opinion, built_in: Opinion) -> Iterator[str]:
    """Where the two differ without overturning a claim that the policy is safe."""
    unconfirmed = [where for where in own.harms if where not in built_in.harms]
    if unconfirmed:
        yield f"Only your models see harm {listing(unconfirmed, MOST_NAMED)}."
    mine, other = (None if each.figures.rest is None else each.figures.rest.face_verdict for each in (own, built_in))
    if mine and other and mine != other and (mine, other) != ("inconclusive", "beneficial"):
        yield f"For those who can be judged, it is {mine} with yours, and {other} with the built-in ones."
    for name, where in _CHANGES.items():
        yours = getattr(own.figures, name)
        theirs = getattr(built_in.figures, name)
        if yours is not None and theirs is not None and _are_apart(yours, theirs):
            both = f"{_change(yours, own.roles)} with yours, and {_change(theirs, own.roles)} with the built-in ones"
            yield f"The change {where} is {both}."
            return


def _are_apart(yours: Estimate, theirs: Estimate) -> bool:
    """The larger error is the measure, since the less precise models stray from the others by chance alone."""
    return abs(yours.value - theirs.value) > APART * max(yours.standard_error, theirs.standard_error)


def _is_of_fit(check: Check) -> bool:
    """A failure of these speaks against the built-in models, and tells a user to bring better ones."""
    return check.name in (BALANCE, MODEL_SIZE)


def _change(change: Estimate, roles: ColumnRoles) -> str:
    if roles.higher_is is None:
        return points(change)
    return with_level(change, f"+.{decimals_for(change.high - change.low)}f")
