"""The signs that an experiment is not what its test and its bounds take it for."""

from __future__ import annotations

import numpy as np

from audits.answers.cases import first_choice
from audits.answers.checks import above_chance
from audits.checks import Check
from audits.inference.panel import Panel
from audits.prediction_sets.experiment.data import ExperimentData

_UNNAMED = "The data do not say who answered. Name that column with `worker`."
_MUCH_VARIANCE = 0.5
"""Workers who add this share of the variance that the intervals allow for make them a fifth too narrow."""


def experiment_checks(data: ExperimentData, *, tied: bool) -> list[Check]:
    """`tied` says whether workers are tied to set sizes."""
    choice = first_choice(data.scores, data.scores_are)
    classifier = above_chance("classifier above chance", "The classifier does", choice, data.labels)
    return [classifier, _random_sets(data, tied), _many_workers(data), _unaided_responses(data)]


def _random_sets(data: ExperimentData, tied: bool) -> Check:
    name = "sets at random"
    if data.workers is None:
        return Check(name, "not run", _UNNAMED)
    if not tied:
        return Check(name, "passed", "Workers do not differ in the sizes that they saw, and seldom saw a case twice.")
    detail = (
        "Workers are tied to set sizes or see a case several times. So a finding must also pass an approximate test "
        "with the worker as the unit, no detectable violation is given, and the sampling error of the bounds is "
        "understated. Give each worker a size at random for each case, and each case once."
    )
    return Check(name, "failed", detail)


def _many_workers(data: ExperimentData) -> Check:
    """The intervals count cases, which is enough unless the luck of the panel matters beside that of the cases."""
    name = "number of people"
    if data.workers is None:
        return Check(name, "not run", _UNNAMED, decisive=False)
    panel = Panel(data.instances, data.workers)
    right = data.correct.astype(float)
    of_cases = right.var() / len(data)
    if not panel.too_few and panel.variance(right) <= _MUCH_VARIANCE * of_cases:
        return Check(name, "passed", "Differences between workers add little to the sampling error.", decisive=False)
    detail = (
        f"There are too few workers ({panel.n_people:,}) for their differences to average out, so the intervals of "
        "accuracy and harm are for these workers only. To speak for others, collect more workers' responses."
    )
    return Check(name, "failed", detail, decisive=False)


def _unaided_responses(data: ExperimentData) -> Check:
    name = "unaided responses"
    lacking = np.count_nonzero(data.counts[:, -1] == 0)
    if not lacking:
        return Check(name, "passed", "Every case has one.", decisive=False)
    detail = (
        f"{lacking:,} of {len(data):,} cases have no unaided response (size {len(data.classes)}), which widens the "
        "bounds on harm. To narrow them, show each case with all labels too."
    )
    return Check(name, "failed", detail, decisive=False)
