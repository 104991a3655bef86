"""Writing a whole file or none, and only over a file of its own kind. A table replaces only one that we wrote."""

import contextlib
import hashlib
import itertools
import os
import re
import stat
import uuid
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from scm.errors import InputError

PAGE = "a page"
TABLE = "a table"
POLICY = "a saved policy"
TEXT = "text"

_HEAD_BYTES = 65_536
_LONGEST_NAME = 240
_CHOOSE = "Choose another name, or delete the file first."
_SIGNATURES = {
    PAGE: rb"(?i)\s*<(!doctype html|html)",
    POLICY: rb'\s*\{.*"policy":\s*"(sets|deferral|treatment)"',
    "JSON": rb"\s*\{",
    "a picture": rb"\x89PNG|%PDF|\s*<(\?xml.*<)?svg",
    "binary data": rb".*\x00",
    "a scenario": rb"(.*\n)?format = \d",
}
_ENDINGS = {".html": PAGE, ".htm": PAGE, ".csv": TABLE, ".tsv": TABLE}


Content = str | bytes | Iterable[str]


def write_file(path: str | Path, content: Content) -> Path:
    """Write beside `path` and rename, so that a reader or a crash meets the old file or the new, never a part.

    A file that is already there must be of the same kind. It keeps its permissions.
    """
    path = Path(path)
    with _explained(path):
        chunks = _chunks(content)
        first = next(chunks, b"")
        check_kind(path, _kind_of(first[:_HEAD_BYTES]))
        _replace(path, itertools.chain([first], chunks))
    return path


def write_own(path: str | Path, content: Content, writer: str, *, adopt: Callable[[Path], bool] | None = None) -> Path:
    """Write a table, whose content cannot show who wrote it. So a hidden receipt beside it holds its checksum.

    It replaces only a file that the same `writer` left and that is unchanged since, or one of which nothing would be
    lost. A file without a receipt is also replaced if `adopt` knows it for ours in some other way.
    """
    path = Path(path)
    with _explained(path):
        _replace(path, _chunks(content), check=lambda new: _check_replaceable(path, new, writer, adopt))
        _replace(_receipt_path(path), [_receipt_of(path, writer)])
    return path


def _check_replaceable(path: Path, new: Path, writer: str, adopt: Callable[[Path], bool] | None) -> None:
    if not head_of(path).strip():
        return
    receipt = head_of(_receipt_path(path))
    if _receipt_of(path, writer) in (receipt, _receipt_of(new, writer)):
        return
    if receipt.endswith(f" {writer}\n".encode()):
        raise InputError(f"{path} was changed after `{writer}` wrote it, and those changes would be lost. {_CHOOSE}")
    if not receipt and (_starts_with(new, path) or (adopt is not None and adopt(path))):
        return
    if path.suffix.lower() == ".csv":
        check_kind(path, TABLE)
    raise InputError(
        f"{path} holds another table or text, which would be lost: there is no record that `{writer}` wrote it. "
        f"{_CHOOSE}"
    )


def _receipt_path(path: Path) -> Path:
    path = Path(os.path.realpath(path))
    name = os.fsencode(path.name)
    short = path.name if len(name) <= _LONGEST_NAME else hashlib.sha256(name).hexdigest()
    return path.with_name(f".{short}.causal-harm")


def _receipt_of(path: Path, writer: str) -> bytes:
    with path.open("rb") as file:
        return f"{hashlib.file_digest(file, 'sha256').hexdigest()} {writer}\n".encode()


def _starts_with(new: Path, old: Path) -> bool:
    with new.open("rb") as new_file, old.open("rb") as old_file:
        return all(line == new_file.readline() for line in old_file)


def check_kind(path: Path, kind: str) -> None:
    """Refuse to put an output of this `kind` where there is a file of another."""
    head = head_of(path)
    if not head.strip():
        return
    found = _kind_of(head)
    if found == TEXT:
        found = _ENDINGS.get(path.suffix.lower(), TEXT)
    if found != kind:
        raise InputError(f"{path} holds {found}, and would be replaced by {kind}. {_CHOOSE}")


def holds_policy(path: Path) -> bool:
    """Whether there is a file that starts like a saved policy."""
    return _kind_of(head_of(path)) == POLICY


def head_of(path: Path) -> bytes:
    """The start of a file, without a byte-order mark. It is empty if there is no such file."""
    if not path.is_file():
        return b""
    with _explained(path), path.open("rb") as file:
        return file.read(_HEAD_BYTES).removeprefix(b"\xef\xbb\xbf")


def _kind_of(head: bytes) -> str:
    for kind, signature in _SIGNATURES.items():
        if re.match(signature, head, re.DOTALL):
            return kind
    return TEXT


def _chunks(content: Content) -> Iterator[bytes]:
    parts = [content] if isinstance(content, bytes | str) else content
    return (part.encode() if isinstance(part, str) else part for part in parts)


@contextlib.contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.") from error


def _replace(path: Path, chunks: Iterable[bytes], check: Callable[[Path], None] | None = None) -> None:
    """`check` sees the whole new file, and may refuse to let it take the place of the old."""
    path = Path(os.path.realpath(path))
    old = path.stat() if path.exists() else None
    if old is not None and not stat.S_ISREG(old.st_mode):
        raise InputError(f"{path} is not a plain file. Name a file to write.")
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        partial.touch(0o666 if old is None else 0o600)
        with partial.open("wb") as file:
            file.writelines(chunks)
        if check is not None:
            check(partial)
        if old is not None:
            with contextlib.suppress(PermissionError, AttributeError):  # Not everyone may, and Windows has no owners.
                os.chown(partial, old.st_uid, old.st_gid)
            partial.chmod(stat.S_IMODE(old.st_mode))
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
