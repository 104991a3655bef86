"""What commands print. Standard output holds the answer alone; notes go to standard error."""

from __future__ import annotations

import re
import shutil
import sys
import textwrap
from collections.abc import Iterable
from pathlib import Path
from typing import Any

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def say(text: str, *, aside: bool = False) -> None:
    """Print text as text: no markup is read, control characters are shown, and a terminal gets prose wrapped."""
    stream = sys.stderr if aside else sys.stdout
    lines = _CONTROL.sub(lambda found: repr(found[0])[1:-1], text).split("\n")
    if stream.isatty():
        width = min(shutil.get_terminal_size().columns, 110)
        wrapper = textwrap.TextWrapper(width, break_long_words=False, break_on_hyphens=False)
        lines = [line if line.startswith(" ") else wrapper.fill(line) for line in lines]
    encoding = stream.encoding or "utf-8"
    print("\n".join(lines).encode(encoding, "backslashreplace").decode(encoding), file=stream)


def finish(result: Any, *, json: bool = False, report: Path | None = None, notes: Iterable[str] = ()) -> None:
    """End a command: write the result's page if asked, then print its summary or its JSON."""
    from audits.files import to_json

    if report is not None:
        result.report().save(report)
    for note in notes:
        say(f"Note: {note}", aside=True)
    if json:
        print(to_json(result.to_dict()))
    else:
        say(result.summary())
    if report is not None:
        say(f"Wrote {report}", aside=True)
