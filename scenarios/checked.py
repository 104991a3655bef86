"""Values that pydantic checks, with errors that give the place and the nearest valid name."""

from __future__ import annotations

import re
import typing
from collections.abc import Collection, Mapping
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError
from pydantic_core import ErrorDetails

from scm.errors import InputError, did_you_mean

Share = Annotated[float, Field(ge=0, le=1)]


class Checked(BaseModel):
    """Frozen, with no unknown keys and no text taken for a number."""

    model_config = ConfigDict(
        frozen=True, extra="forbid", strict=True, allow_inf_nan=False, arbitrary_types_allowed=True
    )
    can_be_swept: ClassVar[bool] = False
    """Whether its fields are parameters, which a grid may vary."""

    def __init__(self, /, **values: object) -> None:
        try:
            super().__init__(**values)
        except ValidationError as error:
            sentences = dict.fromkeys(_explain(type(self), each) for each in error.errors()[:3])
            raise InputError(" ".join(sentences)) from None

    def __setstate__(self, state: dict[Any, Any]) -> None:
        """A pickle from an earlier release gets the default of each field that it lacks."""
        fields = type(self).model_fields
        missing = [name for name, each in fields.items() if name not in state["__dict__"] and not each.is_required()]
        defaults = {name: fields[name].get_default(call_default_factory=True) for name in missing}
        super().__setstate__(state | {"__dict__": state["__dict__"] | defaults})

    @classmethod
    def of(cls, values: Mapping[str, object]) -> Self:
        """Build one from values whose types are not yet known.

        Args:
            values: Its fields by name, such as a table that was read from a file.

        Returns:
            The checked value.
        """
        return cls(**values)

    @classmethod
    def at(cls, place: str, values: object) -> Self:
        """Build one, with `place` in front of any error.

        Args:
            place: Where the values came from, such as "audits[2]".
            values: Its fields by name. Anything but a mapping is refused.

        Returns:
            The checked value.
        """
        if not isinstance(values, Mapping):
            raise InputError(f"{place}: expected a table of keys and values, not {values!r}.")
        try:
            return cls(**values)
        except InputError as error:
            raise InputError(f"{place}: {error}") from None


def _explain(model: type[Checked], problem: ErrorDetails) -> str:
    if problem["type"] == "value_error":
        return str(problem["ctx"]["error"])
    key = str(problem["loc"][0])
    if problem["type"] == "extra_forbidden":
        return f"unknown key {key!r}. {did_you_mean(key, model.model_fields)}"
    if problem["type"] == "missing":
        return f"the key {key!r} is missing."
    annotation = model.model_fields[key].annotation
    several = isinstance(problem["input"], Collection) and not isinstance(problem["input"], str | Mapping)
    takes_one = problem["type"] in ("int_type", "float_type", "bool_type", "string_type", "literal_error")
    sweep = ""
    if model.can_be_swept and several and takes_one and not any(isinstance(each, int) for each in problem["loc"]):
        sweep = f" To try each of several values, put {key} in `grid`."
    if names := _names_in(annotation):
        return f"{key} cannot be {problem['input']!r}. {did_you_mean(problem['input'], names)}{sweep}"
    inside = problem["loc"][1:]
    place = key
    if inside and typing.get_origin(annotation) is dict:
        place += f".{inside[0]}"
    place += "".join(f"[{each + 1}]" for each in inside if isinstance(each, int))
    return f"{place} is {problem['input']!r}, but {re.sub('^(Input|String) ', '', problem['msg'])}.{sweep}"


def _names_in(annotation: object) -> list[str]:
    """The names among which a field chooses, if it is such a field."""
    arguments = typing.get_args(annotation)
    if typing.get_origin(annotation) is Literal:
        return [each for each in arguments if isinstance(each, str)]
    if typing.get_origin(annotation) is typing.Union:
        return [name for each in arguments for name in _names_in(each)]
    return []
