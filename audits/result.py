"""The one shape of an audit's result."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any

from scm.jsonable import jsonable
from scm.result import Result


class AuditResult(Result):
    """Frozen numbers, the assumptions that they rest on, and what a reader must know before trusting them."""

    @property
    @abstractmethod
    def assumptions(self) -> Sequence[str]:
        """What must be true for the numbers to mean what they say, one sentence each."""

    @property
    @abstractmethod
    def warnings(self) -> Sequence[str]:
        """What a reader must know before trusting the answer."""

    @abstractmethod
    def _record(self) -> Mapping[str, object]:
        """The audit's own JSON keys. Values may be estimates, arrays and tables."""

    def to_dict(self) -> dict[str, Any]:
        """What the command prints with --json. A missing or infinite number is None."""
        record = dict(self._record())
        record.setdefault("warnings", self.warnings)
        record["assumptions"] = self.assumptions
        return {key: jsonable(value) for key, value in record.items()}
