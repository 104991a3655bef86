"""Compare records from before and after a model was deployed."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pandas as pd

from audits.inference import rates
from audits.inference.bands import shared_level
from audits.opm.accuracy import Population, Scores
from audits.opm.columns import check_roles, read_outcome, read_subgroups
from audits.opm.logs_result import LogsAudit, trend_of
from audits.tables import Table, as_table
from audits.tables.cells import YES_NO, positions
from scm.errors import InputError, check_share, did_you_mean
from scm.estimate import Estimate
from scm.opm.exact.rational import outcome_value
from scm.opm.metrics import score_bands
from scm.opm.policy import check_policy, treats

SCORE_GROUPS = 4
IS_AFTER = {"before": 0.0, "pre": 0.0, "after": 1.0, "post": 1.0, **YES_NO}


def audit_logs(
    table: Table | pd.DataFrame,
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
    level: float = 0.95,
) -> LogsAudit:
    """What changed when a model was deployed, from a table with a row a person. It cannot say what caused it.

    Args:
        period: The column that tells the two periods apart: before/after, pre/post, 0/1, no/yes or false/true.
        treatment: The column of the treatment given: 0/1, yes/no or true/false.
        outcome: The binary outcome's column. Rows without one are counted and reported.
        good_outcome: The value of the outcome that people want, 1 or 0.
        after: The label of the later period, where `period` has two labels of your own.
        score: The column of the model's scores, in both periods. It adds AUC, calibration and groups by score.
        threshold: With `treat`, the deployed policy. It adds adherence, and makes its two sides the groups.
        treat: "above" treats score > threshold, "below" treats score <= threshold.
        by: A column of subgroups.
        level: The level of the intervals.
    """
    table, good_outcome = as_table(table), outcome_value(good_outcome)
    check_share("The level of the intervals (--level)", level, "()")
    if threshold is not None or treat is not None:
        if score is None or threshold is None or treat is None:
            raise InputError("To describe the deployed policy, give all of --score, --threshold and --treat.")
        check_policy(treat, threshold, None)
    for role in (("--score", score), ("--by", by)):
        check_roles(table, [("--period", period), ("--treatment", treatment), ("--outcome", outcome), role])
    later = _read_period(table, period, after)
    results = read_outcome(table, outcome, {"rows from before": ~later, "rows from after": later})
    logs = _Logs(later, table.binary(treatment), results, level)
    everyone, groups, adherence = np.arange(len(table)), {}, None
    worlds: list[Population] = []
    if score is not None:
        scores = Scores(table.numbers(score))
        known = (~np.isnan(results) & rows for rows in (~later, later))
        worlds = [Population(scores, np.nan_to_num(results), rows / rows.sum(), level) for rows in known]
        groups = _score_groups(scores.values, threshold)
        if threshold is not None and treat is not None:
            follows = treats(scores.values, float(threshold), treat) == logs.treatment
            adherence = Estimate.of_mean(follows[later], level)
    lowest, highest = (logs.filled(side).change(everyone) for side in (0, 1))
    subgroups = read_subgroups(table, by)
    return LogsAudit(
        outcome_before=logs.rates(results, everyone)[0],
        outcome_after=logs.rates(results, everyone)[1],
        treated_before=logs.rates(logs.treatment, everyone)[0],
        treated_after=logs.rates(logs.treatment, everyone)[1],
        adjusted_change=logs.adjusted(scores.bands) if worlds else None,
        adherence=adherence,
        auc_before=worlds[0].auc if worlds else None,
        auc_after=worlds[1].auc if worlds else None,
        auc_change=worlds[1].auc_change(worlds[0]) if worlds else None,
        calibration_before=worlds[0].calibration() if worlds else None,
        calibration_after=worlds[1].calibration() if worlds else None,
        mix_shifted=bool(worlds) and logs.mix_shifted(scores.bands),
        groups=logs.compare(groups, good_outcome) if groups else None,
        subgroups=logs.compare(subgroups, good_outcome) if subgroups else None,
        n_before=int((~later).sum()),
        n_after=int(later.sum()),
        missing_before=int(np.isnan(results[~later]).sum()),
        missing_after=int(np.isnan(results[later]).sum()),
        worst_case=(lowest.low, highest.high),
        outcome=table.column(outcome),
        good_outcome=good_outcome,
        by=by,
        level=level,
        notes=tuple(table.notes),
    )


def _read_period(table: Table, name: str, after: object) -> np.ndarray:
    codes, labels = pd.factorize(table.labels(name))
    where = f"{table.source}, column {name!r}"
    if len(labels) != 2:
        raise InputError(
            f"{where}: two periods are needed, one before deployment and one after, but there "
            f"{'is 1' if len(labels) == 1 else f'are {len(labels):,}'}. The first is {labels[0]!r}."
        )
    if after is None:
        meanings = [IS_AFTER.get(label.casefold()) for label in labels]
        if set(meanings) != {0, 1}:
            raise InputError(f"{where}: say with --after which of {labels[0]!r} and {labels[1]!r} follows deployment.")
        return codes == meanings.index(1)
    place = positions([after], labels)[0]
    if place < 0:
        raise InputError(f"{where}: no row has {after!r}. {did_you_mean(after, labels)}")
    return codes == place


def _score_groups(score: np.ndarray, threshold: float | None) -> dict[str, np.ndarray]:
    if threshold is not None:
        sides = {f"<= {threshold:g}": score <= float(threshold), f"> {threshold:g}": score > float(threshold)}
        return {name: np.flatnonzero(rows) for name, rows in sides.items() if rows.any()}
    bands = score_bands(score, SCORE_GROUPS)
    members = [np.flatnonzero(bands == band) for band in range(bands.max() + 1)]
    for digits in (3, 6, 17):
        ends = [(f"{score[rows].min():.{digits}g}", f"{score[rows].max():.{digits}g}") for rows in members]
        groups = {" to ".join(dict.fromkeys(pair)): rows for pair, rows in zip(ends, members, strict=True)}
        if len(groups) == len(members):
            break
    return groups


@dataclass(frozen=True, eq=False)
class _Logs:
    later: np.ndarray
    treatment: np.ndarray
    outcome: np.ndarray
    level: float

    def rates(self, values: np.ndarray, rows: np.ndarray, level: float | None = None) -> tuple[Estimate, Estimate]:
        known = rows[~np.isnan(values[rows])]
        parts = values[known[~self.later[known]]], values[known[self.later[known]]]
        before, after = (rates.rate(part, np.ones(len(part)), level or self.level) for part in parts)
        return before, after

    def change(self, rows: np.ndarray, level: float | None = None) -> Estimate:
        before, after = self.rates(self.outcome, rows, level)
        return rates.difference(after, before)

    def filled(self, after: int) -> _Logs:
        """With missing outcomes set to `after` in the later period, and to the opposite in the earlier."""
        outcome = np.where(np.isnan(self.outcome), self.later == after, self.outcome)
        return _Logs(self.later, self.treatment, outcome, self.level)

    def adjusted(self, bands: np.ndarray) -> Estimate | None:
        """The change with the earlier rows weighted to the later mix of scores. None if a later band is new."""
        known = ~np.isnan(self.outcome)
        old, new = (np.bincount(bands, known & rows) for rows in (~self.later, self.later))
        if ((new > 0) & (old == 0)).any():
            return None
        outcome, weights = (
            np.nan_to_num(self.outcome),
            known * np.where(self.later, 1, (new / np.maximum(old, 1))[bands]),
        )
        before, after = (rates.rate(outcome, weights * rows, self.level) for rows in (~self.later, self.later))
        return rates.difference(after, before)

    def mix_shifted(self, bands: np.ndarray) -> bool:
        """Whether a chi-squared test finds that the periods differ in their scores."""
        from scipy.special import chdtrc

        counts = np.array([np.bincount(bands, rows) for rows in (~self.later, self.later)])
        expected = np.outer(counts.sum(axis=1), counts.sum(axis=0)) / len(bands)
        statistic = np.sum((counts - expected) ** 2 / expected)
        return bool(bands.max() and chdtrc(bands.max(), statistic) < 1 - self.level)

    def compare(self, members: dict[str, np.ndarray], good_outcome: int) -> pd.DataFrame:
        """Intervals hold one at a time. `trend` allows for the number of groups."""
        records, together = [], shared_level(self.level, len(members))
        for name, rows in members.items():
            treated, outcomes, change = (
                self.rates(self.treatment, rows),
                self.rates(self.outcome, rows),
                self.change(rows),
            )
            moved = rates.difference(treated[1], treated[0])
            records.append(
                {"group": name, "n_before": treated[0].n, "n_after": treated[1].n}
                | {"treated_before": treated[0].value, "treated_after": treated[1].value}
                | {"treated_change_low": moved.low, "treated_change_high": moved.high}
                | {"outcome_before": outcomes[0].value, "outcome_after": outcomes[1].value}
                | {"outcome_change": change.value, "low": change.low, "high": change.high}
                | {"trend": trend_of(self.change(rows, together), good_outcome)}
            )
        return pd.DataFrame(records)
