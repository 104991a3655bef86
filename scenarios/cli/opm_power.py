"""`causal-harm opm power`."""

from typing import Annotated, Any

import typer

from scenarios.cli.opm_case import takes_case
from scenarios.cli.options import Json, ReportFile, Seed
from scenarios.cli.output import finish

CLUSTERS = ["6,10,20,40,80"]
SIZES = ["20,50,200"]


@takes_case
def opm_power_command(
    *,
    case: dict[str, Any],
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
    """Size a trial in which only some care-givers get the model.

    The case is given as for `opm case`. Trials are randomised and analysed by cluster.
    """
    from audits.files import check_outputs
    from scm.opm import OPMModel, cluster_power

    check_outputs([report])
    power = cluster_power(
        OPMModel(**case),
        clusters=_whole_numbers("clusters", clusters),
        sizes=_whole_numbers("sizes", sizes),
        icc=icc,
        size_variation=size_variation,
        level=level,
        trials=trials,
        seed=seed,
    )
    finish(power, json=json, report=report)


def _whole_numbers(name: str, flags: list[str]) -> list[int]:
    from scm.errors import InputError

    text = ",".join(flags)
    try:
        return [int(each) for each in text.split(",")]
    except ValueError:
        raise InputError(f"`{name}` takes whole numbers with commas between them, not {text!r}.") from None
