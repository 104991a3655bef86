"""Fit, tune and test an abstaining classifier on three separate parts of one table."""

from __future__ import annotations

import warnings
from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from threadpoolctl import threadpool_limits

from audits.abstention.checks import check_classes, check_counterfactuals, check_evidence, check_people, check_unseen
from audits.abstention.classifier import Classifier, as_classifier, has_scores, stays_fitted
from audits.abstention.comparison import ConfidenceAreas, ratio
from audits.abstention.data import labelled
from audits.abstention.estimator import ClassifierWarning, L2LoRe
from audits.abstention.explanation import CONFIDENCES, Explanation
from audits.abstention.features.names import Directions, Groups, Names, Ranges
from audits.abstention.features.rows import Layout, Rows
from audits.abstention.features.space import FeatureSpace
from audits.abstention.fitting import features_of
from audits.abstention.labels import as_known
from audits.abstention.policy import rejection_figures
from audits.abstention.result import AbstentionAudit
from audits.abstention.sample import Sample, at_most, hold_out
from audits.checks import failures
from audits.inference.design import Design
from audits.inference.means import share
from audits.tables import TableLike
from audits.tables.naming import Names as Words
from scm.errors import InputError, check_count, quoted
from scm.estimate import Estimate
from scm.mechanisms.features import native_categories

TEST_SHARE = 0.2
MIN_DISTINCT_ROWS = 30
MIN_EXPLAINED_ROWS = 10
MAX_EXPLAINED_ROWS = 100_000


def audit_abstention(
    data: TableLike,
    target: str | int | ArrayLike,
    *,
    classifier: Classifier | None = None,
    prefit: bool = False,
    categorical: Names = None,
    frozen: Names = None,
    ranges: Ranges = None,
    directions: Directions = None,
    one_hot: Groups = None,
    find_one_hot: bool = True,
    ignore: Names = None,
    rank_by: str = "distance",
    metric: str = "nonrejected_accuracy",
    search: str = "exact",
    max_rejection: float = 0.6,
    max_error: float = 0.3,
    generator: str = "random",
    neighbours: int = 500,
    max_rows: int = 750,
    group_identical: bool = True,
    seed: int = 0,
    progress: bool = False,
    name: Words | None = None,
    title: str | None = None,
) -> AbstentionAudit:
    """What abstaining is worth, on rows that neither fitting nor tuning saw.

    A copy of the classifier is fitted on 60% of the rows, 20% tune the threshold, and 20% test it.

    Args:
        data: A frame of any library, an array, a file or a Table, with one row for each case.
        target: The column of classes, or the classes themselves.
        classifier: Any classifier with `predict_proba` or `decision_function`. By default, gradient boosting.
        prefit: The classifier is fitted already, and has not seen `data`. Half of the rows then tune, and half test.
            A `FrozenEstimator` says the same.
        categorical: Columns of numbers that are codes for categories.
        frozen: Features that a counterfactual may not change.
        ranges: Where a changed feature must land: `{"age": (20, None), "housing": ["own", "rent"]}`.
        directions: The only way in which a feature may change: `{"age": "up", "debt": "down"}`.
        one_hot: Groups of columns that each encode one category, such as `[["red", "green", "blue"]]`.
        find_one_hot: Look for further such groups.
        ignore: Columns that are not features.
        rank_by: The confidence to reject by: "distance", "top_score" or "combined".
        metric: What the threshold maximises: "nonrejected_accuracy", "classification_quality" or "rejection_quality".
        search: "exact" tries every threshold, and "gamma" draws 100, as the paper does.
        max_rejection: Less than this share of the tuning rows may be rejected.
        max_error: Less than this share of the tuning rows may be accepted with a wrong answer.
        generator: How the points around a row are chosen: "random", "genetic" or "both".
        neighbours: How many points are tried around each row.
        max_rows: The most tuning rows, and the most test rows, that are explained and counted.
        group_identical: Keep rows with identical features on one side of each split.
        seed: Fixes the splits, the fit and the search.
        progress: Show a bar in a terminal or notebook.
        name: What the summary and the page call each feature and the target, as in `{"inc": "yearly income"}`.
        title: The heading of the summary and the page.

    Returns:
        The figures on the test rows, an explanation of each of them, and the fitted `L2LoRe`.

    Example:
        >>> import pandas as pd
        >>> from sklearn.tree import DecisionTreeClassifier
        >>> from audits.abstention import audit_abstention
        >>> loans = pd.DataFrame({"income": [*range(40), *range(60, 100)]})  # simulated
        >>> loans["repaid"] = loans["income"] >= 50
        >>> tree = DecisionTreeClassifier()
        >>> audit = audit_abstention(loans, "repaid", classifier=tree, neighbours=100, max_rows=10)
        >>> audit.figures["base_accuracy"].value, len(audit.explanations)
        (1.0, 10)
    """
    check_count("max_rows", max_rows, MIN_EXPLAINED_ROWS, MAX_EXPLAINED_ROWS)
    check_count("seed", seed, 0, 2**32 - 1)
    table = labelled(data, target, categorical=categorical, ignore=ignore, drop_identifiers=classifier is None)
    naming = table.naming(name, title)
    rows = features_of(table.rows, classifier, prefit)
    prefit = stays_fitted(classifier, prefit)
    if classifier is not None:
        _check_scores(classifier, rows, prefit)
    declared = [column for column in table.spelt(categorical) if column in rows.frame.columns]
    space = FeatureSpace(
        rows.frame,
        categorical=[*declared, *native_categories(classifier, list(rows.frame.columns))],
        one_hot=[table.spelt(group) for group in one_hot or ()],
        find_one_hot=find_one_hot,
    )
    sample = Sample.of(space, rows.frame, table.labels, group_identical)
    _check_size(sample.groups)
    rng = np.random.default_rng(seed)
    held = hold_out(sample.groups, sample.codes, 0.5 if prefit else TEST_SHARE, rng)
    test = at_most(np.flatnonzero(held), max_rows, rng)
    test = test[np.argsort(sample.positions[test])]
    model = L2LoRe(
        classifier,
        prefit=prefit,
        rank_by=rank_by,
        metric=metric,
        search=search,
        max_rejection=max_rejection,
        max_error=max_error,
        categorical=declared,
        frozen=table.spelt(frozen),
        ranges=table.by_feature(ranges),
        directions=table.by_feature(directions),
        one_hot=list(space.groups.values()),
        find_one_hot=False,
        generator=generator,
        neighbours=neighbours,
        max_tuning_rows=max_rows,
        group_identical=group_identical,
        random_state=seed,
    )
    # The calls are small, and threads that wait for a busy core are very slow. The result repeats the warnings.
    with threadpool_limits(1), warnings.catch_warnings(action="ignore", category=ClassifierWarning):
        model.fit(rows.take(sample.positions[~held]), sample.labels[~held], progress=progress)
        explanations = model.explain(rows.take(sample.positions[test]), progress=progress)
    decisions = _decisions(explanations, as_known(sample.labels, model.classes_)[test])
    confidences = {kind: decisions[kind].to_numpy() for kind in CONFIDENCES}
    figures = _figures(decisions, sample.groups[test], model.policy_.feasible)
    comparison = ConfidenceAreas.of(confidences, decisions["correct"].to_numpy(), sample.groups[test], seed)
    classes = check_classes(sample)
    found = [*model.checks_, check_people(table.ids, sample), check_unseen(sample, prefit), table.check]
    found += [classes, check_evidence(comparison), check_counterfactuals(figures["counterfactual_rate"])]
    return AbstentionAudit(
        target=table.target,
        figures=figures,
        comparison=comparison,
        decisions=decisions,
        explanations=tuple(explanations),
        model=model,
        n_rows=len(held),
        n_fitting=model.n_fitting_rows_,
        n_held_out=int(held.sum()),
        notes=(*table.notes, *failures([classes]), *_notes(sample)),
        row_checks=tuple(found),
    )._named(naming)


def _check_scores(classifier: Classifier, rows: Rows, prefit: bool) -> None:
    if prefit and not has_scores(classifier):
        layout = Layout(list(rows.frame.columns), rows.library)
        classifier = as_classifier(classifier, layout.native(rows.frame[:100]))
    if not has_scores(classifier):
        raise InputError("The classifier needs predict_proba or decision_function, to be compared with its top score.")


def _check_size(groups: np.ndarray) -> None:
    distinct = int(groups.max()) + 1
    if distinct >= MIN_DISTINCT_ROWS:
        return
    advice = "Give more rows."
    if groups.size >= MIN_DISTINCT_ROWS:
        advice = "If rows that look alike are different cases, pass `group_identical=False`."
    raise InputError(
        f"The table has {distinct} distinct rows of features; fitting, tuning and testing need at least "
        f"{MIN_DISTINCT_ROWS}. {advice}"
    )


def _decisions(explanations: Sequence[Explanation], labels: np.ndarray) -> pd.DataFrame:
    records = [
        {
            "row": each.row,
            "label": label,
            "prediction": each.prediction,
            "correct": each.prediction == label,
            "rejected": each.rejected,
            **each.confidences,
            "reason": each.reason,
            "rule": str(each.rule),
            "counterfactual": str(each.counterfactuals[0]) if each.counterfactuals else "",
        }
        for each, label in zip(explanations, labels.tolist(), strict=True)
    ]
    return pd.DataFrame(records)


def _figures(decisions: pd.DataFrame, groups: np.ndarray, feasible: bool) -> dict[str, Estimate]:
    right = decisions["correct"].to_numpy()
    found = (decisions["counterfactual"] != "").to_numpy()
    design = Design.of(len(decisions), groups)
    figures = {"base_accuracy": share(right, design), "counterfactual_rate": share(found, design)}
    if not feasible:
        return figures
    rejected = decisions["rejected"].to_numpy()
    counts = [np.sum(side & answer) for side in (~rejected, rejected) for answer in (right, ~right)]
    caught = share(rejected[~right], design.rows(~right))
    lost = share(rejected[right], design.rows(right))
    return figures | {
        "rejection_rate": share(rejected, design),
        "error_rate": share(~rejected & ~right, design),
        "nonrejected_accuracy": share(right[~rejected], design.rows(~rejected)),
        "classification_quality": share(right != rejected, design),
        "rejection_quality": ratio(caught, lost, float(rejection_figures(*counts)["rejection_quality"])),
    }


def _notes(sample: Sample) -> list[str]:
    constant = [name for name, varies in zip(sample.space.names, sample.space.varies, strict=True) if not varies]
    return [f"Columns with at most one value, which no counterfactual changes: {quoted(constant)}."] if constant else []
