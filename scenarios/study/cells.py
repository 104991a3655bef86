"""One cell: simulate a study, run each audit on its data, and set the truth beside each answer."""

from __future__ import annotations

import copy
import inspect
import math
import threading
import uuid
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from audits.inference.certificates import Certificate
from scenarios.models import MODELS
from scenarios.scenario import Scenario
from scenarios.simulation import Simulation
from scenarios.study.measures import Row
from scenarios.user_code import load_function
from scm.errors import InputError, did_you_mean
from scm.estimate import Estimate

_TRUTH, _DATA, _METHOD = range(3)
_latest: dict[tuple[str, int], Simulation] = {}
_building = threading.Lock()


@dataclass(frozen=True)
class _Method:
    label: str
    function: Callable[..., Any]
    arguments: frozenset[str]
    kind: str
    target: str
    trusted: bool


class Plan:
    """A scenario with its code loaded, which can run any cell in any process. A cell depends on its number alone."""

    def __init__(self, scenario: Scenario) -> None:
        self._token, self.scenario = uuid.uuid4().hex, scenario
        self._builtin = MODELS.get(scenario.model) if isinstance(scenario.model, str) else None
        self._model = None if self._builtin else _loaded(scenario.model)
        if self._model is not None:
            scenario.check_arguments(self._model)
        self._methods = []
        for audit in scenario.audits:
            known = self._builtin.methods.get(audit.method) if self._builtin and isinstance(audit.method, str) else None
            function = known.function if known else _loaded(audit.method)
            arguments = frozenset(list(inspect.signature(function).parameters)[1:])
            self._methods.append(_Method(audit.label, function, arguments, *scenario.aim(audit), known is not None))

    def run(self, cell: int) -> tuple[int, list[Row]]:
        """A row for each audit. Every world gets the same seeds, so differences between worlds are not chance."""
        point, replication = divmod(cell, self.scenario.replications)
        simulation = self._simulation(point)
        data = self._guarded(point, simulation.observe, self._seed(_DATA, replication))
        settings = dict(simulation.settings)
        if any("seed" in method.arguments for method in self._methods):
            settings["seed"] = self._seed(_METHOD, replication)
        return cell, [_row(method, data, settings, simulation) for method in self._methods]

    def _seed(self, stream: int, replication: int = 0) -> int:
        return int(np.random.SeedSequence(self.scenario.seed, spawn_key=(stream, replication)).generate_state(1)[0])

    def _simulation(self, point: int) -> Simulation:
        """Cells come world by world, so each process keeps only the last few."""
        with _building:
            if (self._token, point) not in _latest:
                while len(_latest) > 2:
                    del _latest[next(iter(_latest))]
                _latest[self._token, point] = self._checked(self._guarded(point, self._build, point))
            return _latest[self._token, point]

    def _build(self, point: int) -> Any:
        values = self.scenario.parameters_at(point)
        if self._builtin is not None:
            return self._builtin(**values).simulation(self._seed(_TRUTH))
        assert self._model is not None
        seeded = {"seed": self._seed(_TRUTH)} if "seed" in inspect.signature(self._model).parameters else {}
        return self._model(**seeded | copy.deepcopy(values))

    def _checked(self, simulation: Any) -> Simulation:
        if not isinstance(simulation, Simulation):
            raise InputError(
                f"The model returned a {type(simulation).__name__}. It must return a scenarios.Simulation."
            )
        for method in self._methods:
            known = simulation.worst_harm if method.kind == "threshold" else simulation.truth
            if method.target not in known:
                raise InputError(
                    f"Audit {method.label!r} aims at {method.target!r}, whose truth this world does not give. "
                    + did_you_mean(method.target, known)
                )
            if method.kind == "threshold" and "alpha" not in simulation.settings:
                raise InputError(f"Audit {method.label!r} is a threshold rule, so the model's settings need an alpha.")
        return simulation

    def _guarded(self, point: int, function: Callable[[int], Any], argument: int) -> Any:
        try:
            return function(argument)
        except Exception as error:
            where = self.scenario.point(point) or "its parameters"
            raise InputError(f"The model failed at {where}: {type(error).__name__}: {error}") from error


def _loaded(code: str | Callable[..., Any]) -> Callable[..., Any]:
    return load_function(code) if isinstance(code, str) else code


def _row(method: _Method, data: Any, settings: dict[str, Any], simulation: Simulation) -> Row:
    try:
        # A user's method gets a copy, so that changing its data cannot change another method's answer.
        given = data if method.trusted else copy.deepcopy(data)
        answer = method.function(given, **{name: settings[name] for name in method.arguments & settings.keys()})
        estimate, low, high = _understood(answer, method.kind)
    except Exception as error:
        return Row(error=f"{type(error).__name__}: {error}"[:300])
    if method.kind == "threshold":
        truth = 0.0 if low is None or high is None else simulation.worst_harm[method.target](low, high)
    else:
        truth = simulation.truth[method.target]
    truth_error = truth.standard_error if isinstance(truth, Estimate) else 0.0
    return Row(
        estimate, low, high, float(truth), truth_error, float(settings["alpha"]) if "alpha" in settings else None
    )


def _understood(answer: Any, kind: str) -> tuple[float | None, float | None, float | None]:
    """The estimate and the two ends in what a method returned."""
    if kind == "threshold" and (answer is None or isinstance(answer, Certificate)):
        return (None, answer.low, answer.high) if answer else (None, None, None)
    values = [answer.value, answer.low, answer.high] if isinstance(answer, Estimate) else np.ravel(answer).tolist()
    lengths = {"estimate": (1, 3), "bound": (2,), "threshold": (1, 2)}[kind]
    numbers = all(isinstance(each, int | float) and math.isfinite(each) for each in values)
    if not numbers or len(values) not in lengths or (len(values) > 1 and values[-2] > values[-1]):
        wanted = {"estimate": "a number or (estimate, low, high)", "bound": "(low, high)"}
        raise ValueError(f"returned {answer!r}, not {wanted.get(kind, 'a threshold, (low, high) or None')}")
    values = [float(each) for each in values]
    if kind == "estimate":
        return (values[0], None, None) if len(values) == 1 else (values[0], values[1], values[2])
    return None, values[0], values[-1]
