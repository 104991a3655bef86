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
    """What a rule's sets truly do. A function in a `Simulation`'s `deploy` returns one.

    Attributes:
        harm: The share of cases that people get right alone and wrong with the set, with its simulation error.
        aided_accuracy: The share of right answers with the sets.
        set_size: The mean number of labels in a set.
        label_in_set: The share of sets that hold the true label.

    Example:
        >>> from scenarios import Deployed
        >>> from scm import Estimate
        >>> deployed = Deployed(Estimate.of_share(20, 1000), aided_accuracy=0.9, set_size=2.5, label_in_set=0.97)
        >>> deployed.harm.value
        0.02
    """

    harm: Estimate
    aided_accuracy: float
    set_size: float
    label_in_set: float


@dataclass(frozen=True, kw_only=True)
class Simulation:
    """One world. A model of your own is a function from a scenario's parameters to one of these.

    Attributes:
        observe: Gives one study's data from a seed. They are all that a method sees.
        truth: The quantities that estimates and bounds aim at, by name. An `Estimate` carries a simulation error.
        worst_harm: For each target, a function from the ends of a range of thresholds to the most true harm in it.
            Threshold rules need one, and `alpha` among the `settings`.
        settings: Values that a method receives if it has an argument of that name. It may also ask for `seed`.
        deploy: For each target, a function from a rule to what its sets truly do. Methods that make sets need one.
        treatment: What treatment does to new units. It is filled in where the model is an SCM, or a built-in one with
            a treatment.
        meanings: For each target, sentences that a result quotes if that target is in use.
        notes: Sentences that a result always quotes.

    Example:
        >>> import numpy as np
        >>> from scenarios import Simulation
        >>> def coin(p=0.3):
        ...     return Simulation(observe=lambda seed: np.random.default_rng(seed).random(100) < p, truth={"harm": p})
        >>> world = coin(0.2)
        >>> world.truth["harm"], len(world.observe(0))
        (0.2, 100)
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
        """The world in which studies observe an SCM, and the truth is about an intervention on it.

        Args:
            model: A study's rows are those of this model as it stands, whatever the baseline.
            do: The intervention whose effect is the truth.
            outcome: The node by which units are better or worse off.
            n: How many rows a study has.
            units: From how many units the truth is simulated.
            seed: Fixes those units.
            baseline: The intervention that `do` is compared with. None means the model as it stands.
            good: The outcome's good value, as in `SCM.harm`.
            utility: The worth of each outcome, as in `SCM.harm`. With neither this nor `good`, higher is better.

        Returns:
            A world with five targets. `harm` and `benefit` are the shares made worse and better off, `expected_harm`
            and `expected_benefit` the mean utility lost and gained, and `outcome_change` the change in mean utility.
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
