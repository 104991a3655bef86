"""One cell: simulate a study, run each audit on its data, and set the truth beside each answer."""

from __future__ import annotations

import copy
import inspect
import threading
import uuid
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np

from scenarios.code.loading import exits_raised, load_function, load_model, load_object
from scenarios.code.references import is_plain, label_of
from scenarios.declarations import Audit
from scenarios.measures import Row
from scenarios.models.base import TreatedModel
from scenarios.models.own_scm import own_world
from scenarios.scenario import Scenario
from scenarios.simulation import Simulation
from scenarios.study.answers import check_aim, judged, level_of
from scenarios.study.unit_answers import judged_on_units
from scenarios.treatments.definitions import definitions
from scenarios.treatments.treatment import EFFECT, TARGETS, NewUnits
from scm.errors import InputError
from scm.model import SCM

Cell = tuple[int, list[Row]]
Made = TypeVar("Made")

_TRUTH, _DATA, _METHOD, _NEW_UNITS = range(4)
_OPTIONAL_SETTINGS = {"predictor", "analysis", "higher_is", "horizon", "covariates"}
"""A method's own default for one of these stands, unless the scenario sets that parameter."""

_latest: dict[tuple[str, int], Simulation] = {}
_building = threading.Lock()


@dataclass(frozen=True)
class _Method:
    label: str
    function: Callable[..., object]
    arguments: frozenset[str]
    kind: str
    target: str
    trusted: bool


class Plan:
    """A scenario with its code loaded, which can run any cell in any process. A cell depends on its number alone."""

    def __init__(self, scenario: Scenario) -> None:
        self.scenario = scenario
        self._token = uuid.uuid4().hex
        self._model = _own_model(scenario)
        self._methods = [_method(scenario, audit) for audit in scenario.audits]
        self._parts = _own_parts(scenario)
        if self._parts:
            scenario.check_worlds(self._parameters_at)

    @property
    def own_code(self) -> list[object]:
        """The user's model, methods and parts."""
        objects = [value for _, _, value in self.scenario.settings() if not is_plain(value)]
        methods = [method.function for method in self._methods if not method.trusted]
        return [self._model, *methods, *self._parts.values(), *objects]

    def run(self, cell: int, *, elsewhere: bool = False) -> Cell:
        """A row for each audit. Every world gets the same seeds, so differences between worlds are not chance.

        On a machine `elsewhere`, a failed import is that machine's fault and not the method's, so it is raised.
        """
        point, replication = divmod(cell, self.scenario.replications)
        with exits_raised():
            simulation = self._simulation(point)
            data = self._guarded(point, simulation.observe, self._seed(_DATA, replication))
            settings = dict(simulation.settings)
            if any("seed" in method.arguments for method in self._methods):
                settings["seed"] = self._seed(_METHOD, replication)
            new = None
            if simulation.treatment is not None and any(method.kind in TARGETS for method in self._methods):
                new = self._guarded(point, simulation.treatment.draw, self._seed(_NEW_UNITS, replication))
            rows = [_row(method, data, settings, simulation, new, elsewhere) for method in self._methods]
            if replication == 0:
                rows = [_defined(*each, simulation) for each in zip(rows, self._methods, strict=True)]
            return cell, rows

    def _seed(self, stream: int, replication: int = 0) -> int:
        sequence = np.random.SeedSequence(self.scenario.seed, spawn_key=(stream, replication))
        return int(sequence.generate_state(1)[0])

    def _parameters_at(self, point: int) -> dict[str, object]:
        values = self.scenario.parameters_at(point)
        for key, value in values.items():
            if isinstance(value, str):
                values[key] = self._parts.get((key, value), value)
        return values

    def _simulation(self, point: int) -> Simulation:
        """Cells come world by world, so each process keeps only the last few."""
        with _building:
            if (self._token, point) not in _latest:
                while len(_latest) > 2:
                    del _latest[next(iter(_latest))]
                _latest[self._token, point] = self._checked(self._guarded(point, self._build, point))
            return _latest[self._token, point]

    def _build(self, point: int) -> object:
        made = self._world(self._parameters_at(point), self._seed(_TRUTH))
        if not isinstance(made, Simulation) or made.treatment is None:
            return made
        # The world's own figures are simulated here, where a failure cannot be taken for a method's.
        kinds = {method.kind for method in self._methods}
        if "effects" in kinds and not made.treatment.spills_over:
            _ = made.treatment.rmse_floor
        if "policy" in kinds and not made.treatment.spills_over:
            _ = made.treatment.regret_floor
        if any(method.target == EFFECT and method.kind not in TARGETS for method in self._methods):
            return replace(made, truth={**made.truth, EFFECT: made.treatment.mean_effect})
        return made

    def _world(self, values: Mapping[str, object], seed: int) -> object:
        if self.scenario.builtin is None:
            assert self._model is not None
            return own_world(self._model, values, seed)
        model = self.scenario.builtin.of(values)
        asks = any(method.kind in (*TARGETS, "test") or method.target == EFFECT for method in self._methods)
        if asks and isinstance(model, TreatedModel):
            return model.treated_simulation(seed)
        return model.simulation(seed)

    def _checked(self, simulation: object) -> Simulation:
        if not isinstance(simulation, Simulation):
            raise InputError(
                f"The model returned a {type(simulation).__name__}. It must return a scenarios.Simulation or an SCM."
            )
        for method in self._methods:
            check_aim(method.label, method.kind, method.target, simulation)
        return simulation

    def _guarded(self, point: int, function: Callable[[int], Made], argument: int) -> Made:
        try:
            return function(argument)
        except (Exception, SystemExit) as error:
            world = {key: label_of(value) for key, value in self.scenario.point(point).items()}
            where = world or "its parameters"
            raise InputError(f"The model failed at {where}: {type(error).__name__}: {error}") from error


def _own_model(scenario: Scenario) -> Callable[..., object] | SCM | None:
    if scenario.builtin is not None:
        return None
    if not isinstance(scenario.model, str):
        return scenario.model
    model = load_model(scenario.model)
    scenario.check_arguments(model)
    return model


def _own_parts(scenario: Scenario) -> dict[tuple[str, str], object]:
    """Loaded once and here, since a worker may not have the user's files."""
    load = scenario.builtin.load_part if scenario.builtin else lambda key, reference: load_object(reference)
    parts = {}
    for _, key, value in scenario.settings():
        if isinstance(value, str) and scenario.is_code(key, value):
            parts[key, value] = load(key, value)
    return parts


def _method(scenario: Scenario, audit: Audit) -> _Method:
    builtin = scenario.builtin_method(audit)
    function = builtin.function if builtin else audit.method
    if isinstance(function, str):
        function = load_function(function)
    arguments = _arguments(function, scenario)
    return _Method(audit.label, function, arguments, *scenario.aim(audit), trusted=builtin is not None)


def _arguments(function: Callable[..., object], scenario: Scenario) -> frozenset[str]:
    """The names under which a method takes settings."""
    given = {key for _, key, _ in scenario.settings()}
    left_alone: set[str] = set()
    if scenario.builtin is not None:
        left_alone = _OPTIONAL_SETTINGS - given
    elif given & {"treatment", "do"}:
        left_alone = {"covariates"} - given
    names = set()
    for each in list(inspect.signature(function).parameters.values())[1:]:
        has_own_value = each.default is not each.empty and each.default is not None
        if not (has_own_value and each.name in left_alone):
            names.add(each.name)
    return frozenset(names)


def _defined(row: Row, method: _Method, simulation: Simulation) -> Row:
    """The row with what its measures mean, since a stored run is opened without its model."""
    sentences: list[str] = []
    if simulation.treatment is not None:
        sentences += definitions(simulation.treatment, method.kind, method.target)
    sentences += (simulation.meanings or {}).get(method.target, ())
    if method.kind == "test":
        sentences.append(f"A test rejects if it returns True, or a p-value of at most {level_of(simulation):g}.")
    return row._replace(definitions=[*sentences, *simulation.notes] or None)


def _row(
    method: _Method,
    data: object,
    settings: Mapping[str, object],
    simulation: Simulation,
    new: NewUnits | None,
    elsewhere: bool,
) -> Row:
    try:
        # A user's method gets a copy, so that changing its data cannot change another method's answer.
        given = data if method.trusted else copy.deepcopy(data)
        wanted = {name: settings[name] for name in method.arguments & settings.keys()}
        if "covariates" in wanted:
            wanted["covariates"] = copy.copy(wanted["covariates"])
        answer = method.function(given, **wanted)
        if method.kind in TARGETS:
            assert simulation.treatment is not None and new is not None
            return judged_on_units(answer, method.kind, method.target, simulation.treatment, new)
        return judged(answer, method.kind, method.target, simulation)
    except (Exception, SystemExit) as error:
        if elsewhere and _is_failed_import(error):
            raise ImportError(f"{method.label!r} failed with {type(error).__name__}: {error}") from error
        return Row(error=f"{type(error).__name__}: {error}"[:300])


def _is_failed_import(error: BaseException | None) -> bool:
    while error is not None and not isinstance(error, ImportError):
        error = error.__cause__ or error.__context__
    return error is not None
