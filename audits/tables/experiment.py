"""A table of scores and a table of answers given with top-k sets, joined and checked."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from audits.scores import SCORE_KINDS, checked_scores
from audits.tables.answers import class_of, filtered, instance_rows, with_names
from audits.tables.class_columns import class_columns, read_scores
from audits.tables.table import Table, as_table
from scm.errors import InputError, check_choice, check_count, did_you_mean

if TYPE_CHECKING:
    from audits.tables.answers import Filters

MAX_CELLS = 5_000_000
"""The most instances times classes."""

_OUTSIDE = (
    "Check that these are the scores of the classifier that made the sets (see --where). If people could answer "
    "outside the set, pass --allow-outside."
)


@dataclass(frozen=True, repr=False, eq=False)
class ExperimentData:
    """What `join_experiment` returns. The set of size k holds the k labels that rank highest (ties: first column).

    `scores` and `labels` have a row an instance, answered or not. `instances`, `sizes`, `correct`, and `answers` and
    `workers` if known, have one value a response. `strict` says that people had to answer from within the set.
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

    def __len__(self) -> int:
        return len(self.labels)

    def __repr__(self) -> str:
        return f"ExperimentData({len(self):,} instances, {len(self.classes):,} classes, {len(self.sizes):,} responses)"

    @cached_property
    def covers(self) -> np.ndarray:
        """Whether each set holds the true label: a row an instance, a column a set size from 1."""
        rank = _ranks(self.scores, self.scores_are)[np.arange(len(self)), self.labels]
        return rank[:, None] <= np.arange(1, len(self.classes) + 1)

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
    scores: Table | pd.DataFrame,
    responses: Table | pd.DataFrame,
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
    """Join `scores`, with a row an instance, to `responses`, with a row an answer given with a set of some `size`.

    A response has its `prediction`, or its `reward` (whether it was right), or both. Unless named, these two and
    `worker` are the columns "prediction", "reward" and "worker_id", where those exist.
    """
    check_choice("--scores-are", scores_are, SCORE_KINDS)
    filters = list(where.items() if isinstance(where, Mapping) else where)
    scores, responses = as_table(scores, "The scores table"), as_table(responses, "The responses table")
    scores, responses = filtered([with_names(scores, id, classes) if scores.headerless else scores, responses], filters)
    if reward is None and prediction is None:
        reward, prediction = (name if responses.has(name) else None for name in ("reward", "prediction"))
    if reward is None and prediction is None:
        raise InputError(
            f"{responses.source} has no column 'reward' or 'prediction'. Name one with --reward or --prediction. "
            f"{did_you_mean('reward', responses.columns)}"
        )
    worker = worker or ("worker_id" if responses.has("worker_id") else None)
    ids, rows = instance_rows(scores, responses, id)
    labelled = scores if scores.has(label) or not responses.has(label) else responses
    if classes is None:
        seen = {*labelled.labels(label, keep_case=True), *(responses.labels(prediction) if prediction else ())}
        taken = [id, label, *(name for name, _ in filters)]
        classes = class_columns(scores, taken=taken, labels=seen, kind=scores_are)
    names = [scores.column(name) for name in classes]
    check_count("Instances times classes", len(scores) * len(names), high=MAX_CELLS)
    matrix = checked_scores(read_scores(scores, names, scores_are), scores_are)
    scores_are = "nonconformity" if scores_are == "nonconformity" else "probabilities"
    labels = class_of(labelled, label, names)
    if labelled is responses:
        answered, first, rows = np.unique(rows, return_index=True, return_inverse=True)
        responses.refuse(label, labels != labels[first][rows], "differs from an earlier label of the same instance.")
        if len(answered) < len(scores):
            scores.note(f"{len(scores) - len(answered):,} instances have no response, so no label, and are left out.")
        matrix, ids, labels = matrix[answered], ids[answered], labels[first]

    sizes = responses.numbers(size)
    responses.refuse(size, ~np.isin(sizes, range(1, len(names) + 1)), f"is not a set size from 1 to {len(names)}.")
    answers = class_of(responses, prediction, names) if prediction else None
    correct = responses.binary(reward) == 1 if reward else answers == labels[rows]
    if reward and answers is not None:
        responses.refuse(reward, correct != (answers == labels[rows]), f"contradicts {prediction!r} and the label.")
    ranks = _ranks(matrix, scores_are)
    own = ranks[rows, labels[rows]]
    outside = (
        np.where(correct, own > sizes, (sizes == 1) & (own == 1)) if answers is None else ranks[rows, answers] > sizes
    )
    if not allow_outside:
        responses.refuse(prediction or reward or "", outside, f"needs an answer from outside its set. {_OUTSIDE}")
    elif outside.any():
        responses.note(f"{outside.sum():,} answers lie outside their set. `audit sets` assumes that none do.")

    workers, kept = None, np.ones(len(rows), bool)
    if worker:
        workers = pd.factorize(responses.labels(worker, keep_case=True))[0]
        kept = ~pd.DataFrame({"worker": workers, "row": rows, "size": sizes}).duplicated().to_numpy()
        if not kept.all():
            responses.note(f"{(~kept).sum():,} responses repeat a worker, instance and set. The first of each is kept.")
    return ExperimentData(
        scores=matrix,
        labels=labels,
        classes=tuple(names),
        instances=rows[kept],
        sizes=sizes[kept].astype(np.intp),
        correct=correct[kept],
        answers=None if answers is None else answers[kept],
        workers=None if workers is None else workers[kept],
        ids=ids,
        strict=not allow_outside,
        scores_are=scores_are,
        notes=(*scores.notes, *responses.notes),
    )


def _ranks(scores: np.ndarray, scores_are: str) -> np.ndarray:
    return np.argsort(scores if scores_are == "nonconformity" else -scores, axis=1, kind="stable").argsort(axis=1) + 1
