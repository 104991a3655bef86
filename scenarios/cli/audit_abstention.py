"""`causal-harm audit abstention`."""

from collections.abc import Hashable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from scenarios.cli.options import (
    Gate,
    Json,
    Name,
    ReadingFlags,
    ReportFile,
    Seed,
    Title,
    Where,
    load_rows,
    reads_tables,
    split_names,
    split_pairs,
)
from scenarios.cli.output import finish

if TYPE_CHECKING:
    from audits.tables import Table


def _list(metavar: str, text: str, *flags: str) -> typer.models.OptionInfo:
    option: typer.models.OptionInfo = typer.Option(*flags, metavar=metavar, help=f"{text} Repeatable.")
    return option


@reads_tables
def audit_abstention_command(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A table with one row per case.")],
    *,
    target: Annotated[str, typer.Option(metavar="COL", help="The column of classes. All others are features.")],
    ignore: Annotated[list[str] | None, _list("A,B", "Columns that are not features.")] = None,
    categorical: Annotated[list[str] | None, _list("A,B", "Columns whose numbers are codes for categories.")] = None,
    frozen: Annotated[list[str] | None, _list("A,B", "Features that no counterfactual may change.")] = None,
    ranges: Annotated[
        list[str] | None,
        _list("COL=LOW:HIGH", "Where a changed feature must land. COL=A,B lists categories.", "--ranges", "--range"),
    ] = None,
    directions: Annotated[
        list[str] | None,
        _list("COL=up|down", "The only way in which a feature may change.", "--directions", "--direction"),
    ] = None,
    one_hot: Annotated[list[str] | None, _list("A,B", "Columns of 0 and 1 that together encode one category.")] = None,
    find_one_hot: Annotated[bool, typer.Option(help="Look for further groups of one-hot columns.")] = True,
    where: Where = None,
    rank_by: Annotated[
        str, typer.Option(metavar="NAME", help="The confidence to reject by: distance, top-score or combined.")
    ] = "distance",
    metric: Annotated[
        str,
        typer.Option(
            metavar="NAME",
            help="What the threshold maximises: nonrejected-accuracy, classification-quality or rejection-quality.",
        ),
    ] = "nonrejected-accuracy",
    search: Annotated[
        str, typer.Option(metavar="NAME", help="How to find the threshold: exact tries all, and gamma draws 100.")
    ] = "exact",
    max_rejection: Annotated[float, typer.Option(metavar="SHARE", help="Reject less than this share of rows.")] = 0.6,
    max_error: Annotated[
        float, typer.Option(metavar="SHARE", help="Answer less than this share of all rows wrongly.")
    ] = 0.3,
    generator: Annotated[
        str, typer.Option(metavar="NAME", help="How to choose the points around a row: random, genetic or both.")
    ] = "random",
    neighbours: Annotated[int, typer.Option(metavar="N", help="How many points to try around each row.")] = 500,
    max_rows: Annotated[
        int, typer.Option(metavar="N", help="The most tuning rows, and the most test rows, to explain.")
    ] = 750,
    group_identical: Annotated[bool, typer.Option(help="Keep identical rows on one side of each split.")] = True,
    decisions: Annotated[
        Path | None,
        typer.Option(metavar="FILE.csv", help="Write each test row's decision and explanation, as .csv or .parquet."),
    ] = None,
    name: Name = None,
    title: Title = None,
    gate: Gate = False,
    json: Json = False,
    report: ReportFile = None,
    seed: Seed = 0,
    reading: ReadingFlags,
) -> None:
    """Fit a classifier that abstains and says why, and measure what that gains."""
    from audits.abstention import audit_abstention
    from audits.files import check_table, write_table

    table = load_rows(file, reading, where, report=report, out=decisions)
    if decisions is not None:
        check_table(decisions, "audit abstention", ["row", "label", "prediction", "correct", "rejected"])
    audit = audit_abstention(
        table,
        target,
        ignore=split_names(ignore),
        categorical=split_names(categorical),
        frozen=split_names(frozen),
        ranges={column: _range(table, column, text) for column, text in _once_each("--ranges", ranges).items()},
        directions=_once_each("--directions", directions),
        one_hot=[split_names(group) for group in one_hot or []],
        find_one_hot=find_one_hot,
        rank_by=rank_by.replace("-", "_"),
        metric=metric.replace("-", "_"),
        search=search,
        max_rejection=max_rejection,
        max_error=max_error,
        generator=generator,
        neighbours=neighbours,
        max_rows=max_rows,
        group_identical=group_identical,
        seed=seed,
        progress=True,
        name=split_pairs("--name", name),
        title=title,
    )
    if decisions is not None:
        write_table(decisions, audit.decisions, "audit abstention")
    finish(audit, json=json, report=report, notes=table.notes, wrote=decisions, gate=gate)


def _once_each(flag: str, pairs: list[str] | None) -> dict[Hashable, str]:
    from scm.errors import InputError

    values: dict[Hashable, str] = {}
    for name, value in split_pairs(flag, pairs):
        if values.setdefault(name.strip(), value.strip()) != value.strip():
            raise InputError(f"{flag} names {name!r} twice, with different values. Give it once.")
    return values


def _range(table: "Table", name: Hashable, text: str) -> list[object]:
    """The two ends of LOW:HIGH, of which one may be left out, or the categories of A,B."""
    from scm.errors import InputError

    if not table.has(str(name)) or not table.is_numeric(str(name)) or ":" not in text:
        return list(split_names(text))
    try:
        return [float(end) if end.strip() else None for end in text.split(":")]
    except ValueError:
        raise InputError(f"--ranges takes two numbers for {name!r}, such as {name}=20:60, not {text!r}.") from None
