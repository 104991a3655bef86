"""One question about harm, under several policies or several couplings."""

from __future__ import annotations

import functools
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from scm.errors import InputError, listing
from scm.harm.allowed import what_allows
from scm.harm.measure import Question, compared, harm, prepare, summarise
from scm.harm.result import Harm, row
from scm.harm.utility import UTILITY, scored
from scm.interventions import couplings_of, recoupled
from scm.mechanisms.couplings import COUPLINGS
from scm.node import Node
from scm.queries.abduction import refuse_nan
from scm.queries.domains import as_action, intervene
from scm.queries.evidence import Evidence, NotApplicable
from scm.queries.exact import check_finite
from scm.queries.outcomes import Outcomes
from scm.queries.readers import shows_a_reader
from scm.queries.solve import DEFAULT_UNITS, Options, planned, solve_one
from scm.queries.twin import THIRD, Twin
from scm.report.numbers import ends
from scm.result import Result
from scm.states import State
from scm.structure import Action, Structure
from scm.worlds import World, simulate

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, repr=False, eq=False)
class Comparison(Result):
    """The `Harm` of each alternative, also as `comparison[name]`. `varied` is "policy" or "coupling"."""

    varied: str
    harms: dict[State, Harm]
    note: str

    def __getitem__(self, name: State) -> Harm:
        return self.harms[name]

    @property
    def spread(self) -> float:
        """The largest share harmed less the smallest."""
        return float(np.ptp([each.harmed.value for each in self.harms.values()]))

    def to_frame(self) -> pd.DataFrame:
        import pandas as pd

        return pd.DataFrame([{self.varied: name, **row(each)} for name, each in self.harms.items()])


def compare_policies(model: Structure, policies: Mapping[State, Action], question: Question) -> Comparison:
    """See `SCM.compare_policies`."""
    if not isinstance(policies, Mapping) or not policies:
        raise InputError("`policies` must be a dict of interventions by name, such as {'nobody': {'treated': False}}.")
    model, meaning = scored(model, question.outcome, question.good, question.utility)
    before = intervene(model, question.baseline)
    evidence = prepare(model, before, question)
    world = None
    harms = {}
    for name, do in policies.items():
        twin = compared(model, before, do, question.baseline)
        outcomes = try_exact(twin, question, evidence)
        if outcomes is None:
            world = world or sampled_world(before, question.options)
            outcomes = paired(twin, question, evidence, world, simulate(twin.after, world.units, like=world))
        harms[name] = summarise(model, twin, do, question, meaning, evidence, outcomes)
    return Comparison("policy", harms, "All policies meet the same units.")


def sampled_world(model: Structure, options: Options) -> World:
    return simulate(model, model.draw(options.n or DEFAULT_UNITS, options.seed, threads=options.threads))


def try_exact(twin: Twin, question: Question, evidence: Evidence) -> Outcomes | None:
    """The exact outcomes, or None if the question asks for sampling, or allows it and there are none."""
    options = question.options
    if options.method == "sampling":
        return None
    targets = question.targets(evidence)
    if options.method != "auto":
        return solve_one(twin, targets, evidence, options)
    try:
        check_finite(*planned(twin, targets, evidence))  # This is quicker than the search for what reads other units.
        return solve_one(twin, targets, evidence, replace(options, method="exact"))
    except NotApplicable:
        return None


def paired(twin: Twin, question: Question, evidence: Evidence, before: World, after: World) -> Outcomes:
    """The twin's two worlds as outcomes of equal weight, unless the question needs more than they show."""
    targets = question.targets(evidence)
    plan = twin.plan(targets, ())
    if evidence.world == THIRD or shows_a_reader(before, plan.before) or shows_a_reader(after, plan.after):
        return solve_one(twin, targets, evidence, replace(question.options, method="sampling"))
    n = before.units.n
    values = [refuse_nan(UTILITY, world[UTILITY]) for world in (before, after)]
    values += [before[name] for name in question.groups]
    weights = np.broadcast_to(1 / n, (1, n))
    return Outcomes("sampling", [each[None] for each in values], weights, np.broadcast_to(1 / n**2, (1, n)), n)


def compare_couplings(model: Structure, do: Action, question: Question) -> Comparison:
    """See `SCM.compare_couplings`."""
    judged = scored(model, question.outcome, question.good, question.utility)[0]
    before = intervene(judged, question.baseline)
    twin = compared(judged, before, do, question.baseline)
    evidence = prepare(judged, before, question)
    plan = twin.plan(question.targets(evidence), evidence.names)
    needed = [twin.before.nodes[name] for name in plan.before] + [twin.after.nodes[name] for name in plan.after]
    pairs = {name: (twin.before.nodes[name], twin.after.nodes[name]) for name in plan.after if name in plan.before}
    noisy = [name for name, nodes in pairs.items() if all(node.noise is not None for node in nodes)]
    fixed = [name for name in noisy if not all(map(couplings_of, pairs[name]))]
    holds_both_worlds = any("opposed" in node.couplings for node in needed)
    if noisy and fixed == noisy and not holds_both_worlds:
        raise InputError(
            f"There is no coupling to vary: the mechanisms of {listing(fixed)} fix their own. Write them as Bernoulli, "
            "Categorical or Table."
        )
    harms = {}
    for coupling in dict.fromkeys([*COUPLINGS, *(each for node in needed for each in couplings_of(node))]):
        recouple = _Recoupling(coupling, fixed)
        baseline = recouple(as_action(question.baseline))
        recoupled_model = Structure(recouple(model.nodes))
        harms[coupling] = harm(recoupled_model, recouple(as_action(do)), replace(question, baseline=baseline))
    note = "No experiment can tell these couplings apart, so their difference is assumption."
    worst = max(harms.values(), key=lambda each: each.harmed.value)
    if bounds := worst.harmed_bounds:
        allows = what_allows(worst.assumptions)
        note += f" Others are possible: {allows} {ends(bounds.low, bounds.high)}."
    if fixed:
        note += f" Not varied, because their mechanisms fix the coupling: {listing(fixed)}."
    return Comparison("coupling", harms, note)


class _Recoupling:
    """Puts nodes under a coupling. A node that both worlds share stays one object, or it would count as changed."""

    def __init__(self, coupling: str, fixed: list[str]) -> None:
        self._fixed = fixed
        self._recoupled = functools.cache(functools.partial(recoupled, coupling=coupling))

    def __call__(self, nodes: Action) -> dict[str, object]:
        changed = dict(nodes)
        for name, node in nodes.items():
            if isinstance(node, Node) and name not in self._fixed:
                changed[name] = self._recoupled(node)
        return changed
