"""Judge a model that was switched on for some."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from numbers import Real

import numpy as np

from audits.checks import Check
from audits.outcomes.columns import check_outcome, check_roles, read_subgroups, wanted_direction
from audits.rollout import checks
from audits.rollout.comparison import Comparison
from audits.rollout.effects import Effect, subgroup_table
from audits.rollout.outcomes import Outcomes, are_binary, read_outcomes
from audits.rollout.overruling import Errors, ModelAlone, best_by_cost
from audits.rollout.raw import raw_data
from audits.rollout.reading import read_study, with_covariates
from audits.rollout.result import RolloutAudit, Setting, Sizes
from audits.rollout.study import RolloutStudy
from audits.tables import Table, TableLike, as_table
from scm.errors import InputError, check_count, check_share, quoted
from scm.report.numbers import counted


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
    weight: str | None = None,
    covariates: Sequence[str] = (),
    categorical: Sequence[str] = (),
    by: str | None = None,
    decision: str | None = None,
    advice: str | None = None,
    cost: float | None = None,
    level: float = 0.95,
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
        weight: The column that counts the people in a row, whose outcome is their mean.
        covariates: Columns to adjust for, which the model cannot have affected.
        categorical: Covariates whose numbers are only codes.
        by: A column of subgroups.
        decision: The column that is 1 where a person stepped in, which hides what would otherwise have happened.
        advice: With `decision`, the column that is 1 where the model advises stepping in, shown or not.
        cost: With `decision`, how many needless interventions are as bad as one missed case. It decides the verdict.
        level: The level of the intervals.
    """
    table = as_table(table)
    covariates, categorical = ([each] if isinstance(each, str) else list(each) for each in (covariates, categorical))
    good = wanted_direction(good_outcome, higher_is)
    check_share("level", level, "()")
    _check_design(randomised, cluster, period, season)
    _check_decision(decision, advice, cost, is_number=higher_is is not None, is_series=bool(period and not cluster))
    roles = [("deployed", deployed), ("outcome", outcome), ("cluster", cluster), ("period", period)]
    roles += [("weight", weight), ("decision", decision)]
    check_roles(table, [*roles, ("advice", advice)])
    check_roles(table, [*roles, *(("covariates", name) for name in covariates)])
    check_roles(table, [*roles[:2], ("decision", decision), ("by", by)])
    used = {table.column(name) for _, name in [*roles, ("advice", advice)] if name is not None}

    everyone, usable = read_study(
        table, deployed=deployed, cluster=cluster, period=period, weight=weight, season=season
    )
    if not usable.all():
        table, everyone = table.rows(usable), everyone.rows(usable)
    outcomes = read_outcomes(
        table,
        everyone,
        outcome,
        good=good,
        is_number=higher_is is not None,
        are_means=weight is not None,
        decision=decision,
        advice=advice,
        cost=cost,
    )
    is_observed = everyone.design == "parallel" and not randomised
    everyone, flexible = with_covariates(everyone, table, covariates, categorical, flexible=is_observed)
    if weight is not None and everyone.design == "parallel" and cluster is None:
        everyone = _with_counts(everyone, table, weight, outcomes)
    comparison = Comparison(everyone.rows(outcomes.kept))
    check_outcome(table, outcome, outcomes.values, {})
    _note_left_out(table, comparison)

    shown = outcomes.shown
    changes = {key: tracked.change(comparison, level) for key, tracked in shown.items()}
    alone: list[ModelAlone] = []
    costs = None
    if outcomes.fates is not None:
        both = ("missed", "needless")
        errors = Errors.of(comparison, [shown[key].values for key in both], [changes[key] for key in both])
        if outcomes.advice is not None:
            alone = [
                ModelAlone.of(comparison, outcomes.fates, outcomes.advice, level, aided=arm) for arm in (False, True)
            ]
        costs = best_by_cost(errors, alone)
        if cost is not None:
            value, low, high = errors.loss(np.array(cost)).tolist()
            changes["loss"] = replace(changes["loss"], value=value, low=low, high=high)
        if (recorded := outcomes.recorded) is not None:
            known = ~np.isnan(recorded.values)
            changes["outcome_change"] = recorded.rows(known).change(Comparison(everyone.rows(known)), level)
    effects = [Effect.of(comparison, shown[key], changes[key], randomised=randomised) for key in outcomes.deciding]

    found = list(_design_checks(table, used, everyone, comparison, outcomes, effects, randomised=randomised))
    found.append(checks.check_missing(everyone, outcomes.missing, effects, outcomes.extremes()))
    if outcomes.advice is not None:
        found.append(checks.check_advice(comparison, outcomes.advice, alone[0]))
    subgroups = None
    if by is not None:
        groups = {name: rows[outcomes.kept] for name, rows in read_subgroups(table, by).items()}
        subgroups = subgroup_table(comparison, groups, shown, [shown[key] for key in outcomes.deciding], level)
        if any(check.withholds for check in found):
            subgroups["verdict"] = subgroups["verdict"].replace("beneficial", "inconclusive")

    return RolloutAudit(
        design=everyone.design,
        outcome_change=changes.get("outcome_change"),
        missed=changes.get("missed"),
        needless=changes.get("needless"),
        advice_alone=alone[0].bounds if alone else None,
        costs=costs,
        effects=tuple(effects),
        subgroups=subgroups,
        raw=raw_data(comparison, next(iter(shown.values())), level),
        setting=Setting(
            outcome=table.column(outcome),
            good_outcome=good,
            randomised=bool(randomised),
            cluster=cluster,
            period=period,
            unit="" if everyone.periods is None else everyone.periods.unit,
            weight=weight,
            season=everyone.season,
            covariates=tuple(covariates),
            flexible=flexible,
            by=by,
            decision=decision,
            cost=None if cost is None else float(cost),
            level=level,
        ),
        sizes=_sizes(comparison, float(everyone.weights @ outcomes.missing)),
        found_checks=tuple(found),
        notes=tuple(table.notes),
    )


def _check_design(randomised: bool, cluster: str | None, period: str | None, season: int | None) -> None:
    if season is not None:
        check_count("season", season, low=2)
        if period is None:
            raise InputError("`season` counts the periods in a cycle, so it needs `period`.")
    if randomised and period is not None and cluster is None:
        raise InputError(
            "One series has no arms to randomise, so `randomised` does not apply to it. Name the sites with `cluster`, "
            "or leave out `period` if chance gave the model to each person."
        )


def _check_decision(
    decision: str | None, advice: str | None, cost: float | None, *, is_number: bool, is_series: bool
) -> None:
    if decision is None and (advice is not None or cost is not None):
        raise InputError("`advice` and `cost` are about people who may overrule the model, so they need `decision`.")
    if decision is not None and is_number:
        raise InputError("With `decision`, a person fares either well or badly. Give `good_outcome`, not `higher_is`.")
    if advice is not None and is_series:
        raise InputError(
            "To bound the model alone, `advice` needs people with it and without it at the same time, which one series "
            "does not have. Leave it out, or name the sites with `cluster`."
        )
    if cost is not None and (isinstance(cost, bool) or not isinstance(cost, Real) or not 0 < cost < math.inf):
        raise InputError(f"`cost` must be a positive number, not {cost!r}.")


def _with_counts(study: RolloutStudy, table: Table, weight: str, outcomes: Outcomes) -> RolloutStudy:
    """Rows of one binary outcome show each of their people. Other means hide how their people differ."""
    if are_binary(outcomes.values) and not (study.weights % 1).any():
        table.note(f"column {weight!r}: each row's people are taken as independent, since no `cluster` is named.")
        return replace(study, counts=True)
    table.note(f"column {weight!r}: chance is measured by how the rows' means differ, as if each row were a cluster.")
    return study


def _note_left_out(table: Table, comparison: Comparison) -> None:
    study = comparison.study
    if study.periods is None or study.names is None:
        return
    left_out = (comparison.cells.weights > 0) & comparison.cells.deployed & ~comparison.fit.judged
    has_comparison = comparison.fit.weights > 0
    periods = left_out.any(axis=0) & ~has_comparison.any(axis=0)
    clusters = left_out.any(axis=1) & ~has_comparison.any(axis=1)
    if periods.any():
        labels = quoted(study.periods.labels[periods], 4)
        table.note(f"left out {counted(int(periods.sum()), 'period')} in which everyone has the model: {labels}.")
    if clusters.any():
        names = quoted(study.names[clusters], 4)
        table.note(f"left out {counted(int(clusters.sum()), 'cluster')} with no outcome before the start: {names}.")
    if (left_out & ~periods & ~clusters[:, None]).any():
        table.note("left out rows with the model whose cluster and period no rows without it link.")


def _design_checks(
    table: Table,
    used: set[str],
    everyone: RolloutStudy,
    comparison: Comparison,
    outcomes: Outcomes,
    effects: Sequence[Effect],
    *,
    randomised: bool,
) -> Iterator[Check]:
    design = everyone.design
    if design == "parallel":
        yield checks.check_people(table, used, everyone)
        yield checks.check_unit(table, used, everyone)
        yield checks.check_comparable(comparison.study, randomised=randomised)
    else:
        yield checks.check_before(effects, design, randomised=randomised)
        yield checks.check_drift(effects, randomised=randomised)
    if design == "series":
        yield checks.check_seasons(comparison, [outcomes.shown[key] for key in outcomes.deciding])
    yield checks.check_balance(comparison.study, randomised=randomised)


def _sizes(comparison: Comparison, missing: float) -> Sizes:
    study = comparison.study
    weights = comparison.cells.weights
    judged = comparison.fit.judged
    return Sizes(
        n=float(weights.sum()),
        n_judged=float(weights[judged].sum()),
        n_left_out=float(weights[comparison.cells.deployed & ~judged].sum()),
        n_missing=missing,
        n_clusters=None if study.clusters is None else int(weights.any(axis=1).sum()),
        n_deployed_clusters=None if study.clusters is None else int(judged.any(axis=1).sum()),
        n_periods=None if study.periods is None else int(weights.any(axis=0).sum()),
    )
