"""The one convention that every result follows."""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes


class Result(ABC):
    """A frozen answer that can say itself in words, as a table and as a plot.

    Subclasses are `@dataclass(frozen=True, repr=False, eq=False)` and carry their value, its uncertainty, the
    sample size and the assumptions used. Those behind a command add `to_dict()` (its JSON) and `report()` (its page).
    """

    @abstractmethod
    def summary(self) -> str:
        """The answer in plain words, then what it assumes."""

    @abstractmethod
    def to_frame(self) -> pd.DataFrame:
        """The numbers as a tidy table."""

    @abstractmethod
    def plot(self, ax: Axes | None = None) -> Axes:
        """Draw on `ax`, or on a new pyplot figure."""

    def __repr__(self) -> str:
        return self.summary()
