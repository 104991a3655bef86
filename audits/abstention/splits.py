"""Splits that keep identical rows on one side and every class among the rows that fit the classifier."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd
from pandas.api import types

from scm.errors import InputError

MAX_CLASSES = 100


def as_labels(labels: Any, rows: int) -> np.ndarray:
    """One class a row, checked."""
    if labels is None:
        raise InputError("Fitting requires y to be passed, but the target y is None. Give one label a row.")
    values = np.asarray(labels)
    values = values[:, 0] if values.ndim == 2 and values.shape[1] == 1 else values
    if values.shape != (rows,):
        raise InputError(f"The target must hold one label for each of the {rows:,} rows, not shape {values.shape}.")
    if missing := int(pd.isna(values).sum()):
        raise InputError(f"The target is missing in {missing:,} of {rows:,} rows. Drop those rows, or label them.")
    if values.dtype == object:
        if types.infer_dtype(values) in ("mixed", "mixed-integer"):
            raise InputError("The target mixes text and numbers. Make all labels one or the other.")
        values = values if types.infer_dtype(values) == "string" else np.array(values.tolist())
    if values.dtype.kind == "f" and not (np.isfinite(values) & (values == np.rint(values))).all():
        raise InputError("The target is continuous, but classes are needed. Cut it into ranges first.")
    return values


def check_classes(labels: np.ndarray) -> None:
    """Refuse a target from which no classifier can be learnt."""
    classes = pd.unique(labels).tolist()
    if len(classes) == 1:
        raise InputError(f"The target has only one class, {classes[0]!r}. A classifier needs rows of two or more.")
    if len(classes) > MAX_CLASSES or (len(classes) > 20 and 2 * len(classes) > len(labels)):
        raise InputError(
            f"The target has {len(classes):,} different values in {len(labels):,} rows, like a measurement or an "
            f"identifier. Choose a column of at most {MAX_CLASSES} classes, or cut this one into ranges."
        )


def hold_out(groups: np.ndarray, labels: np.ndarray, share: float, rng: np.random.Generator) -> np.ndarray:
    """A mask of whole groups, about `share` of those of each class. One group of each class is never held out."""
    groups, classes = np.unique(groups, return_inverse=True)[1], pd.factorize(labels, sort=True)[0]
    luck = rng.permutation(groups.max() + 1)
    # A group with mixed labels counts for the label of one of its rows, drawn at random.
    by_group = np.lexsort((classes, groups))
    sizes = np.bincount(groups)
    stratum = classes[by_group[np.cumsum(sizes) - sizes + rng.integers(sizes)]]
    due = np.floor(np.arange(luck.size + 1) * share + rng.random())
    held = np.zeros(luck.size, dtype=bool)
    held[np.lexsort((luck, stratum))] = np.diff(due) > 0
    for label in np.setdiff1d(classes, classes[~held[groups]]):
        members = groups[classes == label]
        held[members[luck[members].argmin()]] = False
    return held[groups]


def at_most(positions: np.ndarray, count: int | None, rng: np.random.Generator) -> np.ndarray:
    """All `positions`, or a random `count` of them in their order."""
    return positions if count is None or positions.size <= count else np.sort(rng.permutation(positions)[:count])
