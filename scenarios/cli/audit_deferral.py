"""`causal-harm audit deferral`."""

from typing import Annotated, Any

import typer

from scenarios.cli.options import Json, ReportFile, Seed, Where, reads_tables
from scenarios.cli.output import finish
from scenarios.cli.unaided import Classes, Confidence, Humans, Id, Label, Prediction, Scores, ScoresAre, load_unaided


@reads_tables
def audit_deferral_command(
    *,
    scores: Scores,
    humans: Humans,
    id: Id,
    label: Label,
    prediction: Prediction,
    alpha: Annotated[float, typer.Option(metavar="A", help="The most harm to allow, in (0, 1].")] = 0.05,
    where: Where = None,
    confidence: Confidence = None,
    at: Annotated[list[float] | None, typer.Option(metavar="THRESHOLD", help="Describe this one. Repeatable.")] = None,
    confidence_column: Annotated[
        str | None, typer.Option(metavar="COL", help="The classifier's confidence, if it is not the top score.")
    ] = None,
    classes: Classes = None,
    scores_are: ScoresAre = "probabilities",
    json: Json = False,
    report: ReportFile = None,
    seed: Seed = 0,
    reading: Any,
) -> None:
    """Find how sure a classifier must be to answer in a person's place."""
    from audits.deferral import audit_deferral
    from audits.files import check_outputs
    from scm.errors import check_share

    check_share("--alpha", alpha, "(]")
    check_outputs([report], [scores, humans])
    columns = {"id": id, "label": label, "prediction": prediction, "confidence_column": confidence_column}
    data = load_unaided(scores, humans, reading, where=where, classes=classes, scores_are=scores_are, **columns)
    finish(
        audit_deferral(data, alpha=alpha, confidence=confidence, at=at or ()),
        json=json,
        report=report,
        notes=data.notes,
    )
