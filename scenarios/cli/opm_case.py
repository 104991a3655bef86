"""`causal-harm opm case`, and the flags that describe a case, which `opm power` and `opm retrain` take too."""

import functools
import inspect
from collections.abc import Callable
from typing import Annotated, Any

import typer

from scenarios.cli.options import Json, ReportFile, Seed
from scenarios.cli.output import finish


def _case(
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
        str | None,
        typer.Option(metavar="P,P,...", help="The model's predictions; by default each group's historic P(Y = 1)."),
    ] = None,
    treat: Annotated[
        str, typer.Option(metavar="SIDE", help="above treats score > T; below treats score <= T.")
    ] = "above",
    adherence: Annotated[str, typer.Option(metavar="P", help="The share of decisions that follow the model.")] = "1",
) -> dict[str, Any]:
    return {
        "p_x": p_x.split(","),
        "untreated": untreated.split(","),
        "treated": treated.split(","),
        "historic": historic.split(","),
        "threshold": threshold,
        "good_outcome": good_outcome,
        "score": None if score is None else score.split(","),
        "treat": treat,
        "adherence": adherence,
    }


def takes_case(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the flags of a case. It receives them as `case`, the arguments of `analyse_case` or `OPMModel`."""
    shared = inspect.signature(_case).parameters

    @functools.wraps(command)
    def with_flags(**arguments: object) -> None:
        given: dict[str, Any] = {name: arguments.pop(name) for name in shared}
        command(case=_case(**given), **arguments)

    own = [each for each in inspect.signature(command).parameters.values() if each.name != "case"]
    parameters = [*shared.values(), *own]
    vars(with_flags)["__signature__"] = inspect.Signature(parameters)
    with_flags.__annotations__ = {each.name: each.annotation for each in parameters}
    return with_flags


@takes_case
def opm_case_command(*, case: dict[str, Any], json: Json = False, report: ReportFile = None, seed: Seed = 0) -> None:
    """Work out exactly what deploying a model does to a few groups.

    Numbers are decimals or fractions such as 1/3. Groups count from 0. Nothing is random, so --seed has no effect.
    """
    from audits.files import check_outputs
    from scm.opm import analyse_case

    check_outputs([report])
    finish(analyse_case(**case), json=json, report=report)
