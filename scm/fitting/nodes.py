"""Each node of a graph, fitted to its column and its parents' columns."""

from __future__ import annotations

import itertools
import math
import warnings
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from scm.bounds.parsing import GraphLike, as_graph
from scm.columns.roles import Columns
from scm.errors import InputError, check_count, did_you_mean, quoted
from scm.fitting.columns import FEW_NUMBERS, Column, read_column, read_columns, read_frame, read_weights
from scm.fitting.residuals import noise_like
from scm.mechanisms.categorical import Categorical
from scm.mechanisms.table import Table
from scm.mechanisms.varying import Varying
from scm.node import FITTED, Constant, Node
from scm.report.numbers import percent
from scm.states import is_text

MAX_TABLE_ROWS = 20_000
"""A discrete node whose parents have more combinations than this gets a classifier in place of a table."""

MAX_PEOPLE = 5_000_000
"""The most rows that weights are spread into, for a node that is not a table."""

_MANY_TIES = 0.2

_ASSUMED = (
    "the graph has no hidden confounding",
    FITTED,
    "the coupling is a choice, which no data can check",
)


def fit_nodes(
    graph: GraphLike,
    table: object,
    *,
    coupling: str | float | None,
    states: Mapping[str, Iterable[object]],
    continuous: Collection[str],
    models: Mapping[str, object],
    weight: str | None,
    seed: int,
) -> dict[str, Node]:
    """See `SCM.fit`."""
    check_count("seed", seed, low=0)
    causal = as_graph(graph)
    frame = read_frame(table)
    has_column = frame.has if isinstance(frame, Columns) else frame.columns.__contains__
    measured = causal.named_after(has_column).measured()
    if measured.confounded:
        first, second = measured.confounded[0]
        raise InputError(
            f"{first!r} and {second!r} share a hidden cause, so the table does not determine their mechanisms. "
            "audits.graph.audit_graph gives bounds for such a graph, and a world to simulate at each end of them."
        )
    for argument, names in (("states", states), ("continuous", continuous), ("models", models)):
        for name in names:
            if name not in measured.nodes:
                raise InputError(
                    f"`{argument}` names {name!r}, which is not in the graph. {did_you_mean(name, measured.nodes)}"
                )
    cells = read_columns(frame, [*measured.nodes, *([] if weight is None else [weight])])
    weights = read_weights(cells, weight)
    read = partial(read_column, cells, weights=weights, continuous=continuous, typed=cells is not table)
    columns = {name: read(name, order=states.get(name)) for name in measured.nodes}
    fitter = _Fitter(
        weights,
        "inverse_cdf" if coupling is None else coupling,
        seed,
        [*cells.notes, *causal.unused_labels(has_column)],
    )
    nodes = {}
    for name in measured.nodes:
        nodes[name] = fitter.node(columns[name], [columns[each] for each in measured.parents[name]], models.get(name))
    if coupling is None and measured.edges:
        fitter.notes.append(
            "The coupling is a choice: the table says how often each outcome occurs, not who would have had which. "
            "This model uses inverse_cdf for discrete nodes. Like its continuous nodes, they keep each person's rank, "
            "and so tend to show the least harm. Name a `coupling`, and see compare_couplings()."
        )
    ranked = [name for name, node in nodes.items() if node.parents and node.noise is not None and not node.couplings]
    if ranked and coupling in ("fresh", "independent"):
        fitter.notes.append(
            f"The {coupling} coupling is for the discrete nodes, and {quoted(ranked)} keep each person's rank. "
            'To draw them anew too, call with_coupling("fresh") on the model.'
        )
    for note in fitter.notes:
        warnings.warn(note, stacklevel=3)
    return nodes


@dataclass(frozen=True, eq=False)
class _Fitter:
    weights: np.ndarray
    coupling: str | float
    seed: int
    notes: list[str] = field(default_factory=list)

    def node(self, target: Column, parents: list[Column], estimator: object) -> Node:
        complete = ~np.isnan([each.numbers for each in (target, *parents)]).any(axis=0)
        rows = np.flatnonzero(complete & (self.weights > 0))
        if not len(rows):
            raise InputError(f"No row of the table has {target.name!r} and all its parents.")
        caveats = []
        if not complete.all():
            self.notes.append(
                f"{np.count_nonzero(~complete):,} of {complete.size:,} rows lack {target.name!r} or a parent of it, "
                "and are left out of its fit. That is fair only if they are like the others with the same parents."
            )
            caveats.append(f"the rows that lack {target.name} or its parents are like the others")
        if not parents:
            if estimator is not None:
                raise InputError(
                    f"Node {target.name!r} has no parents, so it takes no model: leave it out of `models`."
                )
            node = self._root(target, rows)
        elif estimator is None and _fits_table(target, parents):
            node = self._table(target, parents, rows, caveats)
        else:
            from scm.fitting.learners import Learner

            learner = Learner.of(target, parents, self._people(target, rows), self.seed)
            node, kind = learner.node(estimator, self.coupling)
            self.notes.extend(learner.notes)
            self._note_amounts(target, parents, is_given=estimator is not None)
            self._note_unseen(target, parents, rows)
            caveats.append(f"{kind} describes {target.name}, also for parents unlike any in the table")
            if target.states is None and node.noise is not None and not isinstance(node, Varying):
                caveats.append(f"{target.name} has one spread for all parents, since the table shows no other")
        if target.states is None and node.noise is not None:
            self._note_ties(target, rows, caveats)
        return node._with_trial("none" if estimator is None else "short")._assuming(*_ASSUMED, *caveats)

    def _note_amounts(self, target: Column, parents: list[Column], *, is_given: bool) -> None:
        """A user's model gets numbers as they are, since it may select or encode them by their values."""
        for each in parents:
            if each.states is None or is_text(np.array(each.states)):
                continue
            if is_given if each.are_labels else len(each.states) > FEW_NUMBERS:
                self.notes.append(
                    f"The model of {target.name!r} gets the states of {each.name!r} as numbers. Unless it encodes "
                    "them, it takes them as amounts. If they are only names, as those of sites are, make them text."
                )

    def _note_unseen(self, target: Column, parents: list[Column], rows: np.ndarray) -> None:
        """A model can reach an amount that it has not seen, but it knows nothing about such a label."""
        for each in parents:
            if each.states is None or not each.are_labels:
                continue
            counts = np.bincount(each.codes(rows), minlength=len(each.states))
            if unseen := [state for state, count in zip(each.states, counts, strict=True) if not count]:
                self.notes.append(
                    f"The table says nothing about {target.name!r} for {len(unseen):,} of the labels of "
                    f"{each.name!r}, such as {unseen[0]!r}. An intervention that leads there gives a guess."
                )

    def _note_ties(self, target: Column, rows: np.ndarray, caveats: list[str]) -> None:
        values, kinds = np.unique(target.values(rows), return_inverse=True)
        shares = np.bincount(kinds, self.weights[rows]) / self.weights[rows].sum()
        if shares.max() > _MANY_TIES and len(values) > FEW_NUMBERS:
            tie = f"{values[shares.argmax()] + 0:g}"
            self.notes.append(
                f"{percent(shares.max(), 0)} of the rows have {target.name!r} at exactly {tie}, and a continuous node "
                "spreads them around it. A question that turns on that value gets a wrong answer: put the column "
                "into bands."
            )
            caveats.append(f"nothing turns on whether {target.name} is exactly {tie}, as many rows are")

    def _root(self, target: Column, rows: np.ndarray) -> Node:
        if target.states is not None:
            counts = np.bincount(target.codes(rows), self.weights[rows], len(target.states))
            return Categorical(counts / counts.sum(), target.states, coupling=self.coupling)
        values = np.sort(target.values(self._people(target, rows)))
        if values[0] == values[-1]:
            return Constant(values[0])
        return Node(noise=noise_like(values))

    def _table(self, target: Column, parents: list[Column], rows: np.ndarray, caveats: list[str]) -> Node:
        columns = [*parents, target]
        shape = [len(each.states or ()) for each in columns]
        cells = np.ravel_multi_index([each.codes(rows) for each in columns], shape)
        counts = np.bincount(cells, self.weights[rows], math.prod(shape)).reshape(-1, shape[-1])
        keys = list(itertools.product(*(each.states or () for each in parents)))
        empty = ~counts.any(axis=1)
        if empty.any():
            example = ", ".join(
                f"{each.name}={state!r}" for each, state in zip(parents, keys[empty.argmax()], strict=True)
            )
            where = f"{empty.sum():,} of the {len(keys):,} combinations of its parents, such as {example}"
            self.notes.append(
                f"The table says nothing about {target.name!r} for {where}. There it gets its overall distribution, "
                "so an intervention that leads there gives a guess. audits.graph.audit_graph gives bounds instead."
            )
            caveats.append(f"{target.name} has its overall distribution where there are no data: in {where}")
            counts[empty] = counts.sum(axis=0)
        chances = dict(zip(keys, counts / counts.sum(axis=1, keepdims=True), strict=True))
        return Table(chances, target.states, parents=[each.name for each in parents], coupling=self.coupling)

    def _people(self, target: Column, rows: np.ndarray) -> np.ndarray:
        """Each row, once for each person in it."""
        counts = self.weights[rows]
        if (counts % 1).any() or counts.sum() > max(MAX_PEOPLE, len(rows)):
            raise InputError(
                f"Node {target.name!r} is not fitted as a table, so `weight` must count whole people, at most "
                f"{MAX_PEOPLE:,} in all. Round the weights, or put the continuous columns into bands."
            )
        return rows.repeat(counts.astype(np.intp))


def _fits_table(target: Column, parents: list[Column]) -> bool:
    combinations = math.prod(len(each.states or ()) for each in parents)
    return target.states is not None and 0 < combinations <= MAX_TABLE_ROWS
