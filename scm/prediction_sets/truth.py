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
    """What `true_harm` returns. Each figure is a share of the simulated cases, with its error of simulation.

    Attributes:
        thresholds: The thresholds that were deployed, in the order given.
        harm: For each threshold, the share who are right alone and wrong with the system.
        benefit: For each threshold, the share who are wrong alone and right with the system.
        accuracy: For each threshold, the share who are right with the system.
        unaided_accuracy: The share who are right alone.

    Example:
        >>> from scm.prediction_sets import prediction_set_model, true_harm
        >>> truth = true_harm(prediction_set_model(), 0.9, n=1000)
        >>> change = truth.accuracy[0].value - truth.unaided_accuracy.value
        >>> abs(change - (truth.benefit[0].value - truth.harm[0].value)) < 1e-9
        True
    """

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
    """Count who is right alone and wrong with the system (Definition 1), by running the same units in both worlds.

    Args:
        model: A `prediction_set_model` or a `deferral_model`.
        thresholds: One threshold or many for the model's own rule, or an audit's `policy`.
        n: How many units to simulate. All thresholds share them.
        seed: The same seed gives the same units.

    Returns:
        Harm, benefit and accuracy at each threshold.

    Example:
        >>> from scm.prediction_sets import prediction_set_model, true_harm
        >>> truth = true_harm(prediction_set_model(), [0, 1], n=2000)  # The top label alone, and all labels.
        >>> [round(each.value, 1) for each in truth.harm]
        [0.1, 0.0]
    """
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

    Args:
        model: A `prediction_set_model` or a `deferral_model`.
        threshold: The threshold that is deployed.
        n: How many cases to simulate.
        people: How many people answer each case. Each chance is a share among those of them who gave the same answer as
            the first.
        seed: The same seed gives the same cases and people.

    Returns:
        One row per case, with its `label`, and the first person's `unaided_answer`, `aided_answer` and whether they
        were `harmed`. `harm` (Definition 1) has seen the unaided answer, and is the chance that the set would have
        spoilt it. `richens_harm` has seen the aided answer, and is the chance that a wrong one would have been right
        unaided.

    Example:
        >>> from scm.prediction_sets import case_harm, prediction_set_model
        >>> cases = case_harm(prediction_set_model(), 0.5, n=100, people=10)
        >>> print(cases.loc[cases["unaided_answer"] != cases["label"], "harm"].max())  # Nothing is left to spoil.
        0.0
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
