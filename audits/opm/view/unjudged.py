"""The people whose change the data cannot judge, and the verdict on the rest."""

from __future__ import annotations

import math
from collections.abc import Iterator

from audits.checks import Check, named
from audits.inference import rates
from audits.opm.rest import Rest
from audits.opm.result import OPMAudit
from audits.opm.view.rule import about, capital, kind_text, unjudged_text
from audits.opm.view.wording import scale_of, second_name
from audits.opm.words import Words
from scm.errors import listing
from scm.report import Section
from scm.report.numbers import counted, points

MOST_LISTED = 2


def n_unjudged(audit: OPMAudit) -> int:
    return sum(kind.n_affected for kind in audit.unsupported)


def unjudged_sentences(audit: OPMAudit) -> Iterator[str]:
    """For the answer: who cannot be judged and why, what that leaves, and the verdict on the rest."""
    change = audit.outcome_change
    scale = scale_of(audit)
    kinds = audit.unsupported[:MOST_LISTED]
    people = counted(n_unjudged(audit), "person", "people") + ("" if audit.target is None else " in the target")
    who = ", or whose ".join(unjudged_text(audit, kind) for kind in kinds)
    more = ", or who are of a kind that is listed below" if len(audit.unsupported) > len(kinds) else ""
    reasons = "; ".join(kind_text(audit, kind) for kind in kinds)
    yield f"Unidentified: these data cannot judge {people} whose {who}{more}. {capital(reasons)}."
    placed = scale.between(change.low, change.high)
    yield f"So over everyone, the change in {scale.measure} can only be placed {placed}."
    direction = audit.aim.direction(change, audit.second_change)
    is_claimed = direction < 0 or (direction > 0 and not audit.withheld_by)
    if direction == rates.direction(change, audit.good_outcome) and is_claimed:
        yield f"Even so, all of that range is {'a benefit' if direction > 0 else 'harm'}."
    if audit.rest is not None:
        yield _rest_sentence(audit, audit.rest)


def unjudged_section(audit: OPMAudit) -> list[Section]:
    if not audit.unsupported:
        return []
    lines = [
        f"{counted(kind.n_affected, 'person', 'people')} whose {unjudged_text(audit, kind)}: {kind_text(audit, kind)}."
        for kind in audit.unsupported
    ]
    sections = [Section("Who cannot be judged", [lines], page_only=len(lines) <= MOST_LISTED)]
    if audit.rest is not None or audit.supported_change is not None:
        sections.append(Section("Who can be judged", [list(_rest_lines(audit))]))
    return sections


def _rest_sentence(audit: OPMAudit, rest: Rest) -> str:
    opening = f"For the {about(audit)}{rest.n:,} others whose treatment changes, the policy is {audit.rest_verdict}"
    scale = scale_of(audit)
    change = f"{scale.theirs} changes {scale.by(rest.outcome_change)}"
    if rest.second_change is not None and not math.isnan(rest.second_change.value):
        change += f", and {second_name(audit)} by {points(rest.second_change)}"
    if audit.rest_withheld_by:
        return f"{opening}, because {_checks_named(audit.rest_withheld_by)} failed. At face value {change}."
    if rest.harmed_outcomes:
        return f"{opening}: it makes {listing(map(audit.naming, rest.harmed_outcomes))} worse, and {change}."
    if rest.harmed_groups and audit.aim.direction(rest.outcome_change, rest.second_change) >= 0:
        return f"{opening} to a group among them. Taken together, {change}."
    return f"{opening}: {change}."


def _checks_named(names: list[str]) -> str:
    return named(Check(name, "failed", "") for name in names)


def _rest_lines(audit: OPMAudit) -> Iterator[str]:
    scale = scale_of(audit)
    rest = audit.rest
    if rest is not None:
        yield (
            f"Among the {about(audit)}{rest.n:,} whose treatment changes and who can be judged, {scale.measure} "
            f"changes {scale.by(rest.outcome_change)}. That says nothing of the other {n_unjudged(audit):,}."
        )
        for name, group in rest.groups.items() if len(rest.groups) > 1 else ():
            yield f"Among the {group.n:,} of them who {Words.of(audit).change(name)}, it changes {scale.by(group)}."
        if audit.rest_withheld_by:
            yield f"These figures are at face value, because {_checks_named(audit.rest_withheld_by)} failed."
    if audit.supported_change is not None:
        yield (
            "If the people who cannot be judged kept their usual care, the change over everyone would be "
            f"{scale.change(audit.supported_change)}."
        )
