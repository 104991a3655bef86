"""What every benchmark shares: the data's folder, timing, peak memory, and a row that sets a figure by its target."""

import os
import time
import tracemalloc
from collections.abc import Callable
from pathlib import Path

DATA = Path(os.environ.get("CAUSAL_HARM_DATA", "data"))


def seconds(
    *jobs: Callable[[], object], repeats: int = 5, clock: Callable[[], float] = time.perf_counter
) -> list[float]:
    """The best time of each job. They take turns, so that a busy machine slows them alike."""
    best = [float("inf")] * len(jobs)
    for _ in range(repeats):
        for index, job in enumerate(jobs):
            start = clock()
            job()
            best[index] = min(best[index], clock() - start)
    return best


def peak_bytes(job: Callable[[], object]) -> int:
    """The most memory that `job` held at once, NumPy's arrays included."""
    tracemalloc.start()
    try:
        job()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def report(what: str, figure: float, *, at_least: float | None = None, at_most: float | None = None) -> None:
    """Print one Markdown row: what was measured, the figure, its target, and whether it was met."""
    limits = {}
    if at_least is not None:
        limits[f"at least {at_least:g}"] = figure >= at_least
    if at_most is not None:
        limits[f"at most {at_most:g}"] = figure <= at_most
    target = " and ".join(limits)
    met = "" if not limits else "met" if all(limits.values()) else "MISSED"
    shown = f"{figure:,.0f}" if abs(figure) >= 100 else f"{figure:.3g}"
    print(f"| {what} | {shown} | {target} | {met} |", flush=True)
