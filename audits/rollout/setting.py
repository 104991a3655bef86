"""The arguments of an audit of a rollout, checked against one another."""

from __future__ import annotations

import math
from dataclasses import dataclass
from numbers import Real

from audits.outcomes.columns import check_roles
from audits.tables import Table
from scm.errors import InputError, check_count, check_share


@dataclass(frozen=True, kw_only=True)
class Setting:
    """As `audit_rollout` takes them. `good_outcome` is 1 if more is wanted, also of an outcome that `is_number`."""

    deployed: str
    outcome: str
    good_outcome: int
    is_number: bool
    randomised: bool
    cluster: str | None
    period: str | None
    season: int | None
    strata: tuple[str, ...]
    weight: str | None
    covariates: tuple[str, ...]
    categorical: tuple[str, ...]
    by: str | None
    decision: str | None
    advice: str | None
    cost: float | None
    ignore: tuple[str, ...] = ()
    level: float

    def __post_init__(self) -> None:
        check_share("level", self.level, "()")
        self._check_design()
        self._check_decision()

    @property
    def design(self) -> str:
        """Parallel, staggered or series."""
        if self.period is None:
            return "parallel"
        return "series" if self.cluster is None else "staggered"

    def columns_in(self, table: Table) -> set[str]:
        """The columns of the design and the outcome, and those to ignore. One column in two roles is refused."""
        roles = [(name, getattr(self, name)) for name in ("deployed", "outcome", "decision", "cluster", "period")]
        roles.append(("weight", self.weight))
        strata = [("strata", name) for name in self.strata]
        check_roles(table, [*roles, ("advice", self.advice)])
        check_roles(table, [*roles, *strata, *(("covariates", name) for name in self.covariates)])
        check_roles(table, [*roles[:3], ("by", self.by)])
        names = [*(name for _, name in roles), *self.strata, self.advice, *self.ignore]
        return {table.column(name) for name in names if name is not None}

    def _check_design(self) -> None:
        if self.season is not None:
            check_count("season", self.season, low=2)
            if self.period is None:
                raise InputError("`season` counts the periods in a cycle, so it needs `period`.")
        if self.strata and self.period is not None:
            raise InputError("`strata` are for parallel arms. Leave out `period`, or name them as `covariates`.")
        if self.randomised and self.design == "series":
            raise InputError(
                "One series has no arms to randomise, so `randomised` does not apply to it. Name the sites with "
                "`cluster`. If chance gave the model to each person, pass the periods as `strata` in place of `period`."
            )

    def _check_decision(self) -> None:
        cost: object = self.cost
        if self.decision is None and (self.advice is not None or cost is not None):
            raise InputError("`advice` and `cost` are about people who may overrule a model, so they need `decision`.")
        if self.decision is not None and self.is_number:
            raise InputError("With `decision`, a person fares well or badly. Give `good_outcome`, not `higher_is`.")
        if self.advice is not None and self.design == "series":
            raise InputError(
                "To bound the model alone, `advice` needs people with it and without it at the same time, which one "
                "series does not have. Leave it out, or name the sites with `cluster`."
            )
        if cost is not None and (
            isinstance(cost, bool) or not isinstance(cost, Real) or not 0 < float(cost) < math.inf
        ):
            raise InputError(f"`cost` must be a positive number, not {cost!r}.")
