"""The nodes that couple one person's two potential outcomes.

They come before treatment, so every world shares them. Changing their coupling changes no observable distribution.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence

import numpy as np

from scm.mechanisms import Bernoulli
from scm.mechanisms.couplings import canonical_coupling
from scm.mechanisms.cut import Cut
from scm.node import Node
from scm.noise import Normal

COUPLINGS = ("inverse_cdf", "gumbel_max", "fresh", "opposed")

# With two states, Gumbel-max noise is one logistic draw against the log-odds, so it is monotone too.
CORRELATION = {"inverse_cdf": 1, "gumbel_max": 1, "fresh": 0, "opposed": -1}
"""How a person's luck when treated goes with their luck when untreated."""

Chance = Callable[..., np.ndarray]


def correlation(coupling: str) -> int:
    """1 for the same luck, 0 for independent luck and -1 for opposite luck."""
    return CORRELATION[canonical_coupling(coupling)]


def switch_chance(old: np.ndarray, new: np.ndarray, coupling: str) -> np.ndarray:
    """The chance of Y = 1 under a treatment whose risk is `old`, and Y = 0 under the other, whose risk is `new`."""
    if correlation(coupling) > 0:
        return np.asarray(np.maximum(0, old - new))
    if correlation(coupling) < 0:
        return np.asarray(np.minimum(old, 1 - new))
    return np.asarray(old * (1 - new))


def _assumption(coupling: str) -> str:
    return f"the {coupling} coupling between treatments, with the same luck whatever a person's features"


def treated_outcome(risk: Chance, parents: Sequence[str], coupling: str) -> Node:
    """The binary outcome under treatment, where the untreated one is `luck` below its risk."""
    if correlation(coupling):
        return _FromLuck(risk, parents, coupling)
    return _DrawnAnew(risk, parents, coupling)


class _FromLuck(Cut):
    """Y = 1 when `luck` is below the risk, or under the opposed coupling when `1 - luck` is."""

    couplings = COUPLINGS
    _risk: Chance

    def __init__(self, risk: Chance, parents: Sequence[str], coupling: str) -> None:
        if correlation(coupling) > 0:
            super().__init__("luck", risk, parents, latent=True)
        else:
            super().__init__("luck", lambda *values: 1 - risk(*values), parents, above=True, latent=True)
        self._risk = risk
        self.assumes = _assumption(coupling)

    def with_coupling(self, coupling: str) -> Node:
        return treated_outcome(self._risk, self.level.parents, coupling)


class _DrawnAnew(Bernoulli):
    """Y = 1 with the risk, whatever `luck` is."""

    couplings = COUPLINGS
    _risk: Chance

    def __init__(self, risk: Chance, parents: Sequence[str], coupling: str) -> None:
        super().__init__(risk, parents=parents, latent=True)
        self._risk = risk
        self.assumes = _assumption(coupling)

    def with_coupling(self, coupling: str) -> Node:  # type: ignore[override]  # The other couplings draw nothing.
        return treated_outcome(self._risk, self.parents, coupling)


class TreatedLuck(Node):
    """A numeric outcome's standard normal luck under treatment: the same as `luck`, a new draw, or its opposite."""

    couplings = COUPLINGS

    def __init__(self, coupling: str) -> None:
        sign = correlation(coupling)
        if sign:
            super().__init__(lambda luck: sign * luck, latent=True)
        else:
            super().__init__(noise=Normal(), latent=True)
        self.assumes = _assumption(coupling)

    def with_coupling(self, coupling: str) -> TreatedLuck:
        return TreatedLuck(coupling)
