"""Sweep a grid of two-group cases and classify each one."""

from __future__ import annotations

import math
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from scm.errors import check_choice, check_count
from scm.opm.exact.case import CaseAnalysis, analyse_case
from scm.opm.exact.figures import VERDICTS
from scm.opm.exact.grid_axes import GridAxes, Policies, read_axes
from scm.opm.exact.grid_signs import GridSigns, along, grid_signs
from scm.opm.exact.rational import Number, Numbers, as_text, probability
from scm.result import Result

if TYPE_CHECKING:
    import pandas as pd

KINDS = (
    "harmful, self-fulfilling",
    "harmful, AUC falls",
    "beneficial, self-fulfilling",
    "beneficial, AUC falls",
    "unchanged",
    "tied scores",
)
NUMERIC_AXES = ("prevalence", "baseline_risk", "feature_odds_ratio", "treatment_odds_ratio", "interaction_odds_ratio")
FIGURES = ("auc_before", "auc_after", "auc_change", "outcome_before", "outcome_after", "outcome_change")
ODDS_RATIOS = ("1/3", "1/2", "2/3", "1", "3/2", "2", "3")
ASSUMPTIONS = (
    "A case is harmful when either group's mean outcome gets worse, even if the other group gains more.",
    "With tied scores no threshold separates the groups, so nothing is deployed.",
    "Shares describe this grid, not how often each kind occurs in practice.",
)


@dataclass(frozen=True, repr=False, eq=False)
class CaseGrid(Result):
    """What `sweep_grid` returns. Rows run through the axes in order, the last one fastest.

    Attributes:
        axes: The values on each axis, as fractions, under the names of `sweep_grid`'s arguments.
        treat: "above" if the new policy treats the group with the higher score, and "below" if the other.
        auc_above: The rows and all counts are of the cases whose AUC before deployment is above this. None keeps all.

    Example:
        >>> from scm.opm import sweep_grid
        >>> grid = sweep_grid(prevalence=0.5, baseline_risk=0.5, feature_odds_ratio=0.25, treatment_odds_ratio=1,
        ...                   interaction_odds_ratio=2, historic="everyone", good_outcome=1)
        >>> grid.prophecy_counts["helpful_treatment_withdrawn"], grid.case(0).harmed_groups
        (1, (1,))
    """

    axes: GridAxes
    _signs: GridSigns
    treat: str = "above"
    auc_above: Fraction | None = None

    @property
    def n_cases(self) -> int:
        """The number of cases that were kept."""
        return self.n_swept if self._kept is None else len(self._kept)

    @property
    def n_swept(self) -> int:
        """The number of combinations of the axes' values."""
        return math.prod(self.axes.shape)

    @property
    def assumptions(self) -> list[str]:
        """What the counts rest on, as sentences."""
        side = "higher" if self.treat == "above" else "lower"
        model = (
            f"The score is the true historic P(Y = 1), and the new policy treats only the group with the {side} one."
        )
        return [model, *ASSUMPTIONS]

    @cached_property
    def _kept(self) -> np.ndarray | None:
        if self._signs.kept is None:
            return None
        return np.flatnonzero(np.broadcast_to(self._signs.kept, self.axes.shape))

    def _rows(self, values: np.ndarray) -> np.ndarray:
        # A copy, so that a caller's edits to a table never reach this result.
        rows = np.broadcast_to(values, self.axes.shape).flatten()
        return rows if self._kept is None else rows[self._kept]

    @property
    def _good(self) -> np.ndarray:
        return along(6, [1 if good else -1 for good in self.axes.good_outcome], np.int8)

    @cached_property
    def _verdicts(self) -> np.ndarray:
        first = self._signs.risk_changes[0] * self._good
        second = self._signs.risk_changes[1] * self._good
        return np.where((first < 0) | (second < 0), np.int8(-1), np.maximum(first, second))

    @cached_property
    def _kinds(self) -> np.ndarray:
        changed = (self._verdicts + 1) + (self._signs.auc_change < 0)
        tied = self._signs.score_gap == 0
        still = np.where(tied, np.int8(KINDS.index("tied scores")), np.int8(KINDS.index("unchanged")))
        return np.where(self._verdicts != 0, changed, still)

    @cached_property
    def _table1(self) -> tuple[np.ndarray, np.ndarray]:
        """Where Table 1's rule applies, and the sign of its verdict."""
        added = along(5, [(sum(policy) == 0) - (sum(policy) == 2) for policy in self.axes.historic], np.int8)
        applies = (added != 0) & (self._signs.score_gap != 0) & (self.treat == "above")
        return applies, self._signs.auc_change * added * self._good

    @property
    def counts(self) -> dict[str, int]:
        """The number of cases of each kind."""
        kinds = self._rows(self._kinds)
        return {kind: int(np.count_nonzero(kinds == code)) for code, kind in enumerate(KINDS)}

    @property
    def prophecy_counts(self) -> dict[str, int]:
        """The harmful self-fulfilling cases, by what befalls the group that is predicted to fare worse."""
        prophecy = self._kinds == KINDS.index("harmful, self-fulfilling")
        worse_is_treated = (self._good < 0) == (self.treat == "above")
        return {
            "helpful_treatment_withdrawn": int(self._rows(prophecy & ~worse_is_treated).sum()),
            "harmful_treatment_given": int(self._rows(prophecy & worse_is_treated).sum()),
        }

    @property
    def table1_counts(self) -> dict[str, int]:
        """In how many cases Table 1's rule `applies`, and in how many of those it is `right`."""
        applies, says = self._table1
        right = applies & (says == self._verdicts)
        return {"applies": int(self._rows(applies).sum()), "right": int(self._rows(right).sum())}

    def case(self, row: int) -> CaseAnalysis:
        """The exact analysis of one row, with the threshold midway between the two scores.

        With tied scores nothing is deployed, which the case shows as an adherence of 0.

        Args:
            row: The row's place in `to_frame()`, counted from 0.

        Returns:
            What `analyse_case` gives for that row.
        """
        check_count("row", row, 0, self.n_cases - 1)
        place = row if self._kept is None else self._kept[row]
        cell = np.unravel_index(place, self.axes.shape)
        share, risk, feature, treatment, interaction, historic, good = (
            axis[index] for axis, index in zip(vars(self.axes).values(), cell, strict=True)
        )
        ratios = (1, feature, treatment, feature * treatment * interaction)
        risks = [risk * ratio / (1 - risk + risk * ratio) for ratio in ratios]
        scores = [low + rate * (high - low) for low, high, rate in zip(risks[:2], risks[2:], historic, strict=True)]
        return analyse_case(
            p_x=(1 - share, share),
            untreated=risks[:2],
            treated=risks[2:],
            historic=historic,
            threshold=sum(scores) / 2,
            good_outcome=good,
            treat=self.treat,
            adherence=int(scores[0] != scores[1]),
        )

    def to_dict(self) -> dict[str, Any]:
        """The counts and the axes, in JSON's types."""
        axes: dict[str, Any] = {name: list(map(as_text, getattr(self.axes, name))) for name in NUMERIC_AXES}
        axes["historic"] = [list(map(as_text, policy)) for policy in self.axes.historic]
        axes["good_outcome"] = list(self.axes.good_outcome)
        return {
            "format": 1,
            "n_cases": self.n_cases,
            "n_swept": self.n_swept,
            "treat": self.treat,
            "auc_above": None if self.auc_above is None else float(self.auc_above),
            "counts": self.counts,
            "prophecies": self.prophecy_counts,
            "table1": self.table1_counts,
            "axes": axes,
            "assumptions": self.assumptions,
        }

    def to_frame(self) -> pd.DataFrame:
        """One row per case. With tied scores, what would follow deployment is missing."""
        import pandas as pd

        signs = self._signs
        tied = signs.score_gap == 0
        second_is_treated = signs.score_gap > 0 if self.treat == "above" else signs.score_gap < 0

        def verdicts(sign: np.ndarray, missing: np.ndarray) -> pd.Categorical[str]:
            codes = self._rows(np.where(missing, np.int8(-1), sign + 1))
            return pd.Categorical.from_codes(codes, pd.Index(VERDICTS.values()))

        def flags(flag: np.ndarray) -> pd.arrays.BooleanArray:
            return pd.arrays.BooleanArray(self._rows(flag), self._rows(tied))

        numbers = {name: along(axis, getattr(self.axes, name)) for axis, name in enumerate(NUMERIC_AXES)}
        numbers |= {f"historic_{group}": along(5, [each[group] for each in self.axes.historic]) for group in (0, 1)}
        numbers["good_outcome"] = along(6, self.axes.good_outcome, np.int8)
        numbers |= {name: signs.values[name] for name in FIGURES}
        columns = {name: self._rows(values) for name, values in numbers.items()} | {
            "treated_group": pd.arrays.IntegerArray(self._rows(second_is_treated.view(np.int8)), self._rows(tied)),
            "harms_group_0": flags(signs.risk_changes[0] * self._good < 0),
            "harms_group_1": flags(signs.risk_changes[1] * self._good < 0),
            "self_fulfilling": flags(signs.auc_change >= 0),
            "verdict": verdicts(self._verdicts, tied),
            "on_average": verdicts(signs.outcome_change * self._good, tied),
            "table1": verdicts(self._table1[1], ~self._table1[0]),
            "kind": pd.Categorical.from_codes(self._rows(self._kinds), pd.Index(KINDS)),
        }
        return pd.DataFrame(columns, copy=False)


def sweep_grid(
    *,
    prevalence: Numbers = (0.2, 0.5, 0.8),
    baseline_risk: Numbers = (0.1, 0.3, 0.5, 0.7),
    feature_odds_ratio: Numbers = ODDS_RATIOS,
    treatment_odds_ratio: Numbers = ODDS_RATIOS,
    interaction_odds_ratio: Numbers = ODDS_RATIOS,
    historic: Policies = (0, 1),
    good_outcome: Numbers = (0, 1),
    treat: str = "above",
    auc_above: Number | None = None,
) -> CaseGrid:
    """Classify every combination of the values given, up to `MAX_GRID_CASES`, with ties decided exactly.

    The odds of Y = 1 are the baseline odds, times the feature's ratio in group 1, times the treatment's ratio under
    treatment, times the interaction's ratio under both. The model predicts the historic P(Y = 1), and the new
    policy treats one of the two groups.

    Args:
        prevalence: The share of people in group 1.
        baseline_risk: P(Y = 1) in group 0 without treatment.
        feature_odds_ratio: Group 1 against group 0, without treatment.
        treatment_odds_ratio: Treated against untreated, in group 0.
        interaction_odds_ratio: The treatment's odds ratio in group 1 over that in group 0.
        historic: Policies, each the share treated in both groups or a pair of shares: `[0, 1, 0.5, (1, 0)]`.
            "everyone" means 1, and "nobody" 0.
        good_outcome: The value of Y that people want.
        treat: "above" treats the group with the higher score, and "below" the other.
        auc_above: Keep only the cases whose AUC before deployment is above this, such as models good enough to deploy.

    Returns:
        The cases, with the count of each kind. Its `to_frame()` has a row for each.

    Example:
        >>> from scm.opm import sweep_grid
        >>> grid = sweep_grid(prevalence=0.5, historic="everyone", good_outcome=1)
        >>> grid.n_cases, grid.counts["harmful, self-fulfilling"]
        (1372, 392)
    """
    check_choice("treat", treat, ("above", "below"))
    bound = None if auc_above is None else probability("auc_above", auc_above)
    axes = read_axes(
        prevalence=prevalence,
        baseline_risk=baseline_risk,
        feature_odds_ratio=feature_odds_ratio,
        treatment_odds_ratio=treatment_odds_ratio,
        interaction_odds_ratio=interaction_odds_ratio,
        historic=historic,
        good_outcome=good_outcome,
    )
    return CaseGrid(axes, grid_signs(axes, treat, bound), treat, bound)
