"""What data alone allow, and what that took into account."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

from scm.bounds.ranges import Bounds


@dataclass(frozen=True)
class Basis:
    """What some bounds `used`. Unless they are sharp, `shortfall` says why narrower ones may hold."""

    used: str
    shortfall: str | None = None

    @property
    def sharp(self) -> bool:
        return self.shortfall is None


@dataclass(frozen=True)
class Allowed:
    bounds: Mapping[str, Bounds]
    basis: Basis | None
