"""What is compared: two ways of giving the treatment, for some people, on the outcome's scale."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from audits.graph.columns import read_variable
from audits.graph.design import Data, node_named
from audits.graph.scale import Scale
from audits.tables import Table
from scm.bounds.question import NATURAL, Mean, Regime, Rule
from scm.bounds.ranges import Ints
from scm.errors import InputError
from scm.node import Node
from scm.policy import treats_everyone

Policy: TypeAlias = str | Callable[..., ArrayLike]
"""A column with the treatment that each row would get, a function of nodes, or "everyone", "nobody" or "given"."""

UNDEFINED = -1


@dataclass(frozen=True, eq=False)
class Care:
    """One way of giving the treatment, and its name in a sentence. It says nothing for the people in `gaps`.

    It may give everyone the same `arm`, or follow a `column`.
    """

    regime: Regime
    words: str
    gaps: Mean | None = None
    arm: int | None = None
    column: str | None = None

    @property
    def reads(self) -> set[str]:
        return {name for rule in self.regime.rules.values() for name in rule.reads}


@dataclass(frozen=True, eq=False)
class Contrast:
    """The care `before` and `after`, for the `subgroup`. `control` and `treated` are places among the arms."""

    before: Care
    after: Care
    control: int
    treated: int
    scale: Scale
    subgroup: Mapping[str, list[int]]
    group: Mean | None


class Reader:
    """Turns the user's names and values into the places that the solver works with."""

    def __init__(self, data: Data, records: Table, treated: object, control: object) -> None:
        self.data = data
        self.records = records
        self.treatment = data.variables[data.treatment]
        self.named = (control, treated)
        self.earlier = [name for name in data.graph.nodes if name not in data.graph.descendants([data.treatment])]

    def contrast(self, scale: Scale, policy: Policy, baseline: Policy, subgroup: Mapping[str, object]) -> Contrast:
        control, treated = self._arms()
        arms = {"nobody": control, "everyone": treated}
        members: dict[str, list[int]] = {}
        for given, values in subgroup.items():
            name = node_named(given, self.data.graph, "subgroup")
            members[name] = self.data.variables[name].places(values, "subgroup")
        return Contrast(
            before=self._care(baseline, "baseline", arms),
            after=self._care(policy, "policy", arms),
            control=control,
            treated=treated,
            scale=scale,
            subgroup=members,
            group=self._group(members),
        )

    def _arms(self) -> tuple[int, int]:
        variable = self.treatment
        named = zip(variable.labelled.arms(*self.named[::-1])[::-1], ("control", "treated"), strict=True)
        control, treated = (None if value is None else variable.code(value, argument) for value, argument in named)
        meanings = [variable.labelled.meaning(value) for value in variable.values]
        if control is None and treated is None and meanings in ([0, 1], [1, 0]):
            # This says which label is read as yes, and refuses a placebo that is stored as 1.
            self.records.binary(variable.name, arms=True, advice="Or name the two arms with `treated` and `control`.")
            return meanings.index(0), meanings.index(1)
        if len(variable.values) == 2 and control is None and treated is not None:
            return 1 - treated, treated
        if len(variable.values) == 2 and treated is None and control is not None:
            return control, 1 - control
        if control is None or treated is None:
            raise InputError(
                f"The treatment {variable.name!r} has the values {list(variable.values[:12])}. Say which two to "
                "compare with `treated` and `control`."
            )
        if control == treated:
            raise InputError("`treated` and `control` name the same value. Name two different ones.")
        return control, treated

    def _care(self, policy: Policy, argument: str, arms: Mapping[str, int]) -> Care:
        name = self.treatment.name
        if not isinstance(policy, str):
            return Care(Regime({name: self._from_function(policy, argument)}), f"{name} set by the {argument}")
        if self.records.has(policy) and self.records.column(policy) != self.records.column(name):
            return self._from_column(policy, argument, arms)
        if policy not in arms and (policy == "given" or self.records.has(policy)):
            return Care(NATURAL, f"{name} as the records show it")
        everyone = treats_everyone(policy)
        if everyone is None:
            raise InputError(f"`{argument}` is {policy!r}. Name a column, or give everyone, nobody or given.")
        arm = arms["everyone" if everyone else "nobody"]
        return Care(Regime.fixing(name, arm), f"{name} = {self.treatment.values[arm]}", arm=arm)

    def _from_function(self, function: Callable[..., ArrayLike], argument: str) -> Rule:
        if not callable(function):
            raise InputError(f"`{argument}` must be a column's name or a function of nodes, not {function!r}.")
        node = Node(function)
        reads = tuple(node_named(name, self.data.graph, argument) for name in node.parents)
        for name in set(reads).difference(self.earlier, [self.treatment.name]):
            raise InputError(f"`{argument}` reads {name!r}, which the treatment affects, so it is not known in time.")
        shape = tuple(self.data.sizes[name] for name in reads)
        grid = np.meshgrid(*(self.data.variables[name].values for name in reads), indexing="ij")
        inputs = {parent: column.ravel() for parent, column in zip(node.parents, grid, strict=True)}
        if inputs and node.reads_others(argument, inputs):
            raise InputError(
                f"`{argument}` compares people with one another, as a mean or a rank does, and the audit would apply "
                "it to each kind of person once. Work out the cut-off first, and compare with that number."
            )
        given, places = np.unique(node.evaluate(argument, inputs, math.prod(shape)), return_inverse=True)
        codes = np.array([self.treatment.code(value, argument) for value in given.tolist()])
        return Rule(codes[places].reshape(shape), reads)

    def _from_column(self, column: str, argument: str, arms: Mapping[str, int]) -> Care:
        """The fewest nodes before the treatment that settle the column, as a rule."""
        advice = read_variable([self.records], column, typed=False)
        names_arms = advice.labelled.shown and set(advice.values) <= set(self.treatment.values)
        if advice.is_binary and not self.treatment.is_yes_no and not names_arms:
            codes = np.array([arms["nobody"], arms["everyone"]])[advice.codes]
        else:
            codes = np.array([self.treatment.code(value, argument) for value in advice.values])[advice.codes]
        reads = [name for name in self.earlier if self.records.column(name) == self.records.column(column)]
        reads = reads or list(self.earlier)
        if self._lookup(reads, codes) is None:
            raise InputError(
                f"The nodes before the treatment do not settle the column {column!r} of `{argument}`. Add it to "
                "`graph`, with arrows from what it is computed from, and <-> to the nodes that it may predict."
            )
        for name in sorted(reads, key=lambda each: (-self.data.sizes[each], each)):
            fewer = [each for each in reads if each != name]
            if self._lookup(fewer, codes) is not None:
                reads = fewer
        values = self._lookup(reads, codes)
        assert values is not None
        gaps = None
        if (values == UNDEFINED).any():
            gaps = Mean(tuple((NATURAL, name) for name in reads), (values == UNDEFINED).astype(float))
        rule = Rule(np.maximum(values, 0), tuple(reads))
        words = f"{self.treatment.name} as the column {column} says"
        return Care(Regime({self.treatment.name: rule}), words, gaps, column=column)

    def _lookup(self, reads: Sequence[str], codes: Ints) -> Ints | None:
        shape = [self.data.sizes[name] for name in reads]
        cells = np.zeros(len(codes), np.int64)
        for name, size in zip(reads, shape, strict=True):
            cells = cells * size + self.data.variables[name].codes[: len(codes)]
        values = np.full(math.prod(shape), UNDEFINED)
        values[cells] = codes
        return values.reshape(shape) if (values[cells] == codes).all() else None

    def _group(self, members: Mapping[str, list[int]]) -> Mean | None:
        if not members:
            return None
        inside = np.zeros([self.data.sizes[name] for name in members])
        for cell in itertools.product(*members.values()):
            inside[cell] = 1
        return Mean(tuple((NATURAL, name) for name in members), inside)
