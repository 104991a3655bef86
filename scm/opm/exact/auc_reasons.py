"""Why a case's AUC moves, and why it is below a half.

AUC is 1/2 + pairs * gap / (2 * m * (1 - m)). Here m is P(Y = 1), `pairs` depends only on the scores and the groups'
sizes, and `gap` is `outcome_gap`. Deployment can thus move AUC only through the gap or through m.
"""

from collections.abc import Callable
from fractions import Fraction

from scm.opm.exact.figures import CaseFigures, Column, auc, levels
from scm.opm.exact.wording import name_groups, outcome_name, points_text, share_moves
from scm.report.numbers import fixed

HALF = Fraction(1, 2)
MOST_DIGITS = 12


def outcome_gap(case: CaseFigures, risk: Column) -> Fraction:
    """Over pairs of people whose scores differ, the mean P(Y = 1) of the higher score less that of the lower."""
    total = pairs = people_below = ones_below = Fraction(0)
    for _, ones, zeros in levels(case.p_x, case.score, risk):
        people = ones + zeros
        total += ones * people_below - people * ones_below
        pairs += people * people_below
        people_below += people
        ones_below += ones
    return total / pairs if pairs else Fraction(0)


def auc_moves(before: Fraction, after: Fraction) -> str:
    """As in "rises from 0.665 to 0.800", with more decimals where three would hide the change."""
    if before == after:
        return f"stays at {fixed(float(before))}"
    way = "rises" if after > before else "falls"
    return f"{way} {_from_to(before, after, lambda value, digits: fixed(float(value), f'.{digits}f'))}"


def _from_to(before: Fraction, after: Fraction, write: Callable[[Fraction, int], str]) -> str:
    enough = (digits for digits in range(3, MOST_DIGITS) if write(before, digits) != write(after, digits))
    digits = next(enough, MOST_DIGITS)
    return f"from {write(before, digits)} to {write(after, digits)}"


def auc_reason(case: CaseFigures) -> str:
    """What follows "because", for a case that has both AUCs."""
    if len({case.score[group] for group in case.groups}) == 1:
        return "everyone has the same score"
    if case.verdict == "unchanged":
        return "no group's outcome changes"
    before = outcome_gap(case, case.risk_before)
    after = outcome_gap(case, case.risk_after)
    gap = f"the outcome gap between higher and lower scores {_gap_span(before, after)}"
    effect = f"{_cause(case)} {_gap_verb(before, after)} {gap}"
    if _gap_explains_most(case):
        return effect
    overall = f"the share with {outcome_name(case.good_outcome)} {share_moves(case.outcome_before, case.outcome_after)}"
    return f"{overall} over everyone, and a gap counts for more the further that share is from 50%; {effect}"


def _gap_explains_most(case: CaseFigures) -> bool:
    """Whether AUC would have made at least half of its move had m stayed as it was. With no move, neither may count."""
    assert case.auc_before is not None and case.auc_after is not None
    before, after = (share * (1 - share) for share in (case.outcome_before, case.outcome_after))
    through_gap = HALF + (case.auc_after - HALF) * after / before - case.auc_before
    change = case.auc_after - case.auc_before
    return through_gap / change >= HALF if change else not through_gap


def _cause(case: CaseFigures) -> str:
    moved = {"harming": case.harmed_groups, "helping": case.helped_groups}
    return " while ".join(f"{verb} {name_groups(groups)}" for verb, groups in moved.items() if groups)


def _gap_verb(before: Fraction, after: Fraction) -> str:
    if before == after:
        return "leaves"
    if before * after < 0:
        return "reverses"
    return "widens" if abs(after) > abs(before) else "narrows"


def _gap_span(before: Fraction, after: Fraction) -> str:
    if before == after:
        return f"at {points_text(before)} points"
    return f"{_from_to(before, after, points_text)} points"


def backward_score(case: CaseFigures) -> str | None:
    """A warning if AUC is below a half before deployment. It blames the score only if treatment cannot explain that."""
    if case.auc_before is None or case.auc_before >= HALF:
        return None
    fact = (
        f"AUC is below a half before deployment: higher scores go with less of {outcome_name(case.good_outcome)}, "
        "which is what the score should predict."
    )
    for whom, risk in (("nobody", case.untreated), ("everyone", case.treated)):
        other = auc(case.p_x, case.score, risk)
        if other is not None and other > HALF:
            return (
                f"{fact} If {whom} were treated, its AUC would be {fixed(float(other))}. So who was treated under the "
                "historic policy is enough to explain the reversal."
            )
    return (
        f"{fact} It would rank people no better than chance if nobody were treated, or if everyone were. "
        "Check that `score` predicts Y = 1 and not Y = 0."
    )


def backward_after(case: CaseFigures) -> str | None:
    """A finding if it is deployment that takes AUC below a half."""
    was_backward = case.auc_before is not None and case.auc_before < HALF
    if was_backward or case.auc_after is None or case.auc_after >= HALF:
        return None
    return (
        f"AUC ends below a half because of what treatment does, not through a fault in the score: after "
        f"{_cause(case)}, the higher scores have less of {outcome_name(case.good_outcome)} than the lower ones."
    )
