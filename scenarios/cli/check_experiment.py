"""`causal-harm check experiment`."""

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
    load_tables,
    reads_tables,
    split_names,
    split_pairs,
)
from scenarios.cli.output import finish
from scenarios.cli.unaided import Classes, Id, Label, Scores, ScoresAre


@reads_tables
def check_experiment_command(
    *,
    scores: Scores,
    responses: Annotated[Path, typer.Option(metavar="FILE", help="One row per answer given with a top-k set.")],
    id: Id = "image_name",
    label: Label = "category",
    size: Annotated[
        str, typer.Option(metavar="COL", help="The size of the set shown; a set of all classes means no help.")
    ] = "set",
    reward: Annotated[
        str | None, typer.Option(metavar="COL", help="Whether the answer was right. By default reward, if there.")
    ] = None,
    prediction: Annotated[
        str | None, typer.Option(metavar="COL", help="The answer. By default prediction, if there.")
    ] = None,
    worker: Annotated[
        str | None, typer.Option(metavar="COL", help="Who answered. By default worker_id, if there.")
    ] = None,
    humans: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Unaided answers, from which to predict accuracy.")
    ] = None,
    human_prediction: Annotated[
        str, typer.Option(metavar="COL", help="The answer in --humans.")
    ] = "participant_classification",
    where: Where = None,
    at: Annotated[
        list[float] | None, typer.Option(metavar="THRESHOLD", help="A threshold to describe. Repeatable.")
    ] = None,
    significance: Annotated[float, typer.Option(metavar="P", help="The highest chance of a false alarm.")] = 0.05,
    allow_outside: Annotated[
        bool, typer.Option("--allow-outside", help="People were free to answer outside the set.")
    ] = False,
    classes: Classes = None,
    scores_are: ScoresAre = "probabilities",
    gate: Gate = False,
    json: Json = False,
    report: ReportFile = None,
    seed: Seed = 0,
    name: Name = None,
    title: Title = None,
    reading: ReadingFlags,
) -> None:
    """Test interventional monotonicity on answers given with sets, and bound harm without it."""
    from audits import join_tables
    from audits.answers.join import filtered
    from audits.prediction_sets import check_experiment, join_experiment
    from scm.errors import check_share

    check_share("significance", significance, "()")
    filters = split_pairs("--where", where)
    files = {"scores": scores, "responses": responses, "humans": humans}
    labels = [id, label, prediction or "prediction", worker or "worker_id", human_prediction, *dict(filters)]
    read = load_tables(files, reading, report=report, label_columns=labels)
    tables = dict(zip(read, filtered(list(read.values()), filters), strict=True))

    def filters_of(other: str) -> list[tuple[str, str]]:
        """A filter's column is no class, so each join must still hear of the filters that its tables have."""
        return [pair for pair in filters if tables["scores"].has(pair[0]) or tables[other].has(pair[0])]

    data = join_experiment(
        tables["scores"],
        tables["responses"],
        id=id,
        label=label,
        size=size,
        reward=reward,
        prediction=prediction,
        worker=worker,
        where=filters_of("responses"),
        classes=split_names(classes) or None,
        scores_are=scores_are,
        allow_outside=allow_outside,
    )
    notes = list(data.notes)
    unaided = None
    if humans is not None:
        unaided = join_tables(
            tables["scores"],
            tables["humans"],
            id=id,
            label=label,
            prediction=human_prediction,
            where=filters_of("humans"),
            classes=data.classes,
            scores_are=scores_are,
        )
        notes += unaided.notes
    names = split_pairs("--name", name)
    check = check_experiment(data, unaided=unaided, significance=significance, at=at or (), name=names, title=title)
    finish(check, json=json, report=report, notes=dict.fromkeys(notes), gate=gate)
