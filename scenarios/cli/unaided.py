"""The flags of the commands that read a table of scores and a table of unaided answers."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from scenarios.cli.options import ReadingFlags, load_tables, split_names, split_pairs

if TYPE_CHECKING:
    from audits import UnaidedData

Scores = Annotated[
    Path, typer.Option(metavar="FILE", help="One row per case, with its id, its label and a score for each class.")
]
Humans = Annotated[Path, typer.Option(metavar="FILE", help="One row per answer that a person gave without help.")]
Id = Annotated[str, typer.Option("--id", metavar="COL", help="The column that names the case, in both tables.")]
Label = Annotated[str, typer.Option(metavar="COL", help="The column of true labels.")]
Prediction = Annotated[
    list[str], typer.Option(metavar="COL,...", help="The column of people's answers, or one column per reader.")
]
Person = Annotated[
    str | None,
    typer.Option(
        "--person",
        metavar="COL",
        help="Who answered, so that the result holds for new people too. With one column per reader, pass columns.",
    ),
]
AnswersAre = Annotated[
    str | None, typer.Option(metavar="KIND", help="labels, or counts if --prediction names one column per class.")
]
Classes = Annotated[
    list[str] | None, typer.Option(metavar="A,B,...", help="The columns of scores. By default, those that sum to 1.")
]
ScoresAre = Annotated[
    str, typer.Option(metavar="KIND", help="probabilities, percentages, logits, log-probabilities or nonconformity.")
]
Confidence = Annotated[
    float | None,
    typer.Option(metavar="C", help="Promise the bound with this probability for this calibration set, not on average."),
]


def load_unaided(
    scores: Path,
    humans: Path,
    reading: ReadingFlags,
    *,
    id: str,
    label: str,
    prediction: str | Sequence[str],
    where: list[str] | None = None,
    classes: str | Sequence[str] | None = None,
    scores_are: str = "probabilities",
    by: str | None = None,
    person: str | None = None,
    confidence_column: str | None = None,
    classifier_answer: str | None = None,
    answers_are: str | None = None,
    report: Path | None = None,
    save: Path | None = None,
) -> "UnaidedData":
    """Check the outputs, then read and join the two tables."""
    from audits import join_tables

    filters = split_pairs("--where", where)
    texts = [prediction] if isinstance(prediction, str) else prediction
    labels = [id, label, by, person, classifier_answer, *texts, *split_names(texts), *(name for name, _ in filters)]
    files = {"scores": scores, "humans": humans}
    tables = load_tables(files, reading, report=report, save=save, label_columns=list(filter(None, labels)))
    readers = []
    for text in texts:
        readers += [text] if tables["humans"].has(text) else split_names(text)
    return join_tables(
        tables.pop("scores"),
        tables.pop("humans"),
        id=id,
        label=label,
        prediction=readers,
        where=filters,
        classes=split_names(classes) or None,
        by=by,
        confidence_column=confidence_column,
        scores_are=scores_are,
        person=person,
        classifier_answer=classifier_answer,
        answers_are=answers_are,
    )
