"""What counts as a better outcome."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from scenarios.code.references import label_of
from scm.errors import InputError, did_you_mean
from scm.harm.utility import UTILITY, scored
from scm.node import Node, as_node
from scm.structure import Structure


@dataclass(frozen=True, eq=False)
class Better:
    """`good` and `utility` are those of `SCM.harm`. With none of the three, a larger `outcome` or True is better."""

    outcome: str
    good: Any = None
    utility: Any = None
    higher_is: str | None = None

    def __post_init__(self) -> None:
        given = [f"`{name}`" for name in ("good", "utility", "higher_is") if getattr(self, name) is not None]
        if len(given) > 1:
            raise InputError(f"Say what is better in one way, not with {' and '.join(given)}.")

    @property
    def arguments(self) -> dict[str, Any]:
        """The same, as `SCM.harm` takes it."""
        if self.good is not None or self.utility is not None:
            return {"good": self.good, "utility": self.utility}
        sign = -1.0 if self.higher_is == "worse" else 1.0
        return {"good": None, "utility": Node(lambda values: sign * values, parents=[self.outcome])}

    def scored(self, model: Structure) -> Structure:
        """The model with the node UTILITY, which is larger where things are better."""
        return scored(model, self.outcome, **self.arguments)[0]

    def check_nodes(self, model: Structure) -> None:
        """Refuse a utility that reads what the model lacks."""
        if not (callable(self.utility) or isinstance(self.utility, Node)):
            return
        for name in as_node(UTILITY, self.utility).parents:
            if name not in model.nodes:
                raise InputError(
                    f"`utility` has the argument {name!r}, which is no node. Name each argument after the node that "
                    f"it reads, such as {self.outcome!r}. {did_you_mean(name, model.nodes)}"
                )

    def keeps_scale(self, outcomes: Iterable[np.ndarray]) -> bool:
        """Whether effects are on the outcome as the table has it, given its values in each world."""
        return self.utility is None and (self.good is None or all(map(is_binary, outcomes)))

    @property
    def quantity(self) -> str:
        """The utility, in words."""
        if self.utility is not None:
            return "the given utility"
        if self.good is not None:
            return f"whether {self.outcome} is good"
        return f"minus {self.outcome}" if self.higher_is == "worse" else self.outcome

    @property
    def sentence(self) -> str:
        """What is better, and whether that was assumed."""
        if self.utility is not None:
            return "More of the given utility is better."
        if self.good is not None:
            return f"{self.outcome} is good where it {_described(self.good)}."
        if self.higher_is is not None:
            return f"A larger {self.outcome} is {self.higher_is}."
        return f"A larger {self.outcome}, or True, is taken to be better. The parameter higher_is or good changes that."


def is_binary(values: np.ndarray) -> bool:
    """Whether the values are booleans, or numbers that are all 0 or 1."""
    return values.dtype.kind in "biuf" and bool(((values == 0) | (values == 1)).all())


def _described(good: object) -> str:
    if isinstance(good, set | frozenset):
        return f"is one of {', '.join(sorted(map(repr, good)))}"
    return f"meets {label_of(good)}" if callable(good) else f"is {good!r}"
