"""Sweep a grid of two-group cases and classify each one."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from scm.errors import check_count
from scm.opm.exact.case import CaseAnalysis, analyse_case
from scm.opm.exact.grid_axes import GridAxes, Policies, read_axes
from scm.opm.exact.grid_signs import GridSigns, along, grid_signs
from scm.opm.exact.plots import change_plane
from scm.opm.exact.rational import Numbers, as_text
from scm.opm.exact.rules import VERDICTS
from scm.plotting import HARM, MAIN, MUTED, SAFE, SECOND
from scm.result import Result

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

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
POINTS_DRAWN = 20_000
ASSUMPTIONS = (
    "The model predicts the true historic risk, and the new policy treats only the group with the higher score.",
    "A case is harmful when either group's mean outcome gets worse, even if the other group gains more.",
    "With tied scores no threshold separates the groups, so nothing is deployed.",
    "Shares describe this grid, not how often each kind occurs in practice.",
)


@dataclass(frozen=True, repr=False, eq=False)
class CaseGrid(Result):
    """What `sweep_grid` returns. Rows run through the axes in order, the last one fastest."""

    axes: GridAxes
    _signs: GridSigns

    @property
    def n_cases(self) -> int:
        return math.prod(self.axes.shape)

    def _rows(self, values: np.ndarray) -> np.ndarray:
        # A copy, so that a caller's edits to a table never reach this result.
        return np.broadcast_to(values, self.axes.shape).flatten()

    @property
    def _good(self) -> np.ndarray:
        return along(6, [1 if good else -1 for good in self.axes.good_outcome], np.int8)

    @cached_property
    def _verdicts(self) -> np.ndarray:
        first, second = (change * self._good for change in self._signs.risk_changes)
        return np.where((first < 0) | (second < 0), np.int8(-1), np.maximum(first, second))

    @cached_property
    def _kinds(self) -> np.ndarray:
        changed = (self._verdicts + 1) + (self._signs.auc_change < 0)
        return np.where(self._verdicts != 0, changed, np.where(self._signs.score_gap == 0, np.int8(5), np.int8(4)))

    @cached_property
    def _table1(self) -> tuple[np.ndarray, np.ndarray]:
        """Where Table 1's rule applies, and the sign of its verdict."""
        added = along(5, [(policy == (0, 0)) - (policy == (1, 1)) for policy in self.axes.historic], np.int8)
        return (added != 0) & (self._signs.score_gap != 0), self._signs.auc_change * added * self._good

    @property
    def counts(self) -> dict[str, int]:
        """The number of cases of each kind."""
        return {kind: int(np.count_nonzero(self._kinds == code)) for code, kind in enumerate(KINDS)}

    @property
    def table1_counts(self) -> dict[str, int]:
        """In how many cases Table 1's rule `applies`, and in how many of those it is `right`."""
        applies, says = self._table1
        right = applies & (says == self._verdicts)
        return {"applies": int(self._rows(applies).sum()), "right": int(right.sum())}

    def case(self, row: int) -> CaseAnalysis:
        """The exact analysis of one row, with the threshold midway between the two scores.

        With tied scores nothing is deployed, which the case shows as an adherence of 0.
        """
        check_count("row", row, 0, self.n_cases - 1)
        cell = np.unravel_index(row, self.axes.shape)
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
            adherence=int(scores[0] != scores[1]),
        )

    def summary(self) -> str:
        counts, table1 = self.counts, self.table1_counts
        lines = [f"{counts[KINDS[0]]:,} of the grid's {self.n_cases:,} cases are harmful self-fulfilling prophecies."]
        lines += [f"  {kind:<28}{count:>10,}{count / self.n_cases:>8.1%}" for kind, count in counts.items()]
        right = f", and is right in {table1['right']:,}" if table1["applies"] else ""
        lines.append(f"  Table 1's rule applies to {table1['applies']:,} cases{right}.")
        policies = [f"({as_text(first)}, {as_text(second)})" for first, second in self.axes.historic]
        named = ", ".join(policies[:6]) + (f" and {len(policies) - 6:,} more" if len(policies) > 6 else "")
        lines.append(f"  Historic policies, as the shares treated in the two groups: {named}.")
        return "\n".join([*lines, "Assumes:", *(f"  {line}" for line in ASSUMPTIONS)])

    def to_dict(self) -> dict[str, Any]:
        """The counts and the axes, in JSON's types."""
        axes: dict[str, Any] = {name: list(map(as_text, getattr(self.axes, name))) for name in NUMERIC_AXES}
        axes["historic"] = [list(map(as_text, policy)) for policy in self.axes.historic]
        axes["good_outcome"] = list(self.axes.good_outcome)
        counts = {"n_cases": self.n_cases, "counts": self.counts, "table1": self.table1_counts}
        return {"format": 1, **counts, "axes": axes, "assumptions": list(ASSUMPTIONS)}

    def to_frame(self) -> pd.DataFrame:
        """One row a case. With tied scores, what would follow deployment is missing."""
        import pandas as pd

        signs, tied = self._signs, self._signs.score_gap == 0

        def verdicts(sign: np.ndarray, missing: np.ndarray) -> pd.Categorical:
            codes = self._rows(np.where(missing, np.int8(-1), sign + 1))
            return pd.Categorical.from_codes(codes, list(VERDICTS.values()))

        def flags(flag: np.ndarray) -> pd.arrays.BooleanArray:
            return pd.arrays.BooleanArray(self._rows(flag), self._rows(tied))

        numbers = {name: along(axis, getattr(self.axes, name)) for axis, name in enumerate(NUMERIC_AXES)}
        numbers |= {f"historic_{group}": along(5, [each[group] for each in self.axes.historic]) for group in (0, 1)}
        numbers["good_outcome"] = along(6, self.axes.good_outcome, np.int8)
        numbers |= {name: signs.values[name] for name in FIGURES}
        columns = {name: self._rows(values) for name, values in numbers.items()} | {
            "treated_group": pd.arrays.IntegerArray(self._rows((signs.score_gap > 0).view(np.int8)), self._rows(tied)),
            "harms_group_0": flags(signs.risk_changes[0] * self._good < 0),
            "harms_group_1": flags(signs.risk_changes[1] * self._good < 0),
            "self_fulfilling": flags(signs.auc_change >= 0),
            "verdict": verdicts(self._verdicts, tied),
            "on_average": verdicts(signs.outcome_change * self._good, tied),
            "table1": verdicts(self._table1[1], ~self._table1[0]),
            "kind": pd.Categorical.from_codes(self._rows(self._kinds), KINDS),
        }
        return pd.DataFrame(columns, copy=False)

    def plot(self, ax: Axes | None = None) -> Axes:
        """Change in AUC against change in outcome. A large grid is drawn as a fixed sample of its cases."""
        from matplotlib.lines import Line2D

        kinds = self._rows(self._kinds)
        deployed = np.flatnonzero(kinds != KINDS.index("tied scores"))
        rows = np.random.default_rng(0).choice(deployed, min(len(deployed), POINTS_DRAWN), replace=False)
        auc = self._rows(self._signs.values["auc_change"])[rows]
        benefit = self._rows(self._signs.values["outcome_change"] * self._good)[rows]
        ax = change_plane(ax, auc, benefit)
        colours = np.array([HARM, SECOND, MAIN, SAFE, MUTED])
        size, alpha = (30, 0.9) if len(rows) < 300 else (6, 0.5)
        ax.scatter(auc, benefit, s=size, c=colours[kinds[rows]], alpha=alpha, linewidths=0, rasterized=True, zorder=3)
        marks = [
            Line2D([], [], color=colour, marker="o", linestyle="", label=f"{kind}: {count:,}")
            for colour, (kind, count) in zip(colours, self.counts.items(), strict=False)
            if count
        ]
        if marks:
            ax.legend(
                handles=marks, frameon=False, ncols=3, loc="upper center", bbox_to_anchor=(0.5, -0.14), fontsize=8
            )
        drawn = f"A sample of {len(rows):,} from " if len(rows) < len(deployed) else ""
        ax.set_title(f"{drawn}{len(deployed):,} cases with two different scores")
        return ax


def sweep_grid(
    *,
    prevalence: Numbers = (0.2, 0.5, 0.8),
    baseline_risk: Numbers = (0.1, 0.3, 0.5, 0.7),
    feature_odds_ratio: Numbers = ODDS_RATIOS,
    treatment_odds_ratio: Numbers = ODDS_RATIOS,
    interaction_odds_ratio: Numbers = ODDS_RATIOS,
    historic: Policies = (0, 1),
    good_outcome: Numbers = (0, 1),
) -> CaseGrid:
    """Classify every combination of the values given, up to `MAX_GRID_CASES`, with ties decided exactly.

    The odds of Y = 1 are the baseline odds, times the feature's ratio in group 1, times the treatment's ratio under
    treatment, times the interaction's ratio under both. The model predicts the historic risk, and the new policy
    treats the group with the higher score.

    Args:
        prevalence: The share of people in group 1.
        baseline_risk: P(Y = 1) in group 0 without treatment.
        feature_odds_ratio: Group 1 against group 0, without treatment.
        treatment_odds_ratio: Treated against untreated, in group 0.
        interaction_odds_ratio: The treatment's odds ratio in group 1 over that in group 0.
        historic: Policies, each the share treated in both groups or a pair of shares: `[0, 1, 0.5, (1, 0)]`.
        good_outcome: The value of Y that people want.

    >>> grid = sweep_grid(feature_odds_ratio=0.5, treatment_odds_ratio=3, interaction_odds_ratio=1 / 3, historic=1)
    >>> grid.n_cases, grid.counts["unchanged"]
    (24, 24)
    """
    axes = read_axes(
        prevalence=prevalence,
        baseline_risk=baseline_risk,
        feature_odds_ratio=feature_odds_ratio,
        treatment_odds_ratio=treatment_odds_ratio,
        interaction_odds_ratio=interaction_odds_ratio,
        historic=historic,
        good_outcome=good_outcome,
    )
    return CaseGrid(axes, grid_signs(axes))
