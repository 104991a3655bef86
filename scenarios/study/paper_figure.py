"""A study as a figure for a paper."""

from __future__ import annotations

import io
import math
import textwrap
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from scenarios.study.plots import Panels
from scenarios.study.result import Study
from scenarios.study.wording import NAMES, in_words, leading_measure
from scm.errors import InputError, check_choice
from scm.report.files import write_file
from scm.report.plotting import axes, plain

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

MAX_PANELS = 36

_UNDATED: dict[str, dict[str, None]] = {".pdf": {"CreationDate": None}, ".svg": {"Date": None}, ".png": {}}


def paper_figure(
    study: Study,
    path: str | Path | None = None,
    *,
    measure: str | None = None,
    x: str | None = None,
    audits: Sequence[str] | None = None,
    where: Mapping[str, object] | None = None,
    width: float = 6.5,
) -> Figure:
    """A panel for each value of the grid, with bars of two simulation errors each way.

    Args:
        study: A finished run. Its measures are drawn as plain numbers, so 95% is 0.95.
        path: A .pdf, .svg or .png file to write.
        measure: By default the first audit's bias, validity, mean harm, RMSE, regret or rejection rate.
        x: The grid key that runs along each panel, in place of having panels of its own. By default it is the last
            key, unless that is the only one.
        audits: The methods to show. By default, all that have the measure.
        where: Fixes some keys of the grid, each at one value.
        width: In inches. Text is 8 points at this width.

    Returns:
        The matplotlib figure, which you can change and save again.

    Example:
        >>> import numpy as np
        >>> from scenarios import Simulation, paper_figure, validate
        >>> def coin(p=0.3):
        ...     return Simulation(observe=lambda seed: np.random.default_rng(seed).random(100) < p, truth={"harm": p})
        >>> figure = paper_figure(validate(np.mean, coin, grid={"p": [0.1, 0.5]}, replications=5), x="p")
        >>> figure.axes[0].get_xlabel(), figure.axes[0].get_ylabel()
        ('p', 'bias for harm')
    """
    import matplotlib as mpl
    from matplotlib.figure import Figure

    if path is not None:
        check_figure_file(path)
    if not 1 <= width <= 50:
        raise InputError(f"`width` is in inches, from 1 to 50, not {width!r}.")
    panels = _panels(study, measure, audits)
    fixed = {key: study.scenario.label(key, value) for key, value in (where or {}).items()}
    keys = [key for key in study.scenario.axes if key not in fixed]
    if x is not None:
        check_choice("x", x, keys)
    elif len(keys) > 1:
        x = keys[-1]
    groups = _groups(panels.worlds, fixed, x)
    columns = _columns(len(groups), width)
    rows = math.ceil(len(groups) / columns)
    # Publishers refuse Type 3 fonts, which are matplotlib's default in PDF.
    with mpl.rc_context({"font.size": 8, "axes.titlesize": 8, "pdf.fonttype": 42, "svg.hashsalt": "causal-harm"}):
        figure = Figure(figsize=(width, 0.6 + rows * min(2.4, 0.85 * width / columns)), layout="constrained")
        grid = list(figure.subplots(rows, columns, sharey=True, squeeze=False).flat)
        for number, (title, worlds) in enumerate(groups.items()):
            ax = axes(grid[number])
            ax.set_title(plain(textwrap.fill(title, int(15 * width / columns))))
            _draw(panels, ax, worlds, x, int(13 * width / columns))
            if number % columns == 0:
                ax.set_ylabel(panels.label)
        for ax in grid[len(groups) :]:
            ax.remove()
        handles, labels = grid[0].get_legend_handles_labels()
        across = max(1, int(14 * width / (max(map(len, labels)) + 6)))
        figure.legend(handles, labels, loc="outside upper center", ncols=across, frameon=False)
        figure.draw_without_rendering()  # Ticks are made when first drawn, and must be made in this style.
        if path is not None:
            suffix = Path(path).suffix.lower()
            buffer = io.BytesIO()
            figure.savefig(buffer, format=suffix[1:], dpi=300, metadata=_UNDATED[suffix])
            write_file(path, buffer.getvalue())
    return figure


def check_figure_file(path: str | Path) -> None:
    """Refuse a name that does not say which format to write."""
    if Path(path).suffix.lower() not in _UNDATED:
        raise InputError(f"The figure's file {path} must end in .pdf, .svg or .png.")


def _panels(study: Study, measure: str | None, audits: Sequence[str] | None) -> Panels:
    kinds = {audit.label: study.scenario.aim(audit)[0] for audit in study.scenario.audits}
    names = [audits] if isinstance(audits, str) else list(audits or kinds)
    for name in names:
        check_choice("audit", name, kinds)
    measure = measure or leading_measure(study, kinds[names[0]])
    check_choice("measure", measure, NAMES)
    panels = Panels(study, measure, names)
    if not panels.audits:
        failures = "".join(f" {warning}" for warning in study.warnings)
        raise InputError(f"None of {', '.join(names)} gave the measure {measure!r}.{failures}")
    return panels


def _groups(worlds: Sequence[Mapping[str, object]], fixed: Mapping[str, object], x: str | None) -> dict[str, list[int]]:
    """The worlds of each panel, by its title."""
    groups: dict[str, list[int]] = {}
    for number, world in enumerate(worlds):
        if all(world[key] == label for key, label in fixed.items()):
            title = in_words({key: label for key, label in world.items() if key != x and key not in fixed})
            groups.setdefault(title, []).append(number)
    if not groups:
        raise InputError(f"No world of the grid has {in_words(fixed)}.")
    if len(groups) > MAX_PANELS:
        raise InputError(
            f"That makes {len(groups):,} panels, beyond the limit of {MAX_PANELS}. Run one key along the panels with "
            "`x`, or fix some with `where`."
        )
    return groups


def _columns(panels: int, width: float) -> int:
    """As few rows as fit, filled as evenly as can be."""
    rows = math.ceil(panels / max(1, int(width / 1.6)))
    return math.ceil(panels / rows)


def _draw(panels: Panels, ax: Axes, worlds: list[int], x: str | None, letters_across: int) -> None:
    if x is None:
        panels.side_by_side(ax, worlds[0])
        return
    panels.along(ax, worlds, [panels.worlds[world][x] for world in worlds])
    ax.set_xlabel(plain(x))
    names = ax.get_xticklabels()
    if len(names) * max(len(name.get_text()) for name in names) > letters_across:
        for name in names:
            name.set(rotation=30, horizontalalignment="right", rotation_mode="anchor")
