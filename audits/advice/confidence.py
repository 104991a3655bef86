"""The model's confidence in its advice: reading it, and cutting it into bands."""

from __future__ import annotations

import numpy as np

from audits.advice.study import NOT_RECORDED, Split
from audits.answers.checks import graded_confidence
from audits.checks import Check
from audits.tables import Table
from scm.columns.cells import meant_positions
from scm.errors import InputError, did_you_mean

BANDS = 5
_FEWEST_ON_A_SIDE = 10


def read_confidence(
    table: Table, name: str | None, label: object, advice: np.ndarray | None, labels: list[str]
) -> np.ndarray | None:
    """The confidence, NaN where missing. With a `label`, the column is the chance of that one of two."""
    if name is None:
        if label is not None:
            raise InputError("`confidence_for` says what `confidence_column` holds, so give that too.")
        return None
    values = table.numbers(name, allow_missing=True)
    if np.isnan(values).all():
        raise InputError(f"{table.source}, column {name!r}: no row has a confidence.")
    if label is None:
        return values
    if len(labels) != 2:
        raise InputError(f"`confidence_for` needs two labels, not {len(labels):,}. Give the confidence in the advice.")
    place = meant_positions([label], labels)[0]
    if place < 0:
        raise InputError(f"`confidence_for` is {label!r}, which is not a label. {did_you_mean(label, labels)}")
    table.refuse(name, (values < 0) | (values > 100), "is not a chance from 0 to 1, or from 0 to 100.")
    certain = 100 if np.nanmax(values) > 1 else 1
    table.note(
        f"column {name!r}: the model's confidence is this chance of {labels[place]!r} where it advises that, and "
        f"{certain} minus it where it advises {labels[1 - place]!r}."
    )
    # Rounding makes 1 - 0.7 the same confidence as 0.3.
    other = np.round(certain - values, np.finfo(values.dtype).precision - 2)
    if advice is None:
        return np.asarray(np.maximum(values, other))
    confidence = np.select([advice == place, advice >= 0], [values, other], np.maximum(values, other))
    if np.mean(confidence < certain / 2) > 0.5:
        raise InputError(
            f"If {name!r} is the chance of {labels[place]!r}, the model mostly advises what it thinks less likely. "
            f"Did you mean `confidence_for={labels[1 - place]!r}`?"
        )
    return np.asarray(confidence)


def confidence_checks(
    name: str, confidence: np.ndarray, aided: np.ndarray, advice: np.ndarray | None, labels: list[str]
) -> list[Check]:
    """Whether the column is what it is said to be. A rule on any column keeps its promise, so none is decisive."""
    return [_one_sided(name, confidence, advice, labels), graded_confidence(confidence), _complete(confidence[aided])]


def bands(confidence: np.ndarray) -> Split:
    """Up to five bands with about equal numbers of rows. Equal values stay together."""
    known = ~np.isnan(confidence)
    levels, counts = np.unique(confidence[known], return_counts=True)
    firsts = np.arange(levels.size)
    if levels.size > BANDS:
        middles = (counts.cumsum() - counts / 2) / counts.sum()
        _, firsts = np.unique((middles * BANDS).astype(int), return_index=True)
    lasts = np.append(firsts[1:], levels.size) - 1
    codes = np.searchsorted(levels[firsts], confidence, side="right") - 1
    codes[~known] = firsts.size
    return Split(codes, [*_band_names(levels[firsts], levels[lasts]), NOT_RECORDED])


def _band_names(lows: np.ndarray, highs: np.ndarray) -> list[str]:
    """With as many digits as keep the bands' ends apart."""
    ends = np.unique([lows, highs])
    digits = 3
    while len({f"{end:.{digits}g}" for end in ends}) < ends.size:
        digits += 1
    names = []
    for low, high in zip(lows + 0.0, highs + 0.0, strict=True):
        name = f"{low:.{digits}g}"
        if high > low:
            name += f" to {high:.{digits}g}"
        names.append(name)
    return names


def _complete(confidence: np.ndarray) -> Check:
    name = "confidence on every row"
    missing = int(np.count_nonzero(np.isnan(confidence)))
    if not missing:
        return Check(name, "passed", "Every aided answer has the model's confidence.", decisive=False)
    detail = (
        f"The model's confidence is missing for {missing:,} of {confidence.size:,} aided answers. No threshold shows "
        "advice on such cases, so their harm is not counted in one. Fill it in if advice would be shown there."
    )
    return Check(name, "failed", detail, decisive=False)


def _one_sided(column: str, values: np.ndarray, advice: np.ndarray | None, labels: list[str]) -> Check:
    """It fails if low values advise one label and high values the other, as a probability of one label would."""
    name = "meaning of the confidence"
    if advice is None or len(labels) != 2:
        return Check(name, "not run", "It needs two labels, and the advice on each row.", decisive=False)
    sides = [values[(advice == place) & ~np.isnan(values)] for place in (0, 1)]
    if min(side.size for side in sides) < _FEWEST_ON_A_SIDE:
        return Check(name, "not run", f"It needs {_FEWEST_ON_A_SIDE} rows that advise each label.", decisive=False)
    for high, low in ((0, 1), (1, 0)):
        if sides[high].min() >= sides[low].max() and sides[high].max() > sides[low].min():
            detail = (
                f"Column {column!r} is high when the advice is {labels[high]!r} and low when it is {labels[low]!r}, "
                f"so it may not be the confidence in the advice. If it is the chance of {labels[high]!r}, pass "
                f"`confidence_for={labels[high]!r}`."
            )
            return Check(name, "failed", detail, decisive=False)
    return Check(name, "passed", "The confidence does not merely say which label was advised.", decisive=False)
