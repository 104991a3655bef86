"""Bounds for any model: Frechet's or Makarov's within strata of units, averaged. They use no more of the graph than
which nodes the action cannot change."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from scm.bounds.ranges import Bounds
from scm.errors import listing
from scm.harm.bounds import margin_bounds
from scm.harm.decisions import Decisions
from scm.harm.utility import UTILITY, harm_formulas
from scm.queries.domains import domain
from scm.queries.evidence import NotApplicable
from scm.queries.inquiry import Inquiry
from scm.queries.observations import rows_of_each
from scm.queries.solve import DEFAULT_UNITS, solve_one
from scm.queries.twin import AFTER, BEFORE, THIRD, Target, Twin
from scm.states import State, is_text, same
from scm.structure import Structure, ancestors

_MAX_STRATA = 1_000
_UNITS_PER_STRATUM = 1_000
_BINS = 8
_FEW_VALUES = 4
_FEW_NODES = 3


class Strata:
    """The two worlds' utilities, by the observed nodes that the action leaves alone and by the values that it sets."""

    def __init__(self, model: Structure, inquiry: Inquiry, groups: Sequence[Target], readers: Sequence[str]) -> None:
        twin = inquiry.twin
        options = inquiry.options
        decisions = Decisions.of(model, twin)
        if decisions.spill_over(readers):
            decisions = replace(decisions, can_be_told=False, recorded=None)
        most = _MAX_STRATA if options.method != "sampling" else (options.n or DEFAULT_UNITS) // _UNITS_PER_STRATUM
        covariates = _covariates(twin, min(most, _MAX_STRATA))
        compared = dict.fromkeys([UTILITY, *decisions.changed, *decisions.felt])
        targets = [(world, name) for name in compared for world in (BEFORE, AFTER)]
        targets += [(BEFORE, name) for name in covariates] + list(groups)
        if decisions.recorded is not None:
            targets.append((THIRD, decisions.recorded))
        outcomes = solve_one(twin, targets, inquiry.evidence, options)
        if outcomes.closed_form or outcomes.method == "inversion":
            raise NotApplicable("These outcomes are not units that strata could divide.")
        self._outcomes = outcomes
        self._group_worlds = {name: world for world, name in groups}
        self._values = {target: each[0] for target, each in zip(targets, outcomes.values, strict=True)}
        self._alike = np.ones(outcomes.weights.shape[1], bool)
        for name in decisions.felt:
            self._alike &= _agree(self._values[BEFORE, name], self._values[AFTER, name])
        keys = [_binned(self._values[BEFORE, name]) for name in covariates]
        self.used = "a perfect experiment"
        if covariates:
            self.used += f", within groups by {listing(covariates)}"
        if self._alike.all():
            self.used = "only that the two worlds set every unit alike"
        elif decisions.can_be_told:
            keys += [*self._decided(decisions), self._alike]
            self.used += f", and what each world does with {listing(decisions.felt)} for each unit"
        else:
            self._alike[:] = False
        self._natural = None
        if decisions.recorded is not None:
            self._natural = self._values[THIRD, decisions.recorded]
            keys.append(_binned(self._natural))
            self.used += f", with records of {decisions.recorded} as Tian and Pearl use them"
        self._strata = np.zeros(len(self._alike), np.intp)
        for key in keys:
            self._strata = np.unique(self._strata * (key.max() + 1) + key, return_inverse=True)[1]

    def bounds(self, group: Mapping[str, State]) -> dict[str, Bounds]:
        """The harm and the benefit in a group."""
        kept = self._members(group)
        return self._measures(kept, kept)

    def causation(self, group: Mapping[str, State], untreated: State, treated: State) -> dict[str, Bounds]:
        """The probabilities of causation, where the worlds are those two. Each is a share who benefit."""
        kept = self._members(group)
        bounds = {"necessity_and_sufficiency": self._measures(kept, kept)["benefited"]}
        if self._natural is not None:
            for name, level, meets in (
                ("necessity", treated, self._values[AFTER, UTILITY]),
                ("sufficiency", untreated, ~self._values[BEFORE, UTILITY]),
            ):
                arm = kept & same(self._natural, np.array(level))
                if (arm & meets).any():
                    bounds[name] = self._measures(arm, arm & meets)["benefited"]
        return bounds

    def _decided(self, decisions: Decisions) -> list[np.ndarray]:
        """A key for each world's value of the nodes that are set, and of a few finite ones that follow from them."""
        keys = {}
        for name in dict.fromkeys([*decisions.changed, *decisions.felt]):
            if name in decisions.foreseen and all(self._values[world, name].ndim == 1 for world in (BEFORE, AFTER)):
                keys[name] = [_binned(self._values[world, name]) for world in (BEFORE, AFTER)]
        following = [name for name in keys if name not in decisions.changed and np.max(keys[name]) < _FEW_VALUES]
        chosen = [name for name in keys if name in decisions.changed] + following[:_FEW_NODES]
        return [key for name in chosen for key in keys[name]]

    def _members(self, group: Mapping[str, State]) -> np.ndarray:
        kept = np.ones(len(self._alike), bool)
        for name, value in group.items():
            kept &= same(self._values[self._group_worlds[name], name], np.array(value))
        return kept

    def _measures(self, kept: np.ndarray, whole: np.ndarray) -> dict[str, Bounds]:
        """The harm and the benefit of the units `kept`, over all the units in the `whole`."""
        weights = self._outcomes.weights[0] / self._outcomes.weights[0, whole].sum()
        rows = np.flatnonzero(kept & ~self._alike)
        totals = {name: np.zeros(2) for name in harm_formulas(BEFORE, AFTER)}
        strata = rows_of_each(np.unique(self._strata[rows], return_inverse=True)[1]) if len(rows) else []
        for members in (rows[each] for each in strata):
            before, after = (self._values[world, UTILITY][members] for world in (BEFORE, AFTER))
            share = weights[members].sum()
            for name, bounds in margin_bounds(before, after, weights[members] / share).items():
                totals[name] += share * np.array(bounds)
        for name in ("harmed", "benefited"):
            totals[name] = totals[name].clip(0, 1)
        return {name: Bounds(*each.tolist()) for name, each in totals.items()}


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
