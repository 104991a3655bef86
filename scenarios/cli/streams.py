"""Standard output is for the answer, whatever a user's code prints."""

import atexit
import ctypes
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout

_OUTPUT = 1
_ERROR = 2


@contextmanager
def printing_aside() -> Iterator[None]:
    """Send to standard error all that is printed in this block: by Python, by compiled code and by child processes."""
    kept = os.dup(_OUTPUT)
    _divert()
    try:
        with redirect_stdout(sys.stderr):
            yield
    finally:
        _flush()
        os.dup2(kept, _OUTPUT)
        os.close(kept)
        atexit.register(_divert)  # It runs before whatever the block has left to be printed at exit.


def _divert() -> None:
    _flush()
    os.dup2(_ERROR, _OUTPUT)


def _flush() -> None:
    sys.stdout.flush()
    if os.name == "posix":
        ctypes.CDLL(None).fflush(None)  # Compiled code has a buffer of its own.
