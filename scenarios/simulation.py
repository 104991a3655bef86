"""What a scenario's model gives the runner: observable data, and the truth that audits are held against."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from scenarios.treatments.treatment import Treatment
from scm.estimate import Estimate
from scm.model import SCM
from scm.node import Node

SetRule = Callable[[np.ndarray], ArrayLike]
"""A function from scores to sets: boolean masks of the same shape."""


class Deployed(NamedTuple):
    """What a rule's sets truly do. `label_in_set` is how often they hold the true label."""

    harm: Estimate
    aided_accuracy: float
    set_size: float
    label_in_set: float


@dataclass(frozen=True, kw_only=True)
class Simulation:
    """One world. A model of your own is a function from a scenario's parameters to one of these.

    `observe(seed)` gives one study's data, which is all that a method sees. `truth` names the quantities that
    estimates and bounds aim at. `worst_harm` names functions from the ends of a range of thresholds to the most true
    harm in it; threshold rules need one, and `alpha` among the `settings`. Methods that make sets likewise need a
    function in `deploy`. A method receives whichever of the `settings`, and `seed`, it has an argument for.

    A result quotes the `notes`, and the sentences in `meanings` for each target in use. `treatment` is filled in where
    the model is an SCM, or a built-in one with a treatment.
    """

    observe: Callable[[int], object]
    truth: Mapping[str, float | Estimate] = field(default_factory=dict)
    worst_harm: Mapping[str, Callable[[float, float], float | Estimate]] = field(default_factory=dict)
    settings: Mapping[str, object] = field(default_factory=dict)
    deploy: Mapping[str, Callable[[SetRule], Deployed]] = field(default_factory=dict)
    treatment: Treatment | None = None
    meanings: Mapping[str, tuple[str, ...]] | None = None
    notes: tuple[str, ...] = ()

    @classmethod
    def of_scm(
        cls,
        model: SCM,
        *,
        do: Mapping[str, object],
        outcome: str,
        n: int = 1000,
        units: int = 200_000,
        seed: int = 0,
        baseline: Mapping[str, object] | None = None,
        good: object = None,
        utility: Mapping[object, float] | Callable[..., ArrayLike] | Node | None = None,
    ) -> Simulation:
        """Studies of `n` observed rows of `model`, and the truth about `do` against `baseline` over `units` units.

        `baseline`, `good` and `utility` are those of `SCM.harm`; with neither of the last two, higher values of
        `outcome` are better. `harm` and `benefit` are the shares made worse and better off, `expected_harm` and
        `expected_benefit` the mean utility lost and gained, and `outcome_change` the change in mean utility.
        The rows are those of the model as it stands, whatever the baseline.
        """
        if good is None and utility is None:
            utility = Node(lambda value: value, parents=[outcome])
        found = model.harm(
            outcome, do, good=good, utility=utility, baseline=baseline, method="sampling", n=units, seed=seed
        )
        truth = {
            "harm": found.harmed,
            "benefit": found.benefited,
            "outcome_change": found.change,
            "expected_harm": found.expected_harm,
            "expected_benefit": found.expected_benefit,
        }
        return cls(observe=lambda seed: model.run(model.draw(n, seed)).observed(), truth=truth)
