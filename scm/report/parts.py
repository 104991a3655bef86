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
    """A picture on a page. It is drawn once for a wide screen and once for a phone, and left out if it is empty.

    Attributes:
        draw: A function that draws on one matplotlib Axes. With a `grid`, it gets a 2-D array of them.
        caption: What the marks mean. It stands under the picture.
        size: The width and the height on a wide screen, in inches.
        grid: The rows and columns of panels, or None for a single one.

    Example:
        >>> from scm.report import Plot
        >>> plot = Plot(lambda ax: ax.barh(["harmed", "helped"], [3, 8]), "The percentage of people.")
        >>> b"harmed</text>" in plot.image("svg")
        True
    """

    draw: Callable[[Any], object]
    caption: str
    size: tuple[float, float] = (8.0, 4.6)
    grid: tuple[int, int] | None = None

    def image(self, kind: Literal["svg", "png"] = "svg", *, narrow: bool = False, unless_empty: bool = False) -> bytes:
        """Draw the picture.

        Args:
            kind: The format of the image.
            narrow: Lay it out for a phone, with its panels stacked.
            unless_empty: Give no bytes for a picture in which nothing is drawn.

        Returns:
            The content of the image's file, which is the same for the same picture.
        """
        return picture(self.draw, self.size, self.grid, kind, narrow=narrow, unless_empty=unless_empty)


Block: TypeAlias = "str | Sequence[str] | pd.DataFrame | Plot"


@dataclass(frozen=True)
class Section:
    """A heading of a `Report`, and what stands under it.

    Attributes:
        heading: Its words. An empty heading is not shown.
        blocks: A string is a paragraph, a list of strings a list, a DataFrame a table, and a `Plot` a picture, which
            only the page shows. Blocks that are slow to compute can be given as a function, which is called only if
            the section is shown.
        page_only: Whether the text summary leaves the section out.

    Example:
        >>> import pandas as pd
        >>> from scm.report import Report, Section
        >>> table = pd.DataFrame({"ward": ["north", "south"], "harmed": [12, 3]})
        >>> print(Report("Who is harmed?", "Mostly the north.", [Section("By ward", [table])]).text())
        Mostly the north.
        <BLANKLINE>
        By ward:
          ward   harmed
          north      12
          south       3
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
        story: What a simulated world is about, and what it is meant to show.

    Example:
        >>> from scm.report import Brief
        >>> brief = Brief(harm="Death.", compared_with="Usual care.", rests_on="A fair lottery.", next_step="Stop.")
        >>> dict(brief.lines())["Compared with"]
        'Usual care.'
    """

    harm: str
    compared_with: str
    rests_on: str
    next_step: str
    tested: str = ""
    who: str = ""
    accuracy: str = ""
    data: str = ""
    story: str = ""

    def lines(self) -> list[tuple[str, str]]:
        """Each sentence that was given, with its label."""
        labelled = [
            ("The story", self.story),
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
