"""True harm, which only a simulation can see: the same person on the same case, with the set and without."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from scm.estimate import Estimate
from scm.model import SCM
from scm.policy import DeferralPolicy, SetPolicy, threshold_values
from scm.prediction_sets.model import deploy, panel
from scm.result import Result

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, repr=False, eq=False)
class TrueHarm(Result):
    """At each of `thresholds`: `harm` (right alone, wrong with the set), `benefit` (the reverse) and `accuracy`."""

    thresholds: tuple[float, ...]
    harm: tuple[Estimate, ...]
    benefit: tuple[Estimate, ...]
    accuracy: tuple[Estimate, ...]
    unaided_accuracy: Estimate

    def to_frame(self) -> pd.DataFrame:
        import pandas as pd

        columns: dict[str, object] = {"threshold": self.thresholds}
        for name in ("harm", "benefit", "accuracy"):
            columns[name] = [each.value for each in getattr(self, name)]
            columns[f"{name}_standard_error"] = [each.standard_error for each in getattr(self, name)]
        return pd.DataFrame(columns)


def true_harm(
    model: SCM, thresholds: ArrayLike | SetPolicy | DeferralPolicy, *, n: int = 100_000, seed: int = 0
) -> TrueHarm:
    """Definition 1, averaged over `n` units that all thresholds share. `thresholds` may be an audit's `policy`."""
    policies: Sequence[SetPolicy | DeferralPolicy | float]
    if isinstance(thresholds, SetPolicy | DeferralPolicy):
        policies = [thresholds]
        values = (thresholds.threshold,)
    else:
        values = tuple(threshold_values(thresholds).tolist())
        policies = values
    world = model.run(model.draw(n, seed))
    alone = world["correct"]
    harm = []
    benefit = []
    accuracy = []
    for policy in policies:
        aided = deploy(world, policy)["correct"]
        harm.append(Estimate.of_mean(alone & ~aided))
        benefit.append(Estimate.of_mean(~alone & aided))
        accuracy.append(Estimate.of_mean(aided))
    return TrueHarm(values, tuple(harm), tuple(benefit), tuple(accuracy), Estimate.of_mean(alone))


def case_harm(model: SCM, threshold: float, *, n: int = 1000, people: int = 200, seed: int = 0) -> pd.DataFrame:
    """The harm of each case under two definitions, whose means agree but which blame different cases.

    `harm` (Definition 1) has seen the unaided answer, and is the chance that the set would have spoilt it.
    `richens_harm` has seen the aided answer, and is the chance that a wrong one would have been right unaided.
    Each chance is a share among those of `people` simulated people who gave that same answer to that case.
    """
    import pandas as pd

    world = model.run(model.draw(n, seed))
    alone = np.column_stack([each["answer"] for each in panel(world, people)])
    aided = np.column_stack([each["answer"] for each in panel(deploy(world, threshold), people)])
    label = world["label"][:, None]
    harmed = (alone == label) & (aided != label)
    columns = {"label": label[:, 0], "unaided_answer": alone[:, 0], "aided_answer": aided[:, 0], "harmed": harmed[:, 0]}
    for name, answers in (("harm", alone), ("richens_harm", aided)):
        alike = answers == answers[:, :1]
        columns[name] = (harmed & alike).sum(axis=1) / alike.sum(axis=1)
    return pd.DataFrame(columns).rename_axis("unit")
