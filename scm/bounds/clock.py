"""One time limit for all the work inside a `with` block. Long loops call `check_time`, however deep they lie."""

from __future__ import annotations

import math
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from typing import TypeVar

LEAST_SECONDS = 2.0
"""Work is not stopped before it has had this much of a processor's time, so a busy machine cuts no small problem."""

_Item = TypeVar("_Item")
_STRIDE = 256
_ENDS = ContextVar("ends", default=(math.inf, math.inf))
"""When the time is up by the wall clock, and when by the thread's own clock. Work stops once both have passed."""


class OutOfTime(Exception):
    """The limit of the enclosing `time_limited` or `share_of_time` block was reached."""


@contextmanager
def time_limited(seconds: float) -> Iterator[None]:
    with _ending(time.monotonic() + seconds, time.thread_time() + LEAST_SECONDS):
        yield


@contextmanager
def share_of_time(share: float) -> Iterator[None]:
    """Give a block this share of the time that is left. If it needs more, it is abandoned, and the program goes on."""
    now = time.thread_time()
    least = max(_ENDS.get()[1] - now, 0)
    with suppress(OutOfTime), _ending(time.monotonic() + share * seconds_left(), now + share * least):
        yield


def seconds_left() -> float:
    """What is left of the limit itself, for a search that can use any amount of time."""
    return max(_ENDS.get()[0] - time.monotonic(), 0)


def check_time() -> float:
    """Raise `OutOfTime` if work must stop. Otherwise give the seconds for which it may surely go on."""
    by_wall, by_thread = _ENDS.get()
    if by_wall == math.inf:
        return math.inf
    left = max(by_wall - time.monotonic(), by_thread - time.thread_time())
    if left <= 0:
        raise OutOfTime
    return left


def timed(items: Iterable[_Item]) -> Iterator[_Item]:
    """The items, with a look at the clock now and then. It is for long loops whose steps are short."""
    for place, item in enumerate(items):
        if not place % _STRIDE:
            check_time()
        yield item


@contextmanager
def _ending(by_wall: float, by_thread: float) -> Iterator[None]:
    token = _ENDS.set((by_wall, by_thread))
    try:
        yield
    finally:
        _ENDS.reset(token)
