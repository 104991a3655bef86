"""How far chance moves an estimate from one series, whose noise carries over from each period to the next.

The noise is taken to be a part that fades by a fixed share each period, plus a part that is new in each. The periods
before the start say little about either share, so all values are averaged over, each weighted by how well it fits.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import special

from audits.rollout.imputation import Cells, Fit
from audits.rollout.measured import Measured, Question, least_error
from scm.estimate import Estimate

CARRIED = np.sin(np.linspace(-0.6, 1.45, 31))
"""The autocorrelations that are tried. Their spacing is Jeffreys's prior."""
FRESH = {0.0: 0.6, 0.2: 0.1, 0.4: 0.1, 0.6: 0.1, 0.8: 0.1}
"""The shares of the variance that may be new in each period, each with its prior chance."""


@dataclass(frozen=True, eq=False, repr=False)
class Averaged(Measured):
    """Under each kind of noise, which has one of the `chances`, the truth has Student's law with a centre and a scale.

    A centre differs from the value by what the last periods before the start carry over, so the interval may lean.
    """

    chances: np.ndarray
    centres: np.ndarray
    scales: np.ndarray

    def at(self, level: float) -> Estimate:
        """With the middle of that mixture as its interval, widened if need be to hold the value."""
        low, high = (self._quantile(0.5 + side * level / 2) for side in (-1, 1))
        return Estimate(self.value, self.error, min(low, self.value), max(high, self.value), self.n, level)

    def _quantile(self, share: float) -> float:
        from scipy.optimize import brentq

        def excess(errors: float) -> float:
            distances = (self.value + errors * self.error - self.centres) / self.scales
            return float(self.chances @ special.stdtr(self.freedom, distances)) - share

        each = (self.centres + special.stdtrit(self.freedom, share) * self.scales - self.value) / self.error
        return self.value + self.error * float(brentq(excess, each.min() - 1, each.max() + 1))


class Series:
    """The estimator of one series: a grid with one line. `extra` holds its trend and its seasons."""

    def __init__(self, cells: Cells, extra: Sequence[np.ndarray]) -> None:
        from scipy.linalg import orth

        self.fit = Fit(cells, extra)
        self._cells = cells
        self._before = np.flatnonzero(self.fit.weights[0])
        self._fresh = cells.inverse[0] / cells.inverse[0, self._before].mean()
        # The earlier periods may not show how much of the noise comes from people, so later ones with fewer get it all.
        self._sparser = np.maximum(self._fresh - np.quantile(self._fresh[self._before], 0.9), 0) * cells.deployed[0]
        features = cells.features[:, 0, self._before]
        # A term that varies mostly within periods gets its slope from there, which costs the series no freedom.
        between = features[np.diag(cells.scatter) <= features.var(axis=1) * self.fit.weights.sum()]
        fitted = [np.ones(len(self._before)), *between, *(1.0 * grid[0, self._before] for grid in extra)]
        self._basis = orth(np.array(fitted).T, rcond=1e-7)
        self.freedom = len(self._before) - self._basis.shape[1]

    def measure(self, values: np.ndarray, questions: Sequence[Question]) -> list[Measured | None]:
        """The answer to each question, for an outcome with these values in the rows."""
        asked = [question(self.fit) if self.freedom else None for question in questions]
        known = [weights for weights in asked if weights is not None]
        if not known:
            return [None] * len(questions)
        means = self._cells.means(values)
        products = self._cells.products(values)
        residuals = (means - self.fit.predict(means, products)[0])[0, self._before]
        weights = np.array([each.cells[0] for each in known]).T
        floor = least_error(means)
        kinds = [self._given(carried, fresh, residuals, weights, floor) for carried in CARRIED for fresh in FRESH]
        logs, errors, scales = (np.array(each) for each in zip(*kinds, strict=True))
        chances = np.exp(logs - logs.max())
        chances /= chances.sum()
        periods = int(np.count_nonzero(self._cells.weights))
        answers = []
        for each, error, scale in zip(known, errors.T, scales.T, strict=True):
            value = each.of(means, products)
            spread = math.sqrt(chances @ (scale**2 + (error - chances @ error) ** 2))
            answers.append(Averaged(value, spread, self.freedom, periods, chances, value - error, scale))
        return [None if each is None else answers.pop(0) for each in asked]

    def _given(
        self, carried: float, fresh: float, residuals: np.ndarray, weights: np.ndarray, floor: float
    ) -> tuple[float, np.ndarray, np.ndarray]:
        """One kind of noise's log chance, and under it the mean and the scale of each estimate's error."""
        covariances = (1 - fresh) * _carried_both_ways(weights, carried) + fresh * self._fresh[:, None] * weights
        columns = np.column_stack([residuals, covariances[self._before]])
        determinant, products = self._restricted(columns, carried, fresh)
        variance = max(products[0, 0] / self.freedom, floor**2)
        log_chance = math.log(FRESH[fresh]) - (determinant + self.freedom * math.log(variance)) / 2
        whole = (weights * covariances).sum(axis=0) + (1 - fresh) * (1 - carried**2) * (self._sparser @ weights**2)
        unexplained = np.maximum(whole - np.diag(products)[1:], 1e-9 * whole)
        return log_chance, products[0, 1:], np.sqrt(variance * unexplained)

    def _restricted(self, columns: np.ndarray, carried: float, fresh: float) -> tuple[float, np.ndarray]:
        """The restricted likelihood's log determinant, and the columns' products once the fit is taken out of them.

        Once each period has lost what it carries over, only neighbours are correlated, so the work grows linearly.
        """
        from scipy.linalg import cho_solve_banded, cholesky_banded

        kept = np.append(0, carried ** np.diff(self._before))
        own = fresh * self._fresh[self._before]
        shared = kept * np.append(0, own[:-1])
        diagonal = (1 - fresh) * (1 - kept**2) + own + kept * shared
        root = cholesky_banded(np.array([-shared, diagonal]), check_finite=False)
        columns = np.column_stack([self._basis, columns])
        columns[1:] -= kept[1:, None] * columns[:-1]
        gram = columns.T @ cho_solve_banded((root, False), columns, check_finite=False)
        count = self._basis.shape[1]
        fitted, mixed = gram[:count, :count], gram[:count, count:]
        determinant = 2 * np.log(root[1]).sum() + np.linalg.slogdet(fitted)[1]
        return float(determinant), gram[count:, count:] - mixed.T @ np.linalg.solve(fitted, mixed)


def _carried_both_ways(weights: np.ndarray, carried: float) -> np.ndarray:
    """The weights times the matrix of autocorrelations, whose inverse has three diagonals."""
    from scipy.linalg import solveh_banded

    diagonal = np.full(len(weights), 1 + carried**2)
    diagonal[[0, -1]] = 1
    bands = np.array([np.full(len(weights), -carried), diagonal]) / (1 - carried**2)
    return np.asarray(solveh_banded(bands, weights, check_finite=False))
