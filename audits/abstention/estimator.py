"""L2loRe as a scikit-learn meta-estimator."""

from __future__ import annotations

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin, MetaEstimatorMixin, clone, is_regressor
from sklearn.exceptions import DataConversionWarning
from sklearn.frozen import FrozenEstimator
from sklearn.utils import Tags, check_random_state, get_tags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from audits.abstention.classifier import default_classifier, has_scores, top_score
from audits.abstention.combined import CombinedConfidence
from audits.abstention.explanation import CONFIDENCES, Explanation
from audits.abstention.generators import GENERATORS
from audits.abstention.lore import Finding, Lore, ask
from audits.abstention.policy import check_policy, tune_policy
from audits.abstention.reference import distinct_rows
from audits.abstention.space import FeatureSpace, Names
from audits.abstention.splits import as_labels, at_most, check_classes, hold_out
from scm.errors import InputError, check_choice, check_count, check_share
from scm.progress import progress_bar

MIN_NEIGHBOURS = 100
MAX_NEIGHBOURS = 50_000


class L2LoRe(ClassifierMixin, MetaEstimatorMixin, BaseEstimator):
    """A classifier that rejects a row when a small change to it would change the answer, and says which change.

    `predict` is the classifier's answer for every row; `rejects`, `decide` and `explain` add the abstention.
    With `progress=True`, the methods that search show a bar in a terminal or notebook.

    Args:
        estimator: Any classifier that takes the rows as `fit` gets them. By default, gradient boosting.
        prefit: The classifier is fitted already, on other rows than `fit` gets. A `FrozenEstimator` says the same.
        rank_by: The confidence to reject by: "distance", "top_score" or "combined".
        metric: What the threshold maximises: "nonrejected_accuracy", "classification_quality" or "rejection_quality".
        search: "exact" tries every threshold; "gamma" draws 100, as the paper does.
        max_rejection: Less than this share of the tuning rows may be rejected.
        max_error: Less than this share of the tuning rows may be accepted with a wrong answer.
        categorical: Columns of numbers that are codes for categories.
        frozen: Features that a counterfactual may not change.
        generator: How a neighbourhood is filled: "random", "genetic" or "both".
        neighbours: The points in a neighbourhood, before refinement.
        refine: Pull counterfactuals towards the row. Without it, only the tree's rules propose them.
        tuning_share: The share of the rows that is kept from the classifier to tune the threshold.
        max_tuning_rows: How many of those are used, or None for all.
        group_identical: Keep rows with identical features on one side of that split.
        random_state: With a row's values, it fixes that row's result.

    Attributes:
        estimator_: The fitted classifier.
        policy_: The threshold, or the reason why there is none.
        tuning_rows_: The positions of the rows that tuned it.
        n_fitting_rows_: How many other rows fitted the classifier.
    """

    def __init__(
        self,
        estimator: Any = None,
        *,
        prefit: bool = False,
        rank_by: str = "distance",
        metric: str = "nonrejected_accuracy",
        search: str = "exact",
        max_rejection: float = 0.6,
        max_error: float = 0.3,
        categorical: Names = None,
        frozen: Names = None,
        generator: str = "random",
        neighbours: int = 500,
        refine: bool = True,
        tuning_share: float = 0.25,
        max_tuning_rows: int | None = 1000,
        group_identical: bool = True,
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        self.estimator = estimator
        self.prefit = prefit
        self.rank_by = rank_by
        self.metric = metric
        self.search = search
        self.max_rejection = max_rejection
        self.max_error = max_error
        self.categorical = categorical
        self.frozen = frozen
        self.generator = generator
        self.neighbours = neighbours
        self.refine = refine
        self.tuning_share = tuning_share
        self.max_tuning_rows = max_tuning_rows
        self.group_identical = group_identical
        self.random_state = random_state

    def fit(self, X: Any, y: Any, *, progress: bool = False) -> L2LoRe:
        """Fit the classifier on most rows, unless it is fitted already, and tune the threshold on the others."""
        self._check_options()
        seed = int(check_random_state(self.random_state).randint(2**31 - 1))
        rng = np.random.default_rng(seed)
        space = FeatureSpace(X, categorical=self.categorical, frozen=self.frozen)
        frame = space.select(X)
        labels, points = as_labels(y, len(frame)), space.encode(frame)
        if np.asarray(y).ndim == 2:
            message = "A column-vector y was passed when a 1d array was expected. Pass y.ravel(), or a Series."
            warnings.warn(message, DataConversionWarning, stacklevel=2)
        if len(frame) == 1:
            raise InputError("The table has 1 sample, which shows no feature's range. Give more rows.")
        if not space.movable.any():
            raise InputError("Every feature is frozen or constant, so no counterfactual exists. Let one change.")
        groups = distinct_rows(points)[1] if self.group_identical else np.arange(len(frame))
        self.estimator_, held = self._fit_classifier(space, frame, labels, groups, rng)
        self.classes_ = self._known_classes(space.native(frame), labels)
        if self.rank_by != "distance" and not has_scores(self.estimator_):
            raise InputError(f"rank_by={self.rank_by!r} needs a classifier with predict_proba or decision_function.")
        self.n_features_in_ = frame.shape[1]
        if all(isinstance(name, str) for name in space.names):
            self.feature_names_in_ = np.array(space.given, dtype=object)
        self._lore = Lore(
            self.estimator_,
            self.classes_,
            space,
            points,
            generator=self.generator,
            neighbours=self.neighbours,
            refined=self.refine,
            seed=seed,
        )
        self.n_fitting_rows_ = int(np.count_nonzero(~held))
        self.tuning_rows_ = rows = at_most(np.flatnonzero(held), self.max_tuning_rows, rng)
        self._tune(frame.iloc[rows], labels[rows], groups[rows], progress)
        return self

    def predict(self, X: Any) -> np.ndarray:
        """The classifier's answer for each row, rejected or not."""
        rows = self._native(X)
        return np.ravel(ask(self.estimator_.predict, rows))

    @available_if(lambda self: self.estimator is None or hasattr(self.estimator, "predict_proba"))
    def predict_proba(self, X: Any) -> np.ndarray:
        """The classifier's probabilities."""
        rows = self._native(X)
        return ask(self.estimator_.predict_proba, rows)

    def confidence(self, X: Any, *, progress: bool = False) -> np.ndarray:
        """The confidence named by `rank_by`, from 0 upwards. A distance is infinite if no counterfactual was found."""
        frame = self._select(X)
        if self._rank_by == "top_score":
            return top_score(self.estimator_, self._native(frame))
        return self._measure(frame, progress)[self._rank_by]

    def rejects(self, X: Any, *, progress: bool = False) -> np.ndarray:
        """Which rows are rejected. If no threshold was feasible, this raises the reason."""
        check_is_fitted(self)
        self.policy_.rejects(np.empty(0))  # fail before the search
        return self.policy_.rejects(self.confidence(X, progress=progress))

    def decide(self, X: Any, *, progress: bool = False) -> pd.DataFrame:
        """Each row's `prediction`, whether it is `rejected` (NA without a threshold), and all three confidences."""
        frame = self._select(X)
        confidences = self._measure(frame, progress)
        rejected = self.policy_.rejects(confidences[self._rank_by]) if self.policy_.feasible else pd.NA
        return pd.DataFrame({"prediction": self.predict(frame), "rejected": rejected, **confidences}, frame.index)

    def explain(self, X: Any, *, counterfactuals: int = 3, progress: bool = False) -> list[Explanation]:
        """One explanation a row, each with up to that many `counterfactuals`."""
        check_count("counterfactuals", counterfactuals)
        frame = self._select(X)
        scores = self._scores(frame)
        with self._search(frame, "Explaining rows", progress) as findings:
            return [
                self._explanation(row, finding, None if scores is None else scores[[position]], counterfactuals)
                for position, (finding, row) in enumerate(zip(findings, frame.index.tolist(), strict=True))
            ]

    def __sklearn_clone__(self) -> L2LoRe:
        """A clone shares a `prefit` classifier, which cloning would otherwise unfit."""
        shared = {"estimator": self.estimator} if self.prefit else {}
        own = {name: value for name, value in self.get_params(deep=False).items() if name not in shared}
        return type(self)(**shared, **{name: clone(value, safe=False) for name, value in own.items()})

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "policy_")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = True
        has_tags = hasattr(self.estimator, "__sklearn_tags__")
        tags.input_tags.allow_nan = not has_tags or get_tags(self.estimator).input_tags.allow_nan
        return tags

    def _check_options(self) -> None:
        check_choice("rank_by", self.rank_by, CONFIDENCES)
        check_choice("generator", self.generator, GENERATORS)
        check_policy(self.metric, self.search, self.max_rejection, self.max_error)
        check_count("neighbours", self.neighbours, MIN_NEIGHBOURS, MAX_NEIGHBOURS)
        check_share("tuning_share", self.tuning_share, "()")
        if self.max_tuning_rows is not None:
            check_count("max_tuning_rows", self.max_tuning_rows)
        regresses = hasattr(self.estimator, "__sklearn_tags__") and is_regressor(self.estimator)
        if regresses or ((self.prefit or self.estimator is not None) and not hasattr(self.estimator, "predict")):
            raise InputError(f"estimator must be a classifier with a predict method, not {self.estimator!r}.")

    def _fit_classifier(
        self, space: FeatureSpace, frame: pd.DataFrame, labels: np.ndarray, groups: np.ndarray, rng: np.random.Generator
    ) -> tuple[Any, np.ndarray]:
        """The fitted classifier, and a mask of the rows that it has not seen."""
        if self.prefit or isinstance(self.estimator, FrozenEstimator):
            return self.estimator, np.ones(len(frame), dtype=bool)
        check_classes(labels)
        held = hold_out(groups, labels, self.tuning_share, rng)
        if not held.any():
            raise InputError(
                f"With {np.unique(groups).size} distinct rows, none is left to tune the threshold. Give more rows, "
                "or pass group_identical=False if rows that look alike are different cases."
            )
        default = default_classifier(space, len(frame), int(rng.integers(2**31 - 1)))
        classifier = default if self.estimator is None else clone(self.estimator, safe=False)
        ask(lambda rows: classifier.fit(rows, labels[~held]), space.native(frame[~held]))
        return classifier, held

    def _known_classes(self, rows: Any, labels: np.ndarray) -> np.ndarray:
        classes = getattr(self.estimator_, "classes_", None)
        if classes is None:
            answers = as_labels(ask(self.estimator_.predict, rows), len(labels))
            classes = np.array(sorted({*answers.tolist(), *labels.tolist()}, key=str))
        if not set(np.asarray(classes).tolist()) & set(labels.tolist()):
            raise InputError(
                f"The classifier answers {np.asarray(classes).tolist()[:5]}, but the target holds "
                f"{pd.unique(labels).tolist()[:5]}. Give the labels as the classifier knows them."
            )
        return np.asarray(classes)

    def _tune(self, frame: pd.DataFrame, labels: np.ndarray, groups: np.ndarray, progress: bool) -> None:
        correct = np.ravel(ask(self.estimator_.predict, self._lore.space.native(frame))) == labels
        distance, scores = self._distances(frame, "Tuning the threshold", progress), self._scores(frame)
        if scores is not None:
            probabilities = hasattr(self.estimator_, "predict_proba")
            self.combined_ = CombinedConfidence.fit(distance, scores, correct, groups, probabilities)
        self._rank_by = self.rank_by
        self.policy_ = tune_policy(
            self._confidences(distance, scores)[self.rank_by],
            correct,
            metric=self.metric,
            search=self.search,
            max_rejection=self.max_rejection,
            max_error=self.max_error,
            seed=self._lore.seed,
        )

    def _select(self, rows: Any) -> pd.DataFrame:
        check_is_fitted(self)
        frame = self._lore.space.select(rows)
        if not len(frame):
            raise InputError("There are no rows to decide on.")
        return frame

    def _native(self, rows: Any) -> Any:
        frame = self._select(rows)
        return self._lore.space.native(frame)

    @contextmanager
    def _search(self, frame: pd.DataFrame, task: str, progress: bool) -> Iterator[Iterator[Finding]]:
        """The rows' findings, under a bar that goes even if their reader is interrupted."""
        with progress_bar(task, len(frame), progress) as advance:

            def counted() -> Iterator[Finding]:
                for finding in self._lore.search(frame):
                    yield finding
                    advance(1)

            yield counted()

    def _distances(self, frame: pd.DataFrame, task: str, progress: bool) -> np.ndarray:
        with self._search(frame, task, progress) as findings:
            return np.fromiter((finding.distance for finding in findings), dtype=float)

    def _scores(self, frame: pd.DataFrame) -> np.ndarray | None:
        return top_score(self.estimator_, self._lore.space.native(frame)) if has_scores(self.estimator_) else None

    def _confidences(self, distance: np.ndarray, scores: np.ndarray | None) -> dict[str, np.ndarray]:
        if scores is None:
            return {"distance": distance}
        return {"distance": distance, "top_score": scores, "combined": self.combined_(distance, scores)}

    def _measure(self, frame: pd.DataFrame, progress: bool) -> dict[str, np.ndarray]:
        return self._confidences(self._distances(frame, "Measuring distances", progress), self._scores(frame))

    def _explanation(self, row: Any, finding: Finding, score: np.ndarray | None, counterfactuals: int) -> Explanation:
        confidences = self._confidences(np.array([finding.distance]), score)
        return Explanation(
            row=row,
            prediction=finding.classes[finding.around.label],
            rejected=bool(self.policy_.rejects(confidences[self._rank_by])[0]) if self.policy_.feasible else None,
            rank_by=self._rank_by,
            threshold=self.policy_.threshold,
            confidences={name: float(values[0]) for name, values in confidences.items()},
            rule=finding.rule(),
            counterfactuals=finding.counterfactuals(counterfactuals),
            fidelity=finding.tree.fidelity,
        )
