"""One-hot columns as the one feature that they are, and how such columns are found."""

from __future__ import annotations

import math
import re
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from audits.abstention.features.columns import MISSING, CategoricalColumn, Cells
from scm.columns.cells import yes_no
from scm.errors import InputError

OFF = 0  # a member's code for "not this category"
LEAST_EXPECTED_OVERLAP = 7  # independent columns with this many shared rows expected show none once in 1,000
_SEPARATOR = re.compile(r"[_=.:\- \[]")


@dataclass(frozen=True, eq=False)
class OneHotColumn:
    """Each of the `categories` is a pattern of the `members`' codes that some row showed, so none is impossible."""

    name: Hashable
    members: tuple[CategoricalColumn, ...]
    categories: tuple[tuple[int, ...], ...] = ()

    @classmethod
    def observe(cls, frame: pd.DataFrame, name: Hashable, names: Sequence[Hashable]) -> OneHotColumn:
        members = []
        for each in names:
            member = _indicator(frame, each)
            if member is None:
                raise InputError(f"`one_hot` names {each!r}, which holds other values than 0 and 1.")
            members.append(member)
        column = cls(name, tuple(members)).including(frame)
        for pattern in column.categories:
            on = [member.name for member, code in zip(members, pattern, strict=True) if code > OFF]
            if len(on) > 1:
                raise InputError(f"`one_hot` groups {on[0]!r} with {on[1]!r}, but some rows have both.")
        return column

    def including(self, frame: pd.DataFrame) -> OneHotColumn:
        """The column with codes for the patterns of `frame` that it had not seen."""
        wider = replace(self, members=tuple(member.including(frame) for member in self.members))
        unseen = sorted(set(wider._patterns(frame)).difference(self.categories))
        return replace(wider, categories=(*self.categories, *unseen))

    def encode(self, frame: pd.DataFrame) -> np.ndarray:
        places = {pattern: place for place, pattern in enumerate(self.categories)}
        return np.array([places.get(pattern, MISSING) for pattern in self._patterns(frame)], dtype=float)

    def decode(self, codes: np.ndarray) -> Cells:
        cells: Cells = {}
        for member, own_codes in zip(self.members, self.member_codes(codes).T, strict=True):
            cells |= member.decode(own_codes)
        return cells

    def member_codes(self, codes: np.ndarray) -> np.ndarray:
        """One row per code, and one column per member."""
        return np.array(self.categories, dtype=np.int16)[codes.astype(np.intp)]

    @cached_property
    def member_order(self) -> list[int]:
        """The positions of the members in the order of their categories, which their names do not decide."""
        on = np.array(self.categories) > OFF
        first = np.where(on.any(axis=0), on.argmax(axis=0), len(on))
        return [int(position) for position in np.argsort(first, kind="stable")]

    def cells(self, code: float) -> dict[Hashable, object]:
        pattern = self.categories[int(code)]
        return {member.name: member.value(own) for member, own in zip(self.members, pattern, strict=True)}

    def _patterns(self, frame: pd.DataFrame) -> list[tuple[int, ...]]:
        codes = np.column_stack([member.encode(frame) for member in self.members])
        return [tuple(row) for row in codes.astype(int).tolist()]


def find_groups(frame: pd.DataFrame, names: Sequence[Hashable]) -> list[list[Hashable]]:
    """The groups, among `names`, of two-valued columns of which no row has two.

    Such columns count as one-hot if every row has one of them. Failing that, they do if their names start alike, or if
    they would overlap many times by chance.
    """
    members = [member for name in names if (member := _indicator(frame, name)) is not None]
    if len(members) < 2:
        return []
    on = np.array([member.encode(frame) > OFF for member in members], dtype=np.float32)
    overlaps = on @ on.T
    shares = on.sum(axis=1, dtype=float) / len(frame)
    alike = _named_alike([member.name for member in members])
    groups = []
    free = set(range(len(members)))
    for must_cover in (True, False):
        for group, evidence in _proposals(alike, free, overlaps):
            covered = shares[group].sum()
            expected_overlap = len(frame) * (covered**2 - np.square(shares[group]).sum()) / 2
            is_convincing = covered > 1 - 1e-9 if must_cover else expected_overlap >= evidence
            if len(group) > 1 and is_convincing:
                groups.append([members[each].name for each in sorted(group)])
                free.difference_update(group)
    return groups


def _proposals(alike: list[list[int]], free: set[int], overlaps: np.ndarray) -> Iterator[tuple[list[int], float]]:
    """Columns that are still `free` and share no row: named alike, neighbours, or any.

    Each comes with the overlap that chance must be expected to give, which is more where more sets could be tried.
    """
    choice = math.log(len(overlaps))
    for group in alike:
        if free.issuperset(group) and _exclusive(group, overlaps) == group:
            yield group, -math.inf
    for start in sorted(free):
        if start in free:
            yield _run(sorted(each for each in free if each >= start), overlaps), LEAST_EXPECTED_OVERLAP + choice
    counts = overlaps.diagonal()
    by_count = [each for each in sorted(free, key=lambda each: (-counts[each], each)) if counts[each]]
    for start in by_count:
        if start in free:
            group = _exclusive([start, *(each for each in by_count if each in free and each != start)], overlaps)
            yield group, LEAST_EXPECTED_OVERLAP + choice * len(group)


def group_name(members: Sequence[Hashable], taken: Iterable[Hashable]) -> Hashable:
    """What the members' names start with, such as "ward" for "ward_a" and "ward_b"; or else the first member."""
    shared = set.intersection(*(set(_prefixes(name)) for name in members))
    name = max(shared, key=len, default=None)
    if name is None or name in taken:
        return members[0]
    return name


def _indicator(frame: pd.DataFrame, name: Hashable) -> CategoricalColumn | None:
    """The column with "off" as its first category, if it holds only 0 and 1, scaled or in words."""
    column = CategoricalColumn.observe(frame[:1000], name)
    if len(column.categories) <= 2:
        column = column.including(frame)
    levels = {each: level(each) for each in column.categories}
    if not 1 <= len(levels) <= 2 or np.isnan(list(levels.values())).any():
        return None
    if len(levels) == 1 and 0 not in levels.values():
        return None
    return replace(column, categories=tuple(sorted(levels, key=levels.__getitem__)))


def level(value: Hashable) -> float:
    """A category as a number, if it is one or says yes or no; otherwise NaN."""
    text = str(value).lower()
    try:
        return float(text)
    except ValueError:
        return yes_no(text)


def _prefixes(name: Hashable) -> list[str]:
    if not isinstance(name, str):
        return []
    return [name[: found.start()] for found in _SEPARATOR.finditer(name, 1)]


def _named_alike(names: Sequence[Hashable]) -> list[list[int]]:
    """The positions of the names that share each prefix, shortest prefix first."""
    sharing = defaultdict(list)
    for position, name in enumerate(names):
        for prefix in _prefixes(name):
            sharing[prefix].append(position)
    return [sharing[prefix] for prefix in sorted(sharing, key=len)]


def _exclusive(candidates: list[int], overlaps: np.ndarray) -> list[int]:
    """Each candidate in turn that shares no row with those taken so far."""
    group = []
    clashes = np.zeros(len(overlaps), dtype=bool)
    for each in candidates:
        if not clashes[each]:
            group.append(each)
            clashes |= overlaps[each] > 0
    return group


def _run(candidates: list[int], overlaps: np.ndarray) -> list[int]:
    """The first candidates, up to one that shares a row with an earlier one."""
    for count, each in enumerate(candidates):
        if overlaps[each, candidates[:count]].any():
            return candidates[:count]
    return candidates
