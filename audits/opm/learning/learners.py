"""The model of one task: the user's own, or whichever of the built-in ones fits held-out rows best."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np
import pandas as pd

from audits.opm.learning.boosting import MOST_ROUNDS, Booster
from audits.opm.learning.encoding import Encoded, Labelled
from audits.opm.learning.groupings import as_labels
from audits.opm.learning.own import fits_unweighted, pools, weight_argument, without_effects
from audits.opm.learning.regression import LINEAR, LOGISTIC, POISSON, UNSHRUNK, Columns, weighed
from audits.opm.learning.tasks import Fitted, Method, Task
from scm.errors import InputError, listing

if TYPE_CHECKING:
    from scm.fitting.feeds import Feed

LABEL_PENALTIES = (64.0, 16.0, 4.0, 1.0, 0.25)
MOST_PAIRS = 150
"""With more squares and products than this, the candidate that has them all keeps only the squares."""
PENALTY_PER_TERM = {"strongly": 8.0, "lightly": 1.0}
"""Shrunken terms get this penalty for each one of them, so that together they are expected to explain as much."""


class Model(Protocol):
    """A scikit-learn estimator. It is copied before each fit."""

    def fit(self, *args: Any, **kwargs: Any) -> Any: ...


@dataclass(frozen=True, eq=False)
class Inputs:
    """What all of a study's models share.

    `basis` has the standard `columns` and the curves that were found, and `effects` the groups that get an effect each.
    `cluster_rows` is the mean size of a cluster where whole clusters are held out, and is otherwise None.
    """

    columns: Encoded
    basis: np.ndarray
    effects: Sequence[Labelled] = ()
    cluster_rows: float | None = None
    seed: int = 0

    @cached_property
    def with_labels(self) -> Columns:
        return Columns(self.basis, as_labels(self.effects))

    @cached_property
    def for_own_models(self) -> Inputs:
        """With an effect for each of a few labels too, since a user's model may pool them or take them as amounts."""
        return replace(self, effects=[*self.effects, *self.columns.may_be_labels])


@dataclass(eq=False)
class Learner:
    """Learns one kind of task in every repeat. The first repeat's folds choose its methods, which `choices` names.

    `model` is the one that a user passed as `argument`, if any. It `is_informative` if it clearly beats a constant.
    Two models that are both shrunk leave a bias that their product does not remove, so not every one `may_shrink`.
    The mean effects of the labels `left_out` are taken from a user's model. It is None until they have been chosen.
    """

    inputs: Inputs
    model: Model | None = None
    argument: str = ""
    choices: dict[str, str] = field(default_factory=dict)
    may_shrink: bool = True
    is_informative: bool = False
    left_out: Sequence[Labelled] | None = None
    _rounds: int = 0
    _feed: Feed | None = None

    def predict(self, task: Task, folds: np.ndarray, needed: np.ndarray, *, level: bool = False) -> np.ndarray:
        """The cross-fitted index of the row numbers `needed`, without the effects of many labels."""
        if self.model is not None:
            self.choices.setdefault("columns", "your own model")
            return task.cross_fit(lambda train: self._fit_own(task, train), folds, needed, level=level)
        if "columns" not in self.choices:
            self._choose(task.sample, folds)
        if self._rounds:
            method = self._booster(task).method(self._rounds)
        else:
            method = _regression(task, self._candidates[self.choices["columns"]]())
        return task.cross_fit(method, folds, needed, level=level)

    def predict_with_labels(self, task: Task, folds: np.ndarray, needed: np.ndarray) -> np.ndarray:
        """The same, with an effect for each label."""
        is_first = not self.choices
        index = self.predict(task, folds, needed)
        rest = replace(task, offset=task.offset + index)
        index += self.label_effects(rest, self.inputs.with_labels, folds, needed)
        if is_first:
            gains = _held_out_losses(task, Columns(self.inputs.basis[:, :0]), folds) - task.losses(index)
            self.is_informative = bool(gains.sum() > np.linalg.norm(gains))
        return index

    def correct(
        self,
        predictions: np.ndarray,
        treatment: np.ndarray,
        task: Task,
        folds: np.ndarray,
        *,
        shrink: bool,
        assigned: np.ndarray | None = None,
    ) -> np.ndarray:
        """Both arms' `predictions` of an outcome, plus a line in the basis and each label's effect, which they share.

        Unless they may `shrink` these are left whole, since a shrunken effect leaves confounding behind. The effect of
        treatment may vary with a label's share treated, which labels of few rows could not show one by one. That
        share is of the rows that were `assigned` a treatment, which are all unless this mask says otherwise.
        """
        effects = self.inputs.effects
        if not effects and (shrink or self.model is not None):
            return predictions
        n = len(treatment)
        twice = np.tile(np.arange(n), 2)
        arms = np.repeat([-0.5, 0.5], n)
        weights = weighed(np.ones(n) if assigned is None else assigned * 1.0, task.weights)
        shares = [_share_treated(each.codes, treatment, weights)[twice] for each in effects if each.slope is None]
        columns = self.inputs.with_labels[twice]
        columns = replace(columns, dense=np.column_stack([columns.dense, arms, *(arms * each for each in shares)]))
        seen = np.sort(task.rows + n * treatment[task.rows])
        rest = Task(LINEAR, task.target[twice] - predictions.ravel(), seen, np.zeros(2 * n), task.weights_of(twice))
        if shrink:
            found = self.label_effects(rest, columns, folds[twice], np.arange(2 * n))
        else:
            if effects:
                self.choices["labels"] = f"an effect for each of: {', '.join(each.column for each in effects)}"
            method = _regression(
                rest, replace(columns, label_penalty=UNSHRUNK, penalty=self.inputs.cluster_rows or 1.0)
            )
            found = rest.cross_fit(method, folds[twice], np.arange(2 * n), level=self.inputs.cluster_rows is not None)
        return np.asarray(predictions + found.reshape(2, n))

    @property
    def is_unfinished(self) -> bool:
        """Whether its trees were still getting better when they reached their limit."""
        return self._rounds == MOST_ROUNDS

    def __str__(self) -> str:
        return ", then ".join(filter(None, self.choices.values()))

    @cached_property
    def _candidates(self) -> dict[str, Callable[[], Columns]]:
        """The regressions to choose among, the simplest first. Their columns are built only when they are needed."""
        inputs = self.inputs
        lines = inputs.columns.standard
        shrinking = max(PENALTY_PER_TERM["strongly"] * lines.shape[1] / 2, inputs.cluster_rows or 1.0)
        found: dict[str, Callable[[], Columns]] = {"straight lines": partial(Columns, lines)}
        if self.may_shrink:
            found["shrunken lines"] = partial(Columns, lines, penalty=shrinking)
        if inputs.basis.shape[1] > lines.shape[1]:
            found["chosen curves and products"] = partial(Columns, inputs.basis)
        pairs = inputs.columns.pairs
        kinds = "squares and products"
        if len(pairs) > MOST_PAIRS:
            pairs = pairs[pairs[:, 0] == pairs[:, 1]]
            kinds = "squares"
        for strength, penalty in PENALTY_PER_TERM.items() if len(pairs) else ():
            found[f"all {kinds}, {strength} shrunk"] = partial(_with_pairs, inputs, pairs, penalty * len(pairs))
        return found

    def _choose(self, task: Task, folds: np.ndarray) -> None:
        losses = {name: _held_out_losses(task, columns(), folds) for name, columns in self._candidates.items()}
        best = min(losses, key=lambda name: losses[name].sum())
        if len(self.inputs.columns.terms):
            self._rounds = self._booster(task).useful_rounds(folds, losses[best])
        self.choices["columns"] = "boosted trees" if self._rounds else best

    def _booster(self, task: Task) -> Booster:
        """Trees start from a constant, since undoing a regression of the wrong shape would use them up."""
        return Booster(task, self.inputs.columns.bins, _regression(task, Columns(self.inputs.basis[:, :0])))

    def label_effects(
        self, task: Task, columns: Columns, folds: np.ndarray, needed: np.ndarray, *, whole: bool = False
    ) -> np.ndarray:
        """What the `columns` add to the task's offset. Unless their labels stay `whole`, held-out rows shrink them."""
        if columns.labels is None:
            return np.zeros(len(folds))
        candidates = {f"label effects with the penalty {each:g}": each for each in LABEL_PENALTIES}
        if whole:
            self.choices["labels"] = min(candidates, key=candidates.__getitem__)
        if "labels" not in self.choices:
            self.choices["labels"] = ""
            least = np.inf
            for name, penalty in candidates.items():
                loss = _held_out_losses(task, replace(columns, label_penalty=penalty), folds).sum()
                if loss >= least:
                    break
                least = loss
                if loss < task.losses(np.zeros(len(folds))).sum():
                    self.choices["labels"] = name
        if not self.choices["labels"]:
            return np.zeros(len(folds))
        columns = replace(columns, label_penalty=candidates[self.choices["labels"]])
        return task.cross_fit(_regression(task, columns), folds, needed)

    def _fit_own(self, task: Task, train: np.ndarray) -> Fitted:
        index = self._own_index(task, train)
        frame = self.inputs.columns.frame.reset_index(drop=True)
        if not self.left_out:
            return lambda rows: index(frame.take(rows))
        self.choices["left out"] = f"without its mean effects of {listing([each.column for each in self.left_out])}"
        return without_effects(index, task, frame, self.left_out).take

    def _own_index(self, task: Task, train: np.ndarray) -> Callable[[pd.DataFrame], np.ndarray]:
        """A copy of the user's model, whose own chance the seed fixes. A rate is learnt with its exposure as weight."""
        from scm.fitting.feeds import with_known_labels
        from scm.fitting.own_models import OwnModel, is_classifier

        columns = self.inputs.columns
        frame = columns.frame.reset_index(drop=True)
        target = task.target[train]
        weights = task.counts(train)
        least = -np.inf
        if task.family is POISSON:
            exposure = np.exp(task.offset[train])
            target = target / exposure
            weights = weighed(exposure, weights)
            least = 1e-3 * np.average(target, weights=weights)
        if task.family is LOGISTIC:
            target = whole_numbers(target)
        options = {} if weights is None else {weight_argument(self.model): weights}
        model = OwnModel(self.model, self.inputs.seed % 2**31, columns.levels, self._feed, columns.means)
        if task.family is not LOGISTIC and is_classifier(model):
            raise self._unusable(TypeError("it is a classifier, and a regressor is needed"))
        try:
            model.fit(frame.take(train), target, **options)
        except MemoryError:
            raise
        except Exception as error:  # Each library has its own kind of error.
            if (
                task.weights is not None
                and task.family is not POISSON
                and fits_unweighted(model, frame.take(train), target)
            ):
                raise InputError(
                    f"`{self.argument}` could not be fitted with the sampling weights in `weight`. Give a model whose "
                    "fit takes sample_weight, or leave it out to use the built-in models."
                ) from error
            raise self._unusable(error) from error
        self._feed = model.feed_
        if model.feed_ is not None and model.feed_.text == "indicators":
            self.choices["columns"] = "your own model, with indicators in place of text"

        def ask(new: pd.DataFrame) -> np.ndarray:
            return np.asarray(model.predict_proba(new)[:, 1] if is_classifier(model) else model.predict(new))

        def ask_with_known_labels(new: pd.DataFrame) -> np.ndarray:
            try:
                return ask(new)
            except ValueError:
                predictions = ask(with_known_labels(new, frame.take(train)))
            self.choices["columns"] = "your own model, with the commonest label in place of one that a fold lacks"
            return predictions

        def index(new: pd.DataFrame) -> np.ndarray:
            try:
                predictions = ask_with_known_labels(new)
            except MemoryError:
                raise
            except Exception as error:
                raise self._unusable(error) from error
            if not np.isfinite(predictions).all():
                raise InputError(f"`{self.argument}` predicted a value that is missing or infinite.")
            return task.family.link(np.maximum(np.asarray(predictions, float), least))

        return index

    def pooled_labels(self, task: Task) -> list[Labelled]:
        """The columns with labels that got no indicator, or with thin ones that the user's model takes alike."""
        from scm.fitting.feeds import LABELS_SHOWN

        of_text = [each for each in self.inputs.effects if each.names]
        at_risk = [each for each in of_text if each.is_thin or len(each.names) > LABELS_SHOWN]
        if not at_risk or not task.varies(task.rows):
            return []
        self.choices.setdefault("columns", "your own model")
        index = self._own_index(task, task.rows)
        seen = self.inputs.columns.frame.take(task.rows)
        unshown = [] if self._feed is None else self._feed.pooled
        return [
            each for each in at_risk if each.column in unshown or (each.is_thin and pools(index, seen, each.column))
        ]

    def _unusable(self, error: Exception) -> InputError:
        return InputError(f"`{self.argument}` could not be used as a scikit-learn model: {error}")


@dataclass(frozen=True, eq=False)
class Learners:
    """A study's learners `by_name`, each made when it is first asked for."""

    inputs: Inputs
    by_name: dict[str, Learner] = field(default_factory=dict)

    def get(self, name: str, model: Model | None = None, argument: str = "", *, may_shrink: bool = True) -> Learner:
        inputs = self.inputs if model is None else self.inputs.for_own_models
        return self.by_name.setdefault(name, Learner(inputs, model, argument, may_shrink=may_shrink))


def whole_numbers(amounts: np.ndarray) -> np.ndarray:
    """Each amount rounded up or down so that the running sums agree, for models that take no weights or fractions.

    >>> whole_numbers(np.array([0.4, 0.4, 1.0, 0.2])).tolist()
    [0, 1, 1, 0]
    """
    whole = np.floor(amounts)
    return np.asarray(whole + np.diff(np.floor(np.cumsum(amounts - whole) + 0.5), prepend=0)).astype(int)


def _share_treated(codes: np.ndarray, treatment: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """How far the chance of treatment in each row's label lies from the average, in units of one half.

    Each label's own share is shrunk by how much of the spread among labels is real, so it is 0 if none is.
    """
    surprises = treatment - np.average(treatment, weights=weights)
    variance = np.average((surprises - np.average(surprises, weights=weights)) ** 2, weights=weights)
    parts = weights * surprises
    sums, totals, squares = (np.bincount(codes, each) for each in (parts, weights, weights**2))
    pairs = np.sum(totals**2 - squares)
    spread = max((sums @ sums - parts @ parts) / pairs, 0) if pairs > 0 else 0.0
    # On this scale, a label's weights add up to the number of equal rows that they are worth.
    scales = np.divide(totals, squares, out=np.zeros(len(totals)), where=squares > 0)
    shrunken = 2 * scales * sums * spread / (scales * totals * spread + variance)
    return np.asarray(shrunken[codes])


def _regression(task: Task, columns: Columns) -> Method:
    """Each fit starts where the one before ended, which saves steps."""
    latest: np.ndarray | None = None

    def fit(train: np.ndarray) -> Fitted:
        nonlocal latest
        latest = own = task.coefficients(columns[train], train, latest)
        return lambda rows: columns[rows] @ own

    return fit


def _held_out_losses(task: Task, columns: Columns, folds: np.ndarray) -> np.ndarray:
    return task.losses(task.cross_fit(_regression(task, columns), folds, task.rows))


def _with_pairs(inputs: Inputs, pairs: np.ndarray, penalty: float) -> Columns:
    factors = inputs.columns.bounded
    products = factors[:, pairs[:, 0]] * factors[:, pairs[:, 1]]
    penalties = np.repeat([1.0, penalty], [inputs.basis.shape[1], len(pairs)])
    return Columns(np.hstack([inputs.basis, products]), penalty=penalties)
