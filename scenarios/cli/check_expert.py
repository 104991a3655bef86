"""`causal-harm check expert`."""

from typing import Annotated, Any

import typer

from scenarios.cli.options import Json, ReportFile, Seed
from scenarios.cli.output import finish


def _flag(metavar: str, text: str) -> Any:
    return typer.Option(metavar=metavar, help=text)


def check_expert_command(
    name: Annotated[
        str, typer.Argument(help="shared, fresh, misled or free; or your own, as file.py:function or module:function.")
    ],
    classes: Annotated[int, _flag("N", "How many classes the task has.")] = 10,
    accuracy: Annotated[float, _flag("P", "The classifier's accuracy.")] = 0.85,
    human_accuracy: Annotated[float, _flag("P", "People's accuracy unaided.")] = 0.75,
    difficulty: Annotated[float, _flag("X", "How much instances differ, from 0 to 2.")] = 0.4,
    overlap: Annotated[float, _flag("R", "The correlation of what misleads the classifier and people.")] = 0.3,
    competence_spread: Annotated[float | None, _flag("X", "How much people differ, in log-odds.")] = None,
    strength: Annotated[float | None, _flag("X", "misled: the log-odds that a wrong label gains.")] = None,
    trust: Annotated[float | None, _flag("X", "free: the log-odds that the set's labels gain.")] = None,
    noise: Annotated[
        str | None, _flag("NAME", "Your function's u: gumbel (the default; a draw a class) or uniform (one draw).")
    ] = None,
    instances: Annotated[int, _flag("N", "How many instances to simulate.")] = 400,
    people: Annotated[int, _flag("N", "How many people see each instance with every set.")] = 200,
    significance: Annotated[float, _flag("P", "The most chance of a false alarm on Assumption 2.")] = 0.01,
    json: Json = False,
    report: ReportFile = None,
    seed: Seed = 0,
) -> None:
    """Check both monotonicity assumptions on a simulated expert.

    Your own function takes arrays with a row a unit, named by its arguments: any of prediction_set, appeal, label,
    scores and competence, and the noise u. It returns each unit's answer as a column number.
    """
    from audits.files import check_outputs
    from scenarios.cli.check_page import ExpertCheck
    from scm.errors import check_count
    from scm.prediction_sets import SimulatedTask, check_assumptions, prediction_set_model

    check_count("--instances", instances)
    check_outputs([report], [name.rpartition(":")[0] or None])
    task = SimulatedTask(
        classes=classes, accuracy=accuracy, human_accuracy=human_accuracy, difficulty=difficulty, overlap=overlap
    )
    options = {"competence_spread": competence_spread, "strength": strength, "trust": trust, "noise": noise}
    expert = _expert(name, classes, {key: value for key, value in options.items() if value is not None})
    model = prediction_set_model(task, expert)
    check = check_assumptions(model, n=instances, people=people, significance=significance, seed=seed)
    finish(ExpertCheck(**vars(check), expert=name, task=task), json=json, report=report)


def _expert(name: str, classes: int, options: dict[str, Any]) -> Any:
    import inspect

    from scenarios.user_code import load_function
    from scm import Gumbel, Node, Uniform
    from scm.errors import InputError, check_choice
    from scm.prediction_sets.experts import EXPERTS

    own = ":" in name or name.endswith(".py")
    if not own:
        check_choice("expert", name, EXPERTS)
    for option in options:
        if option not in (["noise"] if own else inspect.signature(EXPERTS[name]).parameters):
            raise InputError(f"--{option.replace('_', '-')} does not apply to the expert {name!r}. Leave it out.")
    if not own:
        return EXPERTS[name](**options)
    noises, noise = {"gumbel": Gumbel(shape=(classes,)), "uniform": Uniform()}, options.get("noise", "gumbel")
    check_choice("--noise", noise, noises)
    function = load_function(name, ".")
    return Node(function, noises[noise] if "u" in inspect.signature(function).parameters else None)
