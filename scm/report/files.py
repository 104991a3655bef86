"""Writing a whole file or none, and only over a file of its own kind. A table replaces only one that we wrote."""

import contextlib
import filecmp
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
_LONGEST_NAME = 180
_RECEIPT_ENDING = ".causal-harm-1"
"""Its number is the version of the receipt's format."""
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


def reached(path: str | Path) -> Path:
    """The file that a write would replace. "absent/../a.csv" names no file, yet a write there reaches a.csv."""
    real = Path(os.path.realpath(path))
    return real if not Path(path).exists() and real.exists() else Path(path)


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
    """Write a table, whose content cannot show who wrote it. So a hidden receipt beside it names its checksum.

    It replaces only a file that the same `writer` left and that is unchanged since, or one of which nothing would be
    lost. A file without a receipt is also replaced if `adopt` knows it for ours in some other way.
    """
    path = reached(path)
    receipt = None

    def prepare(new: Path) -> None:
        """The receipt comes first and the older ones go last, so that an interrupted write leaves a table of ours."""
        nonlocal receipt
        if not path.is_file() or not filecmp.cmp(new, path, shallow=False):
            check_own(path, writer, lambda old: _starts_with(new, old) or (adopt is not None and adopt(old)))
        receipt = _receipt(path, writer, new)
        if not receipt.exists():
            receipt.touch()

    with _explained(path):
        _replace(path, _chunks(content), check=prepare)
        for older in _receipts(path).keys() - {receipt}:
            with contextlib.suppress(OSError):  # In a shared folder it may be somebody else's.
                older.unlink()
    return path


def check_own(path: Path, writer: str, adopt: Callable[[Path], bool]) -> None:
    """Refuse a file that is not the unchanged output of `writer`, unless it has no receipt and `adopt` accepts it."""
    path = reached(path)
    if not head_of(path).strip():
        return
    with _explained(path):
        if _receipt(path, writer, path).exists():
            return
        writers = _receipts(path).values()
        if not writers and adopt(path):
            return
    if writer.replace(" ", "-") in writers:
        raise InputError(f"{path} was changed after `{writer}` wrote it, and those changes would be lost. {_CHOOSE}")
    if path.suffix.lower() == ".csv":
        check_kind(path, TABLE)
    raise InputError(
        f"{path} holds another table or text, which would be lost: there is no record that `{writer}` wrote it. "
        f"{_CHOOSE}"
    )


def _receipt(path: Path, writer: str, content: Path) -> Path:
    """An empty file, whose name says it all. Polars would refuse to read a folder that held one with content."""
    with content.open("rb") as file:
        checksum = hashlib.file_digest(file, "sha256").hexdigest()[:32]
    stem = _receipt_stem(path)
    return stem.with_name(f"{stem.name}.{writer.replace(' ', '-')}-{checksum}{_RECEIPT_ENDING}")


def _receipts(path: Path) -> dict[Path, str]:
    """Each receipt for a table of this name, with its writer."""
    stem = _receipt_stem(path)
    pattern = re.compile(rf"{re.escape(stem.name)}\.([a-z-]+)-[0-9a-f]{{32}}{re.escape(_RECEIPT_ENDING)}")
    matches = {each: pattern.fullmatch(each.name) for each in stem.parent.glob(f".*{_RECEIPT_ENDING}")}
    return {each: match[1] for each, match in matches.items() if match}


def _receipt_stem(path: Path) -> Path:
    path = Path(os.path.realpath(path))
    name = os.fsencode(path.name)
    short = path.name if len(name) <= _LONGEST_NAME else hashlib.sha256(name).hexdigest()
    return path.with_name(f".{short}")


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
    path = reached(path)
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
