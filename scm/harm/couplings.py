"""One question about harm under each coupling: how much of the answer is assumption."""

from __future__ import annotations

import functools
from collections.abc import Collection
from dataclasses import replace

from scm.correlation import ThirdSetting
from scm.coupling_names import NAMED
from scm.errors import InputError, listing
from scm.harm.allowed import what_allows
from scm.harm.comparison import Comparison
from scm.harm.measure import Question, Setup, harm
from scm.mechanisms.categorical import Categorical
from scm.nesting import Under
from scm.node import Node
from scm.queries.domains import as_action
from scm.queries.planning import planned
from scm.report.numbers import ends
from scm.shifts import couplings_of, offers, recoupled, step_name, steps_of
from scm.structure import Action, Structure, refuse_nested


def compare_couplings(model: Structure, do: Action, question: Question) -> Comparison:
    """See `SCM.compare_couplings`."""
    refuse_nested(model, "Pass the intervention as `do` or `baseline`, to the model before it.")
    setup = Setup.of(model, question)
    inquiry = setup.inquiry(setup.twin(do))
    drawn = planned(inquiry.twin, inquiry.targets, inquiry.evidence).drawn()
    needed = [node for nodes in drawn.values() for node in nodes]
    paired = {name: noisy for name, nodes in drawn.items() if len(noisy := [n for n in nodes if n.noise]) > 1}
    must_be_exact = question.options.method in ("exact", "inversion")
    fixed = [name for name, nodes in paired.items() if not all(_can_vary(each, must_be_exact) for each in nodes)]
    why = "the exact method needs their noise as it is" if must_be_exact else "their mechanisms fix the coupling"
    if paired and len(fixed) == len(paired) and not any(map(_holds_both_worlds, needed)):
        raise InputError(
            f"There is no coupling to vary at {listing(fixed)}: {why}. Write them as Bernoulli, Categorical or Table, "
            'or give them noise with ranks and use `method="sampling"`.'
        )
    harms = {}
    left_out = ""
    for coupling in (each for each in NAMED if not paired or any(offers(node, each) for node in needed)):
        recouple = _Recoupling(coupling, fixed)
        baseline = recouple(as_action(question.baseline))
        recoupled_model = Structure(recouple(model.nodes))
        try:
            harms[coupling] = harm(recoupled_model, recouple(as_action(do)), replace(question, baseline=baseline))
        except ThirdSetting:
            left_out = f" The {coupling} coupling is left out: it pairs two worlds, and this question has more."
    note = "No experiment can tell these couplings apart, so their difference is assumption."
    if not paired and not any(map(_holds_both_worlds, needed)):
        note = "No node with noise meets other parents here, so these couplings change nothing: the mechanisms decide."
    worst = max(harms.values(), key=lambda each: each.harmed.value)
    if bounds := worst.harmed_bounds:
        note += f" Others are possible: {what_allows(worst.assumptions)} {ends(bounds.low, bounds.high)}."
    if fixed:
        note += f" Not varied, because {why}: {listing(fixed)}."
    return Comparison("coupling", harms, note + left_out)


def _can_vary(node: Node, must_be_exact: bool) -> bool:
    return bool(node.couplings if must_be_exact else couplings_of(node))


def _holds_both_worlds(node: Node) -> bool:
    """Whether it is a potential outcome that its own class ties to the other one."""
    return bool(node.couplings) and type(node).with_coupling is not Categorical.with_coupling


class _Recoupling:
    """Puts nodes under a coupling. A node that both worlds share stays one object, or it would count as changed."""

    def __init__(self, coupling: str, fixed: Collection[str]) -> None:
        self._coupling = coupling
        self._fixed = fixed
        self._recoupled = functools.cache(self._one)

    def __call__(self, nodes: Action) -> dict[str, object]:
        changed = dict(nodes)
        for name, node in nodes.items():
            if isinstance(node, Under) or (isinstance(node, Node) and not self._is_fixed(name, node)):
                changed[name] = self._recoupled(node)
        return changed

    def _is_fixed(self, name: str, node: Node) -> bool:
        steps = (step_name(name, shifts) for shifts in range(len(steps_of(node))))
        return any(each in self._fixed for each in (name, *steps))

    def _one(self, node: Node | Under) -> Node | Under:
        return Under(self(node.action)) if isinstance(node, Under) else recoupled(node, self._coupling)
