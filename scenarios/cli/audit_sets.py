"""`causal-harm audit sets`."""

from typing import Annotated, Any

import typer

from scenarios.cli.options import Json, ReportFile, Seed, Where, reads_tables, split_pairs
from scenarios.cli.output import finish
from scenarios.cli.unaided import Classes, Confidence, Humans, Id, Label, Prediction, Scores, ScoresAre, load_unaided


@reads_tables
def audit_sets_command(
    *,
    scores: Scores,
    humans: Humans,
    id: Id,
    label: Label,
    prediction: Prediction,
    alpha: Annotated[float, typer.Option(metavar="A", help="The most harm to allow, in (0, 1].")],
    where: Where = None,
    assume: Annotated[str, typer.Option(metavar="NAME", help="counterfactual or interventional.")] = "counterfactual",
    confidence: Confidence = None,
    at: Annotated[list[float] | None, typer.Option(metavar="THRESHOLD", help="Describe this one. Repeatable.")] = None,
    by: Annotated[str | None, typer.Option(metavar="COL", help="Certify each subgroup too.")] = None,
    severity: Annotated[
        list[str] | None, typer.Option(metavar="LABEL=WEIGHT", help="Weigh harm by true label; others weigh 1.")
    ] = None,
    predictor: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="threshold (the default), aps, top-k, or saps (tuned on a fifth)."),
    ] = None,
    bound: Annotated[
        str, typer.Option(metavar="NAME", help="The interventional upper bound: tight, paper or leave-one-out.")
    ] = "tight",
    split: Annotated[
        str, typer.Option(metavar="SHARE", help="Interventional: alpha's share for a label left out, or auto.")
    ] = "0.5",
    classes: Classes = None,
    scores_are: ScoresAre = "probabilities",
    json: Json = False,
    report: ReportFile = None,
    seed: Seed = 0,
    reading: Any,
) -> None:
    """Find the prediction-set thresholds that keep harm under a bound."""
    from audits.files import check_outputs
    from audits.prediction_sets import audit_sets
    from scm.errors import check_share

    check_share("--alpha", alpha, "(]")
    check_outputs([report], [scores, humans])
    weights = {name: _number("--severity", weight) for name, weight in split_pairs("--severity", severity)}
    columns = {"id": id, "label": label, "prediction": prediction, "by": by}
    data = load_unaided(scores, humans, reading, where=where, classes=classes, scores_are=scores_are, **columns)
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
    )
    finish(audit, json=json, report=report, notes=data.notes)


def _number(flag: str, text: str) -> float:
    from scm.errors import InputError

    try:
        return float(text)
    except ValueError:
        raise InputError(f"{flag} needs a number, not {text!r}.") from None
