"""`causal-harm demo`."""

from pathlib import Path
from typing import Annotated

import typer

from scenarios.cli.options import Json, ReportFile, Seed
from scenarios.cli.output import finish


def demo_command(
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where demo.html goes.")] = Path("causal-harm-demo"),
    json: Json = False,
    report: ReportFile = None,
    seed: Seed = 0,
) -> None:
    """See true harm beside audited harm in simulated worlds. Needs no files."""
    from audits.files import check_outputs
    from scenarios.demo import tour

    page = report or out / "demo.html"
    check_outputs([page])
    finish(tour(seed), json=json, report=page)
