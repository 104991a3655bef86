"""`causal-harm demo`, `examples` and `lessons`: the commands that need no files of the user's."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from scenarios.cli.options import Json, ReportFile, Seed
from scenarios.cli.output import finish, say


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


def examples_command(
    folder: Annotated[Path, typer.Argument(help="Where the files go.")] = Path("causal-harm-examples"),
    json: Json = False,
    seed: Seed = 0,
) -> None:
    """Write a small simulated file for each audit, and show the commands that read them."""
    from audits.files import to_json
    from scenarios import write_examples

    written = write_examples(folder, seed=seed)
    if json:
        print(to_json({"files": written.files, "commands": written.commands}))
        return
    say(f"Wrote {len(written.files)} simulated files in {folder}:")
    for path, content in written.files.items():
        say(f"  {path.name:16}{content}")
    say(f"\nTry these:\n  cd {shlex.quote(str(folder))}")
    for command in written.commands:
        say(f"  {command}")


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
