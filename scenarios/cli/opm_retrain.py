"""`causal-harm opm retrain`."""

from typing import Annotated, Any

import typer

from scenarios.cli.opm_case import takes_case
from scenarios.cli.options import Json, ReportFile, Seed
from scenarios.cli.output import finish


@takes_case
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
