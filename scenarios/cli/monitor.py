"""`causal-harm monitor`."""

from pathlib import Path
from typing import Annotated

import typer

from scenarios.cli.apply import PolicyFile, ScoresAre
from scenarios.cli.options import Json, ReadingFlags, ReportFile, Seed, Where, load_rows, reads_tables, split_pairs
from scenarios.cli.output import finish


@reads_tables
def monitor_command(
    policy: PolicyFile,
    file: Annotated[
        Path, typer.Argument(metavar="FILE", help="All cases since deployment, oldest first, with scores and labels.")
    ],
    *,
    label: Annotated[str, typer.Option(metavar="COL", help="The true label. Rows without one yet are passed over.")],
    where: Where = None,
    scores_are: ScoresAre = None,
    json: Json = False,
    report: ReportFile = None,
    seed: Seed = 0,
    reading: ReadingFlags,
) -> None:
    """Raise an alarm if a saved policy fails more often than it did in its audit."""
    from audits.deployment.monitoring import monitor, watched_rule
    from audits.deployment.saved import load_policy

    saved = load_policy(policy)
    watched_rule(saved)
    rows = load_rows(file, reading, report=report)
    result = monitor(saved, rows, label=label, scores_are=scores_are, where=split_pairs("--where", where))
    finish(result, json=json, report=report, notes=result.notes)
