"""One discrete case of deploying an outcome prediction model, analysed exactly."""

from __future__ import annotations

from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal

from scm.errors import InputError, check_choice
from scm.opm.exact import describe, metrics, plots
from scm.opm.exact.metrics import IndividualHarm
from scm.opm.exact.rational import Number, Numbers, distribution, exact, listed, outcome_value, probability, sign
from scm.opm.exact.rules import VERDICTS, Verdict
from scm.result import Result

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

MAX_GROUPS = 1_000

ByGroup = tuple[Fraction, ...]


@dataclass(frozen=True, repr=False, eq=False)
class CaseAnalysis(Result):
    """What `analyse_case` returns: its inputs, and what follows from them. Every number is a `Fraction`.

    A risk is P(Y = 1), whether Y = 1 is good or bad. `harmed_groups`, `verdict` and `on_average` compare means;
    `individual_harm` counts people.
    """

    p_x: ByGroup
    untreated: ByGroup
    treated: ByGroup
    historic: ByGroup
    score: ByGroup
    threshold: Fraction
    good_outcome: int
    treat: Literal["above", "below"]
    adherence: Fraction

    @cached_property
    def groups(self) -> tuple[int, ...]:
        """The groups that have people in them."""
        return tuple(group for group, share in enumerate(self.p_x) if share)

    @cached_property
    def recommended(self) -> tuple[bool, ...]:
        """Whether the model's policy treats each group (Definition 2.1)."""
        return tuple((score > self.threshold) == (self.treat == "above") for score in self.score)

    @cached_property
    def deployed(self) -> ByGroup:
        """The share of each group that is treated after deployment."""
        pairs = zip(self.historic, self.recommended, strict=True)
        return tuple(old + self.adherence * (new - old) for old, new in pairs)

    @cached_property
    def risk_before(self) -> ByGroup:
        """Each group's P(Y = 1) under the historic policy."""
        return _risks(self.untreated, self.treated, self.historic)

    @cached_property
    def risk_after(self) -> ByGroup:
        """Each group's P(Y = 1) after deployment."""
        return _risks(self.untreated, self.treated, self.deployed)

    @cached_property
    def outcome_before(self) -> Fraction:
        """P(Y = 1) over everyone under the historic policy."""
        return metrics.mean(self.p_x, self.risk_before)

    @cached_property
    def outcome_after(self) -> Fraction:
        """P(Y = 1) over everyone after deployment."""
        return metrics.mean(self.p_x, self.risk_after)

    @property
    def benefit(self) -> Fraction:
        """The change in the share of people who have the good outcome."""
        return (self.outcome_after - self.outcome_before) * (1 if self.good_outcome else -1)

    @cached_property
    def auc_before(self) -> Fraction | None:
        """The score's AUC for Y = 1 under the historic policy. None when the outcome is constant."""
        return metrics.auc(self.p_x, self.score, self.risk_before)

    @cached_property
    def auc_after(self) -> Fraction | None:
        """The score's AUC for Y = 1 after deployment. None when the outcome is constant."""
        return metrics.auc(self.p_x, self.score, self.risk_after)

    @property
    def auc_change(self) -> Fraction | None:
        """After minus before. None when either AUC does not exist."""
        return None if self.auc_before is None or self.auc_after is None else self.auc_after - self.auc_before

    @property
    def self_fulfilling(self) -> bool | None:
        """Whether AUC stays or rises (Definition 2.2). None when either AUC does not exist."""
        change = self.auc_change
        return None if change is None else change >= 0

    @cached_property
    def calibration_error_before(self) -> Fraction:
        """The mean of |E[Y | score] - score| under the historic policy: 0 is calibrated (Definition 3.7)."""
        return metrics.calibration_error(self.p_x, self.score, self.risk_before)

    @cached_property
    def calibration_error_after(self) -> Fraction:
        """The mean of |E[Y | score] - score| after deployment."""
        return metrics.calibration_error(self.p_x, self.score, self.risk_after)

    @cached_property
    def harmed_groups(self) -> tuple[int, ...]:
        """The groups whose mean outcome gets worse (Definition 2.3). An empty group is never harmed."""
        return self._groups_whose_risk_moves(-1 if self.good_outcome else 1)

    @cached_property
    def helped_groups(self) -> tuple[int, ...]:
        """The groups whose mean outcome gets better."""
        return self._groups_whose_risk_moves(1 if self.good_outcome else -1)

    def _groups_whose_risk_moves(self, way: int) -> tuple[int, ...]:
        return tuple(group for group in self.groups if sign(self.risk_after[group] - self.risk_before[group]) == way)

    @property
    def verdict(self) -> Verdict:
        """Harmful if any group is harmed, even when others gain more; else beneficial if any is helped."""
        return "harmful" if self.harmed_groups else "beneficial" if self.helped_groups else "unchanged"

    @property
    def on_average(self) -> Verdict:
        """The verdict on the mean outcome over everyone."""
        return VERDICTS[sign(self.benefit)]

    @cached_property
    def individual_harm(self) -> IndividualHarm:
        """Bounds on the share of people harmed. It can be positive when no group is harmed."""
        good = [[risk if self.good_outcome else 1 - risk for risk in arm] for arm in (self.untreated, self.treated)]
        moved = [new - old for old, new in zip(self.historic, self.deployed, strict=True)]
        return metrics.individual_harm(self.p_x, good[0], good[1], moved)

    def summary(self) -> str:
        return describe.case_summary(self)

    def to_dict(self) -> dict[str, Any]:
        """The JSON of `opm case`: floats, with the inputs and the main figures also as exact text."""
        return describe.case_record(self)

    def to_frame(self) -> pd.DataFrame:
        """One row a group, as floats."""
        import pandas as pd

        return pd.DataFrame(describe.group_records(self))

    def plot(self, ax: Axes | None = None) -> Axes:
        """Each group's risk before and after deployment."""
        return plots.plot_case(self, ax)


def _risks(untreated: ByGroup, treated: ByGroup, policy: ByGroup) -> ByGroup:
    return tuple(low + share * (high - low) for low, high, share in zip(untreated, treated, policy, strict=True))


def analyse_case(
    *,
    p_x: Numbers,
    untreated: Numbers,
    treated: Numbers,
    historic: Numbers,
    threshold: Number,
    good_outcome: Number,
    score: Numbers | None = None,
    treat: Literal["above", "below"] = "above",
    adherence: Number = 1,
) -> CaseAnalysis:
    """What happens when a threshold on a model's score replaces the historic policy, with no rounding.

    Numbers may be floats (0.1 means 1/10), fractions, or text such as "1/3".

    Args:
        p_x: The share of people in each group; at most `MAX_GROUPS` groups.
        untreated: Each group's P(Y = 1) without treatment.
        treated: Each group's P(Y = 1) with treatment.
        historic: The share of each group that was treated before, or one share for all. A share between 0 and 1
            means treatment at random within the group.
        threshold: The score at which the policy switches.
        good_outcome: The value of Y that people want, 1 or 0.
        score: The model's prediction for each group; by default the true historic risk. Groups that share a score
            are subgroups that the model cannot see.
        treat: "above" treats score > threshold, "below" treats score <= threshold.
        adherence: The share of decisions, chosen at random, that follow the model. The rest stay as they were.

    >>> case = analyse_case(
    ...     p_x=[0.5, 0.5], untreated=[0.8, 0.2], treated=[0.8, 0.5], historic=1, threshold=0.6, good_outcome=1
    ... )
    >>> case.auc_before, case.auc_after, case.harmed_groups, case.self_fulfilling
    (Fraction(121, 182), Fraction(4, 5), (1,), True)
    """
    check_choice("treat", treat, ("above", "below"))
    shares = distribution("p_x", listed("p_x", p_x, MAX_GROUPS))

    def by_group(name: str, values: Numbers, *, one_for_all: bool = False) -> ByGroup:
        column = tuple(probability(name, value) for value in listed(name, values, MAX_GROUPS))
        if one_for_all and len(column) == 1:
            return column * len(shares)
        if len(column) != len(shares):
            raise InputError(f"{name} needs one value for each of p_x's {len(shares)} groups, but has {len(column)}.")
        return column

    without, with_treatment = by_group("untreated", untreated), by_group("treated", treated)
    policy = by_group("historic", historic, one_for_all=True)
    return CaseAnalysis(
        p_x=shares,
        untreated=without,
        treated=with_treatment,
        historic=policy,
        score=_risks(without, with_treatment, policy) if score is None else by_group("score", score),
        threshold=exact("threshold", threshold),
        good_outcome=outcome_value(good_outcome),
        treat=treat,
        adherence=probability("adherence", adherence),
    )
