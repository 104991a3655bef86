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

    def then(self, function: Callable[[T], U]) -> Later[U]:
        return Later(lambda: function(self.value))

    def __getstate__(self) -> dict[str, T]:
        """A stored result holds the value, and not the model that it came from."""
        return {"value": self.value}


class LaterField(Generic[T]):
    """The type of a dataclass field that takes a value or a `Later`, and always gives the value."""

    def __init__(self, name: str) -> None:
        self._key = f"_later_{name}"

    def __get__(self, result: object, owner: type | None = None) -> T:
        held = self if result is None else getattr(result, self._key)
        return cast(T, held.value if isinstance(held, Later) else held)

    def __set__(self, result: object, value: T | Later[T]) -> None:
        object.__setattr__(result, self._key, value)


def later_fields(*names: str) -> Callable[[type[T]], type[T]]:
    """Make these fields of a dataclass work as `LaterField`s."""

    def attach(result: type[T]) -> type[T]:
        for name in names:
            setattr(result, name, LaterField(name))
        return result

    return attach
