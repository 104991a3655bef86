"""`causal-harm audit logs`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from scenarios.cli.audit_opm import TREAT, By, GoodOutcome, Level, Outcome, Score, Threshold, Treatment, load_rows
from scenarios.cli.options import Json, ReportFile, Seed, Where, reads_tables
from scenarios.cli.output import finish


@reads_tables
def audit_logs_command(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="Records from both periods, with a row a person.")],
    *,
    period: Annotated[str, typer.Option(metavar="COL", help="before/after, pre/post, 0/1, or see --after.")],
    treatment: Treatment,
    outcome: Outcome,
    good_outcome: GoodOutcome,
    after: Annotated[str | None, typer.Option(metavar="VALUE", help="The period that follows deployment.")] = None,
    score: Score = None,
    threshold: Threshold = None,
    treat: Annotated[str | None, typer.Option(metavar="above|below", help=TREAT)] = None,
    by: By = None,
    where: Where = None,
    level: Level = 0.95,
    json: Json = False,
    report: ReportFile = None,
    seed: Seed = 0,
    reading: Any,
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
        level=level,
    )
    finish(audit, json=json, report=report, notes=audit.notes)
