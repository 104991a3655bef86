"""Nested counterfactuals: a node that takes the value it would have had in another world."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NoReturn

from scm.errors import ModelError
from scm.node import Assignments, Node, as_node
from scm.states import by_label

MAX_WORLDS = 32
"""The most worlds in one question or intervention. Each `Under` is one."""


class Under:
    """In an intervention, the value that a node would have had under another intervention.

    The other intervention acts on the model as it stands, so the rest of the outer one plays no part in it. With
    nothing in it, the node keeps the value that it really has.

    Args:
        interventions: The other intervention, as `SCM.do` takes it. It may hold a further `Under`.
        **named: More of it, by keyword.

    >>> from scm import SCM, Bernoulli
    >>> model = SCM(T=Bernoulli(0.5), M=Bernoulli(lambda T: 0.4 + 0.35 * T))
    >>> print(f"{model.counterfactual('M', {'T': True, 'M': Under({'T': False})}).probability(True):.2f}")
    0.40
    """

    def __init__(self, interventions: Mapping[str, object] | None = None, /, **named: object) -> None:
        if interventions is not None and by_label("The intervention", interventions) is None:
            raise ModelError(f"Under takes an intervention such as {{'treated': False}}, not {interventions!r}.")
        self._interventions = interventions
        self._named = named

    @property
    def action(self) -> dict[str, object]:
        """The other intervention."""
        return {**(by_label("The intervention", self._interventions) or {}), **self._named}

    def __repr__(self) -> str:
        return f"Under({self._interventions!r})" if not self._named else f"Under({self.action!r})"


class Elsewhere(Node):
    """The value of the node `source` in another `world`. It has no parents in its own."""

    world: Assignments
    source: str

    def __init__(self, world: Assignments, source: str) -> None:
        there = world.nodes[source]
        super().__init__(_refuse_alone, parents=(), latent=there.latent, states=there.states)
        self.world = world
        self.source = source

    def __repr__(self) -> str:
        return f"Elsewhere({self.source!r})"


def _refuse_alone() -> NoReturn:
    raise ModelError("it takes its value from another world, so it has no mechanism of its own")


def check_nesting(action: Mapping[str, object]) -> None:
    """Refuse an intervention in which an `Under` is circular, or that has too many of them."""
    _visit(action, [], set())


def _visit(action: Mapping[str, object], around: list[Under], met: set[Under]) -> None:
    for name, value in action.items():
        if not isinstance(value, Under):
            continue
        inner = value.action
        if value in around:
            raise ModelError(f"The Under for {name!r} is circular: its intervention holds that very Under.")
        if name in inner and not _is_shift(name, inner[name]):
            raise ModelError(
                f"The Under for {name!r} is circular: it asks what {name!r} would be under an intervention that sets "
                f"{name!r} itself. Set the causes of {name!r} there, or set {name!r} directly."
            )
        if value not in met:
            met.add(value)
            check_worlds(1 + len(met))
            _visit(inner, [*around, value], met)


def _is_shift(name: str, value: object) -> bool:
    return not isinstance(value, Under) and name in as_node(name, value).parents


def check_worlds(count: int) -> None:
    """Refuse more than `MAX_WORLDS`."""
    if count > MAX_WORLDS:
        raise ModelError(
            f"The question has more worlds than the limit of {MAX_WORLDS}, where each Under counts as one. "
            "Ask it in parts."
        )
