"""A user's own method against the truth, beside the built-in ones."""

from __future__ import annotations

from collections.abc import Callable, Mapping

from scenarios.declarations import Audit
from scenarios.fitted.result import FittedWorld
from scenarios.models.base import Kind
from scenarios.scenario import Scenario
from scenarios.study.result import Study
from scenarios.study.run import run_scenario
from scm.errors import InputError


def validate(
    method: Callable[..., object],
    model: str | Callable[..., object] | Scenario | FittedWorld = "prediction-sets",
    *,
    kind: Kind = "estimate",
    target: str | None = None,
    jobs: int = 1,
    **settings: object,
) -> Study:
    """Run `method`, a function of observable data, on simulated studies, beside each built-in method with its aim.

    `model` is a model, a whole `Scenario` or a `FittedWorld`. `settings` are fields of the scenario: `parameters`,
    `grid`, `replications`, `seed`. Among the parameters and along the grid may stand your own `expert`, `task`,
    `predictor` or `treatment_model`. See `Audit` for what each `kind` of method returns. One that raises is recorded
    as failed for that replication, and the study goes on.
    """
    own = Audit(method=method, kind=kind, target=target)
    fields: dict[str, object] = {"model": model}
    if isinstance(model, Scenario):
        fields = dict(model)
    fields |= {"name": "validation", "story": "", "conclusions": []} | settings
    if isinstance(model, FittedWorld):
        changes = settings.get("parameters", {})
        if not isinstance(changes, Mapping):
            raise InputError(f"`parameters` must be a dict, not {changes!r}.")
        fields |= {"model": model.model, "parameters": {**model.parameters, **changes}}
    scenario = Scenario.of(fields | {"audits": [own]})
    return run_scenario(scenario.replace(audits=[own, *_rivals(scenario, own)]), jobs=jobs)


def _rivals(scenario: Scenario, own: Audit) -> list[Audit]:
    if scenario.builtin is None:
        return []
    rivals = []
    for name, method in scenario.builtin.methods.items():
        if (method.kind, method.target) == scenario.aim(own):
            rivals.append(Audit(method=name, name=f"built-in {name}" if name == own.label else None))
    return rivals
