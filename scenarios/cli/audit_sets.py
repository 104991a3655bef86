"""`causal-harm audit sets`."""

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
def audit_sets_command(
    *,
    scores: Scores,
    humans: Humans,
    id: Id,
    label: Label,
    prediction: Prediction,
    alpha: Annotated[
        float, typer.Option(metavar="A", help="The largest share of cases that may be harmed, in (0, 1].")
    ],
    where: Where = None,
    people: Person = None,
    assume: Annotated[
        str, typer.Option(metavar="NAME", help="The kind of monotonicity: counterfactual or interventional.")
    ] = "counterfactual",
    confidence: Confidence = None,
    at: Annotated[
        list[float] | None, typer.Option(metavar="THRESHOLD", help="A threshold to describe. Repeatable.")
    ] = None,
    by: Annotated[str | None, typer.Option(metavar="COL", help="Certify each subgroup too.")] = None,
    severity: Annotated[
        list[str] | None, typer.Option(metavar="LABEL=WEIGHT", help="Weigh harm by true label; others weigh 1.")
    ] = None,
    predictor: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="How sets are made: threshold (the default), aps, top-k or saps."),
    ] = None,
    bound: Annotated[
        str, typer.Option(metavar="NAME", help="The interventional upper bound: tight, paper or leave-one-out.")
    ] = "tight",
    method: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="How that bound is certified: summed (the default), or the paper's split."),
    ] = None,
    split: Annotated[
        str,
        typer.Option(
            metavar="SHARE", help="Use the paper's split, with this share of alpha for a label left out, or auto."
        ),
    ] = "0.5",
    accuracy: Annotated[
        str,
        typer.Option(
            metavar="NAME", help="Predict accuracy from each case's answers (cases), or as the paper does (mnl)."
        ),
    ] = "cases",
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
    """Find the prediction-set thresholds that keep harm under a bound."""
    from audits.prediction_sets import audit_sets
    from scm.errors import check_share

    check_share("alpha", alpha, "(]")
    weights = {each: _number("--severity", weight) for each, weight in split_pairs("--severity", severity)}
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
        by=by,
        person=people,
        answers_are=answers_are,
        report=report,
        save=save,
    )
    audit = audit_sets(
        data,
        alpha=alpha,
        assume=assume,
        confidence=confidence,
        at=at or (),
        predictor=predictor,
        bound=bound,
        split="auto" if split == "auto" else _number("--split", split),
        severity=weights,
        seed=seed,
        method=method,
        accuracy=accuracy,
        name=split_pairs("--name", name),
        title=title,
    )
    saving = save_certified(audit, save)
    finish(audit, json=json, report=report, notes=data.notes, saving=saving, gate=gate)


def _number(flag: str, text: str) -> float:
    from scm.errors import InputError

    try:
        return float(text)
    except ValueError:
        raise InputError(f"{flag} needs a number, not {text!r}.") from None
