"""The audit of a threshold at which a score already decides who is treated."""

from __future__ import annotations

import math
from collections.abc import Sequence
from numbers import Real

import numpy as np
import pandas as pd

from audits.cutoff.bandwidth import choose_window, rule_of_thumb
from audits.cutoff.binned import bins_of, lines_of
from audits.cutoff.bunching import find_bunching
from audits.cutoff.checks import (
    check_bunching,
    check_covariates,
    check_first_stage,
    check_missing,
    check_people,
    check_scores,
    check_stability,
)
from audits.cutoff.covariates import adjusted
from audits.cutoff.estimator import Comparison
from audits.cutoff.heaps import check_heaps
from audits.cutoff.result import CutoffAudit
from audits.cutoff.sides import check_sides, refuse_misplaced_threshold
from audits.cutoff.study import FEWEST_ROWS, CutoffStudy, read_study
from audits.inference.rates import clipped
from audits.outcomes.columns import check_roles, column_names, wanted_direction
from audits.outcomes.labels import FileLabels
from audits.repeated import check_one_row_each, read_ids
from audits.tables import Names, TableLike, as_table, naming_of
from scm.errors import InputError, check_count, check_share
from scm.estimate import Estimate
from scm.policy import TreatmentPolicy

OTHER_BANDWIDTHS = (0.5, 2.0)


def audit_cutoff(
    table: TableLike,
    *,
    score: str,
    threshold: float,
    treat: str,
    outcome: str,
    good_outcome: int | None = None,
    higher_is: str | None = None,
    treatment: str | None = None,
    cluster: str | None = None,
    covariates: Sequence[str] | None = None,
    categorical: Sequence[str] | None = None,
    bandwidth: float | None = None,
    level: float = 0.95,
    seed: int = 0,
    name: Names | None = None,
    title: str | None = None,
) -> CutoffAudit:
    """What a threshold that is in use does to the people near it, from a table with one row per person.

    People just above and just below it are alike but for the rule, so a jump in their outcomes is its effect.

    Args:
        table: Records from the time in which the rule was in use.
        score: The column of the score that decided. Rows without one are counted and left out.
        threshold: Where it decided.
        treat: "above" treats score > threshold, "below" treats score <= threshold.
        outcome: The outcome's column. Rows without one are counted and reported.
        good_outcome: The value of a binary outcome that people want, 1 or 0.
        higher_is: "better" or "worse", for an outcome that is a number.
        treatment: The column of who was in fact treated, if the rule was not always followed. It adds the effect
            among those whose treatment the threshold decides. Rows without one are left out, as those without an
            outcome are.
        cluster: The column of clusters, such as hospitals. Rows that share one are not independent.
        covariates: Columns that were settled before the score was acted on. Each is checked for a jump, and adjusted
            for. They may be numbers, labels or dates.
        categorical: The covariates whose numbers are only codes.
        bandwidth: How far from the threshold to look, in the score's units. By default the data decide.
        level: The level of the intervals, and so of the verdict.
        seed: Taken as by every audit. Nothing here is random.
        name: What to call each column in the summary and the page, as in {"died": "death within a year"}.
        title: The heading of the summary and the page.

    Returns:
        The jump in the outcome at the threshold, with its verdict, the way to move the threshold, and the checks.

    Example:
        In these simulated records, treating the scores above 60 saves lives, so a lower threshold would help.

        >>> from audits.cutoff import audit_cutoff
        >>> from scm.cutoff import cutoff_model, simulate_records
        >>> records = simulate_records(cutoff_model(effect=-3), 5000)
        >>> audit = audit_cutoff(records, score="score", threshold=60, treat="above", outcome="died", good_outcome=0)
        >>> audit.verdict, audit.move_threshold
        ('beneficial', 'down')
    """
    table = as_table(table)
    naming = naming_of(table, name=name, title=title)
    direction = wanted_direction(good_outcome, higher_is)
    _check_numbers(threshold, bandwidth, level, seed)
    policy = TreatmentPolicy(float(threshold), treat)
    covariates, categorical = column_names(covariates), column_names(categorical)
    roles = [("score", score), ("outcome", outcome), ("treatment", treatment)]
    check_roles(table, [*roles, ("cluster", cluster)])
    check_roles(table, [*roles, *(("covariates", name) for name in covariates)])
    has_score = ~np.isnan(table.numbers(score, allow_missing=True))
    if has_score.any() and not has_score.all():
        table = table.rows(has_score)
    study = read_study(
        table,
        policy,
        score=score,
        outcome=outcome,
        numeric=higher_is is not None,
        treatment=treatment,
        cluster=cluster,
        covariates=covariates,
        categorical=[*categorical, *column_names(cluster)],
    )
    refuse_misplaced_threshold(study)

    first_guess = rule_of_thumb(study.sample)
    if bandwidth is not None:
        _check_room(study, bandwidth)
    terms = list(study.terms)
    window = choose_window(adjusted(study.sample, terms, first_guess)[0], bandwidth)
    sample, left_out = adjusted(study.sample, terms, window.bandwidth)
    main = Comparison(sample, window)
    if not main.jumps.error(0):
        raise InputError(
            f"{table.source}, column {outcome!r}: everyone near the threshold has the same outcome, so nothing shows "
            "how much it could change there. Check the column, or pass a wider `bandwidth`."
        )
    others = [Comparison(sample, window.scaled(factor, sample)) for factor in OTHER_BANDWIDTHS]

    first_stage = check_first_stage(main.jumps, study, level)
    bunching = find_bunching(study.position, study.split, 2 * first_guess, -study.sign * policy.threshold)
    ids = {name: codes[study.order] for name, codes in read_ids(table, [name for _, name in roles if name]).items()}
    units = study.design.codes if cluster else None
    made = (
        check_sides(study),
        check_bunching(bunching),
        check_heaps(study, main),
        check_covariates(study, window),
        check_missing(study, window),
        first_stage,
        check_stability(main, others[0]),
        check_people(main),
        check_scores(sample),
        check_one_row_each(ids, "Pass that column as `cluster`, or keep each person's first row.", units),
    )

    is_rate = higher_is is None
    inside = main.near.within(window.bandwidth)
    lines = lines_of(study, main)
    counts = None
    if bunching is not None:
        counts = pd.DataFrame({"score": policy.threshold + study.sign * bunching.centres, "people": bunching.counts})
    audit = CutoffAudit(
        outcome_change=_possible(main.jumps.estimate(0, level), is_rate),
        treatment_change=None if treatment is None else clipped(main.jumps.estimate(1, level), -1, 1),
        among_compliers=_possible(main.jumps.ratio(level), is_rate) if first_stage.state == "passed" else None,
        outcome_untreated=float(lines["outcome"].iloc[0]),
        outcome_treated=float(lines["outcome"].iloc[2]),
        method="bias-aware" if window.coarse else "bias-corrected",
        bandwidth=window.bandwidth,
        pilot_bandwidth=window.pilot,
        greatest_bias=float(main.bias[0]) if window.coarse else None,
        score_scatter=math.sqrt(main.scatter.clear[0]) or None,
        n=len(table),
        n_untreated=inside.split,
        n_treated=len(inside.position) - inside.split,
        n_at_threshold=int(np.count_nonzero(study.position == 0)),
        n_missing=int(study.missing.sum()),
        n_no_treatment=study.n_no_treatment,
        n_no_score=len(has_score) - len(table),
        n_clusters=inside.design.units if cluster else None,
        score=table.column(score),
        threshold=policy.threshold,
        treat=treat,
        outcome=table.column(outcome),
        good_outcome=direction,
        higher_is=higher_is,
        treatment=treatment,
        cluster=cluster,
        covariates=tuple(dict.fromkeys(map(table.column, covariates))),
        not_adjusted_for=tuple(left_out),
        level=level,
        bandwidths=_by_bandwidth([main, *others], level, is_rate),
        bins=bins_of(study, main),
        lines=lines,
        counts=counts,
        notes=tuple(table.notes),
        made_checks=made,
        labels=FileLabels.of(table, arm=treatment, event=outcome if is_rate else None),
    )
    return audit._named(naming)


def _check_numbers(threshold: object, bandwidth: object, level: float, seed: int) -> None:
    if not isinstance(threshold, Real) or not math.isfinite(threshold):
        raise InputError(f"`threshold` must be a finite number, not {threshold!r}.")
    if bandwidth is not None and not (isinstance(bandwidth, Real) and 0 < float(bandwidth) < math.inf):
        raise InputError(f"`bandwidth` is a distance in the score's units, so it is above 0, not {bandwidth!r}.")
    check_share("level", level, "()")
    check_count("seed", seed, low=0)


def _check_room(study: CutoffStudy, bandwidth: float) -> None:
    near = study.sample.within(bandwidth)
    rows = min(side.stop - side.start for side in near.sides)
    if rows < FEWEST_ROWS or min(map(len, near.distances)) < 2:
        raise InputError(
            f"A `bandwidth` of {bandwidth:g} is too narrow for a line: each side needs {FEWEST_ROWS} people with an "
            "outcome within it, and 2 different scores. Widen it, or leave it out."
        )


def _possible(change: Estimate, is_rate: bool) -> Estimate:
    """A rate changes by at most 1. An estimate beyond that is left whole, since cutting it would feign precision."""
    return clipped(change, -1, 1) if is_rate and abs(change.value) <= 1 else change


def _by_bandwidth(comparisons: list[Comparison], level: float, is_rate: bool) -> pd.DataFrame:
    rows = {}
    for each in comparisons:
        if each.window.bandwidth not in rows:
            change = _possible(each.jumps.estimate(0, level), is_rate)
            rows[each.window.bandwidth] = (each.window.bandwidth, change.value, change.low, change.high)
    return pd.DataFrame(sorted(rows.values()), columns=["bandwidth", "outcome_change", "low", "high"])
