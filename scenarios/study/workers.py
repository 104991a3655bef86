"""Where cells run: in this process, on local cores, or on a Dask cluster."""

from __future__ import annotations

import os
import threading
import time
from collections.abc import Generator, Iterator
from concurrent.futures import BrokenExecutor

from joblib import Parallel, delayed, parallel_config
from threadpoolctl import threadpool_limits

from scenarios.code.exits import end_process
from scenarios.study.cells import Cell, Plan
from scenarios.study.cluster import RESUME, on_cluster
from scm.errors import InputError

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
