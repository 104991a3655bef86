"""A table's columns, read and checked, with the rows in the order of their scores."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from audits.cutoff.covariates import Term, encode
from audits.cutoff.sample import Sample
from audits.cutoff.ties import merged, run_starts
from audits.inference.design import Design
from audits.outcomes.columns import check_outcome, read_baseline, read_clusters
from audits.tables import Table
from scm.errors import InputError
from scm.policy import TreatmentPolicy
from scm.report.numbers import counted, in_points, significant

FEWEST_SCORES = 3
FEWEST_ROWS = 10


@dataclass(frozen=True, eq=False)
class CutoffStudy:
    """Everyone with a score, sorted by `position`: the distance from the threshold, positive on the treated side.

    The first `split` rows are on the untreated side, and `order` has each row's place in the table. `outcome` is NaN
    where it or the treatment is missing. `terms` holds the covariates. `n_unsure` people were put at the threshold,
    though rounding error had their scores above it.
    """

    policy: TreatmentPolicy
    order: np.ndarray
    position: np.ndarray
    split: int
    outcome: np.ndarray
    treatment: np.ndarray | None
    terms: dict[Term, np.ndarray]
    design: Design
    n_unsure: int

    @property
    def sign(self) -> int:
        """1 if positions rise with the score, and otherwise -1."""
        return 1 if self.policy.treat == "above" else -1

    @cached_property
    def missing(self) -> np.ndarray:
        return np.asarray(np.isnan(self.outcome))

    @property
    def n_no_treatment(self) -> int:
        return 0 if self.treatment is None else int(np.isnan(self.treatment).sum())

    @cached_property
    def sample(self) -> Sample:
        """The people with an outcome. Its columns are the outcome, any treatment, and the terms."""
        columns = [self.outcome, *([] if self.treatment is None else [self.treatment]), *self.terms.values()]
        known = ~self.missing
        values = np.array([column[known] for column in columns]).T
        sample = Sample.of(self.position[known], int(known[: self.split].sum()), values, self.design.rows(known))
        if self.treatment is not None and np.array_equal(values[:, 1], np.arange(len(values)) >= sample.split):
            sample.is_rate[1] = False  # A rule that was always followed is no rate with few events: it has no noise.
        return sample

    def score_at(self, position: float) -> float:
        return self.policy.threshold + self.sign * position


def side_words(policy: TreatmentPolicy, *, treated: bool) -> str:
    """Which scores one side has, such as "at most 7"."""
    is_above = treated == (policy.treat == "above")
    return f"{'above' if is_above else 'at most'} {score_text(policy.threshold)}"


def score_text(value: float, digits: int = 12) -> str:
    """A score, or a distance between scores, to so many digits and with no exponent."""
    return significant(value, digits)


def jump_text(jump: float, *, is_rate: bool) -> str:
    """A jump with its sign: in points for a rate, and otherwise to three digits."""
    return f"{in_points(jump, '+.1f')} points" if is_rate else f"{'+' if jump > 0 else ''}{score_text(jump, 3)}"


def read_study(
    table: Table,
    policy: TreatmentPolicy,
    *,
    score: str,
    outcome: str,
    numeric: bool,
    treatment: str | None,
    cluster: str | None,
    covariates: Sequence[str],
    categorical: Sequence[str],
) -> CutoffStudy:
    """The study in a table whose rows all have a score. Each side must have enough for a line."""
    scores = table.numbers(score)
    order, position, n_unsure = _positions(table, score, scores, policy)
    is_treated = np.empty(len(order), bool)
    is_treated[order] = position > 0 if policy.treat == "above" else position >= 0
    sides = {False: ~is_treated, True: is_treated}
    for treated, rows in sides.items():
        if not rows.any():
            raise InputError(
                f"{table.source}, column {score!r}: nobody has a score {side_words(policy, treated=treated)}, so there "
                f"is nobody on the {'treated' if treated else 'untreated'} side of the threshold. The scores run from "
                f"{scores.min():g} to {scores.max():g}. Check `threshold` and any filter on the rows."
            )
    if numeric:
        results = table.numbers(outcome, allow_missing=True).astype(float)
    else:
        results = table.binary(outcome, allow_missing=True, advice="For a number, pass `higher_is`.")
    named = {f"people with a score {side_words(policy, treated=treated)}": rows for treated, rows in sides.items()}
    check_outcome(table, outcome, results, named)
    treatments = None
    if treatment is not None:
        treatments = table.binary(treatment, arms=True, allow_missing=True).astype(float)
        results = np.where(np.isnan(treatments), np.nan, results)
        for who, rows in named.items():
            if np.isnan(treatments[rows]).all():
                raise InputError(f"{table.source}, column {treatment!r}: the treatment is missing for all the {who}.")
    with_outcome = {who: rows & ~np.isnan(results) for who, rows in named.items()}
    for who, rows in with_outcome.items():
        _check_enough(f"{table.source}, column {score!r}", who, position[rows[order]])
    clusters = read_clusters(table, cluster, with_outcome)
    terms = encode(table, read_baseline(table, covariates, categorical, cycles=False))
    return CutoffStudy(
        policy=policy,
        order=order,
        position=position,
        split=int(sides[False].sum()),
        outcome=results[order],
        treatment=None if treatments is None else treatments[order],
        terms={term: values[order] for term, values in terms.items()},
        design=Design(len(order), () if clusters is None else (clusters[order],)),
        n_unsure=n_unsure,
    )


def _positions(
    table: Table, score: str, scores: np.ndarray, policy: TreatmentPolicy
) -> tuple[np.ndarray, np.ndarray, int]:
    """The order of the rows, their positions without rounding error, and how many it had above the threshold."""
    sign = 1 if policy.treat == "above" else -1
    exact = sign * (scores.astype(float) - float(scores.dtype.type(policy.threshold)))
    order = np.argsort(exact)
    exact = exact[order]
    position = merged(exact)
    if moved := int(np.count_nonzero(position != exact)):
        table.note(
            f"column {score!r}: scores that differ only by rounding error, from each other or from the threshold, "
            f"count as the same ({counted(moved, 'row')})."
        )
    return order, position, int(np.count_nonzero(sign * exact[position == 0] > 0))


def _check_enough(where: str, who: str, position: np.ndarray) -> None:
    if len(position) < FEWEST_ROWS:
        raise InputError(
            f"{where}: of the {who}, only {len(position)} can be used, and each side of the threshold needs at least "
            f"{FEWEST_ROWS} with an outcome. Check `threshold` and any filter on the rows."
        )
    scores = len(run_starts(position))
    if scores < FEWEST_SCORES:
        raise InputError(
            f"{where}: the {who} have only {counted(scores, 'different score')}, so a jump at the threshold cannot be "
            f"told from the trend in the score. Each side needs at least {FEWEST_SCORES}. Use a finer score, if it was "
            "rounded or banded."
        )
