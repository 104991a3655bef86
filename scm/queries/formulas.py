"""A user's function of several worlds, as a formula of the nodes that it reads."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np

from scm.errors import InputError, did_you_mean, quoted
from scm.queries.columns import node_column
from scm.queries.conditions import Domain
from scm.queries.domains import TRIAL_UNITS, domain, trial
from scm.queries.inquiry import Formula
from scm.queries.twin import Target, Twin
from scm.states import plain_values
from scm.structure import Structure
from scm.unitwise import is_elementwise, reads_others

_OfColumns: TypeAlias = Callable[..., np.ndarray]


class OneWorld(Mapping[str, Any]):
    """One world, as the function sees it."""

    def __init__(self, model: Structure, read: Callable[[str], Any]) -> None:
        self._model = model
        self._read = read

    def __getitem__(self, name: str) -> Any:
        self._model.node(name)
        return self._read(name)

    def __contains__(self, name: object) -> bool:
        return name in self._model.nodes

    def __iter__(self) -> Iterator[str]:
        return iter(self._model.nodes)

    def __len__(self) -> int:
        return len(self._model.nodes)


@dataclass(frozen=True, eq=False)
class OfWorlds:
    """A `function` whose arguments are named after `worlds` of the `twin`. Messages call it `what`."""

    what: str
    function: Callable[..., object]
    twin: Twin
    worlds: Mapping[str, int]

    def formula(self) -> Formula:
        """A short run shows which nodes the function reads, and whether it can be trusted with them."""
        tried: dict[Target, np.ndarray] = {}
        known: dict[Target, Domain] = {}

        def note(target: Target) -> Any:
            if target not in tried:
                world = self.twin.world(target[0])
                tried[target] = plain_values(target[1], trial(world)[target[1]])
                known[target] = domain(world, target[1])
            return node_column(tried[target], known[target])

        with np.errstate(all="ignore"):
            self._one_each(self.call(note), TRIAL_UNITS)
        if not tried:
            raise InputError(f"{self.what} reads no node. Write it as in lambda on, off: on['y'] < off['y'].")
        targets = tuple(tried)

        def unchecked(*columns: np.ndarray) -> np.ndarray:
            return self._one_each(self.call(self.reader(targets, columns)), len(columns[0]))

        def checked(*columns: np.ndarray) -> np.ndarray:
            if len(columns[0]) <= TRIAL_UNITS:  # Listed outcomes may hold values that were too rare for the trial.
                self._refuse_reading_others(unchecked, columns, [])
            return unchecked(*columns)

        if is_elementwise(lambda column: self.call(lambda target: column)):
            return Formula(targets, unchecked)
        self._refuse_reading_others(unchecked, list(tried.values()), list(known.values()))
        return Formula(targets, checked)

    def call(self, read: Callable[[Target], Any]) -> object:
        """What the function returns where `read` gives the nodes."""
        seen = {name: self._seen(which, read) for name, which in self.worlds.items()}
        by_position, by_keyword = self._arguments
        try:
            return self.function(*(seen[name] for name in by_position), **{name: seen[name] for name in by_keyword})
        except InputError:
            raise
        except Exception as error:
            raise InputError(
                f"{self.what} failed: {type(error).__name__}: {error}. It gets the worlds {quoted(self.worlds)}, and "
                f"{next(iter(self.worlds))}['node'] is an array with a value for each unit: write & and | for `and` "
                "and `or`, and np.where for `if`."
            ) from error

    def reader(self, targets: Sequence[Target], columns: Sequence[Any]) -> Callable[[Target], Any]:
        """For `call`, where the `targets` have these values."""
        known = {target: node_column(column, None) for target, column in zip(targets, columns, strict=True)}

        def read(target: Target) -> Any:
            if target not in known:
                raise InputError(f"{self.what} reads {target[1]!r} only at times. It must always read the same nodes.")
            return known[target]

        return read

    def _seen(self, which: int, read: Callable[[Target], Any]) -> OneWorld:
        return OneWorld(self.twin.world(which), lambda name: read((which, name)))

    @cached_property
    def _arguments(self) -> tuple[list[str], list[str]]:
        """The worlds that the function takes by position, and by keyword."""
        if not callable(self.function) or inspect.isbuiltin(self.function):
            raise InputError(f"{self.what} must be a function of the worlds, not {self.function!r}.")
        by_position: list[str] = []
        by_keyword: list[str] = []
        for each in inspect.signature(self.function).parameters.values():
            left = [name for name in self.worlds if name not in by_position + by_keyword]
            if each.kind is each.VAR_POSITIONAL:
                return by_position + by_keyword + left, []
            if each.kind is each.VAR_KEYWORD:
                by_keyword += left
            elif each.name in self.worlds:
                (by_position if each.kind is each.POSITIONAL_ONLY else by_keyword).append(each.name)
            elif each.default is each.empty:
                raise InputError(
                    f"{self.what} reads the world {each.name!r}, which `worlds` does not name. "
                    f"{did_you_mean(each.name, self.worlds)}"
                )
        return by_position, by_keyword

    def _one_each(self, returned: object, n: int) -> np.ndarray:
        values = np.asarray(returned)
        if values.shape != (n,):
            raise InputError(
                f"{self.what} must return one value for each unit, not shape {values.shape} for {n:,} units. "
                "Return the values themselves: expect() takes their mean."
            )
        return plain_values(self.what, values)

    def _refuse_reading_others(self, function: _OfColumns, columns: Sequence[np.ndarray], known: list[Domain]) -> None:
        inputs = {str(place): column.view() for place, column in enumerate(columns)}
        finite = ((str(place), each.states) for place, each in enumerate(known) if not each.shape)
        states = {place: listed for place, listed in finite if listed is not None}
        if reads_others(lambda some: function(*some.values()), inputs, 0, states):
            raise InputError(
                f"{self.what} reads other units, as a mean or a rank does, but it gets outcomes whose weights it "
                "cannot see. Work out that figure with expect() first, and write the number in its place."
            )
