"""`causal-harm opm retrain`."""

from typing import Annotated, Any

import typer

from scenarios.cli.opm_simulation import finish_simulation, takes_case
from scenarios.cli.options import Json, ReportFile, Seed


@takes_case
def opm_retrain_command(
    *,
    case: dict[str, Any],
    rounds: Annotated[int, typer.Option(metavar="N", help="How many models are deployed, one after another.")] = 8,
    patients: Annotated[
        int | None,
        typer.Option(metavar="N", help="Fit each new model on this many simulated patients, not on the true risks."),
    ] = None,
    coupling: Annotated[
        str, typer.Option(metavar="NAME", help="For individuals harmed: monotone (fewest), independent or opposed.")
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
    caption = "Each round's AUC is that of the model in use, on the outcomes that follow from using it."
    finish_simulation(result, "What does retraining do?", caption, json=json, report=report)
