"""`causal-harm audit advice`."""

from pathlib import Path
from typing import Annotated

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
    split_pairs,
)
from scenarios.cli.output import finish


def _column(text: str) -> typer.models.OptionInfo:
    option: typer.models.OptionInfo = typer.Option(metavar="COL", help=text)
    return option


@reads_tables
def audit_advice_command(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A table with one row per person and case.")],
    *,
    label: Annotated[str, _column("The true label of each row.")],
    before: Annotated[str | None, _column("The answer given before the advice, if people answered twice.")] = None,
    after: Annotated[str | None, _column("The answer given after the advice.")] = None,
    answer: Annotated[str | None, _column("The one answer, if each case was seen one way only.")] = None,
    aided: Annotated[str | None, _column("Whether that answer was given with advice: 1/0 or yes/no.")] = None,
    aided_label: Annotated[
        str | None,
        typer.Option(metavar="LABEL", help="The value of --aided that means advice, if arms have names."),
    ] = None,
    advice: Annotated[str | None, _column("The label that the model suggested, or would have suggested.")] = None,
    person: Annotated[str | None, _column("Who answered. Results then allow for how people differ.")] = None,
    id: Annotated[str | None, _column("The item, if several people saw the same one.")] = None,
    by: Annotated[str | None, _column("Report each of these subgroups too.")] = None,
    where: Where = None,
    confidence_column: Annotated[str | None, _column("The model's confidence in its advice, on any scale.")] = None,
    confidence_for: Annotated[
        str | None,
        typer.Option(metavar="LABEL", help="Of two labels, the one whose chance --confidence-column holds instead."),
    ] = None,
    alpha: Annotated[
        float | None, typer.Option(metavar="SHARE", help="Certify when advice can be shown with at most this harm.")
    ] = None,
    confidence: Annotated[
        float | None,
        typer.Option(metavar="P", help="Promise that with this probability. Without it, it holds on average."),
    ] = None,
    unknown_answers: Annotated[
        str, typer.Option(metavar="NAME", help="What to do with answers that are not a label: refuse, wrong or skip.")
    ] = "refuse",
    name: Name = None,
    title: Title = None,
    gate: Gate = False,
    json: Json = False,
    report: ReportFile = None,
    seed: Seed = 0,
    reading: ReadingFlags,
) -> None:
    """Measure how often a model's suggestion turns people's right answers into wrong ones."""
    from audits.advice import audit_advice

    table = load_rows(file, reading, where, report=report)
    audit = audit_advice(
        table,
        label=label,
        before=before,
        after=after,
        answer=answer,
        aided=aided,
        aided_label=aided_label,
        advice=advice,
        person=person,
        id=id,
        by=by,
        confidence_column=confidence_column,
        confidence_for=confidence_for,
        alpha=alpha,
        confidence=confidence,
        unknown_answers=unknown_answers,
        seed=seed,
        name=split_pairs("--name", name),
        title=title,
    )
    finish(audit, json=json, report=report, notes=audit.notes, gate=gate)
