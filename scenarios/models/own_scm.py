"""Any SCM as the world of a scenario."""

from __future__ import annotations

import copy
import inspect
import warnings
from collections.abc import Callable, Collection, Mapping
from dataclasses import replace
from functools import partial
from typing import Annotated, Any, ClassVar, Literal

import numpy as np
from pydantic import Field, field_validator

from scenarios.checked import Checked
from scenarios.models.base import Level
from scenarios.simulation import Simulation
from scenarios.treatments.better import Better
from scenarios.treatments.levels import check_words, two_levels, values_of
from scenarios.treatments.populations import POPULATIONS, seeds, size_matters
from scenarios.treatments.treatment import EFFECT, NEW_UNITS, Treatment, known_before
from scm.errors import InputError, did_you_mean
from scm.estimate import Estimate
from scm.model import SCM
from scm.queries.domains import as_action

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


def call_model(function: Callable[..., object], values: Mapping[str, object], seed: int) -> object:
    """What a user's function returns for those of these parameters that it takes."""
    passed = {key: value for key, value in values.items() if _takes(function, key)}
    if "seed" in inspect.signature(function).parameters:
        passed.setdefault("seed", seed)
    return function(**copy.deepcopy(passed))


def _takes(function: Callable[..., object], key: str) -> bool:
    return own_parameters(function) is None or key in inspect.signature(function).parameters


def own_world(model: Callable[..., object] | SCM, values: Mapping[str, object], seed: int) -> object:
    """What a user's model gives at these parameters. An SCM is made into a `Simulation`."""
    asked = {key: value for key, value in values.items() if key in OwnSCM.model_fields}
    if isinstance(model, SCM):
        return OwnSCM.of(as_question(asked)).simulation(model, seed)
    arguments = inspect.signature(model).parameters
    made = call_model(model, values, seed)
    if not isinstance(made, SCM):
        for key in sorted(key for key in values if not _takes(model, key)):
            raise InputError(f"unknown key {key!r}, for a model that returns no SCM. {did_you_mean(key, arguments)}")
        return made
    for key in sorted((asked.keys() & arguments.keys()) - _SHARED):
        raise InputError(f"`{key}` is a parameter of every SCM's study, and your function takes it too. Rename yours.")
    return OwnSCM.of(as_question(asked)).simulation(made, seed)


def as_question(parameters: Mapping[str, object]) -> dict[str, object]:
    """What is asked of an SCM. A `do` and a `baseline` that set one node to two constants are a `treatment`."""
    given = dict(parameters)
    do, baseline = given.get("do"), given.get("baseline")
    if isinstance(do, Mapping) and isinstance(baseline, Mapping) and len(do) == 1 and do.keys() == baseline.keys():
        (name,) = do
        are_levels = np.isscalar(do[name]) and np.isscalar(baseline[name]) and do[name] != baseline[name]
        if are_levels and given.keys().isdisjoint(("treatment", "treated", "control")):
            del given["do"], given["baseline"]
            given |= {"treatment": name, "treated": do[name], "control": baseline[name]}
    _check_question(given)
    return given


def _check_question(given: Collection[str]) -> None:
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

    can_be_swept: ClassVar[bool] = True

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

    @field_validator("covariates", mode="before")
    @classmethod
    def _as_list(cls, given: object) -> object:
        if isinstance(given, str):
            return [given]
        return list(given) if isinstance(given, Collection) and not isinstance(given, set | frozenset) else given

    def check_nodes(self, model: SCM) -> None:
        """Refuse names that the model lacks."""
        for role, name in (("treatment", self.treatment), ("outcome", self.outcome)):
            if name is not None and name not in model.nodes:
                raise InputError(f"`{role}` is {name!r}, which is no node. {did_you_mean(name, model.nodes)}")
        if self.treatment == self.outcome:
            raise InputError(f"`treatment` and `outcome` are both {self.outcome!r}.")
        Better(self.outcome, self.good, self.utility, self.higher_is).check_nodes(model)

    def simulation(self, model: SCM, seed: int) -> Simulation:
        """The world of `model`, with its truth simulated from `seed`."""
        self.check_nodes(model)
        better = self._better(model.run(model.draw(self.n, seed))[self.outcome])
        do, baseline = self._actions(model, seed)
        worlds = [model, model.do(do), model.do(baseline)]
        good = self.good if isinstance(self.good, set | frozenset) else [self.good]
        check_words(worlds, self.outcome, good, self.n, seed)
        crowded = size_matters(worlds, self.n, seed)
        truth_by = partial(self._simulated, model, do, baseline, crowded, seed)
        simulation = truth_by(better)
        meanings = {name: _meaning(name, better.quantity, do, baseline, better.sentence) for name in simulation.truth}
        settings: dict[str, object] = {"outcome": self.outcome}
        treatment = None
        if self.treatment is None:
            outcomes = (world.run(world.draw(self.n, seed))[self.outcome] for world in worlds)
            scale = Better(self.outcome) if better.keeps_scale(outcomes) else better
            simulation = replace(
                simulation, truth={**simulation.truth, EFFECT: truth_by(scale).truth["outcome_change"]}
            )
            meanings[EFFECT] = _meaning(EFFECT, scale.quantity, do, baseline, better.sentence)
        else:
            treatment = Treatment(
                model=model,
                name=self.treatment,
                treated=do[self.treatment],
                control=baseline[self.treatment],
                better=better,
                known=self._known(model, self.treatment),
                seed=seed,
                units=self.n if crowded else self.truth_units,
                crowded=crowded,
            )
            settings = treatment.settings
        if self.alpha is not None:
            settings["alpha"] = self.alpha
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

    def _actions(self, model: SCM, seed: int) -> tuple[dict[str, object], dict[str, object]]:
        """The intervention, and that with which it is compared."""
        if self.treatment is None:
            do, baseline = as_action(self.do), as_action(self.baseline)
            for name in do | baseline:
                check_words([model], name, [do.get(name), baseline.get(name)], self.n, seed)
            return do, baseline
        name = self.treatment
        check_words([model], name, [self.treated, self.control], self.n, seed)
        values = values_of(model, name, self.n, seed)
        all_known = model.nodes[name].states is not None
        treated, control = two_levels(name, values, self.treated, self.control, all_known=all_known)
        return {name: treated}, {name: control}

    def _simulated(self, model: SCM, do: Any, baseline: Any, crowded: bool, seed: int, better: Better) -> Simulation:
        asked = {"outcome": self.outcome, "do": do, "baseline": baseline or None, **better.arguments}
        of_scm = partial(Simulation.of_scm, model, n=self.n, **asked)
        if not crowded:
            return of_scm(seed=seed)
        with warnings.catch_warnings():
            # One population may be small, but the truth and its error come from many.
            warnings.filterwarnings("ignore", "The effective sample size is only")
            return _averaged([of_scm(units=self.n, seed=each) for each in seeds(seed, POPULATIONS)])

    def _known(self, model: SCM, treatment: str) -> tuple[str, ...]:
        known = known_before(model, treatment, self.outcome)
        for name in self.covariates or ():
            if name not in known:
                raise InputError(
                    f"`covariates` names {name!r}, which is no observed node from before treatment. "
                    f"{did_you_mean(name, known)}"
                )
        return known if self.covariates is None else tuple(dict.fromkeys(self.covariates))


def _averaged(populations: list[Simulation]) -> Simulation:
    first = populations[0]
    truth = {name: Estimate.of_mean([float(each.truth[name]) for each in populations]) for name in first.truth}
    return replace(first, truth=truth)


def _meaning(target: str, quantity: str, do: Any, baseline: Any, better: str) -> tuple[str, str]:
    what = {
        "harm": "the share of units that end worse off",
        "benefit": "the share of units that end better off",
        EFFECT: f"the change in the mean of {quantity}",
        "outcome_change": f"the change in the mean of {quantity}",
        "expected_harm": f"the mean loss in {quantity}",
        "expected_benefit": f"the mean gain in {quantity}",
    }[target]
    return f"The target {target} is {what} under {_action(do)}, against {_action(baseline)}.", better


def _action(changes: Any) -> str:
    parts = [
        f"{name} = {value!r}" if np.isscalar(value) else f"a new {name}" for name, value in (changes or {}).items()
    ]
    return " and ".join(parts) or "the model as it stands"
