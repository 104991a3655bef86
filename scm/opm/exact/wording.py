"""Phrases that the views of outcome prediction models share."""

from collections.abc import Sequence
from fractions import Fraction

from scm.errors import listing
from scm.report import Tone
from scm.report.numbers import in_points, share_text, significant

GROUPS_NAMED = 6
TONES: dict[str, Tone] = {"harmful": "bad", "beneficial": "good", "unchanged": "neutral"}
TERMS = {
    "self-fulfilling": "Said of a model whose AUC stays or rises once its predictions decide who is treated.",
    "historic policy": "Who was treated before there was a model.",
    "calibration error": "How far the score is, on average, from the share of such people who have the outcome.",
    "Y": "The outcome that the model predicts. It is 1 or 0, and either can be the one that people want.",
}
GROUP_HARM = "A group is harmed when fewer of its people have the good outcome, even if another group gains more."
TABLE_1 = (
    "The paper's rule for reading harm from the change in AUC. It needs two groups, a historic policy that treated "
    "everyone or nobody, and a new policy that treats the higher score and is always followed."
)
SOURCE = (
    "Definitions, propositions and tables are those of van Amsterdam and others, "
    '"When accurate prediction models yield harmful self-fulfilling prophecies".'
)


def name_groups(groups: Sequence[object]) -> str:
    """As in "group 1" or "groups 0, 2"."""
    if len(groups) == 1:
        return f"group {groups[0]}"
    return f"groups {listing(groups, GROUPS_NAMED)}"


def outcome_name(good_outcome: int) -> str:
    """What Y = 1 is, to those who have it."""
    return "the good outcome" if good_outcome else "the bad outcome"


def in_percent(share: Fraction | float) -> str:
    """A share to four digits, without trailing zeros.

    >>> in_percent(0.65), in_percent(Fraction(2, 3))
    ('65%', '66.67%')
    """
    return share_text(share, 4)


def points_text(change: Fraction, digits: int = 4) -> str:
    """A difference between shares in points, to so many digits and without the word.

    >>> points_text(Fraction(3, 10)), points_text(Fraction(-1, 3))
    ('30', '-33.33')
    """
    return significant(100 * float(change), digits)


def share_moves(before: Fraction | float, after: Fraction | float) -> str:
    """As in "falls from 65% to 50%"."""
    if before == after:
        return f"stays at {in_percent(before)}"
    way = "rises" if after > before else "falls"
    words = f"{way} from {in_percent(before)} to {in_percent(after)}"
    if in_percent(before) == in_percent(after):
        words += f", by {in_points(abs(float(after - before)), '.2g')} points"
    return words
