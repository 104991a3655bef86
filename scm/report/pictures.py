"""A drawing as the bytes of an image, for a wide screen or for a phone."""

from __future__ import annotations

import io
import textwrap
import warnings
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

NARROW_WIDTH = 3.7
"""In inches. On a phone 360 pixels wide, text of 9 points is then 11 pixels high."""

_SMALLEST_TEXT = 9
_LETTERS_ACROSS = 36
_LETTERS_IN_TICK = 16
_LINE_HEIGHT = 0.19


def picture(
    draw: Callable[[Any], object],
    size: tuple[float, float],
    grid: tuple[int, int] | None,
    kind: Literal["svg", "png"],
    *,
    narrow: bool,
    unless_empty: bool = False,
) -> bytes:
    """SVG leaves text to the reader's fonts, which know more scripts than matplotlib's."""
    import matplotlib as mpl
    from matplotlib.figure import Figure

    buffer = io.BytesIO()
    with mpl.rc_context({"svg.fonttype": "none", "svg.hashsalt": "causal-harm"}), warnings.catch_warnings():
        if kind == "svg":
            warnings.filterwarnings("ignore", "Glyph .* missing from|Matplotlib currently does not support")
        figure = Figure(figsize=size, layout="constrained")
        if grid is None:
            draw(figure.subplots())
        elif narrow:
            draw(figure.subplots(grid[0] * grid[1], 1, squeeze=False).reshape(grid))
        else:
            draw(figure.subplots(*grid, squeeze=False))
        if unless_empty and not any(shows_something(ax) or _is_only_words(ax) for ax in figure.axes):
            return b""
        if narrow:
            _fit_phone(figure, size[1], grid or (1, 1))
        figure.savefig(buffer, format=kind, dpi=130, metadata={"Date": None} if kind == "svg" else None)
    return buffer.getvalue()


def shows_something(ax: Axes) -> bool:
    """Whether a panel holds a text, or a mark at a finite place. A line across the whole panel is only a guide."""
    return bool(ax.texts or ax.images or ax.tables) or bool(np.isfinite(ax.dataLim.get_points()).all())


def _is_only_words(ax: Axes) -> bool:
    """Whether a panel was given a title or a label and never any data, so that no data are missing from it."""
    return not ax.has_data() and bool(ax.get_title() or ax.get_xlabel())


def _fit_phone(figure: Figure, height: float, grid: tuple[int, int]) -> None:
    from matplotlib.text import Text

    rows, columns = grid
    panel_height = height / rows
    if not any(map(_has_named_rows, figure.axes)):
        panel_height = min(panel_height, 3.2)
    extra_lines = sum(_wrap_labels(ax) + _legend_above(ax) for ax in figure.axes)
    for text in figure.findobj(Text):
        text.set_fontsize(min(max(float(text.get_fontsize()), _SMALLEST_TEXT), 10))
    figure.set_size_inches(NARROW_WIDTH, panel_height * rows * columns + extra_lines * _LINE_HEIGHT)


def _has_named_rows(ax: Axes) -> bool:
    return any(len(label.get_text()) > 8 for label in ax.get_yticklabels())


def _wrapped(text: str, width: int) -> str:
    return "\n".join(textwrap.fill(line, width) for line in text.split("\n"))


def _wrap_labels(ax: Axes) -> int:
    """Break long labels into lines, and count the lines that this adds to the height."""
    from matplotlib.ticker import AutoLocator

    named_rows = _has_named_rows(ax)
    across = _LETTERS_ACROSS - _LETTERS_IN_TICK + 4 if named_rows else _LETTERS_ACROSS
    added = 0
    for label in (ax.title, ax.xaxis.label):
        label.set_text(_wrapped(label.get_text(), across))
        added += label.get_text().count("\n")
    ax.yaxis.label.set_text(_wrapped(ax.get_ylabel(), _LETTERS_ACROSS - 6))
    if named_rows:
        names = [_wrapped(label.get_text(), _LETTERS_IN_TICK) for label in ax.get_yticklabels()]
        ax.set_yticks(ax.get_yticks(), names)
        added += len(names) * max(name.count("\n") for name in names)
    if isinstance(ax.xaxis.get_major_locator(), AutoLocator):
        ax.locator_params(axis="x", nbins=3 if named_rows else 4)
    elif sum(len(label.get_text()) + 1 for label in ax.get_xticklabels()) > across:
        ax.tick_params(axis="x", labelrotation=90)
        added += max(len(label.get_text()) for label in ax.get_xticklabels()) // 2
    return added


def _legend_above(ax: Axes) -> int:
    """Move the legend off the data, and count its lines."""
    legend = ax.get_legend()
    if legend is None:
        return 0
    across = _LETTERS_ACROSS - _LETTERS_IN_TICK + 4 if _has_named_rows(ax) else _LETTERS_ACROSS - 2
    # A legend's own handle is only a part of a mark with error bars, so the marks themselves are used again.
    marks = {label: handle for handle, label in zip(*ax.get_legend_handles_labels(), strict=True)}
    entries = zip((text.get_text() for text in legend.get_texts()), legend.legend_handles, strict=True)
    shown = [(label, marks.get(label, handle)) for label, handle in entries if handle is not None]
    labels = [_wrapped(label, across) for label, _ in shown]
    handles = [handle for _, handle in shown]
    title = "\n".join(filter(None, [ax.get_title(), _wrapped(legend.get_title().get_text(), across)]))
    ax.set_title("")
    ax.legend(handles, labels, title=title, loc="lower left", bbox_to_anchor=(0, 1), frameon=False, borderaxespad=0)
    return sum(label.count("\n") + 1 for label in labels) + 1
