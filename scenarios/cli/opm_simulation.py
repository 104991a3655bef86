"""What `opm power` and `opm retrain` share: the flags of `opm case`, and one kind of page."""

import functools
import inspect
from collections.abc import Callable
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from scenarios.cli.opm_case import opm_case_command
from scenarios.cli.output import finish

_LISTS = ("p_x", "untreated", "treated", "historic", "score")
_CASE = (*_LISTS, "threshold", "good_outcome", "treat", "adherence")


def takes_case(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the very flags of `opm case`. It receives them as `case`, the arguments of an `OPMModel`."""

    @functools.wraps(command)
    def with_flags(**arguments: Any) -> None:
        case = {name: arguments.pop(name) for name in _CASE}
        lists = {name: case[name].split(",") for name in _LISTS if case[name] is not None}
        command(case=case | lists, **arguments)

    parameters = [each for each in inspect.signature(opm_case_command).parameters.values() if each.name in _CASE]
    parameters += [each for each in inspect.signature(command).parameters.values() if each.name != "case"]
    with_flags.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    with_flags.__annotations__ = {each.name: each.annotation for each in parameters}
    return with_flags


def finish_simulation(result: Any, title: str, caption: str, *, json: bool, report: Path | None) -> None:
    """End the command. Its page is the answer, the result's plot, its method and its table."""

    def page() -> Any:
        from scm.report import Plot, Report, Section

        table = result.to_frame().rename(columns=lambda name: name.replace("_", " "))
        table = table.map(lambda cell: (", ".join(map(str, cell)) or "-") if isinstance(cell, tuple) else cell)
        sections = [Section("The simulation", [Plot(result.plot, caption), result.method]), Section("Figures", [table])]
        return Report(title, result.answer, sections, warnings=result.warnings)

    finish(SimpleNamespace(summary=result.summary, to_dict=result.to_dict, report=page), json=json, report=report)
