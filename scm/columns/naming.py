"""What the reader of a report calls things: its title, its columns, and the rows that were kept."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

TIME_UNITS = ("second", "minute", "hour", "day", "week", "month", "quarter", "year")
_DAYS_IN_YEAR = 365.25
_NOT_A_COLUMN_AFTER = ("label", "group", " is", "answers", "advises", "chance of", "=")
"""After these words, what stands in quotes is a value, though a column may have the same name."""


class Kept(NamedTuple):
    """A filter on the table `source`: of `before` rows, it kept the `after` in which `column` is `value`."""

    source: str
    column: str
    value: str
    before: int
    after: int


@dataclass(frozen=True, kw_only=True)
class Naming:
    """The words of summaries and pages. They change no number, and nothing in JSON or in a saved policy.

    `given` holds the words that the user gave for columns, and `labels` those that the file itself has.
    `columns` has the name of every column.

    >>> naming = Naming(given={"status": "death", "time": "days"})
    >>> naming("status"), naming("age"), naming.duration("time", 1826)
    ('death', 'age', '1,826 days (5 years)')
    """

    title: str | None = None
    given: Mapping[str, str] = field(default_factory=dict)
    labels: Mapping[str, str] = field(default_factory=dict)
    kept: Sequence[Kept] = ()
    columns: Sequence[str] = ()

    def __call__(self, column: str) -> str:
        """What to call a column: the user's words, the file's label, or else its name."""
        return self.words_for(column) or column

    def words_for(self, column: str | None) -> str | None:
        """The user's or the file's words for a column, and None if it has only its name."""
        if column is None:
            return None
        words = {**self.labels, **self.given}
        if column in words or column in self.columns:
            return words.get(column)
        alike = [name for name in words if name.strip().casefold() == column.strip().casefold()]
        return words[alike[0]] if len(alike) == 1 else None

    def given_for(self, column: str | None) -> str | None:
        """The user's own words for a column, and None if there are none."""
        return replace(self, labels={}).words_for(column)

    def unit(self, column: str | None) -> str | None:
        """The unit of a time column: the user's words, or its name if that is a unit. A file's label is no unit."""
        words = self.given_for(column)
        if words is None and column is not None and column.casefold().removesuffix("s") in TIME_UNITS:
            return column.casefold()
        return words

    def duration(self, column: str | None, amount: float) -> str | None:
        """An amount of a time column in its unit, and None if the unit is not known."""
        unit = self.unit(column)
        if unit is None:
            return None
        singular = unit.casefold().removesuffix("s")
        if singular not in TIME_UNITS:
            return f"{amount:,.12g} {unit}"
        text = _so_many(amount, singular)
        years = round(amount / _DAYS_IN_YEAR)
        if singular == "day" and years >= 1 and abs(amount - years * _DAYS_IN_YEAR) <= years / 4:
            text += f" ({_so_many(years, 'year')})"
        return text

    def reword(self, text: str) -> str:
        """A sentence with the reader's words for each column that stands in quotes, unless it is called a column.

        >>> Naming(given={"sex": "being male"}).reword("The arms differ in 'sex'. Look at column 'sex'.")
        "The arms differ in being male. Look at column 'sex'."
        """
        words = {repr(column): each for column, each in {**self.labels, **self.given}.items() if repr(column) in text}
        if not words:
            return text
        quoted = "|".join(map(re.escape, words))
        unless = "".join(f"(?<!(?i:{each}) )" for each in ("column", *_NOT_A_COLUMN_AFTER))
        return re.sub(rf"{unless}(?<![\w=])(?:{quoted})(?!\w)", lambda found: words[found[0]], text)

    def own_words(self) -> list[str]:
        """The texts that came from the user or a file, and so are never an argument or a term of art."""
        values = [each.value for each in self.kept]
        return [self.title or "", *self.given.values(), *self.labels.values(), *values, *self.columns]

    def rows(self) -> str:
        """Which rows the filters kept, as a sentence for each table. It is empty if nothing was filtered."""
        by_source: dict[str, list[Kept]] = {}
        for each in self.kept:
            by_source.setdefault(each.source, []).append(each)
        sentences = []
        for source, filters in by_source.items():
            where = " and ".join(f"{self(each.column)} is {each.value or 'blank'}" for each in filters)
            rows = "rows" if len(by_source) == 1 else f"rows of {source}"
            left = filters[-1].after
            were = "was" if left == 1 else "were"
            sentences.append(f"Of {filters[0].before:,} {rows}, the {left:,} where {where} {were} kept.")
        return " ".join(sentences)

    def key(self, text: str) -> list[str]:
        """For the words that this text uses, the column behind each."""
        words = {column: each for column, each in {**self.labels, **self.given}.items() if each != column}
        used = [column for column, each in words.items() if re.search(rf"(?<!\w){re.escape(each)}s?(?!\w)", text)]
        return [f"{words[column]} (column {column!r})" for column in used]


def _so_many(amount: float, unit: str) -> str:
    return f"{amount:,.12g} {unit if amount == 1 else unit + 's'}"
