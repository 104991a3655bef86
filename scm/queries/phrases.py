"""A question in words: what is done, and what the answer takes on trust."""

from __future__ import annotations

import itertools
from collections.abc import Iterable
from dataclasses import dataclass

from scm.coupling_names import canonical, in_words
from scm.densities import same_stream
from scm.errors import listing, quoted
from scm.mechanisms.additive import Additive
from scm.mechanisms.categorical import Categorical
from scm.mechanisms.varying import Varying
from scm.nesting import Under
from scm.node import Constant, Node, as_node, listed_names
from scm.noise import is_noise
from scm.queries.conditions import describe
from scm.queries.domains import as_action
from scm.queries.evidence import Evidence
from scm.queries.planning import planned
from scm.queries.twin import Target, Twin
from scm.structure import Action


@dataclass(frozen=True)
class Asked:
    """The parts of a question in words, which a page sets out one by one. `among` says what the units have."""

    action: str
    among: tuple[str, ...] = ()
    baseline: str = ""
    meaning: str = ""

    def selection(self) -> str:
        """Which units count, as a sentence. It is empty if all do."""
        return f"Only the units with {', and with '.join(self.among)} are counted." if self.among else ""


def describe_action(do: Action | None) -> str:
    return listing([_change(name, value) for name, value in as_action(do).items()]) or "no intervention"


def _change(name: str, value: object) -> str:
    if isinstance(value, Under):
        return f"{name} as under ({describe_action(value.action)})"
    if isinstance(value, Constant):
        return describe(name, value.value)
    if name in as_node(name, value).parents:
        return f"a shift of {name}"
    if isinstance(value, Node) or is_noise(value):
        return f"a new mechanism for {name}"
    if callable(value):
        return f"a policy for {name}"
    return describe(name, value)


def assumptions(twin: Twin, targets: list[Target], evidence: Evidence, readers: Iterable[str] = ()) -> tuple[str, ...]:
    """What the answer takes on trust: above all, the couplings of the nodes that several worlds draw.

    The `readers` are what reads other units.
    """
    question = planned(twin, targets, evidence)
    plan = question.plan
    drawn = question.drawn()
    needed = itertools.chain.from_iterable(drawn.values())
    said = dict.fromkeys(each for node in needed for each in listed_names(node.assumes or ()))
    named: dict[tuple[str, str], list[str]] = {}
    for name in dict.fromkeys(name for names in plan.others.values() for name in names):
        noisy = [node for node in drawn[name] if node.noise is not None]
        for pairing in dict.fromkeys(_pairing(old, new) for old, new in itertools.combinations(noisy, 2)):
            named.setdefault(pairing, []).append(name)
    pairings = [f"{kind} for {listing(names)}{detail}" for (kind, detail), names in named.items()]
    together = [
        f"the sampled units are the whole population, because {each} reads other units: if it counts them, as a rule "
        "for the top 100 does, the answer depends on how many were sampled"
        for each in dict.fromkeys(readers)
    ]
    return ("the model is right", *said, *pairings, *together)


def _pairing(old: Node, new: Node) -> tuple[str, str]:
    """How a node's noise carries over, and what else that depends on."""
    if not same_stream(old.noise, new.noise):
        return "independent noise in the two worlds", ", because the new noise is of another family or shape"
    correlation = old.correlation if new.correlation is None else new.correlation
    if correlation is not None and not isinstance(new, Categorical):
        return in_words(canonical(correlation)), ", in the noise of a unit whose parents or mechanism change"
    if isinstance(old, Varying) or isinstance(new, Varying):
        return "the same rank in both worlds", ", among units with the same parents"
    if isinstance(new, Additive):
        return "additive noise", ""
    if not isinstance(new, Categorical):
        return "the noise as the mechanism uses it", ""
    kind = in_words(new.coupling if correlation is None else canonical(correlation))
    if new.coupling in ("gumbel_max", "fresh") or len(new.states) < 3:
        return kind, ""
    return kind, f", with the states in the order {quoted(new.states, 20)}"
