"""Fields of a result that are worked out when they are first read, because they can cost more than all the rest."""

from __future__ import annotations

import copy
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

    def __reduce__(self) -> tuple[object, ...]:
        """A stored result holds the value, and not the model that it came from."""
        return copy.copy, (self.value,)


class LaterField(Generic[T]):
    """A dataclass field that takes a value or a `Later`, and always gives the value."""

    def __init__(self, *default: T) -> None:
        self._default = default

    def __set_name__(self, owner: type, name: str) -> None:
        self._key = f"_later_{name}"

    def __get__(self, result: object, owner: type | None = None) -> T:
        if result is None and self._default:
            return self._default[0]
        held = getattr(result, self._key)
        return cast(T, held.value if isinstance(held, Later) else held)

    def __set__(self, result: object, value: T | Later[T]) -> None:
        object.__setattr__(result, self._key, value)
