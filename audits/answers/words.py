"""What a page on people's answers calls its cases, its people, its classes and its columns."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from audits.answers.source import Source, source_of
from scm.errors import listing
from scm.report import Naming
from scm.report.nouns import Noun, noun_forms

_CLASSES_LISTED = 20
_USUAL = {"id": Noun("case", "cases"), "person": Noun("person", "people")}


@dataclass(frozen=True)
class Words:
    """The `naming` of a result, read through the roles that its columns had."""

    naming: Naming
    source: Source
    classes: Sequence[str]

    @classmethod
    def of(cls, naming: Naming, source: Source | None, classes: Sequence[str]) -> Words:
        return cls(naming, source_of(source, classes), classes)

    @property
    def case(self) -> str:
        return self._noun("id").one

    @property
    def cases(self) -> str:
        return self._noun("id").many

    @property
    def person(self) -> str:
        return self._noun("person").one

    @property
    def people(self) -> str:
        return self._noun("person").many

    def count_cases(self, number: int) -> str:
        return self._noun("id").counted(number)

    def count_people(self, number: int) -> str:
        return self._noun("person").counted(number)

    def column(self, role: str) -> str | None:
        """What to call the column of a role, and None if the data had none."""
        column = self.source.roles.get(role)
        return None if column is None else self.naming(column)

    def aside(self, role: str) -> str:
        """The words for a role's column in brackets, to follow the usual term. A bare column adds nothing."""
        words = self.naming.words_for(self.source.roles.get(role))
        return "" if words is None else f" ({words})"

    def label(self, name: str) -> str:
        """What to call a class: the user's words for its column, the file's for its code, or else its name."""
        given = self._given(self.source.class_columns.get(name))
        return given or self.source.value_labels.get("label", {}).get(name, name)

    def group(self, name: str) -> str:
        """A subgroup's name, with the file's words for it if it is a code."""
        words = self.source.value_labels.get("by", {}).get(name, name)
        return name if words == name else f"{name} ({words})"

    def labels(self) -> str:
        """The classes as a sentence. Those that have words come first, so that a long list does not cut them."""
        ordered = sorted(self.classes, key=lambda name: self.label(name) == name)
        renamed = sum(self.label(name) != name for name in ordered)
        return f"The labels are {listing(map(self.label, ordered), max(renamed, _CLASSES_LISTED))}."

    def terms(self) -> dict[str, str]:
        """Checks and assumptions keep the usual nouns, so a page that uses others says that they are the same."""
        terms = {_USUAL[role].one: f"Here it means: {words}." for role, words in self._without_forms().items()}
        if self.case != "case":
            terms["case"] = f"One {self.case}."
        if self.person != "person":
            terms["people"] = f"The {self.people} who answer."
        return terms

    def unused(self, *roles: str) -> list[str]:
        """For the analyst: the given words that a page which shows only these `roles` has no place for."""
        shown = [self.source.roles.get(role) for role in roles]
        shown += [*self.source.class_columns.values(), *(each.column for each in self.naming.kept)]
        folded = {column.casefold() for column in shown if column is not None}
        unsure = [
            f"This report says {_USUAL[role].one!r}, since it cannot tell the singular and the plural of {words!r}. "
            "Give both in `name`, with | between them."
            for role, words in self._without_forms().items()
        ]
        return unsure + [
            f"This report has no place for {words!r}, the words that `name` gives to the column {column!r}."
            for column, words in self.naming.given.items()
            if column.casefold() not in folded
        ]

    def _given(self, column: str | None) -> str | None:
        return self.naming.given_for(column)

    def _without_forms(self) -> dict[str, str]:
        """The words for a case or a person that cannot be used as a noun, by role."""
        given = {role: self._given(self.source.roles.get(role)) for role in _USUAL}
        return {role: words for role, words in given.items() if words and noun_forms(words) is None}

    def _noun(self, role: str) -> Noun:
        """A file's label, such as "Patient number", describes the column and is no noun for its rows."""
        return noun_forms(self._given(self.source.roles.get(role))) or _USUAL[role]
