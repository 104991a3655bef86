"""`causal-harm lessons`."""

from pathlib import Path
from typing import Annotated

import typer

from scenarios.cli.options import Json
from scenarios.cli.output import say


def lessons_command(
    folder: Annotated[Path, typer.Argument(metavar="[DIR]", help="Where they go.")] = Path("causal-harm-lessons"),
    json: Json = False,
) -> None:
    """Write the notebooks and one interactive page, for teaching."""
    from audits.files import to_json
    from scenarios.lessons import write_lessons

    files = write_lessons(folder)
    advice = "Open the page in any browser, and the notebooks in Jupyter (pip install jupyterlab) in this environment."
    say(to_json({"files": files}) if json else "\n".join(["Wrote:", *(f"  {path}" for path in files), advice]))
