"""Fresh units with and without a treatment. A method is shown only their rows."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

import networkx as nx
import numpy as np

from scenarios.treatments.better import Better, is_binary
from scenarios.treatments.populations import MANY_UNITS, POPULATIONS, alike, seeds
from scm.errors import InputError
from scm.estimate import Estimate
from scm.model import SCM
from scm.node import Node
from scm.noise import Uniform
from scm.worlds import World

if TYPE_CHECKING:
    import pandas as pd

NEW_UNITS = 20_000

EFFECT = "effect"
AGAINST_NOBODY = "against_nobody"
AGAINST_USUAL = "against_usual"
TARGETS = {"effects": (EFFECT,), "policy": (AGAINST_NOBODY, AGAINST_USUAL)}
"""The kinds of method that are tried on new units. A policy's target says what its harm is counted from."""

_UTILITY = "(utility)"
_TRIAL_UNITS = 5_000
_REDRAWS = 200
_TRIAL_SHARES = (0.1, 0.5, 0.9)


class Floors(NamedTuple):
    """The RMSE and the regret below which no method can get from the new rows."""

    rmse: Estimate
    regret: Estimate


class NewUnits(NamedTuple):
    """The same units in the model as it stands, all under control, and all treated."""

    usual: World
    control: World
    treated: World


@dataclass(frozen=True, kw_only=True, eq=False)
class Treatment:
    """The node `name` of `model`, at the level `treated` against `control`.

    Args:
        model: The world as it stands, which is usual care.
        name: The treatment's node.
        treated: Its level under treatment.
        control: Its level without.
        better: The outcome, and what is better.
        known: The nodes that new rows show.
        seed: Fixes the units from which the world's own figures are simulated.
        units: How many new units each replication has.
        crowded: Whether mechanisms read other units, so that every population must have that size.
        recorded: Turns the known nodes of a world into rows, if a study does not record them as they are.
        notes: What else a reader must know of the new units.
    """

    model: SCM
    name: str
    treated: object = True
    control: object = False
    better: Better
    known: tuple[str, ...]
    seed: int
    units: int = NEW_UNITS
    crowded: bool = False
    recorded: Callable[[World], pd.DataFrame] | None = None
    notes: tuple[str, ...] = ()

    def draw(self, seed: int, n: int | None = None) -> NewUnits:
        """New units: `n` of them if that is given and the size of a population does not matter."""
        size = self.units if self.crowded or n is None else n
        usual = self._scored.run(self._scored.draw(size, seed))
        new = NewUnits(usual, usual.do({self.name: self.control}), usual.do({self.name: self.treated}))
        if not all(np.isfinite(utility(world)).all() for world in new):
            raise InputError(f"For some units, {self.better.quantity} is NaN or infinite, so they have no effect.")
        return new

    def rows(self, new: NewUnits) -> pd.DataFrame:
        """What is known of the units before treatment, in a table of its own."""
        rows = self.recorded(new.usual) if self.recorded else new.usual.to_frame(self.known)
        return rows.copy()

    def effects(self, new: NewUnits) -> np.ndarray:
        """Each unit's own effect."""
        node = self.better.outcome if self.acts_on_outcome else _UTILITY
        return np.asarray(new.treated[node].astype(float) - new.control[node])

    def under(self, new: NewUnits, chosen: np.ndarray) -> np.ndarray:
        """Each unit's utility when those `chosen` are treated, and the others are not."""
        levels = np.where(chosen, new.treated[self.name], new.control[self.name])
        return utility(new.usual.do({self.name: Node(lambda u: levels, Uniform())}))

    @cached_property
    def columns(self) -> list[str]:
        """Those of the new rows."""
        return list(self.rows(self._trial).columns)

    @property
    def settings(self) -> dict[str, object]:
        """What a method may ask for by name."""
        levels = {"treated": self.treated, "control": self.control}
        return {"treatment": self.name, "outcome": self.better.outcome, "covariates": self.columns} | levels

    @cached_property
    def acts_on_outcome(self) -> bool:
        """Whether effects are on the outcome as the table has it. Saying which way is better never turns their sign."""
        if self.better.utility is not None:
            return False
        return self.better.good is None or all(is_binary(world[self.better.outcome]) for world in self._trial)

    @cached_property
    def spills_over(self) -> bool:
        """Whether some unit's utility changes with the treatment of others, when random shares are treated."""
        new = self._trial
        lots = np.random.default_rng(self.seed).random(new.usual.units.n)
        choices = [lots < share for share in _TRIAL_SHARES]
        return not all(alike(self.under(new, chosen), on_their_own(new, chosen)) for chosen in choices)

    @cached_property
    def mean_effect(self) -> Estimate:
        """The mean effect of treating everyone in place of nobody."""
        if not self.crowded:
            return Estimate.of_mean(self.effects(self.draw(self.seed, MANY_UNITS)))
        return Estimate.of_mean([self.effects(self.draw(each)).mean() for each in seeds(self.seed, POPULATIONS)])

    @cached_property
    def floors(self) -> Floors:
        """From units that keep all that lies behind their rows, while the rest of their noise is drawn again and again.

        The variance of a unit's effect over those draws is error for any prediction. Any choice for it loses either its
        mean gain or its mean loss. A row may tell less than what lies behind it, so these are lower bounds.
        """
        first = self._trial
        graph = self.model.graph()
        behind = set(self.known).union(*(nx.ancestors(graph, name) for name in self.known))
        unseen = [name for name in self._scored.nodes if name not in behind]
        centre = self.effects(first)
        shift, squares, gain, loss = np.zeros((4, len(centre)))
        for draw in range(1, _REDRAWS + 1):
            control = first.control.redraw(*unseen, draw=draw)
            again = NewUnits(first.usual, control, control.do({self.name: self.treated}))
            deviation = self.effects(again) - centre
            shift += deviation
            squares += deviation**2
            change = utility(again.treated) - utility(again.control)
            gain += np.maximum(change, 0)
            loss += np.maximum(-change, 0)
        variance = Estimate.of_mean(np.maximum(squares - shift**2 / _REDRAWS, 0) / (_REDRAWS - 1))
        root = math.sqrt(variance.value)
        error = variance.standard_error / (2 * root) if root else 0.0
        return Floors(Estimate.normal(root, error, variance.n), Estimate.of_mean(np.minimum(gain, loss) / _REDRAWS))

    @cached_property
    def _scored(self) -> SCM:
        return SCM({**self.model.nodes, _UTILITY: self.better.node()})

    @cached_property
    def _trial(self) -> NewUnits:
        return self.draw(self.seed, _TRIAL_UNITS)


def utility(world: World) -> np.ndarray:
    """Each unit's utility in one of the worlds of `NewUnits`."""
    return world[_UTILITY].astype(float)


def on_their_own(new: NewUnits, chosen: np.ndarray) -> np.ndarray:
    """Each unit's utility when those `chosen` are treated, if only its own treatment matters to it."""
    return np.where(chosen, utility(new.treated), utility(new.control))


def known_before(model: SCM, treatment: str, outcome: str) -> tuple[str, ...]:
    """The observed nodes, less the treatment, the outcome and all that follows from either."""
    graph = model.graph()
    later = {treatment, outcome} | nx.descendants(graph, treatment) | nx.descendants(graph, outcome)
    return tuple(name for name, node in model.nodes.items() if not node.latent and name not in later)


def with_numbers(rows: pd.DataFrame) -> pd.DataFrame:
    """The rows with 0 and 1 for booleans, as the built-in studies record them."""
    return rows.astype(dict.fromkeys(rows.select_dtypes(bool).columns, int))
