"""The forms in which a frame can be given to a user's model: its text as labels or indicators, under any names."""

from __future__ import annotations

import re
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import narwhals as nw
import numpy as np
import pandas as pd

LABELS_SHOWN = 100
"""How many of a column's labels get an indicator, unless the caller allows more. Each costs a number in every row."""

_NUMBERS = ("boolean", "integer", "floating", "mixed-integer-float", "decimal", "empty")


@dataclass(frozen=True, eq=False)
class Feed:
    """One form of a frame. `levels` has the labels of each text column, the commonest first.

    Text becomes the dtype `text`, or "indicators" of its `most_labels` commonest labels. With `plain_names`, names
    hold only ASCII letters, digits and _.
    A column in `means` has its gaps filled with that number, and gains an indicator of them. That follows it directly
    in a frame of numbers, and comes last beside text, where it would shift the places by which a model picks columns.
    """

    levels: Mapping[Hashable, Sequence[Hashable]]
    text: str
    plain_names: bool = False
    means: Mapping[Hashable, float] = field(default_factory=dict)
    most_labels: int = LABELS_SHOWN

    def __call__(self, frame: pd.DataFrame) -> pd.DataFrame:
        if not (self.levels or self.means) and all(kind == np.float64 for kind in frame.dtypes):
            return frame.copy().set_axis(distinct_names([str(name) for name in frame], self.plain_names), axis=1)
        columns: list[tuple[str, pd.Series]] = []
        last = []
        for name, column in frame.items():
            if name in self.means:
                columns.append((str(name), column.fillna(self.means[name])))
                if self.keeps_text:
                    last.append((f"{name}__missing", column.isna().astype(float)))
                else:
                    columns.append((f"{name}__{len(columns)}", column.isna().astype(float)))
            elif name not in self.levels:
                columns.append((str(name), _as_numbers(column)))
            elif self.keeps_text:
                columns.append((str(name), self._labels(name, column)))
            else:
                for marks in self._indicators(name, column):
                    columns.append((f"{name}__{len(columns)}", marks))
        columns += last
        names = distinct_names([name for name, _ in columns], self.plain_names)
        return pd.DataFrame({name: column for name, (_, column) in zip(names, columns, strict=True)})

    @property
    def keeps_text(self) -> bool:
        """Whether any column reaches the model as labels."""
        return bool(self.levels) and self.text != "indicators"

    @property
    def pooled(self) -> list[Hashable]:
        """The columns whose rarest labels have no indicator, and so all look alike to the model."""
        if self.keeps_text:
            return []
        return [name for name, labels in self.levels.items() if len(labels) - (None in labels) > self.most_labels]

    def _indicators(self, name: Hashable, column: pd.Series) -> Iterator[pd.Series]:
        levels = self.levels[name]
        codes = pd.Index(list(levels), dtype=object).get_indexer(pd.Index(column.astype(object)))
        for code, level in enumerate(levels):
            if level is None:
                yield column.isna().astype(float)
            elif code < self.most_labels:
                yield pd.Series(codes == code, column.index, float)

    def _labels(self, name: Hashable, column: pd.Series) -> pd.Series:
        """CatBoost and some encoders refuse a gap, so it is a label of its own."""
        known = [str(level) for level in self.levels[name] if level is not None]
        gap = distinct_names([*known, "missing"], plain=False)[-1]
        labels = column.astype(object).astype(str).mask(column.isna(), gap)
        if self.text != "category":
            return labels.astype(pd.api.types.pandas_dtype(self.text))
        categories = list(dict.fromkeys([*known, gap] if None in self.levels[name] else known))
        return labels.where(labels.isin(categories)).astype(pd.CategoricalDtype(categories))


def _as_numbers(column: pd.Series) -> pd.Series:
    """Booleans and numbers beside gaps may come as objects, or with pandas' NA, and boosters refuse both."""
    is_plain = isinstance(column.dtype, np.dtype) and column.dtype != object
    if is_plain or pd.api.types.infer_dtype(column) not in _NUMBERS:
        return column
    return pd.Series(column.to_numpy(float, na_value=np.nan), column.index)


def distinct_names(names: Sequence[str], plain: bool) -> list[str]:
    """Names that need no change keep it, since a model may ask for them."""
    wanted = [re.sub(r"\W", "_", name, flags=re.ASCII) or "_" for name in names] if plain else list(names)
    order = sorted(range(len(names)), key=lambda place: wanted[place] != names[place])
    taken = set()
    for place in order:
        while wanted[place] in taken:
            wanted[place] += "_"
        taken.add(wanted[place])
    return wanted


def with_known_labels(rows: pd.DataFrame, fitted_on: pd.DataFrame) -> pd.DataFrame:
    """The rows with each label that a model has never seen replaced by the commonest that it has.

    A plain encoder refuses a new label, and a rare one is new to the fold that holds it out.
    """
    rows = rows.copy()
    for name, labels in levels_of(fitted_on).items():
        is_known = rows[name].isin(labels) | (rows[name].isna() & (None in labels))
        rows[name] = rows[name].where(is_known, labels[0])
    return rows


def fed(feed: Feed | None, rows: object) -> object:
    frame = None if feed is None else as_pandas(rows)
    if feed is not None and frame is not None:
        return feed(frame)
    return rows.copy() if isinstance(rows, pd.DataFrame | np.ndarray) else rows


def as_pandas(rows: Any) -> pd.DataFrame | None:
    frame = rows if isinstance(rows, pd.DataFrame) else nw.from_native(rows, pass_through=True)
    if isinstance(frame, nw.DataFrame):
        return frame.to_pandas()
    return frame if isinstance(frame, pd.DataFrame) else None


def levels_of(frame: pd.DataFrame) -> dict[Hashable, Sequence[Hashable]]:
    """The labels of each column that does not hold numbers, the commonest first, and then None if it has gaps."""
    levels: dict[Hashable, Sequence[Hashable]] = {}
    for name, column in frame.items():
        if pd.api.types.infer_dtype(column) in ("string", "categorical", "mixed", "mixed-integer"):
            counts = column.astype(object).value_counts(sort=False).sort_values(ascending=False, kind="stable")
            levels[name] = [*counts.index, *([None] if column.hasnans else [])]
    return levels
