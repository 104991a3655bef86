"""Run a scenario, or go on with one that was stopped: in this process, on local cores, or on a Dask cluster."""

from __future__ import annotations

import os
import threading
import time
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import BrokenExecutor
from contextlib import closing
from functools import partial
from pathlib import Path

from joblib import Parallel, delayed, parallel_config
from threadpoolctl import threadpool_limits

from audits.files import write_csv
from scenarios.code.loading import end_process
from scenarios.files import load_scenario
from scenarios.scenario import Scenario
from scenarios.study.cells import Cell, Plan
from scenarios.study.cluster import RESUME, on_cluster
from scenarios.study.frames import Diagnosis, diagnose, result_frames
from scenarios.study.record import (
    CELLS,
    RECORD,
    Store,
    changed_versions,
    check_folder,
    open_store,
    read_record,
    read_store,
    versions,
    write_record,
)
from scenarios.study.result import Study
from scm.errors import InputError, check_count
from scm.report.progress import progress_bar

_WATCH_SECONDS = 0.5


def run_all(plan: Plan, cells: Iterator[int], jobs: int, scheduler: str | None) -> Generator[Cell, None, None]:
    """Each cell's result, as it finishes. Numerical libraries get one thread, so that sums round alike everywhere."""
    if scheduler is not None:
        yield from on_cluster(plan, cells, scheduler)
    elif jobs == 1:
        with threadpool_limits(1):
            yield from map(plan.run, cells)
    else:
        yield from _on_cores(plan, cells, jobs)


def _on_cores(plan: Plan, cells: Iterator[int], jobs: int) -> Iterator[Cell]:
    try:
        with parallel_config(backend="loky", n_jobs=jobs, inner_max_num_threads=1):
            pool = Parallel(return_as="generator_unordered", initializer=_end_with, initargs=(os.getpid(),))
            yield from pool(delayed(plan.run)(cell) for cell in cells)
    except BrokenExecutor as error:
        raise InputError(f"A worker process died, from a crash or for lack of memory. {RESUME}") from error


def _end_with(parent: int) -> None:
    """A parent that is killed cannot tell its workers to stop, so each watches for that itself."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(_WATCH_SECONDS)
        end_process(1)

    threading.Thread(target=watch, daemon=True).start()


def run_scenario(
    scenario: Scenario | str | Path,
    out: str | Path | None = None,
    *,
    jobs: int = 1,
    scheduler: str | None = None,
    progress: bool = True,
) -> Study:
    """Simulate every cell of a scenario, and judge its methods. The numbers are the same however the work is spread.

    Args:
        scenario: A `Scenario`, a scenario file or a built-in name.
        out: A folder in which each cell is stored as it finishes, so that a stopped run goes on where it was. It then
            gets results.csv, diagnosis.csv and record.toml. None keeps the run in memory.
        jobs: How many local processes to use, or -1 for one on each core.
        scheduler: The address of a Dask scheduler, to use its workers in place of local processes.
        progress: Whether a terminal shows a progress bar.

    Returns:
        How each method did against the truth.

    Example:
        >>> import numpy as np
        >>> from scenarios import Scenario, Simulation, run_scenario
        >>> def coin(p=0.3):
        ...     return Simulation(observe=lambda seed: np.random.default_rng(seed).random(100) < p, truth={"harm": p})
        >>> scenario = Scenario(model=coin, audits=[np.mean], grid={"p": [0.1, 0.5]}, replications=20)
        >>> round(run_scenario(scenario, progress=False).measure("mean", "mean", p=0.5).value, 1)
        0.5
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
        return _study(scenario, None, versions(), diagnose(scenario, cells), cells.__iter__)

    folder = Path(out)
    ran_with = check_folder(folder, scenario) or versions()
    write_record(folder, scenario, ran_with)
    with open_store(folder / CELLS) as store:
        changes = changed_versions(ran_with)
        if changes and not store.finished(_total(scenario)).all():
            raise InputError(f"{folder} was begun with {changes}. Results are never mixed: choose another `out`.")
        finish(store)
        study = _stored_study(scenario, store, folder, ran_with)
        write_csv(folder / "results.csv", result_frames(scenario, store), writer="run", in_own_folder=True)
        write_csv(folder / "diagnosis.csv", study.to_frame(), writer="run", in_own_folder=True)
    return study


def load_study(folder: str | Path) -> Study:
    """Open a finished run. No user's code is run and nothing is written, so its folder may be read-only.

    Args:
        folder: The `out` of the run, with its record.toml and cells.sqlite.

    Returns:
        The study, with the numbers that the run gave.

    Example:
        >>> from tempfile import TemporaryDirectory
        >>> from scenarios import Scenario, load_study, run_scenario
        >>> scenario = Scenario(model="hold-out", audits=["before-after"], parameters={"n": 200}, replications=3)
        >>> with TemporaryDirectory() as folder:
        ...     study = run_scenario(scenario, folder, progress=False)
        ...     load_study(folder).to_frame().equals(study.to_frame())
        True
    """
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
    cells = partial(_stored_cells, (folder / CELLS).resolve())
    return _study(scenario, folder, ran_with, diagnose(scenario, store), cells)


def _study(
    scenario: Scenario,
    folder: Path | None,
    ran_with: dict[str, str],
    found: Diagnosis,
    cells: Callable[[], Iterator[Cell]],
) -> Study:
    return Study(
        scenario,
        folder,
        ran_with,
        found.errors,
        found.measures,
        cells,
        definitions=found.definitions,
        _doubtful_tests=found.doubtful_tests,
    )


def _stored_cells(path: Path) -> Iterator[Cell]:
    with read_store(path) as store:
        yield from store
