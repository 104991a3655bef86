"""What unaided answers leave open about accuracy with sets.

An answer outside the set does not say what would have been chosen inside it. Other answers to the case can stand in
for it, if people are alike. Where none can, the choice is counted as wrong for one bound and as right for the other.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from audits.answers.unaided import UnaidedData
from audits.inference.panel import Panel
from audits.inference.steps import Loss, Steps
from audits.prediction_sets.accuracy import first_answers, own_chances, own_steps
from audits.prediction_sets.entries import Entries


@dataclass(frozen=True, eq=False)
class AccuracyBounds:
    """Accuracy lies from `lower` to `upper`, to each of which the `panel` adds one of the `variances`.

    `reach` holds the accuracy of a person who is never right alone, and of one who always is.
    """

    panel: Panel
    lower: np.ndarray
    upper: np.ndarray
    variances: tuple[ArrayLike, ArrayLike]
    reach: tuple[ArrayLike, ArrayLike]

    def interval(self, predicted: ArrayLike, level: float) -> tuple[np.ndarray, np.ndarray]:
        """An interval that holds both bounds, and also the prediction, which for the MNL can lie outside them."""
        low, _ = self.panel.interval(self.lower, self.variances[0], level, reach=self.reach)
        _, high = self.panel.interval(self.upper, self.variances[1], level, reach=self.reach)
        return np.minimum(low, predicted), np.maximum(high, predicted)


def bounds_of_sets(data: UnaidedData, sets: np.ndarray) -> AccuracyBounds:
    """With any boolean masks."""
    cases = data.instances
    panel = data.panel
    covered = sets[np.arange(len(data)), data.labels]
    forced = covered & (sets.sum(axis=1) == 1)
    surely = forced[cases] | (covered[cases] & data.correct)
    perhaps = covered[cases] & (data.correct | ~sets[cases, data.answers])
    if data.people_differ:
        lower = panel.shares @ surely
        upper = panel.shares @ perhaps
    else:
        own, offered = own_chances(data, sets)
        lower = np.maximum(own, forced).mean()
        upper = np.where(offered > 0, own, covered).mean()
    variances = (panel.variance(surely), panel.variance(perhaps))
    return AccuracyBounds(panel, _tidy(lower), _tidy(upper), variances, (forced.mean(), covered.mean()))


def bounds_along(entries: Entries, thresholds: np.ndarray) -> AccuracyBounds:
    """With a predictor's sets, exactly at any number of thresholds."""
    data = entries.data
    panel = data.panel
    if not len(thresholds):
        return AccuracyBounds(panel, thresholds, thresholds, (0.0, 0.0), (0.0, 1.0))
    answers_enter = entries.answers()
    if data.people_differ:
        lower, upper = (panel.mean_along(each, thresholds) for each in _of_answers(entries, answers_enter))
    else:
        lower, upper = _pooled(entries, answers_enter, thresholds)
    if not panel.for_new_people:
        return AccuracyBounds(panel, _tidy(lower), _tidy(upper), (0.0, 0.0), (0.0, 1.0))
    surely, perhaps = _of_answers(entries, answers_enter)
    variances = (panel.variance_along(surely, thresholds), panel.variance_along(perhaps, thresholds))
    ones = np.ones(len(data))
    covered = Steps(entries.label, ones).reached(thresholds) / len(data)
    forced = covered - Steps(entries.choice, ones).reached(thresholds) / len(data)
    return AccuracyBounds(panel, _tidy(lower), _tidy(upper), variances, (forced, covered))


def _of_answers(entries: Entries, answers_enter: np.ndarray) -> tuple[Loss, Loss]:
    """A wrong answer is surely mended while the label is alone in the set, and perhaps until that answer enters."""
    data = entries.data
    covered = Steps(entries.label[data.instances], np.ones(len(data.answers)))
    wrong = (~data.correct).astype(float)
    surely = Loss(None, covered, Steps(entries.choice[data.instances], wrong))
    perhaps = Loss(None, covered, Steps(np.maximum(answers_enter, covered.at), wrong))
    return surely, perhaps


def _pooled(entries: Entries, answers_enter: np.ndarray, thresholds: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The same for a case that nobody got right. Every other case has an answer in its set once the label is."""
    data = entries.data
    unsolved = data.right == 0
    ones = np.ones(np.count_nonzero(unsolved))
    first_answer = np.maximum(first_answers(data, answers_enter), entries.label)
    total = own_steps(entries, answers_enter).reached(thresholds)
    total = total + Steps(entries.label[unsolved], ones).reached(thresholds)
    lower = total - Steps(entries.choice[unsolved], ones).reached(thresholds)
    upper = total - Steps(first_answer[unsolved], ones).reached(thresholds)
    return lower / len(data), upper / len(data)


def _tidy(accuracy: ArrayLike) -> np.ndarray:
    return np.asarray(np.clip(accuracy, 0, 1).round(12))
