"""Flags that several commands share, and loading the tables that they name."""

import csv
import functools
import inspect
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TypeAlias

import typer

if TYPE_CHECKING:
    from audits.tables import Reading, Table

Json = Annotated[bool, typer.Option("--json", help="Print one JSON object instead of the summary.")]
ReportFile = Annotated[Path | None, typer.Option("--report", metavar="FILE.html", help="Write one offline HTML page.")]
Seed = Annotated[int, typer.Option(min=0, max=2**32 - 1, metavar="N", help="The same seed gives the same result.")]
Save = Annotated[
    Path | None,
    typer.Option("--save", metavar="POLICY.json", help="Write the certified policy, for `apply` and `monitor`."),
]
Gate = Annotated[bool, typer.Option("--gate", help="Exit with 3 unless the answer is safe to act on.")]
Where = Annotated[
    list[str] | None,
    typer.Option(metavar="COL=VALUE", help="Keep only these rows, in each table that has the column. Repeatable."),
]
Name = Annotated[
    list[str] | None,
    typer.Option(
        metavar="COL=WORDS",
        help="What to call a column in the summary and the page, or a time column's unit. Repeatable.",
    ),
]
Title = Annotated[str | None, typer.Option(metavar="WORDS", help="The heading of the summary and the page.")]
ReadingFlags: TypeAlias = "Reading"
"""The type of the argument `reading`. It is a string, so that showing help does not import pandas."""


def _reading_flags(
    *,
    encoding: Annotated[
        str, typer.Option(metavar="NAME", help="The encoding of text files that are not UTF-8, such as cp1252.")
    ] = "utf-8",
    delimiter: Annotated[
        str | None, typer.Option(metavar="CHAR", help="What separates cells, if that is unclear; or tab, or space.")
    ] = None,
    decimal: Annotated[
        str | None, typer.Option(metavar="CHAR", help="The decimal mark, a point or a comma, if that is unclear.")
    ] = None,
    header_row: Annotated[
        int | None, typer.Option(metavar="N", help="The row that names the columns, counted from 1.")
    ] = None,
    sheet: Annotated[
        str | None, typer.Option(metavar="NAME", help="The sheet to read, or one per table: scores=A,humans=B.")
    ] = None,
    keep_case: Annotated[
        bool, typer.Option("--keep-case", help="Labels that differ only in letter case are different labels.")
    ] = False,
) -> None:
    """Its parameters are the flags that `reads_tables` adds."""


def reads_tables(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the flags that say how files were saved. It receives them as its argument `reading`."""
    added = inspect.signature(_reading_flags).parameters

    @functools.wraps(command)
    def with_flags(**arguments: Any) -> None:
        from audits.tables import Reading

        reading = Reading(**{name: arguments.pop(name) for name in added})
        command(reading=reading, **arguments)

    own = [each for each in inspect.signature(command).parameters.values() if each.name != "reading"]
    parameters = [*own, *added.values()]
    with_flags.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    with_flags.__annotations__ = {each.name: each.annotation for each in parameters}
    return with_flags


def load_tables(
    files: Mapping[str, Path | None],
    reading: ReadingFlags,
    *,
    report: Path | None = None,
    save: Path | None = None,
    out: Path | None = None,
    label_columns: Sequence[str] | None = None,
) -> "dict[str, Table]":
    """Read each file under its flag's name, once the outputs are known to overwrite nothing of value."""
    from audits.files import check_outputs
    from audits.tables import read_tables
    from scm.report.files import PAGE, POLICY, check_kind

    check_outputs([report, save], files.values(), table=out)
    for path, kind in ((report, PAGE), (save, POLICY)):
        if path is not None:
            check_kind(path, kind)
    return read_tables(files, reading, label_columns=label_columns)


def load_rows(
    file: Path,
    reading: ReadingFlags,
    where: list[str] | None = None,
    report: Path | None = None,
    *,
    save: Path | None = None,
    out: Path | None = None,
) -> "Table":
    """The rows of a command's one table that --where keeps."""
    from audits.answers.join import filtered

    table = load_tables({"file": file}, reading, report=report, save=save, out=out)["file"]
    return filtered([table], split_pairs("--where", where))[0]


def split_names(texts: str | Sequence[str] | None) -> list[str]:
    """The names in "a,b,c", from each use of a repeated flag. A name that holds a comma stands in double quotes."""
    lines = [texts] if isinstance(texts, str) else texts or []
    names: list[str] = []
    for line in lines:
        cells = next(csv.reader([" ".join(line.splitlines())], skipinitialspace=True), [])
        names += [cell.strip() for cell in cells if cell.strip()]
    return names


def split_pairs(flag: str, pairs: list[str] | None, *, at_last: bool = False) -> list[tuple[str, str]]:
    """The two sides of each NAME=VALUE, split at the first = or `at_last`."""
    from scm.errors import InputError

    sides = []
    for pair in pairs or []:
        name, equals, value = pair.rpartition("=") if at_last else pair.partition("=")
        if not equals:
            raise InputError(f"{flag} takes NAME=VALUE, not {pair!r}.")
        sides.append((name, value))
    return sides
