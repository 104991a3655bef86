"""One assignment of a model: a value as a function of parents and noise."""

from __future__ import annotations

import copy
import functools
import inspect
from collections.abc import Callable, Iterable, Sequence
from typing import Any, Self

import numpy as np

from scm.errors import ModelError
from scm.noise import Noise, as_noise, is_noise
from scm.states import as_states, conform, is_text, unknown_state

NOISE_ARGUMENT = "u"


class Node:
    """A vectorised mechanism. Its arguments name its parents, and `u` is its own noise.

    A mechanism gets arrays with the unit axis first and must treat each unit on its own. With `parents=` it gets
    them by position instead, and with no mechanism the node is its noise. A `latent` node is left out of
    `World.observed()`. Naming its `states` makes any other value an error, in `do` and in queries too.
    """

    mechanism: Callable[..., Any] | None
    noise: Noise | None
    parents: tuple[str, ...]
    latent: bool
    states: tuple[Any, ...] | None = None
    _by_position: tuple[str, ...]
    _by_keyword: tuple[str, ...]

    def __init__(
        self,
        mechanism: Callable[..., Any] | None = None,
        noise: Any = None,
        *,
        parents: Sequence[str] | None = None,
        latent: bool = False,
        states: Iterable[object] | None = None,
    ) -> None:
        if not (callable(mechanism) or (mechanism is None and noise is not None and not parents)):
            raise ModelError(f"A Node needs a function, or noise alone, not {mechanism!r}.")
        by_position, by_keyword = _arguments(mechanism, parents, noise is not None) if mechanism else ((), ())
        vars(self).update(
            mechanism=mechanism,
            noise=None if noise is None else as_noise(noise),
            parents=tuple(dict.fromkeys(name for name in by_position + by_keyword if name != NOISE_ARGUMENT)),
            latent=latent,
            states=None if states is None else as_states(states),
            _by_position=by_position,
            _by_keyword=by_keyword,
        )

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError("A Node cannot be changed: make a new one, and put it in a model with do().")

    def __repr__(self) -> str:
        return f"{type(self).__name__}(parents={list(self.parents)}, noise={self.noise!r})"

    def check(self, name: str) -> None:
        """Refuse a mechanism and noise that do not fit each other."""
        takes_noise = self.mechanism is None or NOISE_ARGUMENT in self._by_position + self._by_keyword
        if takes_noise and self.noise is None:
            raise ModelError(f"Node {name!r} takes `u` but has no noise: give it one, such as noise=Uniform().")
        if self.noise is not None and not takes_noise:
            raise ModelError(f"Node {name!r} has noise but its mechanism has no argument `u` to take it.")

    def evaluate(self, name: str, inputs: dict[str, np.ndarray], n: int) -> np.ndarray:
        """The read-only values of `n` units, from their parents' values and `u`."""
        # Only these shapes let NumPy broadcast one unit's value onto another's without complaint.
        suspect = any(length in (1, n) for array in inputs.values() for length in array.shape[1:])
        if suspect:
            self._check_unitwise(name, inputs, n)
        values = self._call(name, inputs)
        if not inputs:
            return np.broadcast_to(values, (n, *values.shape))
        if values.shape[:1] != (n,):
            raise ModelError(
                f"Node {name!r} returned shape {values.shape} for {n} units. It must return one value a unit, "
                "unit axis first; for one value shared by all, use a constant."
            )
        if n in values.shape[1:] and not suspect:
            self._check_unitwise(name, inputs, n)
        values = values.view()
        values.flags.writeable = False
        return values

    def _call(self, name: str, inputs: dict[str, np.ndarray]) -> np.ndarray:
        values = self._apply(name, inputs)
        return values if self.states is None else conform(name, values, self.states)

    def _changed(self, **attributes: object) -> Self:
        changed = copy.copy(self)
        vars(changed).update(attributes)
        return changed

    def _apply(self, name: str, inputs: dict[str, np.ndarray]) -> np.ndarray:
        if self.mechanism is None:
            return inputs[NOISE_ARGUMENT]
        try:
            by_keyword = {key: inputs[key] for key in self._by_keyword}
            return np.asarray(self.mechanism(*(inputs[key] for key in self._by_position), **by_keyword))
        except Exception as error:
            shapes = ", ".join(f"{key} {array.shape}" for key, array in inputs.items())
            raise ModelError(f"Node {name!r} failed on {shapes}: {type(error).__name__}: {error}") from error

    def _check_unitwise(self, name: str, inputs: dict[str, np.ndarray], n: int) -> None:
        lengths = {length for array in inputs.values() for length in array.shape[1:]}
        sizes = [size for size in range(2, len(lengths) + 4) if size not in lengths][:2]
        few, more = (
            self._call(name, {key: array[np.arange(size) % n] for key, array in inputs.items()}) for size in sizes
        )
        same = functools.partial(np.allclose, equal_nan=True) if few.dtype.kind == "f" else np.array_equal
        if few.ndim and (few.shape[1:] != more.shape[1:] or not same(few, more[: len(few)])):
            raise ModelError(
                f"Node {name!r} mixes units: what it gives for {sizes[0]} units (shape {few.shape}) changes when more "
                "are added. An (n,) array probably met an (n, 1) one; give both the same number of axes."
            )


class Constant(Node):
    """The same value, a vector too, for every unit."""

    value: np.ndarray

    def __init__(self, value: object) -> None:
        fixed = np.array(value)
        fixed.flags.writeable = False
        super().__init__(fixed.view, parents=())
        vars(self)["value"] = fixed

    def __repr__(self) -> str:
        return f"Constant({self.value.tolist()!r})"


def as_node(name: str, value: object) -> Node:
    """A Node as it is, a distribution as a root, a function as a mechanism without noise, a scalar as a constant."""
    try:
        if isinstance(value, Node):
            node = value
        elif is_noise(value):
            node = Node(noise=value)
        elif callable(value):
            node = Node(value)
        elif value is not None and np.ndim(value) == 0:  # type: ignore[arg-type]
            node = Constant(value)
        else:
            raise ModelError(
                f"a {type(value).__name__} is not a value for every unit. For one vector that all units share, "
                "write Constant(...); for values that differ between units, write a function of other nodes."
            )
    except ModelError as error:
        raise ModelError(f"Node {name!r}: {error}") from error
    node.check(name)
    return node


def replacement(name: str, old: Node, value: object) -> Node:
    """The node that takes the place of `old`. Unless it names states of its own, it must keep to those of `old`."""
    new = as_node(name, value)
    if new.states is not None or type(new) not in (Node, Constant):
        return new
    if old.states is not None:
        if isinstance(new, Constant):
            new = Constant(conform(name, new.value, old.states))
        return new._changed(states=old.states)
    if isinstance(old, Constant) and isinstance(new, Constant) and old.value.ndim == new.value.ndim == 0:
        if is_text(old.value) != is_text(new.value):
            raise unknown_state(name, new.value.item(), old.value[None])
        if old.value.dtype == bool and new.value.dtype != bool and new.value.item() in (0, 1):
            return Constant(bool(new.value))  # A mechanism that says ~treated would read 1 as -2.
    return new


def _arguments(
    mechanism: Callable[..., Any], parents: Sequence[str] | None, noisy: bool
) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """The names of the inputs that the mechanism takes by position, and by keyword."""
    try:
        parameters = list(inspect.signature(mechanism).parameters.values())
    except ValueError:  # Some built-in functions have no signature.
        parameters = [inspect.Parameter("arguments", inspect.Parameter.VAR_POSITIONAL)]
    if parents is None:
        if any(each.kind is each.VAR_POSITIONAL for each in parameters):
            raise ModelError("the mechanism's arguments do not name its parents: pass parents=[...].")
        needed = [
            each
            for each in parameters
            if each.kind is not each.VAR_KEYWORD and (each.default is each.empty or each.name == NOISE_ARGUMENT)
        ]
        only_position = tuple(each.name for each in needed if each.kind is each.POSITIONAL_ONLY)
        return only_position, tuple(each.name for each in needed if each.name not in only_position)
    names = [parents] if isinstance(parents, str) else list(parents)
    for place, each in enumerate(parameters):
        if each.name == NOISE_ARGUMENT and each.kind is each.KEYWORD_ONLY:
            return tuple(names), (NOISE_ARGUMENT,)
        if each.name == NOISE_ARGUMENT and noisy:
            return (*names[:place], NOISE_ARGUMENT, *names[place:]), ()
    return (*names, NOISE_ARGUMENT) if noisy else tuple(names), ()
