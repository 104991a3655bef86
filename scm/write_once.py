"""Immutable objects whose constructors assign attributes in the ordinary, type-checked way."""

import copy
import functools
import inspect
from typing import ClassVar, Self


class WriteOnce:
    """Each attribute that the class annotates can be set once, and no other can be set at all."""

    _how_to_change: ClassVar[str]

    def __setattr__(self, name: str, value: object) -> None:
        if name in vars(self) or name not in _annotated(type(self).__mro__):
            raise AttributeError(self._how_to_change)
        super().__setattr__(name, value)

    def _copy_without(self, *names: str) -> Self:
        """A copy in which these attributes can be set again."""
        copied = copy.copy(self)
        for name in names:
            vars(copied).pop(name, None)
        return copied


@functools.cache
def _annotated(classes: tuple[type, ...]) -> frozenset[str]:
    return frozenset(name for each in classes for name in inspect.get_annotations(each))
