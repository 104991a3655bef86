"""Run a scenario, or go on with one that was stopped."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import closing
from itertools import groupby, islice
from pathlib import Path
from typing import Any

import pandas as pd

from audits.files import write_csv
from scenarios.files import load_scenario, read_toml
from scenarios.scenario import Scenario
from scenarios.study.cells import Plan
from scenarios.study.measures import Row, Tally
from scenarios.study.record import CELLS, RECORD, changed_versions, check_folder, versions, write_record
from scenarios.study.result import Study
from scenarios.study.store import Store, open_store
from scenarios.study.workers import run_all
from scm.errors import InputError, check_count
from scm.progress import progress_bar

_ROWS_AT_ONCE = 1000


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
    scenario = scenario if isinstance(scenario, Scenario) else load_scenario(scenario)
    if jobs != -1:
        check_count("jobs", jobs, high=1024)
    plan, folder, total = Plan(scenario), None if out is None else Path(out), scenario.n_points * scenario.replications
    ran_with = versions()
    if folder is not None:
        ran_with = check_folder(folder, scenario) or ran_with
        write_record(folder, scenario, ran_with)
    with open_store(folder and folder / CELLS) as store:
        done = store.finished(total)
        if not done.all():
            if changes := changed_versions(ran_with):
                raise InputError(f"{folder} was begun with {changes}. Results are never mixed: choose another --out.")
            missing = (cell for cell in range(total) if not done[cell])
            with (
                progress_bar(scenario.name, total, progress) as advance,
                closing(run_all(plan.run, missing, jobs, scheduler)) as results,
            ):
                advance(int(done.sum()))
                for cell, rows in results:
                    store.add(cell, rows)
                    advance(1)
        study = _study(scenario, store, folder, ran_with)
        if folder is not None:
            write_csv(folder / "results.csv", _result_frames(scenario, store))
            write_csv(folder / "diagnosis.csv", study.to_frame())
        return study


def load_study(folder: str | Path) -> Study:
    """A finished run, from its folder. No user's code is run."""
    folder = Path(folder)
    if not (folder / RECORD).is_file() or not (folder / CELLS).is_file():
        raise InputError(f"{folder} is not the folder of a run: it needs {RECORD} and {CELLS}.")
    scenario = load_scenario(folder / RECORD)
    with open_store(folder / CELLS) as store:
        if not store.finished(scenario.n_points * scenario.replications).all():
            raise InputError(f"The run in {folder} is not finished. Go on with: causal-harm run {folder / RECORD}")
        return _study(scenario, store, folder, read_toml(folder / RECORD)["record"]["versions"])


def _study(scenario: Scenario, store: Store, folder: Path | None, ran_with: dict[str, str]) -> Study:
    rows: list[tuple[Any, ...]] = []
    errors: dict[str, str] = {}
    for point, cells in groupby(store, key=lambda each: each[0] // scenario.replications):
        tallies = [Tally(scenario.aim(audit)[0]) for audit in scenario.audits]
        for _, answers in cells:
            for tally, answer in zip(tallies, answers, strict=True):
                tally.add(answer)
        for audit, tally in zip(scenario.audits, tallies, strict=True):
            rows += [(*_point(scenario, point), audit.label, *scenario.aim(audit), *each) for each in tally.measures()]
            if tally.first_error:
                errors.setdefault(audit.label, tally.first_error)
    columns = [*scenario.point(0), "audit", "kind", "target", "measure", "value", "simulation_error", "replications"]
    held = None if folder else pd.concat(_result_frames(scenario, store), ignore_index=True)

    def results() -> pd.DataFrame:
        if folder is None:
            return held.copy()  # type: ignore[union-attr]
        with open_store(folder / CELLS) as reopened:
            return pd.concat(_result_frames(scenario, reopened), ignore_index=True)

    return Study(scenario, folder, ran_with, errors, pd.DataFrame(rows, columns=columns), results)


def _point(scenario: Scenario, index: int) -> list[Any]:
    return [str(value) if isinstance(value, list | dict) else value for value in scenario.point(index).values()]


def _result_frames(scenario: Scenario, store: Store) -> Iterator[pd.DataFrame]:
    aims = [(audit.label, *scenario.aim(audit)) for audit in scenario.audits]
    numbers = ["estimate", "low", "high", "truth", "truth_error"]

    def flat(cell: int, answers: list[Row]) -> Iterator[tuple[Any, ...]]:
        point, replication = divmod(cell, scenario.replications)
        start = (*_point(scenario, point), replication)
        return ((*start, *aim, *row[: len(numbers)], row.error or "") for aim, row in zip(aims, answers, strict=True))

    rows = (row for each in store for row in flat(*each))
    while chunk := list(islice(rows, _ROWS_AT_ONCE)):
        columns = [*scenario.point(0), "replication", "audit", "kind", "target", *numbers, "error"]
        yield pd.DataFrame(chunk, columns=columns).astype(dict.fromkeys(numbers, float))
