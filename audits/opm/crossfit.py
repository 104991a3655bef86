"""A logistic outcome model that never scores a row that it was fitted on."""

from typing import Any

import numpy as np
import pandas as pd

from scm.errors import InputError

FOLDS = 5
MAX_CATEGORIES = 100
"""A text feature keeps this many columns; its rarest labels share the last."""


def assign_folds(historic: np.ndarray, outcome: np.ndarray, seed: int) -> np.ndarray:
    """A fold for every row, dealt evenly within each arm and outcome."""
    order = np.random.default_rng(seed).permutation(len(outcome))
    kinds = 3 * historic + np.nan_to_num(outcome, nan=2)
    folds = np.empty(len(outcome), int)
    folds[order[np.argsort(kinds[order], kind="stable")]] = np.arange(len(outcome)) % FOLDS
    return folds


def cross_fit(features: pd.DataFrame, outcome: np.ndarray, historic: np.ndarray, seed: int) -> np.ndarray:
    """Each row's P(Y = 1) under the historic policy, from a model fitted on the `historic` rows of the other folds.

    Rows of the other arm are scored in just the same way, so that a score does not betray its row's arm.
    """
    usable = historic & ~np.isnan(outcome)
    ones, zeros = int(np.sum(outcome[usable] == 1)), int(np.sum(outcome[usable] == 0))
    if min(ones, zeros) < FOLDS:
        raise InputError(
            f"The historic arm has {ones:,} rows with outcome 1 and {zeros:,} with outcome 0, and a model needs "
            f"at least {FOLDS} of each. Give a ready score with --score."
        )
    is_text = np.array([kind.kind != "f" for kind in features.dtypes])
    columns = [features[name] for name in features]
    design = np.column_stack([each if each.dtype.kind == "f" else pd.factorize(each)[0] + 1 for each in columns])
    folds, score = assign_folds(historic, outcome, seed), np.empty(len(outcome))
    for fold in range(FOLDS):
        train, held = usable & (folds != fold), folds == fold
        score[held] = _model(is_text).fit(design[train], outcome[train]).predict_proba(design[held])[:, 1]
    return score


def _model(is_text: np.ndarray) -> Any:
    from sklearn.compose import make_column_transformer
    from sklearn.impute import SimpleImputer
    from sklearn.linear_model import LogisticRegression
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import OneHotEncoder, StandardScaler

    numbers = make_pipeline(SimpleImputer(add_indicator=True, keep_empty_features=True), StandardScaler())
    labels = OneHotEncoder(handle_unknown="infrequent_if_exist", max_categories=MAX_CATEGORIES)
    columns = make_column_transformer((numbers, ~is_text), (labels, is_text))
    return make_pipeline(columns, LogisticRegression(max_iter=1000))
