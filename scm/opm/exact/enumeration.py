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
    """What `enumerate_cases` returns."""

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

    The axes, `treat` and `auc_above` are those of `sweep_grid`, whose default an axis keeps if it is not given.
    `historic_by_group` adds pairs of shares to `historic`. `find_counterexamples` draws `search_cases` cases from each
    of the `families`.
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
