"""Fields of a result that are worked out when they are first read, because they can cost more than all the rest."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property
from typing import Generic, TypeVar, cast

T = TypeVar("T")
U = TypeVar("U")


class Later(Generic[T]):
    def __init__(self, compute: Callable[[], T]) -> None:
        self._compute = compute

    @cached_property
    def value(self) -> T:
        return self._compute()

    def field(self, function: Callable[[T], U]) -> U:
        """A stand-in for `function(value)`, to put in one of a result's `later_fields`."""
        return cast(U, Later(lambda: function(self.value)))

    def __getstate__(self) -> dict[str, T]:
        """A stored result holds the value, and not the model that it came from."""
        return {"value": self.value}


class _Field:
    def __init__(self, name: str) -> None:
        self._key = f"_later_{name}"

    def __get__(self, result: object, owner: type | None = None) -> object:
        if result is None:
            return self
        held = getattr(result, self._key)
        return held.value if isinstance(held, Later) else held

    def __set__(self, result: object, value: object) -> None:
        object.__setattr__(result, self._key, value)


def later_fields(*names: str) -> Callable[[type[T]], type[T]]:
    """Let these fields of a dataclass hold a `Later`. Reading one gives its value."""

    def attach(result: type[T]) -> type[T]:
        for name in names:
            setattr(result, name, _Field(name))
        return result

    return attach
