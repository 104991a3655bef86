"""The nodes that couple one person's two potential outcomes.

They come before treatment, so every world shares them. Changing their coupling changes no observable distribution.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence

import numpy as np

from scm.mechanisms import Bernoulli, Categorical
from scm.mechanisms.couplings import canonical_coupling
from scm.node import Node
from scm.noise import Normal

COUPLINGS = ("inverse_cdf", "gumbel_max", "fresh", "opposed")

# With two states, Gumbel-max noise is one logistic draw against the log-odds, so it is monotone too.
CORRELATION = {"inverse_cdf": 1, "gumbel_max": 1, "fresh": 0, "opposed": -1}
"""How a person's luck when treated goes with their luck when untreated."""

NEITHER, UNTREATED_ONLY, TREATED_ONLY, BOTH = range(4)
"""The response types: with which treatment a person has Y = 1."""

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


class ResponseType(Categorical):
    """The response type that one uniform `u` gives. Untreated, Y = 1 when `u` is below the risk.

    Treated, the same holds under a monotone coupling, and under the opposed one it holds for `1 - u`.
    """

    couplings = COUPLINGS
    _recipe: tuple[Chance, Chance, Sequence[str]]

    def __init__(self, untreated: Chance, treated: Chance, parents: Sequence[str], coupling: str) -> None:
        if correlation(coupling) < 0:
            states = (UNTREATED_ONLY, BOTH, NEITHER, TREATED_ONLY)
            shared_luck = "opposed"
        else:
            states = (BOTH, UNTREATED_ONLY, TREATED_ONLY, NEITHER)
            shared_luck = "monotone"

        def chances(*values: np.ndarray) -> np.ndarray:
            without = untreated(*values)
            under = treated(*values)
            untreated_only = switch_chance(without, under, shared_luck)
            treated_only = switch_chance(under, without, shared_luck)
            by_type = {
                NEITHER: 1 - without - treated_only,
                UNTREATED_ONLY: untreated_only,
                TREATED_ONLY: treated_only,
                BOTH: without - untreated_only,
            }
            return np.column_stack([by_type[state] for state in states])

        super().__init__(chances, states, parents=parents, latent=True)
        self._recipe = (untreated, treated, parents)

    def with_coupling(self, coupling: str) -> ResponseType:
        return ResponseType(*self._recipe, coupling)


class TreatedOutcome(Bernoulli):
    """The outcome under treatment: what `luck` says, or under the independent coupling a draw of its own."""

    couplings = COUPLINGS
    _recipe: tuple[Chance, Sequence[str]]

    def __init__(self, treated: Chance, parents: Sequence[str], coupling: str) -> None:
        if correlation(coupling):
            super().__init__(lambda luck: (luck == TREATED_ONLY) | (luck == BOTH), latent=True)
        else:
            super().__init__(treated, parents=parents, latent=True)
        self._recipe = (treated, parents)
        self.assumes = _assumption(coupling)

    def with_coupling(self, coupling: str) -> TreatedOutcome:
        return TreatedOutcome(*self._recipe, coupling)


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
