"""`causal-harm audit deferral`."""

from typing import Annotated

import typer

from scenarios.cli.options import (
    Gate,
    Json,
    Name,
    ReadingFlags,
    ReportFile,
    Save,
    Seed,
    Title,
    Where,
    reads_tables,
    split_pairs,
)
from scenarios.cli.output import finish, save_certified
from scenarios.cli.unaided import (
    AnswersAre,
    Classes,
    Confidence,
    Humans,
    Id,
    Label,
    Person,
    Prediction,
    Scores,
    ScoresAre,
    load_unaided,
)


@reads_tables
def audit_deferral_command(
    *,
    scores: Scores,
    humans: Humans,
    id: Id,
    label: Label,
    prediction: Prediction,
    alpha: Annotated[
        float, typer.Option(metavar="A", help="The largest share of cases that may be harmed, in (0, 1].")
    ] = 0.05,
    where: Where = None,
    people: Person = None,
    confidence: Confidence = None,
    at: Annotated[
        list[float] | None, typer.Option(metavar="THRESHOLD", help="A threshold to describe. Repeatable.")
    ] = None,
    confidence_column: Annotated[
        str | None,
        typer.Option(metavar="COL", help="The classifier's confidence, if it is not the score of its answer."),
    ] = None,
    classifier_answer: Annotated[
        str | None,
        typer.Option(metavar="COL", help="The class that the classifier answers, if not the one with the top score."),
    ] = None,
    classes: Classes = None,
    scores_are: ScoresAre = "probabilities",
    answers_are: AnswersAre = None,
    save: Save = None,
    gate: Gate = False,
    json: Json = False,
    report: ReportFile = None,
    seed: Seed = 0,
    name: Name = None,
    title: Title = None,
    reading: ReadingFlags,
) -> None:
    """Find how sure a classifier must be to answer in a person's place."""
    from audits.deferral import audit_deferral
    from scm.errors import check_share

    check_share("alpha", alpha, "(]")
    data = load_unaided(
        scores,
        humans,
        reading,
        id=id,
        label=label,
        prediction=prediction,
        where=where,
        classes=classes,
        scores_are=scores_are,
        person=people,
        confidence_column=confidence_column,
        classifier_answer=classifier_answer,
        answers_are=answers_are,
        report=report,
        save=save,
    )
    names = split_pairs("--name", name)
    audit = audit_deferral(data, alpha=alpha, confidence=confidence, at=at or (), name=names, title=title)
    saving = save_certified(audit, save, confidence_column=confidence_column, classifier_answer=classifier_answer)
    finish(audit, json=json, report=report, notes=data.notes, saving=saving, gate=gate)
