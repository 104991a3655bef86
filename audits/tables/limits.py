"""How large a table may be. A file beyond a limit is refused before its cells are held in memory."""

from pathlib import Path

import pyarrow as pa

from scm.errors import InputError

MAX_BYTES = 2_000_000_000
MAX_CELLS = 200_000_000


def free_memory() -> None:
    """Hand back the memory that Arrow keeps for reuse, which NumPy cannot reach."""
    pa.default_memory_pool().release_unused()


def check_size(path: Path, *, size: int = 0, cells: int = 0) -> None:
    """Refuse a file that has at least this `size` in bytes, or this many `cells`, if that is too much."""
    advice = "Keep only the rows and columns that you need."
    if size > MAX_BYTES:
        raise InputError(f"{path} holds more than the limit of {MAX_BYTES:,} bytes. {advice}")
    if cells > MAX_CELLS:
        raise InputError(f"{path} has more than the limit of {MAX_CELLS:,} cells. {advice}")
