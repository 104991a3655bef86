"""Where cells run: in this process, on local cores, or on a Dask cluster."""

from __future__ import annotations

import time
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import BrokenExecutor
from itertools import islice
from typing import Any

import cloudpickle
from joblib import Parallel, delayed, parallel_config
from threadpoolctl import threadpool_limits

from scm.errors import InputError

CONNECT_SECONDS = 10
BATCH_SECONDS = 0.5
_RESUME = "Finished cells are kept; run again to go on."


def run_all(
    job: Callable[[int], Any], cells: Iterator[int], jobs: int, scheduler: str | None
) -> Generator[Any, None, None]:
    """Each cell's result, as it finishes. Numerical libraries get one thread, so that sums round alike everywhere."""
    if scheduler is not None:
        yield from _on_cluster(job, cells, scheduler)
    elif jobs == 1:
        with threadpool_limits(1):
            yield from map(job, cells)
    else:
        try:
            with parallel_config(backend="loky", n_jobs=jobs, inner_max_num_threads=1):
                yield from Parallel(return_as="generator_unordered")(delayed(job)(cell) for cell in cells)
        except BrokenExecutor as error:
            raise InputError(f"A worker process died, perhaps for lack of memory. {_RESUME}") from error


def _on_cluster(job: Callable[[int], Any], cells: Iterator[int], scheduler: str) -> Iterator[Any]:
    """Plain tasks, which Dask runs again if a worker dies. joblib's Dask backend hangs when one does."""
    try:
        from distributed import Client, KilledWorker, as_completed
        from distributed.client import CancelledError
    except ImportError as error:
        raise InputError(
            "--scheduler needs Dask: install causal-harm with its extra, pip install '.[dask]'."
        ) from error
    try:
        with Client(scheduler, timeout=CONNECT_SECONDS) as client:
            client.wait_for_workers(1, timeout=CONNECT_SECONDS)
            # As bytes, since Dask's own pickling would refer workers to a user's file that they do not have.
            running, size, packed = as_completed(with_results=True), 1, cloudpickle.dumps(job)

            def top_up() -> None:
                wanted = 2 * max(sum(client.nthreads().values()), 1)
                while running.count() < wanted and (batch := list(islice(cells, size))):
                    running.add(client.submit(_run_batch, packed, batch, pure=False))

            top_up()
            for _, outcome in running:
                if isinstance(outcome, CancelledError):
                    raise outcome
                results, seconds = outcome
                yield from results
                size = max(1, min(2 * size, 1000, int(BATCH_SECONDS * len(results) / max(seconds, 1e-6))))
                top_up()
    except (OSError, KilledWorker, CancelledError, ValueError) as error:
        if isinstance(error, InputError):
            raise
        raise InputError(f"The Dask cluster at {scheduler} did not do the work: {error} {_RESUME}") from error


def _run_batch(packed: bytes, cells: list[int]) -> tuple[list[Any], float]:
    job, start = cloudpickle.loads(packed), time.perf_counter()
    with threadpool_limits(1):
        return [job(cell) for cell in cells], time.perf_counter() - start
