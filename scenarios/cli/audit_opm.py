"""`causal-harm audit opm`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from scenarios.cli.options import Json, ReportFile, Seed, Where, reads_tables, split_names, split_pairs
from scenarios.cli.output import finish

Treatment = Annotated[str, typer.Option(metavar="COL", help="Who was treated: 0/1, yes/no or true/false.")]
Outcome = Annotated[str, typer.Option(metavar="COL", help="The binary outcome. Rows without one are reported.")]
GoodOutcome = Annotated[int, typer.Option(metavar="0|1", help="The value of the outcome that people want.")]
Score = Annotated[str | None, typer.Option(metavar="COL", help="The model's score.")]
Threshold = Annotated[float | None, typer.Option(metavar="T", help="The score at which the new policy switches.")]
By = Annotated[str | None, typer.Option(metavar="COL", help="Compare outcomes in each subgroup too.")]
Level = Annotated[float, typer.Option(metavar="C", help="The level of the intervals.")]
TREAT = "above treats score > T; below treats score <= T."


def load_rows(file: Path, reading: Any, where: list[str] | None, report: Path | None) -> Any:
    """The rows that --where keeps, once the report is known not to overwrite them."""
    from audits import read_table
    from audits.files import check_outputs
    from audits.tables.answers import filtered

    check_outputs([report], [file])
    return filtered([read_table(file, reading)], split_pairs("--where", where))[0]


@reads_tables
def audit_opm_command(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A randomised trial, with a row a person.")],
    *,
    treatment: Treatment,
    outcome: Outcome,
    good_outcome: GoodOutcome,
    historic: Annotated[
        str, typer.Option(metavar="all|none|COL", help="Who used to be treated: everyone, nobody, or a binary column.")
    ],
    score: Score = None,
    features: Annotated[
        str | None,
        typer.Option(
            metavar="A,B,...", help="Instead of --score, cross-fit a logistic model of P(outcome = 1) on these."
        ),
    ] = None,
    treat: Annotated[str, typer.Option(metavar="above|below", help=TREAT)],
    threshold: Threshold = None,
    share: Annotated[
        float | None,
        typer.Option(
            metavar="S",
            help="Instead of --threshold, the share of people TREATED under the new policy. To withhold treatment "
            "from the 25% with the highest scores: --treat below --share 0.75. Ties are never split, and the share "
            "really treated is reported.",
        ),
    ] = None,
    by: By = None,
    propensity: Annotated[
        str | None, typer.Option(metavar="COL", help="Each person's known chance of treatment, where it differs.")
    ] = None,
    where: Where = None,
    categorical: Annotated[
        str | None, typer.Option(metavar="A,B,...", help="Features whose numbers are codes, not quantities.")
    ] = None,
    sweep: Annotated[int, typer.Option(metavar="N", help="How many other thresholds the JSON and report show.")] = 21,
    level: Level = 0.95,
    json: Json = False,
    report: ReportFile = None,
    seed: Seed = 0,
    reading: Any,
) -> None:
    """Would treating by a model's score harm? Ask a randomised trial."""
    from audits.opm import audit_opm

    audit = audit_opm(
        load_rows(file, reading, where, report),
        treatment=treatment,
        outcome=outcome,
        good_outcome=good_outcome,
        historic=historic,
        score=score,
        features=split_names(features),
        treat=treat,
        threshold=threshold,
        share=share,
        by=by,
        propensity=propensity,
        categorical=split_names(categorical),
        sweep=sweep,
        level=level,
        seed=seed,
    )
    finish(audit, json=json, report=report, notes=audit.notes)
