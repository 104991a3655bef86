"""Rows of features as pandas, and back in the form that the user's classifier was written for."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass

import narwhals as nw
import numpy as np
import pandas as pd
from scipy import sparse

from audits.tables import is_frame, to_pandas
from scm.errors import InputError, did_you_mean


@dataclass(frozen=True, eq=False)
class Rows:
    """A `frame`, and the `library` of the frame that it came from, or None for an array."""

    frame: pd.DataFrame
    library: nw.Implementation | None

    @classmethod
    def of(cls, data: object) -> Rows:
        """From a frame of any library, or a two-dimensional array, whose columns are numbered from 0."""
        if isinstance(data, Rows):
            return data
        if sparse.issparse(data):
            raise InputError("Sparse features are not supported. Put the encoder inside the classifier's pipeline.")
        if isinstance(data, pd.DataFrame):
            if data.columns.has_duplicates:
                raise InputError(f"Two columns are named {data.columns[data.columns.duplicated()][0]!r}. Rename one.")
            return cls(data, nw.Implementation.PANDAS)
        if is_frame(data):
            return cls(to_pandas(data), _library(data))
        array = np.asarray(data, dtype=object if isinstance(data, list | tuple) else None)
        if array.ndim != 2:
            raise InputError(
                f"Features must be a table, not of shape {array.shape}. Reshape your data: one row is X.iloc[[i]]."
            )
        return cls(pd.DataFrame(array).infer_objects(), None)

    def take(self, positions: np.ndarray) -> Rows:
        return Rows(self.frame.iloc[positions], self.library)


@dataclass(frozen=True, eq=False)
class Layout:
    """The columns that a classifier reads, in its order, and the kind of table that it reads them from."""

    names: list[Hashable]
    library: nw.Implementation | None

    def select(self, data: object) -> pd.DataFrame:
        """These columns of `data`: by name, unless an array was fitted or is given."""
        rows = Rows.of(data)
        absent = [name for name in self.names if name not in rows.frame.columns]
        if rows.library is not None and not absent:
            return rows.frame[self.names]
        if rows.library is not None and self.library is not None:
            raise InputError(f"The feature {absent[0]!r} is absent. {did_you_mean(absent[0], rows.frame.columns)}")
        if rows.frame.shape[1] != len(self.names):
            raise InputError(
                f"X has {rows.frame.shape[1]} features, but L2LoRe is expecting {len(self.names)} features as input."
            )
        return rows.frame.set_axis(self.names, axis=1)

    def native(self, frame: pd.DataFrame) -> object:
        """A copy of `frame` as the classifier takes it, so that one that works in place spoils nothing."""
        if self.library is None:
            return frame.to_numpy(copy=True)
        if self.library is nw.Implementation.PANDAS:
            return frame.copy()
        import pyarrow as pa

        table = pa.Table.from_pandas(frame, preserve_index=False)
        return nw.from_arrow(table, backend=self.library.value).to_native()


def _library(frame: object) -> nw.Implementation:
    """Frames that cannot be built from Arrow, such as a database's, reach the classifier as pandas."""
    library: nw.Implementation = nw.from_native(frame).implementation  # type: ignore[call-overload]
    if library.is_polars() or library.is_pyarrow():
        return library
    return nw.Implementation.PANDAS
