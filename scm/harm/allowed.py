"""What data alone allow, and what that took into account."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import dataclass

from scm.bounds.ranges import Bounds
from scm.node import FITTED


@dataclass(frozen=True)
class Basis:
    """What some bounds `used`. Unless they are sharp, `shortfall` says why narrower ones may hold."""

    used: str
    shortfall: str | None = None

    @property
    def sharp(self) -> bool:
        return self.shortfall is None

    def to_dict(self) -> dict[str, object]:
        """As it stands in JSON."""
        return {"used": self.used, "sharp": self.sharp, "shortfall": self.shortfall}


@dataclass(frozen=True)
class Allowed:
    bounds: Mapping[str, Bounds]
    basis: Basis | None
    why_none: str | None = None
    """Why the graph gave no bounds, as the end of a sentence."""


def what_allows(assumptions: Collection[str]) -> str:
    """Whose bounds these are. Those of a fitted model hold its table's chance, so the data allow more than they do."""
    return "the fitted model allows" if FITTED in assumptions else "data alone allow"
