"""What one period and one cluster are called."""

from __future__ import annotations

import re

from scm.columns.naming import TIME_UNITS
from scm.report import Naming
from scm.report.nouns import Noun, noun_forms

_PLACES = re.compile(
    "site|centre|center|hospital|ward|unit|clinic|practice|court|judge|school|region|county|state|village|district"
)
PERIOD = Noun("period", "periods")
CLUSTER = Noun("cluster", "clusters")


def period_noun(naming: Naming, column: str | None, calendar_unit: str, *, steps_by_one: bool) -> Noun:
    """Time is counted in periods, so a column's unit names one only if its numbers rise by one a period."""
    unit = calendar_unit or (naming.unit(column) if steps_by_one else None)
    noun = noun_forms(unit, qualified=False)
    if noun is None or noun.one.casefold() in ("time", "date"):
        return PERIOD
    # "Weeks since launch" are weeks, but "number of weeks" are not numbers.
    return noun if noun == noun_forms(unit) or noun.one.casefold() in TIME_UNITS else PERIOD


def cluster_noun(naming: Naming, column: str | None) -> Noun:
    """The user's words, or the column's name if that is a kind of place. A file's label may be no noun."""
    words = naming.given_for(column)
    if words is None and column is not None and _PLACES.fullmatch(column.casefold()):
        words = column.casefold()
    return noun_forms(words) or CLUSTER
