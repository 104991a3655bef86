"""The bytes of a text file, which may be compressed or alone in an archive, and the limits on any file's size."""

from __future__ import annotations

import bz2
import gzip
import lzma
import tarfile
import zipfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from typing import IO, cast

import pyarrow as pa

from scm.errors import InputError, quoted

MAX_BYTES = 2_000_000_000
MAX_CELLS = 200_000_000

_CHUNK_BYTES = 1 << 20
_TAR_ENDINGS = (".tar", ".tar.gz", ".tar.bz2", ".tar.xz", ".tgz")
_OPENERS: dict[str, Callable[[Path], object]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zst": pa.input_stream,
}


def check_size(path: Path, *, size: int = 0, cells: int = 0) -> None:
    """Refuse a file that has at least this `size` in bytes, or this many `cells`, if that is too much."""
    advice = "Keep only the rows and columns that you need."
    if size > MAX_BYTES:
        raise InputError(f"{path} holds more than the limit of {MAX_BYTES:,} bytes. {advice}")
    if cells > MAX_CELLS:
        raise InputError(f"{path} has more than the limit of {MAX_CELLS:,} cells. {advice}")


@contextmanager
def opened(path: Path) -> Iterator[IO[bytes]]:
    """The file, unpacked as the ending of its name says."""
    ending = path.suffix.lower()
    if ending == ".zip":
        with zipfile.ZipFile(path) as archive, archive.open(_only_file(archive.namelist(), path)) as file:
            yield file
    elif path.name.lower().endswith(_TAR_ENDINGS):
        with tarfile.open(path) as tape:
            names = [member.name for member in tape if member.isfile()]
            yield cast(IO[bytes], tape.extractfile(_only_file(names, path)))
    elif ending in _OPENERS:
        with cast(IO[bytes], _OPENERS[ending](path)) as file:
            yield file
    else:
        with path.open("rb") as file:
            yield file


def chunks(path: Path) -> Iterator[bytes]:
    """The unpacked bytes, a little at a time, up to the limit on a file's size."""
    size = 0
    with opened(path) as file:
        while chunk := file.read(_CHUNK_BYTES):
            size += len(chunk)
            check_size(path, size=size)
            yield chunk


def _only_file(names: Iterable[str], path: Path) -> str:
    """Folders do not count, nor do the hidden files that a Mac adds."""
    files = [name for name in names if not name.endswith("/") and not PurePosixPath(name).name.startswith(".")]
    if len(files) != 1:
        listed = quoted(files, 5) or "nothing"
        raise InputError(f"{path} must hold one table, but holds {listed}. Unpack it and name the file to read.")
    return files[0]
