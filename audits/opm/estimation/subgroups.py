"""The answer in each subgroup, and whether it differs between them, at face value."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import special

from audits.inference import rates
from audits.inference.means import shared_level
from audits.opm.estimation.breakdown import change_figures, columns_of, compared_in, face_verdict
from audits.opm.estimation.contrasts import unit_errors
from audits.opm.estimation.draw import SECOND, Draw, known
from audits.opm.estimation.repeats import pool, pooled
from audits.opm.estimation.sides import BeforeAndAfter
from scm.estimate import Estimate, normal_quantile

TINY = 10
"""A subgroup is tiny if fewer rows than this show those who change under either of their two treatments."""


@dataclass(frozen=True)
class Heterogeneity:
    """The p-values for the same change under the policy in all subgroups, and for the same effect of treatment itself.

    Each is None where fewer than two subgroups can be compared. If they differ, the most unlike one is named.
    """

    policy_p_value: float | None
    policy_differs_in: str | None
    treatment_p_value: float | None
    treatment_differs_in: str | None

    def to_dict(self) -> dict[str, object]:
        return dict(vars(self))


def subgroup_table(draws: Sequence[Draw]) -> pd.DataFrame:
    """Intervals hold one at a time. Verdicts allow for the number of subgroups that change and are not tiny.

    A tiny subgroup is at most inconclusive. It `may_be_harmed` if it shows harm after allowing for all subgroups.
    """
    first = draws[0]
    study = first.estimator.study
    level = first.change_level
    sizes = [_size_of(first.estimator.compare(first.new, rows)) for rows in study.subgroups.values()]
    changing = [is_tiny for size, is_tiny in sizes if size]
    records = []
    for (name, rows), (size, is_tiny) in zip(study.subgroups.items(), sizes, strict=True):
        together = shared_level(level, len(changing) if is_tiny else changing.count(False))
        compared = [compared_in(draw, within=rows) for draw in draws]
        found = [
            change_figures(each, "change", level, rows) | change_figures(each, "strict", together, rows)
            for each in compared
        ]
        gaps = [known({"gap": draw.before.gap_among(rows)}) for draw in draws if draw.before is not None]
        figures = pool(found, study) | pool(gaps, study)
        verdict = face_verdict(first, figures, "strict", [each[""] for each in compared])
        record: dict[str, object] = {"subgroup": name, "n": int(np.count_nonzero(rows & study.people))}
        record |= {"n_changed": size, "n_missing": int(np.count_nonzero(study.lost & rows))}
        record |= columns_of(figures["change"], "outcome_change", "low", "high")
        if first.aim.add_up:
            record["combined_change"] = figures[f"{SECOND}change"].value
        record["verdict"] = "inconclusive" if is_tiny and verdict != "unidentified" else verdict
        record["share_treated"] = first.estimator.treated_share(first.new, rows)
        record |= columns_of(figures.get("gap"), "calibration_gap", "calibration_low", "calibration_high")
        records.append(record | {"tiny": is_tiny, "may_be_harmed": is_tiny and verdict == "harmful"})
    return pd.DataFrame(records)


def heterogeneity_of(draws: Sequence[Draw]) -> Heterogeneity:
    """Where events add up, it is of their sum, which the verdict follows too."""
    draws = [draw.followed for draw in draws]
    policy = _most_different(draws, lambda draw, rows: draw.estimator.compare(draw.new, rows))
    treatment = _most_different(draws, lambda draw, rows: draw.estimator.effect(rows))
    return Heterogeneity(*policy, *treatment)


def _size_of(change: BeforeAndAfter) -> tuple[int, bool]:
    """How many change, and whether too few rows show them."""
    rows = min(np.count_nonzero(side.weights > 0) for side in (change.before, change.after))
    return change.size, bool(change.size) and bool(rows < TINY)


def _most_different(
    draws: Sequence[Draw], compare: Callable[[Draw, np.ndarray], BeforeAndAfter]
) -> tuple[float | None, str | None]:
    """Each subgroup is tested against all the others together, with Bonferroni's correction.

    Unlike a test of all at once, this holds with more subgroups than clusters, and with few events.
    """
    first = draws[0]
    study = first.estimator.study
    usable = {}
    for name, rows in study.subgroups.items():
        change = compare(first, rows)
        if change.total.is_known and not _size_of(change)[1] and (rows & study.people).any():
            usable[name] = rows
    if len(usable) < 2:
        return None, None
    everyone = np.any(list(usable.values()), axis=0)
    tested = list(usable)[: 1 if len(usable) == 2 else None]
    level = shared_level(first.level, len(tested))
    distances = {}
    for name in tested:
        sides = (usable[name], everyone & ~usable[name])
        gap = pooled([_gap([compare(draw, rows) for rows in sides], sides, level) for draw in draws])
        margin = gap.value - gap.low if gap.value > 0 else gap.high - gap.value
        distances[name] = abs(gap.value) / margin * normal_quantile(level) if margin > 0 else 0.0
    furthest = max(distances, key=distances.__getitem__)
    chance = min(2 * len(tested) * float(special.ndtr(-distances[furthest])), 1.0)
    return chance, furthest if chance < 1 - first.level else None


def _gap(changes: Sequence[BeforeAndAfter], among: Sequence[np.ndarray], level: float) -> Estimate:
    """The first mean change less the second, allowing for the clusters that they share."""
    study = changes[0].before.study
    own, others = (change.change(level, rows) for change, rows in zip(changes, among, strict=True))
    correlation = 0.0
    if study.clusters is not None and not math.isnan(own.value + others.value):
        errors = [
            unit_errors(change.total, rows & study.people, study.design)
            for change, rows in zip(changes, among, strict=True)
        ]
        correlation = float(errors[0] @ errors[1])
    return rates.difference(own, others, correlation=correlation)
