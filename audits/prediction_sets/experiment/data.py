"""A table of scores and a table of answers given with top-k sets: joined, checked, and cut into strata."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from audits.answers.join import Filters, Joined, join
from audits.answers.scores import checked_scores
from audits.answers.source import Source
from audits.inference.means import share_interval
from audits.tables.frames import TableLike, as_table
from audits.tables.table import Table
from scm.errors import InputError, check_count, did_you_mean

MAX_CELLS = 5_000_000
"""The most instances times classes."""

_OUTSIDE = (
    "Check that these are the scores of the classifier that made the sets (see `where`). If people could answer "
    "outside the set, pass `allow_outside`."
)
DIFFICULTIES = ("high", "medium to high", "medium to low", "low")
_KEYS = ["label", "difficulty", "competence", "size"]


@dataclass(frozen=True, repr=False, eq=False)
class ExperimentData:
    """What `join_experiment` returns: answers that people gave with sets of several sizes.

    The set of size k holds the k labels that rank highest. Of labels that tie, the first column ranks higher.

    Attributes:
        scores: One row per case, answered or not, and one column per class.
        labels: The true label of each case, as a column number.
        classes: The name of each column of `scores`.
        instances: The row of `scores` that each response belongs to.
        sizes: The size of the set that was shown for each response.
        correct: Whether each response was right.
        answers: Each response's answer as a column number. None if only `correct` was recorded.
        workers: Who gave each response, as a code from 0. None if that is not known.
        ids: The name of each case.
        strict: Whether people had to answer from within the set.
        scores_are: "probabilities" or "nonconformity". Other kinds have been turned into probabilities.
        notes: Remarks on how the tables were read.
        source: The columns, labels and filters of those tables, for reports.

    Example:
        >>> from audits.prediction_sets import join_experiment
        >>> scores = {"image_name": ["p1"], "category": ["dog"], "cat": [0.6], "dog": [0.3], "fox": [0.1]}
        >>> data = join_experiment(scores, {"image_name": ["p1"] * 3, "set": [2, 2, 3], "reward": [1, 0, 1]})
        >>> data.covers.tolist(), data.counts.tolist(), data.right.tolist()
        ([[False, True, True]], [[0, 2, 1]], [[0, 1, 1]])
    """

    scores: np.ndarray
    labels: np.ndarray
    classes: tuple[str, ...]
    instances: np.ndarray
    sizes: np.ndarray
    correct: np.ndarray
    answers: np.ndarray | None
    workers: np.ndarray | None
    ids: np.ndarray
    strict: bool = True
    scores_are: str = "probabilities"
    notes: tuple[str, ...] = ()
    source: Source | None = None

    def __len__(self) -> int:
        return len(self.labels)

    def __repr__(self) -> str:
        return f"ExperimentData({len(self):,} instances, {len(self.classes):,} classes, {len(self.sizes):,} responses)"

    @cached_property
    def covers(self) -> np.ndarray:
        """Whether each set holds the true label: one row per case, and one column per set size from 1."""
        rank = _ranks(self.scores, self.scores_are)[np.arange(len(self)), self.labels]
        return np.asarray(rank[:, None] <= np.arange(1, len(self.classes) + 1))

    @cached_property
    def counts(self) -> np.ndarray:
        """How many responses each instance has with each set size."""
        return self._tally(np.ones(len(self.sizes), bool))

    @cached_property
    def right(self) -> np.ndarray:
        """How many of those are right."""
        return self._tally(self.correct)

    def _tally(self, chosen: np.ndarray) -> np.ndarray:
        cells = np.ravel_multi_index((self.instances[chosen], self.sizes[chosen] - 1), self.scores.shape)
        return np.bincount(cells, minlength=self.scores.size).reshape(self.scores.shape)


def join_experiment(
    scores: TableLike,
    responses: TableLike,
    *,
    id: str = "image_name",
    label: str = "category",
    size: str = "set",
    reward: str | None = None,
    prediction: str | None = None,
    worker: str | None = None,
    where: Filters = (),
    classes: Sequence[str] | None = None,
    scores_are: str = "probabilities",
    allow_outside: bool = False,
) -> ExperimentData:
    """Join a table of scores to a table of answers that were given with sets, and check both.

    A response needs its answer or its reward. If neither is named, the columns "prediction" and "reward" are used where
    they exist. If both are there, they must agree.

    Args:
        scores: One row per case, with a column of scores for each class.
        responses: One row per answer that was given with a set of the classifier's top labels.
        id: The column that names the case, in both tables.
        label: The column of true labels, in either table.
        size: The column with the size of the set. A set of all classes means no help.
        reward: The column that says whether the answer was right.
        prediction: The column of answers.
        worker: The column that says who answered. None means "worker_id", if it exists.
        where: A value by column. Only the rows that have it are kept, in each table that has the column.
        classes: The classes, or their columns. None means the columns that the labels name, or that sum to 1.
        scores_are: "probabilities", "percentages", "logits", "log-probabilities" or "nonconformity".
        allow_outside: Whether people were free to answer outside the set. Otherwise such an answer is refused.

    Returns:
        The data for `check_experiment`. Of responses that repeat a worker, a case and a set, only the first is kept.

    Example:
        >>> from audits.prediction_sets import join_experiment
        >>> scores = {"photo": ["p1", "p2"], "truth": ["cat", "dog"], "cat": [0.9, 0.4], "dog": [0.1, 0.6]}
        >>> responses = {"photo": ["p1", "p1", "p2"], "shown": [1, 2, 2], "said": ["cat", "dog", "dog"]}
        >>> join_experiment(scores, responses, id="photo", label="truth", size="shown", prediction="said")
        ExperimentData(2 instances, 2 classes, 3 responses)
    """
    responses = as_table(responses, "The responses table")
    if reward is None and prediction is None:
        reward = _if_present(responses, "reward")
        prediction = _if_present(responses, "prediction")
    if reward is None and prediction is None:
        raise InputError(
            f"{responses.source} has no column 'reward' or 'prediction'. Name one with `reward` or `prediction`. "
            f"{did_you_mean('reward', responses.columns)}"
        )
    joined = join(
        as_table(scores, "The scores table"),
        responses,
        id=id,
        label=label,
        answers=[prediction] if prediction else [],
        where=where,
        classes=classes,
        scores_are=scores_are,
        keep_unanswered=True,
    )
    responses = joined.responses
    check_count("Instances times classes", joined.matrix.size, high=MAX_CELLS)
    matrix = checked_scores(joined.matrix, scores_are)
    if scores_are != "nonconformity":
        scores_are = "probabilities"

    n_classes = len(joined.classes)
    sizes = responses.numbers(size)
    responses.refuse(size, ~np.isin(sizes, range(1, n_classes + 1)), f"is not a set size from 1 to {n_classes}.")
    answers = joined.answers[:, 0] if prediction else None
    correct = _correct(joined, reward, prediction)
    outside = _outside(joined, _ranks(matrix, scores_are), sizes, correct)
    if not allow_outside:
        responses.refuse(prediction or reward or "", outside, f"needs an answer from outside its set. {_OUTSIDE}")
    elif outside.any():
        responses.note(f"{outside.sum():,} answers lie outside their set. The audit of sets assumes that none do.")

    worker = worker or _if_present(responses, "worker_id")
    workers = None
    kept = np.ones(len(responses), bool)
    if worker:
        workers = pd.factorize(responses.labels(worker, keep_case=True))[0]
        kept = ~pd.DataFrame({"worker": workers, "case": joined.instances, "size": sizes}).duplicated().to_numpy()
        if not kept.all():
            responses.note(f"{(~kept).sum():,} responses repeat a worker, instance and set. The first of each is kept.")
    return ExperimentData(
        scores=matrix,
        labels=joined.labels,
        classes=tuple(joined.classes),
        instances=joined.instances[kept],
        sizes=sizes[kept].astype(np.intp),
        correct=correct[kept],
        answers=None if answers is None else answers[kept],
        workers=None if workers is None else workers[kept],
        ids=joined.ids.to_numpy(object),
        strict=not allow_outside,
        scores_are=scores_are,
        notes=joined.notes,
        source=joined.source(
            "responses", id=id, label=label, size=size, reward=reward, prediction=prediction, person=worker
        ),
    )


def _if_present(table: Table, name: str) -> str | None:
    return name if table.has(name) else None


def _correct(joined: Joined, reward: str | None, prediction: str | None) -> np.ndarray:
    """Whether each response was right. Where both columns say so, they must agree."""
    matches_label = np.asarray((joined.answers == joined.labels[joined.instances, None]).any(axis=1))
    if not reward:
        return matches_label
    rewarded = np.asarray(joined.responses.binary(reward) == 1)
    if prediction:
        joined.responses.refuse(reward, rewarded != matches_label, f"contradicts {prediction!r} and the label.")
    return rewarded


def _outside(joined: Joined, ranks: np.ndarray, sizes: np.ndarray, correct: np.ndarray) -> np.ndarray:
    """The responses that no answer from within the set can explain."""
    rows = joined.instances
    if joined.answers.size:
        return np.asarray(ranks[rows, joined.answers[:, 0]] > sizes)
    label_rank = ranks[rows, joined.labels[rows]]
    had_only_the_label = (sizes == 1) & (label_rank == 1)
    return np.asarray(np.where(correct, label_rank > sizes, had_only_the_label))


def _ranks(scores: np.ndarray, scores_are: str) -> np.ndarray:
    best_first = scores if scores_are == "nonconformity" else -scores
    order = np.argsort(best_first, axis=1, kind="stable")
    return np.asarray(order.argsort(axis=1) + 1)


def strata(data: ExperimentData) -> pd.DataFrame:
    """Success with the covering sets of each size from 2, with the standard error of independent responses.

    `low` and `high` are the exact 95% interval, which keeps its width where all responses agree.

    Within each label, difficulty is the quartile of a case's accuracy, and competence the half of a worker's.
    Equally accurate workers stay in one half.
    """
    rows = pd.DataFrame(
        {"instance": data.instances, "label": data.labels[data.instances], "size": data.sizes, "right": data.correct}
    )
    by_instance = rows.groupby(["label", "instance"])["right"].mean()
    quartile = pd.Series(0, by_instance.index, name="difficulty")
    for share in (0.25, 0.5, 0.75):
        quartile += by_instance > by_instance.groupby("label").transform("quantile", share)
    rows = rows.join(quartile, on=["label", "instance"])
    shown = data.covers[data.instances, data.sizes - 1] & (data.sizes > 1)
    parts = [rows[shown].assign(competence="all")]
    if data.workers is not None:
        rows["worker"] = data.workers
        skill = rows.groupby(["label", "worker"])["right"].mean()
        rank = skill.groupby("label").rank(method="average", pct=True)
        half = pd.Series(np.where(rank > 0.5, "high", "low"), skill.index, name="competence")
        parts.append(rows.join(half, on=["label", "worker"])[shown])
    frame: pd.DataFrame = pd.concat(parts).groupby(_KEYS)["right"].agg(responses="size", success="mean").reset_index()
    low, high = share_interval(frame["success"], frame["responses"])
    return frame.assign(
        label=np.array(data.classes, object)[frame["label"]],
        difficulty=np.array(DIFFICULTIES, object)[frame["difficulty"]],
        standard_error=np.sqrt(frame["success"] * (1 - frame["success"]) / frame["responses"]),
        low=low,
        high=high,
    )
