"""The world before there is any score: people, the treatment that they usually get, and what comes of it."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from scm.coupling_names import canonical_name
from scm.errors import InputError, check_choice, check_share
from scm.mechanisms import Bernoulli
from scm.node import Node
from scm.opm.quantities import Formula, Quantity, Table
from scm.opm.world.clusters import Clustering
from scm.opm.world.outcomes import BinaryOutcome, NumericOutcome, Outcome, clustered
from scm.opm.world.population import Population
from scm.policy import treats_everyone

ICC_PEOPLE = 5_000
"""The simulated people on whom clusters are tuned to their correlation, where features are continuous."""

Advice = Callable[[np.ndarray], np.ndarray]


@dataclass(frozen=True, eq=False)
class Care:
    """`historic` is the chance of treatment under usual care."""

    population: Population
    historic: Quantity
    outcome: Outcome

    def nodes(self) -> dict[str, Node]:
        usual = Bernoulli(self.historic, parents=["x", "subgroup"])
        treatment = Node(lambda usual: usual)
        return self.population.nodes() | {"usual": usual, "treatment": treatment} | self.outcome.nodes()

    def mean_outcome(self, advice: Advice | None = None, adherence: Fraction = Fraction(0)) -> Quantity:
        """E[Y | x] over all subgroups, when a share `adherence` of decisions follows the `advice` for `x`.

        For groups it is exact, so a score that should equal a threshold does.
        """
        quantities = (self.outcome.untreated, self.outcome.treated, self.historic)
        is_risk = isinstance(self.outcome, BinaryOutcome)

        def by_subgroup(x: np.ndarray, columns: list[np.ndarray], followed: Fraction | float) -> np.ndarray:
            untreated, treated, chance = columns
            if advice is not None:
                chance = chance + followed * (advice(x).astype(int)[:, None] - chance)
            return np.asarray(untreated + chance * (treated - untreated))

        def pooled(x: np.ndarray) -> np.ndarray:
            shares = self.population.subgroups[0].astype(float)
            columns = [np.column_stack([each(x, subgroup) for subgroup in range(len(shares))]) for each in quantities]
            mean = by_subgroup(x, columns, float(adherence)) @ shares
            return np.asarray(np.clip(mean, 0, 1) if is_risk else mean)

        if self.population.groups is None:
            return Formula("score", pooled, is_risk)
        tables = [each.fractions for each in quantities if isinstance(each, Table)]
        cells = by_subgroup(np.arange(self.population.groups), tables, adherence)
        return Table((cells * self.population.subgroups).sum(axis=1, keepdims=True))


def read_care(
    population: Population,
    *,
    untreated: object,
    treated: object,
    historic: object,
    coupling: str,
    good_outcome: int | None,
    higher_is: str | None,
    spread: object,
    icc: float,
    cluster_effect: str,
) -> Care:
    """Check these arguments of `OPMModel`, and put them together."""
    canonical_name(coupling)
    check_share("icc", icc, "[)")
    check_choice("cluster_effect", cluster_effect, ("shared", "by_arm"))
    if (good_outcome is None) == (higher_is is None):
        raise InputError("Give exactly one of `good_outcome` (Y is 0 or 1) and `higher_is` (Y is a number).")
    without = population.quantity("untreated", untreated, is_probability=higher_is is None)
    under = population.quantity("treated", treated, is_probability=higher_is is None)
    usual = population.quantity("historic", _as_chances(historic))
    outcome: Outcome
    if good_outcome is None:
        check_choice("higher_is", higher_is, ("better", "worse"))
        deviation = population.quantity("spread", 1 if spread is None else spread, is_probability=False)
        outcome = NumericOutcome(without, under, coupling, deviation, Clustering())
        outcome.spread_of(population.kinds(1, seed=0))
    elif spread is None:
        outcome = BinaryOutcome(without, under, coupling, good_outcome, Clustering())
    else:
        raise InputError("`spread` belongs to a numeric outcome. Give `higher_is` instead of `good_outcome`.")
    if icc:
        outcome = clustered(outcome, icc, cluster_effect == "by_arm", population.kinds(ICC_PEOPLE, seed=0), usual)
    return Care(population, usual, outcome)


def _as_chances(historic: object) -> object:
    """With 1 for each spelling of "everyone" and 0 for each of "nobody", also within a list."""
    if isinstance(historic, list | tuple):
        return [_as_chances(each) for each in historic]
    everyone = treats_everyone(historic)
    return historic if everyone is None else int(everyone)
