"""The arguments that name features."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Mapping
from numbers import Integral

from scm.errors import InputError, did_you_mean

Names = Iterable[Hashable] | None
Groups = Iterable[Iterable[Hashable]] | None
Ranges = Mapping[Hashable, Iterable[object]] | None
Directions = Mapping[Hashable, str] | None


def listed(names: Names) -> list[Hashable]:
    """`names` as a list without repeats. One name may stand alone."""
    if names is None:
        return []
    if isinstance(names, str | Integral):
        return [names]
    return list(dict.fromkeys(names))


def named(argument: str, names: Names, features: Iterable[Hashable]) -> list[Hashable]:
    """`names` as a list, each of which is one of `features`."""
    known = list(features)
    wanted = listed(names)
    for name in wanted:
        if name not in known:
            raise InputError(f"`{argument}` names {name!r}, which is not a feature. {did_you_mean(name, known)}")
    return wanted


def by_name(names: Iterable[Hashable]) -> list[Hashable]:
    """Numbered columns by their number, then the others by their text."""
    return sorted(names, key=_place)


def _place(name: Hashable) -> tuple[int, int, str]:
    if isinstance(name, Integral):
        return 0, int(name), ""
    return 1, 0, str(name)
