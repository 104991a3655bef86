"""`causal-harm audit cutoff`."""

from pathlib import Path
from typing import Annotated

import typer

from scenarios.cli.audit_opm import TREAT, Cluster, Level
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


@reads_tables
def audit_cutoff_command(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="Records under the rule, with one row per person.")],
    *,
    score: Annotated[str, typer.Option(metavar="COL", help="The score that decided who was treated.")],
    threshold: Annotated[float, typer.Option(metavar="T", help="Where it decided.")],
    treat: Annotated[str, typer.Option(metavar="above|below", help=TREAT)],
    outcome: Annotated[str, typer.Option(metavar="COL", help="The outcome. Rows without one are reported.")],
    good_outcome: Annotated[
        int | None, typer.Option(metavar="0|1", help="The value of a binary outcome that people want.")
    ] = None,
    higher_is: Annotated[
        str | None,
        typer.Option(metavar="better|worse", help="For an outcome that is a number, in place of --good-outcome."),
    ] = None,
    treatment: Annotated[
        str | None, typer.Option(metavar="COL", help="Who was in fact treated, if the rule was not always followed.")
    ] = None,
    cluster: Cluster = None,
    covariates: Annotated[
        list[str] | None,
        typer.Option(metavar="A,B,...", help="What was known beforehand. Each is checked for a jump and adjusted for."),
    ] = None,
    categorical: Annotated[
        list[str] | None, typer.Option(metavar="A,B,...", help="The covariates whose numbers are only codes.")
    ] = None,
    bandwidth: Annotated[
        float | None, typer.Option(metavar="H", help="How far from the threshold to look. By default the data decide.")
    ] = None,
    where: Where = None,
    level: Level = 0.95,
    name: Name = None,
    title: Title = None,
    gate: Gate = False,
    json: Json = False,
    report: ReportFile = None,
    seed: Seed = 0,
    reading: ReadingFlags,
) -> None:
    """Measure what a score's threshold, already in use, does to the people near it."""
    from audits.cutoff import audit_cutoff

    audit = audit_cutoff(
        load_rows(file, reading, where, report=report),
        score=score,
        threshold=threshold,
        treat=treat,
        outcome=outcome,
        good_outcome=good_outcome,
        higher_is=higher_is,
        treatment=treatment,
        cluster=cluster,
        covariates=split_names(covariates),
        categorical=split_names(categorical),
        bandwidth=bandwidth,
        level=level,
        seed=seed,
        name=split_pairs("--name", name),
        title=title,
    )
    finish(audit, json=json, report=report, notes=audit.notes, gate=gate)
