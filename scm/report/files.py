"""Writing a whole file or none, and only over a file of its own kind."""

import contextlib
import itertools
import os
import re
import stat
import uuid
from collections.abc import Callable, Iterable
from pathlib import Path

from scm.errors import InputError

PAGE = "a page"
TABLE = "a table"
POLICY = "a saved policy"
TEXT = "text"

_HEAD_BYTES = 65_536
_SIGNATURES = {
    PAGE: rb"(?i)\s*<(!doctype html|html)",
    POLICY: rb'\s*\{.*"policy":\s*"(sets|deferral|treatment)"',
    "JSON": rb"\s*\{",
    "a picture": rb"\x89PNG|%PDF|\s*<(\?xml.*<)?svg",
    "binary data": rb".*\x00",
    "a scenario": rb"(.*\n)?format = \d",
}
_ENDINGS = {".html": PAGE, ".htm": PAGE, ".csv": TABLE, ".tsv": TABLE}


def write_file(
    path: str | Path, content: str | bytes | Iterable[str], *, check: Callable[[Path], None] | None = None
) -> Path:
    """Write beside `path` and rename, so that a reader or a crash meets the old file or the new, never a part.

    A file that is already there must be of the same kind, or pass `check` in place of that. It keeps its permissions.
    """
    path = Path(path)
    parts = iter([content] if isinstance(content, bytes | str) else content)
    chunks = (part.encode() if isinstance(part, str) else part for part in parts)
    try:
        first = next(chunks, b"")
        if check is None:
            check_kind(path, _kind_of(first[:_HEAD_BYTES]))
        else:
            check(path)
        _replace(Path(os.path.realpath(path)), itertools.chain([first], chunks))
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.") from error
    return path


def check_kind(path: Path, kind: str) -> None:
    """Refuse to put an output of this `kind` where there is a file of another."""
    head = head_of(path)
    if not head.strip():
        return
    found = _kind_of(head)
    if found == TEXT:
        found = _ENDINGS.get(path.suffix.lower(), TEXT)
    if found != kind:
        raise InputError(
            f"{path} holds {found}, and would be replaced by {kind}. Choose another name, or delete the file first."
        )


def holds_policy(path: Path) -> bool:
    """Whether there is a file that starts like a saved policy."""
    return _kind_of(head_of(path)) == POLICY


def head_of(path: Path) -> bytes:
    """The start of a file, without a byte-order mark. It is empty if there is no such file."""
    if not path.is_file():
        return b""
    try:
        with path.open("rb") as file:
            return file.read(_HEAD_BYTES).removeprefix(b"\xef\xbb\xbf")
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.") from error


def _kind_of(head: bytes) -> str:
    for kind, signature in _SIGNATURES.items():
        if re.match(signature, head, re.DOTALL):
            return kind
    return TEXT


def _replace(path: Path, chunks: Iterable[bytes]) -> None:
    old = path.stat() if path.exists() else None
    if old is not None and not stat.S_ISREG(old.st_mode):
        raise InputError(f"{path} is not a plain file. Name a file to write.")
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        partial.touch(0o666 if old is None else 0o600)
        with partial.open("wb") as file:
            file.writelines(chunks)
        if old is not None:
            with contextlib.suppress(PermissionError, AttributeError):  # Not everyone may, and Windows has no owners.
                os.chown(partial, old.st_uid, old.st_gid)
            partial.chmod(stat.S_IMODE(old.st_mode))
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
