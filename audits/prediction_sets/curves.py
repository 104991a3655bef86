"""Harm, its bounds, coverage, set size and accuracy, at any threshold and with no grid."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from audits.answers.unaided import UnaidedData, check_unaided
from audits.inference.certificates import Range
from audits.inference.steps import Loss, Steps
from audits.prediction_sets.accuracy import ESTIMATORS, accuracy_steps, mnl_steps
from audits.prediction_sets.accuracy_bounds import bounds_along
from audits.prediction_sets.entries import Entries
from audits.prediction_sets.similar import SimilarCases
from scm.columns.cells import positions
from scm.errors import InputError, check_choice, check_share, did_you_mean
from scm.policy import threshold_values
from scm.prediction_sets.predictors import Nonconformity, ScoreThreshold, SetPredictor, check_predictor

BOUNDS = {"tight": "harm_upper", "paper": "harm_upper_paper", "leave-one-out": "harm_upper_leave_one_out"}
"""Each upper bound under interventional monotonicity, and its column."""

Severity = Mapping[Any, float]
"""The weight of harm by true label. Labels may be of any type."""


@dataclass(init=False, eq=False, repr=False)
class SetCurves:
    """Harm, its bounds, coverage, set size and accuracy at any threshold, with no certificate.

    Each case counts once, however many answers it has.

    Args:
        data: Scores, true labels and unaided answers.
        predictor: How scores become sets. None means `ScoreThreshold()`, or `Nonconformity()` for such scores.
        severity: The weight of harm by true label. Labels that it leaves out weigh 1.
        seed: It fixes the draws of a randomised predictor.
        accuracy: How accuracy with the sets is predicted: from each case's answers ("cases"), or as in the paper
            ("mnl").
        span: The lowest and the highest threshold. None means those of the predictor.

    Example:
        >>> from audits import UnaidedData
        >>> from audits.prediction_sets import SetCurves
        >>> data = UnaidedData([[0.6, 0.3, 0.1], [0.5, 0.4, 0.1]], labels=[0, 1], answers=[0, 1])
        >>> SetCurves(data).at([0.5, 0.8])[["set_size", "coverage", "harm_lower"]].to_dict("list")
        {'set_size': [1.0, 2.0], 'coverage': [0.5, 1.0], 'harm_lower': [0.5, 0.0]}
    """

    data: UnaidedData
    predictor: SetPredictor
    severity: np.ndarray
    seed: int
    estimator: str
    entries: Entries

    def __init__(
        self,
        data: UnaidedData,
        predictor: SetPredictor | None = None,
        *,
        severity: Severity | None = None,
        seed: int = 0,
        accuracy: str = "cases",
        span: Range | None = None,
    ) -> None:
        check_unaided(data)
        check_choice("accuracy", accuracy, ESTIMATORS)
        own_scores = data.scores_are == "nonconformity"
        usual = Nonconformity() if own_scores else ScoreThreshold()
        self.predictor = predictor or usual
        check_predictor(self.predictor)
        if own_scores != isinstance(self.predictor, Nonconformity):
            raise InputError(
                f"{predictor!r} cannot make sets from scores that are {data.scores_are}. See `scores_are`."
            )
        self.data = data
        self.severity = severity_weights(severity, data.classes)
        self.seed = seed
        self.estimator = accuracy
        self.entries = Entries(data, self.predictor, seed)
        self._span = span
        self._similar = SimilarCases(data)
        if self.predictor != usual:
            self.entries.check_row_by_row()

    def at(self, thresholds: ArrayLike, *, level: float | None = None) -> pd.DataFrame:
        """The curves at some thresholds.

        Args:
            thresholds: One or many.
            level: The level of bands, such as 0.95, which hold for one threshold at a time. None gives no bands.

        Returns:
            A row for each threshold, with `coverage`, `set_size`, `accuracy`, `harm_lower` and the three upper bounds
            on harm. All but set size have their bands in columns that end in `_low` and `_high`. The answers only bound
            accuracy, from `accuracy_lower` to `accuracy_upper`, and its band holds both bounds.
        """
        values = threshold_values(thresholds)
        data = self.data
        harms = {"harm_lower": None, **{BOUNDS[bound]: bound for bound in ("paper", "tight", "leave-one-out")}}
        columns = {
            "threshold": values,
            "coverage": self._covered.reached(values) / len(data),
            "set_size": self.entries.entered(values) / len(data),
            "accuracy": self.accuracy(values),
        }
        for name, bound in harms.items():
            columns[name] = self.loss(bound).total(values) / len(data)
        bounds = bounds_along(self.entries, values)
        ends = {"accuracy_lower": bounds.lower, "accuracy_upper": bounds.upper}
        if level is None:
            return pd.DataFrame(columns | ends)
        check_share("level", level, "()")
        coverage = columns["coverage"]
        bands = {"coverage": data.panel.interval(coverage, 0.0, level, reach=(coverage, coverage))}
        for name, bound in harms.items():
            bands[name] = self._band(columns[name], bound, values, level)
        bands["accuracy"] = bounds.interval(columns["accuracy"], level)
        for name, (low, high) in bands.items():
            columns[f"{name}_low"] = low
            columns[f"{name}_high"] = high
        return pd.DataFrame(columns | ends)

    def accuracy(self, thresholds: ArrayLike) -> np.ndarray:
        """People's accuracy with the sets, as their unaided answers predict it. `at` has its bounds.

        Args:
            thresholds: One or many.

        Returns:
            The predicted share of right answers at each.
        """
        accuracy = self.accuracy_steps.reached(thresholds) / len(self.data)
        return np.asarray(np.clip(accuracy, 0, 1).round(12))

    def breakpoints(self, most: int | None = None) -> np.ndarray:
        """The thresholds at which some set changes.

        Args:
            most: About how many to keep, chosen so that they trace the curves. None keeps all.

        Returns:
            Those thresholds and both ends of `span`, in rising order.
        """
        entries = self.entries.matrix().ravel()
        if most is not None:
            shares = np.linspace(0, 1, most // 3)
            kinds = (self.label_entry, self.entries.choice, entries)
            entries = np.concatenate([np.sort(each)[(shares * (len(each) - 1)).astype(int)] for each in kinds])
        return np.unique(np.clip(np.append(entries, self.span), *self.span))

    @cached_property
    def span(self) -> Range:
        """The lowest and highest threshold: the predictor's own, or for nonconformity scores those of the data."""
        low, high = self._span or self.predictor.span(len(self.data.classes))
        if np.isfinite([low, high]).all():
            return low, high
        scores = self.data.scores if self.data.scores_are == "nonconformity" else self.entries.matrix()
        finite = np.isfinite(scores)
        return float(scores.min(initial=np.inf, where=finite)), float(scores.max(initial=-np.inf, where=finite))

    @property
    def worst(self) -> float:
        """The most harm that one case can suffer."""
        return float(self.severity.max())

    @cached_property
    def weights(self) -> np.ndarray:
        """The severity of each case."""
        return np.asarray(self.severity[self.data.labels])

    @property
    def label_entry(self) -> np.ndarray:
        """The threshold at which each case's true label enters its set."""
        return self.entries.label

    @cached_property
    def left_out(self) -> Steps:
        """Proposition 1's loss, which falls: right alone, and the label is not in the set."""
        return Steps(self.label_entry, self.weights * self.data.success)

    def inside(self, bound: str) -> Steps:
        """The loss that bounds harm inside a covering set, which rises with the threshold."""
        if bound not in self._inside:
            sizes = self.weights * case_means(self.data, possible_harm(self.data, bound))
            self._inside[bound] = Steps(self.label_entry if bound == "paper" else self.entries.choice, sizes)
        return self._inside[bound]

    def loss(self, bound: str | None, *, of_answers: bool = False) -> Loss:
        """The loss whose mean is a bound on harm, as steps along the threshold.

        Args:
            bound: The upper bound, "tight", "paper" or "leave-one-out". None means the lower bound.
            of_answers: Whether each answer has a loss of its own, in place of each case.

        Returns:
            The steps. Their `total(thresholds)` sums the loss at each threshold.
        """
        data = self.data
        units = data.instances if of_answers else slice(None)
        weights = self.weights[units]
        falling = self.left_out
        if of_answers:
            falling = Steps(self.label_entry[units], weights * data.correct, weights)
        if bound is None:
            return Loss(falling)
        rising = self.inside(bound)
        if of_answers:
            rising = Steps(rising.at[units], weights * possible_harm(data, bound), weights)
        if bound == "paper":
            return Loss(falling, rising)
        return Loss(falling, rising, Steps(self.entries.last[units], rising.sizes, rising.most))

    def narrowed(self, sizes: np.ndarray, thresholds: ArrayLike) -> np.ndarray:
        """The mean of `sizes` counted where the set holds the label, some other label, and not every label."""
        loss = Loss(None, Steps(self.entries.choice, sizes), Steps(self.entries.last, sizes))
        return np.asarray(loss.total(thresholds) / len(self.data))

    @cached_property
    def accuracy_steps(self) -> Steps:
        """Every change of a case's chance of a right answer."""
        if self.estimator == "mnl":
            return mnl_steps(self.entries)
        return accuracy_steps(self._similar, self.entries)

    def _band(
        self, harm: np.ndarray, bound: str | None, thresholds: np.ndarray, level: float
    ) -> tuple[np.ndarray, np.ndarray]:
        panel = self.data.panel
        if panel.for_new_people and len(thresholds):
            return panel.band(self.loss(bound, of_answers=True), thresholds, level, self.worst)
        return panel.interval(harm, 0.0, level, worst=self.worst)

    @cached_property
    def _inside(self) -> dict[str, Steps]:
        return {}

    @cached_property
    def _covered(self) -> Steps:
        return Steps(self.label_entry, np.ones(len(self.data), bool))


def possible_harm(data: UnaidedData, bound: str) -> np.ndarray:
    """Which answers count towards the bound on harm inside a set that holds the label."""
    check_choice("bound", bound, BOUNDS)
    if bound != "leave-one-out":
        return ~data.correct
    # An answer counts if it is right where the others were mostly wrong, or wrong where they were not.
    others_right = data.right[data.instances] - data.correct
    mostly_wrong = 2 * others_right < data.counts[data.instances] - 1
    return np.asarray(data.correct == mostly_wrong)


def case_means(data: UnaidedData, values: np.ndarray) -> np.ndarray:
    """The mean of each case's answers."""
    return np.asarray(np.bincount(data.instances, values, len(data)) / data.counts)


def severity_weights(given: Severity | None, classes: tuple[str, ...]) -> np.ndarray:
    """The weight of each class; 1 for those that are not given."""
    weights = np.ones(len(classes))
    if not given:
        return weights
    for (name, weight), place in zip(given.items(), positions(given, classes), strict=True):
        if place < 0:
            raise InputError(f"`severity` is given for {name!r}, which is not a class. {did_you_mean(name, classes)}")
        if not 0 <= weight < np.inf:
            raise InputError(f"The `severity` of {name!r} must be a finite number of at least 0, not {weight!r}.")
        weights[place] = weight
    if not weights.any():
        raise InputError("Every class has `severity` 0, so nothing could count as harm.")
    return weights
