"""What a Stata or SPSS file calls the arms, the event and the subgroups of a study."""

from __future__ import annotations

from dataclasses import dataclass

from audits.tables import Table
from scm.report import Naming


@dataclass(frozen=True)
class FileLabels:
    """The labels of the `arms` that are coded 0 and 1, of the `event` that is coded 1, and of the `groups` by code."""

    arms: tuple[str, str] | None = None
    event: str | None = None
    groups: tuple[tuple[str, str], ...] = ()

    @classmethod
    def of(cls, table: Table, *, arm: str | None, event: str | None, by: str | None = None) -> FileLabels:
        """Those of these columns. Labels that only say yes and no add nothing."""
        events = _of_0_and_1(table, event)
        return cls(_of_0_and_1(table, arm), None if events is None else events[1], group_labels(table, by))

    def outcome(self, column: str, naming: Naming) -> str:
        """The user's words for an outcome, or else its name with the label of the value that is counted."""
        if self.event is None or naming.given_for(column):
            return naming(column)
        return f"{naming(column)} = {self.event}"

    def group(self, code: str) -> str:
        """A subgroup's label."""
        return dict(self.groups).get(code, code)


def group_labels(table: Table, by: str | None) -> tuple[tuple[str, str], ...]:
    """Each code of a column of subgroups with its label. There are none if its cells show the labels already."""
    if by is None or table.labels_of(by).shown:
        return ()
    return tuple(table.labels_of(by).defined.items())


def _of_0_and_1(table: Table, name: str | None) -> tuple[str, str] | None:
    if name is None:
        return None
    labels = table.labels_of(name)
    if labels.said or labels.overrule or not {"0", "1"} <= set(labels.defined):
        return None
    return labels.defined["0"], labels.defined["1"]
