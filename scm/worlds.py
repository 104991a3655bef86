"""Worlds: what happens to some units under one model."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from scm.errors import did_you_mean
from scm.node import Node, Values
from scm.shifts import Shifted
from scm.structure import Action, Structure
from scm.units import Units, side_stream
from scm.unitwise import ReadsOtherUnits

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, eq=False, repr=False)
class World(Mapping[str, np.ndarray]):
    """A read-only array for each node, unit axis first."""

    model: Structure
    units: Units
    _values: Values

    __eq__ = object.__eq__
    __hash__ = object.__hash__

    def __getitem__(self, name: str) -> np.ndarray:
        if name not in self._values:
            raise KeyError(f"The world has no node {name!r}. {did_you_mean(name, self._values)}")
        return self._values[name]

    def __contains__(self, name: object) -> bool:
        return name in self._values

    def __iter__(self) -> Iterator[str]:
        return iter(self.model.nodes)

    def __len__(self) -> int:
        return len(self._values)

    def __repr__(self) -> str:
        return f"World({self.units.n:,} units: {', '.join(self)})"

    def do(self, interventions: Action | None = None, /, **named: object) -> World:
        """The same units under `model.do(...)`. Only what the intervention can reach is computed again."""
        return simulate(self.model.do(interventions, **named), self.units, like=self)

    def redraw(self, *names: str, draw: int = 1) -> World:
        """This world with independent noise for the nodes `names`. Each `draw` is another; 0 is the original."""
        for name in names:
            self.model.node(name)
        return simulate(self.model, self.units.redraw(*names, draw=draw), like=self)

    def to_frame(self, names: Iterable[str] | None = None) -> pd.DataFrame:
        """One row per unit. A vector-valued node `x` takes the columns `x[0]`, `x[1]` and so on."""
        import pandas as pd

        columns = {}
        for name in self if names is None else names:
            values = self[name]
            for index in np.ndindex(values.shape[1:]):
                column = f"{name}{list(index)}" if index else name
                columns[column] = values[(slice(None), *index)]
        start = self.units.start
        return pd.DataFrame(columns, index=pd.RangeIndex(start, start + self.units.n, name="unit"))

    def observed(self) -> pd.DataFrame:
        """The table that a person could collect: every node but the latent ones."""
        return self.to_frame(name for name, node in self.model.nodes.items() if not node.latent)


def simulate(model: Structure, units: Units, like: World | None = None) -> World:
    """Evaluate each node, taking from `like`, a world of the same units, whatever cannot differ from it."""
    values: Values = {}
    for name in model.order:
        node = model.nodes[name]
        if (
            like is not None
            and like.model.nodes.get(name) is node
            and like.units.redraws.get(name, 0) == units.redraws.get(name, 0)
            and all(values[parent] is like[parent] for parent in node.parents)
        ):
            values[name] = like[name]
        else:
            values[name] = _evaluate(name, node, values, units, stream=name)
    return World(model, units, values)


def _evaluate(name: str, node: Node, values: Values, units: Units, stream: str) -> np.ndarray:
    if isinstance(node, Shifted):
        natural = _evaluate(name, node.natural, values, units, stream)
        return _evaluate(name, node.policy, {**values, node.step: natural}, units, side_stream(name, node.step))
    inputs = inputs_of(node, values, units, stream)
    if units._crowd and node.reads_others(name, inputs, units._crowd):
        raise ReadsOtherUnits(
            f"Node {name!r} reads other units, so it cannot be run on a part of them. Draw them all at once, without "
            "`start`; for another population, change the seed. Or work out the figure that it takes from the others, "
            "such as a cut-off, and write that number in its place."
        )
    return node.evaluate(name, inputs, units.n)


def inputs_of(node: Node, values: Mapping[str, np.ndarray], units: Units, stream: str) -> Values:
    """What `evaluate` takes: the parents' values, and the node's noise from the stream of that name."""
    inputs = {parent: values[parent] for parent in node.parents}
    if node.noise is not None:
        inputs[node.noise_key] = units.noise(stream, node.noise)
    return inputs
