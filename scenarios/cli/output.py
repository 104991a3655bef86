"""How a command ends: its page, its notes, and its summary or JSON."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

from scenarios.cli.invocation import running, show

if TYPE_CHECKING:
    from scm.report import Report

_SENTENCES = ("warnings", "notes", "assumptions", "reason", "checks")
"""The JSON keys that hold messages, in which arguments are named as flags."""


class Answer(Protocol):
    """What a command needs of its result."""

    def summary(self) -> str: ...

    def to_dict(self) -> Mapping[str, object]: ...

    def report(self) -> Report: ...


def say(text: str, *, aside: bool = False) -> None:
    """Print text on standard output, or `aside` on standard error, naming flags in place of arguments."""
    show(running().with_flags(text), aside=aside)


def finish(result: Answer, *, json: bool = False, report: Path | None = None, notes: Iterable[str] = ()) -> None:
    """End a command: write the result's page if asked, then print its summary or its JSON."""
    if report is not None:
        _write_page(result.report(), report)
    for note in notes:
        say(f"Note: {note}", aside=True)
    if json:
        _print_json(result.to_dict())
    else:
        say(result.summary())
    if report is not None:
        say(f"Wrote {report}", aside=True)


def _write_page(page: Report, path: Path) -> None:
    from scm.report.files import write_file

    invocation = running()
    origin = invocation.origin()
    if origin.seed is None:
        origin = replace(origin, seed=page.origin.seed)
    write_file(path, replace(page, origin=origin).html(invocation.with_flags))


def _print_json(record: Mapping[str, object]) -> None:
    from audits.files import to_json

    reworded = {key: _with_flags(value) for key, value in record.items() if key in _SENTENCES}
    print(to_json({**record, **reworded}))


def _with_flags(value: object) -> object:
    if isinstance(value, str):
        return running().with_flags(value)
    if isinstance(value, list | tuple):
        return [_with_flags(each) for each in value]
    if isinstance(value, Mapping):
        return {key: _with_flags(each) for key, each in value.items()}
    return value
