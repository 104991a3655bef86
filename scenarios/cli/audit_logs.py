"""`causal-harm audit logs`."""

from pathlib import Path
from typing import Annotated

import typer

from scenarios.cli.audit_opm import TREAT, By, Cluster, Level
from scenarios.cli.options import Json, ReadingFlags, ReportFile, Seed, Where, load_rows, reads_tables
from scenarios.cli.output import finish


@reads_tables
def audit_logs_command(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="Records from both periods, with one row per person.")],
    *,
    period: Annotated[
        str, typer.Option(metavar="COL", help="The period: before/after, pre/post, 0/1, or see --after.")
    ],
    treatment: Annotated[str, typer.Option(metavar="COL", help="Who was treated: 0/1, yes/no or true/false.")],
    outcome: Annotated[str, typer.Option(metavar="COL", help="The binary outcome. Rows without one are reported.")],
    good_outcome: Annotated[int, typer.Option(metavar="0|1", help="The value of the outcome that people want.")],
    after: Annotated[str | None, typer.Option(metavar="VALUE", help="The period that follows deployment.")] = None,
    score: Annotated[str | None, typer.Option(metavar="COL", help="The model's scores, in both periods.")] = None,
    threshold: Annotated[float | None, typer.Option(metavar="T", help="The threshold of the deployed policy.")] = None,
    treat: Annotated[str | None, typer.Option(metavar="above|below", help=TREAT)] = None,
    by: By = None,
    cluster: Cluster = None,
    where: Where = None,
    level: Level = 0.95,
    json: Json = False,
    report: ReportFile = None,
    seed: Seed = 0,
    reading: ReadingFlags,
) -> None:
    """Compare records from before and after a model was deployed.

    It shows what changed, not what caused it. Nothing is random, so --seed has no effect.
    """
    from audits.opm import audit_logs

    audit = audit_logs(
        load_rows(file, reading, where, report),
        period=period,
        treatment=treatment,
        outcome=outcome,
        good_outcome=good_outcome,
        after=after,
        score=score,
        threshold=threshold,
        treat=treat,
        by=by,
        cluster=cluster,
        level=level,
    )
    finish(audit, json=json, report=report, notes=audit.notes)
