"""`causal-harm check experiment`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from scenarios.cli.options import Json, ReportFile, Seed, Where, reads_tables, split_names, split_pairs
from scenarios.cli.output import finish
from scenarios.cli.unaided import Classes, Id, Label, Scores, ScoresAre


def _column(text: str) -> Any:
    return typer.Option(metavar="COL", help=text)


@reads_tables
def check_experiment_command(
    *,
    scores: Scores,
    responses: Annotated[Path, typer.Option(metavar="FILE", help="A row an answer given with a top-k set.")],
    id: Id = "image_name",
    label: Label = "category",
    size: Annotated[str, _column("The size of the set shown; the number of classes is unaided.")] = "set",
    reward: Annotated[str | None, _column("Whether the answer was right. By default reward, if there.")] = None,
    prediction: Annotated[str | None, _column("The answer. By default prediction, if there.")] = None,
    worker: Annotated[str | None, _column("Who answered. By default worker_id, if there.")] = None,
    humans: Annotated[Path | None, typer.Option(metavar="FILE", help="Unaided answers, to fit the MNL to.")] = None,
    human_prediction: Annotated[str, _column("The answer in --humans.")] = "participant_classification",
    where: Where = None,
    at: Annotated[list[float] | None, typer.Option(metavar="THRESHOLD", help="Describe this one. Repeatable.")] = None,
    significance: Annotated[float, typer.Option(metavar="P", help="The most chance of a false alarm.")] = 0.05,
    allow_outside: Annotated[
        bool, typer.Option("--allow-outside", help="People were free to answer outside the set.")
    ] = False,
    classes: Classes = None,
    scores_are: ScoresAre = "probabilities",
    json: Json = False,
    report: ReportFile = None,
    seed: Seed = 0,
    reading: Any,
) -> None:
    """Test interventional monotonicity on answers given with sets, and bound harm without it."""
    from audits import join_tables, read_table
    from audits.files import check_outputs
    from audits.prediction_sets import check_experiment, join_experiment
    from audits.tables.answers import filtered
    from scm.errors import check_share

    check_share("--significance", significance, "()")
    check_outputs([report], [scores, responses, humans])
    filters = split_pairs("--where", where)
    tables = filtered([read_table(each, reading) for each in (scores, responses, humans) if each is not None], filters)

    def shared(other: Any) -> dict[str, Any]:
        """A filter's column is no class, so each join must still hear of the filters that its tables have."""
        own = [pair for pair in filters if tables[0].has(pair[0]) or other.has(pair[0])]
        return {"id": id, "label": label, "where": own, "scores_are": scores_are}

    columns: dict[str, Any] = {"size": size, "reward": reward, "prediction": prediction, "worker": worker}
    columns |= {"classes": split_names(classes) or None, "allow_outside": allow_outside}
    data, unaided = join_experiment(tables[0], tables[1], **columns, **shared(tables[1])), None
    if humans is not None:
        unaided = join_tables(
            tables[0], tables[2], prediction=human_prediction, classes=data.classes, **shared(tables[2])
        )
    check = check_experiment(data, unaided=unaided, significance=significance, at=at or ())
    finish(check, json=json, report=report, notes=dict.fromkeys([*data.notes, *(unaided.notes if unaided else ())]))
