"""What each answer and each case adds to harm and to its upper bounds."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from audits.answers.unaided import UnaidedData
from scm.columns.cells import positions
from scm.errors import InputError, check_choice, did_you_mean

BOUNDS = {"tight": "harm_upper", "paper": "harm_upper_paper", "leave-one-out": "harm_upper_leave_one_out"}
"""Each upper bound under interventional monotonicity, and its column."""

Severity = Mapping[Any, float]
"""The weight of harm by true label. Labels may be of any type."""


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
