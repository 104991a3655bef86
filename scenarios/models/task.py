"""What the built-in worlds need of a user's own task."""

from typing import Protocol, runtime_checkable

from scm.node import Node


@runtime_checkable
class Task(Protocol):
    """Where cases come from: a `SimulatedTask`, a `Population`, or your own with these two members."""

    @property
    def classes(self) -> int:
        """The number of classes."""

    def nodes(self) -> dict[str, Node]:
        """The nodes `label`, `scores` and `appeal`, and any that they need."""
