"""How far chance moves an estimate, from the differences between independent units.

Each unit that matters is left out in turn. The jackknife's variance is then scaled to be unbiased, and given the
degrees of freedom that it would have under plain kinds of noise (after Bell and McCaffrey, and Hansen). For a unit with
a slight pull, leaving it out is the same as dropping its weighted residuals, which needs no new fit.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
from scipy import special

from audits.inference.design import student_quantile
from audits.rollout.imputation import NEGLIGIBLE, Cells, Fit, Weights, reciprocal
from audits.rollout.measured import Measured, Question, least_error

FEW_UNITS = 100
"""Up to this many units are all left out in turn. Among more, those with over one part in so many of the variance."""
AMPLE_FREEDOM = 40
"""With fewer degrees of freedom than this, Satterthwaite's are too cautious, and the exact law takes their place."""
EACH_SIDE = 4


@dataclass(frozen=True, eq=False)
class _Plan:
    """All that one question needs apart from the outcome.

    `moves` has a line for each of the `refitted` units: how leaving it out changes the weights of cells. `term_moves`
    is the same for the terms, and `own_terms` has the weights that the unit's own products then lose.
    """

    weights: Weights
    refitted: np.ndarray
    moves: np.ndarray
    term_moves: np.ndarray
    own_terms: np.ndarray
    scale: float
    freedom: float


class Jackknife:
    """The estimator of parallel arms and of staggered rollouts.

    With `since`, each cell's time since deployment, an effect's growth is not mistaken for noise. If the lines of the
    grid are `counts`, each stands for that many independent people.
    """

    def __init__(
        self, cells: Cells, extra: Sequence[np.ndarray], since: np.ndarray | None, *, counts: bool = False
    ) -> None:
        self.fit = Fit(cells, extra)
        self._cells = cells
        self._since = since
        self._present = cells.weights.any(axis=1)
        self._copies = np.maximum(cells.weights.sum(axis=1), 1) if counts else np.ones(len(cells.weights))
        self._refits: dict[int, Fit] = {}
        self._counts = counts
        self._plan = lru_cache(maxsize=1)(self._new_plan)

    def measure(self, values: np.ndarray, questions: Sequence[Question]) -> list[Measured | None]:
        """The answer to each question, for an outcome with these values in the rows."""
        cells = self._cells
        means = cells.means(values)
        products = cells.products(values)
        predicted, slopes = self.fit.predict(means, products)
        residuals = means - predicted
        for shape, growth in self._growth:
            residuals -= shape * growth.of(means, products)
        left_over = cells.products(values - cells.within @ slopes) if len(slopes) else products
        is_judged = self.fit.judged * 1.0
        effects = residuals * is_judged
        floor = least_error(means)
        slope = self._skew(residuals)
        units = int(self._copies @ self._present)
        answers: list[Measured | None] = []
        for question in questions:
            plan = self._plan(question)
            if plan is None:
                answers.append(None)
                continue
            weights = plan.weights
            parts = _by_unit(weights.cells, residuals) + left_over @ weights.terms
            parts -= _by_unit(weights.cells, is_judged) * np.vdot(weights.cells, effects)
            parts *= self._shrinkage
            parts[plan.refitted] = plan.moves @ means.ravel() + plan.term_moves @ products.sum(axis=0)
            parts[plan.refitted] -= _by_unit(plan.own_terms, products[plan.refitted])
            error = plan.scale * max(math.sqrt(parts**2 @ (1 / self._copies)), floor)
            each = weights.cells * cells.inverse
            per_person = float(np.vdot(each, weights.cells))
            # In equal arms, the skew of one cancels that of the other.
            lean = slope * float(np.einsum("ij,ij,ij->", each, each, weights.cells)) / per_person if slope else 0.0
            value = weights.of(means, products)
            answers.append(Measured(value, error, plan.freedom, units, lean=lean, per_person=per_person))
        return answers

    def _skew(self, residuals: np.ndarray) -> float:
        """How fast one person's variance grows with the mean: the third moment over the second, if skew is clear."""
        people = self._judged_people
        residuals = residuals - self.fit.judged * (np.vdot(people, residuals) / people.sum())
        totals = people + self.fit.weights
        count = float(self._copies @ np.count_nonzero(totals, axis=1))
        by_chance = math.sqrt(6 * totals.sum())
        totals *= residuals
        second = np.vdot(totals, residuals) / count
        third = np.einsum("ij,ij,ij->i", totals, totals, residuals) @ (1 / self._copies)
        return float(third / count / second) if abs(third) > 2 * by_chance * second**1.5 else 0.0

    @cached_property
    def _judged_people(self) -> np.ndarray:
        return np.asarray(self._cells.weights * self.fit.judged)

    def _new_plan(self, question: Question) -> _Plan | None:
        weights = question(self.fit)
        if weights is None:
            return None
        refitted = self._worth_a_refit(weights)
        moves = np.zeros((len(refitted), weights.cells.size))
        term_moves = np.zeros((len(refitted), len(weights.terms)))
        own_terms = term_moves.copy()
        for place, unit in enumerate(refitted):
            other = question(self._refit(int(unit)))
            if other is not None:
                moves[place] = (other.cells - weights.cells).ravel()
                term_moves[place] = other.terms - weights.terms
                own_terms[place] = other.terms
        for shape, growth in self._growth if len(refitted) else ():
            along = moves @ shape.ravel()
            moves -= np.outer(along, growth.cells)
            term_moves -= np.outer(along, growth.terms)
        choices = [self._calibrate(weights, refitted, moves, noise) for noise in self._noises]
        scale, freedom = max(choices, key=lambda choice: choice[0] * student_quantile(choice[1], 0.95))
        return _Plan(weights, refitted, moves, term_moves, own_terms, scale, freedom)

    def _worth_a_refit(self, weights: Weights) -> np.ndarray:
        if self._counts:
            return np.zeros(0, int)
        if self._present.sum() <= FEW_UNITS:
            return np.flatnonzero(self._present)
        variances = [_variances(weights, noise) for noise in self._noises]
        pulls = np.max([each / each.sum() for each in variances], axis=0)
        return np.flatnonzero(pulls > 1 / FEW_UNITS + NEGLIGIBLE)

    def _refit(self, unit: int) -> Fit:
        if unit not in self._refits:
            self._refits[unit] = self.fit.without(unit)
        return self._refits[unit]

    def _calibrate(
        self, weights: Weights, refitted: np.ndarray, moves: np.ndarray, noise: np.ndarray
    ) -> tuple[float, float]:
        """The factor that makes the variance unbiased if cells have this much noise, and its degrees of freedom."""
        variances = _variances(weights, noise)
        true = variances.sum()
        variances[refitted] = 0
        covariance = (moves * noise.ravel()) @ moves.T
        expected = np.trace(covariance) + variances.sum()
        if expected <= NEGLIGIBLE * true:
            return math.inf, 1.0
        freedom = max(float(expected**2 / (np.sum(covariance**2) + variances**2 @ (1 / self._copies))), 1.0)
        if len(refitted) and freedom < AMPLE_FREEDOM and self._shows_both_sides:
            shared = (moves * noise.ravel()) @ weights.cells.ravel() / math.sqrt(true * expected)
            freedom = max(freedom, _exact_freedom(covariance / expected, shared))
        return math.sqrt(true / expected), freedom

    @cached_property
    def _shows_both_sides(self) -> bool:
        """Whether enough units have the model, and lack it, that an exact law need not guess how either kind varies."""
        return all(cells.any(axis=1).sum() >= EACH_SIDE for cells in (self.fit.judged, self.fit.weights))

    @cached_property
    def _noises(self) -> list[np.ndarray]:
        """A cell's variance if it comes from its people alone, and if it is the same however many they are."""
        cells = self._cells
        filled = cells.weights > 0
        if self._counts or not np.ptp(cells.weights[filled]):
            return [cells.inverse]
        return [cells.inverse, filled * 1.0]

    @cached_property
    def _shrinkage(self) -> float:
        """What makes up for residuals being smaller than the noise, since levels and slopes were fitted to them."""
        units = float(self._copies @ self.fit.weights.any(axis=1))
        return math.sqrt(units / max(units - 1 - self.fit.rank, 1))

    @cached_property
    def _growth(self) -> list[tuple[np.ndarray, Weights]]:
        """The shapes that an effect may follow within a unit as time passes, each with the estimate of its size."""
        if self._since is None:
            return []
        people = self._judged_people
        per_unit = reciprocal(people.sum(axis=1))
        line = np.where(self.fit.judged, self._since, 0.0)
        shapes: list[tuple[np.ndarray, np.ndarray]] = []
        for curve in (line, np.log1p(line)):
            for earlier, shares in shapes:
                curve -= np.vdot(shares, curve) * earlier
            shares = curve - (_by_unit(people, curve) * per_unit)[:, None]
            size = np.einsum("ij,ij,ij->", people, shares, shares)
            if size > NEGLIGIBLE * people.sum():
                shares *= people / size
                shapes.append((curve, shares))
        return [(curve, self.fit.contrast(shares)) for curve, shares in shapes]


def _exact_freedom(covariance: np.ndarray, shared: np.ndarray) -> float:
    """The degrees of freedom at which Student's 95% interval is exact for normal noise (Imhof's inversion).

    The estimate has variance 1, and `shared` is its covariance with each move. The moves' squares add up to its
    estimated variance, whose mean is 1. Whatever part of that they leave is taken as known.
    """
    from scipy.optimize import brentq

    sizes, directions = np.linalg.eigh(covariance)
    kept = sizes > NEGLIGIBLE
    sizes = sizes[kept]
    explained = (shared @ directions[:, kept]) ** 2 / sizes
    step = 0.15
    frequencies = 2j * np.exp(np.arange(-14, 14, step))

    def excess_misses(quantile: float) -> float:
        damping = 1 + np.outer(frequencies, quantile**2 * sizes)
        estimate = 1 - frequencies * (1 - explained.sum() + (explained / damping).sum(axis=1))
        logs = np.log(damping).sum(axis=1) + np.log(estimate) + frequencies * quantile**2 * (1 - sizes.sum())
        return float(0.5 + step * np.exp(-logs / 2).imag.sum() / np.pi) - 0.05

    least, most = (student_quantile(freedom, 0.95) for freedom in (AMPLE_FREEDOM, 1))
    if excess_misses(least) <= 0:
        return AMPLE_FREEDOM
    if excess_misses(most) >= 0:
        return 1.0
    return float(special.stdtridf(0.975, brentq(excess_misses, least, most)))


def _variances(weights: Weights, noise: np.ndarray) -> np.ndarray:
    """Each unit's part of an estimate's variance, if cells have this much noise."""
    return np.asarray(np.einsum("ij,ij,ij->i", weights.cells, weights.cells, noise))


def _by_unit(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The sum of the products along each line."""
    return np.asarray(np.einsum("ij,ij->i", first, second))
