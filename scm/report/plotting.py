"""What all plots share: their axes, their colours, and users' text kept as text."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.axis import Axis


# Okabe and Ito's palette, which colour-blind readers can tell apart.
HARM = "#d55e00"
SAFE = "#009e73"
MAIN = "#0072b2"
SECOND = "#e69f00"
THIRD = "#cc79a7"
MUTED = "#7f7f7f"

_NOT_IN_SVG = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff]")


def axes(ax: Axes | None = None) -> Axes:
    """`ax` in the house style, or the axes of a new pyplot figure."""
    if ax is None:
        import matplotlib.pyplot as plt

        ax = plt.subplots(figsize=(7.5, 4.5), layout="constrained")[1]
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def plain(text: object) -> str:
    """A user's text as a label.

    Matplotlib would read what stands between two dollar signs as mathematics, and leave out of a legend what starts
    with an underscore. A browser shows no picture that holds a control character.
    """
    label = _NOT_IN_SVG.sub("\N{REPLACEMENT CHARACTER}", str(text)).replace("$", r"\$")
    return f"\N{ZERO WIDTH SPACE}{label}" if label.startswith("_") else label


def percent_axis(*each: Axis) -> None:
    """Label shares from 0 to 1 as percentages."""
    from matplotlib.ticker import PercentFormatter

    for axis in each:
        axis.set_major_formatter(PercentFormatter(1))
