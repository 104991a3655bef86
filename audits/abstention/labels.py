"""The target of a classifier, checked."""

from __future__ import annotations

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from pandas.api import types

from audits.tables import aligned
from scm.columns.cells import positions
from scm.errors import InputError, quoted

MAX_CLASSES = 100


def in_row_order(features: object, labels: ArrayLike) -> ArrayLike:
    """`labels` matched to the rows of `features` by their index, where both have one."""
    if isinstance(features, pd.DataFrame) and isinstance(labels, pd.Series | pd.DataFrame):
        return aligned(features, {"the target": labels})["the target"]
    return labels


def as_labels(labels: ArrayLike | None, rows: int) -> np.ndarray:
    """One class per row."""
    if labels is None:
        raise InputError("Fitting requires y to be passed, but the target y is None. Give one label per row.")
    values = np.asarray(labels)
    if values.ndim == 2 and values.shape[1] == 1:
        values = values[:, 0]
    if values.shape != (rows,):
        raise InputError(f"The target must hold one label for each of the {rows:,} rows, not shape {values.shape}.")
    if missing := int(pd.isna(values).sum()):
        raise InputError(f"The target is missing in {missing:,} of {rows:,} rows. Drop those rows, or label them.")
    if values.dtype == object:
        kind = types.infer_dtype(values)
        if kind in ("mixed", "mixed-integer"):
            raise InputError("The target mixes text and numbers. Make all labels one or the other.")
        if kind != "string":
            values = np.array(values.tolist())
    if values.dtype.kind == "f" and not (np.isfinite(values) & (values == np.rint(values))).all():
        raise InputError("The target is continuous, but classes are needed. Cut it into ranges first.")
    return values


def check_classes(labels: np.ndarray) -> None:
    """Refuse a target from which no classifier can be learnt."""
    classes = pd.unique(labels).tolist()
    if len(classes) == 1:
        raise InputError(f"The target has only one class, {classes[0]!r}. A classifier needs rows of two or more.")
    mostly_distinct = len(classes) > 20 and 2 * len(classes) > len(labels)
    if len(classes) > MAX_CLASSES or mostly_distinct:
        raise InputError(
            f"The target has {len(classes):,} different values in {len(labels):,} rows, like a measurement or an "
            f"identifier. Choose a column of at most {MAX_CLASSES} classes, or cut this one into ranges."
        )


def as_known(labels: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """`labels` as a classifier with these `classes` spells them. A file's "1" is its 1."""
    codes, distinct = pd.factorize(labels)
    own = set(distinct.tolist())
    known = set(classes.tolist())
    if own <= known:
        return labels
    places = positions(distinct, classes)
    if (places >= 0).all():
        return np.asarray(classes[places[codes]])
    if own.isdisjoint(known) or _counted_from_one(own, known) or _counted_from_one(known, own):
        raise InputError(
            f"The classifier answers {quoted(classes.tolist())}, but the target holds {quoted(sorted(own))}. "
            "Give the labels as the classifier knows them."
        )
    return labels


def _counted_from_one(first: set[object], second: set[object]) -> bool:
    """Whether `first` counts from 1 the classes that `second` counts from 0."""
    count = max(len(first), len(second))
    fits = first <= set(range(1, count + 1)) and second <= set(range(count))
    return fits and count in first and 0 in second
