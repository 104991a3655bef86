"""Jumps at the threshold with their uncertainty, and the tests and intervals that follow."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import special

from audits.inference.design import student_quantile
from scm.estimate import Estimate


@dataclass(frozen=True, eq=False)
class Jumps:
    """For each column, the treated side less the other.

    `plain` is what the two lines give. Intervals are laid around `centre`, which has this `covariance` and so many
    degrees of `freedom`, and may be off by up to `bias`. They rest on `n` independent units.
    """

    plain: np.ndarray
    centre: np.ndarray
    covariance: np.ndarray
    bias: np.ndarray
    freedom: float
    n: int

    def error(self, column: int) -> float:
        return math.sqrt(self.covariance[column, column])

    def p_value(self, column: int) -> float:
        """Of the hypothesis that the column does not jump."""
        return _chance(self.centre[column], self.error(column), self.bias[column], self.freedom)

    def estimate(self, column: int, level: float) -> Estimate:
        """The plain jump. Its interval holds whatever is not rejected, and always the plain jump itself."""
        error, bias = self.error(column), float(self.bias[column])
        margin = bias + student_quantile(self.freedom, level) * error
        if bias and error:
            margin = _root(lambda gap: _chance(gap, error, bias, self.freedom) - (1 - level), 0, 2 * margin)
        value, centre = float(self.plain[column]), float(self.centre[column])
        return Estimate(value, error, min(centre - margin, value), max(centre + margin, value), self.n, level)

    def ratio(self, level: float) -> Estimate:
        """The first column's jump over the second's, which must differ from 0 at this level.

        The interval holds each ratio r for which the first column less r times the second shows no jump (Anderson and
        Rubin; with bias, Noack and Rothe). Unlike the delta method, that stays right when the second jump is small.
        """

        def error_at(ratio: float) -> float:
            mix = np.array([1, -ratio])
            return math.sqrt(max(mix @ self.covariance @ mix, 0))

        def room(ratio: float) -> float:
            gap = self.centre[0] - ratio * self.centre[1]
            return _chance(gap, error_at(ratio), self.bias[0] + abs(ratio) * self.bias[1], self.freedom) - (1 - level)

        value = float(self.plain[0] / self.plain[1])
        centre = float(self.centre[0] / self.centre[1])
        error = error_at(centre) / abs(float(self.centre[1]))
        ends = [value]
        for step in (-error, error):
            while step and room(centre + step) > 0:
                step *= 2
            ends.append(_root(room, centre, centre + step) if step and room(centre) > 0 else centre)
        return Estimate(value, error, min(ends), max(ends), self.n, level)


def _chance(gap: float, error: float, bias: float, freedom: float) -> float:
    """How often an estimate would lie this far from the truth, if its bias were the greatest that is allowed."""
    if not error:
        return float(abs(gap) <= bias)
    return float(special.stdtr(freedom, (bias - abs(gap)) / error) + special.stdtr(freedom, (-bias - abs(gap)) / error))


def _root(function: Callable[[float], float], one: float, other: float) -> float:
    from scipy.optimize import brentq

    return float(brentq(function, one, other, xtol=1e-12 * abs(other - one)))
