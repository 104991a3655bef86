"""The cluster-randomised trial that tests a deployment itself: some care-givers get the model, and others do not."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, fields
from typing import TYPE_CHECKING, Any

import numpy as np

from scm.errors import InputError, check_count, check_share
from scm.estimate import Estimate
from scm.opm.exact.rational import exact, listed
from scm.opm.world.model import OPMModel
from scm.opm.world.truth import DeploymentEffects, true_effects
from scm.report.jsonable import jsonable
from scm.report.numbers import percent
from scm.result import Result, record_of

if TYPE_CHECKING:
    import pandas as pd

MAX_CHOICES = 20
MAX_CLUSTERS = 10_000
MAX_CLUSTER_SIZE = 1_000_000
MAX_SIMULATED_CLUSTERS = 200_000_000
BATCH = 500_000
ENOUGH_POWER = 0.8


@dataclass(frozen=True)
class Design:
    """`clusters` in all, half of them given the model, of `size` people each on average.

    `power` is the share of simulated trials that find the effect, with the right sign; it is None where there is no
    effect. `false_alarms` is the share that find one when the model changes nothing.
    """

    clusters: int
    size: int
    power: Estimate | None
    false_alarms: Estimate

    def to_dict(self) -> dict[str, Any]:
        return {each.name: jsonable(getattr(self, each.name)) for each in fields(self)}


@dataclass(frozen=True, repr=False, eq=False)
class TrialPower(Result):
    """What `cluster_power` returns.

    Attributes:
        designs: One for each number of `clusters` and each `size`, with its `power` and its rate of `false_alarms`.
            Both are estimates whose interval is the error of simulation. Power is None if there is no effect.
        outcome_without: The true P(Y = 1) in clusters without the model.
        outcome_with: The same in clusters with it.
        on_average: What deployment does to the mean outcome: "harmful", "beneficial" or "unchanged".
        harmed_groups: The groups whose mean outcome gets worse, which the trial does not look for.
        icc: The correlation between the outcomes of two people in one cluster.
        size_variation: The standard deviation of clusters' sizes over their mean.
        level: One minus the test's intended rate of false alarms.
        trials: How many trials were simulated for each design.
        good_outcome: The value of Y that people want, 1 or 0.

    Example:
        >>> from scm.opm import OPMModel, cluster_power
        >>> case = {"p_x": [0.5, 0.5], "untreated": [0.8, 0.2], "treated": [0.8, 0.5], "good_outcome": 1}
        >>> model = OPMModel(**case, historic="everyone", threshold=0.6)
        >>> power = cluster_power(model, clusters=[4, 40], sizes=[50], trials=200)
        >>> power.on_average, [design.power.value > 0.8 for design in power.designs]
        ('harmful', [False, True])
    """

    designs: tuple[Design, ...]
    outcome_without: float
    outcome_with: float
    on_average: str
    harmed_groups: tuple[Hashable, ...]
    icc: float
    size_variation: float
    level: float
    trials: int
    good_outcome: int = 1
    _effects: DeploymentEffects | None = None

    @property
    def smallest(self) -> Design | None:
        """The design with fewest people, then most clusters, whose power is at least 80%."""
        enough = [each for each in self.designs if each.power is not None and each.power.value >= ENOUGH_POWER]
        return min(enough, key=lambda each: (each.clusters * each.size, -each.clusters), default=None)

    @property
    def warnings(self) -> list[str]:
        """Harm that the trial would miss, and designs that raise more false alarms than simulation error explains."""
        found = []
        alpha = 1 - self.level
        if self.harmed_groups and self.on_average != "harmful":
            names = " and group ".join(map(str, self.harmed_groups))
            found.append(f"Comparing mean outcomes will not show that the policy harms group {names}.")
        limit = alpha + 3.5 * np.sqrt(alpha * self.level / self.trials)
        if loose := [f"{each.clusters} of {each.size}" for each in self.designs if each.false_alarms.value > limit]:
            found.append(
                f"False alarms exceed {percent(alpha)} with these clusters, so avoid them: {'; '.join(loose)}."
            )
        return found

    @property
    def answer(self) -> str:
        """The effect, and the smallest trial that finds it."""
        return self.report().answer

    @property
    def assumptions(self) -> list[str]:
        """What the figures take to be true."""
        return [
            "The probabilities given are the true ones, and every outcome is recorded.",
            "Clusters are randomised, and do not influence each other.",
        ]

    @property
    def method(self) -> str:
        """How the trials were simulated and analysed, and their false alarms."""
        alarms = [each.false_alarms.value for each in self.designs]
        return (
            f"Each design has {self.trials:,} simulated trials, with half of the clusters given the model and an "
            f"intracluster correlation of {self.icc:g}. Each is analysed by a two-sided t-test on the clusters' "
            f"outcome rates, at a level of {percent(1 - self.level)}. With no effect, {percent(min(alarms))} to "
            f"{percent(max(alarms))} of trials raise a false alarm."
        )

    def to_dict(self) -> dict[str, Any]:
        """The JSON of `opm power`."""
        return record_of(self, "smallest", "warnings", "assumptions")

    def to_frame(self) -> pd.DataFrame:
        """One row per design, with 95% intervals for the error of simulation."""
        import pandas as pd

        rows = []
        for each in self.designs:
            row = {"clusters": each.clusters, "size": each.size}
            rows.append(row | _columns("power", each.power) | _columns("false_alarms", each.false_alarms))
        return pd.DataFrame(rows)


def _columns(name: str, share: Estimate | None) -> dict[str, float]:
    names = (name, f"{name}_low", f"{name}_high")
    if share is None:
        return dict.fromkeys(names, np.nan)
    return dict(zip(names, (share.value, share.low, share.high), strict=True))


def cluster_power(
    model: OPMModel,
    *,
    clusters: Sequence[int] = (6, 10, 20, 40, 80),
    sizes: Sequence[int] = (20, 50, 200),
    icc: float = 0.02,
    size_variation: float = 0,
    level: float = 0.95,
    trials: int = 4_000,
    seed: int = 0,
) -> TrialPower:
    """The chance that a cluster-randomised trial of deploying `model` finds its effect on the mean outcome.

    Args:
        model: The people, their treatment and the policy. Its outcome is 0 or 1.
        clusters: Numbers of clusters to try, both arms together. An odd one's extra cluster has no model.
        sizes: Numbers of people in a cluster to try.
        icc: The correlation between the outcomes of two people in one cluster. Clusters' risks are beta-distributed.
        size_variation: The standard deviation of clusters' sizes over their mean. Sizes are gamma-distributed.
        level: One minus the test's rate of false alarms.
        trials: How many trials to simulate for each design, with the effect and again without.
        seed: Fixes the simulated trials.

    Returns:
        The power of each design, and the `smallest` that reaches 80%.

    Example:
        >>> from scm.opm import OPMModel, cluster_power
        >>> case = {"p_x": [0.5, 0.5], "untreated": [0.8, 0.2], "treated": [0.8, 0.5], "good_outcome": 1}
        >>> model = OPMModel(**case, historic="everyone", threshold=0.6)
        >>> smallest = cluster_power(model, clusters=[4, 40], sizes=[50], trials=200).smallest
        >>> smallest.clusters, smallest.size
        (40, 50)
    """
    check_plannable(model)
    assert model.good_outcome is not None
    counts = choices("clusters", clusters, 4, MAX_CLUSTERS)
    people = choices("sizes", sizes, 1, MAX_CLUSTER_SIZE)
    check_share("icc", icc, "[)")
    check_share("level", level, "()")
    check_count("trials", trials)
    check_count("seed", seed, low=0)
    check_variation(size_variation)
    simulated = 2 * trials * sum(counts) * len(people)
    check_count("The number of `clusters` over all `trials` and `sizes`", simulated, high=MAX_SIMULATED_CLUSTERS)
    truth = true_effects(model, seed=seed)
    old = truth.outcome_without
    new = truth.outcome_after

    def design(count: int, size: int) -> Design:
        rng = np.random.default_rng([seed, count, size])

        def findings(risk: float) -> np.ndarray:
            signs = []
            for start in range(0, trials, BATCH // count):
                batch = min(BATCH // count, trials - start)
                without = _rates(rng, old, (batch, count - count // 2), size, icc, size_variation)
                deployed = _rates(rng, risk, (batch, count // 2), size, icc, size_variation)
                signs.append(t_test(without, deployed, level))
            return np.concatenate(signs)

        alarms = Estimate.of_mean(findings(old) != 0)
        if truth.on_average == "unchanged":
            return Design(count, size, None, alarms)
        return Design(count, size, Estimate.of_mean(findings(new) == np.sign(new - old)), alarms)

    return TrialPower(
        designs=tuple(design(count, size) for count in counts for size in people),
        outcome_without=old,
        outcome_with=new,
        on_average=truth.on_average,
        harmed_groups=truth.harmed_groups,
        icc=icc,
        size_variation=size_variation,
        level=level,
        trials=trials,
        good_outcome=model.good_outcome,
        _effects=truth,
    )


def t_test(without: np.ndarray, deployed: np.ndarray, level: float) -> np.ndarray:
    """For each row of clusters' rates, the sign of a significant difference, or 0. Without any spread it is 0."""
    from scipy.stats import ttest_ind_from_stats

    varies = (np.ptp(without, axis=1) > 0) | (np.ptp(deployed, axis=1) > 0)
    first = deployed[varies]
    second = without[varies]
    test = ttest_ind_from_stats(
        first.mean(axis=1),
        first.std(axis=1, ddof=1),
        first.shape[1],
        second.mean(axis=1),
        second.std(axis=1, ddof=1),
        second.shape[1],
    )
    signs = np.zeros(len(without))
    signs[varies] = np.sign(test.statistic) * (test.pvalue < 1 - level)
    return signs


def _rates(
    rng: np.random.Generator, mean: float, shape: tuple[int, int], size: int, icc: float, variation: float
) -> np.ndarray:
    """Clusters' outcome rates. Given a cluster's risk its people are independent, so their count is binomial."""
    risk = np.full(shape, min(mean, 1.0))
    if icc > 1e-12 and 0 < mean < 1:
        concentration = 1 / icc - 1
        risk = rng.beta(mean * concentration, (1 - mean) * concentration, shape)
    people = np.full(shape, size)
    if variation > 1e-6:
        drawn = rng.gamma(variation**-2, size * variation**2, shape)
        people = np.maximum(np.rint(drawn), 1).astype(int)
    return np.asarray(rng.binomial(people, risk) / people)


def check_plannable(model: OPMModel) -> None:
    """Refuse a model whose power cannot be computed."""
    if model.good_outcome is None:
        raise InputError("Power is computed for an outcome that is 0 or 1, and this model's is a number.")
    if model.icc or model.dropout is not None or model.dropout_treated is not None:
        raise InputError("Power is computed without dropout and with its own `icc`, so leave both out of the model.")
    if model.unscored is not None or model.also:
        raise InputError("Power is computed for one outcome and a score for everyone. Leave out `also` and `unscored`.")


def check_variation(size_variation: float) -> None:
    """Refuse a spread of clusters' sizes that is negative or absurd."""
    if not 0 <= size_variation <= 3:
        raise InputError(f"`size_variation` must be from 0 to 3, not {size_variation!r}.")


def choices(name: str, values: Sequence[int], low: int, high: int) -> list[int]:
    """The different whole numbers to try, in order."""
    given = listed(name, values, MAX_CHOICES)
    for value in given:
        check_count(name, value, low, high)
    return sorted({int(exact(name, value)) for value in given})
