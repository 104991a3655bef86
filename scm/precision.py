"""Scores in single precision, read so that a tie falls on the side on which it falls in double precision."""

import numpy as np
from numpy.typing import ArrayLike

from scm.errors import InputError

PARTS = 210_000
"""Scores of up to four decimals, and shares of 3, 7, 30 or 300 votes, are whole multiples of one over this."""


def as_floats(scores: ArrayLike) -> np.ndarray:
    """An array of doubles, or of float32 if that is what the scores hold, as the nullable columns of pandas may."""
    try:
        values = np.asarray(scores)
        if values.dtype == object and hasattr(scores, "dtypes"):
            kinds = {getattr(each, "numpy_dtype", each) for each in np.ravel(scores.dtypes)}
            if kinds == {np.dtype(np.float32)}:
                values = values.astype(np.float32)
        if values.dtype == np.float32:
            return values
        return values.astype(float, copy=False)
    except (TypeError, ValueError) as error:
        raise InputError(f"Scores must be numbers: {error}") from error


def restored(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The doubles behind float32 `values`, and the rows for which they are known because each cell is a round share.

    >>> restored(np.float32([[0.7, 0.3]]))[0].tolist()
    [[0.7, 0.3]]
    """
    doubles = values.astype(float)
    shares = np.round(doubles * PARTS) / PARTS
    matches = shares.astype(np.float32) == values
    known = np.asarray(matches.all(axis=tuple(range(1, values.ndim))))
    doubles[known] = shares[known]
    return doubles, known


def possible_doubles(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The lowest and the highest double that each of these float32 `values` may have been."""
    doubles, known = restored(values)
    reach = 0.49999 * np.abs(np.spacing(np.where(np.isfinite(values), values, 0))).astype(float)
    reach[known] = 0
    return doubles - reach, doubles + reach
