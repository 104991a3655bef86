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
    p-value, or True if it rejects.

    Attributes:
        method: A built-in method's name, a function of the data, or "file.py:function".
        name: What the results call it. None means the method's own name.
        kind: What it returns. None means a built-in method's own kind, or else "estimate".
        target: The true quantity that it aims at. None means a built-in method's own, or else the model's default.

    Example:
        >>> from scenarios import Audit
        >>> Audit(method="methods.py:naive", target="outcome_change").label
        'naive'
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
    """A claim that a scenario should bear out. It holds if a measure is in range in every world that it selects.

    Attributes:
        claim: The claim in words, for the summary and the page.
        audit: The label of the audit that it is about.
        measure: The measure of that audit, such as "bias" or "coverage".
        where: The values of the grid's keys, or of "variant", that select worlds. By default it is about all of them.
        at_least: The lowest value allowed, as a plain number: 95% is 0.95. None sets no lower end.
        at_most: The highest value allowed. None sets no upper end, but one of the two ends must be given.
        within_errors: By how many of its simulation errors the measure may miss the range.

    Example:
        >>> import numpy as np
        >>> from scenarios import Conclusion, Scenario, Simulation, run_scenario
        >>> def coin(p=0.3):
        ...     return Simulation(observe=lambda seed: np.random.default_rng(seed).random(100) < p, truth={"harm": p})
        >>> fair = Conclusion(claim="It is unbiased.", audit="mean", measure="bias", at_least=-0.05, at_most=0.05)
        >>> scenario = Scenario(model=coin, audits=[np.mean], conclusions=[fair], replications=20)
        >>> run_scenario(scenario, progress=False).conclusions()["holds"].tolist()
        [True]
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
