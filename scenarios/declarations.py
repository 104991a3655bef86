"""The entries of a scenario: the audits to run, and the conclusions that they should bear out."""

from __future__ import annotations

from collections.abc import Callable
from typing import Annotated, Self

from pydantic import Field, model_validator

from scenarios.checked import Checked
from scenarios.models.base import Kind
from scm.errors import InputError

Code = str | Callable[..., object]


class Audit(Checked):
    """A built-in method by name, or your own: a function of the data, or "file.py:function".

    An "estimate" returns a number, an `Estimate` or (estimate, low, high). A "bound" returns (low, high). A "threshold"
    rule returns a threshold, (low, high), a `Certificate`, or None to decline. A method of the kind "sets" returns a
    function from new scores to boolean masks, a `SetPolicy`, or None. One of the kind "effects" returns a function from
    new rows to each one's effect, and a "policy" one from new rows to booleans, True to treat. A "test" returns a
    p-value, or True if it rejects. `target` is the true quantity meant.
    """

    method: Code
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
    where: dict[str, object] = Field(default_factory=dict)
    at_least: float | None = None
    at_most: float | None = None
    within_errors: Annotated[float, Field(ge=0)] = 0.0

    @model_validator(mode="after")
    def _can_fail(self) -> Self:
        if self.at_least is None and self.at_most is None:
            raise InputError("a conclusion needs at_least or at_most.")
        return self
