"""The paper's tables, a grid of cases and a search for counterexamples, as one result."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from scm.errors import InputError, check_count
from scm.opm.exact.grid import CaseGrid, sweep_grid
from scm.opm.exact.grid_axes import MAX_AXIS_VALUES, Policies
from scm.opm.exact.rational import Number, Numbers, listed
from scm.opm.exact.search import RuleSearch, find_counterexamples
from scm.opm.exact.tables import DerivedTable, derive_tables
from scm.result import Result

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, repr=False, eq=False)
class Enumeration(Result):
    """What `enumerate_cases` returns.

    Attributes:
        table1: The paper's Table 1, which reads harm from the change in AUC. It does not depend on the grid.
        table2: The paper's Table 2, which says when a model is self-fulfilling.
        grid: Every combination of the axes' values, classified.
        search: How Table 1 fares on random cases, inside and outside its assumptions.

    Example:
        >>> from scm.opm import enumerate_cases
        >>> whole = enumerate_cases(families="paper", search_cases=10)
        >>> whole.grid.table1_counts, whole.search.worst
        ({'applies': 14112, 'right': 14112}, None)
    """

    table1: DerivedTable
    table2: DerivedTable
    grid: CaseGrid
    search: RuleSearch

    def to_dict(self) -> dict[str, Any]:
        """The JSON of `opm enumerate`."""
        parts = {name: getattr(self, name).to_dict() for name in ("table1", "table2", "grid", "search")}
        return {"format": 1, **parts, "assumptions": self.grid.assumptions}

    def to_frame(self) -> pd.DataFrame:
        """The grid, one row per case."""
        return self.grid.to_frame()


def enumerate_cases(
    *,
    prevalence: Numbers | None = None,
    baseline_risk: Numbers | None = None,
    feature_odds_ratio: Numbers | None = None,
    treatment_odds_ratio: Numbers | None = None,
    interaction_odds_ratio: Numbers | None = None,
    historic: Policies | None = None,
    historic_by_group: Iterable[Numbers] = (),
    good_outcome: Numbers | None = None,
    treat: str = "above",
    auc_above: Number | None = None,
    families: str | Iterable[str] | None = None,
    search_cases: int = 500,
    seed: int = 0,
) -> Enumeration:
    """When is a model a harmful self-fulfilling prophecy? Runs `derive_tables`, `sweep_grid` and a search.

    Each axis takes one value or several. An axis that is None keeps the default of `sweep_grid`.

    Args:
        prevalence: The share of people in group 1.
        baseline_risk: P(Y = 1) in group 0 without treatment.
        feature_odds_ratio: Group 1 against group 0, without treatment.
        treatment_odds_ratio: Treated against untreated, in group 0.
        interaction_odds_ratio: The treatment's odds ratio in group 1 over that in group 0.
        historic: Policies, each "everyone", "nobody" or the share treated in both groups.
        historic_by_group: Further policies, each the shares treated in group 0 and in group 1. Given without
            `historic`, they replace its default.
        good_outcome: The value of Y that people want: 0, 1 or both.
        treat: "above" treats the group with the higher score, and "below" the other.
        auc_above: Keep only the grid's cases whose AUC before deployment is above this. None keeps all.
        families: The built-in families in which to seek counterexamples to Table 1. None means all of them.
        search_cases: The number of random cases from each family.
        seed: Fixes those cases. The tables and the grid are not random.

    Returns:
        The two tables, the grid and the search.

    Example:
        >>> from scm.opm import enumerate_cases
        >>> whole = enumerate_cases(search_cases=5)
        >>> whole.grid.n_cases, whole.grid.counts["harmful, self-fulfilling"]
        (16464, 2688)
    """
    check_count("search_cases", search_cases)
    policies = [] if historic is None else listed("historic", historic, MAX_AXIS_VALUES)
    for pair in historic_by_group:
        shares = listed("historic_by_group", pair, MAX_AXIS_VALUES)
        if len(shares) != 2:
            raise InputError(f"`historic_by_group` takes the shares treated in two groups, but got {len(shares)}.")
        policies.append(shares)
    given: dict[str, Any] = {
        "prevalence": prevalence,
        "baseline_risk": baseline_risk,
        "feature_odds_ratio": feature_odds_ratio,
        "treatment_odds_ratio": treatment_odds_ratio,
        "interaction_odds_ratio": interaction_odds_ratio,
        "historic": policies or None,
        "good_outcome": good_outcome,
    }
    axes = {name: values for name, values in given.items() if values is not None}
    grid = sweep_grid(**axes, treat=treat, auc_above=auc_above)
    search = find_counterexamples(families=families, n_cases=search_cases, seed=seed)
    return Enumeration(*derive_tables(), grid, search)
