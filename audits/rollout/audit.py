"""Judge a model that was switched on for some."""

from __future__ import annotations

from collections.abc import Sequence

from audits.outcomes.columns import check_outcome, column_names, read_subgroups, wanted_direction
from audits.outcomes.labels import FileLabels
from audits.rollout.checks.listed import checks_of
from audits.rollout.effects import Effect
from audits.rollout.overruling import Errors, ModelAlone, best_by_cost
from audits.rollout.raw import raw_data
from audits.rollout.reading import note_unjudged, read_rollout
from audits.rollout.result import RolloutAudit, Shape
from audits.rollout.setting import Setting
from audits.rollout.subgroups import subgroup_table
from audits.tables import Names, TableLike, as_table, naming_of


def audit_rollout(
    table: TableLike,
    *,
    deployed: str,
    outcome: str,
    good_outcome: int | None = None,
    higher_is: str | None = None,
    randomised: bool = False,
    cluster: str | None = None,
    period: str | None = None,
    season: int | None = None,
    strata: Sequence[str] = (),
    weight: str | None = None,
    covariates: Sequence[str] = (),
    categorical: Sequence[str] = (),
    by: str | None = None,
    decision: str | None = None,
    advice: str | None = None,
    cost: float | None = None,
    ignore: Sequence[str] = (),
    level: float = 0.95,
    name: Names | None = None,
    title: str | None = None,
) -> RolloutAudit:
    """What a deployed model did to outcomes, from rows with it and rows without it.

    The design is parallel arms without `period`, a staggered rollout with `period` and `cluster`, and one series with
    `period` alone.

    Args:
        table: A row for each person, or for each group of people.
        deployed: The column that is 1 where the model was in use.
        outcome: The outcome's column. Rows without one are counted and reported.
        good_outcome: For a binary outcome or a rate, the value that people want, 1 or 0.
        higher_is: For a number, in place of `good_outcome`: "better" or "worse".
        randomised: Whether chance decided who got the model, or when.
        cluster: The column of clusters, such as wards. Rows that share one are not independent.
        period: The column of periods, as numbers or dates.
        season: For one series, the number of periods in a cycle, such as 12 for months.
        strata: For parallel arms, columns within which to compare, such as sites or months with different chances.
        weight: The column that counts the people in a row, whose outcome is their mean.
        covariates: Columns to adjust for, which the model cannot have affected.
        categorical: Covariates whose numbers are only codes.
        by: A column of subgroups.
        decision: The column that is 1 where a person stepped in, which hides what would otherwise have happened.
        advice: With `decision`, the column that is 1 where the model advises stepping in, shown or not.
        cost: With `decision`, how many needless interventions are as bad as one missed case. It decides the verdict.
        ignore: Columns that the model can affect, which the checks of how it was assigned should not look at.
        level: The level of the intervals.
        name: What to call each column in the summary and the page. The words for `period` are its unit, such as
            "months", and those for `cluster` say what one cluster is, such as "hospital".
        title: The heading of the summary and the page.

    Returns:
        The change in the outcome or in both errors, with its verdict, its course over time and the checks.

    Example:
        In this made-up trial, 20% die without the model and 30% with it.

        >>> from audits.rollout import audit_rollout
        >>> counts = {"shown": [0, 0, 1, 1], "died": [0, 1, 0, 1], "people": [800, 200, 700, 300]}
        >>> roles = {"deployed": "shown", "outcome": "died", "good_outcome": 0, "weight": "people"}
        >>> audit = audit_rollout(counts, **roles, randomised=True)
        >>> audit.verdict, round(audit.outcome_change.value, 3)
        ('harmful', 0.1)
    """
    setting = Setting(
        deployed=deployed,
        outcome=outcome,
        good_outcome=wanted_direction(good_outcome, higher_is),
        is_number=higher_is is not None,
        randomised=bool(randomised),
        cluster=cluster,
        period=period,
        season=season,
        strata=column_names(strata),
        weight=weight,
        covariates=column_names(covariates),
        categorical=column_names(categorical),
        by=by,
        decision=decision,
        advice=advice,
        cost=cost,
        ignore=column_names(ignore),
        level=level,
    )
    table = as_table(table)
    naming = naming_of(table, name=name, title=title)
    used = setting.columns_in(table)
    table, outcomes = read_rollout(table, setting)
    comparison = outcomes.compare()
    check_outcome(table, outcome, outcomes.values, {})
    note_unjudged(table, comparison)

    shown = outcomes.shown
    changes = {key: tracked.change(comparison, level) for key, tracked in shown.items()}
    effects = [Effect.of(comparison, shown[key], changes[key], randomised=randomised) for key in outcomes.deciding]
    alone: list[ModelAlone] = []
    costs = None
    if outcomes.fates is not None:
        if outcomes.advice is not None:
            advised = outcomes.advice[outcomes.kept]
            alone = [ModelAlone.of(comparison, outcomes.fates, advised, level, aided=arm) for arm in (False, True)]
        costs = best_by_cost(
            Errors.of_rates(comparison, shown["missed"].values, shown["needless"].values, level), alone
        )
        if (recorded := outcomes.recorded) is not None:
            changes["outcome_change"] = recorded.shown["outcome_change"].change(recorded.compare(), level)

    checks = tuple(checks_of(table, used, outcomes, comparison, effects, alone, randomised=randomised))
    subgroups = None
    if by is not None:
        subgroups = subgroup_table(outcomes, read_subgroups(table, by), level)
        if any(check.withholds for check in checks):
            subgroups["verdict"] = subgroups["verdict"].replace("beneficial", "inconclusive")
    audit = RolloutAudit(
        design=setting.design,
        outcome_change=changes.get("outcome_change"),
        missed=changes.get("missed"),
        needless=changes.get("needless"),
        advice_alone=alone[0].bounds if alone else None,
        costs=costs,
        effects=tuple(effects),
        subgroups=subgroups,
        raw=raw_data(comparison, next(iter(shown.values())), level),
        setting=setting,
        shape=Shape.of(comparison, missing=float(outcomes.study.weights @ outcomes.missing)),
        found_checks=checks,
        notes=tuple(table.notes),
        labels=FileLabels.of(table, arm=deployed, event=None if setting.is_number else outcome, by=by),
    )
    return audit._named(naming)
