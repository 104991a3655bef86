"""Run a scenario, or go on with one that was stopped."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import closing
from functools import partial
from pathlib import Path

from audits.files import write_csv
from scenarios.files import load_scenario
from scenarios.scenario import Scenario
from scenarios.study.cells import Cell, Plan
from scenarios.study.frames import diagnose, result_frames
from scenarios.study.record import CELLS, RECORD, changed_versions, check_folder, read_record, versions, write_record
from scenarios.study.result import Study
from scenarios.study.store import Store, open_store, read_store
from scenarios.study.workers import run_all
from scm.errors import InputError, check_count
from scm.report.progress import progress_bar


def run_scenario(
    scenario: Scenario | str | Path,
    out: str | Path | None = None,
    *,
    jobs: int = 1,
    scheduler: str | None = None,
    progress: bool = True,
) -> Study:
    """Run a `Scenario`, a scenario file or a built-in name, on `jobs` processes (-1: all cores) or a Dask `scheduler`.

    With a folder `out`, each cell is stored as it finishes and a stopped run goes on where it was. The folder then
    gets results.csv, diagnosis.csv and record.toml. The numbers are the same however the work is spread.
    """
    if not isinstance(scenario, Scenario):
        scenario = load_scenario(scenario)
    if jobs != -1:
        check_count("jobs", jobs, high=1024)
    finish = partial(_finish, Plan(scenario), jobs=jobs, scheduler=scheduler, progress=progress)
    if out is None:
        with open_store(None) as store:
            finish(store)
            cells = list(store)
        diagnosis, errors = diagnose(scenario, cells)
        return Study(scenario, None, versions(), errors, diagnosis, cells.__iter__)

    folder = Path(out)
    ran_with = check_folder(folder, scenario) or versions()
    write_record(folder, scenario, ran_with)
    with open_store(folder / CELLS) as store:
        changes = changed_versions(ran_with)
        if changes and not store.finished(_total(scenario)).all():
            raise InputError(f"{folder} was begun with {changes}. Results are never mixed: choose another `out`.")
        finish(store)
        study = _stored_study(scenario, store, folder, ran_with)
        write_csv(folder / "results.csv", result_frames(scenario, store))
        write_csv(folder / "diagnosis.csv", study.to_frame())
    return study


def load_study(folder: str | Path) -> Study:
    """A finished run, from its folder. No user's code is run and nothing is written, so it may be read-only."""
    folder = Path(folder)
    record = read_record(folder / RECORD) if (folder / RECORD).is_file() else None
    if record is None or not (folder / CELLS).is_file():
        raise InputError(f"{folder} is not the folder of a run: it needs {RECORD} and {CELLS}, as a run wrote them.")
    scenario = load_scenario(folder / RECORD)
    with read_store(folder / CELLS) as store:
        if not store.finished(_total(scenario)).all():
            raise InputError(f"The run in {folder} is not finished. Go on with: causal-harm run {folder / RECORD}")
        return _stored_study(scenario, store, folder, record.versions)


def _total(scenario: Scenario) -> int:
    return scenario.n_points * scenario.replications


def _finish(plan: Plan, store: Store, *, jobs: int, scheduler: str | None, progress: bool) -> None:
    """Run the cells that the store lacks."""
    total = _total(plan.scenario)
    done = store.finished(total)
    if done.all():
        return
    missing = (cell for cell in range(total) if not done[cell])
    with (
        progress_bar(plan.scenario.name, total, progress) as advance,
        closing(run_all(plan, missing, jobs, scheduler)) as results,
    ):
        advance(int(done.sum()))
        for cell, rows in results:
            store.add(cell, rows)
            advance(1)


def _stored_study(scenario: Scenario, store: Store, folder: Path, ran_with: dict[str, str]) -> Study:
    diagnosis, errors = diagnose(scenario, store)
    cells = partial(_stored_cells, (folder / CELLS).resolve())
    return Study(scenario, folder, ran_with, errors, diagnosis, cells)


def _stored_cells(path: Path) -> Iterator[Cell]:
    with read_store(path) as store:
        yield from store
