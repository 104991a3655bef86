"""Whether answers have anything to do with the labels."""

import math

import numpy as np

_STANDARD_ERRORS = 3
_CLEAR_KAPPA = 0.5
_SOME_SKILL = 0.2


def no_better_than_chance(answers: np.ndarray, labels: np.ndarray) -> bool:
    """Whether these codes agree about as rarely as they would if shuffled, as when they were matched wrongly.

    A few rows cannot show anything, so they pass if they get half of the way from chance to perfect.
    """
    chance, lead, error, _ = _agreement(answers, labels)
    return lead <= _STANDARD_ERRORS * error + 1e-12 and lead < _CLEAR_KAPPA * (1 - chance)


def surely_near_chance(answers: np.ndarray, labels: np.ndarray) -> bool:
    """Whether, beyond that, there are enough rows to rule out even a fifth of the lead that these codes could have."""
    chance, lead, error, most = _agreement(answers, labels)
    return no_better_than_chance(answers, labels) and lead + 2 * error + 1e-6 < _SOME_SKILL * (most - chance)


def _agreement(answers: np.ndarray, labels: np.ndarray) -> tuple[float, float, float, float]:
    """The agreement of chance, the lead over it, that lead's error, and the most agreement that any order gives."""
    n = len(labels)
    classes = int(max(answers.max(), labels.max())) + 1
    answer_shares = np.bincount(answers, minlength=classes) / n
    label_shares = np.bincount(labels, minlength=classes) / n
    chance = float(answer_shares @ label_shares)
    lead = float(np.mean(answers == labels)) - chance
    # Fleiss, Cohen and Everitt's variance of agreement between independent raters.
    variance = chance + chance**2 - float(answer_shares * label_shares @ (answer_shares + label_shares))
    error = math.sqrt(max(variance, 0) / n)
    return chance, lead, error, float(np.minimum(answer_shares, label_shares).sum())
