"""`causal-harm examples`."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from scenarios.cli.options import Json, Seed
from scenarios.cli.output import say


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
