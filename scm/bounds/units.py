"""From the tables of a junction tree to a short list of kinds of unit, each of which fixes every response."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from scm.bounds.clock import timed
from scm.bounds.layout import Nodes
from scm.bounds.ranges import Floats, Ints
from scm.bounds.tree import Clique, Tree

_NEGLIGIBLE = 1e-14


@dataclass(frozen=True, eq=False)
class Kinds:
    """The `shares` of the kinds, and their responses, stored as runs of kinds that respond alike.

    The run that begins at `response * len(shares) + kind` in `starts` has the value at the same place in `runs`.
    """

    shares: Floats
    starts: Ints
    runs: Ints

    def values(self, kinds: Ints, responses: Ints) -> Ints:
        return self.runs[np.searchsorted(self.starts, responses * len(self.shares) + kinds, side="right") - 1]

    def of(self, responses: list[int]) -> tuple[Kinds, Ints]:
        """The kinds that these responses alone tell apart, and which of them each present kind is."""
        table = self.values(np.arange(len(self.shares))[:, None], np.array(responses))
        distinct, codes = np.unique(table, axis=0, return_inverse=True)
        starts = np.add.outer(np.array(responses) * len(distinct), np.arange(len(distinct)))
        shares = np.bincount(codes.ravel(), self.shares).astype(float)
        return Kinds(shares, starts.ravel(), distinct.T.ravel()), codes.ravel()


@dataclass(frozen=True, eq=False)
class _Steps:
    """A function on the unit interval. It has `values[i]` from `ends[i - 1]` to `ends[i]`."""

    ends: Floats
    values: Ints

    def on(self, ends: Floats) -> Ints:
        """Its value on each interval of a finer division."""
        places: Ints = np.searchsorted(self.ends, ends - _NEGLIGIBLE / 2)
        return self.values.take(places, mode="clip")


def kinds_of_unit(tree: Tree, point: Floats, component: Nodes) -> Kinds:
    """Lay the units along the unit interval, and let each table divide the stretches that its parent gave it."""
    steps: dict[int, _Steps] = {}
    for clique in timed(tree.cliques):
        if tree.owner[clique.responses[0]] in component:
            steps |= _divide(clique, point[clique.columns].clip(0), steps)
    ends = _merged([each.ends for each in steps.values()])
    starts = []
    runs = []
    for response in timed(sorted(response for response, name in tree.owner.items() if name in component)):
        # No data and no question depend on a response that is in no table.
        own = steps.get(response, _Steps(np.ones(1), np.zeros(1, np.int64)))
        first = np.searchsorted(ends - _NEGLIGIBLE / 2, own.ends[:-1], side="right")
        starts.append(response * len(ends) + np.concatenate([[0], first]))
        runs.append(own.values)
    return Kinds(_lengths(ends), np.concatenate(starts), np.concatenate(runs))


def _divide(clique: Clique, table: Floats, steps: dict[int, _Steps]) -> dict[int, _Steps]:
    whole = _within_parent(clique, table, steps) if clique.shared else _from_nothing(table)
    values = np.unravel_index(whole.values, clique.shape[clique.shared :])
    own = clique.responses[clique.shared :]
    return {response: _runs(whole.ends, column) for response, column in zip(own, values, strict=True)}


def _from_nothing(table: Floats) -> _Steps:
    """The cell at each place, for a table that has the whole interval to divide."""
    shares = table if table.any() else np.ones(len(table))
    cells = np.flatnonzero(shares)
    ends = shares[cells].cumsum()
    return _Steps(ends / ends[-1], cells)


def _within_parent(clique: Clique, table: Floats, steps: dict[int, _Steps]) -> _Steps:
    """The cell at each place, where the responses that the table shares with its parent are laid out already."""
    shared = clique.responses[: clique.shared]
    ends = _merged([steps[response].ends for response in shared])
    settings = np.zeros(len(ends), np.int64)
    for response, size in zip(shared, clique.shape, strict=False):
        settings = settings * size + steps[response].on(ends)
    rows = table.reshape(-1, math.prod(clique.shape[clique.shared :]))
    lengths = _lengths(ends)
    pieces = []
    for setting in np.unique(settings):
        row = rows[setting] if rows[setting].any() else np.ones(rows.shape[1])
        here = settings == setting
        pieces.append(_fill(ends[here], lengths[here], row / row.sum()))
    new_ends = np.concatenate([piece.ends for piece in pieces])
    order = np.argsort(new_ends, kind="stable")
    return _Steps(new_ends[order], np.concatenate([piece.values for piece in pieces])[order])


def _fill(ends: Floats, lengths: Floats, shares: Floats) -> _Steps:
    """Share some separate stretches of the interval among the cells, as if the stretches lay end to end."""
    laid = lengths.cumsum()
    cells = np.flatnonzero(shares)
    filled = shares[cells].cumsum() * laid[-1]
    inner = filled[:-1]
    stretch = np.searchsorted(laid, inner).clip(max=len(laid) - 1)
    cuts = np.concatenate([ends[stretch] - (laid[stretch] - inner), ends])
    last = np.searchsorted(filled, laid).clip(max=len(cells) - 1)
    return _Steps(cuts, np.concatenate([cells[:-1], cells[last]]))


def _runs(ends: Floats, values: Ints) -> _Steps:
    wide = _lengths(ends) > _NEGLIGIBLE
    ends = ends[wide]
    values = values[wide]
    changes = np.concatenate([values[1:] != values[:-1], [True]])
    return _Steps(ends[changes], values[changes])


def _merged(divisions: list[Floats]) -> Floats:
    ends = np.unique(np.concatenate([*divisions, [1.0]]).clip(max=1))
    return ends[_lengths(ends) > _NEGLIGIBLE]


def _lengths(ends: Floats) -> Floats:
    """As `np.diff(ends, prepend=0)`, which takes several times as long on the short arrays of each stratum."""
    lengths = ends.copy()
    lengths[1:] -= ends[:-1]
    return lengths
