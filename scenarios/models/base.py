"""What every built-in model offers."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Annotated, ClassVar, Literal, NamedTuple

from pydantic import Field, model_validator

from scenarios.checked import Checked
from scenarios.code.loading import OWN_FILE, in_own_file, load_object
from scenarios.code.origins import home_of, is_written_for_us
from scenarios.code.references import is_plain
from scenarios.simulation import Simulation
from scenarios.treatments.treatment import AGAINST_NOBODY, Treatment
from scm.errors import InputError

Kind = Literal["estimate", "bound", "threshold", "sets", "effects", "policy", "test"]
Level = Annotated[float, Field(gt=0, lt=1)]


class BuiltinMethod(NamedTuple):
    """A function of observable data, what kind of answer it gives, and about which true quantity."""

    function: Callable[..., object]
    kind: Kind
    target: str


class BuiltinModel(Checked):
    """The fields are the model's parameters.

    `parts` names those that may be a user's own object, or "file.py:name". It gives the classes that each accepts, in
    which case a class or a function that makes one will do too. With no classes, the object is taken as it is.
    """

    can_be_swept: ClassVar[bool] = True
    methods: ClassVar[dict[str, BuiltinMethod]]
    targets: ClassVar[tuple[str, ...]]
    parts: ClassVar[Mapping[str, tuple[type, ...]]] = {}

    @abstractmethod
    def simulation(self, seed: int) -> Simulation:
        """This world, with its truth simulated from `seed` where it is not exact."""

    @classmethod
    def load_part(cls, name: str, reference: str) -> object:
        """The part `name`, from a user's code. A scenario cannot name a library's function as one."""
        part = load_object(reference)
        kinds = cls.parts[name]
        is_kind = isinstance(part, kinds) or (isinstance(part, type) and issubclass(part, kinds))
        if callable(part) and not is_kind and not in_own_file(reference) and not is_written_for_us(home_of(part)):
            raise InputError(f"{name}: {reference} is a library's function, not one of yours. {OWN_FILE}")
        return _made(name, part, kinds)

    @model_validator(mode="before")
    @classmethod
    def _with_parts_made(cls, given: dict[str, object]) -> dict[str, object]:
        parts = {name: _made(name, given[name], kinds) for name, kinds in cls.parts.items() if name in given}
        return given | parts


class TreatedModel(BuiltinModel):
    """A built-in model in which each person may be treated. `alpha` is the level of a test.

    `policy_target` says what a policy's harm is counted from, unless its audit does.
    """

    policy_target: ClassVar[str] = AGAINST_NOBODY

    alpha: Level | None = None

    @abstractmethod
    def choice(self, seed: int) -> Treatment:
        """The treatment that a policy may give or withhold."""

    def treated_simulation(self, seed: int) -> Simulation:
        """This world, with what each new unit would get from treatment."""
        simulation = self.simulation(seed)
        treatment = self.choice(seed)
        level = {} if self.alpha is None else {"alpha": self.alpha}
        return replace(simulation, treatment=treatment, settings={**treatment.settings, **simulation.settings, **level})


def _made(name: str, part: object, kinds: tuple[type, ...]) -> object:
    if not kinds or is_plain(part) or isinstance(part, kinds):
        return part
    if callable(part):
        try:
            part = part()
        except (Exception, SystemExit) as error:
            raise InputError(
                f"{name} must be {_one_of(kinds)}, or a class or function that makes one from no arguments. "
                f"Calling it failed with {type(error).__name__}: {error}"
            ) from error
    if not isinstance(part, kinds):
        raise InputError(f"{name} must be {_one_of(kinds)}, not a {type(part).__name__}.")
    return part


def _one_of(kinds: tuple[type, ...]) -> str:
    return "an instance of " + " or ".join(kind.__name__ for kind in kinds)
