"""The formats of a pickled `L2LoRe`, and the steps from each to the next.

A threshold holds only for the confidences on which it was tuned. So a model from release 1 keeps that release's ways
of measuring them, until it is fitted again.
"""

from __future__ import annotations

import hashlib
from dataclasses import replace
from typing import Any, Self, TypeVar

import numpy as np
import pandas as pd
from narwhals import Implementation
from sklearn.base import BaseEstimator, TransformerMixin

from audits.abstention.boosting import MAX_CATEGORIES
from audits.abstention.classifier import BlackBox, ask
from audits.abstention.features.columns import MISSING, CategoricalColumn
from audits.abstention.features.moves import Moves
from audits.abstention.features.names import Names
from audits.abstention.features.rows import Layout, Rows
from audits.abstention.features.space import FeatureSpace
from audits.abstention.search.lore import Lore
from audits.checks import Check
from scm.errors import InputError

PICKLE_FORMAT = 3
FORMAT_KEY = "_pickle_format"

State = dict[str, Any]
T = TypeVar("T")

_NOTE_STARTS = {
    "same classifier": "The classifier was fitted already",
    "known classes": "The classifier never answers",
    "skill": "The classifier may do no better than chance",
}
"""How the note of each failed check starts in format 2, which keeps only the notes."""


def blank(kind: type[T], pickle_format: int) -> T:
    """What a pickle calls first. A later format is thus refused before it asks for a class that is not here."""
    _check_format(pickle_format)
    return kind.__new__(kind)


def upgraded(state: State) -> State:
    """The attributes of a pickled model in today's format. Formats 1 and 2 do not state their number."""
    state = dict(state)
    found = state.pop(FORMAT_KEY, 2 if "find_one_hot" in state else 1)
    _check_format(found)
    if found == 1:
        state = _from_first(state)
    if found < 3 and "notes_" in state:
        state["checks_"] = [_check_from_notes(name, state["notes_"], found) for name in _NOTE_STARTS]
    return state


def _check_format(found: int) -> None:
    if found > PICKLE_FORMAT:
        raise InputError(
            f"This L2LoRe was pickled in format {found}, by a later release; this one reads formats up to "
            f"{PICKLE_FORMAT}. Upgrade causal-harm."
        )


def _check_from_notes(name: str, notes: list[str], pickle_format: int) -> Check:
    if pickle_format == 1:
        return Check(name, "not run", "The release that fitted this model did not look. Fit it again to check.")
    for note in notes:
        if note.startswith(_NOTE_STARTS[name]):
            return Check(name, "failed", note, decisive=False)
    return Check(name, "passed", "The release that fitted this model gave no such warning.")


def _from_first(state: State) -> State:
    state = {"ranges": None, "directions": None, "one_hot": None, "find_one_hot": True} | state
    if "_lore" not in state:
        return state
    old = vars(state["_lore"])
    space, layout = _space_and_layout(old["space"])
    frozen = [name for name, moves in zip(space.names, old["space"].movable, strict=True) if not moves]
    lore = _rebuilt(
        FirstLore,
        box=FirstBlackBox(old["classifier"], layout, state["classes_"]),
        classes=old["classes"].tolist(),
        space=space,
        moves=Moves(space, frozen=frozen),
        reference=_rebuilt(type(old["reference"]), **vars(old["reference"]) | {"space": space}),
        **{name: old[name] for name in ("generator", "neighbours", "refined", "seed")},
    )
    return state | {"_lore": lore, "one_hot_": space.groups, "notes_": []}


def _space_and_layout(old: FeatureSpace) -> tuple[FeatureSpace, Layout]:
    """Release 1's space also knew the kind of table, and which features may move."""
    state = dict(vars(old))
    library = Implementation.PANDAS if state.pop("is_frame") else None
    del state["movable"]
    space = _rebuilt(FeatureSpace, **state, groups={}, varies=old.low < old.high)
    return space, Layout(space.given, library)


def _rebuilt(kind: type[T], /, **attributes: object) -> T:
    """An object with these attributes, which its constructor would work out from data that are gone."""
    made = kind.__new__(kind)
    vars(made).update(attributes)
    return made


class FirstLore(Lore):
    """Release 1 seeded a row's search by its values as text."""

    def _fingerprint(self, row: np.ndarray, space: FeatureSpace) -> int:
        text = "\x1f".join(map(str, space.cells(row).values()))
        return int.from_bytes(hashlib.blake2b(text.encode(errors="replace"), digest_size=16).digest(), "little")


class FirstBlackBox(BlackBox):
    """Release 1's top score was that of the likeliest class, even if the classifier answers another."""

    def top_scores(self, frame: pd.DataFrame) -> np.ndarray:
        if hasattr(self.model, "predict_proba"):
            return np.asarray(self.probabilities(frame).astype(float).max(axis=1))
        scores = ask(self.model, "decision_function", self._native(frame)).astype(float)
        if scores.ndim == 1:
            return np.asarray(np.abs(scores))
        ranked = np.sort(scores, axis=1)
        return np.asarray(ranked[:, -1] - ranked[:, -2])


class CategoryCodes(TransformerMixin, BaseEstimator):  # type: ignore[misc]  # scikit-learn has no types
    """The first step of release 1's default classifier. Missing, unseen and the rarest categories become NaN."""

    def __init__(self, categorical: Names = None) -> None:
        self.categorical = categorical

    def fit(self, X: object, y: object = None) -> Self:
        rows = Rows.of(X)
        self.space_ = FeatureSpace(rows.frame, categorical=self.categorical, find_one_hot=False)
        self.layout_ = Layout(self.space_.given, rows.library)
        for feature, column in enumerate(self.space_.columns):
            if isinstance(column, CategoricalColumn) and len(column.categories) > MAX_CATEGORIES:
                counts = np.bincount(column.encode(rows.frame).astype(int) - MISSING)[1:]
                commonest = np.argsort(-counts, kind="stable")[:MAX_CATEGORIES]
                self.space_.columns[feature] = replace(column, categories=tuple(map(column.value, commonest)))
        return self

    def transform(self, X: object) -> np.ndarray:
        points = self.space_.encode(self.layout_.select(X))
        points[~self.space_.observed(points)] = np.nan
        points[:, ~self.space_.varies] = 0
        return points

    def __setstate__(self, state: State) -> None:
        super().__setstate__(state)
        if "space_" in state and "layout_" not in state:
            self.space_, self.layout_ = _space_and_layout(self.space_)
