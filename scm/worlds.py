"""Worlds: what happens to some units under one model."""

from __future__ import annotations

import weakref
from collections.abc import Hashable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from scm.correlation import Setting, Settings, ThirdSetting
from scm.densities import same_stream
from scm.errors import did_you_mean
from scm.nesting import Elsewhere
from scm.node import Anchor, Assignments, Node, Values
from scm.shifts import step_name, steps_of
from scm.structure import Action, Structure, ancestors
from scm.units import Units, side_stream
from scm.unitwise import ReadsOtherUnits

if TYPE_CHECKING:
    import pandas as pd

_MET: weakref.WeakKeyDictionary[Units, dict[object, Settings]] = weakref.WeakKeyDictionary()

_ONE_IS_THE_MODEL = (
    " In run(), one of the two worlds is the model on which the coupling was chosen. harm() and expect() pair any two."
)


@dataclass(frozen=True, eq=False, repr=False)
class World(Mapping[str, np.ndarray]):
    """What happens to some units under one model. `SCM.run` makes it.

    It maps each node's name to a read-only array, with the unit axis first.

    Attributes:
        model: The model that was run, with any intervention in it.
        units: The units that were run through it.

    Example:
        >>> from scm import SCM, Linear, Normal
        >>> model = SCM(dose=1, level=Linear({"dose": 2}, Normal()))
        >>> world = model.run(model.draw(3))
        >>> (world.do(dose=2)["level"] - world["level"]).round(6).tolist()
        [2.0, 2.0, 2.0]
    """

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
        """The same units under an intervention. Only what it can reach is computed again.

        Args:
            interventions: For each node to replace, its replacement, as in `SCM.do`.
            **named: More of the same, as keywords.

        Returns:
            The other world.
        """
        return simulate(self.model.do(interventions, **named), self.units, like=self)

    def redraw(self, *names: str, draw: int = 1) -> World:
        """This world with independent noise at some nodes.

        Args:
            *names: The nodes whose noise is drawn again.
            draw: Which of the independent draws to take. 0 is the original.

        Returns:
            A world in which those nodes, and all that depends on them, are computed again.
        """
        for name in names:
            self.model.node(name)
        return simulate(self.model, self.units.redraw(*names, draw=draw), like=self)

    def to_frame(self, names: Iterable[str] | None = None) -> pd.DataFrame:
        """The world as a pandas table.

        Args:
            names: The nodes to include. None means all of them, latent ones too.

        Returns:
            A row for each unit, indexed by its number. A vector-valued node `x` takes the columns `x[0]`, `x[1]` and so
            on.
        """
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


def simulate(
    model: Structure, units: Units, like: World | None = None, *, alone: bool = False, first: Structure | None = None
) -> World:
    """Evaluate each node, taking from `like`, a world of the same units, whatever cannot differ from it.

    A world that stands `alone` is compared with no other, so a negative correlation limits nothing in it. In the
    world `first`, if one is named, every such node gets the units' noise as drawn.
    """
    run = _Run(units, alone, first)
    if like is not None:
        run.remember(like)
    return World(model, units, run.values(model, model.order))


class _Run:
    """Evaluates nodes for some units, in any worlds. A node whose parents are the same arrays is evaluated once."""

    def __init__(self, units: Units, alone: bool, first: Structure | None) -> None:
        self.units = units
        self.alone = alone
        self.first = first
        self._known: dict[Hashable, np.ndarray] = {}

    def remember(self, world: World) -> None:
        before = world.units.redraws
        redrawn = {name for name, draw in self.units.redraws.items() if draw != before.get(name, 0)}
        for name, node in world.model.nodes.items():
            reads_other_worlds = any(isinstance(step, Elsewhere) or step._anchor for step in steps_of(node))
            if not (name in redrawn or (redrawn and reads_other_worlds)):
                self._known[_key(name, node, world)] = world[name]

    def values(self, model: Assignments, names: Iterable[str]) -> Values:
        """Of the nodes `names`, which are in causal order and hold all that they depend on."""
        nodes = model.nodes
        values: Values = {}
        for name in names:
            key = _key(name, nodes[name], values)
            if key not in self._known:
                self._known[key] = self._steps(name, steps_of(nodes[name]), values)[1]
            values[name] = self._known[key]
        return values

    def _behind(self, model: Assignments, names: Iterable[str]) -> Values:
        needed = ancestors(model, names)
        return self.values(model, [name for name in model.order if name in needed])

    def _steps(self, name: str, steps: list[Node], values: Values) -> tuple[Values, np.ndarray]:
        """What a further shift could read after these steps of a node, and the last one's value."""
        readable = values
        for shifts, step in enumerate(steps):
            stream = side_stream(name, step_name(name, shifts - 1)) if shifts else name
            value = self._evaluate(name, step, readable, stream)
            readable = {**readable, step_name(name, shifts): value}
        return readable, value

    def _evaluate(self, name: str, node: Node, values: Values, stream: str) -> np.ndarray:
        if isinstance(node, Elsewhere):
            return self._behind(node.world, [node.source])[node.source]
        inputs = inputs_of(node, values, self.units, stream)
        if self.units._crowd and node.reads_others(name, inputs, self.units._crowd):
            raise ReadsOtherUnits(
                f"Node {name!r} reads other units, so it cannot be run on a part of them. Draw them all at once, "
                "without `start`; for another population, change the seed. Or work out the figure that it takes from "
                "the others, such as a cut-off, and write that number in its place."
            )
        if node.correlation is not None:
            setting = self._setting(node, values, stream)
            settings = self._settings(name, node, stream)
            inputs[node.noise_key] = settings.noise(setting, node.correlation, self.units.noise)[0]
            if settings.met_third is not None and settings.met_third.any() and not self.alone:
                raise ThirdSetting(name, _ONE_IS_THE_MODEL if self.first is None else "")
        return node.evaluate(name, inputs, self.units.n)

    def _setting(self, node: Node, values: Values, stream: str) -> Setting:
        assert node.noise is not None
        return Setting(node, {parent: values[parent] for parent in node.parents}, self.units.noise(stream, node.noise))

    def _settings(self, name: str, node: Node, stream: str) -> Settings:
        """Those that these units have met in any run.

        From a correlation of 0 upwards no setting is the first, so that no world depends on which others were run.
        Below 0, the first is that of the node's anchor, in the first model that is run with this mechanism.
        """
        anchor = node._anchor
        assert anchor is not None and node.noise is not None and node.correlation is not None
        if node.correlation >= 0:
            return Settings(name, stream, None)
        met = _MET.setdefault(self.units, {})
        original = steps_of(anchor.model.nodes[anchor.name])[0]
        key = (stream, node.noise.family, node.noise.shape, node.correlation, _kind(original))
        if key not in met:
            anchor = anchor if self.first is None else anchor._replace(model=self.first)
            met[key] = Settings(name, stream, self._first_setting(anchor, node, stream))
        return met[key]

    def _first_setting(self, anchor: Anchor, node: Node, stream: str) -> Setting | None:
        original = anchor.model.nodes[anchor.name]
        steps = steps_of(original)[: anchor.shifts + 1]
        if len(steps) <= anchor.shifts or not same_stream(steps[-1].noise, node.noise):
            return None
        values = self._behind(anchor.model, original.parents)
        if anchor.shifts:
            values = self._steps(anchor.name, steps[:-1], values)[0]
        return self._setting(steps[-1], values, stream)


def _kind(node: Node) -> Hashable:
    """What tells one model's node from another's of the same name."""
    return node.parents, node._mark or id(node.mechanism)


def _key(name: str, node: Node, values: Mapping[str, np.ndarray]) -> Hashable:
    return name, node._identity(), *(id(values[parent]) for parent in node.parents)


def inputs_of(node: Node, values: Mapping[str, np.ndarray], units: Units, stream: str) -> Values:
    """What `evaluate` takes: the parents' values, and the node's noise from the stream of that name."""
    inputs = {parent: values[parent] for parent in node.parents}
    if node.noise is not None:
        inputs[node.noise_key] = units.noise(stream, node.noise)
    return inputs
