"""`causal-harm opm case`, `opm power` and `opm retrain`, and the flags with which all three describe a case."""

import functools
import inspect
from collections.abc import Callable
from typing import Annotated, Any

import typer

from scenarios.cli.options import Json, ReportFile, Seed
from scenarios.cli.output import finish

CLUSTERS = ["6,10,20,40,80"]
SIZES = ["20,50,200"]


def _case(
    *,
    p_x: Annotated[str, typer.Option(metavar="P,P,...", help="The share of people in each group; they sum to 1.")],
    untreated: Annotated[str, typer.Option(metavar="P,P,...", help="Each group's P(Y = 1) without treatment.")],
    treated: Annotated[str, typer.Option(metavar="P,P,...", help="Each group's P(Y = 1) with treatment.")],
    historic: Annotated[
        str,
        typer.Option(
            metavar="P,P,...", help="Who was treated before: everyone, nobody, one share, or a share for each group."
        ),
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
    from scm.opm.exact.rational import share_for_word

    return {
        "p_x": p_x.split(","),
        "untreated": untreated.split(","),
        "treated": treated.split(","),
        "historic": [share_for_word(each) for each in historic.split(",")],
        "threshold": threshold,
        "good_outcome": good_outcome,
        "score": None if score is None else score.split(","),
        "treat": treat,
        "adherence": adherence,
    }


def _takes_case(command: Callable[..., None]) -> Callable[..., None]:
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


@_takes_case
def opm_case_command(*, case: dict[str, Any], json: Json = False, report: ReportFile = None, seed: Seed = 0) -> None:
    """Work out exactly what deploying a model does to a few groups.

    Numbers are decimals or fractions such as 1/3. Groups count from 0. Nothing is random, so --seed has no effect.
    """
    from audits.files import check_outputs
    from scm.opm import analyse_case

    check_outputs([report])
    finish(analyse_case(**case), json=json, report=report)


@_takes_case
def opm_retrain_command(
    *,
    case: dict[str, Any],
    rounds: Annotated[int, typer.Option(metavar="N", help="How many models are deployed, one after another.")] = 8,
    patients: Annotated[
        int | None,
        typer.Option(metavar="N", help="Fit each new model on this many simulated patients, not on the true P(Y = 1)."),
    ] = None,
    coupling: Annotated[
        str,
        typer.Option(
            metavar="NAME",
            help="For individuals harmed: monotone (fewest), independent or opposed.",
        ),
    ] = "monotone",
    json: Json = False,
    report: ReportFile = None,
    seed: Seed = 0,
) -> None:
    """Retrain a model on the outcomes that it caused, round by round.

    The case is given as for `opm case`. Without --patients nothing is random.
    """
    from audits.files import check_outputs
    from scm.opm import OPMModel, retrain

    check_outputs([report])
    result = retrain(OPMModel(**case, coupling=coupling), rounds=rounds, patients=patients, seed=seed)
    finish(result, json=json, report=report)


@_takes_case
def opm_power_command(
    *,
    context: typer.Context,
    case: dict[str, Any],
    design: Annotated[
        str | None,
        typer.Option(
            metavar="NAME",
            help="Size a study for our own analysis: people, clusters, staggered, series, cutoff or hold-out.",
        ),
    ] = None,
    people: Annotated[
        list[str] | None,
        typer.Option(metavar="N,N,...", help="Numbers of people to try, for the designs people, cutoff and hold-out."),
    ] = None,
    periods: Annotated[
        list[str] | None,
        typer.Option(
            metavar="N,N,...", help="Numbers of periods to try: by default 6 if staggered, 24,48 in a series."
        ),
    ] = None,
    autocorrelation: Annotated[
        float | None,
        typer.Option(metavar="R", help="How much of a cluster's luck carries into the next period; by default 0.5."),
    ] = None,
    hold_out: Annotated[
        float | None, typer.Option(metavar="SHARE", help="The share held out, for that design; by default 0.1.")
    ] = None,
    clusters: Annotated[
        list[str], typer.Option(metavar="N,N,...", help="Numbers of clusters to try, both arms together.")
    ] = CLUSTERS,
    sizes: Annotated[list[str], typer.Option(metavar="N,N,...", help="Numbers of people in a cluster.")] = SIZES,
    icc: Annotated[float, typer.Option(metavar="R", help="The correlation of outcomes within a cluster.")] = 0.02,
    size_variation: Annotated[
        float, typer.Option(metavar="CV", help="The standard deviation of clusters' sizes over their mean.")
    ] = 0,
    level: Annotated[float, typer.Option(metavar="C", help="One minus the test's rate of false alarms.")] = 0.95,
    trials: Annotated[int, typer.Option(metavar="N", help="Trials to simulate for each design.")] = 4000,
    json: Json = False,
    report: ReportFile = None,
    seed: Seed = 0,
) -> None:
    """Size a study in which only some people, or some care-givers, get the model.

    The case is given as for `opm case`. Without --design, trials are randomised by cluster and analysed by a t-test.
    With it, the power is that of `audit rollout`, `audit cutoff` or `monitor`. A formula or up to 200 simulated
    studies then give it unless you pass --trials, and a series has 200 people in a period unless you pass --sizes.
    """
    from audits.files import check_outputs
    from scm.errors import InputError
    from scm.opm import OPMModel, cluster_power

    check_outputs([report])
    model = OPMModel(**case)
    lists = {"clusters": clusters, "sizes": sizes, "people": people, "periods": periods}
    options: dict[str, Any] = {name: _whole_numbers(name, flags) for name, flags in lists.items() if flags}
    options |= {"icc": icc, "size_variation": size_variation, "level": level, "trials": trials}
    options |= {"autocorrelation": autocorrelation, "hold_out": hold_out}
    options = {name: value for name, value in options.items() if value is not None}
    if design is None:
        for name in ("people", "periods", "autocorrelation", "hold_out"):
            if name in options:
                raise InputError(f"`{name}` belongs to a `design`, so name one.")
        finish(cluster_power(model, seed=seed, **options), json=json, report=report)
        return
    from scenarios.planning import design_power

    given = {name: value for name, value in options.items() if _was_typed(context, name)}
    finish(design_power(model, design, seed=seed, **given), json=json, report=report)


def _was_typed(context: typer.Context, name: str) -> bool:
    """Each design has defaults of its own, which those of the flags must not replace."""
    source = context.get_parameter_source(name)
    return source is not None and source.name != "DEFAULT"


def _whole_numbers(name: str, flags: list[str]) -> list[int]:
    from scm.errors import InputError

    text = ",".join(flags)
    try:
        return [int(each) for each in text.split(",")]
    except ValueError:
        raise InputError(f"`{name}` takes whole numbers with commas between them, not {text!r}.") from None
