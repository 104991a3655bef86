"""A scenario: a model, its parameters, the audits to run on its data, and what they should show."""

from __future__ import annotations

import inspect
import math
from collections.abc import Callable, Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import Field, JsonValue, field_validator, model_validator

from scenarios.checked import Checked
from scenarios.models import MODELS
from scenarios.models.base import Kind
from scenarios.study.measures import COLUMNS, MEASURES
from scenarios.user_code import REFERENCE
from scm.errors import InputError, check_count, did_you_mean

MAX_CELLS = 10_000_000
MAX_POINTS = 100_000


class Audit(Checked):
    """A built-in method by name, or your own: a function of the data, or "file.py:function".

    An "estimate" returns a number, an `Estimate` or (estimate, low, high). A "bound" returns (low, high). A "threshold"
    rule returns a threshold, (low, high), a `Certificate`, or None to decline. `target` is the true quantity meant.
    """

    method: str | Callable[..., Any]
    name: str | None = None
    kind: Kind | None = None
    target: str | None = None

    @property
    def label(self) -> str:
        """Its name in the results."""
        if isinstance(self.method, str):
            return self.name or self.method.rpartition(":")[2]
        return self.name or getattr(self.method, "__name__", "method")


class Conclusion(Checked):
    """A `claim`, true if the `measure` of the `audit` is in range at every grid point that `where` selects.

    It may miss the range by `within_errors` times its simulation error.
    """

    claim: str
    audit: str
    measure: str
    where: dict[str, JsonValue] = Field(default_factory=dict)
    at_least: float | None = None
    at_most: float | None = None
    within_errors: Annotated[float, Field(ge=0)] = 0.0

    @model_validator(mode="after")
    def _can_fail(self) -> Self:
        if self.at_least is None and self.at_most is None:
            raise InputError("a conclusion needs at_least or at_most.")
        return self


class Scenario(Checked):
    """Each of `replications` studies, at each point of `grid` in each of `variants`, is one cell.

    `model` is "prediction-sets", "opm", "deferral", or a function that returns a `Simulation`. A variant is a named
    set of parameters that change together.
    """

    format: Literal[1] = 1
    name: Annotated[str, Field(min_length=1, max_length=100)] = "scenario"
    story: str = ""
    model: str | Callable[..., Any]
    replications: Annotated[int, Field(ge=1)] = 200
    seed: Annotated[int, Field(ge=0, lt=2**63)] = 0
    parameters: dict[str, JsonValue] = Field(default_factory=dict)
    variants: dict[str, dict[str, JsonValue]] = Field(default_factory=dict)
    grid: dict[str, list[JsonValue]] = Field(default_factory=dict)
    audits: list[Audit]
    conclusions: list[Conclusion] = Field(default_factory=list)

    @field_validator("audits", "conclusions", mode="before")
    @classmethod
    def _each_in_its_place(cls, given: Any, field: Any) -> Any:
        kind = Audit if field.field_name == "audits" else Conclusion

        def build(number: int, each: Any) -> Any:
            each = {"method": each} if kind is Audit and (isinstance(each, str) or callable(each)) else each
            return each if isinstance(each, kind) else kind.at(f"{field.field_name}[{number}]", each)

        return (
            [build(number, each) for number, each in enumerate(given, 1)] if isinstance(given, list | tuple) else given
        )

    @field_validator("grid", mode="before")
    @classmethod
    def _any_sequence(cls, given: Any) -> Any:
        if not isinstance(given, Mapping):
            return given
        for key, values in given.items():
            if isinstance(values, str | Mapping) or not hasattr(values, "__len__") or not len(values):
                raise InputError(f"grid.{key} is {values!r}, but should be a list of the values to sweep.")
        return {key: values.tolist() if hasattr(values, "tolist") else list(values) for key, values in given.items()}

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        check_count("The number of grid points", self.n_points, high=MAX_POINTS)
        check_count("Grid points times replications", self.n_points * self.replications, high=MAX_CELLS)
        if isinstance(self.model, str) and self.model not in MODELS and not REFERENCE.fullmatch(self.model):
            raise InputError(f"model cannot be {self.model!r}. {did_you_mean(self.model, MODELS)} Or file.py:function.")
        for key, values in self.grid.items():
            if key in COLUMNS:
                raise InputError(f"grid.{key}: the results have a column of that name. Rename the parameter.")
            if any(key in variant for variant in self.variants.values()):
                raise InputError(f"grid.{key} is also set by a variant. Keep one of the two.")
            if len(set(map(repr, values))) < len(values):
                raise InputError(f"grid.{key} lists a value twice.")
        self._check_audits()
        self._check_conclusions()
        if callable(self.model):
            self.check_arguments(self.model)
        elif self.model in MODELS:
            self._check_parameters()
        return self

    @property
    def n_points(self) -> int:
        """How many worlds the scenario simulates."""
        return math.prod(map(len, self._axes.values()))

    @property
    def _axes(self) -> dict[str, list[Any]]:
        return ({"variant": list(self.variants)} if self.variants else {}) | self.grid

    def point(self, index: int) -> dict[str, Any]:
        """The variant and grid values of one world. The last key of the grid changes fastest."""
        values = {}
        for key, axis in reversed(self._axes.items()):
            index, place = divmod(index, len(axis))
            values[key] = axis[place]
        return dict(reversed(values.items()))

    def parameters_at(self, index: int) -> dict[str, Any]:
        """All that the model is given in one world."""
        point = self.point(index)
        return self.parameters | self.variants.get(point.pop("variant", ""), {}) | point

    def aim(self, audit: Audit) -> tuple[Kind, str]:
        """An audit's kind and target, where it leaves them to its method or to the defaults."""
        model = MODELS.get(self.model) if isinstance(self.model, str) else None
        if model and isinstance(audit.method, str) and audit.method in model.methods:
            _, kind, target = model.methods[audit.method]
            return kind, audit.target or target
        return audit.kind or "estimate", audit.target or (model.targets[0] if model else "harm")

    def replace(self, **changes: Any) -> Scenario:
        """A checked copy with these fields changed."""
        return Scenario(**(dict(self) | changes))

    def check_arguments(self, function: Callable[..., Any]) -> None:
        """Refuse parameters that a model of the user's own does not take."""
        known = inspect.signature(function).parameters
        if not any(each.kind is each.VAR_KEYWORD for each in known.values()):
            for place, values in self._sections().items():
                for key in values.keys() - known.keys():
                    raise InputError(f"{place}: unknown key {key!r}. {did_you_mean(key, known)}")

    def _sections(self) -> dict[str, dict[str, Any]]:
        variants = {f"variants.{name}": values for name, values in self.variants.items()}
        return {"parameters": self.parameters, **variants, "grid": self.grid}

    def _check_parameters(self) -> None:
        """Each value is tried in one world. A combination that fails only elsewhere is refused when it is reached."""
        model, first = MODELS[str(self.model)], self.parameters_at(0)
        for place, values in self._sections().items():
            for key in values.keys() - model.model_fields.keys():
                raise InputError(f"{place}: unknown key {key!r}. {did_you_mean(key, model.model_fields)}")
        for number, name in enumerate(self.variants or [""]):
            values = self.parameters_at(number * self.n_points // max(len(self.variants), 1))
            model.at(
                " or ".join(["parameters", *[f"variants.{name}"] * bool(name), *["grid"] * bool(self.grid)]), values
            )
        for key, axis in self.grid.items():
            for number, value in enumerate(axis[1:], 2):
                model.at(f"grid.{key}[{number}]", first | {key: value})

    def _check_audits(self) -> None:
        model = MODELS.get(self.model) if isinstance(self.model, str) else None
        labels = [audit.label for audit in self.audits]
        if not labels:
            raise InputError("audits is empty: name at least one.")
        for number, audit in enumerate(self.audits, 1):
            place, method, (kind, target) = f"audits[{number}]", audit.method, self.aim(audit)
            if isinstance(method, str) and not REFERENCE.fullmatch(method) and not (model and method in model.methods):
                known = did_you_mean(method, model.methods if model else ())
                raise InputError(f"{place}: unknown method {method!r}. {known} Your own is file.py:function.")
            if audit.kind not in (None, kind):
                raise InputError(f"{place}: {method!r} is of the kind {kind!r}, not {audit.kind!r}.")
            if model and target not in model.targets:
                raise InputError(f"{place}: unknown target {target!r}. {did_you_mean(target, model.targets)}")
            if audit.label in labels[: number - 1]:
                raise InputError(f"{place}: two audits are called {audit.label!r}. Give one a name.")

    def _check_conclusions(self) -> None:
        audits = {audit.label: audit for audit in self.audits}
        for number, each in enumerate(self.conclusions, 1):
            known: list[tuple[str, Any, Any]] = [("audit", each.audit, audits)]
            if each.audit in audits:
                known.append(("measure", each.measure, MEASURES[self.aim(audits[each.audit])[0]]))
            for key, value in each.where.items():
                known += [("key in where", key, self._axes), (f"value of {key}", value, self._axes.get(key, [value]))]
            for what, value, valid in known:
                if value not in valid:
                    raise InputError(f"conclusions[{number}]: unknown {what} {value!r}. {did_you_mean(value, valid)}")
