"""What one period and one cluster are called."""

from __future__ import annotations

import re
from typing import NamedTuple

from scm.report import Naming

_PLACES = re.compile(
    "site|centre|center|hospital|ward|unit|clinic|practice|court|judge|school|region|county|state|village|district"
)
_PHRASE = re.compile(r"\b(of|in|at|on|for|from|since|after|before|per|with|where|that|which)\b|[^\w -]|[\d_]")
_IRREGULAR = {"person": "people", "child": "children", "campus": "campuses", "bus": "buses"}


class Noun(NamedTuple):
    """A noun in the singular and in the plural."""

    one: str
    many: str

    def counted(self, number: int) -> str:
        """So many of them."""
        return f"{number:,} {self.one if number == 1 else self.many}"


PERIOD = Noun("period", "periods")
CLUSTER = Noun("cluster", "clusters")


def period_noun(naming: Naming, column: str | None, calendar_unit: str, *, steps_by_one: bool) -> Noun:
    """Time is counted in periods, so a column's unit names one only if its numbers rise by one a period."""
    return _noun(calendar_unit or (naming.unit(column) if steps_by_one else None)) or PERIOD


def cluster_noun(naming: Naming, column: str | None) -> Noun:
    """The user's words, or the column's name if that is a kind of place. A file's label may be no noun."""
    words = naming.given_for(column)
    if words is None and column is not None and _PLACES.fullmatch(column.casefold()):
        words = column.casefold()
    return _noun(words) or CLUSTER


def _noun(words: str | None) -> Noun | None:
    """From words in the singular or the plural.

    None for another script, and for a longer phrase, whose last word need not be its noun.
    """
    if not words or _PHRASE.search(words) or not words[-1].isascii():
        return None
    start, space, last = re.sub(r"^(the|an?) ", "", words).rpartition(" ")
    for one, many in _IRREGULAR.items():
        if last in (one, many):
            return Noun(start + space + one, start + space + many)
    if re.search(r"[^sui]s$", last):
        one, many = re.sub(r"(?<=ch|sh|ss)es$|(?<=x)es$|s$", "", re.sub(r"ies$", "y", last)), last
    else:
        one, many = last, re.sub(r"(?<=[^aeiou])y$", "ie", last) + ("es" if re.search(r"(s|x|ch|sh)$", last) else "s")
    return Noun(start + space + one, start + space + many)
