"""What a scenario's model gives the runner: observable data, and the truth that audits are held against."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from scm.estimate import Estimate
from scm.model import SCM


@dataclass(frozen=True, kw_only=True)
class Simulation:
    """One world. A model of your own is a function from a scenario's parameters to one of these.

    `observe(seed)` gives one study's data, which is all that a method sees. `truth` names the quantities that
    estimates and bounds aim at. `worst_harm` names functions from the ends of a range of thresholds to the most true
    harm in it; threshold rules need one, and `alpha` among the `settings`. A method receives whichever of the
    `settings`, and `seed`, it has an argument for.
    """

    observe: Callable[[int], Any]
    truth: Mapping[str, float | Estimate] = field(default_factory=dict)
    worst_harm: Mapping[str, Callable[[float, float], float | Estimate]] = field(default_factory=dict)
    settings: Mapping[str, Any] = field(default_factory=dict)

    @classmethod
    def of_scm(
        cls, model: SCM, *, do: Mapping[str, object], outcome: str, n: int = 1000, units: int = 200_000, seed: int = 0
    ) -> Simulation:
        """Studies of `n` observed rows of `model`, and the truth about the intervention `do` over `units` units.

        With higher values of `outcome` better, `harm` and `benefit` are the shares made worse and better off, and
        `outcome_change` is the change in its mean.
        """
        world = model.run(model.draw(units, seed))
        change = np.subtract(world.do(do)[outcome], world[outcome], dtype=float)
        quantities = {"harm": change < 0, "benefit": change > 0, "outcome_change": change}
        return cls(
            observe=lambda seed: model.run(model.draw(n, seed)).observed(),
            truth={name: Estimate.of_mean(values) for name, values in quantities.items()},
        )
