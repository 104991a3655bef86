"""A scenario: a model, its parameters, the audits to run on its data, and what they should show."""

from __future__ import annotations

import math
from collections.abc import Callable, Collection, Iterator, Mapping
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field, field_validator, model_validator

from scenarios.aims import Aims, check_known
from scenarios.checked import Checked
from scenarios.code.references import IN_PYTHON, Label, distinct, is_plain, is_reference, label_of
from scenarios.declarations import Audit, Code, Conclusion
from scenarios.measures import COLUMNS, KIND_COLUMNS, MEASURES
from scenarios.models import MODELS
from scenarios.models.base import BuiltinMethod, BuiltinModel, Kind
from scenarios.models.own_scm import OwnSCM, as_question, own_parameters
from scm.errors import InputError, check_choice, check_count, did_you_mean
from scm.model import SCM

__all__ = ["Audit", "Conclusion", "Scenario"]

MAX_CELLS = 10_000_000
MAX_POINTS = 100_000


class Scenario(Checked):
    """A model, the methods to try on its data, and the worlds in which to try them.

    A world is one point of the `grid` in one of the `variants`. Each of its `replications` is a simulated study, and
    is called a cell. A part of a built-in model, such as its expert, may be your own object or "file.py:name", in
    `parameters`, in a variant or along the grid.

    Attributes:
        format: The version of the file's format, which is 1.
        name: What the page and the run's folder are called.
        story: What the scenario is meant to show, for the summary and the page.
        lesson: What a reader should do. It is shown only if every conclusion holds and no method failed.
        model: The name of a built-in model, an `SCM`, or a function that returns an SCM or a `Simulation`. An SCM
            needs the parameters `treatment` and `outcome`.
        replications: How many studies of each world are simulated.
        seed: Fixes those studies, and the simulated truth.
        parameters: What the model is given in every world.
        variants: Named sets of parameters that change together.
        grid: The values to try for each swept parameter. Every combination is a world.
        audits: The methods to try, each an `Audit`, a built-in method's name or a function.
        conclusions: The claims that the results should bear out.

    Example:
        >>> from scenarios import Scenario
        >>> scenario = Scenario(model="deferral", audits=["certify"], grid={"n": [100, 400], "alpha": [0.01, 0.05]})
        >>> scenario.n_points, scenario.point(1)
        (4, {'n': 100, 'alpha': 0.05})
    """

    format: Literal[1] = 1
    name: Annotated[str, Field(min_length=1, max_length=100)] = "scenario"
    story: str = ""
    lesson: str = ""
    model: Code | SCM
    replications: Annotated[int, Field(ge=1)] = 200
    seed: Annotated[int, Field(ge=0, lt=2**63)] = 0
    parameters: dict[str, object] = Field(default_factory=dict)
    variants: dict[str, dict[str, object]] = Field(default_factory=dict)
    grid: dict[str, list[object]] = Field(default_factory=dict)
    audits: list[Audit]
    conclusions: list[Conclusion] = Field(default_factory=list)

    @field_validator("audits", mode="before")
    @classmethod
    def _each_audit(cls, given: object) -> object:
        if not isinstance(given, list | tuple):
            return given
        tables = [{"method": each} if isinstance(each, str) or callable(each) else each for each in given]
        return _each_in_its_place(Audit, "audits", tables)

    @field_validator("conclusions", mode="before")
    @classmethod
    def _each_conclusion(cls, given: object) -> object:
        if not isinstance(given, list | tuple):
            return given
        return _each_in_its_place(Conclusion, "conclusions", given)

    @field_validator("parameters")
    @classmethod
    def _with_plain_numbers(cls, given: dict[str, object]) -> dict[str, object]:
        return {key: value.item() if isinstance(value, np.generic) else value for key, value in given.items()}

    @field_validator("grid", mode="before")
    @classmethod
    def _any_sequence(cls, given: object) -> object:
        if not isinstance(given, Mapping):
            return given
        grid = {}
        for key, values in given.items():
            if isinstance(values, str | Mapping) or not isinstance(values, Collection) or not len(values):
                raise InputError(f"grid.{key} is {values!r}, but should be a list of the values to sweep.")
            grid[key] = [each.tolist() if isinstance(each, np.generic | np.ndarray) else each for each in values]
        return grid

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        check_count("The number of grid points", self.n_points, high=MAX_POINTS)
        check_count("Grid points times replications", self.n_points * self.replications, high=MAX_CELLS)
        if isinstance(self.model, str) and self.model not in MODELS and not is_reference(self.model):
            raise InputError(f"model cannot be {self.model!r}. {did_you_mean(self.model, MODELS)} Or file.py:function.")
        for place, key, value in self.settings():
            _check_finite(f"{place}.{key}", value)
        Aims(self.model).check(self.audits)
        self._check_grid()
        self._check_conclusions()
        if not isinstance(self.model, str):
            self.check_arguments(self.model)
        elif self.builtin is not None:
            self._check_keys(self.builtin.model_fields)
            self.check_worlds(self.parameters_at)
        return self

    @property
    def builtin(self) -> type[BuiltinModel] | None:
        """The built-in model that it names, if any."""
        return Aims(self.model).builtin

    @property
    def methods(self) -> dict[str, BuiltinMethod]:
        """The built-in methods that it may name: the model's, and the baselines if the model may have a treatment."""
        return Aims(self.model).methods

    @property
    def n_points(self) -> int:
        """How many worlds the scenario simulates."""
        return math.prod(map(len, self.axes.values()))

    @property
    def axes(self) -> dict[str, list[object]]:
        """The values that tell the worlds apart: the variants' names, then the grid."""
        if not self.variants:
            return self.grid
        return {"variant": [*self.variants], **self.grid}

    def labels(self) -> dict[str, list[Label]]:
        """What the results call each value of `axes`."""
        return {
            key: distinct(label_of(value, is_part=self.is_part(key)) for value in axis)
            for key, axis in self.axes.items()
        }

    def label(self, key: str, value: object) -> Label:
        """What the results call one value of an axis.

        Args:
            key: A key of the grid, or "variant".
            value: One of its values, as itself or as its label.

        Returns:
            The value if it is plain, and else a name for the object.
        """
        check_choice("grid key", key, self.axes)
        for each, label in zip(self.axes[key], self.labels()[key], strict=True):
            if each is value:
                return label
        return label_of(value, is_part=self.is_part(key))

    def point(self, index: int) -> dict[str, object]:
        """One world's place in the grid. The last key of the grid changes fastest.

        Args:
            index: The world's number, from 0 to `n_points` - 1.

        Returns:
            Its value of each key of the grid, and the name of its "variant" if there are any.
        """
        values = {}
        for key, axis in reversed(self.axes.items()):
            index, place = divmod(index, len(axis))
            values[key] = axis[place]
        return dict(reversed(values.items()))

    def parameters_at(self, index: int) -> dict[str, object]:
        """All that the model is given in one world.

        Args:
            index: The world's number, from 0 to `n_points` - 1.

        Returns:
            The scenario's parameters, with those of the world's variant and of its place in the grid.
        """
        point = self.point(index)
        variant = self.variants.get(str(point.pop("variant", "")), {})
        return self.parameters | variant | point

    def settings(self) -> Iterator[tuple[str, str, object]]:
        """Each value that it gives a parameter anywhere, after its place and its key."""
        for key, value in self.parameters.items():
            yield "parameters", key, value
        for name, variant in self.variants.items():
            for key, value in variant.items():
                yield f"variants.{name}", key, value
        for key, axis in self.grid.items():
            for value in axis:
                yield "grid", key, value

    def is_part(self, key: str) -> bool:
        """Whether a parameter is a part of a built-in model, such as its expert.

        Args:
            key: The parameter's name.

        Returns:
            True if it may be a user's own object.
        """
        return self.builtin is not None and key in self.builtin.parts

    def is_code(self, key: str, value: object) -> bool:
        """Whether a parameter's value is code, and not plain data.

        Args:
            key: The parameter's name.
            value: A value that it is given.

        Returns:
            True for a user's object, or a reference to one such as "file.py:name".
        """
        if isinstance(value, str):
            return value.startswith(IN_PYTHON) or (self.is_part(key) and is_reference(value))
        return not is_plain(value)

    def builtin_method(self, audit: Audit) -> BuiltinMethod | None:
        """The built-in method that an audit names.

        Args:
            audit: One of the scenario's audits.

        Returns:
            Its function, kind and target, or None if the method is the user's own.
        """
        return Aims(self.model).method(audit)

    def aim(self, audit: Audit) -> tuple[Kind, str]:
        """An audit's kind and target, where it leaves them to its method or to the defaults."""
        return Aims(self.model).of(audit)

    def replace(self, **changes: object) -> Scenario:
        """A copy with some fields changed.

        Args:
            **changes: The new values by name, such as `replications=20`.

        Returns:
            The copy, checked as a new scenario is.
        """
        return Scenario.of(dict(self) | changes)

    def check_arguments(self, model: Callable[..., object] | SCM) -> None:
        """Refuse parameters that a model of the user's own does not take. A function may yet return an SCM."""
        if (known := own_parameters(model)) is not None:
            self._check_keys(known)
        if isinstance(model, SCM):
            for place, index in self._worlds_to_try():
                OwnSCM.at(place, as_question(self.parameters_at(index))).check_nodes(model)

    def check_worlds(self, parameters_at: Callable[[int], Mapping[str, object]]) -> None:
        """Try each value in one world of the built-in model, and raise `InputError` if the model refuses it.

        Worlds that still refer to a user's code are left out. A combination that fails only elsewhere is refused when
        it is reached.

        Args:
            parameters_at: Gives a world's parameters from its number.
        """
        for place, index in self._worlds_to_try():
            values = parameters_at(index)
            waits = any(isinstance(value, str) and self.is_code(key, value) for key, value in values.items())
            if self.builtin is not None and not waits:
                self.builtin.at(place, values)

    def _worlds_to_try(self) -> Iterator[tuple[str, int]]:
        step = math.prod(map(len, self.grid.values()))
        or_grid = " or grid" if self.grid else ""
        if not self.variants:
            yield f"parameters{or_grid}", 0
        for number, name in enumerate(self.variants):
            yield f"parameters or variants.{name}{or_grid}", number * step
        for key, axis in self.grid.items():
            step //= len(axis)
            for number in range(1, len(axis)):
                yield f"grid.{key}[{number + 1}]", number * step

    def _check_keys(self, known: Collection[str]) -> None:
        for place, key, _ in self.settings():
            if key not in known:
                raise InputError(f"{place}: unknown key {key!r}. {did_you_mean(key, known)}")

    def _check_grid(self) -> None:
        taken = COLUMNS.union(*(KIND_COLUMNS.get(self.aim(audit)[0], ()) for audit in self.audits))
        for key, values in self.grid.items():
            if key in taken:
                raise InputError(f"grid.{key}: the results have a column of that name. Rename the parameter.")
            if any(key in variant for variant in self.variants.values()):
                raise InputError(f"grid.{key} is also set by a variant. Keep one of the two.")
            if len({repr(each) if is_plain(each) else id(each) for each in values}) < len(values):
                raise InputError(f"grid.{key} lists a value twice.")

    def _check_conclusions(self) -> None:
        kinds = {audit.label: self.aim(audit)[0] for audit in self.audits}
        for number, each in enumerate(self.conclusions, 1):
            place = f"conclusions[{number}]"
            check_known(place, "audit", each.audit, kinds)
            check_known(place, "measure", each.measure, MEASURES[kinds[each.audit]])
            for key, value in each.where.items():
                check_known(place, "key in where", key, self.axes)
                check_known(place, f"value of {key}", self.label(key, value), self.labels()[key])


def _each_in_its_place(kind: type[Checked], field: str, given: Collection[object]) -> list[Checked]:
    return [
        each if isinstance(each, kind) else kind.at(f"{field}[{number}]", each) for number, each in enumerate(given, 1)
    ]


def _check_finite(place: str, value: object) -> None:
    if isinstance(value, float) and not math.isfinite(value):
        raise InputError(f"{place} is {value!r}, but should be a finite number.")
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list):
        for each in value:
            _check_finite(place, each)
