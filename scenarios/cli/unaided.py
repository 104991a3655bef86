"""The flags of the commands that read a table of scores and a table of unaided answers."""

from pathlib import Path
from typing import Annotated, Any

import typer

from scenarios.cli.options import split_names, split_pairs

Scores = Annotated[Path, typer.Option(metavar="FILE", help="A row an instance: its id, its label, a column a class.")]
Humans = Annotated[Path, typer.Option(metavar="FILE", help="A row an answer that a person gave without help.")]
Id = Annotated[str, typer.Option("--id", metavar="COL", help="The instance, in both tables.")]
Label = Annotated[str, typer.Option(metavar="COL", help="The true label.")]
Prediction = Annotated[str, typer.Option(metavar="COL", help="The person's answer.")]
Classes = Annotated[
    str | None, typer.Option(metavar="A,B,...", help="The columns of scores. By default, those that sum to 1.")
]
ScoresAre = Annotated[str, typer.Option(metavar="KIND", help="probabilities, percentages, logits or nonconformity.")]
Confidence = Annotated[
    float | None,
    typer.Option(metavar="C", help="Promise the bound with this probability for this calibration set, not on average."),
]


def load_unaided(
    scores: Path, humans: Path, reading: Any, *, where: list[str] | None, classes: str | None, **columns: Any
) -> Any:
    """Read and join the two tables."""
    from audits import join_tables, read_table

    return join_tables(
        read_table(scores, reading),
        read_table(humans, reading),
        where=split_pairs("--where", where),
        classes=split_names(classes) or None,
        **columns,
    )
