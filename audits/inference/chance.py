"""Whether answers have anything to do with the labels."""

import math

import numpy as np

_STANDARD_ERRORS = 3
_CLEAR_KAPPA = 0.5


def no_better_than_chance(answers: np.ndarray, labels: np.ndarray) -> bool:
    """Whether these codes agree about as rarely as they would if shuffled, as when they were matched wrongly.

    A few rows cannot show anything, so they pass if they get half of the way from chance to perfect.
    """
    n = len(labels)
    classes = int(max(answers.max(), labels.max())) + 1
    answer_shares = np.bincount(answers, minlength=classes) / n
    label_shares = np.bincount(labels, minlength=classes) / n
    chance = float(answer_shares @ label_shares)
    lead = float(np.mean(answers == labels)) - chance
    # Fleiss, Cohen and Everitt's variance of agreement between independent raters.
    variance = chance + chance**2 - float(answer_shares * label_shares @ (answer_shares + label_shares))
    error = math.sqrt(max(variance, 0) / n)
    return lead <= _STANDARD_ERRORS * error + 1e-12 and lead < _CLEAR_KAPPA * (1 - chance)
