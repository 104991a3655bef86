"""The two kinds of outcome. Each gives its nodes, and the chance that a change of treatment moves it up or down.

The nodes that couple one person's two potential outcomes come before treatment, so every world shares them. Changing
their coupling changes no observable distribution.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from scm.coupling_names import NAMED, canonical, correlation_of, in_words
from scm.errors import InputError
from scm.mechanisms import Bernoulli
from scm.mechanisms.cut import Cut
from scm.node import Node
from scm.noise import Normal, Uniform
from scm.opm.quantities import Quantity
from scm.opm.world.clusters import GRID, GRID_WEIGHTS, Clustering
from scm.opm.world.population import Kinds

Chance = Callable[..., np.ndarray]


def correlation(coupling: str | float) -> float:
    """How a person's luck when treated goes with their luck when untreated: 1 if it is the same, -1 if opposite.

    With two states, Gumbel-max noise is one logistic draw against the log-odds, so it is monotone too.
    """
    return correlation_of(canonical(coupling))


def switch_chance(old: np.ndarray, new: np.ndarray, coupling: str) -> np.ndarray:
    """The chance of Y = 1 under a treatment whose risk is `old`, and Y = 0 under the other, whose risk is `new`."""
    if correlation(coupling) > 0:
        return np.asarray(np.maximum(0, old - new))
    if correlation(coupling) < 0:
        return np.asarray(np.minimum(old, 1 - new))
    return np.asarray(old * (1 - new))


def _assumption(coupling: str | float) -> str:
    named = in_words(coupling).removesuffix(" between worlds")
    return f"{named} between treatments, with the same luck whatever a person's features"


def treated_outcome(risk: Chance, parents: Sequence[str], coupling: str | float, luck: str = "luck") -> Node:
    """The binary outcome under treatment, where the untreated one is the node `luck` below its risk."""
    if abs(correlation(coupling)) == 1:
        return _FromLuck(risk, parents, coupling, luck)
    if correlation(coupling):
        return _LeaningOnLuck(risk, parents, coupling, luck)
    return _DrawnAnew(risk, parents, coupling, luck)


class _FromLuck(Cut):
    """Y = 1 when `luck` is below the risk, or under the opposed coupling when `1 - luck` is."""

    couplings = NAMED
    _risk: Chance

    def __init__(self, risk: Chance, parents: Sequence[str], coupling: str | float, luck: str) -> None:
        if correlation(coupling) > 0:
            super().__init__(luck, risk, parents, latent=True)
        else:
            super().__init__(luck, lambda *values: 1 - risk(*values), parents, above=True, latent=True)
        self._risk = risk
        self.assumes = _assumption(coupling)

    def with_coupling(self, coupling: str | float) -> Node:
        return treated_outcome(self._risk, self.level.parents, coupling, self.draw)


class _DrawnAnew(Bernoulli):
    """Y = 1 with the risk, whatever `luck` is."""

    couplings = NAMED
    _risk: Chance
    _luck: str = "luck"

    def __init__(self, risk: Chance, parents: Sequence[str], coupling: str | float, luck: str) -> None:
        super().__init__(risk, parents=parents, latent=True)
        self._luck = luck
        self._risk = risk
        self.assumes = _assumption(coupling)

    def with_coupling(self, coupling: str | float) -> Node:  # type: ignore[override]  # It may become a cut.
        return treated_outcome(self._risk, self.parents, coupling, self._luck)


class _LeaningOnLuck(Bernoulli):
    """Y = 1 with the risk, by a draw whose normal score is correlated with that of `luck`."""

    _risk: Chance

    def __init__(self, risk: Chance, parents: Sequence[str], coupling: str | float, luck: str) -> None:
        from scipy.special import ndtr, ndtri

        lean = correlation(coupling)

        def given_luck(*values: np.ndarray) -> np.ndarray:
            gap = ndtri(risk(*values[:-1])) - lean * ndtri(np.maximum(values[-1], 1e-300))
            return np.asarray(ndtr(gap / np.sqrt(1 - lean**2)))

        super().__init__(given_luck, parents=[*parents, luck], latent=True)
        self._risk = risk
        self.assumes = _assumption(coupling)

    def with_coupling(self, coupling: str | float) -> Node:  # type: ignore[override]  # It may become a cut.
        return treated_outcome(self._risk, self.parents[:-1], coupling, self.parents[-1])


class TreatedLuck(Node):
    """A numeric outcome's standard normal luck under treatment: from the same as `luck` to its opposite."""

    couplings = NAMED
    _luck: str = "luck"

    def __init__(self, coupling: str | float, luck: str = "luck") -> None:
        sign = correlation(coupling)
        if abs(sign) == 1:
            super().__init__(lambda luck: sign * luck, parents=[luck], latent=True)
        elif sign:
            rest = np.sqrt(1 - sign**2)
            super().__init__(lambda luck, u: sign * luck + rest * u, Normal(), parents=[luck], latent=True)
        else:
            super().__init__(noise=Normal(), latent=True)
        self._luck = luck
        self.assumes = _assumption(coupling)

    def with_coupling(self, coupling: str | float) -> TreatedLuck:
        return TreatedLuck(coupling, self._luck)


@dataclass(frozen=True, eq=False)
class Switches:
    """For each kind of person, the chances that treatment makes their outcome lower, and higher, than no treatment."""

    lower: np.ndarray
    higher: np.ndarray


def _observed(treatment: np.ndarray, outcome_untreated: np.ndarray, outcome_treated: np.ndarray) -> np.ndarray:
    return np.where(treatment, outcome_treated, outcome_untreated)


def _observed_node(prefix: str) -> Node:
    return Node(_observed, parents=["treatment", f"{prefix}outcome_untreated", f"{prefix}outcome_treated"])


@dataclass(frozen=True, eq=False)
class BinaryOutcome:
    """Y is 0 or 1. `untreated` and `treated` are its risks."""

    untreated: Quantity
    treated: Quantity
    coupling: str
    good_outcome: int
    clustering: Clustering

    def nodes(self, prefix: str = "") -> dict[str, Node]:
        shared = self.clustering.nodes(prefix)
        luck = f"{prefix}luck"
        parents = ["x", "subgroup", *shared]
        untreated = self._chance(self.untreated, treated=False)
        treated = self._chance(self.treated, treated=True)
        return shared | {
            luck: Node(noise=Uniform(), latent=True),
            f"{prefix}outcome_untreated": Cut(luck, untreated, parents, latent=True),
            f"{prefix}outcome_treated": treated_outcome(treated, parents, self.coupling, luck),
            f"{prefix}outcome": _observed_node(prefix),
            f"{prefix}good": Node(lambda outcome: outcome == self.good_outcome, parents=[f"{prefix}outcome"]),
        }

    def _chance(self, risk: Quantity, *, treated: bool) -> Chance:
        def in_cluster(x: np.ndarray, subgroup: np.ndarray, cluster_luck: np.ndarray) -> np.ndarray:
            return self.clustering.risk(risk(x, subgroup), self.clustering.luck_of(cluster_luck, treated=treated))

        return in_cluster if self.clustering.share else risk

    def switches(self, kinds: Kinds, seed: int) -> Switches:
        untreated = kinds.each(self.untreated)
        treated = kinds.each(self.treated)
        if self.clustering.share:
            lower = np.zeros(len(untreated))
            simulated = len(untreated) if kinds.simulated else None
            for weight, untreated_luck, treated_luck in self.clustering.lucks(simulated, seed):
                without = self.clustering.risk(untreated, untreated_luck)
                under = self.clustering.risk(treated, treated_luck)
                lower += weight * switch_chance(without, under, self.coupling)
            return Switches(lower, lower + treated - untreated)
        lower = switch_chance(untreated, treated, self.coupling)
        higher = switch_chance(treated, untreated, self.coupling)
        return Switches(lower, higher)

    def icc(self, kinds: Kinds, usual: np.ndarray, clustering: Clustering) -> float:
        """The correlation of two outcomes in one cluster, when each kind is treated with the chance `usual`."""
        without = clustering.risk(kinds.each(self.untreated), GRID[:, None])
        under = clustering.risk(kinds.each(self.treated), GRID[:, None])
        rates = (without + usual * (under - without)) @ kinds.weights
        mean = rates @ GRID_WEIGHTS
        between = (rates - mean) ** 2 @ GRID_WEIGHTS
        return float(between / max(mean * (1 - mean), 1e-12))


@dataclass(frozen=True, eq=False)
class NumericOutcome:
    """Y is normal. `untreated` and `treated` are its means, and `spread` its standard deviation in both arms."""

    untreated: Quantity
    treated: Quantity
    coupling: str
    spread: Quantity
    clustering: Clustering

    def nodes(self, prefix: str = "") -> dict[str, Node]:
        shared = self.clustering.nodes(prefix)
        luck = f"{prefix}luck"
        luck_treated = f"{prefix}luck_treated"
        untreated = self._potential(self.untreated, treated=False)
        treated = self._potential(self.treated, treated=True)
        return shared | {
            luck: Node(noise=Normal(), latent=True),
            luck_treated: TreatedLuck(self.coupling, luck),
            f"{prefix}outcome_untreated": Node(untreated, parents=["x", "subgroup", luck, *shared], latent=True),
            f"{prefix}outcome_treated": Node(treated, parents=["x", "subgroup", luck_treated, *shared], latent=True),
            f"{prefix}outcome": _observed_node(prefix),
        }

    def _potential(self, mean: Quantity, *, treated: bool) -> Callable[..., np.ndarray]:
        share = self.clustering.share

        def outcome(x: np.ndarray, subgroup: np.ndarray, own: np.ndarray, *cluster_luck: np.ndarray) -> np.ndarray:
            noise = np.sqrt(1 - share) * own
            for shared in cluster_luck:
                noise += np.sqrt(share) * self.clustering.luck_of(shared, treated=treated)
            return np.asarray(mean(x, subgroup) + self._spread(x, subgroup) * noise)

        return outcome

    def spread_of(self, kinds: Kinds) -> np.ndarray:
        """Each kind's standard deviation, checked."""
        return self._spread(kinds.x, kinds.subgroup)

    def _spread(self, x: np.ndarray, subgroup: np.ndarray) -> np.ndarray:
        spread = self.spread(x, subgroup)
        if spread.min() <= 0:
            raise InputError(f"`spread` is a standard deviation, so it must be above 0, not {spread.min():g}.")
        return spread

    def switches(self, kinds: Kinds, seed: int) -> Switches:
        from scipy.special import ndtr

        effect = kinds.each(self.treated) - kinds.each(self.untreated)
        share = self.clustering.share
        unshared = (1 - share) * (1 - correlation(self.coupling)) + share * self.clustering.by_arm
        deviation = self.spread_of(kinds) * np.sqrt(2 * unshared)
        if not unshared:
            return Switches((effect < 0).astype(float), (effect > 0).astype(float))
        return Switches(ndtr(-effect / deviation), ndtr(effect / deviation))

    def icc(self, kinds: Kinds, usual: np.ndarray, clustering: Clustering) -> float:
        """The correlation of two outcomes in one cluster, when each kind is treated with the chance `usual`."""
        without = kinds.each(self.untreated)
        under = kinds.each(self.treated)
        spread = self.spread_of(kinds)
        mean = (without + usual * (under - without)) @ kinds.weights
        squares = (1 - usual) * (without - mean) ** 2 + usual * (under - mean) ** 2
        variance = (squares + spread**2) @ kinds.weights
        return float(clustering.share * (spread @ kinds.weights) ** 2 / variance)


Outcome = BinaryOutcome | NumericOutcome


def clustered(outcome: Outcome, icc: float, by_arm: bool, kinds: Kinds, usual: Quantity) -> Outcome:
    """`outcome`, with the clusters that give it the correlation `icc` under the historic policy."""
    treated = kinds.each(usual)
    clustering = Clustering.with_icc(icc, by_arm, lambda each: outcome.icc(kinds, treated, each))
    return replace(outcome, clustering=clustering)
