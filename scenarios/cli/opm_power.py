"""`causal-harm opm power`."""

from typing import Annotated, Any

import typer

from scenarios.cli.opm_simulation import finish_simulation, takes_case
from scenarios.cli.options import Json, ReportFile, Seed


@takes_case
def opm_power_command(
    *,
    case: dict[str, Any],
    clusters: Annotated[
        str, typer.Option(metavar="N,N,...", help="Numbers of clusters to try, both arms together.")
    ] = "6,10,20,40,80",
    sizes: Annotated[str, typer.Option(metavar="N,N,...", help="Numbers of people in a cluster.")] = "20,50,200",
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
    """Size a trial in which only some care-givers get the model.

    The case is given as for `opm case`. Trials are randomised and analysed by cluster.
    """
    from audits.files import check_outputs
    from scm.opm import OPMModel, cluster_power

    check_outputs([report])
    power = cluster_power(
        OPMModel(**case),
        clusters=_whole_numbers("--clusters", clusters),
        sizes=_whole_numbers("--sizes", sizes),
        icc=icc,
        size_variation=size_variation,
        level=level,
        trials=trials,
        seed=seed,
    )
    caption = "Bands are 95% intervals for the error of simulation. The dashed line is 80% power."
    finish_simulation(power, "How large a trial would show the effect?", caption, json=json, report=report)


def _whole_numbers(flag: str, text: str) -> list[int]:
    from scm.errors import InputError

    try:
        return [int(each) for each in text.split(",")]
    except ValueError:
        raise InputError(f"{flag} takes whole numbers with commas between them, not {text!r}.") from None
