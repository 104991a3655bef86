"""A user's own method against the truth, beside the built-in ones."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from scenarios.models import MODELS
from scenarios.models.base import Kind
from scenarios.scenario import Audit, Scenario
from scenarios.study.result import Study
from scenarios.study.run import run_scenario


def validate(
    method: Callable[..., Any],
    model: str | Callable[..., Any] | Scenario = "prediction-sets",
    *,
    kind: Kind = "estimate",
    target: str | None = None,
    jobs: int = 1,
    **settings: Any,
) -> Study:
    """Run `method`, a function of observable data, on simulated studies, beside each built-in method with its aim.

    `model` is a model or a whole `Scenario`. `settings` are fields of the scenario: `parameters`, `grid`,
    `replications`, `seed`. See `Audit` for what each `kind` of method returns. One that raises is recorded as failed
    for that replication, and the study goes on.
    """
    own = Audit(method=method, kind=kind, target=target)
    base = dict(model) if isinstance(model, Scenario) else {"model": model}
    scenario = Scenario(**base | {"name": "validation", "story": "", "conclusions": []} | settings | {"audits": [own]})
    builtin = MODELS.get(scenario.model) if isinstance(scenario.model, str) else None
    rivals = [
        Audit(method=name, name=f"built-in {name}" if name == own.label else None)
        for name, (_, *aim) in (builtin.methods if builtin else {}).items()
        if tuple(aim) == scenario.aim(own)
    ]
    return run_scenario(scenario.replace(audits=[own, *rivals]), jobs=jobs)
