"""The node that takes another's place, so written that each unit keeps its noise."""

from __future__ import annotations

import numpy as np

from scm.densities import has_quantiles, is_discrete, law_of, same_stream
from scm.mechanisms.categorical import Categorical
from scm.node import Constant, Node, as_node
from scm.noise import Borrowed, Noise, Uniform
from scm.shifts import Shifted, offers, steps_of
from scm.states import conform, is_text, unknown_state


def replacement(name: str, old: Node, value: object) -> Node:
    """The node that takes the place of `old`. Unless it names states of its own, it must keep to those of `old`."""
    new = as_node(name, value)
    if new is old or isinstance(new, Shifted):
        return new
    if name in new.parents:
        return _shift(name, old, new)
    natural = steps_of(old)[0]
    new = _paired(name, natural, _coupled_like(natural, new))
    if natural._anchor is not None:
        new = new._anchored(natural._anchor)
    if isinstance(new, Categorical):
        return old if _is_same_mechanism(old, new) else new._replacing(natural)
    if new.states is not None or type(new) not in (Node, Constant):
        return new
    if old.states is not None:
        if isinstance(new, Constant):
            new = Constant(conform(name, new.value, old.states))
        return new._with_states(old.states)
    if isinstance(old, Constant) and isinstance(new, Constant):
        return _constant_like(name, old, new)
    return new


def _coupled_like(old: Node, new: Node) -> Node:
    """A new node that would keep each unit's rank takes over the correlation of the old one."""
    keeps_rank = new.correlation is None and (not isinstance(new, Categorical) or new.coupling == "inverse_cdf")
    if old.correlation is None or new.noise is None or not (keeps_rank and offers(new, old.correlation)):
        return new
    return new.with_coupling(old.correlation)


def _is_same_mechanism(old: Node, new: Categorical) -> bool:
    parts = ("mechanism", "parents", "states", "coupling", "latent")
    return type(old) is type(new) and all(getattr(old, part) == getattr(new, part) for part in parts)


def _shift(name: str, old: Node, policy: Node) -> Node:
    """A shift may carry a number beyond the node's states. Text and booleans stay among them."""
    if old.states is not None and policy.states is None and np.array(old.states).dtype.kind not in "iuf":
        policy = policy._with_states(old.states)
    return Shifted(name, old, policy)


def _constant_like(name: str, old: Constant, new: Constant) -> Constant:
    if old.value.ndim or new.value.ndim:
        return new
    if is_text(old.value) != is_text(new.value):
        raise unknown_state(name, new.value.item(), old.value[None])
    if old.value.dtype == bool and new.value.dtype != bool and new.value.item() in (0, 1):
        return Constant(bool(new.value))  # A mechanism that says ~treated would read 1 as -2.
    return new


def _paired(name: str, old: Node, new: Node) -> Node:
    """`new`, sharing the noise of `old` if it is only written in another way."""
    if old.noise is None or new.noise is None:
        return new
    if isinstance(old, Categorical):
        return _paired_with_states(name, old, new)
    if isinstance(new, Categorical):
        if _is_count(old) and isinstance(new.noise, Uniform) and not is_text(np.array(new.states)):
            ascending = new._over(name, sorted(new.states))
            return ascending._with_noise(Borrowed(law_of(Uniform()).frozen, old.noise.family))
        return new
    if _is_rewritten(old.noise, new.noise):
        return new._with_noise(Borrowed(law_of(new.noise).frozen, old.noise.family, shape=old.noise.shape))
    return new


def _paired_with_states(name: str, old: Categorical, new: Node) -> Node:
    if isinstance(new, Categorical):
        if new.coupling == old.coupling and new.states != old.states and set(new.states) <= set(old.states):
            return new._over(name, old.states)
    elif new.noise is not None and _is_count(new) and not is_text(np.array(old.states)):
        chances = np.exp(law_of(new.noise).log_density(np.array(old.states, float)))
        if np.isclose(chances.sum(), 1, rtol=0, atol=1e-12):
            return Categorical(chances, old.states, coupling=old.coupling, latent=new.latent)
    return new


def _is_count(node: Node) -> bool:
    """Whether the node is one draw from a discrete distribution, such as `scipy.stats.bernoulli`."""
    if node.mechanism is not None or node.noise is None or node.noise.shape:
        return False
    return is_discrete(node.noise) and has_quantiles(node.noise)


def _is_rewritten(old: Noise, new: Noise) -> bool:
    """Whether two noises of different streams may be one family, as Exponential() and scipy's gamma(1) are."""
    if same_stream(old, new) or old.shape != new.shape or not (has_quantiles(old) and has_quantiles(new)):
        return False
    before = law_of(old)
    after = law_of(new)
    if before.shape != after.shape:
        return False
    if before.name is None or after.name is None:
        return True  # scipy's newer random variables do not name their family.
    return before.name == after.name or before.has_form_of(after)
