"""A question in words: what is done, and what the answer takes on trust."""

from __future__ import annotations

from collections.abc import Iterable

from scm.densities import same_stream
from scm.mechanisms.additive import Additive
from scm.mechanisms.categorical import Categorical
from scm.node import Constant, Node, as_node, listed_names
from scm.noise import is_noise
from scm.queries.conditions import describe
from scm.queries.domains import as_action
from scm.queries.twin import Target, Twin
from scm.structure import Action


def listing(items: list[str], most: int = 10) -> str:
    words = ", ".join(items[:most])
    if len(items) > most:
        words += f" and {len(items) - most:,} more"
    return words


def describe_action(do: Action | None) -> str:
    return listing([_change(name, value) for name, value in as_action(do).items()]) or "no intervention"


def _change(name: str, value: object) -> str:
    if isinstance(value, Constant):
        return describe(name, value.value)
    if name in as_node(name, value).parents:
        return f"a shift of {name}"
    if isinstance(value, Node) or is_noise(value):
        return f"a new mechanism for {name}"
    if callable(value):
        return f"a policy for {name}"
    return describe(name, value)


def assumptions(twin: Twin, targets: list[Target], observed: Iterable[str] = ()) -> tuple[str, ...]:
    """What the answer takes on trust: above all, the couplings of the nodes that both worlds draw."""
    twin, arises = twin.unfolded
    plan = twin.plan(targets, [arises.get(name, name) for name in observed])
    needed = [twin.before.nodes[name] for name in plan.before] + [twin.after.nodes[name] for name in plan.after]
    said = dict.fromkeys(each for node in needed for each in listed_names(node.assumes or ()))
    named: dict[tuple[str, str], list[str]] = {}
    for name in plan.after:
        old = twin.before.nodes[name]
        new = twin.after.nodes[name]
        if name in plan.before and old.noise is not None and new.noise is not None:
            named.setdefault(_pairing(old, new), []).append(name)
    pairings = [f"{kind} for {listing(names)}{detail}" for (kind, detail), names in named.items()]
    return ("the model is right", *said, *pairings)


def _pairing(old: Node, new: Node) -> tuple[str, str]:
    """How a node's noise carries over, and what else that depends on."""
    if not same_stream(old.noise, new.noise):
        return "independent noise in the two worlds", ", because the new noise is of another family or shape"
    if isinstance(new, Additive):
        return "additive noise", ""
    if not isinstance(new, Categorical):
        return "the noise as the mechanism uses it", ""
    kind = f"the {new.coupling} coupling"
    if new.coupling != "inverse_cdf" or len(new.states) < 3:
        return kind, ""
    return kind, f", with the states in the order {listing([repr(state) for state in new.states], 20)}"
