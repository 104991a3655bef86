"""`causal-harm run` and `causal-harm scenarios`."""

import atexit
import ctypes
import os
import re
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from typing import Annotated

import typer

from scenarios.cli.invocation import running
from scenarios.cli.options import Json, ReportFile
from scenarios.cli.output import finish, say

_OUTPUT = 1
_ERROR = 2


def run_command(
    scenario: Annotated[str, typer.Argument(help="A scenario file, the record.toml of a run, or a built-in name.")],
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Where results go; by default causal-harm-runs/NAME.")
    ] = None,
    jobs: Annotated[int, typer.Option(metavar="N", help="How many local processes; -1 for one per core.")] = 1,
    scheduler: Annotated[str | None, typer.Option(metavar="ADDRESS", help="Run on this Dask cluster.")] = None,
    replications: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Replaces the scenario's number of replications.")
    ] = None,
    seed: Annotated[int | None, typer.Option(min=0, metavar="N", help="Replaces the scenario's seed.")] = None,
    figure: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write a figure for a paper, as .pdf, .svg or .png.")
    ] = None,
    table: Annotated[Path | None, typer.Option(metavar="FILE", help="Write the measures as .tex or .md.")] = None,
    compare: Annotated[
        tuple[str, str] | None, typer.Option(metavar="A B", help="Compare two audits on the same replications.")
    ] = None,
    json: Json = False,
    report: ReportFile = None,
) -> None:
    """Run a scenario, or go on with one that was stopped."""
    from audits.files import check_outputs
    from scenarios import load_scenario, paper_figure, paper_table, run_scenario
    from scenarios.files import code_files, scenario_path
    from scenarios.study.paired import check_pair
    from scenarios.study.paper_figure import check_figure_file
    from scenarios.study.paper_table import table_format
    from scenarios.study.record import CELLS, RECORD, changed_versions, read_record

    path = scenario_path(scenario)
    changes = {key: value for key, value in (("seed", seed), ("replications", replications)) if value is not None}
    loaded = load_scenario(path).replace(**changes)
    record = read_record(path)
    if out is None:
        out = path.parent if record and not changes else _usual_folder(path, loaded.name, changes)
    page = report or out / "report.html"
    code = code_files(loaded)
    running().more_inputs.extend(code)
    outputs = [page, figure, table, out / "results.csv", out / "diagnosis.csv", out / CELLS]
    check_outputs(outputs, [path, out / RECORD, *code])
    if figure is not None:
        check_figure_file(figure)
    if table is not None:
        table_format(table)
    if compare is not None:
        check_pair(loaded, *compare)
    notes = []
    if record and (differences := changed_versions(record.versions)):
        notes.append(f"The record was made with {differences}, so a new run's numbers may differ.")

    with _printing_aside():
        study = run_scenario(loaded, out, jobs=jobs, scheduler=scheduler)
    if compare is not None:
        study = study.with_comparison(*compare)
    if figure is not None:
        paper_figure(study, figure)
    if table is not None:
        paper_table(study, table)
    finish(study, json=json, report=page, notes=notes)
    for file in filter(None, (figure, table)):
        say(f"Wrote {file}", aside=True)
    say(f"Wrote results.csv, diagnosis.csv and {RECORD} in {out}", aside=True)


@contextmanager
def _printing_aside() -> Iterator[None]:
    """Send to standard error all that is printed in this block: by Python, by compiled code and by child processes."""
    kept = os.dup(_OUTPUT)
    _divert()
    try:
        with redirect_stdout(sys.stderr):
            yield
    finally:
        _flush()
        os.dup2(kept, _OUTPUT)
        os.close(kept)
        atexit.register(_divert)  # It runs before whatever the block has left to be printed at exit.


def _divert() -> None:
    _flush()
    os.dup2(_ERROR, _OUTPUT)


def _flush() -> None:
    sys.stdout.flush()
    if os.name == "posix":
        ctypes.CDLL(None).fflush(None)  # Compiled code has a buffer of its own.


def _usual_folder(path: Path, name: str, changes: Mapping[str, int]) -> Path:
    if name == "scenario":
        name = path.stem
    suffix = "".join(f"-{key}-{value}" for key, value in changes.items())
    return Path("causal-harm-runs", re.sub(r"[^\w-]+", "-", name) + suffix)


def scenarios_command(
    name: Annotated[str | None, typer.Argument(help="A built-in scenario to copy out, to edit.")] = None,
    out: Annotated[Path | None, typer.Option(metavar="FILE", help="Where the copy goes; by default NAME.toml.")] = None,
    json: Json = False,
) -> None:
    """List the built-in scenarios, or copy one out to edit."""
    from audits.files import to_json
    from scenarios.files import BUILTIN, builtin_scenarios, read_toml

    names = builtin_scenarios()
    stories = {each: " ".join(str(read_toml(BUILTIN / f"{each}.toml")["story"]).split()) for each in names}
    copied = None if name is None else _copy_out(name, out)
    if json:
        say(to_json({"scenarios": names, "stories": stories, "copied": copied}))
    elif copied is not None:
        say(f"Wrote {copied}. Edit it, then: causal-harm run {copied}")
    else:
        width = max(map(len, names))
        for each, story in stories.items():
            say(f"  {each:{width}}  {story.partition('. ')[0]}.")
        say("\nRun one with: causal-harm run NAME\nCopy one out to edit with: causal-harm scenarios NAME")


def _copy_out(name: str, out: Path | None) -> Path:
    from scenarios.files import BUILTIN, builtin_scenarios
    from scm.errors import InputError, check_choice
    from scm.report.files import write_file

    check_choice("scenario", name, builtin_scenarios())
    target = out or Path()
    if target.is_dir():
        target /= f"{name}.toml"
    if target.exists():
        raise InputError(f"{target} exists, and may hold your edits. Choose another name with `out`.")
    return write_file(target, (BUILTIN / f"{name}.toml").read_bytes())
