"""One question about harm, under several policies or several couplings."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from scm.errors import InputError
from scm.harm.measure import Question, harm, prepare, summarise
from scm.harm.plots import plot_shares
from scm.harm.result import Harm, brief, row
from scm.harm.utility import UTILITY, scored
from scm.mechanisms import Categorical
from scm.mechanisms.couplings import COUPLINGS
from scm.model import SCM
from scm.queries.abduction import refuse_nan
from scm.queries.evidence import NotApplicable
from scm.queries.outcomes import Outcomes
from scm.queries.solve import DEFAULT_UNITS, solve_one
from scm.queries.twin import Twin, intervene, listing
from scm.result import Result
from scm.worlds import World, simulate

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes


@dataclass(frozen=True, repr=False, eq=False)
class Comparison(Result):
    """The `Harm` of each alternative, also as `comparison[name]`. `varied` is "policy" or "coupling"."""

    varied: str
    harms: dict[Any, Harm]
    note: str

    def __getitem__(self, name: Any) -> Harm:
        return self.harms[name]

    @property
    def spread(self) -> float:
        """The largest share harmed less the smallest."""
        return float(np.ptp([each.harmed.value for each in self.harms.values()]))

    def summary(self) -> str:
        lines = [f"  {name}: {brief(each)}" for name, each in self.harms.items()]
        return "\n".join([f"Harm by {self.varied}:", *lines, self.note])

    def to_frame(self) -> pd.DataFrame:
        import pandas as pd

        return pd.DataFrame([{self.varied: name, **row(each)} for name, each in self.harms.items()])

    def plot(self, ax: Axes | None = None) -> Axes:
        shares = {name: (each.harmed, each.harmed_bounds) for name, each in self.harms.items()}
        return plot_shares(shares, "Share harmed", f"Harm by {self.varied}", ax)


def compare_policies(model: SCM, policies: Mapping[Any, Mapping[str, object]], question: Question) -> Comparison:
    """See `SCM.compare_policies`."""
    if not isinstance(policies, Mapping) or not policies:
        raise InputError("policies must be a dict of interventions by name, such as {'nobody': {'treated': False}}.")
    model, meaning = scored(model, question.outcome, question.good, question.utility)
    before, options = intervene(model, question.baseline), question.options
    evidence, world, harms = prepare(before, question), None, {}
    for name, do in policies.items():
        twin, outcomes = Twin(before, intervene(model, do)), None
        if options.method != "sampling":
            outcomes = try_exact(twin, question, evidence)
        if outcomes is None:
            world = world or before.run(before.draw(options.n or DEFAULT_UNITS, options.seed, threads=options.threads))
            outcomes = paired(world, simulate(twin.after, world.units, like=world), question.groups)
        harms[name] = summarise(twin, do, question, meaning, evidence, outcomes)
    assumed = dict.fromkeys(each for result in harms.values() for each in result.assumptions)
    return Comparison("policy", harms, f"All policies meet the same units.\nAssumes: {'; '.join(assumed)}.")


def try_exact(twin: Twin, question: Question, evidence: Any) -> Outcomes | None:
    """The exact outcomes, or None if there are none and the question allows sampling."""
    options = question.options
    try:
        return solve_one(
            twin, question.targets, evidence, replace(options, method=options.method.replace("auto", "exact"))
        )
    except NotApplicable:
        if options.method != "auto":
            raise
        return None


def paired(before: World, after: World, groups: list[str]) -> Outcomes:
    """Two worlds of the same units, as outcomes of equal weight."""
    n = before.units.n
    values = [refuse_nan(UTILITY, world[UTILITY]) for world in (before, after)] + [before[name] for name in groups]
    weights = np.broadcast_to(1 / n, (1, n))
    return Outcomes("sampling", [each[None] for each in values], weights, np.broadcast_to(1 / n**2, (1, n)), n)


def compare_couplings(model: SCM, do: Mapping[str, object], question: Question) -> Comparison:
    """See `SCM.compare_couplings`."""
    judged = scored(model, question.outcome, question.good, question.utility)[0]
    twin = Twin(intervene(judged, question.baseline), intervene(judged, do))
    plan = twin.plan(question.targets, prepare(twin.before, question).names)
    pairs = {name: (twin.before.nodes[name], twin.after.nodes[name]) for name in plan.after if name in plan.before}
    noisy = [name for name, nodes in pairs.items() if all(node.noise is not None for node in nodes)]
    fixed = [name for name in noisy if not all(isinstance(node, Categorical) for node in pairs[name])]
    if noisy and fixed == noisy:
        raise InputError(
            f"There is no coupling to vary: the mechanisms of {listing(fixed)} fix their own. Write them as Bernoulli, "
            "Categorical or Table."
        )
    harms = {}
    for coupling in COUPLINGS:
        # A node that both worlds share must stay one object, or it would count as changed.
        given = [*model.nodes.values(), *do.values(), *(question.baseline or {}).values()]
        new = {id(each): each.with_coupling(coupling) for each in given if isinstance(each, Categorical)}
        nodes, action, baseline = (
            {name: each if name in fixed else new.get(id(each), each) for name, each in (part or {}).items()}
            for part in (model.nodes, do, question.baseline)
        )
        harms[coupling] = harm(SCM(nodes), action, replace(question, baseline=baseline))
    bounds = harms["inverse_cdf"].harmed_bounds
    note = "No experiment can tell these couplings apart, so their difference is assumption."
    note += f" Others are possible: data alone allow {bounds!r}." if bounds else ""
    note += f" Not varied, because their mechanisms fix the coupling: {listing(fixed)}." if fixed else ""
    return Comparison("coupling", harms, note)
