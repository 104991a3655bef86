"""`causal-harm apply` and `causal-harm monitor`."""

from pathlib import Path
from typing import Annotated

import typer

from scenarios.cli.options import (
    Gate,
    Json,
    ReadingFlags,
    ReportFile,
    Seed,
    Where,
    load_tables,
    reads_tables,
    split_pairs,
)
from scenarios.cli.output import finish

PolicyFile = Annotated[Path, typer.Argument(metavar="POLICY.json", help="A policy that an audit wrote with --save.")]
ScoresAre = Annotated[
    str | None,
    typer.Option(metavar="KIND", help="probabilities, percentages or logits, if these differ from the audit's."),
]


@reads_tables
def apply_command(
    policy: PolicyFile,
    file: Annotated[Path, typer.Argument(metavar="FILE", help="New cases, one per row, with the model's scores.")],
    *,
    out: Annotated[
        Path,
        typer.Option(
            metavar="OUT.csv", help="Write the same rows with a column set, defer or treat, as .csv or .parquet."
        ),
    ],
    scores_are: ScoresAre = None,
    gate: Gate = False,
    json: Json = False,
    report: ReportFile = None,
    seed: Seed = 0,
    reading: ReadingFlags,
) -> None:
    """Make a saved policy's decisions on new rows.

    The policy holds its own seed, so --seed changes no decision.
    """
    from audits.deployment import apply_policy
    from audits.files import check_outputs
    from scm.report.files import PAGE, check_kind

    check_outputs([out, report], [policy, file])
    if report is not None:
        check_kind(report, PAGE)
    applied = apply_policy(policy, file, out=out, scores_are=scores_are, reading=reading)
    finish(applied, json=json, report=report, notes=applied.notes, gate=gate)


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
    gate: Gate = False,
    json: Json = False,
    report: ReportFile = None,
    seed: Seed = 0,
    reading: ReadingFlags,
) -> None:
    """Raise an alarm if a saved policy fails more often than it did in its audit."""
    from audits.deployment.monitoring import label_columns, monitor, watched_rule
    from audits.deployment.saved import load_policy

    saved = load_policy(policy)
    filters = split_pairs("--where", where)
    labels = label_columns(watched_rule(saved), label, filters)
    rows = load_tables({"file": file}, reading, report=report, label_columns=labels)["file"]
    result = monitor(saved, rows, label=label, scores_are=scores_are, where=filters)
    finish(result, json=json, report=report, notes=result.notes, gate=gate)
