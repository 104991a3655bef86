"""Compare records from before and after a model was deployed."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from audits.inference.design import Design
from audits.inference.means import shared_level
from audits.opm.estimation.accuracy import Calibration, Population, Scores
from audits.opm.labels import labels_in
from audits.opm.logs.checks import check_clusters, check_fates, check_missing, check_people
from audits.opm.logs.periods import Periods
from audits.opm.logs.result import LogsAudit, trend_of
from audits.opm.words import without_articles
from audits.outcomes.columns import check_outcome, check_roles, read_clusters, read_subgroups
from audits.repeated import read_ids
from audits.tables import Table, TableLike, as_table
from audits.tables.naming import Names, naming_of
from scm.columns.cells import zero_or_one
from scm.errors import InputError, check_share
from scm.estimate import Estimate
from scm.opm.exact.rational import outcome_value
from scm.opm.metrics import score_bands
from scm.policy import TreatmentPolicy, check_treatment_rule, exceeds

SCORE_GROUPS = 4
MISSING_LEVEL = 0.99
"""The confidence at which the periods must differ in their share of missing outcomes."""
IS_AFTER = {"before": 0.0, "pre": 0.0, "after": 1.0, "post": 1.0}


def audit_logs(
    table: TableLike,
    *,
    period: str,
    treatment: str,
    outcome: str,
    good_outcome: int,
    after: object = None,
    score: str | None = None,
    threshold: float | None = None,
    treat: str | None = None,
    by: str | None = None,
    cluster: str | None = None,
    level: float = 0.95,
    name: Names | None = None,
    title: str | None = None,
) -> LogsAudit:
    """What changed when a model was deployed, from a table with one row per person. It cannot say why.

    Args:
        table: The records of both periods.
        period: The column that tells the two periods apart: before/after, pre/post, 0/1, no/yes or false/true.
        treatment: The column of the treatment given: 0/1, yes/no or true/false.
        outcome: The binary outcome's column. Rows without one are counted and reported.
        good_outcome: The value of the outcome that people want, 1 or 0.
        after: The label of the later period, where `period` has two labels of your own.
        score: The column of the model's scores, in both periods. It adds AUC, calibration and groups by score.
        threshold: With `treat`, the deployed policy. It adds adherence, and makes its two sides the groups.
        treat: "above" treats score > threshold, "below" treats score <= threshold.
        by: A column of subgroups.
        cluster: The column of clusters, such as wards. Rows that share one are not independent.
        level: The level of the intervals.
        name: What summaries and pages call each column, as in {"died": "death within 30 days"}.
        title: The heading of the summary and the page.

    Returns:
        The trend in outcomes, overall and in groups, with the checks. It gives no verdict on the model.

    Example:
        In these simulated logs, treatment was withdrawn from those with a poor outlook. Outcomes fell, and AUC rose.

        >>> from audits.opm import audit_logs
        >>> from scm.opm import OPMModel, simulate_logs
        >>> risks = {"p_x": [0.5, 0.5], "untreated": [0.8, 0.2], "treated": [0.8, 0.5]}
        >>> logs = simulate_logs(OPMModel(**risks, historic=1, threshold=0.6, good_outcome=1), 2_000)
        >>> columns = {"treatment": "treatment", "outcome": "outcome", "good_outcome": 1, "score": "score"}
        >>> audit = audit_logs(logs, **columns, period="period")
        >>> audit.trend, audit.auc_change.low > 0
        ('worse', True)
    """
    table = as_table(table)
    naming = naming_of(table, name=name, title=title)
    good_outcome = outcome_value(good_outcome)
    check_share("level", level, "()")
    policy = _deployed_policy(score, threshold, treat)
    for role in (("score", score), ("by", by), ("cluster", cluster)):
        check_roles(table, [("period", period), ("treatment", treatment), ("outcome", outcome), role])
    later = _read_period(table, period, after)
    results = table.binary(outcome, allow_missing=True)
    missing = np.isnan(results)
    with_outcome = {"rows from before": ~later & ~missing, "rows from after": later & ~missing}
    check_outcome(table, outcome, results, with_outcome)
    given = table.binary(treatment, arms=True)
    clusters = read_clusters(table, cluster, with_outcome)
    periods = Periods(later, Design.of(len(table), clusters))
    subgroups = read_subgroups(table, by)
    ids = read_ids(table, [name for name in (period, treatment, outcome, score) if name is not None])
    scores = None if score is None else Scores(table.numbers(score))

    change = periods.change(results, level)
    lowest = periods.change(np.where(missing, ~later, results), level)
    highest = periods.change(np.where(missing, later, results), level)
    worst_case = (lowest.low, highest.high)
    missing_change = periods.change(missing * 1.0, MISSING_LEVEL) if missing.any() else None
    of_score = _ScoreFigures() if scores is None else _score_figures(periods, scores, policy, given, results, level)

    people = check_people(ids, periods)
    groupings = ids if cluster is None or clusters is None else {cluster: clusters} | ids
    fates, change_per_person = check_fates(groupings, periods, results, level)
    row_checks = (fates, people, check_clusters(periods, results, level))
    lost = (float(missing[~later].mean()), float(missing[later].mean()))
    withheld = any(each.withholds for each in (*row_checks, check_missing(lost, missing_change, change, worst_case)))

    compare = partial(_compare, periods, given, results, good_outcome=good_outcome, level=level, withheld=withheld)
    return LogsAudit(
        outcome_before=periods.rate(results, level, after=False),
        outcome_after=periods.rate(results, level, after=True),
        treated_before=periods.rate(given, level, after=False),
        treated_after=periods.rate(given, level, after=True),
        **vars(of_score),
        groups=None if scores is None else compare(_score_groups(scores.values, policy)),
        subgroups=compare(subgroups) if subgroups else None,
        n_before=int((~later).sum()),
        n_after=int(later.sum()),
        missing_before=int((missing & ~later).sum()),
        missing_after=int((missing & later).sum()),
        worst_case=worst_case,
        outcome=table.column(outcome),
        good_outcome=good_outcome,
        by=by,
        level=level,
        notes=tuple(table.notes),
        policy=policy,
        cluster=cluster,
        n_clusters=None if clusters is None else periods.design.units,
        clustered_changes=None if clusters is None else (change, periods.change(given, level)),
        repeated_people=people.detail if people.state == "failed" else None,
        change_per_person=change_per_person,
        missing_change=missing_change,
        row_checks=row_checks,
        score=None if score is None else table.column(score),
        labels=labels_in(table, given == 1, treatment=treatment, outcome=outcome, by=by),
    )._named(without_articles(naming, table.column(treatment)))


def _deployed_policy(score: str | None, threshold: float | None, treat: str | None) -> TreatmentPolicy | None:
    if threshold is None and treat is None:
        return None
    if score is None or threshold is None or treat is None:
        raise InputError("To describe the deployed policy, give all of `score`, `threshold` and `treat`.")
    check_treatment_rule(treat, threshold, None)
    return TreatmentPolicy(float(threshold), treat)


def _read_period(table: Table, name: str, after: object) -> np.ndarray:
    codes, labels = table.codes(name, coded=True)
    where = f"{table.source}, column {name!r}"
    if len(labels) != 2:
        count = "is 1" if len(labels) == 1 else f"are {len(labels):,}"
        raise InputError(
            f"{where}: two periods are needed, one before deployment and one after, but there {count}. The first is "
            f"{labels[0]!r}."
        )
    if after is not None:
        return table.matches(name, after)
    value_labels = table.labels_of(name)
    says = value_labels.meaning if value_labels.said else zero_or_one  # A period's code does not say which came first.
    meanings = [IS_AFTER.get(label.casefold(), says(label)) for label in labels]
    if set(meanings) != {0, 1}:
        raise InputError(f"{where}: say with `after` which of {labels[0]!r} and {labels[1]!r} follows deployment.")
    return np.asarray(codes == meanings.index(1))


@dataclass(frozen=True)
class _ScoreFigures:
    """The fields of `LogsAudit` that need a score, apart from its groups."""

    adjusted_change: Estimate | None = None
    adherence: Estimate | None = None
    auc_before: Estimate | None = None
    auc_after: Estimate | None = None
    auc_change: Estimate | None = None
    calibration_before: Calibration | None = None
    calibration_after: Calibration | None = None
    mix_shifted: bool = False


def _score_figures(
    periods: Periods,
    scores: Scores,
    policy: TreatmentPolicy | None,
    given: np.ndarray,
    results: np.ndarray,
    level: float,
) -> _ScoreFigures:
    populations = []
    for rows in (~periods.later, periods.later):
        known = rows & ~np.isnan(results)
        populations.append(
            Population(scores, np.nan_to_num(results), known / known.sum(), level, design=periods.design)
        )
    before, after = populations
    adherence = None
    if policy is not None:
        follows = policy.decide(scores.values) == given
        adherence = Estimate.of_mean(follows[periods.later], level)
        if periods.design.clusters:
            adherence = periods.rate(follows * 1.0, level, after=True)
    return _ScoreFigures(
        adjusted_change=periods.adjusted_change(results, scores.values.astype(float), level),
        adherence=adherence,
        auc_before=before.auc,
        auc_after=after.auc,
        auc_change=after.auc_change(before),
        calibration_before=before.calibration(),
        calibration_after=after.calibration(),
        mix_shifted=periods.mix_shifted(scores.bands, level),
    )


def _score_groups(score: np.ndarray, policy: TreatmentPolicy | None) -> dict[str, np.ndarray]:
    """The two sides of the threshold, or else quarters, each named with as few digits as tell them apart."""
    if policy is not None:
        above = exceeds(score, policy.threshold)
        sides = {f"<= {policy.threshold:g}": ~above, f"> {policy.threshold:g}": above}
        return {name: rows for name, rows in sides.items() if rows.any()}
    bands = score_bands(score, SCORE_GROUPS)
    members = [bands == band for band in range(bands.max() + 1)]
    for digits in (3, 6, 17):
        ends = [(f"{score[rows].min():.{digits}g}", f"{score[rows].max():.{digits}g}") for rows in members]
        groups = {" to ".join(dict.fromkeys(pair)): rows for pair, rows in zip(ends, members, strict=True)}
        if len(groups) == len(members):
            break
    return groups


def _compare(
    periods: Periods,
    given: np.ndarray,
    results: np.ndarray,
    groups: dict[str, np.ndarray],
    *,
    good_outcome: int,
    level: float,
    withheld: bool,
) -> pd.DataFrame:
    """Intervals hold one at a time. `trend` allows for the number of groups, and is never better if `withheld`."""
    together = shared_level(level, len(groups))
    records = []
    for name, rows in groups.items():
        own = Periods(periods.later[rows], periods.design.rows(rows))
        treated = given[rows]
        outcomes = results[rows]
        treated_change = own.change(treated, level)
        change = own.change(outcomes, level)
        trend = trend_of(own.change(outcomes, together), good_outcome)
        record = {
            "group": name,
            "n_before": int((~own.later).sum()),
            "n_after": int(own.later.sum()),
            "treated_before": own.rate(treated, level, after=False).value,
            "treated_after": own.rate(treated, level, after=True).value,
            "treated_change_low": treated_change.low,
            "treated_change_high": treated_change.high,
            "outcome_before": own.rate(outcomes, level, after=False).value,
            "outcome_after": own.rate(outcomes, level, after=True).value,
            "outcome_change": change.value,
            "low": change.low,
            "high": change.high,
            "trend": "unclear" if withheld and trend == "better" else trend,
        }
        records.append(record)
    return pd.DataFrame(records)
