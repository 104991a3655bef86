"""A user's own method against the truth, beside the built-in ones."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping, Sequence
from pathlib import Path

from scenarios.code.loading import exits_raised, load_model
from scenarios.code.references import distinct
from scenarios.declarations import Audit
from scenarios.fitted.result import FittedWorld
from scenarios.models import MODELS
from scenarios.models.base import Kind
from scenarios.models.own_scm import call_model, own_parameters
from scenarios.scenario import Scenario
from scenarios.study.result import Study
from scenarios.study.run import run_scenario
from scenarios.treatments.treatment import EFFECT, TARGETS
from scm.errors import InputError, did_you_mean
from scm.model import SCM

_OTHER_NAMES = {"level": "alpha", "significance": "alpha", "good_outcome": "good"}
"""What the audits or other libraries call a parameter, and what it is called here."""


def validate(
    method: Callable[..., object] | Sequence[Callable[..., object]] | Mapping[str, Callable[..., object]],
    model: str | SCM | Callable[..., object] | Scenario | FittedWorld = "prediction-sets",
    *,
    kind: Kind = "estimate",
    target: str | None = None,
    jobs: int = 1,
    **settings: object,
) -> Study:
    """Run `method` on simulated studies, beside each built-in method and baseline with its aim.

    Args:
        method: A function of observable data, or several of one kind, in a list or in a dict by name. One that raises
            is recorded as failed for that replication, and the study goes on.
        model: A built-in model's name, an `SCM`, a function that returns an SCM or a `Simulation`, a whole `Scenario`
            or a `FittedWorld`.
        kind: What the method returns: see `Audit`.
        target: The true quantity meant. An estimate in an SCM aims at its mean "effect" by default.
        jobs: How many processes to use, or -1 for one on each core.
        settings: Fields of the scenario (`parameters`, `grid`, `replications`, `seed`), and single parameters. An SCM
            needs `treatment` and `outcome`. It also takes `n`, the levels `treated` and `control`, and one of `good`,
            `utility` and `higher_is`, without which larger is better. A built-in model takes your own `expert`,
            `task`, `predictor` or `treatment_model`. `out` is a folder in which to store the run.

    Returns:
        The study, whose `measure` gives a figure and whose `report` gives the page.

    Example:
        >>> import numpy as np
        >>> from scenarios import Simulation, validate
        >>> def coin(p=0.3):
        ...     return Simulation(observe=lambda seed: np.random.default_rng(seed).random(100) < p, truth={"harm": p})
        >>> def halved(flips):
        ...     return flips.mean() / 2
        >>> round(validate(halved, coin, p=0.4, replications=20).measure("halved", "bias").value, 1)
        -0.2
    """
    out = settings.pop("out", None)
    if not (out is None or isinstance(out, str | Path)):
        raise InputError(f"`out` must be the path of a folder, not {out!r}.")
    own = _audits(method, kind, target)
    scenario = Scenario.of(_fields(model, settings) | {"audits": own})
    if kind == "estimate" and target is None and _is_about_an_scm(scenario):
        own = _audits(method, kind, EFFECT)
    return run_scenario(scenario.replace(audits=[*own, *_rivals(scenario, own)]), out, jobs=jobs)


def _audits(methods: object, kind: Kind, target: str | None) -> list[Audit]:
    def audit(method: object, name: object = None) -> Audit:
        return Audit.of({"method": method, "name": name, "kind": kind, "target": target})

    if isinstance(methods, Mapping) and not callable(methods):
        return [audit(method, name) for name, method in methods.items()]
    if isinstance(methods, list | tuple) and not callable(methods):
        names = distinct(audit(method).label for method in methods)
        return [audit(method, name) for method, name in zip(methods, names, strict=True)]
    return [audit(methods)]


def _fields(model: object, settings: Mapping[str, object]) -> dict[str, object]:
    """Those of the scenario. Settings that are none of them join its parameters."""
    fields: dict[str, object] = dict(model) if isinstance(model, Scenario) else {"model": model}
    fields |= {"name": "validation", "story": "", "lesson": "", "conclusions": []}
    fields |= {key: value for key, value in settings.items() if key in Scenario.model_fields}
    parameters = fields.get("parameters", {})
    if not isinstance(parameters, Mapping):
        raise InputError(f"`parameters` must be a dict, not {parameters!r}.")
    single = {key: value for key, value in settings.items() if key not in Scenario.model_fields}
    if "parameters" in settings:
        for key in sorted(single.keys() & parameters.keys()):
            raise InputError(f"`{key}` is given twice: by itself, and in `parameters`.")
    if isinstance(model, FittedWorld):
        fields["model"] = model.model
        parameters = {**model.parameters, **parameters}
    _check_names(single, fields["model"])
    return fields | {"parameters": {**parameters, **single}}


def _check_names(names: Collection[str], model: object) -> None:
    """A misspelt name may have been meant as a field or as a parameter, so the message offers both."""
    known = None
    if isinstance(model, SCM) or callable(model):
        known = own_parameters(model)
    elif isinstance(model, str) and model in MODELS:
        known = list(MODELS[model].model_fields)
    for name in names:
        if known is None or name in known:
            continue
        if name in ("treatment", "outcome"):
            raise InputError(f"`{name}` is for an SCM. The built-in model {model!r} knows its own, so leave it out.")
        if _OTHER_NAMES.get(name) in known:
            raise InputError(f"unknown key {name!r}. Did you mean {_OTHER_NAMES[name]!r}?")
        raise InputError(f"unknown key {name!r}. {did_you_mean(name, [*known, *Scenario.model_fields])}")


def _is_about_an_scm(scenario: Scenario) -> bool:
    """A function that is given an `outcome` may still return a `Simulation`, so it is asked for its first world."""
    parameters = scenario.parameters_at(0)
    if scenario.builtin is not None or "outcome" not in parameters:
        return False
    model = load_model(scenario.model) if isinstance(scenario.model, str) else scenario.model
    if isinstance(model, SCM):
        return True
    try:
        with exits_raised():
            return isinstance(call_model(model, parameters, scenario.seed), SCM)
    except (Exception, SystemExit):  # The run meets the same failure, and says in which world.
        return False


def _rivals(scenario: Scenario, own: Sequence[Audit]) -> list[Audit]:
    kind, target = scenario.aim(own[0])
    taken = {audit.label for audit in own}
    rivals = []
    for name, method in scenario.methods.items():
        if method.kind == kind and (kind in TARGETS or method.target == target):
            label = f"built-in {name}" if name in taken else None
            rivals.append(Audit(method=name, name=label, target=own[0].target if kind in TARGETS else None))
    return rivals
