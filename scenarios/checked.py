"""Values that pydantic checks, with errors that give the place and the nearest valid name."""

from __future__ import annotations

import re
import typing
from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from scm.errors import InputError, did_you_mean

Share = Annotated[float, Field(ge=0, le=1)]


class Checked(BaseModel):
    """Frozen, with no unknown keys and no text taken for a number."""

    model_config = ConfigDict(frozen=True, extra="forbid", strict=True, allow_inf_nan=False)

    def __init__(self, /, **values: Any) -> None:
        try:
            super().__init__(**values)
        except ValidationError as error:
            raise InputError(" ".join(_explain(type(self), each) for each in error.errors()[:3])) from None

    @classmethod
    def at(cls, place: str, values: Mapping[str, Any]) -> Self:
        """Build one, with `place` in front of any error."""
        if not isinstance(values, Mapping):
            raise InputError(f"{place}: expected a table of keys and values, not {values!r}.")
        try:
            return cls(**values)
        except InputError as error:
            raise InputError(f"{place}: {error}") from None


def _explain(model: type[BaseModel], problem: Mapping[str, Any]) -> str:
    if problem["type"] == "value_error":
        return str(problem["ctx"]["error"])
    key = str(problem["loc"][0])
    if problem["type"] == "extra_forbidden":
        return f"unknown key {key!r}. {did_you_mean(key, model.model_fields)}"
    if problem["type"] == "missing":
        return f"the key {key!r} is missing."
    annotation = model.model_fields[key].annotation
    if typing.get_origin(annotation) is Literal and isinstance(typing.get_args(annotation)[0], str):
        return f"{key} cannot be {problem['input']!r}. {did_you_mean(problem['input'], typing.get_args(annotation))}"
    inside = problem["loc"][1:]
    place = f"{key}.{inside[0]}" if inside and typing.get_origin(annotation) is dict else key
    place += "".join(f"[{each + 1}]" for each in inside if isinstance(each, int))
    return f"{place} is {problem['input']!r}, but {re.sub('^(Input|String) ', '', problem['msg'])}."
