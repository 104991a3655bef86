"""The reader's words for a study's arms, its outcome and its columns."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Protocol

from audits.opm.labels import StudyLabels
from audits.opm.learning.encoding import with_columns_as
from scm.columns.cells import NUMBER, zero_or_one
from scm.errors import listing
from scm.report import Naming

TREATMENT = "treatment"
_SAYS_NO_MORE = re.compile(
    r"(?:(?:treat|treated|treatment|trt|tx|rx|arm|group|assigned|assignment|allocated|allocation|randomi[sz]ed|study"
    r"|trial|received|given|is|was|[^\W_])(?:[\W_]+|$))+",
    re.IGNORECASE,
)
"""The name of a column such as "treated" or "study arm", which does not say what the treatment is."""
_ARTICLE = re.compile(r"^(?:[Tt]he|an?) ")


def without_articles(naming: Naming, treatment: str) -> Naming:
    """Sentences say "whose risk score" and "the rate of stroke". Only the `treatment` reads well with its article."""

    def bare(words: Mapping[str, str]) -> dict[str, str]:
        return {column: each if column == treatment else _ARTICLE.sub("", each) for column, each in words.items()}

    return replace(naming, given=bare(naming.given), labels=bare(naming.labels))


class _Labelled(Protocol):
    @property
    def labels(self) -> StudyLabels: ...
    @property
    def naming(self) -> Naming: ...
    @property
    def outcome(self) -> str: ...


@dataclass(frozen=True)
class Words:
    """Arms go by their labels. Where a column only says yes or no, they go by its words, or else by "treatment"."""

    labels: StudyLabels
    naming: Naming
    outcome_column: str

    @classmethod
    def of(cls, result: _Labelled) -> Words:
        return cls(result.labels, result.naming, result.outcome)

    @property
    def treated(self) -> str:
        """What the treated get."""
        column = self.labels.treatment
        if column is None:
            return TREATMENT
        label = self.labels.treated
        if label is not None and label.casefold() not in ("treated", TREATMENT):
            return self._coded(column, label)
        is_users = self.naming.given_for(column) is not None
        says_no_more = label is not None or _SAYS_NO_MORE.fullmatch(self.naming(column))
        return TREATMENT if says_no_more and not is_users else self.naming(column)

    @property
    def control(self) -> str | None:
        """What the others get, and None if all that is known is that they go without the treatment."""
        label = self.labels.control
        if self.labels.treatment is None or label is None or label.casefold() in ("untreated", "no treatment"):
            return None
        return self._coded(self.labels.treatment, label)

    @property
    def are_plain(self) -> bool:
        """Whether the arms have no names, so that people are just treated or not."""
        return self.treated == TREATMENT and self.control is None

    def arm(self, treated: bool) -> str:
        """What an arm gets."""
        return self.treated if treated else self.control or f"no {_ARTICLE.sub('', self.treated)}"

    def people(self, treated: bool) -> str:
        """Those in an arm."""
        if self.are_plain:
            return "the treated" if treated else "the untreated"
        return f"those with {self.arm(treated)}"

    def had(self, treated: bool) -> str:
        """What is said of someone who was in an arm."""
        thing = "the treatment" if self.treated == TREATMENT else self.treated
        if treated:
            return f"had {thing}"
        return f"went without {thing}" if self.control is None else f"had {self.control}"

    def for_all(self, treated: bool) -> str:
        """The policy that puts everyone in one arm."""
        if self.are_plain:
            return "treating everyone" if treated else "treating nobody"
        if treated or self.control is not None:
            return f"giving everyone {self.arm(treated)}"
        return f"giving nobody {self.treated}"

    def treats(self, whom: str) -> str:
        """What a policy does that puts these people in the treated arm."""
        return f"treats {whom}" if self.are_plain else f"gives {self.treated} to {whom}"

    def change(self, group: str) -> str:
        """What those do who have "gained" or "lost" the treatment."""
        gains = group == "gained"
        if self.control is None:
            return f"{'gain' if gains else 'lose'} {self.treated}"
        return f"get {self.arm(gains)} in place of {self.arm(not gains)}"

    @property
    def outcome(self) -> str:
        """The outcome or the event. Words for a column of several events may not say which is meant."""
        label = self.labels.event
        if label is None:
            return self.naming(self.outcome_column)
        given = self.naming.given_for(self.outcome_column)
        if given is None:
            return self._coded(self.outcome_column, label)
        is_clear = not self.labels.competing_labels or _is_code(label) or label.casefold() in given.casefold()
        return given if is_clear else f"{given} ({label})"

    @property
    def competing(self) -> str:
        """The competing events by name, in brackets after a space. It is empty if their names are not known."""
        column = self.outcome_column
        names = [f"{column} = {label}" if _is_code(label) else label for label in self.labels.competing_labels]
        names += map(self.naming, self.labels.competing_columns)
        return f" ({listing(names, 3)})" if names else ""

    def duration(self, amount: float | None) -> str | None:
        """An amount of the follow-up time, and None if its unit is not known."""
        if amount is None:
            return None
        if self.labels.time_in_days:
            return Naming().duration("days", amount)
        return self.naming.duration(self.labels.time, amount)

    def group(self, label: str) -> str:
        """A subgroup."""
        return dict(self.labels.groups).get(label, label)

    def terms(self, text: str) -> str:
        """A condition or a term of a model, such as "nodes is 0" or "age squared", with words for its columns."""
        return with_columns_as(self.naming, text, [*self.naming.labels, *self.naming.given])

    def _coded(self, column: str, label: str) -> str:
        return f"{self.naming(column)} = {label}" if _is_code(label) else label


def _is_code(label: str) -> bool:
    """Whether a label says nothing without its column, as 2 or "no" does."""
    return bool(re.fullmatch(NUMBER, label)) or zero_or_one(label) in (0, 1)
