"""Clusters, such as hospitals, whose people share part of their luck.

A person's standard normal luck is sqrt(share) times their cluster's plus sqrt(1 - share) times their own. Over all
clusters, every risk and every mean therefore stays exactly as it was given.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from scm.errors import InputError
from scm.node import Node
from scm.noise import Normal
from scm.units import Units

CLUSTER_LUCK = Normal(shape=(2,))
"""A cluster's luck for its untreated people, and a second draw that its treated people get if effects differ by arm."""

MOST_SHARED = 0.98
GRID = np.linspace(-6, 6, 97)
GRID_WEIGHTS = np.exp(-(GRID**2) / 2) / np.exp(-(GRID**2) / 2).sum()


@dataclass(frozen=True)
class Clustering:
    """The `share` of a person's luck that is their cluster's, and whether each arm of a cluster has its own."""

    share: float = 0.0
    by_arm: bool = False

    @classmethod
    def with_icc(cls, icc: float, by_arm: bool, icc_of: Callable[[Clustering], float]) -> Clustering:
        """The clustering under which two outcomes in one cluster have the correlation `icc`."""
        from scipy.optimize import brentq

        most = icc_of(cls(MOST_SHARED))
        if not icc < most:
            raise InputError(
                f"`icc` is {icc:g}, but clusters can give these outcomes a correlation of at most {most:.2g}: the rest "
                "of their variation is fixed by people's features and treatment."
            )
        share = brentq(lambda share: icc_of(cls(share)) - icc if share else -icc, 0, MOST_SHARED)
        return cls(float(share), by_arm)

    def nodes(self, prefix: str) -> dict[str, Node]:
        """Each simulated unit has a cluster to itself. A study replaces this node, so that its people share it."""
        return {f"{prefix}cluster_luck": Node(noise=CLUSTER_LUCK, latent=True)} if self.share else {}

    def luck_of(self, cluster_luck: np.ndarray, *, treated: bool) -> np.ndarray:
        """The column of `cluster_luck` that an arm feels."""
        return cluster_luck[:, int(treated and self.by_arm)]

    def risk(self, risk: np.ndarray, luck: np.ndarray | float) -> np.ndarray:
        """What a `risk` over all clusters becomes in a cluster with this `luck`."""
        from scipy.special import ndtr, ndtri

        return np.asarray(ndtr((ndtri(risk) + np.sqrt(self.share) * luck) / np.sqrt(1 - self.share)))

    def lucks(self, simulated: int | None, seed: int) -> Iterator[tuple[float, np.ndarray | float, np.ndarray | float]]:
        """Weighted pairs of a cluster's luck in the two arms, to average over.

        They are a quadrature grid, or one draw for each of so many `simulated` people.
        """
        if simulated:
            drawn = Units(simulated, seed).noise("cluster_luck", CLUSTER_LUCK)
            yield 1.0, self.luck_of(drawn, treated=False), self.luck_of(drawn, treated=True)
            return
        for weight, luck in zip(GRID_WEIGHTS, GRID, strict=True):
            if self.by_arm:
                for other_weight, other in zip(GRID_WEIGHTS, GRID, strict=True):
                    yield weight * other_weight, luck, other
            else:
                yield weight, luck, luck
