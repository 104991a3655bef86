"""Cells on a Dask cluster, whose workers must have what this machine has."""

from __future__ import annotations

import re
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from importlib.metadata import PackageNotFoundError, packages_distributions, version
from itertools import islice
from pathlib import Path

import cloudpickle
from threadpoolctl import threadpool_limits

from scenarios.code.origins import home_of
from scenarios.study.cells import Cell, Plan
from scenarios.study.record import versions
from scm.errors import InputError

CONNECT_SECONDS = 10
BATCH_SECONDS = 0.5
RESUME = "Finished cells are kept; run again to go on."

_LOADED = ("numpy", "scipy", "pandas")
_IMPORT = re.compile(rb"^\s*(?:from|import)\s+(\w+)", re.MULTILINE)


def on_cluster(plan: Plan, cells: Iterator[int], scheduler: str) -> Iterator[Cell]:
    """Plain tasks, which Dask runs again if a worker dies. joblib's Dask backend hangs when one does."""
    try:
        from distributed import Client, as_completed
    except ImportError as error:
        raise InputError(
            "`scheduler` needs Dask: install causal-harm with its extra, pip install '.[dask]'."
        ) from error
    # As bytes, since Dask's own pickling would refer workers to a user's file that they do not have.
    packed = cloudpickle.dumps(plan)
    packages = _packages_of(plan.own_code)
    expected = _versions(packages)
    try:
        with Client(scheduler, timeout=CONNECT_SECONDS) as client:
            client.wait_for_workers(1, timeout=CONNECT_SECONDS)
            # A worker without causal-harm could not even read a task.
            client.run(version, "causal-harm")
            running = as_completed(with_results=True)

            def top_up(size: int) -> None:
                wanted = 2 * max(sum(client.nthreads().values()), 1)
                while running.count() < wanted and (batch := list(islice(cells, size))):
                    running.add(client.submit(_run_batch, packed, batch, packages, expected, pure=False))

            size = 1
            top_up(size)
            for _, outcome in running:
                if isinstance(outcome, BaseException):
                    raise ConnectionError(f"A task was cancelled: {outcome}")
                results, seconds = outcome
                yield from results
                size = _next_size(size, seconds / len(results))
                top_up(size)
    except InputError:
        raise
    except ImportError as error:
        raise InputError(f"A Dask worker at {scheduler} lacks a package: {error}. Install it. {RESUME}") from error
    except Exception as error:
        raise InputError(f"The Dask cluster at {scheduler} did not do the work: {error} {RESUME}") from error


def _next_size(size: int, seconds_each: float) -> int:
    fitting = int(BATCH_SECONDS / max(seconds_each, 1e-6))
    return max(1, min(2 * size, 1000, fitting))


def _run_batch(
    packed: bytes, cells: list[int], packages: list[str], expected: dict[str, str]
) -> tuple[list[Cell], float]:
    """Each batch checks its worker, since one may join at any time."""
    from distributed import get_worker

    worker = f"The Dask worker {get_worker().address}"
    found = _versions(packages)
    differing = [
        f"{name} {found[name]} (here {ours})" for name, ours in expected.items() if found.get(name, ours) != ours
    ]
    if differing:
        raise InputError(
            f"{worker} has {', '.join(differing)}. Results of different versions are never mixed. {RESUME}"
        )
    try:
        plan: Plan = cloudpickle.loads(packed)
        start = time.perf_counter()
        with threadpool_limits(1):
            results = [plan.run(cell, elsewhere=True) for cell in cells]
    except ImportError as error:
        raise InputError(f"{worker} lacks a package: {error}. Install it there. {RESUME}") from error
    return results, time.perf_counter() - start


def _versions(packages: Iterable[str]) -> dict[str, str]:
    """A worker that was started before an upgrade still runs the old code, so loaded versions count too."""
    found = {}
    for name in packages:
        with suppress(PackageNotFoundError):
            found[name] = version(name)
    loaded = {f"{name} running as": sys.modules[name].__version__ for name in _LOADED if name in sys.modules}
    return found | versions() | loaded


def _packages_of(own_code: Iterable[object]) -> list[str]:
    """The installed distributions that a user's code is part of, or that its files import."""
    modules = set()
    for home in {home_of(code) for code in own_code}:
        modules.add(home.partition(".")[0])
        file = Path(getattr(sys.modules.get(home), "__file__", None) or "")
        if file.suffix == ".py" and file.is_file():
            modules.update(name.decode() for name in _IMPORT.findall(file.read_bytes()))
    distributions = packages_distributions()
    return sorted({name for module in modules for name in distributions.get(module, ())})
