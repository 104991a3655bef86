"""The commands, and how a run ends: 0 when the job ran, 2 for bad input, 3 at a closed gate, 130 for Ctrl-C."""

import atexit
import gc
import sys
from collections.abc import Callable, Sequence
from typing import Annotated

import typer

from scenarios.cli.audit_abstention import audit_abstention_command
from scenarios.cli.audit_advice import audit_advice_command
from scenarios.cli.audit_cutoff import audit_cutoff_command
from scenarios.cli.audit_deferral import audit_deferral_command
from scenarios.cli.audit_graph import audit_graph_command
from scenarios.cli.audit_opm import audit_logs_command, audit_opm_command
from scenarios.cli.audit_rollout import audit_rollout_command
from scenarios.cli.audit_sets import audit_sets_command
from scenarios.cli.check_experiment import check_experiment_command
from scenarios.cli.check_expert import check_expert_command
from scenarios.cli.deploying import apply_command, monitor_command
from scenarios.cli.invocation import Command
from scenarios.cli.learning import demo_command, examples_command, lessons_command
from scenarios.cli.opm_case import opm_case_command, opm_power_command, opm_retrain_command
from scenarios.cli.opm_enumerate import opm_enumerate_command
from scenarios.cli.reproduce import reproduce_command
from scenarios.cli.run import run_command, scenarios_command


def _group(text: str) -> typer.Typer:
    return typer.Typer(
        help=text,
        context_settings={"max_content_width": 120},
        no_args_is_help=True,
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
    )


app = _group("Would deploying this model hurt people who would have been fine without it?")
audit = _group("Audit a deployment on your own data.")
check = _group("Check the monotonicity assumptions behind `audit sets`.")
opm = _group("Exact analysis and simulation of outcome prediction models.")
app.add_typer(audit, name="audit")
app.add_typer(check, name="check")
app.add_typer(opm, name="opm")

_COMMANDS: list[tuple[typer.Typer, str, Callable[..., None]]] = [
    (app, "demo", demo_command),
    (app, "run", run_command),
    (app, "scenarios", scenarios_command),
    (app, "lessons", lessons_command),
    (app, "reproduce", reproduce_command),
    (app, "examples", examples_command),
    (app, "apply", apply_command),
    (app, "monitor", monitor_command),
    (audit, "sets", audit_sets_command),
    (audit, "opm", audit_opm_command),
    (audit, "logs", audit_logs_command),
    (audit, "rollout", audit_rollout_command),
    (audit, "cutoff", audit_cutoff_command),
    (audit, "abstention", audit_abstention_command),
    (audit, "deferral", audit_deferral_command),
    (audit, "graph", audit_graph_command),
    (audit, "advice", audit_advice_command),
    (check, "experiment", check_experiment_command),
    (check, "expert", check_expert_command),
    (opm, "case", opm_case_command),
    (opm, "enumerate", opm_enumerate_command),
    (opm, "power", opm_power_command),
    (opm, "retrain", opm_retrain_command),
]
for group, name, function in _COMMANDS:
    group.command(name, cls=Command)(function)


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"causal-harm {version('causal-harm')}")
        raise typer.Exit


@app.callback()
def _top(
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    """Holds the flags that stand before a command."""


def _collect_garbage_less() -> None:
    """Searching the libraries' objects for garbage, on the way in and out, takes a fifth of a short command's time."""
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)


def main(arguments: Sequence[str] | None = None) -> None:
    """Run the command line, on the process's own arguments unless others are given."""
    if arguments is None:
        _collect_garbage_less()
    try:
        app(arguments, prog_name="causal-harm")
    except KeyboardInterrupt:
        sys.exit(130)
