"""Random small models and questions about up to three worlds, each with its answer from listing all the noise.

The brute force shares no code with the engine. Every probability is a number of quarters, so a node's noise is one of
four equally likely cells, and a unit is a choice of a cell for each draw that it needs.
"""

import itertools
from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from scm import SCM, Categorical, Node, Table, Under

CELLS = 4
COUPLINGS = ("inverse_cdf", "inverse_cdf", "fresh", "opposed", "gumbel_max")


@dataclass(frozen=True)
class Spec:
    """For each combination of the parents, `rows` has the state that each cell gives. None is no noise."""

    parents: tuple
    size: int
    rows: dict
    coupling: str | None


class Undrawn(Exception):
    """A draw that the unit does not have yet."""


class Undefined(Exception):
    """An opposed node in a third setting."""


def random_specs(rng):
    specs = {}
    shared = rng.choice([None, *COUPLINGS], p=[0.5] + [0.1] * 5)
    for name in "ABCDE"[: rng.integers(3, 6)]:
        parents = tuple(each for each in specs if rng.random() < 0.65)[-3:]
        coupling = None if parents and rng.random() < 0.15 else str(shared or rng.choice(COUPLINGS))
        size = 2 if coupling == "gumbel_max" else int(rng.integers(2, 4))  # Two Gumbel draws keep each unit's rank.
        rows = {}
        for key in itertools.product(*(range(specs[each].size) for each in parents)):
            rows[key] = sorted(rng.integers(0, size, CELLS if coupling else 1).tolist())
        specs[name] = Spec(parents, size, rows, coupling)
    return specs


def as_model(specs):
    nodes = {}
    for name, spec in specs.items():
        states = range(spec.size)
        chances = {key: np.bincount(cells, minlength=spec.size) / CELLS for key, cells in spec.rows.items()}
        if spec.coupling is None:
            table = np.reshape([cells[0] for cells in spec.rows.values()], [specs[each].size for each in spec.parents])
            nodes[name] = Node(lambda *values, table=table: table[values], parents=spec.parents, states=states)
        elif spec.parents:
            nodes[name] = Table(chances, states, parents=spec.parents, coupling=spec.coupling)
        else:
            nodes[name] = Categorical(chances[()], states, coupling=spec.coupling)
    return SCM(nodes)


def random_action(rng, specs, depth=0, without=None):
    """For some nodes: ("value", v), ("policy", read, table), where `read` may be the node, or ("under", action)."""
    names = list(specs)
    action = {}
    for name in rng.choice(names[:-1], rng.integers(0 if depth else 1, 3), replace=False).tolist():
        kind = rng.choice(["value", "policy", "under"], p=[0.45, 0.15, 0.4] if depth < 2 else [0.8, 0.2, 0])
        if name == without:
            continue
        if kind == "value":
            action[name] = ("value", int(rng.integers(specs[name].size)))
        elif kind == "policy":
            read = str(rng.choice(names[: names.index(name) + 1]))
            action[name] = ("policy", read, rng.integers(0, specs[name].size, specs[read].size))
        else:
            action[name] = ("under", random_action(rng, specs, depth + 1, name))
    return action


def as_do(action):
    do = {}
    for name, (kind, *parts) in action.items():
        if kind == "policy":
            do[name] = Node(parts[1].take, parents=[parts[0]])
        else:
            do[name] = parts[0] if kind == "value" else Under(as_do(parts[0]))
    return do


class Unit:
    """One choice of `cells`. An opposed node reverses its cell in the second setting that the unit meets."""

    def __init__(self, specs, cells):
        self.specs = specs
        self.cells = cells
        self.settings = {name: [] for name in specs}

    def value(self, action, name):
        kind, *parts = action.get(name, ("natural",))
        if kind == "value":
            return parts[0]
        if kind == "under":
            return self.value(parts[0], name)
        if kind == "policy":
            read, table = parts
            return int(table[self.natural(action, name) if read == name else self.value(action, read)])
        return self.natural(action, name)

    def natural(self, action, name):
        spec = self.specs[name]
        parents = tuple(self.value(action, each) for each in spec.parents)
        if spec.coupling is None:
            return spec.rows[parents][0]
        draw = (name, parents) if spec.coupling == "fresh" else (name,)
        if draw not in self.cells:
            raise Undrawn(draw)
        cell = self.cells[draw]
        if spec.coupling == "opposed":
            met = self.settings[name]
            if parents not in met:
                met.append(parents)
            if len(met) > 2:
                raise Undefined
            cell = CELLS - 1 - cell if met.index(parents) else cell
        return spec.rows[parents][cell]


def mean(specs, evidence, measure):
    """Of `measure(unit)`, among those for whom each (action, node, states) of the evidence holds. None if nobody."""
    total = Fraction(0)
    weight = Fraction(0)
    waiting = [{}]
    while waiting:
        cells = waiting.pop()
        unit = Unit(specs, cells)
        try:
            if all(unit.value(action, name) in states for action, name, states in evidence):
                value = measure(unit)
                total += Fraction(value) / CELLS ** len(cells)
                weight += Fraction(1, CELLS ** len(cells))
        except Undrawn as undrawn:
            waiting += [{**cells, undrawn.args[0]: cell} for cell in range(CELLS)]
    return float(total / weight) if weight else None


def random_evidence(rng, specs, most):
    said = {}
    for name in rng.choice(list(specs), rng.integers(0, most + 1), replace=False).tolist():
        said[name] = set(rng.choice(specs[name].size, rng.integers(1, specs[name].size), replace=False).tolist())
    return said


def as_given(said):
    return {name: states if len(states) > 1 else min(states) for name, states in said.items()}


def random_question(seed):
    """A function that asks the engine for an estimate with its bounds and summary, and one that gives the truth."""
    rng = np.random.default_rng(seed)
    specs = random_specs(rng)
    model = as_model(specs)
    last = list(specs)[-1]
    actually = random_evidence(rng, specs, 2)
    evidence = [({}, name, states) for name, states in actually.items()]
    if seed % 3 == 0:
        baseline, action = (random_action(rng, specs) for _ in range(2))
        given = {name: states for name, states in random_evidence(rng, specs, 1).items() if name not in baseline}
        evidence += [(baseline, name, states) for name, states in given.items()]
        settings = {"baseline": as_do(baseline), "given": as_given(given), "actually": as_given(actually)}

        def ask_harm(**options):
            harm = model.harm(last, as_do(action), utility=Node(np.asarray, parents=[last]), **settings, **options)
            return harm.expected_harm, lambda: (harm.expected_harm_bounds, harm.summary())

        def lost(unit):
            return max(unit.value(baseline, last) - unit.value(action, last), 0)

        return ask_harm, lambda: mean(specs, evidence, lost)
    actions = {name: random_action(rng, specs) for name in "abc"[: rng.integers(1, 4)]}
    reads = [(world, last if rng.random() < 0.7 else str(rng.choice(list(specs)))) for world in actions]
    payoff = rng.integers(-5, 6, [specs[name].size for _, name in reads])

    def ask(**options):
        found = model.expect(
            lambda **worlds: payoff[tuple(worlds[world][name] for world, name in reads)],
            {name: as_do(action) for name, action in actions.items()},
            actually=as_given(actually),
            **options,
        )
        return found, lambda: (found.bounds, found.summary())

    def paid(unit):
        return int(payoff[tuple(unit.value(actions[world], name) for world, name in reads)])

    return ask, lambda: mean(specs, evidence, paid)
