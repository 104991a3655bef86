"""Fit, tune and test an abstaining classifier on three separate parts of one table."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from sklearn.frozen import FrozenEstimator
from threadpoolctl import threadpool_limits

from audits.abstention.classifier import has_scores
from audits.abstention.comparison import Comparison
from audits.abstention.data import Labelled, labelled
from audits.abstention.estimator import L2LoRe
from audits.abstention.explanation import CONFIDENCES, Explanation
from audits.abstention.policy import rejection_figures
from audits.abstention.reference import distinct_rows
from audits.abstention.result import AbstentionAudit
from audits.abstention.space import FeatureSpace, Names
from audits.abstention.splits import at_most, hold_out
from audits.inference.grouped import grouped_share, ratio
from scm.errors import InputError, check_count
from scm.estimate import Estimate

TEST_SHARE = 0.2
MIN_DISTINCT_ROWS = 30
MIN_EXPLAINED_ROWS = 10
MAX_EXPLAINED_ROWS = 100_000
RARE_CLASS = 10


def audit_abstention(
    data: Any,
    target: Any,
    *,
    classifier: Any = None,
    categorical: Names = None,
    frozen: Names = None,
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
) -> AbstentionAudit:
    """What abstaining is worth, on rows that neither fitting nor tuning saw.

    `data` is a DataFrame, an array or a Table; `target` is one of its columns, or the labels. A copy of `classifier`
    (by default, gradient boosting) is fitted on 60% of the rows; 20% tune the threshold and 20% test it. For a
    `FrozenEstimator`, which must not have seen `data`, half tune and half test. Of each of those two parts, at most
    `max_rows` are explained and counted. `ignore` names columns that are no features. The other options are `L2LoRe`'s.
    """
    check_count("max_rows", max_rows, MIN_EXPLAINED_ROWS, MAX_EXPLAINED_ROWS)
    check_count("seed", seed, 0, 2**32 - 1)
    if classifier is not None and not has_scores(classifier):
        raise InputError("The classifier needs predict_proba or decision_function, to be compared with its top score.")
    table = labelled(
        data, target, categorical=categorical, frozen=frozen, ignore=ignore, drop_identifiers=classifier is None
    )
    space = FeatureSpace(table.features, categorical=table.categorical)
    groups = distinct_rows(space.encode(table.features))[1] if group_identical else np.arange(len(table.labels))
    _check_size(groups)
    rng, prefit = np.random.default_rng(seed), isinstance(classifier, FrozenEstimator)
    held = hold_out(groups, table.labels, 0.5 if prefit else TEST_SHARE, rng)
    test = at_most(np.flatnonzero(held), max_rows, rng)
    model = L2LoRe(
        classifier,
        rank_by=rank_by,
        metric=metric,
        search=search,
        max_rejection=max_rejection,
        max_error=max_error,
        categorical=table.categorical,
        frozen=table.frozen,
        generator=generator,
        neighbours=neighbours,
        max_tuning_rows=max_rows,
        group_identical=group_identical,
        random_state=seed,
    )
    with threadpool_limits(1):  # the calls are small, and threads that wait for a busy core are very slow
        model.fit(table.features[~held], table.labels[~held], progress=progress)
        explanations = model.explain(table.features.iloc[test], progress=progress)
    decisions = _decisions(explanations, table.labels[test])
    confidences = {name: decisions[name].to_numpy() for name in CONFIDENCES}
    return AbstentionAudit(
        target=table.target,
        figures=_figures(decisions, groups[test], model.policy_.feasible),
        comparison=Comparison.of(confidences, decisions["correct"].to_numpy(), groups[test], seed),
        decisions=decisions,
        explanations=tuple(explanations),
        model=model,
        n_rows=len(groups),
        n_fitting=model.n_fitting_rows_,
        n_held_out=int(held.sum()),
        notes=(*table.notes, *_notes(table, space)),
    )


def _check_size(groups: np.ndarray) -> None:
    if (distinct := int(groups.max()) + 1) < MIN_DISTINCT_ROWS:
        advice = "If rows that look alike are different cases, pass --no-group-identical (group_identical=False)."
        raise InputError(
            f"The table has {distinct} distinct rows of features; fitting, tuning and testing need at least "
            f"{MIN_DISTINCT_ROWS}. {advice if groups.size >= MIN_DISTINCT_ROWS else 'Give more rows.'}"
        )


def _decisions(explanations: Sequence[Explanation], labels: np.ndarray) -> pd.DataFrame:
    return pd.DataFrame(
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
    )


def _figures(decisions: pd.DataFrame, groups: np.ndarray, feasible: bool) -> dict[str, Estimate]:
    right, found = decisions["correct"].to_numpy(), (decisions["counterfactual"] != "").to_numpy()
    figures = {"base_accuracy": grouped_share(right, groups), "counterfactual_rate": grouped_share(found, groups)}
    if not feasible:
        return figures
    rejected = decisions["rejected"].to_numpy()
    counts = [np.sum(side & answer) for side in (~rejected, rejected) for answer in (right, ~right)]
    caught, lost = (grouped_share(rejected[rows], groups[rows]) for rows in (~right, right))
    return figures | {
        "rejection_rate": grouped_share(rejected, groups),
        "error_rate": grouped_share(~rejected & ~right, groups),
        "nonrejected_accuracy": grouped_share(right[~rejected], groups[~rejected]),
        "classification_quality": grouped_share(right != rejected, groups),
        "rejection_quality": ratio(caught, lost, float(rejection_figures(*counts)["rejection_quality"])),
    }


def _notes(table: Labelled, space: FeatureSpace) -> list[str]:
    def some(names: list[Any]) -> str:
        return ", ".join(map(repr, names[:8])) + (f" and {len(names) - 8} more" if len(names) > 8 else "")

    counts = pd.Series(table.labels).value_counts()
    rare = counts.index[counts < RARE_CLASS].tolist()
    constant = [name for name, movable in zip(space.names, space.movable, strict=True) if not movable]
    notes = [f"Classes with fewer than {RARE_CLASS} rows, of which the figures say little: {some(rare)}."] * bool(rare)
    return notes + [f"Columns with at most one value, which no counterfactual changes: {some(constant)}."] * bool(
        constant
    )
