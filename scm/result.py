"""The one convention that every result follows.

A result holds numbers, and does not know how it is shown. A `view` module beside it registers with `view_of` and
`plot_of`, and the package's `__init__` imports that module.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import fields
from functools import singledispatch
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

    from scm.report import Report


class Result(ABC):
    """A frozen answer that can say itself in words, as a table, as a plot and as a page.

    Every question to a model and every audit returns one. It carries its value, its uncertainty, the sample size and
    the assumptions used. Behind a command, `to_dict()` is the JSON. A subclass of your own should be a
    `@dataclass(frozen=True, repr=False, eq=False)`.

    Example:
        >>> from scm import SCM, Bernoulli
        >>> model = SCM(treated=False, alive=Bernoulli(lambda treated: 0.5 + 0.2 * treated, coupling="fresh"))
        >>> result = model.harm("alive", {"treated": True}, good=True)
        >>> result.report().title
        'Who is worse off under this intervention?'
        >>> result.to_frame()[["harmed", "benefited"]].round(2).to_dict("records")
        [{'harmed': 0.15, 'benefited': 0.35}]
    """

    @abstractmethod
    def to_frame(self) -> pd.DataFrame:
        """The numbers as a tidy table."""

    def to_dict(self) -> dict[str, Any]:
        """The numbers as values that strict JSON can hold. Unless a result says more, they are its table's `rows`."""
        from scm.report.jsonable import jsonable

        return {"rows": jsonable(self.to_frame())}

    def summary(self) -> str:
        """The answer in plain words, then what it assumes."""
        return self.report().text()

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draw the result's main picture.

        Args:
            ax: The matplotlib axes to draw on. None makes a new pyplot figure.

        Returns:
            The axes.
        """
        return plot_of(self, ax)

    def report(self) -> Report:
        """The page. Its `save(path)` writes it."""
        return view_of(self)

    def __repr__(self) -> str:
        return self.summary()


class Gated(ABC):
    """A result that a pipeline can act on without a reader. The command line's --gate asks it."""

    @property
    @abstractmethod
    def unsafe_because(self) -> list[str]:
        """Each reason why the answer is not safe to act on. There is none if it is safe."""

    @property
    def safe_to_act(self) -> bool:
        """Whether the answer is beneficial, unchanged, certified or no alarm, and no failed check withholds it."""
        return not self.unsafe_because

    def _gate_record(self) -> dict[str, object]:
        return {"safe_to_act": self.safe_to_act, "unsafe_because": self.unsafe_because}


def record_of(result: Any, *properties: str) -> dict[str, Any]:
    """The public fields of a dataclass, and these `properties`, as JSON. Its `groups` become a list."""
    from scm.report.jsonable import jsonable

    names = [each.name for each in fields(result) if not each.name.startswith("_")]
    record = {name: getattr(result, name) for name in (*names, *properties)}
    if "groups" in record:
        record["groups"] = [{"group": key, **each.to_dict()} for key, each in record["groups"].items()]
    return dict(jsonable(record))


class Record:
    """A dataclass of figures that is a result, though too small for a page."""

    def to_dict(self) -> dict[str, Any]:
        """Its fields, as values that strict JSON can hold."""
        return record_of(self)


@singledispatch
def view_of(result: Result) -> Report:
    """What a result says. Register a function of the result with `@view_of.register(ItsClass)`."""
    raise NotImplementedError(f"{type(result).__name__} has no view.")


@singledispatch
def plot_of(result: Result, ax: Axes | None = None) -> Axes:
    """A result's main picture. Register a function of the result and `ax` with `@plot_of.register(ItsClass)`."""
    raise NotImplementedError(f"{type(result).__name__} has no plot.")
