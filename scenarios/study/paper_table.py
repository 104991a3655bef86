"""A study, or a comparison of two methods, as a table in LaTeX or Markdown."""

from __future__ import annotations

import re
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from scenarios.study.paired import PairedComparison
from scenarios.study.result import Study
from scenarios.study.wording import NAMES, paired_table, wide_table
from scm.errors import InputError, check_choice, check_count
from scm.report.files import write_own

_FORMATS = {".tex": "latex", ".md": "markdown"}
_LATEX = {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    # A row that starts with one of these would be read as an argument of the line break before it.
    "[": "{[}",
    "*": "{*}",
} | {sign: f"\\{sign}" for sign in "&%$#_{}"}


def paper_table(
    result: Study | PairedComparison,
    path: str | Path | None = None,
    *,
    format: str | None = None,
    measures: Sequence[str] | None = None,
    digits: int = 4,
) -> str:
    """One row per world and method, with simulation errors in brackets. Each kind of method gets its own table.

    Args:
        result: A study, or a comparison of two of its methods. Measures are plain numbers, so 95% is 0.95.
        path: A .md or .tex file to write, if any.
        format: "markdown", or "latex", which needs the package booktabs. None follows the ending of `path`, and
            without a path it means Markdown.
        measures: The measures to show. None means all of them.
        digits: The number of decimals. A world whose effects and errors are all below 0.001 gets more.

    Returns:
        The text of the tables.

    Example:
        >>> import numpy as np
        >>> from scenarios import Simulation, paper_table, validate
        >>> def coin(p=0.3):
        ...     return Simulation(observe=lambda seed: np.random.default_rng(seed).random(100) < p, truth={"harm": p})
        >>> print(paper_table(validate(np.mean, coin, replications=5), measures=["truth"], digits=2), end="")
        | method | truth |
        |:--|--:|
        | mean | 0.30 |
    """
    check_count("digits", digits, 0, 12)
    if format is None:
        format = "markdown" if path is None else table_format(path)
    check_choice("format", format, _FORMATS.values())
    for name in measures or ():
        check_choice("measure", name, result.to_frame()["measure"].unique())
    render = _latex if format == "latex" else _markdown
    labels = len(result.scenario.axes) + 1
    text = "\n".join(render(table, labels) for table in _tables(result, measures, digits))
    if path is not None:
        write_own(path, text, "run")
    return text


def table_format(path: str | Path) -> str:
    """The format that a file's name asks for."""
    suffix = Path(path).suffix.lower()
    if suffix not in _FORMATS:
        raise InputError(f"The table's file {path} must end in .tex for LaTeX or .md for Markdown.")
    return _FORMATS[suffix]


def _tables(result: Study | PairedComparison, measures: Sequence[str] | None, digits: int) -> list[pd.DataFrame]:
    measures = measures or list(NAMES)
    if isinstance(result, PairedComparison):
        return [paired_table(result, measures=measures, digits=digits)]
    frame = result.to_frame()
    kinds = frame.loc[frame["measure"].isin(measures), "kind"].unique()
    tables = [wide_table(result, kind, measures=measures, digits=digits) for kind in kinds]
    return tables + [paired_table(each, measures=measures, digits=digits) for each in result.comparisons]


def _cells(table: pd.DataFrame) -> list[list[str]]:
    rows = [list(table.columns), *table.to_numpy().tolist()]
    return [[" ".join(str(cell).split()) for cell in row] for row in rows]


def _latex(table: pd.DataFrame, labels: int) -> str:
    """The first `labels` columns are names, and the others numbers."""

    def escaped(cell: str) -> str:
        text = "".join(_LATEX.get(sign, sign) for sign in cell)
        return re.sub(r"(?<![\w-])-(?=\d)", "$-$", text)

    header, *rows = [" & ".join(map(escaped, row)) + r" \\" for row in _cells(table)]
    alignment = "l" * labels + "r" * (table.shape[1] - labels)
    lines = [rf"\begin{{tabular}}{{{alignment}}}", r"\toprule", header, r"\midrule", *rows, r"\bottomrule"]
    return "\n".join([*lines, r"\end{tabular}", ""])


def _markdown(table: pd.DataFrame, labels: int) -> str:
    def escaped(cell: str) -> str:
        return re.sub(r"[\\`*\[\]<>|$&~]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", cell)

    header, *rows = ["| " + " | ".join(map(escaped, row)) + " |" for row in _cells(table)]
    alignment = "|" + ":--|" * labels + "--:|" * (table.shape[1] - labels)
    return "\n".join([header, alignment, *rows, ""])
