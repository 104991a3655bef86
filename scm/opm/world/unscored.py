"""People for whom the model gives no score, and what the policy does with them."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from scm.errors import InputError, check_choice
from scm.mechanisms import Bernoulli
from scm.node import Node
from scm.opm.quantities import Quantity
from scm.opm.world.population import Kinds, Population
from scm.policy import NO_SCORE_RULES, TreatmentPolicy

ROUNDING = 1e-9


@dataclass(frozen=True, eq=False)
class Unscored:
    """A person has no score with this `chance`, and then falls under the `rule`. With no rule, everyone has a score."""

    chance: Quantity
    rule: str | None

    def advice(self, usual: np.ndarray) -> np.ndarray:
        """What the policy advises for them, given their `usual` treatment or its chance."""
        return usual if self.rule == "usual" else np.full_like(usual, self.rule == "treated")

    def nodes(self, treat: str) -> dict[str, Node]:
        """`recommended`, and `unscored` if anyone can be."""

        def by_score(score: np.ndarray, threshold: float) -> np.ndarray:
            return TreatmentPolicy(threshold, treat).decide(score)

        def by_either(score: np.ndarray, threshold: float, unscored: np.ndarray, usual: np.ndarray) -> np.ndarray:
            return np.where(unscored, self.advice(usual), by_score(score, threshold))

        if self.rule is None:
            return {"recommended": Node(by_score)}
        return {"unscored": Bernoulli(self.chance, parents=["x", "subgroup"]), "recommended": Node(by_either)}

    def policy_for(
        self, share: float, treat: str, kinds: Kinds, score: np.ndarray, usual: np.ndarray
    ) -> TreatmentPolicy:
        """The policy that advises treatment for a `share` of everyone, with those whom the rule treats."""
        unscored = kinds.weights * kinds.each(self.chance)
        scored = kinds.weights - unscored
        if not scored.any():
            raise InputError("`unscored` leaves nobody with a score, so no threshold can treat a `share`.")
        least = float(unscored @ self.advice(usual))
        most = least + scored.sum()
        if not least - ROUNDING <= share <= most + ROUNDING:
            raise InputError(
                f'`share` is {share:g}, but it counts those with no score too. With `no_score="{self.rule}"`, it must '
                f"be from {least:.4g} to {most:.4g}."
            )
        return TreatmentPolicy.for_share(score, (share - least) / scored.sum(), treat, scored)


def read_unscored(population: Population, unscored: object, no_score: str | None) -> Unscored:
    """Check these arguments of `OPMModel`, and put them together."""
    if (unscored is None) != (no_score is None):
        raise InputError(
            "Give both or neither of `unscored`, the chance of having no score, and `no_score`, which says whether "
            'such people get their "usual" care, or are "treated" or "untreated".'
        )
    if no_score is not None:
        check_choice("no_score", no_score, NO_SCORE_RULES)
    return Unscored(population.quantity("unscored", 0 if unscored is None else unscored), no_score)
