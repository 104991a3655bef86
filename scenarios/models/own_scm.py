"""Any SCM as the world of a scenario."""

from __future__ import annotations

import copy
import inspect
from collections.abc import Callable, Collection, Mapping
from dataclasses import replace
from functools import partial
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field

from scenarios.checked import Checked
from scenarios.models.base import Level
from scenarios.simulation import Simulation
from scenarios.treatments.better import Better, is_binary
from scenarios.treatments.populations import POPULATIONS, seeds, size_matters
from scenarios.treatments.treatment import NEW_UNITS, Treatment, known_before
from scm.errors import InputError, did_you_mean, quoted
from scm.estimate import Estimate
from scm.model import SCM

MAX_ROWS = 10_000_000

_SHARED = {"n", "treatment", "outcome"}
"""Parameters that can mean only one thing, so that a function which returns an SCM may take them too."""


def own_parameters(model: Callable[..., object] | SCM) -> list[str] | None:
    """The parameters that a user's model may be given, or None if it takes any."""
    if isinstance(model, SCM):
        return list(OwnSCM.model_fields)
    arguments = inspect.signature(model).parameters
    if any(each.kind is each.VAR_KEYWORD for each in arguments.values()):
        return None
    return list(dict.fromkeys([*arguments, *OwnSCM.model_fields]))


def takes(function: Callable[..., object], key: str) -> bool:
    """Whether a user's function is given this parameter."""
    return own_parameters(function) is None or key in inspect.signature(function).parameters


def own_world(model: Callable[..., object] | SCM, values: Mapping[str, object], seed: int) -> object:
    """What a user's model gives at these parameters. An SCM is made into a `Simulation`."""
    asked = {key: value for key, value in values.items() if key in OwnSCM.model_fields}
    if isinstance(model, SCM):
        return OwnSCM.of(asked).simulation(model, seed)
    arguments = inspect.signature(model).parameters
    passed = {key: value for key, value in values.items() if takes(model, key)}
    if "seed" in arguments:
        passed.setdefault("seed", seed)
    made = model(**copy.deepcopy(passed))
    if not isinstance(made, SCM):
        for key in sorted(values.keys() - passed.keys()):
            raise InputError(f"unknown key {key!r}, for a model that returns no SCM. {did_you_mean(key, arguments)}")
        return made
    for key in sorted((asked.keys() & arguments.keys()) - _SHARED):
        raise InputError(f"`{key}` is a parameter of every SCM's study, and your function takes it too. Rename yours.")
    check_question(asked)
    return OwnSCM.of(asked).simulation(made, seed)


def check_question(given: Collection[str]) -> None:
    """Refuse parameters that do not say what is asked of an SCM."""
    missing = []
    if "treatment" not in given and "do" not in given:
        missing.append("`treatment`")
    if "outcome" not in given:
        missing.append("`outcome`")
    if missing:
        raise InputError(
            f"An SCM needs {' and '.join(missing)}: name the node, as in treatment='T', outcome='Y'. In a scenario "
            "they are parameters."
        )
    for one in ("treatment", "treated", "control", "covariates", "truth_units"):
        for other in ("do", "baseline"):
            if one in given and other in given:
                raise InputError(f"`{one}` and `{other}` do not go together. Give a `treatment`, or else `do`.")


class OwnSCM(Checked):
    """The parameters of a scenario whose model is an SCM, or a function that returns one.

    A study is `n` observed rows of the model as it stands. The truth is about the `treatment` at the level `treated`
    against `control`, or else about `do` against `baseline`.
    """

    outcome: str
    treatment: str | None = None
    treated: Any = None
    control: Any = None
    do: Any = None
    baseline: Any = None
    good: Any = None
    utility: Any = None
    higher_is: Literal["better", "worse"] | None = None
    covariates: list[str] | None = None
    n: Annotated[int, Field(ge=2, le=MAX_ROWS)] = 1000
    truth_units: Annotated[int, Field(ge=100, le=MAX_ROWS)] = NEW_UNITS
    alpha: Level | None = None

    def check_nodes(self, model: SCM) -> None:
        """Refuse names that the model lacks."""
        for role, name in (("treatment", self.treatment), ("outcome", self.outcome)):
            if name is not None and name not in model.nodes:
                raise InputError(f"`{role}` is {name!r}, which is no node. {did_you_mean(name, model.nodes)}")
        if self.treatment == self.outcome:
            raise InputError(f"`treatment` and `outcome` are both {self.outcome!r}.")

    def simulation(self, model: SCM, seed: int) -> Simulation:
        """The world of `model`, with its truth simulated from `seed`."""
        self.check_nodes(model)
        study = model.run(model.draw(self.n, seed))
        better = self._better(study[self.outcome])
        do, baseline = self.do, self.baseline
        if self.treatment is not None:
            treated, control = self._levels(model.nodes[self.treatment].states, study[self.treatment])
            do, baseline = {self.treatment: treated}, {self.treatment: control}
        ordered = self.good is None and self.utility is None
        asked = {
            "do": do,
            "baseline": baseline,
            "good": self.good,
            "utility": better.node() if ordered else self.utility,
        }
        of_scm = partial(Simulation.of_scm, model, outcome=self.outcome, n=self.n, **asked)

        crowded = size_matters([model, model.do(do), model.do(baseline or {})], self.n, seed)
        if crowded:
            simulation = _averaged([of_scm(units=self.n, seed=each) for each in seeds(seed, POPULATIONS)])
        else:
            simulation = of_scm(seed=seed)
        settings: dict[str, object] = {"outcome": self.outcome}
        treatment = None
        if self.treatment is not None:
            treatment = Treatment(
                model=model,
                name=self.treatment,
                treated=treated,
                control=control,
                better=better,
                known=self._known(model, self.treatment),
                seed=seed,
                units=self.n if crowded else self.truth_units,
                crowded=crowded,
            )
            settings = treatment.settings
        if self.alpha is not None:
            settings["alpha"] = self.alpha
        meanings = {name: _meaning(name, do, baseline, better) for name in simulation.truth}
        crowd = (
            f"A mechanism reads other units, so all truth is that of populations of {self.n:,}, the size of a study."
        )
        notes = (crowd,) if crowded else ()
        return replace(simulation, settings=settings, treatment=treatment, meanings=meanings, notes=notes)

    def _better(self, outcomes: np.ndarray) -> Better:
        if self.good is None and self.utility is None and (outcomes.dtype.kind not in "biuf" or outcomes.ndim > 1):
            raise InputError(
                f"The outcome {self.outcome!r} is not a number. Say what is better, with `good` or `utility`."
            )
        return Better(self.outcome, self.good, self.utility, self.higher_is)

    def _levels(self, states: tuple[object, ...] | None, seen: np.ndarray) -> tuple[object, object]:
        """The two levels. One that is not given is the other of two, or else 1 against 0 if those are all."""
        values = seen if states is None else np.array(states)
        pair = [0, 1] if is_binary(values) else list(states or ())
        treated, control = self.treated, self.control
        if treated is None and control is None and is_binary(values):
            treated = 1
        if len(pair) == 2 and control is None and treated in pair:
            control = pair[1 - pair.index(treated)]
        if len(pair) == 2 and treated is None and control in pair:
            treated = pair[1 - pair.index(control)]
        if treated is None or control is None:
            raise InputError(
                f"The treatment {self.treatment!r} takes the values {quoted(np.unique(values).tolist(), 4)}. Name the "
                "two levels to compare, as `treated` and `control`."
            )
        if treated == control:
            raise InputError(f"`treated` and `control` are both {treated!r}.")
        return _spelt_as(values, treated), _spelt_as(values, control)

    def _known(self, model: SCM, treatment: str) -> tuple[str, ...]:
        known = known_before(model, treatment, self.outcome)
        for name in self.covariates or ():
            if name not in known:
                raise InputError(
                    f"`covariates` names {name!r}, which is no observed node from before treatment. "
                    f"{did_you_mean(name, known)}"
                )
        return known if self.covariates is None else tuple(dict.fromkeys(self.covariates))


def _spelt_as(values: np.ndarray, level: Any) -> object:
    """0 or 1 in the type of the node's values, since a mechanism that says ~treated would read 1 as -2."""
    if values.dtype.kind in "biuf" and np.ndim(level) == 0 and level in (0, 1):
        return values.dtype.type(level).item()
    return level


def _averaged(populations: list[Simulation]) -> Simulation:
    first = populations[0]
    truth = {name: Estimate.of_mean([float(each.truth[name]) for each in populations]) for name in first.truth}
    return replace(first, truth=truth)


def _meaning(target: str, do: Any, baseline: Any, better: Better) -> tuple[str, str]:
    what = {
        "harm": "the share of units that end worse off",
        "benefit": "the share of units that end better off",
        "outcome_change": f"the change in the mean of {better.quantity}",
        "expected_harm": f"the mean loss in {better.quantity}",
        "expected_benefit": f"the mean gain in {better.quantity}",
    }[target]
    return f"The target {target} is {what} under {_action(do)}, against {_action(baseline)}.", better.sentence


def _action(changes: Any) -> str:
    parts = [
        f"{name} = {value!r}" if np.isscalar(value) else f"a new {name}" for name, value in (changes or {}).items()
    ]
    return " and ".join(parts) or "the model as it stands"
