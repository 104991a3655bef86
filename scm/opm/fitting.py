"""An outcome prediction model learnt from simulated patients."""

from collections.abc import Callable
from typing import Any

import numpy as np

from scm.errors import InputError

TRAINING_START = 2**48
"""Training patients start here in the population of a seed, far from any that a study draws with the same seed."""


def is_estimator(value: object) -> bool:
    """Whether `value` follows scikit-learn's conventions."""
    return hasattr(value, "fit") and (hasattr(value, "predict_proba") or hasattr(value, "predict"))


def is_fitted(estimator: Any) -> bool:
    from sklearn.exceptions import NotFittedError
    from sklearn.utils.validation import check_is_fitted

    try:
        check_is_fitted(estimator)
    except NotFittedError:
        return False
    return True


def _design(x: np.ndarray, groups: int | None) -> np.ndarray:
    return x.reshape(len(x), -1) if groups is None else x[:, None] == np.arange(groups)


def fit(estimator: Any, x: np.ndarray, outcome: np.ndarray, groups: int | None, seed: int) -> Any:
    """A fitted copy, whose own chance `seed` fixes. Groups become one indicator column each."""
    from sklearn.base import clone

    if outcome.all() or not outcome.any():
        raise InputError(f"All {len(x):,} training patients have the same outcome, so no model can be fitted.")
    copy = clone(estimator)
    unseeded = [name for name, value in copy.get_params().items() if name.endswith("random_state") and value is None]
    return copy.set_params(**dict.fromkeys(unseeded, seed % 2**32)).fit(_design(x, groups), outcome.astype(int))


def predictor(estimator: Any, groups: int | None) -> Callable[[np.ndarray], np.ndarray]:
    """The fitted estimator's P(Y = 1), as a function of features."""
    if hasattr(estimator, "predict_proba"):
        return lambda x: estimator.predict_proba(_design(x, groups))[:, 1]
    return lambda x: estimator.predict(_design(x, groups))
