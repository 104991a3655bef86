"""The audited rule, and the people on each side of it, in the score's own terms."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np

from audits.opm.checks.diagnostics import Unsupported
from audits.opm.result import OPMAudit
from audits.opm.words import Words
from scm.policy import TreatmentPolicy, exceeds
from scm.report.numbers import percent, typed, typed_within

LONGEST_THRESHOLD = 9
"""A threshold with more characters than this is rounded, except where the rule is given in full."""
FEWEST_DIGITS = 4


def score_name(audit: OPMAudit) -> str:
    if audit.score is not None:
        return audit.naming(audit.score)
    return f"predicted {'' if audit.higher_is else 'chance of '}{Words.of(audit).outcome}"


def score_just_above(threshold: float, scores: Iterable[float | None]) -> float | None:
    """The lowest of the `scores`, if the threshold is the one that stands for "below them all"."""
    lowest = min((each for each in scores if each is not None and each > threshold), default=None)
    if lowest is None or not np.isfinite(lowest):
        return None
    return lowest if TreatmentPolicy.for_share(np.array([lowest]), 0, "below").threshold == threshold else None


def side(audit: OPMAudit, *, treated: bool, rounded: bool = True) -> str:
    """The condition that those meet whom the policy puts in this arm, such as "age is above 60"."""
    is_above = treated == (audit.treat == "above")
    lowest = score_just_above(audit.threshold, [audit.lowest_score])
    comparison = ("at most", "above") if lowest is None else ("below", "at least")
    threshold = audit.threshold if lowest is None else lowest
    text = typed(threshold)
    if audit.score is None or (rounded and len(text) > LONGEST_THRESHOLD):
        text = shortened(audit, threshold) if lowest is None else rounded_down(lowest)
        if audit.score is None or float(text) != threshold:
            text = f"about {text}"
    is_for_blanks = audit.unscored is not None and audit.unscored.rule == ("treated" if treated else "untreated")
    return f"{score_name(audit)} is {comparison[is_above]} {text}{' or blank' if is_for_blanks else ''}"


def shortened(audit: OPMAudit, threshold: float, digits: int = FEWEST_DIGITS) -> str:
    """A threshold in few digits that, typed back in, treats the same people."""
    scores = audit.distinct_scores
    if scores is None or not np.isfinite(threshold):
        return typed(threshold)
    # Half of the way is far enough, since a float32 score would meet a number that stops just short of it.
    following = float(scores[exceeds(scores, threshold)].min(initial=np.inf))
    return typed_within(threshold, threshold, (threshold + following) / 2, _digits(threshold, digits))


def rounded_down(lowest: float) -> str:
    """The lowest score in few digits, so that everyone has at least this."""
    return typed_within(lowest, -np.inf, np.nextafter(lowest, np.inf), _digits(lowest, FEWEST_DIGITS))


def _digits(value: float, fewest: int) -> int:
    """Enough for all those before the point, and one more."""
    return max(fewest, len(f"{abs(value):.0f}") + 1)


def tested(audit: OPMAudit) -> str:
    words = Words.of(audit)
    if audit.is_plain:
        return f"{capital(words.for_all(True))}."
    whom = f"those whose {side(audit, treated=True)}"
    rule = f"Treating {whom}" if words.are_plain else f"Giving {words.treated} to {whom}"
    others = "and not the rest" if words.are_plain else "and not to the rest"
    if words.control is not None:
        others = f"and {words.control} to the rest"
    share = f"{percent(audit.share_treated)} of {'people' if audit.target is None else 'the target'}"
    if audit.unscored is not None and audit.unscored.rule == "usual":
        return f"{rule}, {others}. Where it is blank, care stays as usual. In all, that {words.treats(share)}."
    return f"{rule} ({share}), {others}."


def group_text(audit: OPMAudit, group: str, n: int) -> str:
    """The `n` people who have "gained" or "lost" the treatment."""
    change = f"who would {Words.of(audit).change(group)}"
    people = f"the {about(audit)}{n:,}"
    if audit.is_plain:
        return f"{people} {change}"
    return f"{people} whose {side(audit, treated=group == 'gained')} and {change}"


def about(audit: OPMAudit) -> str:
    """What goes before a count of people who change. In a target whose usual care is predicted, it is an estimate."""
    return "roughly " if audit.as_given and audit.target else ""


def unjudged_text(audit: OPMAudit, kind: Unsupported) -> str:
    """The condition that those of a kind meet whose change cannot be judged."""
    where = Words.of(audit).terms(kind.where)
    if audit.is_plain or kind.group is None:
        return where
    where = where.removeprefix(f"{score_name(audit)} is ")
    return f"{side(audit, treated=kind.group == 'gained')} and {where}"


def kind_text(audit: OPMAudit, kind: Unsupported) -> str:
    """Why a kind has nobody to be compared with."""
    words = Words.of(audit)
    where = f"where {words.terms(kind.where)}"
    if kind.in_target or kind.treated is None:
        arm = "" if kind.treated is None else f" who {words.had(kind.treated)}"
        return f"{where}, the target has {kind.n:,} people and the study next to nobody{arm}"
    how_many = f"only {kind.n_had:,}" if kind.n_had else "none"
    return f"{where}, {how_many} of {kind.n:,} {words.had(kind.treated)}"


def capital(text: str) -> str:
    """For a sentence that starts with our own words, since a user's keep their case."""
    return text[0].upper() + text[1:]
