"""How a command ends: its policy, its page, its notes, its summary or JSON, and its gate."""

from __future__ import annotations

import sys
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

import typer

from scenarios.cli.invocation import print_to, running, show

if TYPE_CHECKING:
    from audits.deployment.certified import Audit
    from scm.report import Report

_SENTENCES = ("warnings", "notes", "assumptions", "reason", "checks", "unsafe_because", "not_saved_because")
"""The JSON keys that hold messages, in which arguments are named as flags."""


class Answer(Protocol):
    """What a command needs of its result."""

    def to_dict(self) -> Mapping[str, object]: ...

    def report(self) -> Report: ...


def say(text: str, *, aside: bool = False) -> None:
    """Print text on standard output, or `aside` on standard error, naming flags in place of arguments."""
    show(running().for_terminal(text), aside=aside)


@dataclass(frozen=True)
class Saving:
    """What --save did at `path`: the `refusal` says why it wrote nothing, and `failed` that this is an error."""

    path: Path
    refusal: str | None = None
    older_policy: Path | None = None
    failed: bool = False

    def to_dict(self) -> dict[str, object]:
        """The keys that --save adds to the JSON."""
        saved = self.refusal is None
        return {
            "saved": saved,
            "saved_to": self.path if saved else None,
            "not_saved_because": self.refusal,
            "older_policy": self.older_policy,
        }

    def __str__(self) -> str:
        if self.refusal is None:
            return f"Wrote {self.path}"
        return f"{'Error' if self.failed else 'Warning'}: Nothing was saved. {self.refusal}"


def save_certified(
    audit: Audit, path: Path | None, *, confidence_column: str | None = None, classifier_answer: str | None = None
) -> Saving | None:
    """Write the certified policy to `path`, and print nothing yet. That there is none is an answer, not an error."""
    if path is None:
        return None
    from audits.deployment.certified import NothingCertified, save_policy
    from scm.errors import InputError
    from scm.report.files import holds_policy

    try:
        save_policy(audit, path, confidence_column=confidence_column, classifier_answer=classifier_answer)
    except NothingCertified as reason:
        return Saving(path, str(reason), reason.older_policy)
    except InputError as error:
        if holds_policy(path):
            return Saving(path, f"{error} The older policy in {path} was left in place.", path, failed=True)
        return Saving(path, str(error), failed=True)
    return Saving(path)


def finish(
    result: Answer,
    *,
    json: bool = False,
    report: Path | None = None,
    notes: Iterable[str] = (),
    saving: Saving | None = None,
    wrote: Path | None = None,
    gate: bool = False,
) -> None:
    """End a command: write the result's page if asked, print its summary or its JSON, and apply the `gate`.

    Every file is written before anything is printed, so that a closed pipe loses none. `wrote` is a further one.
    """
    from scm.errors import InputError

    page_error = None
    try:
        if report is not None:
            _write_page(result.report(), report)
    except InputError as error:
        if saving is None:
            raise
        page_error = error  # A policy may be in place by now, which the answer has to say.
    try:
        for note in notes:
            say(f"Note: {note}", aside=True)
        if json:
            _print_json({**result.to_dict(), **(saving.to_dict() if saving else {})})
        else:
            show(result.report().text(running().for_terminal))
    finally:
        if saving is not None:
            say(str(saving), aside=True)
    if page_error is not None:
        raise page_error
    for path in filter(None, (report, wrote)):
        say(f"Wrote {path}", aside=True)
    if saving is not None and saving.failed:
        raise typer.Exit(2)
    if gate:
        _apply_gate(result, saving)


def _apply_gate(result: Answer, saving: Saving | None) -> None:
    """A pipeline goes on to deploy the file that it named, so that must hold this audit's policy."""
    from scm.result import Gated

    assert isinstance(result, Gated)
    reasons = result.unsafe_because
    if not reasons and saving is not None and saving.refusal is not None:
        reasons = ["No policy was saved."]
    if reasons:
        say(f"The gate is closed. {' '.join(reasons)}", aside=True)
        raise typer.Exit(3)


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
    print_to(sys.stdout, to_json({**record, **reworded}))


def _with_flags(value: object) -> object:
    if isinstance(value, str):
        return running().with_flags(value)
    if isinstance(value, list | tuple):
        return [_with_flags(each) for each in value]
    if isinstance(value, Mapping):
        return {key: _with_flags(each) for key, each in value.items()}
    return value
