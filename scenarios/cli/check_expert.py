"""`causal-harm check expert`."""

from typing import TYPE_CHECKING, Annotated

import typer

from scenarios.cli.options import Gate, Json, ReportFile, Seed
from scenarios.cli.output import finish

if TYPE_CHECKING:
    from scm import Node
    from scm.prediction_sets import Expert


def check_expert_command(
    name: Annotated[
        str, typer.Argument(help="shared, fresh, misled or free; or your own, as file.py:function or module:function.")
    ],
    classes: Annotated[int, typer.Option(metavar="N", help="How many classes the task has.")] = 10,
    accuracy: Annotated[float, typer.Option(metavar="P", help="The classifier's accuracy.")] = 0.85,
    human_accuracy: Annotated[float, typer.Option(metavar="P", help="People's accuracy unaided.")] = 0.75,
    difficulty: Annotated[float, typer.Option(metavar="X", help="How much cases differ, from 0 to 2.")] = 0.4,
    overlap: Annotated[
        float, typer.Option(metavar="R", help="The correlation of what misleads the classifier and people.")
    ] = 0.3,
    competence_spread: Annotated[
        float | None, typer.Option(metavar="X", help="How much people differ, in log-odds.")
    ] = None,
    strength: Annotated[
        float | None, typer.Option(metavar="X", help="For misled, the log-odds that a wrong label gains.")
    ] = None,
    trust: Annotated[
        float | None, typer.Option(metavar="X", help="For free, the log-odds that the set's labels gain.")
    ] = None,
    noise: Annotated[
        str | None,
        typer.Option(
            metavar="NAME", help="Your function's u: gumbel (the default; one draw per class) or uniform (one draw)."
        ),
    ] = None,
    instances: Annotated[int, typer.Option(metavar="N", help="How many cases to simulate.")] = 400,
    people: Annotated[int, typer.Option(metavar="N", help="How many people see each case with every set.")] = 200,
    significance: Annotated[
        float, typer.Option(metavar="P", help="The highest chance of a false alarm on interventional monotonicity.")
    ] = 0.01,
    gate: Gate = False,
    json: Json = False,
    report: ReportFile = None,
    seed: Seed = 0,
) -> None:
    """Check both monotonicity assumptions on a simulated expert.

    Your own function takes arrays with one row per unit, named by its arguments: any of prediction_set, appeal, label,
    scores and competence, and the noise u. It returns each unit's answer as a column number.
    """
    from audits.files import check_outputs
    from scm.errors import check_count
    from scm.prediction_sets import SimulatedTask, check_assumptions, prediction_set_model
    from scm.prediction_sets.assumptions import ExpertCheck

    check_count("instances", instances)
    check_outputs([report], [name.rpartition(":")[0] or None])
    task = SimulatedTask(
        classes=classes, accuracy=accuracy, human_accuracy=human_accuracy, difficulty=difficulty, overlap=overlap
    )
    options = {"competence_spread": competence_spread, "strength": strength, "trust": trust}
    expert = _expert(name, classes, noise, {key: value for key, value in options.items() if value is not None})
    model = prediction_set_model(task, expert)
    check = check_assumptions(model, n=instances, people=people, significance=significance, seed=seed)
    named = ExpertCheck(
        check.counterfactual, check.interventional, check.p_value, check.outside_set, check.people, name, task
    )
    finish(named, json=json, report=report, gate=gate)


def _expert(name: str, classes: int, noise: str | None, options: dict[str, float]) -> "Expert | Node":
    import inspect

    from scenarios.code.loading import load_function
    from scm import Gumbel, Node, Uniform
    from scm.errors import InputError, check_choice
    from scm.prediction_sets.experts import EXPERTS

    own = ":" in name or name.endswith(".py")
    known = ["noise"]
    if not own:
        check_choice("expert", name, EXPERTS)
        known = list(inspect.signature(EXPERTS[name]).parameters)
    for option in [*options, *(["noise"] if noise else [])]:
        if option not in known:
            raise InputError(f"`{option}` does not apply to the expert {name!r}. Leave it out.")
    if not own:
        return EXPERTS[name](**options)
    noises = {"gumbel": Gumbel(shape=(classes,)), "uniform": Uniform()}
    noise = noise or "gumbel"
    check_choice("noise", noise, noises)
    function = load_function(name, ".")
    return Node(function, noises[noise] if "u" in inspect.signature(function).parameters else None)
