"""The command that is running: its flags, which messages name in place of arguments, its inputs and its errors."""

from __future__ import annotations

import hashlib
import os
import re
import shlex
import shutil
import sys
import textwrap
from collections.abc import Mapping
from contextvars import ContextVar
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, TextIO

import typer
from typer.core import TyperCommand

if TYPE_CHECKING:
    from scm.report.parts import Origin

_ARGUMENT = re.compile(r"`(\w+)(?:=([^`]*))?`")
_COMMAND = re.compile(r"`(causal-harm [^`\n]+)`")
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_OUTPUTS = ("report", "out", "save", "decisions")


@dataclass(frozen=True)
class Invocation:
    """The `line` as typed, the flag of each argument by its Python name, and the value that each was given."""

    line: str | None = None
    flags: Mapping[str, str] = field(default_factory=dict)
    values: Mapping[str, object] = field(default_factory=dict)
    more_inputs: list[Path] = field(default_factory=list)

    def with_flags(self, text: str) -> str:
        """A message with each argument in backticks shown as its flag.

        >>> Invocation(flags={"scores_are": "--scores-are"}).with_flags('Pass `scores_are="logits"` to `audit`.')
        'Pass --scores-are logits to `audit`.'
        """
        return _ARGUMENT.sub(self._flag, text)

    def for_terminal(self, text: str) -> str:
        """The same for a terminal, where a command needs no backticks either.

        >>> Invocation(flags={"label": "--label"}).for_terminal("Run `causal-harm monitor` with `label`.")
        'Run causal-harm monitor with --label.'
        """
        return _COMMAND.sub(r"\1", self.with_flags(text))

    def _flag(self, found: re.Match[str]) -> str:
        name, value = found.groups()
        if name not in self.flags:
            return found[0]
        flag = self.flags[name]
        if value in (None, "True"):
            return flag
        if value == "False":
            return f"--no-{flag.removeprefix('--')}"
        bare_value = value.strip("'\"")
        return f"{flag} {bare_value}"

    def origin(self) -> Origin:
        """The command, its seed, and the checksum of each file that it was given to read."""
        from scm.report.parts import Origin

        named = [value for name, value in self.values.items() if name not in _OUTPUTS]
        inputs = {}
        for value in [*named, *self.more_inputs]:
            if isinstance(value, str | Path) and os.path.isfile(value):  # noqa: PTH113  Path's raises on long text.
                inputs[str(value)] = _checksum(Path(value))
        seed = self.values.get("seed")
        return Origin(self.line, seed if isinstance(seed, int) else None, inputs)


def _checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


_running: ContextVar[Invocation] = ContextVar("running")


def running() -> Invocation:
    """The command that is running. A command adds to its `more_inputs` the files that no flag of its own names."""
    return _running.get(Invocation())


def show(text: str, *, aside: bool = False) -> None:
    """Print text as text: no markup is read, control characters are shown, and a terminal gets prose wrapped."""
    stream = sys.stderr if aside else sys.stdout
    lines = _CONTROL.sub(lambda found: repr(found[0])[1:-1], text).split("\n")
    if stream.isatty():
        width = min(shutil.get_terminal_size().columns, 110)
        wrapper = textwrap.TextWrapper(width, break_long_words=False, break_on_hyphens=False)
        lines = [line if line.startswith(" ") else wrapper.fill(line) for line in lines]
    encoding = stream.encoding or "utf-8"
    print_to(stream, "\n".join(lines).encode(encoding, "backslashreplace").decode(encoding))


def print_to(stream: TextIO, text: str) -> None:
    """If the reader has gone, as `head` does, the rest is dropped, and the command ends with its own exit code."""
    try:
        print(text, file=stream, flush=True)
    except BrokenPipeError:
        with Path(os.devnull).open("w") as nowhere:
            os.dup2(nowhere.fileno(), stream.fileno())


class Command(TyperCommand):
    """A command that records how it was called, and ends bad input with one message and the exit code 2."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        ctx.meta["line"] = f"{ctx.command_path} {shlex.join(args)}".strip()
        return super().parse_args(ctx, args)

    def invoke(self, ctx: Any) -> object:
        from scm.errors import InputError

        invocation = Invocation(ctx.meta["line"], self._flags(), ctx.params)
        token = _running.set(invocation)
        try:
            return super().invoke(ctx)
        except InputError as error:
            message = str(error)
            if error.argument is not None and error.argument in invocation.flags:
                message = message.replace(error.argument, f"`{error.argument}`", 1)
            show(f"Error: {invocation.for_terminal(message)}", aside=True)
            raise typer.Exit(2) from error
        finally:
            _running.reset(token)

    def _flags(self) -> dict[str, str]:
        """Each flag under its own name in Python's spelling, and under the name of its parameter."""
        flags = {}
        for each in self.params:
            flag = each.opts[0]
            if flag.startswith("--"):
                flags[str(each.name)] = flag
                flags[flag.removeprefix("--").replace("-", "_")] = flag
        return flags
