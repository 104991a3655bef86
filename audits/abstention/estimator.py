"""L2loRe as a scikit-learn meta-estimator."""

from __future__ import annotations

import warnings
from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin, MetaEstimatorMixin, is_regressor
from sklearn.exceptions import DataConversionWarning
from sklearn.utils import Tags, check_random_state, get_tags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from audits.abstention.classifier import Classifier, has_scores, stays_fitted
from audits.abstention.combined import CombinedConfidence
from audits.abstention.explanation import CONFIDENCES, Explanation
from audits.abstention.features.moves import Moves
from audits.abstention.features.names import Directions, Groups, Names, Ranges, listed
from audits.abstention.features.rows import Layout, Rows
from audits.abstention.features.space import FeatureSpace
from audits.abstention.fitting import Fitted, features_of, fit_copy, keep_fitted
from audits.abstention.labels import as_labels, in_row_order
from audits.abstention.pickles import FORMAT_KEY, PICKLE_FORMAT, State, blank, upgraded
from audits.abstention.policy import check_policy, tune_policy
from audits.abstention.sample import Sample, at_most
from audits.abstention.search.generators import GENERATORS
from audits.abstention.search.lore import Finding, Lore
from audits.checks import failures
from scm.errors import InputError, check_choice, check_count, check_share
from scm.fitting.own_models import unfitted_copy
from scm.mechanisms.features import native_categories
from scm.report.progress import progress_bar

MIN_NEIGHBOURS = 100
MAX_NEIGHBOURS = 50_000


class ClassifierWarning(UserWarning):
    """The classifier may not be the one that was meant, or may be reading the wrong columns.

    Example:
        >>> import warnings
        >>> import pandas as pd
        >>> from sklearn.tree import DecisionTreeClassifier
        >>> from audits.abstention import ClassifierWarning, L2LoRe
        >>> loans = pd.DataFrame({"income": range(100)})  # simulated
        >>> repaid = loans["income"] >= 50
        >>> tree = DecisionTreeClassifier().fit(loans, repaid)
        >>> with warnings.catch_warnings(record=True, action="always", category=ClassifierWarning) as caught:
        ...     model = L2LoRe(tree, neighbours=100, max_tuning_rows=2).fit(loans, repaid)  # without prefit=True
        >>> str(caught[0].message).split(",")[0]
        'The classifier was fitted already'
    """


def _offers_probabilities(model: L2LoRe) -> bool:
    classifier = getattr(model, "estimator_", model.estimator)
    return classifier is None or hasattr(classifier, "predict_proba")


class L2LoRe(ClassifierMixin, MetaEstimatorMixin, BaseEstimator):  # type: ignore[misc]  # scikit-learn has no types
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
        ranges: Where a changed feature must land: `{"age": (20, None), "housing": ["own", "rent"]}`.
        directions: The only way in which a feature may change: `{"age": "up", "debt": "down"}`.
        one_hot: Groups of columns that each encode one category, such as `[["red", "green", "blue"]]`.
        find_one_hot: Look for further such groups in the rows that `fit` gets.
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
        one_hot_: The groups of one-hot columns, by the name that `frozen` and `ranges` know them by.
        checks_: What the last `fit` found about the classifier.
        notes_: Its warnings, one for each check that failed.

    Example:
        >>> import pandas as pd
        >>> from sklearn.tree import DecisionTreeClassifier
        >>> from audits.abstention import L2LoRe
        >>> loans = pd.DataFrame({"income": range(100)})  # simulated
        >>> repaid = loans["income"] >= 50
        >>> tree = DecisionTreeClassifier().fit(loans, repaid)
        >>> model = L2LoRe(tree, prefit=True, neighbours=100, max_tuning_rows=2).fit(loans, repaid)
        >>> near, far = model.confidence(pd.DataFrame({"income": [49, 5]}))
        >>> bool(near < far)
        True
    """

    def __init__(
        self,
        estimator: Classifier | None = None,
        *,
        prefit: bool = False,
        rank_by: str = "distance",
        metric: str = "nonrejected_accuracy",
        search: str = "exact",
        max_rejection: float = 0.6,
        max_error: float = 0.3,
        categorical: Names = None,
        frozen: Names = None,
        ranges: Ranges = None,
        directions: Directions = None,
        one_hot: Groups = None,
        find_one_hot: bool = True,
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
        self.ranges = ranges
        self.directions = directions
        self.one_hot = one_hot
        self.find_one_hot = find_one_hot
        self.generator = generator
        self.neighbours = neighbours
        self.refine = refine
        self.tuning_share = tuning_share
        self.max_tuning_rows = max_tuning_rows
        self.group_identical = group_identical
        self.random_state = random_state

    def fit(self, X: object, y: ArrayLike, *, progress: bool = False) -> Self:
        """Fit the classifier on most rows, unless it is fitted already, and tune the threshold on the others.

        Args:
            X: The features, as an array or a frame of pandas, polars or pyarrow.
            y: Each row's class. A Series is matched to a pandas frame by its index.
            progress: Show a bar in a terminal or notebook.

        Returns:
            This model, fitted.
        """
        self._check_options()
        seed = int(check_random_state(self.random_state).randint(2**31 - 1))
        rng = np.random.default_rng(seed)
        rows = features_of(Rows.of(X), self.estimator, self.prefit)
        sample = self._sample(rows.frame, in_row_order(X, y))
        moves = Moves(sample.space, frozen=self.frozen, ranges=self.ranges, directions=self.directions)
        if not moves.movable.any():
            raise InputError("Every feature is frozen or constant, so no counterfactual exists. Let one change.")
        frame = rows.frame.iloc[sample.positions]
        layout = Layout(list(frame.columns), rows.library)
        if self.estimator is not None and stays_fitted(self.estimator, self.prefit):
            fitted = keep_fitted(self.estimator, layout, frame, sample)
        else:
            fitted = fit_copy(self.estimator, layout, frame, sample, self.tuning_share, rng)
        if self.rank_by != "distance" and not has_scores(fitted.box.model):
            raise InputError(f"`rank_by={self.rank_by!r}` needs a classifier with predict_proba or decision_function.")
        self._describe(fitted, sample.space)
        self._lore = Lore(
            fitted.box,
            fitted.search_order,
            sample.space,
            moves,
            sample.points,
            generator=self.generator,
            neighbours=self.neighbours,
            refined=self.refine,
            seed=seed,
        )
        tuning = at_most(np.flatnonzero(fitted.unseen), self.max_tuning_rows, rng)
        self.tuning_rows_ = np.sort(sample.positions[tuning])
        self._tune(frame.iloc[tuning], fitted.labels[tuning], sample.groups[tuning], progress)
        for note in self.notes_:
            warnings.warn(note, ClassifierWarning, stacklevel=2)
        return self

    def predict(self, X: object) -> np.ndarray:
        """Ask the classifier, without abstaining.

        Args:
            X: Rows with the features that `fit` got. A frame's columns are matched by name.

        Returns:
            Its answer for each row, rejected or not.
        """
        frame = self._select(X)
        return self._lore.box.answers(frame)

    @available_if(_offers_probabilities)  # type: ignore[untyped-decorator]
    def predict_proba(self, X: object) -> np.ndarray:
        """Ask the classifier for its probabilities, if it has any.

        Args:
            X: Rows with the features that `fit` got. A frame's columns are matched by name.

        Returns:
            One row for each of `X`, and one column for each of `classes_`.
        """
        frame = self._select(X)
        return self._lore.box.probabilities(frame)

    def confidence(self, X: object, *, progress: bool = False) -> np.ndarray:
        """Measure the confidence named by `rank_by`.

        Args:
            X: Rows with the features that `fit` got. A frame's columns are matched by name.
            progress: Show a bar in a terminal or notebook.

        Returns:
            One number for each row. With no counterfactual, a distance is infinite, or 0 for an outlier.
        """
        frame = self._select(X)
        if self._rank_by == "top_score":
            return self._lore.box.top_scores(frame)
        return self._measure(frame, progress)[self._rank_by]

    def rejects(self, X: object, *, progress: bool = False) -> np.ndarray:
        """Decide which rows get no answer. If no threshold was feasible, this raises the reason.

        Args:
            X: Rows with the features that `fit` got. A frame's columns are matched by name.
            progress: Show a bar in a terminal or notebook.

        Returns:
            True for each row whose confidence is below the threshold.
        """
        check_is_fitted(self)
        rule = self.policy_.rule
        return rule.decide(self.confidence(X, progress=progress))

    def decide(self, X: object, *, progress: bool = False) -> pd.DataFrame:
        """Answer or reject each row.

        Args:
            X: Rows with the features that `fit` got. A frame's columns are matched by name.
            progress: Show a bar in a terminal or notebook.

        Returns:
            Each row's `prediction`, whether it is `rejected` (NA without a threshold), and its `distance`. If the
            classifier has scores, also its `top_score` and `combined` confidence.
        """
        frame = self._select(X)
        confidences = self._measure(frame, progress)
        columns = {"prediction": self._lore.box.answers(frame), "rejected": pd.NA, **confidences}
        if self.policy_.feasible:
            columns["rejected"] = self.policy_.rejects(confidences[self._rank_by])
        return pd.DataFrame(columns, frame.index)

    def explain(self, X: object, *, counterfactuals: int = 3, progress: bool = False) -> list[Explanation]:
        """Answer or reject each row, and say why.

        Args:
            X: Rows with the features that `fit` got. A frame's columns are matched by name.
            counterfactuals: The most counterfactuals to give for one row.
            progress: Show a bar in a terminal or notebook.

        Returns:
            One explanation for each row, in their order.
        """
        check_count("counterfactuals", counterfactuals)
        frame = self._select(X)
        scores = self._scores(frame)
        explanations = []
        with self._search(frame, "Explaining rows", progress) as findings:
            for position, (finding, row) in enumerate(zip(findings, frame.index.tolist(), strict=True)):
                score = None if scores is None else scores[[position]]
                explanations.append(self._explanation(row, finding, score, counterfactuals))
        return explanations

    def __reduce__(self) -> tuple[object, ...]:
        return blank, (type(self), PICKLE_FORMAT), self.__getstate__()

    def __getstate__(self) -> State:
        return {FORMAT_KEY: PICKLE_FORMAT, **super().__getstate__()}

    def __setstate__(self, state: State) -> None:
        super().__setstate__(upgraded(state))

    def __sklearn_clone__(self) -> Self:
        """A clone shares a classifier that is to stay fitted, which cloning would otherwise unfit."""
        options = self.get_params(deep=False)
        shared = {}
        if stays_fitted(self.estimator, self.prefit):
            shared["estimator"] = options.pop("estimator")
        return type(self)(**shared, **{name: unfitted_copy(value) for name, value in options.items()})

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
        if self.estimator is None and not self.prefit:
            return
        regresses = hasattr(self.estimator, "__sklearn_tags__") and is_regressor(self.estimator)
        if regresses or not hasattr(self.estimator, "predict"):
            raise InputError(f"The model must be a classifier with a predict method, not {self.estimator!r}.")

    def _sample(self, frame: pd.DataFrame, y: ArrayLike) -> Sample:
        categorical = [*listed(self.categorical), *native_categories(self.estimator, list(frame.columns))]
        space = FeatureSpace(frame, categorical=categorical, one_hot=self.one_hot, find_one_hot=self.find_one_hot)
        labels = as_labels(y, len(frame))
        if np.asarray(y).ndim == 2:
            message = "A column-vector y was passed when a 1d array was expected. Pass y.ravel(), or a Series."
            warnings.warn(message, DataConversionWarning, stacklevel=3)
        if len(frame) == 1:
            raise InputError("The table has 1 sample, which shows no feature's range. Give more rows.")
        return Sample.of(space, frame, labels, self.group_identical)

    def _describe(self, fitted: Fitted, space: FeatureSpace) -> None:
        self.estimator_ = fitted.box.model
        self.classes_ = fitted.box.classes
        self.n_fitting_rows_ = int(np.count_nonzero(~fitted.unseen))
        self.one_hot_ = space.groups
        self.checks_ = fitted.checks
        self.notes_ = failures(fitted.checks)
        self.n_features_in_ = len(space.given)
        if all(isinstance(name, str) for name in space.given):
            self.feature_names_in_ = np.array(space.given, dtype=object)

    def _tune(self, frame: pd.DataFrame, labels: np.ndarray, groups: np.ndarray, progress: bool) -> None:
        correct = self._lore.box.answers(frame) == labels
        distance = self._distances(frame, "Tuning the threshold", progress)
        scores = self._scores(frame)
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

    def _select(self, rows: object) -> pd.DataFrame:
        check_is_fitted(self)
        frame = self._lore.box.layout.select(rows)
        if not len(frame):
            raise InputError("There are no rows to decide on.")
        return self._lore.space.with_known_categories(frame)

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
        if not has_scores(self.estimator_):
            return None
        return self._lore.box.top_scores(frame)

    def _confidences(self, distance: np.ndarray, scores: np.ndarray | None) -> dict[str, np.ndarray]:
        if scores is None:
            return {"distance": distance}
        return {"distance": distance, "top_score": scores, "combined": self.combined_(distance, scores)}

    def _measure(self, frame: pd.DataFrame, progress: bool) -> dict[str, np.ndarray]:
        return self._confidences(self._distances(frame, "Measuring distances", progress), self._scores(frame))

    def _explanation(self, row: Hashable, finding: Finding, score: np.ndarray | None, count: int) -> Explanation:
        confidences = self._confidences(np.array([finding.distance]), score)
        rejected = None
        if self.policy_.feasible:
            rejected = bool(self.policy_.rejects(confidences[self._rank_by])[0])
        return Explanation(
            row=row,
            prediction=finding.classes[finding.around.label],
            rejected=rejected,
            rank_by=self._rank_by,
            threshold=self.policy_.threshold,
            confidences={name: float(values[0]) for name, values in confidences.items()},
            rule=finding.rule(),
            counterfactuals=finding.counterfactuals(count),
            fidelity=finding.tree.fidelity,
        )
