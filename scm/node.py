"""One assignment of a model: a value as a function of parents and noise."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from functools import cached_property
from typing import ClassVar, Literal, NamedTuple, Protocol, Self, TypeAlias

import numpy as np

from scm.arguments import NOISE_ARGUMENT, OWN_NOISE, arguments_of
from scm.coupling_names import canonical, correlation_of
from scm.densities import has_quantiles
from scm.errors import ModelError
from scm.marks import mark_of
from scm.noise import Noise, as_noise, is_noise
from scm.states import State, as_states, conform
from scm.unitwise import is_elementwise, reads_others
from scm.write_once import WriteOnce

FITTED = "the fitted mechanisms are the true ones, so no figure here allows for chance in the table"
"""What a node assumes if its mechanism was estimated from a sample."""

_LONG = 16_384

Mechanism: TypeAlias = Callable[..., object]
Values: TypeAlias = dict[str, np.ndarray]


class Assignments(Protocol):
    """A model, as one of its nodes may refer to it."""

    @property
    def nodes(self) -> Mapping[str, Node]: ...

    @property
    def order(self) -> tuple[str, ...]: ...


class Anchor(NamedTuple):
    """Where an opposed node gets each unit's noise as drawn: in this `model`, after so many `shifts` of `name`."""

    model: Assignments
    name: str
    shifts: int = 0


class Node(WriteOnce):
    """One variable of a model, as a vectorised function of its parents and its own noise.

    Args:
        mechanism: Gets read-only arrays with the unit axis first, and returns one value for each unit. Its arguments
            name its parents, and `u` is its own noise. With None, the node is its noise.
        noise: A `Noise` or a scipy distribution. None makes the node a fixed function of its parents.
        parents: The nodes that the mechanism gets, by position. None means that its arguments name them.
        latent: Whether nobody could record the node. `World.observed()` then leaves it out.
        states: The values that it can take. Any other is then an error, in `do` and in queries too.

    Example:
        >>> from scm import SCM, Node, Uniform
        >>> alive = Node(lambda treated, u: u < 0.5 + 0.2 * treated, noise=Uniform())
        >>> model = SCM(treated=True, alive=alive)
        >>> print(alive.parents, model.run(model.draw(10_000))["alive"].mean().round(1))
        ('treated',) 0.7
    """

    mechanism: Mechanism | None
    noise: Noise | None
    parents: tuple[str, ...]
    latent: bool
    states: tuple[State, ...] | None = None
    couplings: tuple[str, ...] = ()
    """The couplings that its kind of node offers. Any noise with ranks offers all but "gumbel_max"."""
    correlation: float | None = None
    """Of a unit's normal scores where its parents or mechanism differ. None if the noise is the same in all worlds."""
    assumes: str | tuple[str, ...] | None = None
    """What any answer that depends on this node takes on trust, in words."""
    _by_position: tuple[str, ...]
    _by_keyword: tuple[str, ...]
    _infers_parents: bool = False
    _anchor: Anchor | None = None
    _trial: Literal["none", "short", "crowd"] = "crowd"
    """What it takes to see whether the mechanism reads other units. An estimator has no places to run out of."""

    _hands_noise_on: ClassVar[bool] = True
    """False in a subclass that applies the noise itself, after the mechanism."""

    _how_to_change = "A Node cannot be changed: make a new one, and put it in a model with do()."

    def __init__(
        self,
        mechanism: Mechanism | None = None,
        noise: object = None,
        *,
        parents: Sequence[str] | None = None,
        latent: bool = False,
        states: Iterable[object] | None = None,
    ) -> None:
        noise_alone = mechanism is None and noise is not None and not parents
        if not (callable(mechanism) or noise_alone):
            raise ModelError(f"A Node needs a function, or noise alone, not {mechanism!r}.")
        listed = None if parents is None else listed_names(parents)
        by_position, by_keyword = arguments_of(mechanism, listed, noise is not None and self._hands_noise_on)
        self.mechanism = mechanism
        self.noise = None if noise is None else as_noise(noise)
        self.parents = tuple(name for name in dict.fromkeys(by_position + by_keyword) if name != OWN_NOISE)
        self.latent = latent
        self.states = None if states is None else as_states(states)
        self._infers_parents = parents is None
        self._by_position = tuple(map(self._input_name, by_position))
        self._by_keyword = tuple(map(self._input_name, by_keyword))

    def __repr__(self) -> str:
        return f"{type(self).__name__}(parents={list(self.parents)}, noise={self.noise!r})"

    @property
    def noise_key(self) -> str:
        """The name of the noise among the inputs of `evaluate`: "u", unless a parent has that name."""
        return OWN_NOISE if NOISE_ARGUMENT in self.parents else NOISE_ARGUMENT

    def check(self, name: str) -> None:
        """Refuse a mechanism and noise that do not fit each other."""
        takes_noise = self.mechanism is None or self._takes_noise()
        if takes_noise and self.noise is None:
            raise ModelError(
                f"Node {name!r} takes `u` but has no noise: give it one, such as noise=Uniform(). To read a node "
                'named u, write Node(function, parents=["u"]).'
            )
        if self.noise is not None and not takes_noise:
            raise ModelError(f"Node {name!r} has noise but its mechanism has no argument `u` to take it.")

    def with_coupling(self, coupling: str | float) -> Node:
        """The node with another way for each unit's noise to carry over between worlds.

        Args:
            coupling: A name or a correlation from -1 to 1, as in `SCM.with_coupling`. The noise must have ranks.

        Returns:
            A new node with the same distribution in each world.
        """
        correlation = correlation_of(canonical(coupling))
        if not has_quantiles(self.noise):
            raise ModelError(f"This {type(self).__name__} has no coupling to change: it has no noise with ranks.")
        changed = self._copy_without("correlation", "_anchor")
        vars(changed)["_mark"] = self._mark  # Taken now, so that every later copy has the same.
        changed.correlation = None if correlation == 1 else correlation
        return changed

    def evaluate(self, name: str, inputs: Values, n: int) -> np.ndarray:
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
                f"Node {name!r} returned shape {values.shape} for {n} units. It must return one value per unit, "
                "unit axis first; for one value shared by all, use a constant."
            )
        if n in values.shape[1:] and not suspect:
            self._check_unitwise(name, inputs, n)
        values = values.view()
        values.flags.writeable = False
        return values

    def is_unitwise(self) -> bool:
        """Whether the mechanism is known, without a trial, to treat each unit on its own."""
        if self.mechanism is None or self._trial == "none" or not (self._by_position or self._by_keyword):
            return True
        return self._is_arithmetic

    @cached_property
    def _is_arithmetic(self) -> bool:
        mechanism = self.mechanism
        keys = self._by_position + self._by_keyword
        if mechanism is None or self._trial == "none":
            return False
        return is_elementwise(lambda column: self._invoke(mechanism, dict.fromkeys(keys, column)))

    def reads_others(self, name: str, inputs: Values, crowd: int = 0, states: Values | None = None) -> bool:
        """Whether a trial shows that the mechanism's result for one unit depends on the others.

        Args:
            name: The node's name.
            inputs: The parents' values and the noise of some units, as `evaluate` takes them.
            crowd: The size of the population, if it is larger. A limit on places may bind only there.
            states: The states of finite parents, which are tried even if none of these units has them.

        Returns:
            True if a dependence was found. A trial can miss one that only very rare values bring out.
        """
        if self.is_unitwise():
            return False
        taken = {key: inputs[key].view() for key in self._by_position + self._by_keyword}
        size = crowd if self._trial == "crowd" else 0
        return reads_others(lambda some: self._apply(name, some), taken, size, states or {})

    def _among(self, name: str, nodes: Mapping[str, Node]) -> Self:
        """The node as it stands in a model of these nodes."""
        if NOISE_ARGUMENT in nodes and self._infers_parents and self._takes_noise():
            raise ModelError(
                f"Node {name!r} takes `u`, which could be its noise or the node named u. Rename that node, or list "
                "the parents with `parents`."
            )
        return self

    def _anchored(self, anchor: Anchor) -> Self:
        """The node with this anchor, if it needs one and has none."""
        if self.correlation is None or self._anchor is not None:
            return self
        changed = self._copy_without("_anchor")
        changed._anchor = anchor
        return changed

    def _identity(self) -> Hashable:
        """Equal for two nodes that are sure to give the same values for the same parents."""
        if self.noise is None and type(self) is Node:
            return id(self.mechanism), self._by_position, self._by_keyword, self.states
        return id(self)

    @cached_property
    def _mark(self) -> str:
        """Equal for two nodes that have one mechanism and one distribution of noise."""
        return mark_of(type(self).__name__, self.noise, *self._mechanism_parts())

    def _mechanism_parts(self) -> tuple[object, ...]:
        return self.mechanism, self._by_position, self._by_keyword

    def _setting(self, name: str, parents: Values, n: int) -> Values:
        """What must stay the same for a correlated node to keep a unit's noise."""
        return parents

    def _with_states(self, states: tuple[State, ...]) -> Self:
        changed = self._copy_without("states")
        changed.states = states
        return changed

    def _with_noise(self, noise: Noise) -> Self:
        changed = self._copy_without("noise")
        changed.noise = noise
        return changed

    def _with_trial(self, trial: Literal["none", "short"]) -> Self:
        changed = self._copy_without("_trial")
        changed._trial = trial
        return changed

    def _assuming(self, *assumptions: str) -> Self:
        changed = self._copy_without("assumes")
        changed.assumes = assumptions
        return changed

    def _input_name(self, argument: str) -> str:
        return self.noise_key if argument == OWN_NOISE else argument

    def _takes_noise(self) -> bool:
        return self.noise_key in self._by_position + self._by_keyword

    def _call(self, name: str, inputs: Values) -> np.ndarray:
        values = self._apply(name, inputs)
        if self.states is None:
            return values
        return conform(name, values, self.states)

    def _apply(self, name: str, inputs: Values) -> np.ndarray:
        if self.mechanism is None:
            return inputs[NOISE_ARGUMENT]
        try:
            is_flat = all(array.ndim == 1 for array in inputs.values())
            if is_flat and any(map(_is_long_constant, inputs.values())) and self._is_arithmetic:
                return self._with_short_constants(self.mechanism, inputs)
            return self._as_array(self._invoke(self.mechanism, inputs))
        except Exception as error:
            shapes = ", ".join(f"{key} {array.shape}" for key, array in inputs.items())
            raise ModelError(f"Node {name!r} failed on {shapes}: {type(error).__name__}: {error}") from error

    def _with_short_constants(self, mechanism: Mechanism, inputs: Values) -> np.ndarray:
        """Arithmetic on a value that all units share is done once."""
        short = {key: array[:1] if _is_long_constant(array) else array for key, array in inputs.items()}
        values = self._as_array(self._invoke(mechanism, short))
        n = max(map(len, inputs.values()))
        return values.repeat(n, axis=0) if values.shape[:1] == (1,) else values

    def _invoke(self, mechanism: Mechanism, inputs: Mapping[str, object]) -> object:
        by_position = [inputs[key] for key in self._by_position]
        by_keyword = {key.replace(OWN_NOISE, NOISE_ARGUMENT): inputs[key] for key in self._by_keyword}
        return mechanism(*by_position, **by_keyword)

    def _as_array(self, returned: object) -> np.ndarray:
        return np.asarray(returned)

    def _check_unitwise(self, name: str, inputs: Values, n: int) -> None:
        def on_first(size: int) -> np.ndarray:
            return self._call(name, {key: array[np.arange(size) % n] for key, array in inputs.items()})

        lengths = {length for array in inputs.values() for length in array.shape[1:]}
        sizes = [size for size in range(2, len(lengths) + 4) if size not in lengths]
        few = on_first(sizes[0])
        more = on_first(sizes[1])
        if few.ndim and not _begins_with(more, few):
            raise ModelError(
                f"Node {name!r} mixes units: what it gives for {sizes[0]} units (shape {few.shape}) changes when more "
                "are added. An (n,) array probably met an (n, 1) one; give both the same number of axes."
            )


class Constant(Node):
    """The same value for every unit. A plain number or text needs no wrapping, but a vector does.

    Args:
        value: A number, a boolean, text, or an array that all units share.

    Example:
        >>> from scm import SCM, Constant
        >>> model = SCM(doses=Constant([10, 20]), total=lambda doses: doses.sum(axis=1))
        >>> model.run(model.draw(3))["total"].tolist()
        [30, 30, 30]
    """

    value: np.ndarray

    def __init__(self, value: object) -> None:
        fixed = np.array(value)
        fixed.flags.writeable = False
        super().__init__(fixed.view, parents=())
        self.value = fixed

    def __repr__(self) -> str:
        return f"Constant({self.value.tolist()!r})"

    def _identity(self) -> Hashable:
        return self.value.dtype.str, self.value.shape, self.value.tobytes(), self.states


def as_node(name: str, value: object) -> Node:
    """A Node as it is, a distribution as a root, a function as a mechanism without noise, a scalar as a constant."""
    try:
        node = _as_node(value)
    except ModelError as error:
        raise ModelError(f"Node {name!r}: {error}") from error
    node.check(name)
    return node


def _as_node(value: object) -> Node:
    if isinstance(value, Node):
        return value
    if is_noise(value):
        return Node(noise=value)
    if callable(value):
        return Node(value)
    if value is not None and np.asarray(value, object).ndim == 0:
        return Constant(value)
    raise ModelError(
        f"a {type(value).__name__} is not a value for every unit. For one vector that all units share, "
        "write Constant(...); for values that differ between units, write a function of other nodes."
    )


def listed_names(names: str | Iterable[str]) -> list[str]:
    """One name or several, as a list."""
    if isinstance(names, str):
        return [names]
    if not np.iterable(names):
        raise ModelError(f"Name a node, or give a list of names, not {names!r}.")
    return list(names)


def _is_long_constant(array: np.ndarray) -> bool:
    return array.strides == (0,) and len(array) >= _LONG


def _begins_with(more: np.ndarray, few: np.ndarray) -> bool:
    if few.shape[1:] != more.shape[1:]:
        return False
    if few.dtype.kind == "f":
        return np.allclose(few, more[: len(few)], equal_nan=True)
    return np.array_equal(few, more[: len(few)])
