"""The SCM of a deployed policy that is watched over time, while a share of people is held out on usual care."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from scm.errors import InputError, check_count, check_share
from scm.model import SCM
from scm.node import Node
from scm.noise import Uniform
from scm.opm.world.model import MAX_PATIENTS
from scm.policy import TreatmentPolicy
from scm.units import Units

if TYPE_CHECKING:
    import pandas as pd

FRAIL = 0.2
"""The share of people who are frail. Nothing records it."""


@dataclass(frozen=True, kw_only=True, eq=False)
class HoldOutModel:
    """Everyone used to be treated. The policy treats only scores above `threshold`, and Y = 1 is a bad outcome.

    The nodes of `without` and `deployed` are `when`, which runs from 0 to 1, `score`, `held_out`, `treatment` and
    `outcome`, and the latent `frail` and `luck`. The same luck decides a person's outcome in both worlds.

    Args:
        risk: The mean chance of the bad outcome under treatment, at deployment.
        harm: What going without treatment adds to that chance. Below 0, treatment is what does harm.
        threshold: Scores are uniform from 0 to 1, so this is also the share who lose treatment.
        drift: How much everyone's chance rises from `when` = 0 to 1, whatever the policy. It did so before too.
        spread: How much higher the chance is at the highest score than at the lowest, and for the frail.
        share: The share held out at the start.
        last_share: The share held out in the second half, if it differs.
        favour_frail: A further chance that a frail person is held out. Above 0, the hold-out is not random.

    Example:
        >>> from scm.opm import HoldOutModel
        >>> model = HoldOutModel(harm=0.1, threshold=0.4)
        >>> model.outcome_change
        0.04
        >>> len(model.simulate(300, n_before=200))
        500
    """

    risk: float = 0.3
    harm: float = 0.0
    threshold: float = 0.5
    drift: float = 0.0
    spread: float = 0.2
    share: float = 0.1
    last_share: float | None = None
    favour_frail: float = 0.0

    def __post_init__(self) -> None:
        check_share("threshold", self.threshold, "[]")
        check_share("spread", self.spread, "[]")
        check_share("favour_frail", self.favour_frail, "[]")
        check_share("share", self.share, "()")
        if self.last_share is not None:
            check_share("last_share", self.last_share, "()")
        lowest = self.risk - abs(self.drift) - (0.5 + FRAIL) * self.spread + min(self.harm, 0)
        highest = self.risk + abs(self.drift) + (1.5 - FRAIL) * self.spread + max(self.harm, 0)
        if not 0 <= lowest <= highest <= 1:
            raise InputError(
                f"`risk`, `harm`, `drift` and `spread` give chances from {lowest:g} to {highest:g}. They must stay "
                "between 0 and 1."
            )

    @property
    def policy(self) -> TreatmentPolicy:
        """The rule that turns scores into treatment."""
        return TreatmentPolicy(self.threshold, "above")

    @property
    def outcome_change(self) -> float:
        """What the policy does to the rate of the bad outcome over everyone, at any time."""
        return round(self.harm * self.threshold, 15)

    @cached_property
    def without(self) -> SCM:
        """The world in which lots are drawn, but everyone gets usual care."""
        return SCM(
            when=Node(lambda u: u, Uniform()),
            score=Node(lambda u: u, Uniform()),
            frail=Node(lambda u: u < FRAIL, Uniform(), latent=True),
            luck=Node(lambda u: u, Uniform(), latent=True),
            held_out=Node(lambda when, frail, u: u < self._share(when) + self.favour_frail * frail, Uniform()),
            treatment=lambda score: np.ones(len(score), bool),
            outcome=lambda when, score, frail, treatment, luck: luck < self._chance(when, score, frail, treatment),
        )

    @cached_property
    def deployed(self) -> SCM:
        """The policy decides for everyone who is not held out: an intervention on `treatment`."""
        return self.without.do(treatment=lambda score, held_out: held_out | self.policy.decide(score))

    def simulate(self, n: int, *, n_before: int = 0, seed: int = 0) -> pd.DataFrame:
        """The records that a monitor would see, oldest first.

        Args:
            n: How many people are seen since deployment.
            n_before: How many are seen in an equally long time before it. Their `when` is below 0, and none of them is
                held out.
            seed: Fixes the people.

        Returns:
            One row for each person, with `when`, `score`, `held_out`, `treatment` and `outcome`.
        """
        import pandas as pd

        check_count("n", n, high=MAX_PATIENTS)
        check_count("n_before", n_before, low=0, high=MAX_PATIENTS)
        periods = [self.deployed.run(Units(n, seed)).observed()]
        if n_before:
            earlier = self.without.do(when=Node(lambda u: u - 1, Uniform()), held_out=False)
            periods.append(earlier.run(Units(n_before, seed, start=n)).observed())
        rows = pd.concat(periods).sort_values("when", ignore_index=True)
        return rows.astype(dict.fromkeys(("held_out", "treatment", "outcome"), int))

    def _share(self, when: np.ndarray) -> np.ndarray:
        return np.where(when < 0.5, self.share, self.last_share or self.share)

    def _chance(self, when: np.ndarray, score: np.ndarray, frail: np.ndarray, treatment: np.ndarray) -> np.ndarray:
        own = self.spread * (score - 0.5 + frail - FRAIL)
        return np.asarray(self.risk + self.drift * when + own + self.harm * np.logical_not(treatment))
