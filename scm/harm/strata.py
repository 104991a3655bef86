"""Bounds for any model: Frechet's or Makarov's within strata of units, averaged. They use no more of the graph than
which nodes the action cannot change."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np

from scm.bounds.ranges import Bounds
from scm.harm.bounds import utility_bounds
from scm.harm.utility import UTILITY
from scm.queries.domains import domain
from scm.queries.evidence import Evidence, NotApplicable
from scm.queries.observations import rows_of_each
from scm.queries.outcomes import Outcomes
from scm.queries.phrases import listing
from scm.queries.solve import DEFAULT_UNITS, Options, solve_one
from scm.queries.twin import AFTER, BEFORE, Twin
from scm.shifts import steps_of
from scm.states import State, is_text, same
from scm.structure import Structure, ancestors

_MAX_STRATA = 1_000
_UNITS_PER_STRATUM = 1_000
_BINS = 8


class Strata:
    """The two worlds' utilities, by the observed nodes that the action leaves alone and by the values that it sets."""

    def __init__(
        self, model: Structure, twin: Twin, evidence: Evidence, groups: Sequence[str], options: Options
    ) -> None:
        changed = [name for name in model.nodes if twin.before.nodes[name] is not twin.after.nodes[name]]
        scalar = [name for name in changed if not domain(twin.before, name).shape]
        most = _MAX_STRATA if options.method != "sampling" else (options.n or DEFAULT_UNITS) // _UNITS_PER_STRATUM
        covariates = _covariates(twin, min(most, _MAX_STRATA))
        targets = [(world, name) for name in (UTILITY, *changed) for world in (BEFORE, AFTER)]
        targets += [(BEFORE, name) for name in (*covariates, *groups)]
        outcomes = solve_one(twin, targets, evidence, options)
        if outcomes.closed_form or outcomes.method == "inversion":
            raise NotApplicable("These outcomes are not units that strata could divide.")
        self._outcomes = outcomes
        self._values = {target: each[0] for target, each in zip(targets, outcomes.values, strict=True)}
        self._alike = np.ones(outcomes.weights.shape[1], bool)
        for name in changed:
            self._alike &= _agree(self._values[BEFORE, name], self._values[AFTER, name])
        keys = [_binned(self._values[BEFORE, name]) for name in covariates]
        self.used = "a perfect experiment"
        if covariates:
            self.used += f", within groups by {listing(covariates)}"
        if self._alike.all():
            self.used = "only that the two worlds set every unit alike"
        elif all(_is_foreseen(model, twin, name) for name in changed):
            keys += [_binned(self._values[world, name]) for name in scalar for world in (BEFORE, AFTER)]
            keys.append(self._alike)
            self.used += f", and what each world does with {listing(changed)} for each unit"
        else:
            self._alike[:] = False
        self._strata = np.zeros(len(self._alike), np.intp)
        for key in keys:
            self._strata = np.unique(self._strata * (key.max() + 1) + key, return_inverse=True)[1]

    def bounds(self, group: Mapping[str, State]) -> dict[str, Bounds]:
        kept = np.ones(len(self._alike), bool)
        for name, value in group.items():
            kept &= same(self._values[BEFORE, name], np.array(value))
        weights = self._outcomes.weights[0] / self._outcomes.weights[0, kept].sum()
        rows = np.flatnonzero(kept & ~self._alike)
        totals = np.zeros((2, 2))
        strata = rows_of_each(np.unique(self._strata[rows], return_inverse=True)[1]) if len(rows) else []
        for members in (rows[each] for each in strata):
            before, after = (self._values[world, UTILITY][members] for world in (BEFORE, AFTER))
            share = weights[members].sum()
            own = weights[members] / share
            totals += share * np.array([utility_bounds(before, after, own), utility_bounds(after, before, own)])
        harmed, benefited = totals.clip(0, 1).tolist()
        return {"harmed": Bounds(*harmed), "benefited": Bounds(*benefited)}


def plain_bounds(outcomes: Outcomes) -> dict[str, Bounds]:
    """From the two worlds' distributions of utility alone."""
    before, after = (each[0] for each in outcomes.values[:2])
    weights = outcomes.weights[0]
    return {"harmed": utility_bounds(before, after, weights), "benefited": utility_bounds(after, before, weights)}


def _covariates(twin: Twin, most: int) -> list[str]:
    """The observed causes of the utility that the action leaves alone, the nearest first, while the strata are few."""
    causes = ancestors(twin.before, [UTILITY]) | ancestors(twin.after, [UTILITY])
    direct = {parent for name in twin.reached & causes for parent in twin.before.nodes[name].parents}
    candidates = [name for name in reversed(twin.before.order) if name in causes and name not in twin.reached]
    chosen = []
    strata = 1
    for name in sorted(candidates, key=lambda name: name not in direct):
        known = domain(twin.before, name)
        if twin.before.nodes[name].latent or known.shape:
            continue
        count = int(_binned(known.seen).max()) + 1
        if count > 1 and strata * count <= most:
            chosen.append(name)
            strata *= count
    return chosen


def _is_foreseen(model: Structure, twin: Twin, name: str) -> bool:
    """Whether one could note, before acting, the value that the node would have in each world."""
    for node in (twin.before.nodes[name], twin.after.nodes[name]):
        new_steps = [step for step in steps_of(node) if step not in steps_of(model.nodes[name])]
        if twin.reached.intersection(node.parents) or any(step.noise is not None for step in new_steps):
            return False
    return not model.nodes[name].latent


def _agree(before: np.ndarray, after: np.ndarray) -> np.ndarray:
    if before.shape != after.shape or is_text(before) != is_text(after):
        return np.zeros(len(before), bool)
    return np.asarray((before == after).reshape(len(before), -1).all(axis=1))


def _binned(values: np.ndarray) -> np.ndarray:
    """A code for each value, or for its quantile's bin if it is a number with many values."""
    levels, codes = np.unique(values, return_inverse=True)
    if values.dtype.kind in "fiu" and len(levels) > 4 * _BINS:
        return np.searchsorted(np.quantile(values, np.arange(1, _BINS) / _BINS), values)
    return codes
