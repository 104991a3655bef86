"""`causal-harm opm case`."""

from types import SimpleNamespace
from typing import Annotated, Any

import typer

from scenarios.cli.options import Json, ReportFile, Seed
from scenarios.cli.output import finish


def opm_case_command(
    *,
    p_x: Annotated[str, typer.Option(metavar="P,P,...", help="The share of people in each group; they sum to 1.")],
    untreated: Annotated[str, typer.Option(metavar="P,P,...", help="Each group's P(Y = 1) without treatment.")],
    treated: Annotated[str, typer.Option(metavar="P,P,...", help="Each group's P(Y = 1) with treatment.")],
    historic: Annotated[
        str, typer.Option(metavar="P,P,...", help="The share of each group treated before, or one share for all.")
    ],
    threshold: Annotated[str, typer.Option(metavar="T", help="The score at which the new policy switches.")],
    good_outcome: Annotated[str, typer.Option(metavar="0|1", help="The value of Y that people want.")],
    score: Annotated[
        str | None, typer.Option(metavar="P,P,...", help="The model's predictions; by default the historic risks.")
    ] = None,
    treat: Annotated[
        str, typer.Option(metavar="SIDE", help="above treats score > T; below treats score <= T.")
    ] = "above",
    adherence: Annotated[str, typer.Option(metavar="P", help="The share of decisions that follow the model.")] = "1",
    json: Json = False,
    report: ReportFile = None,
    seed: Seed = 0,
) -> None:
    """Work out exactly what deploying a model does to a few groups.

    Numbers are decimals or fractions such as 1/3. Groups count from 0. Nothing is random, so --seed has no effect.
    """
    from audits.files import check_outputs
    from scm.opm import analyse_case

    check_outputs([report])
    case = analyse_case(
        p_x=p_x.split(","),
        untreated=untreated.split(","),
        treated=treated.split(","),
        historic=historic.split(","),
        threshold=threshold,
        good_outcome=good_outcome,
        score=None if score is None else score.split(","),
        treat=treat,  # type: ignore[arg-type]
        adherence=adherence,
    )

    def page() -> Any:
        from audits.opm_cases_report import case_report

        return case_report(case)

    finish(SimpleNamespace(summary=case.summary, to_dict=case.to_dict, report=page), json=json, report=report)
