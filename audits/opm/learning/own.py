"""What has to be found out about a user's own model: how it takes weights, and what it does with labels."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from audits.opm.learning.encoding import Labelled
from audits.opm.learning.groupings import as_labels
from audits.opm.learning.regression import LINEAR, UNSHRUNK, Columns, fit_weights
from audits.opm.learning.tasks import Task

TRIAL_PEOPLE = 5
"""A user's model is asked about this many people under each label, to see whether it tells the labels apart."""


def weight_argument(model: object) -> str:
    """The name under which a model's fit takes weights. A pipeline, also one in a search, hands them to a step."""
    from sklearn import get_config

    if get_config()["enable_metadata_routing"]:
        return "sample_weight"
    if steps := getattr(model, "steps", None):
        name, last = steps[-1]
        return f"{name}__{weight_argument(last)}"
    is_search = hasattr(model, "refit") and hasattr(model, "estimator")
    return weight_argument(getattr(model, "estimator", None)) if is_search else "sample_weight"


def fits_unweighted(model: Any, rows: pd.DataFrame, target: np.ndarray) -> bool:
    """Whether the model can be fitted without weights."""
    try:
        model.fit(rows, target)
    except Exception:  # Each library has its own kind of error.
        return False
    return True


def pools(index: Callable[[pd.DataFrame], np.ndarray], seen: pd.DataFrame, name: str) -> bool:
    """Whether two of the labels that a model has `seen` in this column get the same `index` for the same people."""
    labels = seen[name].drop_duplicates()
    people = np.linspace(0, len(seen) - 1, TRIAL_PEOPLE).astype(int)
    trial = seen.take(np.tile(people, len(labels))).reset_index(drop=True)
    trial[name] = labels.repeat(TRIAL_PEOPLE).array
    return len(np.unique(index(trial).reshape(len(labels), -1).round(10), axis=0)) < len(labels)


def without_effects(
    index: Callable[[pd.DataFrame], np.ndarray], task: Task, frame: pd.DataFrame, columns: Sequence[Labelled]
) -> np.ndarray:
    """Every row's `index`, less the mean amount by which its label in each of the `columns` moves it.

    A model of the outcome that pools small labels leaves a bias that the later fit of their effects cannot
    undo. So that fit gets them whole, as after a built-in model. How other columns move the index within a label is
    kept, and so is the mean prediction. A model that is right would be made worse.
    """
    given = index(frame)
    alike = frame.copy()
    for each in columns:
        alike.loc[:, each.column] = frame[each.column].cat.categories[0]
    labels = Columns(np.empty((len(frame), 0)), as_labels(columns), label_penalty=UNSHRUNK)
    rest = given - labels @ fit_weights(LINEAR, labels, given - index(alike), weights=task.weights)
    before, after = (np.average(task.family.mean(each), weights=task.weights) for each in (given, rest))
    return np.asarray(rest + task.family.link(before) - task.family.link(after))
