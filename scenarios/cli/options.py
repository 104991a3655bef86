"""Flags that several commands share."""

import functools
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer

Json = Annotated[bool, typer.Option("--json", help="Print one JSON object instead of the summary.")]
ReportFile = Annotated[Path | None, typer.Option("--report", metavar="FILE.html", help="Write one offline HTML page.")]
Seed = Annotated[int, typer.Option(min=0, max=2**32 - 1, metavar="N", help="Fixes all chance.")]
Where = Annotated[
    list[str] | None,
    typer.Option(metavar="COL=VALUE", help="Keep only these rows, in each table that has the column. Repeatable."),
]

_READING: dict[str, tuple[Any, Any, str, str]] = {
    "encoding": (str, "utf-8", "NAME", "The encoding of text files, such as cp1252 or utf-16."),
    "delimiter": (str | None, None, "CHAR", "What separates cells, where the file leaves it open; tab for a tab."),
    "decimal": (str | None, None, "CHAR", "The decimal mark, . or , where the file leaves it open."),
    "header_row": (int | None, None, "N", "The row that names the columns, counted from 1."),
    "sheet": (str | None, None, "NAME", "The sheet of a workbook that has several."),
    "keep_case": (bool, False, "", "Labels that differ only in letter case are different labels."),
}


def reads_tables(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the flags that say how files were saved. It receives them as its argument `reading`."""

    @functools.wraps(command)
    def with_flags(**arguments: Any) -> None:
        from audits.tables import Reading

        reading = Reading(**{name: arguments.pop(name) for name in _READING})
        command(reading=reading, **arguments)

    parameters = [each for each in inspect.signature(command).parameters.values() if each.name != "reading"]
    for name, (kind, default, metavar, text) in _READING.items():
        option = typer.Option(f"--{name.replace('_', '-')}", metavar=metavar or None, help=text)
        annotation = Annotated[kind, option]  # type: ignore[valid-type]
        parameters.append(
            inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=annotation)
        )
    with_flags.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    with_flags.__annotations__ = {each.name: each.annotation for each in parameters}
    return with_flags


def split_names(text: str | None) -> list[str]:
    """The names in "a,b,c". One that holds a comma stands in double quotes."""
    import csv

    return [name.strip() for name in next(csv.reader([text or ""], skipinitialspace=True), []) if name.strip()]


def split_pairs(flag: str, pairs: list[str] | None) -> list[tuple[str, str]]:
    """The two sides of each NAME=VALUE."""
    from scm.errors import InputError

    for pair in pairs or []:
        if "=" not in pair:
            raise InputError(f"{flag} takes NAME=VALUE, not {pair!r}.")
    return [(name, value) for name, _, value in (pair.partition("=") for pair in pairs or [])]
