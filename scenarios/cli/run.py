"""`causal-harm run` and `causal-harm scenarios`."""

import re
from pathlib import Path
from typing import Annotated

import typer

from scenarios.cli.options import Json, ReportFile
from scenarios.cli.output import finish, say


def run_command(
    scenario: Annotated[str, typer.Argument(help="A scenario file, the record.toml of a run, or a built-in name.")],
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Where results go; by default causal-harm-runs/NAME.")
    ] = None,
    jobs: Annotated[int, typer.Option(metavar="N", help="Local processes; -1 for one a core.")] = 1,
    scheduler: Annotated[str | None, typer.Option(metavar="ADDRESS", help="Run on this Dask cluster.")] = None,
    replications: Annotated[int | None, typer.Option(min=1, metavar="N", help="Instead of the scenario's.")] = None,
    seed: Annotated[int | None, typer.Option(min=0, metavar="N", help="Instead of the scenario's.")] = None,
    json: Json = False,
    report: ReportFile = None,
) -> None:
    """Run a scenario, or go on with one that was stopped."""
    from audits.files import check_outputs
    from scenarios import load_scenario, run_scenario
    from scenarios.files import read_toml, scenario_path
    from scenarios.study.record import CELLS, RECORD, changed_versions

    path = scenario_path(scenario)
    changes = {key: value for key, value in (("seed", seed), ("replications", replications)) if value is not None}
    loaded, record = load_scenario(path).replace(**changes), read_toml(path).get("record")
    if out is None:
        suffix = "".join(f"-{key}-{value}" for key, value in changes.items())
        name = re.sub(r"[^\w-]+", "-", path.stem if loaded.name == "scenario" else loaded.name)
        out = path.parent if record and not changes else Path("causal-harm-runs", name + suffix)
    page = report or out / "report.html"
    check_outputs([page, out / "results.csv", out / "diagnosis.csv", out / CELLS], [path, out / RECORD])
    differences = changed_versions(record.get("versions", {})) if isinstance(record, dict) else ""
    notes = [f"The record was made with {differences}, so a new run's numbers may differ."] if differences else []
    study = run_scenario(loaded, out, jobs=jobs, scheduler=scheduler)
    finish(study, json=json, report=page, notes=notes)
    say(f"Wrote results.csv, diagnosis.csv and {RECORD} in {out}", aside=True)


def scenarios_command(
    name: Annotated[str | None, typer.Argument(help="A built-in scenario to copy out, to edit.")] = None,
    out: Annotated[Path | None, typer.Option(metavar="FILE", help="Where the copy goes; by default NAME.toml.")] = None,
    json: Json = False,
) -> None:
    """List the built-in scenarios, or copy one out to edit."""
    from audits.files import to_json
    from scenarios.files import BUILTIN, builtin_scenarios, read_toml
    from scm.errors import InputError, check_choice
    from scm.files import write_file

    names = builtin_scenarios()
    stories = {each: " ".join(read_toml(BUILTIN / f"{each}.toml")["story"].split()) for each in names}
    width = max(map(len, names))
    text = "\n".join(f"  {each:{width}}  {story.partition('. ')[0]}." for each, story in stories.items())
    text += "\n\nRun one with: causal-harm run NAME\nCopy one out to edit with: causal-harm scenarios NAME"
    if name is not None:
        check_choice("scenario", name, names)
        out = out / f"{name}.toml" if out and out.is_dir() else out or Path(f"{name}.toml")
        if out.exists():
            raise InputError(f"{out} exists, and may hold your edits. Choose another name with --out.")
        write_file(out, (BUILTIN / f"{name}.toml").read_bytes())
        text = f"Wrote {out}. Edit it, then: causal-harm run {out}"
    say(to_json({"scenarios": names, "stories": stories, "copied": out if name else None}) if json else text)
