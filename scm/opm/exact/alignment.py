"""Values by group that carry their groups' names, as a pandas Series does, are matched by those names."""

from __future__ import annotations

from collections.abc import Mapping
from numbers import Real
from typing import TYPE_CHECKING, Any, TypeGuard

from scm.errors import InputError

if TYPE_CHECKING:
    import pandas as pd


def aligned(given: Mapping[str, Any]) -> dict[str, Any]:
    """The arguments `given`, with every Series and DataFrame as a list in one order of groups, and of subgroups.

    Labels that are numbers ascend. Other labels take their order from the first argument that has them.
    A DataFrame has a row for each group and a column for each subgroup, and a Series `p_subgroup` names subgroups.
    """
    groups = _Order("groups")
    subgroups = _Order("subgroups")
    plain = dict(given)
    for name, value in given.items():
        if not has_labels(value):
            continue
        rows = subgroups if name == "p_subgroup" and value.ndim == 1 else groups
        values = value.to_numpy()[rows.places(name, list(value.index))]
        if value.ndim == 2:
            values = values[:, subgroups.places(name, list(value.columns))]
        plain[name] = list(values)
    return plain


def has_labels(value: object) -> TypeGuard[pd.Series[Any] | pd.DataFrame]:
    """Whether `value` is a pandas Series or DataFrame."""
    return hasattr(value, "iloc")


class _Order:
    """The order of groups or of subgroups, fixed by the first labels that it meets."""

    def __init__(self, what: str) -> None:
        self.what = what
        self.source = ""
        self.labels: list[Any] = []

    def places(self, name: str, labels: list[Any]) -> list[int]:
        """Where each group stands among the `labels` of the argument `name`."""
        place = {label: number for number, label in enumerate(labels)}
        if len(place) < len(labels):
            raise InputError(f"`{name}` names one of its {self.what} twice. Give one value for each.")
        if not self.source:
            numbered = all(isinstance(label, Real) for label in labels)
            self.labels = sorted(labels) if numbered else labels
            self.source = name
        if set(labels) != set(self.labels):
            raise InputError(
                f"`{name}` has the {self.what} {labels[:6]}, but `{self.source}` has {self.labels[:6]}. "
                "Give them the same labels, or pass plain lists in one order."
            )
        return [place[label] for label in self.labels]
