"""What a view is made of. These are plain values, which the renderers turn into text or a page."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

from scm.columns.naming import Naming
from scm.report.pictures import picture

if TYPE_CHECKING:
    import pandas as pd

Tone: TypeAlias = Literal["good", "bad", "caution", "neutral"]
"""Good is for news that needs no action. Caution is for a verdict that is open or qualified; neutral for no verdict."""


@dataclass(frozen=True)
class Plot:
    """A picture: `draw` gets one Axes, or for a `grid` of (rows, columns) a 2-D array of them. `size` is in inches."""

    draw: Callable[[Any], object]
    caption: str
    size: tuple[float, float] = (8.0, 4.6)
    grid: tuple[int, int] | None = None

    def image(self, kind: Literal["svg", "png"] = "svg", *, narrow: bool = False, unless_empty: bool = False) -> bytes:
        """The same bytes for the same picture. A `narrow` one is laid out for a phone, with its panels stacked.

        With `unless_empty`, a picture in which nothing is drawn has no bytes.
        """
        return picture(self.draw, self.size, self.grid, kind, narrow=narrow, unless_empty=unless_empty)


Block: TypeAlias = "str | Sequence[str] | pd.DataFrame | Plot"


@dataclass(frozen=True)
class Section:
    """A heading and its blocks: a string is a paragraph, a list of strings a list, a DataFrame a table.

    The text summary leaves out plots, and the sections that are `page_only`. Blocks that are slow to compute can be
    given as a function, which is called only if the section is shown. An empty heading is not shown.
    """

    heading: str
    blocks: Sequence[Block] | Callable[[], Sequence[Block]]
    page_only: bool = False

    def contents(self) -> Sequence[Block]:
        """The blocks, computed if need be."""
        return self.blocks() if callable(self.blocks) else self.blocks


@dataclass(frozen=True, kw_only=True)
class Brief:
    """What someone who did not run the command needs beside the answer. Each is a plain sentence or two.

    Attributes:
        tested: The rule or the model that was examined, with its arms by name.
        compared_with: What would happen in its place.
        who: Who is harmed and how many, in the terms of the score or the rule. It says so if that is not known.
        harm: What counts as harm.
        accuracy: Whether the usual measure, such as AUC, would have shown it.
        data: The people or cases that were used, and those that were left out.
        rests_on: The assumption on which the answer depends most.
        next_step: What the reader should do. Advice on flags belongs in the report's `for_analyst`.
    """

    harm: str
    compared_with: str
    rests_on: str
    next_step: str
    tested: str = ""
    who: str = ""
    accuracy: str = ""
    data: str = ""

    def lines(self) -> list[tuple[str, str]]:
        """Each sentence that was given, with its label."""
        labelled = [
            ("What was tested", self.tested),
            ("Compared with", self.compared_with),
            ("Who is harmed", self.who),
            ("What harm means here", self.harm),
            ("What accuracy shows", self.accuracy),
            ("Data", self.data),
            ("Rests on", self.rests_on),
            ("What to do", self.next_step),
        ]
        return [(label, sentence) for label, sentence in labelled if sentence]


@dataclass(frozen=True)
class Origin:
    """How a page was made: the `command`, its `seed`, and the SHA-256 of each of its `inputs` by name."""

    command: str | None = None
    seed: int | None = None
    inputs: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True, repr=False)
class View:
    """Everything that a renderer shows. See `Report`."""

    title: str
    answer: str
    sections: Sequence[Section] = ()
    tone: Tone = "neutral"
    warnings: Sequence[str] = ()
    _: KW_ONLY
    brief: Brief | None = None
    assumptions: Sequence[str] = ()
    notes: Sequence[str] = ()
    terms: Mapping[str, str] = field(default_factory=dict)
    origin: Origin = Origin()
    for_analyst: Sequence[str] = ()
    naming: Naming = Naming()  # noqa: RUF009  It is frozen.

    def first_box(self) -> list[tuple[str, str]]:
        """The labelled sentences under the answer. The rows that filters kept lead the one on the data."""
        rows = self.naming.rows()
        if self.brief is None:
            return [("Data", rows)] if rows else []
        return replace(self.brief, data=f"{rows} {self.brief.data}".strip()).lines()
