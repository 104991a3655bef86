"""The cluster-randomised trial that tests a deployment itself: some care-givers get the model, and others do not."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from scm import plotting
from scm.errors import InputError, check_count, check_share
from scm.estimate import Estimate
from scm.opm.exact.rational import listed
from scm.opm.model import OPMModel
from scm.opm.truth import true_effects
from scm.result import Result

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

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
        return dict(vars(self))


@dataclass(frozen=True, repr=False, eq=False)
class TrialPower(Result):
    """What `cluster_power` returns. Outcomes are the true P(Y = 1) in clusters without the model and with it."""

    designs: tuple[Design, ...]
    outcome_without: float
    outcome_with: float
    on_average: str
    harmed_groups: tuple[Any, ...]
    icc: float
    size_variation: float
    level: float
    trials: int

    @property
    def smallest(self) -> Design | None:
        """The design with fewest people, then most clusters, whose power is at least 80%."""
        enough = [each for each in self.designs if each.power is not None and each.power.value >= ENOUGH_POWER]
        return min(enough, key=lambda each: (each.clusters * each.size, -each.clusters), default=None)

    @property
    def warnings(self) -> list[str]:
        """Harm that the trial would miss, and designs that raise more false alarms than simulation error explains."""
        found, alpha = [], 1 - self.level
        if self.harmed_groups and self.on_average != "harmful":
            names = " and group ".join(map(str, self.harmed_groups))
            found.append(f"Comparing mean outcomes will not show that the policy harms group {names}.")
        limit = alpha + 3.5 * np.sqrt(alpha * self.level / self.trials)
        if loose := [f"{each.clusters} of {each.size}" for each in self.designs if each.false_alarms.value > limit]:
            found.append(f"False alarms exceed {alpha:.1%} with these clusters, so avoid them: {'; '.join(loose)}.")
        return found

    @property
    def answer(self) -> str:
        """The effect, and the smallest trial that finds it."""
        if self.on_average == "unchanged":
            return "Deployment does not change the mean outcome, so there is no effect for a trial to find."
        old, new = self.outcome_without, self.outcome_with
        effect = f"Deployment is {self.on_average}: P(Y = 1) goes from {old:.4g} to {new:.4g}."
        if (best := self.smallest) is None or best.power is None:
            return f"{effect} None of these designs has {ENOUGH_POWER:.0%} power to show it. Try more clusters."
        return (
            f"{effect} The smallest of these trials with {ENOUGH_POWER:.0%} power has {best.clusters:,} clusters of "
            f"{best.size:,} people (power {best.power.value:.0%})."
        )

    @property
    def method(self) -> str:
        """How the trials were simulated and analysed, and their false alarms."""
        alarms = [each.false_alarms.value for each in self.designs]
        return (
            f"From {self.trials:,} simulated trials a design, with half of the clusters given the model and an "
            f"intracluster correlation of {self.icc:g}. Each is analysed by a two-sided t-test on the clusters' "
            f"outcome rates at {1 - self.level:.1%}. With no effect, {min(alarms):.1%} to {max(alarms):.1%} of trials "
            "raise a false alarm."
        )

    def summary(self) -> str:
        lines = [self.answer, *(f"Warning: {each}" for each in self.warnings), ""]
        if self.on_average != "unchanged":
            table = self.to_frame().pivot(index="clusters", columns="size", values="power")
            lines += ["Power, by people in a cluster:", "  clusters" + "".join(f"{size:>10,}" for size in table)]
            lines += [f"{count:>10,}" + "".join(f"{each:>10.0%}" for each in row) for count, row in table.iterrows()]
            lines.append("")
        return "\n".join([*lines, self.method])

    def to_dict(self) -> dict[str, Any]:
        """The JSON of `opm power`."""
        return {**vars(self), "smallest": self.smallest, "warnings": self.warnings}

    def to_frame(self) -> pd.DataFrame:
        """One row a design, with 95% intervals for the error of simulation."""
        import pandas as pd

        def columns(name: str, share: Estimate | None) -> dict[str, float]:
            values = (np.nan,) * 3 if share is None else (share.value, share.low, share.high)
            return dict(zip((name, f"{name}_low", f"{name}_high"), values, strict=True))

        return pd.DataFrame(
            {"clusters": each.clusters, "size": each.size}
            | columns("power", each.power)
            | columns("false_alarms", each.false_alarms)
            for each in self.designs
        )

    def plot(self, ax: Axes | None = None) -> Axes:
        """Power against the number of clusters, with a line for each size, and false alarms dotted."""
        ax = plotting.axes(ax)
        ax.set_prop_cycle(color=[plotting.MAIN, plotting.SECOND, plotting.SAFE, plotting.THIRD, plotting.HARM, "black"])
        for size, rows in self.to_frame().groupby("size"):
            colour = ax.plot(rows["clusters"], rows["power"], "o-", label=f"{size:,} people a cluster")[0].get_color()
            ax.fill_between(rows["clusters"], rows["power_low"], rows["power_high"], color=colour, alpha=0.2, lw=0)
            ax.plot(rows["clusters"], rows["false_alarms"], ":", color=colour)
        ax.axhline(ENOUGH_POWER, color=plotting.MUTED, linestyle="--", linewidth=0.8)
        ax.set(xlabel="Clusters, both arms together", ylabel="Power (dotted: false alarms)", ylim=(0, 1.03))
        ax.legend(frameon=False, loc="center right")
        return ax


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
        clusters: Numbers of clusters to try, both arms together. An odd one's extra cluster has no model.
        sizes: Numbers of people in a cluster to try.
        icc: The correlation between the outcomes of two people in one cluster. Clusters' risks are beta-distributed.
        size_variation: The standard deviation of clusters' sizes over their mean. Sizes are gamma-distributed.
        level: One minus the test's rate of false alarms.
        trials: How many trials to simulate for each design, with the effect and again without.
    """
    counts = _choices("The number of clusters", clusters, 4, MAX_CLUSTERS)
    people = _choices("The size of a cluster", sizes, 1, MAX_CLUSTER_SIZE)
    check_share("The intracluster correlation (--icc)", icc, "[)")
    check_share("The level (--level)", level, "()")
    check_count("The number of trials", trials)
    check_count("The seed", seed, low=0)
    if not 0 <= size_variation <= 3:
        raise InputError(f"--size-variation must be from 0 to 3, not {size_variation!r}.")
    simulated = 2 * trials * sum(counts) * len(people)
    check_count("The number of clusters to simulate over all trials", simulated, high=MAX_SIMULATED_CLUSTERS)
    truth = true_effects(model, seed=seed)
    old, new = truth.outcome_without, truth.outcome_after

    def design(count: int, size: int) -> Design:
        rng = np.random.default_rng([seed, count, size])

        def findings(risk: float) -> np.ndarray:
            signs = []
            for start in range(0, trials, BATCH // count):
                batch = min(BATCH // count, trials - start)
                arms = ((old, count - count // 2), (risk, count // 2))
                without, deployed = (_rates(rng, mean, (batch, k), size, icc, size_variation) for mean, k in arms)
                signs.append(t_test(without, deployed, level))
            return np.concatenate(signs)

        alarms = Estimate.of_mean(findings(old) != 0)
        power = None if truth.on_average == "unchanged" else Estimate.of_mean(findings(new) == np.sign(new - old))
        return Design(count, size, power, alarms)

    designs = tuple(design(count, size) for count in counts for size in people)
    return TrialPower(designs, old, new, truth.on_average, truth.harmed_groups, icc, size_variation, level, trials)


def t_test(without: np.ndarray, deployed: np.ndarray, level: float) -> np.ndarray:
    """For each row of clusters' rates, the sign of a significant difference, or 0. Without any spread it is 0."""
    from scipy.special import stdtrit

    freedom = without.shape[1] + deployed.shape[1] - 2
    pooled = sum(arm.var(axis=1) * arm.shape[1] for arm in (without, deployed)) / freedom
    error = np.sqrt(pooled * (1 / without.shape[1] + 1 / deployed.shape[1]))
    change = deployed.mean(axis=1) - without.mean(axis=1)
    return np.sign(change) * ((np.abs(change) > stdtrit(freedom, (1 + level) / 2) * error) & (error > 1e-12))


def _rates(
    rng: np.random.Generator, mean: float, shape: tuple[int, int], size: int, icc: float, variation: float
) -> np.ndarray:
    """Clusters' outcome rates. Given a cluster's risk its people are independent, so their count is binomial."""
    spread = 1 / icc - 1 if icc > 1e-12 and 0 < mean < 1 else 0
    risk = rng.beta(mean * spread, (1 - mean) * spread, shape) if spread else np.full(shape, min(mean, 1))
    people = rng.gamma(variation**-2, size * variation**2, shape) if variation > 1e-6 else size
    whole = np.maximum(np.rint(people), 1).astype(int)
    return rng.binomial(whole, risk) / whole


def _choices(name: str, values: Sequence[int], low: int, high: int) -> list[int]:
    given: list[Any] = listed(name, values, MAX_CHOICES)
    for value in given:
        check_count(name, value, low, high)
    return sorted(set(map(int, given)))
