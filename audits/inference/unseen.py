"""The kind of person that a small panel lacks.

If one person in ten always follows the advice, eight people include none of them 43% of the time, and their answers
then show neither the harm nor any spread. So a limit counts one more person, who is as extreme as anyone could be.
"""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike


def unseen_shift(room: ArrayLike, people: float) -> np.ndarray:
    """How far one more person moves the mean of these `people`, if that person's value lies `room` beyond it.

    For a promise on average that is all it takes: it is conformal risk control with the person as the unit.
    """
    return np.asarray(np.maximum(room, 0) / (people + 1))


def with_unseen(margin: ArrayLike, room: ArrayLike, people: float, tail: float) -> np.ndarray:
    """A one-sided `margin` that fails with the chance `tail`, widened for people whose value lies `room` further out.

    If all who were seen agree, it is the exact limit: such people may be as common as is missed with that chance.
    Otherwise the doubt about how common they are and the margin add as their squares do.
    """
    shift = unseen_shift(room, people)
    alone = np.maximum(room, 0) * (1 - tail ** (1 / people))
    return np.asarray(shift + np.hypot(margin, np.maximum(alone - shift, 0)))
