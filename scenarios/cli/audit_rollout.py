"""`causal-harm audit rollout`."""

from pathlib import Path
from typing import Annotated

import typer

from scenarios.cli.audit_opm import By, Cluster, Level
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
def audit_rollout_command(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="Rows with the model and without it: people, or means.")],
    *,
    deployed: Annotated[
        str, typer.Option(metavar="COL", help="Where the model was in use: 0/1, yes/no or true/false.")
    ],
    outcome: Annotated[str, typer.Option(metavar="COL", help="The outcome. Rows without one are reported.")],
    good_outcome: Annotated[
        int | None, typer.Option(metavar="0|1", help="The value that people want, of a binary outcome or a rate.")
    ] = None,
    higher_is: Annotated[
        str | None, typer.Option(metavar="better|worse", help="For a number or a count, in place of --good-outcome.")
    ] = None,
    randomised: Annotated[
        bool, typer.Option("--randomised", help="Chance decided who got the model, or when.")
    ] = False,
    cluster: Cluster = None,
    period: Annotated[
        str | None,
        typer.Option(metavar="COL", help="Numbers or dates. With --cluster a staggered rollout, and alone one series."),
    ] = None,
    season: Annotated[
        int | None, typer.Option(metavar="N", help="The periods in a cycle of one series, such as 12 for months.")
    ] = None,
    strata: Annotated[
        list[str] | None,
        typer.Option(metavar="A,B,...", help="Compare parallel arms within these, such as sites or months."),
    ] = None,
    weight: Annotated[
        str | None, typer.Option(metavar="COL", help="How many people a row has, whose outcome is their mean.")
    ] = None,
    covariates: Annotated[
        list[str] | None, typer.Option(metavar="A,B,...", help="Columns to adjust for, which the model cannot affect.")
    ] = None,
    categorical: Annotated[
        list[str] | None, typer.Option(metavar="A,B,...", help="Covariates whose numbers are only codes.")
    ] = None,
    by: By = None,
    decision: Annotated[
        str | None,
        typer.Option(metavar="COL", help="Where a person stepped in, which hides what would otherwise have happened."),
    ] = None,
    advice: Annotated[
        str | None,
        typer.Option(metavar="COL", help="Where the model advises stepping in, whether it was shown or not."),
    ] = None,
    cost: Annotated[
        float | None, typer.Option(metavar="C", help="How many needless interventions are as bad as one missed case.")
    ] = None,
    ignore: Annotated[
        list[str] | None,
        typer.Option(metavar="A,B,...", help="Columns that the model can affect, which the checks should pass over."),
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
    """What did a model do once it was switched on for some?

    It compares parallel arms, a staggered rollout, or one series with its own past. Nothing is random, so --seed has no
    effect.
    """
    from audits.rollout import audit_rollout

    audit = audit_rollout(
        load_rows(file, reading, where, report),
        deployed=deployed,
        outcome=outcome,
        good_outcome=good_outcome,
        higher_is=higher_is,
        randomised=randomised,
        cluster=cluster,
        period=period,
        season=season,
        strata=split_names(strata),
        weight=weight,
        covariates=split_names(covariates),
        categorical=split_names(categorical),
        by=by,
        decision=decision,
        advice=advice,
        cost=cost,
        ignore=split_names(ignore),
        level=level,
        name=split_pairs("--name", name),
        title=title,
    )
    finish(audit, json=json, report=report, notes=audit.notes, gate=gate)
