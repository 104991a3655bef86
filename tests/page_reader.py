"""Reads a report as its reader would: the numbers that its words and tables print, and the marks that its plots draw.

Tests get it from the fixture `read_page`. It looks at what is shown, and never at the result behind it.
"""

import re
from functools import cached_property

import numpy as np
import pandas as pd
from matplotlib.collections import LineCollection, PathCollection, PolyCollection
from matplotlib.colors import to_hex
from matplotlib.container import Container
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from scm.report import Plot
from scm.report.audiences import CODE, set_apart, shielded
from scm.report.pictures import shows_something
from scm.report.tables import text_rows

NUMBER = re.compile(r"(?<![\w.])([-+]?\d+(?:,\d{3})*(?:\.(\d+))?(?:e([-+]?\d+))?)(?![\d])")


def printed(text):
    """Each number in a text, with half of its last digit."""
    return [
        (float(whole.replace(",", "")), 0.5 * 10 ** (int(power or 0) - len(decimals)))
        for whole, decimals, power in NUMBER.findall(text)
    ]


def says(text, *values):
    """Whether the text prints these values one after the other, each to its last digit."""
    numbers = printed(text)
    return any(
        all(
            abs(number - value) <= half * 1.0001 for (number, half), value in zip(numbers[start:], values, strict=False)
        )
        for start in range(len(numbers) - len(values) + 1)
    )


def points_of(mark, ax):
    """The finite places of a line, a band, a bar or some dots. A guide has the axes' own limits as its ends."""
    if isinstance(mark, Container):
        parts = [points_of(each, ax) for each in mark.get_children()]
        return np.concatenate(parts) if parts else np.empty((0, 2))
    transform = mark.get_transform()
    if isinstance(mark, Line2D):
        places = mark.get_xydata()
    elif isinstance(mark, PathCollection):
        places, transform = np.ma.filled(mark.get_offsets(), np.nan), mark.get_offset_transform()
    elif isinstance(mark, LineCollection | PolyCollection):
        places = np.concatenate([np.empty((0, 2)), *(path.vertices for path in mark.get_paths())])
    elif isinstance(mark, Patch):
        places = mark.get_path().vertices
    else:
        return np.empty((0, 2))
    places = np.asarray(places, float).reshape(-1, 2)
    places = places[np.isfinite(places).all(axis=1)]
    ax.get_xlim(), ax.get_ylim()
    return (transform - ax.transData).transform(places) if len(places) else places


def colours_of(mark):
    if isinstance(mark, Line2D):
        found = [mark.get_color(), mark.get_markerfacecolor()]
    elif isinstance(mark, Patch):
        found = [mark.get_facecolor(), mark.get_edgecolor()]
    else:
        found = [*mark.get_facecolor(), *mark.get_edgecolor()]
    return {to_hex(each) for each in found if not (isinstance(each, str) and each == "none") and not is_clear(each)}


def is_clear(colour):
    return not isinstance(colour, str) and len(colour) == 4 and colour[3] == 0


def marks_of(ax):
    return [each for each in (*ax.lines, *ax.collections, *ax.patches) if len(points_of(each, ax))]


class PageReader:
    says = staticmethod(says)

    def __init__(self, report):
        self.report = report
        self.box = dict(report.first_box())
        self.headline = " ".join([report.answer, *self.box.values()])
        self.blocks = [block for section in report.sections for block in section.contents()]

    @cached_property
    def prose(self):
        """The paragraphs, lists and captions under the first box."""
        texts = []
        for block in self.blocks:
            if isinstance(block, Plot):
                texts.append(block.caption)
            elif not isinstance(block, pd.DataFrame):
                texts += [block] if isinstance(block, str) else block
        return "\n".join(texts)

    @cached_property
    def rows(self):
        """Every row of every table, as its cells' text by heading."""
        tables = [text_rows(block) for block in self.blocks if isinstance(block, pd.DataFrame)]
        return [dict(zip(header, row, strict=True)) for header, *rows in tables for row in rows]

    def row(self, first_cell):
        """The first row that starts with this cell."""
        found = [row for row in self.rows if next(iter(row.values())) == first_cell]
        assert found, f"No table has a row {first_cell!r}."
        return found[0]

    @cached_property
    def panels(self):
        """The axes of every plot."""
        found = []
        for plot in self.blocks:
            if isinstance(plot, Plot):
                figure = Figure(figsize=plot.size)
                plot.draw(figure.subplots() if plot.grid is None else figure.subplots(*plot.grid, squeeze=False))
                found += figure.axes
        return found

    def drawn(self, label):
        """The (x, y) places of the first mark whose entry in a legend holds these words."""
        for ax in self.panels:
            for mark, text in zip(*ax.get_legend_handles_labels(), strict=True):
                if label in text:
                    return points_of(mark, ax)
        raise AssertionError(f"No plot has a mark called {label!r}.")

    def beside(self, label):
        """The x of all that is drawn on the first named row of a plot whose name starts so, from left to right."""
        for ax in self.panels:
            for place, text in zip(ax.get_yticks(), ax.get_yticklabels(), strict=True):
                if text.get_text().startswith(label):
                    marks = [each for each in marks_of(ax) if each.get_transform() != ax.get_xaxis_transform()]
                    places = np.concatenate([points_of(each, ax) for each in marks])
                    return np.unique(places[np.isclose(places[:, 1], place), 0].round(9))
        raise AssertionError(f"No plot has a row called {label!r}.")

    def faults(self):
        """What no page may have, whatever it is about."""
        opening = [self.report.answer, *self.box.values()]
        own = self.report.naming.own_words()
        faults = [f"The first box names an argument: {each}" for each in opening if CODE.search(shielded(each, own))]
        for each in self.report.warnings:
            if CODE.search(shielded(set_apart(each, own)[0], own)):
                faults.append(f"A warning opens with an argument: {each}")
        for ax in self.panels:
            if ax.axison and ax.get_visible() and ax.get_label() != "<colorbar>" and not shows_something(ax):
                faults.append(f"A panel is empty: {ax.get_title() or ax.get_xlabel()}")
            faults += self._legend_faults(ax)
        return faults

    def _legend_faults(self, ax):
        legend = ax.get_legend()
        if legend is None:
            return []
        faults = [
            f"The legend names {label!r}, which is not drawn."
            for mark, label in zip(*ax.get_legend_handles_labels(), strict=True)
            if not len(points_of(mark, ax))
            and label in [text.get_text() for text in legend.get_texts()]
            and not any(colours_of(each) & colours_of(mark) for each in marks_of(ax) if not isinstance(mark, Container))
        ]
        drawn = set().union(*(colours_of(mark) for each in ax.figure.axes for mark in marks_of(each)))
        for handle, text in zip(legend.legend_handles, legend.get_texts(), strict=True):
            if handle is not None and colours_of(handle) and not colours_of(handle) & drawn:
                faults.append(f"No mark has the colour of {text.get_text()!r}.")
        return faults
