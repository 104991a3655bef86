"""Whether people at heaped scores differ from those at the scores around them (Barreca, Lindo and Waddell).

A curve is fitted to the other scores on each side. Two things are tested: how far the heaps lie from it on average, and
how far they move the jump, which finds a single odd heap too.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
from scipy import special

from audits.checks import Check
from audits.cutoff.checks import FALSE_ALARMS
from audits.cutoff.estimator import Comparison
from audits.cutoff.sample import Sample
from audits.cutoff.scatter import TERMS, Means, Scatter, by_score, surroundings
from audits.cutoff.study import FEWEST_SCORES, CutoffStudy, jump_text, score_text
from audits.cutoff.ties import SHARED, is_heap, tally
from scm.errors import listing
from scm.report.numbers import p_value_text

SLIGHT_SHIFT = 0.1
"""Heaps that move the jump by fewer standard errors than this are let pass."""


def check_heaps(study: CutoffStudy, main: Comparison) -> Check:
    """Tests the outcome and any treatment, and shares the false alarms among them."""
    name = "heaped scores"
    wide = surroundings(main.sample, 1.5 * main.window.widest)
    scores, people = tally(wide.position)
    heaped = is_heap(people)
    weights = np.zeros(len(scores))
    if heaped.any():
        own = by_score(main.near, main.robust)
        first = np.searchsorted(scores, main.near.position[0])
        weights[first : first + len(own)] = own
    if not weights[heaped].any():
        return Check(name, "passed", "No score near the threshold has far more people than the scores beside it.")

    sides = [Means.of(wide, side) for side in wide.sides]
    marks = np.split(heaped, [len(sides[0].people)])
    if min(np.count_nonzero(~each) for each in marks) < FEWEST_SCORES:
        return Check(name, "not run", "There are too few other scores to compare the heaped ones with.")
    tests = list(_tests(sides, marks, weights[heaped], partial(_between_clusters, wide, people, heaped)))
    large = [test for test in tests if abs(test[2]) > SLIGHT_SHIFT * main.jumps.error(test[1])]
    p_value, column, shift = min(large, default=(1.0, 0, 0.0))
    p_value *= len(tests)
    heaviest = scores[heaped][np.argsort(-np.abs(weights[heaped]))]
    where = listing([score_text(study.score_at(each), 7) for each in heaviest], 3)
    if not large or p_value >= FALSE_ALARMS:
        return Check(name, "passed", f"Scores heap at {where}, but nothing shows that this moves the answer.")
    size = jump_text(shift, is_rate=wide.is_rate[column])
    detail = (
        f"Scores heap at {where}, and the people there differ in {('outcome', 'treatment')[column]} from those at the "
        f"scores around them (p {p_value_text(p_value)}). That alone moves the jump by about {size}. Rounded or "
        "default scores often go to another kind of person. Use the exact scores, or leave out the rows at every "
        "heaped score, and the answer then speaks of the rest."
    )
    return Check(name, "failed", detail)


def _between_clusters(wide: Sample, people: np.ndarray, heaped: np.ndarray, mix: np.ndarray, column: int) -> float:
    """What clusters' own levels add to the variance of this `mix` of heaps, if some round more often than others."""
    if not wide.design.clusters:
        return 0.0
    weights = np.full(len(people), -mix.sum() / people[~heaped].sum())
    weights[heaped] = mix / people[heaped]
    fits = zip(wide.fits(2 * np.abs(wide.position).max(), 2), wide.sides, strict=True)
    residuals = np.concatenate([fit.residuals(wide.values[side, column]) for fit, side in fits])
    return max(wide.design.covariance_within(residuals), 0) * wide.design.squared_sums(weights.repeat(people))


def _tests(
    sides: list[Means], marks: list[np.ndarray], weights: np.ndarray, of_clusters: Callable[[np.ndarray, int], float]
) -> Iterator[tuple[float, int, float]]:
    """For each test its p-value, its column, and how far the heaps, which have these weights, move the jump."""
    scatter = Scatter.of(
        [side.at(~heaped & (side.people >= SHARED)) for side, heaped in zip(sides, marks, strict=True)]
    )
    for column, extra in enumerate(scatter.variance):
        parts = [_off_the_curve(side, heaped, column, extra) for side, heaped in zip(sides, marks, strict=True)]
        gaps, variances = (np.concatenate([part[place] for part in parts]) for place in (0, 1))
        if not variances.any():
            continue
        precision = np.divide(1, variances, out=np.zeros(len(gaps)), where=variances > 0)
        for mix, pull in ((precision / precision.sum(), weights.sum()), (weights, 1.0)):
            halves = np.split(mix, [len(parts[0][0])])
            of_curves = sum(np.sum((half @ part[2]) ** 2) for half, part in zip(halves, parts, strict=True))
            error = np.sqrt(mix**2 @ variances + of_curves + of_clusters(mix, column))
            if error:
                yield 2 * float(special.ndtr(-abs(mix @ gaps) / error)), column, float(pull * mix @ gaps)


def _off_the_curve(side: Means, heaped: np.ndarray, column: int, extra: float) -> tuple[np.ndarray, ...]:
    """How far each heap lies from the others' curve, its own variance, and a root of the curve's covariance there."""
    values = side.values[:, column]
    if not side.noise[:, column].all():
        return np.zeros(heaped.sum()), np.zeros(heaped.sum()), np.zeros((heaped.sum(), 1))
    variances = side.noise[:, column] + extra
    root = variances[~heaped] ** -0.5
    powers = side.powers(min(TERMS, len(root)))
    basis, triangle = np.linalg.qr(root[:, None] * powers[~heaped])
    carried = powers[heaped] @ np.linalg.pinv(triangle)
    return values[heaped] - carried @ (basis.T @ (root * values[~heaped])), variances[heaped], carried
