"""A user's code may try to end the process that runs it. That must end only the call."""

from __future__ import annotations

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NoReturn

end_process = os._exit
_callers: list[tuple[int, int]] = []
_changing = threading.Lock()


@contextmanager
def exits_raised() -> Iterator[None]:
    """Within this block, `os._exit` raises `SystemExit` as `sys.exit` does. Other threads and children exit as ever."""
    with _changing:
        _callers.append(_caller())
        os._exit = _exit
    try:
        yield
    finally:
        with _changing:
            _callers.remove(_caller())
            if not _callers:
                os._exit = end_process


def _caller() -> tuple[int, int]:
    return os.getpid(), threading.get_ident()


def _exit(status: int) -> NoReturn:
    if _caller() in _callers:
        raise SystemExit(status)
    end_process(status)
