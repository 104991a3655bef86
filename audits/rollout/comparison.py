"""The rows with the model against what would have happened without it, by the estimator that the design calls for."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property, partial

import numpy as np

from audits.inference import rates
from audits.rollout.imputation import Fit, Weights
from audits.rollout.jackknife import Jackknife
from audits.rollout.measured import Estimator, Measured
from audits.rollout.series import Series
from audits.rollout.study import RolloutStudy
from scm.errors import InputError, quoted
from scm.estimate import Estimate

FEWEST_BEFORE = 8
FEWEST_SPARE = 6
"""A series needs this many periods before the start beyond those that its trend, seasons and covariates use up."""


class Comparison:
    """The effects in a study. Making one raises `InputError` if the study cannot show any."""

    def __init__(self, study: RolloutStudy) -> None:
        study.check_size()
        self.study = study
        self.cells = study.cells
        for has_model, who in ((True, "with"), (False, "without")):
            if not (study.deployed == has_model).any():
                periods = "" if has_model or study.periods is None else ", so there is no period before the start"
                raise InputError(f"No row {who} the model has an outcome{periods}. Both kinds are needed.")
        if study.design == "series":
            self._check_series()
        self._estimator = self._estimator_with(self._usual, grows=True)
        self.fit = self._estimator.fit
        if isinstance(self._estimator, Series):
            self._check_spare(self._estimator)
        else:
            self._check_units()

    @cached_property
    def judged(self) -> np.ndarray:
        """The rows with the model for which there is a comparison."""
        return np.asarray(self.fit.judged.ravel()[self.cells.places])

    def measure(self, values: np.ndarray) -> Measured:
        """The mean effect over the judged rows, on an outcome with these values."""
        measured = self._estimator.measure(values, [_overall])[0]
        assert measured is not None
        return measured

    def effects(self, values: np.ndarray, parts: Sequence[np.ndarray]) -> list[Measured | None]:
        """The mean effect in each part of the grid, or None where no cell of it can be judged."""
        return self._estimator.measure(values, [partial(Fit.effect, among=part) for part in parts])

    def slopes(self, values: np.ndarray, grids: Sequence[np.ndarray]) -> list[Measured | None]:
        """The slope of each of these grids, when all are added to the fit of the rows without the model."""
        estimator = self._estimator_with([*grids, *self._usual], grows=False)
        return estimator.measure(values, [partial(Fit.coefficient, place=place) for place in range(len(grids))])

    def change(self, values: np.ndarray, level: float, *, is_rate: bool) -> Estimate:
        """The mean effect with its interval. With few events, that is no narrower than for independent people."""
        change = self.measure(values).at(level)
        if not is_rate:
            return change
        weights = self.weights
        means = self.cells.means(values)
        sides = []
        for rows in (self.cells.deployed, ~self.cells.deployed):
            pulls = np.abs(weights) * rows
            share = float(np.vdot(pulls, means) / pulls.sum())
            sides.append(
                rates.rate_among(min(max(share, 0.0), 1.0), 1 / float(np.vdot(pulls**2, self.cells.inverse)), level)
            )
        if any(rates.is_thin(side) for side in sides) or change.standard_error < 1e-9:
            change = rates.at_least_as_wide(change, rates.difference(*sides))
        return rates.clipped(change, -1, 1)

    @cached_property
    def weights(self) -> np.ndarray:
        """Each cell's weight in the mean effect."""
        weights = _overall(self.fit)
        assert weights is not None
        return weights.cells

    def expected(self, values: np.ndarray) -> np.ndarray:
        """Each cell's mean outcome if it did not have the model."""
        return self.fit.predict(self.cells.means(values), self.cells.products(values))[0]

    def mean_with(self, values: np.ndarray) -> float:
        """The mean over the judged rows."""
        return float(np.vdot(self.weights * self.fit.judged, self.cells.means(values)))

    def _estimator_with(self, extra: Sequence[np.ndarray], *, grows: bool) -> Estimator:
        if self.study.design == "series":
            return Series(self.cells, extra)
        return Jackknife(self.cells, extra, self.study.since if grows else None, counts=self.study.counts)

    @cached_property
    def _usual(self) -> list[np.ndarray]:
        """What is always fitted beside the levels and covariates: a series's line and its seasons."""
        study = self.study
        if study.design != "series" or study.periods is None:
            return []
        steps = study.periods.steps[None]
        line = steps / np.count_nonzero(~self.cells.deployed)
        cycle = study.season or 1
        return [line, *(steps % cycle == place for place in range(1, cycle))]

    def _check_series(self) -> None:
        assert self.study.periods is not None
        before = self.study.periods.steps[(self.cells.weights > 0)[0] & ~self.cells.deployed[0]]
        season = self.study.season or 1
        needed = max(FEWEST_BEFORE, 2 * season, season + 1 + FEWEST_SPARE)
        if len(before) < needed:
            shown = "its trend and its noise" if season == 1 else f"its trend, its noise and a cycle of {season}"
            raise InputError(
                f"Too few periods before the start: the series has {len(before):,} with an outcome, and needs "
                f"{needed:,} to show {shown}. Add earlier periods, or sites without the model and `cluster`."
            )
        if len(np.unique(before % season)) < season:
            raise InputError("Too few periods before the start: one part of the `season` never has an outcome in them.")

    def _check_spare(self, series: Series) -> None:
        if series.freedom < FEWEST_SPARE:
            raise InputError(
                "Too few periods before the start for so many `covariates`: they leave too little to show the series's "
                "noise. Name fewer."
            )

    def _check_units(self) -> None:
        study = self.study
        judged = self.fit.judged
        if not judged.any():
            raise InputError(self._why_none_is_judged())
        if study.counts:
            return
        compared = self.fit.weights > 0
        if study.design == "staggered":
            compared &= judged.any(axis=0)
        for cells, who in ((judged, "deployed"), (compared, "comparison")):
            units = np.flatnonzero(cells.any(axis=1))
            if len(units) < 2:
                raise InputError(self._why_one_is_too_few(int(units[0]), who))

    def _why_none_is_judged(self) -> str:
        if self.study.periods is None:
            return "No cluster has an outcome in both arms."
        if not (self.fit.weights.any(axis=1) & self.cells.deployed.any(axis=1)).any():
            return (
                "Too few periods before the start: no cluster has an outcome from before it got the model. If the "
                "clusters kept their arms throughout, leave out `period` to compare them as parallel arms."
            )
        return (
            "Every cluster got the model at the same time, so no period has a comparison without it. To judge them "
            "together as one series, leave out `cluster`."
        )

    def _why_one_is_too_few(self, unit: int, who: str) -> str:
        if self.study.names is None:
            return (
                f"There is only one {who} row with an outcome, which cannot show how much chance there is. Give a row "
                "for each person, or one for each value of a binary outcome with its count as `weight`."
            )
        name = quoted([self.study.names[unit]])
        advice = "At least two are needed."
        if who == "deployed" and self.study.design == "staggered":
            advice += " To judge it as one series, keep its rows with `where`, and leave out `cluster`."
        return (
            f"There is only one {who} cluster that can be used, {name}, so an effect cannot be told from that "
            f"cluster's own luck. {advice}"
        )


def _overall(fit: Fit) -> Weights | None:
    return fit.effect(fit.judged)
