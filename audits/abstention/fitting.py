"""A classifier made ready for the search: fitted on a part of the rows, or kept as it came."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from audits.abstention.boosting import DefaultClassifier
from audits.abstention.classifier import (
    BlackBox,
    Classifier,
    as_classifier,
    ask,
    call,
    own_classes,
    stays_fitted,
)
from audits.abstention.features.rows import Layout, Rows
from audits.abstention.labels import as_known, as_labels, check_classes
from audits.abstention.sample import Sample, hold_out
from audits.checks import Check
from audits.inference.chance import no_better_than_chance
from scm.errors import InputError, quoted
from scm.fitting.feeds import Feed
from scm.fitting.own_models import OwnModel
from scm.mechanisms.features import fitted_columns, with_categories
from scm.report.numbers import percent

CHECKED_ROWS = 2_000
REFITTED = (
    "The classifier was fitted already, but a copy of it was fitted afresh, and the results are those of the copy. "
    "Pass `prefit=True` to use it as it is."
)


@dataclass(frozen=True, eq=False)
class Fitted:
    """The classifier, the `labels` as it spells them, and which rows are `unseen` by it.

    `search_order` holds its classes in an order that their names do not decide.
    """

    box: BlackBox
    labels: np.ndarray
    unseen: np.ndarray
    search_order: list[Hashable]
    checks: list[Check]


def features_of(rows: Rows, model: Classifier | None, prefit: bool) -> Rows:
    """For a model that stays fitted and knows its columns, those columns in its order. Otherwise all of them."""
    if rows.library is None or model is None or not stays_fitted(model, prefit):
        return rows
    names = fitted_columns(model, list(rows.frame.columns))
    if names is None:
        return rows
    return Rows(rows.frame[names], rows.library)


def keep_fitted(model: Classifier, layout: Layout, frame: pd.DataFrame, sample: Sample) -> Fitted:
    model = as_classifier(model, layout.native(with_categories(model, frame[:CHECKED_ROWS])))
    return _checked(model, layout, frame, sample, np.ones(len(frame), dtype=bool), refitted=False)


def fit_copy(
    model: Classifier | None,
    layout: Layout,
    frame: pd.DataFrame,
    sample: Sample,
    tuning_share: float,
    rng: np.random.Generator,
) -> Fitted:
    """Fit a copy of `model`, or the default classifier, on all but `tuning_share` of the rows."""
    check_classes(sample.labels)
    held = hold_out(sample.groups, sample.codes, tuning_share, rng)
    if not held.any():
        raise InputError(
            f"With {np.unique(sample.groups).size} distinct rows, none is left to tune the threshold. Give more rows, "
            "or pass `group_identical=False` if rows that look alike are different cases."
        )
    seed = int(rng.integers(2**31 - 1))
    copy: Classifier
    if model is None:
        least_leaf = int(np.clip(len(frame) // 10, 1, 20))
        copy = DefaultClassifier(sample.space, layout, sample.classes, least_leaf, seed)
    else:
        copy = OwnModel(model, seed)
    call(copy, "fit", layout.native(frame[~held]), sample.labels[~held])
    if isinstance(copy, OwnModel) and copy.feed_ is None:
        copy = copy.model_
    return _checked(copy, layout, frame, sample, held, refitted=own_classes(model) is not None)


def _checked(
    model: Classifier, layout: Layout, frame: pd.DataFrame, sample: Sample, unseen: np.ndarray, *, refitted: bool
) -> Fitted:
    classes = own_classes(model)
    if classes is None:
        answers = as_labels(ask(model, "predict", layout.native(frame)), len(frame))
        classes = np.array(sorted({*answers.tolist(), *as_known(sample.labels, np.unique(answers)).tolist()}))
    box = BlackBox(model, layout, classes)
    spelt = as_known(sample.classes, classes)
    labels = spelt[sample.codes]
    unknown = [each for each in spelt.tolist() if each not in classes.tolist()]
    checked = np.flatnonzero(unseen)
    checked = checked[:: checked.size // CHECKED_ROWS + 1]
    chance = _check_chance(box.answers(frame.iloc[checked]), labels[checked])
    places = {label: place for place, label in enumerate(spelt.tolist())}
    search_order = sorted(classes.tolist(), key=lambda label: places.get(label, len(places)))
    checks = [_check_same(refitted), _check_known(unknown), chance]
    if isinstance(model, OwnModel) and model.feed_ is not None and model.feed_.levels and not model.feed_.keeps_text:
        checks.append(_check_indicators(model.feed_))
    return Fitted(box, labels, unseen, search_order, checks)


def _check_indicators(feed: Feed) -> Check:
    name = "labels as indicators"
    if not feed.pooled:
        return Check(name, "passed", "The classifier takes no text, so each label got an indicator.", decisive=False)
    detail = (
        f"The classifier takes no text, and got indicators of only the {feed.most_labels} commonest labels of "
        f"{quoted(feed.pooled)}. The others all look alike to it. To keep them apart, give it an encoder of its own."
    )
    return Check(name, "failed", detail, decisive=False)


def _check_same(refitted: bool) -> Check:
    if refitted:
        return Check("same classifier", "failed", REFITTED, decisive=False)
    return Check("same classifier", "passed", "No earlier fit was set aside.")


def _check_known(unknown: list[str]) -> Check:
    if not unknown:
        return Check("known classes", "passed", "The classifier can answer every class in the labels.")
    detail = (
        f"The classifier never answers {quoted(sorted(unknown))}, so it is wrong on every such row. Check how the "
        "classes are spelt."
    )
    return Check("known classes", "failed", detail, decisive=False)


def _check_chance(answers: np.ndarray, labels: np.ndarray) -> Check:
    codes, _ = pd.factorize(np.concatenate([answers, labels], dtype=object))
    answer_codes, label_codes = np.split(codes, 2)
    found = f"is right on {percent(np.mean(answer_codes == label_codes))} of {len(labels):,} rows that it has not seen."
    if not no_better_than_chance(answer_codes, label_codes):
        return Check("skill", "passed", f"The classifier beats chance: it {found}")
    detail = (
        f"The classifier may do no better than chance: it {found} Check that the labels belong to these rows, and "
        "that the features are those that it needs."
    )
    return Check("skill", "failed", detail, decisive=False)
