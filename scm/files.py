"""Writing a whole file, or none."""

import uuid
from collections.abc import Iterable
from pathlib import Path

from scm.errors import InputError


def write_file(path: str | Path, content: str | bytes | Iterable[str]) -> Path:
    """Write beside `path` and rename, so that a reader or a crash meets the old file or the new, never a part."""
    path = Path(path)
    partial = path.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with partial.open("wb") as file:
                for part in [content] if isinstance(content, str | bytes) else content:
                    file.write(part.encode() if isinstance(part, str) else part)
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.") from error
    return path
