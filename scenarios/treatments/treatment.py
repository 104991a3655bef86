"""Fresh units with and without a treatment. A method is shown only their rows."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from scenarios.treatments.better import Better
from scenarios.treatments.floors import least_regret, least_rmse
from scenarios.treatments.populations import MANY_UNITS, POPULATIONS, alike, seeds
from scm.correlation import ThirdSetting
from scm.errors import InputError
from scm.estimate import Estimate
from scm.harm.utility import UTILITY, check_utility
from scm.model import SCM
from scm.node import Node
from scm.noise import Uniform
from scm.structure import Structure, ancestors, from_elsewhere
from scm.units import Units
from scm.worlds import World, simulate

if TYPE_CHECKING:
    import pandas as pd

NEW_UNITS = 20_000

EFFECT = "effect"
AGAINST_NOBODY = "against_nobody"
AGAINST_USUAL = "against_usual"
TARGETS = {"effects": (EFFECT,), "policy": (AGAINST_NOBODY, AGAINST_USUAL)}
"""The kinds of method that are tried on new units. A policy's target says what its harm is counted from."""

_TRIAL_UNITS = 5_000
_TRIAL_SHARES = (0.1, 0.5, 0.9)


class _Effort(NamedTuple):
    """A floor comes from at most so many populations of so many units, whose unseen noise has so many draws."""

    populations: int
    units: int
    draws: int


_FOR_RMSE = _Effort(40, 50_000, 3)
_FOR_REGRET = _Effort(8, 5_000, 200)


class NewUnits(NamedTuple):
    """The same units in the model as it stands, all under control, and all treated.

    A negative correlation pairs the last two. Unless `usual_is_paired`, the first is a third world beside them, in
    which a unit's fate may be compared with neither.
    """

    usual: World
    control: World
    treated: World
    usual_is_paired: bool = True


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
        control, treated = self._both_levels(self._scored.draw(size, seed))
        try:
            new = NewUnits(self._beside(control, self._scored), control, treated)
        except ThirdSetting:
            new = NewUnits(self._beside(control, self._scored, alone=True), control, treated, usual_is_paired=False)
        if not all(np.isfinite(utility(world)).all() for world in (new.usual, control, treated)):
            raise InputError(f"For some units, {self.better.quantity} is NaN or infinite, so they have no effect.")
        return new

    def rows(self, new: NewUnits) -> pd.DataFrame:
        """What is known of the units before treatment, in a table of its own."""
        rows = self.recorded(new.usual) if self.recorded else new.usual.to_frame(self.known)
        return rows.copy()

    def effects(self, new: NewUnits) -> np.ndarray:
        """Each unit's own effect."""
        return _change(self._affected, new.control, new.treated)

    def under(self, new: NewUnits, chosen: np.ndarray) -> np.ndarray:
        """Each unit's utility when those `chosen` are treated, and the others are not."""
        levels = np.where(chosen, new.treated[self.name], new.control[self.name])
        # Through do(), the new node would take over the old one's coupling.
        model = SCM({**self._scored.nodes, self.name: Node(lambda u: levels, Uniform())})
        return utility(self._beside(new.control, model))

    def check_usual_care(self, new: NewUnits | None = None) -> None:
        """Refuse to count harm from usual care where that is a third world, for these units or for some on trial."""
        if not (new or self._trial).usual_is_paired:
            raise InputError(
                f"The target {AGAINST_USUAL!r} needs three worlds here, since usual care is for some units neither "
                f"{self.name} = {self.treated!r} nor {self.control!r}. The opposed coupling or a negative correlation "
                f'pairs only two. Use the target {AGAINST_NOBODY!r}, or the coupling "fresh" or one from 0 to 1.'
            )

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
        new = self._trial
        return self.better.keeps_scale(world[self.better.outcome] for world in (new.usual, new.control, new.treated))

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
    def rmse_floor(self) -> Estimate:
        """The RMSE below which no method can get from the new rows."""
        return least_rmse(self._redrawn(self._affected, _FOR_RMSE), crowded=self.crowded)

    @cached_property
    def regret_floor(self) -> Estimate:
        """The regret below which no policy can get from the new rows."""
        return least_regret(self._redrawn(UTILITY, _FOR_REGRET), crowded=self.crowded)

    def _redrawn(self, node: str, effort: _Effort) -> Iterator[Iterator[np.ndarray]]:
        """For each population, what treatment does to `node` in each draw of the noise that lies behind no row."""
        behind = ancestors(self.model, self.known)
        unseen = [name for name in self._scored.nodes if name not in behind]

        def changes(units: Units) -> Iterator[np.ndarray]:
            control = None
            for draw in range(effort.draws):
                control, treated = self._both_levels(units.redraw(*unseen, draw=draw), like=control)
                yield _change(node, control, treated)

        size = self.units if self.crowded else effort.units
        return (changes(self._scored.draw(size, seed)) for seed in seeds(self.seed, effort.populations))

    def _both_levels(self, units: Units, like: World | None = None) -> tuple[World, World]:
        """The units under control and treated, which are paired with each other whatever usual care is."""
        untreated, treated = self._at_levels
        control = simulate(untreated, units, like, first=untreated)
        return control, self._beside(control, treated)

    def _beside(self, control: World, model: Structure, *, alone: bool = False) -> World:
        return simulate(model, control.units, control, alone=alone, first=control.model)

    @property
    def _affected(self) -> str:
        return self.better.outcome if self.acts_on_outcome else UTILITY

    @cached_property
    def _scored(self) -> Structure:
        return self.better.scored(self.model)

    @cached_property
    def _at_levels(self) -> tuple[Structure, Structure]:
        return self._scored.do({self.name: self.control}), self._scored.do({self.name: self.treated})

    @cached_property
    def _trial(self) -> NewUnits:
        return self.draw(self.seed, _TRIAL_UNITS)


def utility(world: World) -> np.ndarray:
    """Each unit's utility in one of the worlds of `NewUnits`."""
    return check_utility(world[UTILITY]).astype(float)


def _change(node: str, control: World, treated: World) -> np.ndarray:
    return np.asarray(treated[node].astype(float) - control[node])


def on_their_own(new: NewUnits, chosen: np.ndarray) -> np.ndarray:
    """Each unit's utility when those `chosen` are treated, if only its own treatment matters to it."""
    return np.where(chosen, utility(new.treated), utility(new.control))


def known_before(model: SCM, treatment: str, outcome: str) -> tuple[str, ...]:
    """The observed nodes, less the treatment, the outcome, values from other worlds, and all that follows from them."""
    later = {treatment, outcome, *from_elsewhere(model)}
    observed = [name for name, node in model.nodes.items() if not node.latent]
    return tuple(name for name in observed if later.isdisjoint(ancestors(model, [name])))


def with_numbers(rows: pd.DataFrame) -> pd.DataFrame:
    """The rows with 0 and 1 for booleans, as the built-in studies record them."""
    return rows.astype(dict.fromkeys(rows.select_dtypes(bool).columns, int))
