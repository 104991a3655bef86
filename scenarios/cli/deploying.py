"""`causal-harm apply` and `causal-harm monitor`."""

from pathlib import Path
from typing import Annotated, Any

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
    hold_out: Annotated[
        float | None,
        typer.Option(metavar="SHARE", help="Leave this share of people on usual care, marked in a column held_out."),
    ] = None,
    id: Annotated[
        str | None, typer.Option("--id", metavar="COL", help="People's ids, which decide who is held out.")
    ] = None,
    scores_are: ScoresAre = None,
    name: Name = None,
    title: Title = None,
    gate: Gate = False,
    json: Json = False,
    report: ReportFile = None,
    seed: Seed = 0,
    reading: ReadingFlags,
) -> None:
    """Make a saved policy's decisions on new rows.

    The policy holds its own seed, so --seed changes no decision, nor who is held out.
    """
    from audits.deployment import apply_policy
    from audits.files import check_outputs
    from scm.report.files import PAGE, check_kind

    check_outputs([out, report], [policy, file])
    if report is not None:
        check_kind(report, PAGE)
    applied = apply_policy(
        policy,
        file,
        out=out,
        scores_are=scores_are,
        reading=reading,
        hold_out=hold_out,
        id=id,
        name=split_pairs("--name", name),
        title=title,
    )
    finish(applied, json=json, report=report, notes=applied.notes, gate=gate)


@reads_tables
def monitor_command(
    policy: PolicyFile,
    file: Annotated[
        Path, typer.Argument(metavar="FILE", help="All cases since deployment, oldest first, with labels or outcomes.")
    ],
    *,
    label: Annotated[
        str | None,
        typer.Option(metavar="COL", help="For sets or deferral, the true label. Rows without one yet are passed over."),
    ] = None,
    outcome: Annotated[
        str | None,
        typer.Option(metavar="COL", help="For a treatment policy, the outcome. Rows without one yet are passed over."),
    ] = None,
    held_out: Annotated[
        str | None, typer.Option(metavar="COL", help="For a treatment policy, 1 for those left on usual care by lot.")
    ] = None,
    id: Annotated[
        str | None, typer.Option("--id", metavar="COL", help="People's ids. Only each person's first row is compared.")
    ] = None,
    good_outcome: Annotated[
        int | None, typer.Option(metavar="0|1", help="The outcome that people want, if an older policy does not say.")
    ] = None,
    higher_is: Annotated[
        str | None, typer.Option(metavar="better|worse", help="The same, for an outcome that is a number.")
    ] = None,
    outcome_range: Annotated[
        str | None,
        typer.Option(metavar="LOW:HIGH", help="The limits of such a number. By default, the extremes in the audit."),
    ] = None,
    where: Where = None,
    scores_are: ScoresAre = None,
    name: Name = None,
    title: Title = None,
    gate: Gate = False,
    json: Json = False,
    report: ReportFile = None,
    seed: Seed = 0,
    reading: ReadingFlags,
) -> None:
    """Raise an alarm if a saved policy fails more often than in its audit, or makes outcomes worse.

    A treatment policy is compared with the people whom `apply --hold-out` left on usual care. The alarm may be looked
    at after every row, and --seed changes nothing.
    """
    from audits.deployment.monitoring import check_arguments, label_columns, monitor
    from audits.deployment.saved import load_policy

    saved = load_policy(policy)
    filters = split_pairs("--where", where)
    of_outcomes: dict[str, Any] = {"outcome": outcome, "held_out": held_out, "id": id}
    of_outcomes |= {"good_outcome": good_outcome, "higher_is": higher_is, "outcome_range": _ends(outcome_range)}
    check_arguments(saved, label, scores_are, of_outcomes)
    labels = label_columns(saved, label, filters)
    rows = load_tables({"file": file}, reading, report=report, label_columns=labels)["file"]
    names = split_pairs("--name", name)
    result = monitor(
        saved, rows, label=label, scores_are=scores_are, where=filters, name=names, title=title, **of_outcomes
    )
    finish(result, json=json, report=report, notes=result.notes, gate=gate)


def _ends(text: str | None) -> tuple[float, float] | None:
    from scm.errors import InputError

    if text is None:
        return None
    try:
        low, high = map(float, text.split(":"))
    except ValueError:
        raise InputError(f"--outcome-range takes two numbers, such as 0:50000, not {text!r}.") from None
    return low, high
