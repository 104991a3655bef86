"""One discrete case of deploying an outcome prediction model, analysed exactly."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from scm.errors import InputError, check_choice
from scm.opm.exact.alignment import aligned
from scm.opm.exact.figures import ByGroup, CaseFigures, risks
from scm.opm.exact.rational import (
    MAX_GROUPS,
    Number,
    Numbers,
    distribution,
    exact,
    listed,
    outcome_value,
    probability,
    share_treated,
)
from scm.opm.exact.records import case_record, group_records
from scm.result import Result

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, repr=False, eq=False)
class CaseAnalysis(CaseFigures, Result):
    """What `analyse_case` returns: its inputs, and what follows from them. Every number is a `Fraction`.

    `risk_before` and `risk_after` are P(Y = 1), whether Y = 1 is good or bad. `harmed_groups`, `verdict` and
    `on_average` compare means; `individual_harm` counts people.

    Attributes:
        p_x: The share of people in each group. The shares sum to exactly 1.
        untreated: Each group's P(Y = 1) without treatment.
        treated: Each group's P(Y = 1) with treatment.
        historic: The share of each group that was treated before deployment.
        score: The model's prediction for each group. If none was given, it is `risk_before`.
        threshold: The score at which the policy switches.
        good_outcome: The value of Y that people want, 1 or 0.
        treat: "above" if scores above the threshold are treated, and "below" if the others are.
        adherence: The share of decisions that follow the model.

    Example:
        >>> from scm.opm import analyse_case
        >>> case = analyse_case(
        ...     p_x=[0.5, 0.5], untreated=[0.8, 0.2], treated=[0.8, 0.5], historic="everyone", threshold=0.6,
        ...     good_outcome=1,
        ... )
        >>> case.verdict, float(case.outcome_before), float(case.outcome_after)
        ('harmful', 0.65, 0.5)
    """

    def to_dict(self) -> dict[str, Any]:
        """The JSON of `opm case`: floats, with the inputs and the main figures also as exact text."""
        return case_record(self)

    def to_frame(self) -> pd.DataFrame:
        """One row per group, as floats."""
        import pandas as pd

        return pd.DataFrame(group_records(self))


def analyse_case(
    *,
    p_x: Numbers,
    untreated: Numbers,
    treated: Numbers,
    historic: Numbers,
    threshold: Number,
    good_outcome: Number,
    score: Numbers | None = None,
    treat: str = "above",
    adherence: Number = 1,
) -> CaseAnalysis:
    """What happens when a threshold on a model's score replaces the historic policy, with no rounding.

    Numbers may be floats (0.1 means 1/10), fractions, or text such as "1/3".

    Args:
        p_x: The share of people in each group; at most `MAX_GROUPS` groups.
        untreated: Each group's P(Y = 1) without treatment.
        treated: Each group's P(Y = 1) with treatment.
        historic: The share of each group that was treated before, or one share for all. "everyone" (or "all") means 1,
            and "nobody" (or "none") 0. A share between 0 and 1 means treatment at random within the group.
        threshold: The score at which the policy switches.
        good_outcome: The value of Y that people want, 1 or 0.
        score: The model's prediction for each group; by default the true historic risk. Groups that share a score
            are subgroups that the model cannot see.
        treat: "above" treats score > threshold, "below" treats score <= threshold.
        adherence: The share of decisions, chosen at random, that follow the model. The rest stay as they were.

    Returns:
        The inputs and every figure that follows from them, as fractions.

    Example:
        >>> from scm.opm import analyse_case
        >>> case = analyse_case(
        ...     p_x=[0.5, 0.5], untreated=[0.8, 0.2], treated=[0.8, 0.5], historic="everyone", threshold=0.6,
        ...     good_outcome=1,
        ... )
        >>> case.auc_before, case.auc_after, case.harmed_groups, case.self_fulfilling
        (Fraction(121, 182), Fraction(4, 5), (1,), True)
    """
    check_choice("treat", treat, ("above", "below"))
    given = aligned({"p_x": p_x, "untreated": untreated, "treated": treated, "historic": historic, "score": score})
    shares = distribution("p_x", listed("p_x", given["p_x"], MAX_GROUPS))

    def by_group(name: str) -> ByGroup:
        is_policy = name == "historic"
        read = share_treated if is_policy else probability
        column = tuple(read(name, value) for value in listed(name, given[name], MAX_GROUPS))
        if is_policy and len(column) == 1:
            return column * len(shares)
        if len(column) != len(shares):
            raise InputError(
                f"`{name}` needs one value for each of the {len(shares)} groups, but has {len(column)}. "
                "`p_x` says how many groups there are."
            )
        return column

    without = by_group("untreated")
    with_treatment = by_group("treated")
    policy = by_group("historic")
    return CaseAnalysis(
        p_x=shares,
        untreated=without,
        treated=with_treatment,
        historic=policy,
        score=risks(without, with_treatment, policy) if score is None else by_group("score"),
        threshold=exact("threshold", threshold),
        good_outcome=outcome_value(good_outcome),
        treat=treat,
        adherence=probability("adherence", adherence),
    )
