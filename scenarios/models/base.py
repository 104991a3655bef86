"""What every built-in model offers."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Callable
from typing import Any, ClassVar, Literal, NamedTuple

from scenarios.checked import Checked
from scenarios.simulation import Simulation

Kind = Literal["estimate", "bound", "threshold"]


class BuiltinMethod(NamedTuple):
    """A function of observable data, what kind of answer it gives, and about which true quantity."""

    function: Callable[..., Any]
    kind: Kind
    target: str


class BuiltinModel(Checked):
    """The fields are the model's parameters."""

    methods: ClassVar[dict[str, BuiltinMethod]]
    targets: ClassVar[tuple[str, ...]]

    @abstractmethod
    def simulation(self, seed: int) -> Simulation:
        """This world, with its truth simulated from `seed` where it is not exact."""
