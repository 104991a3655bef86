"""Work on blocks of units, on all cores, with results in a fixed order."""

from __future__ import annotations

import os
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

from scm.errors import check_count

Task = TypeVar("Task")
Outcome = TypeVar("Outcome")


def in_order(job: Callable[[Task], Outcome], tasks: Sequence[Task], threads: int | None = None) -> Iterator[Outcome]:
    """`map(job, tasks)`. Threads run only a little ahead, so memory is bounded and an error or Ctrl-C ends it soon."""
    if threads is not None:
        check_count("threads", threads)
    workers = min(threads or os.cpu_count() or 1, len(tasks))
    if workers <= 1:
        yield from map(job, tasks)
        return
    pool = ThreadPoolExecutor(workers)
    waiting: deque[Future[Outcome]] = deque()
    try:
        for task in tasks:
            waiting.append(pool.submit(job, task))
            if len(waiting) > 2 * workers:
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)
