"""`causal-harm audit abstention`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from scenarios.cli.options import Json, ReportFile, Seed, Where, reads_tables, split_names, split_pairs
from scenarios.cli.output import finish, say


@reads_tables
def audit_abstention_command(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A table with one row a case.")],
    *,
    target: Annotated[str, typer.Option(metavar="COL", help="The column of classes. All others are features.")],
    ignore: Annotated[str | None, typer.Option(metavar="A,B", help="Columns that are not features.")] = None,
    categorical: Annotated[str | None, typer.Option(metavar="A,B", help="Columns whose numbers are codes.")] = None,
    frozen: Annotated[str | None, typer.Option(metavar="A,B", help="Features that no counterfactual changes.")] = None,
    where: Where = None,
    rank_by: Annotated[
        str, typer.Option(metavar="NAME", help="The confidence to reject by: distance, top-score or combined.")
    ] = "distance",
    metric: Annotated[
        str, typer.Option(metavar="NAME", help="nonrejected-accuracy, classification-quality or rejection-quality.")
    ] = "nonrejected-accuracy",
    search: Annotated[str, typer.Option(metavar="NAME", help="For the threshold: exact, or gamma draws.")] = "exact",
    max_rejection: Annotated[float, typer.Option(metavar="SHARE", help="Reject less than this.")] = 0.6,
    max_error: Annotated[
        float, typer.Option(metavar="SHARE", help="Answer less than this share of all rows wrongly.")
    ] = 0.3,
    generator: Annotated[str, typer.Option(metavar="NAME", help="Of neighbours: random, genetic or both.")] = "random",
    neighbours: Annotated[int, typer.Option(metavar="N", help="Points tried around each row.")] = 500,
    max_rows: Annotated[
        int, typer.Option(metavar="N", help="The most tuning rows, and the most test rows, to explain.")
    ] = 750,
    group_identical: Annotated[bool, typer.Option(help="Keep identical rows on one side of each split.")] = True,
    decisions: Annotated[
        Path | None, typer.Option(metavar="FILE.csv", help="Write each test row's decision and explanation.")
    ] = None,
    json: Json = False,
    report: ReportFile = None,
    seed: Seed = 0,
    reading: Any,
) -> None:
    """Fit a classifier that abstains and says why, and measure what that gains."""
    from audits.abstention import audit_abstention
    from audits.files import check_outputs, write_csv
    from audits.tables import read_table

    check_outputs([report, decisions], [file])
    table = read_table(file, reading)
    for name, value in split_pairs("--where", where):
        table = table.where(name, value)
    audit = audit_abstention(
        table,
        target,
        ignore=split_names(ignore),
        categorical=split_names(categorical),
        frozen=split_names(frozen),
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
    )
    if decisions is not None:
        write_csv(decisions, audit.decisions)
    finish(audit, json=json, report=report, notes=table.notes)
    if decisions is not None:
        say(f"Wrote {decisions}", aside=True)
