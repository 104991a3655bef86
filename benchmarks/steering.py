"""How often sampled intervals hold the truth when the evidence is rare, and how often sampling refuses instead.

Each family draws random models whose answer is known without sampling.
"""

import itertools
import sys
import warnings

import numpy as np
from measure import report
from scipy import stats

from scm import SCM, Additive, Between, Categorical, ImpossibleEvidence, Node, Normal, Table, Uniform

UNITS = 20_000
GRID = np.linspace(-14, 14, 200_001)


def rare_cause(rng):
    """A cause of probability 1e-3 to 1e-9 at either end of its noise, and a marker that points to it."""
    chance = 10 ** -rng.uniform(3, 9)
    start = rng.choice([0, 1 - chance])
    effect = rng.uniform(6, 12)
    marker = effect + rng.normal()
    model = SCM(
        ill=Node(lambda u: (u >= start) & (u < start + chance), Uniform()),
        age=Normal(),
        marker=Additive(lambda ill, age: effect * ill + age, Normal()),
    )
    ill, well = stats.norm([effect, 0], 2**0.5).pdf(marker) * [chance, 1 - chance]
    return model, "ill", {"marker": marker}, True, ill / (ill + well)


def rare_states(rng):
    """A chain of six tables with probabilities down to 1e-8, against variable elimination."""

    def row():
        weights = 10 ** -rng.uniform(0, 8, 3)
        return weights / weights.sum()

    names = list("abcdef")
    nodes = {"a": Categorical(row())}
    for parent, child in itertools.pairwise(names):
        nodes[child] = Table({state: row() for state in range(3)}, parents=parent)
    model = SCM(nodes)
    given = {name: rng.integers(3) for name in "df"}
    return model, "b", given, 0, model.counterfactual("b", given=given, method="exact").probability(0)


def curved_tail(rng):
    """A precise reading of a curve with two branches, three to seven standard deviations out."""
    bend = rng.uniform(-0.2, 0.2)
    error = 10 ** -rng.uniform(0, 1.5)
    reading = rng.uniform(3, 7) ** 2
    model = SCM(x=Normal(), y=Additive(lambda x: x * (x + bend), Normal(scale=error)))
    logs = stats.norm.logpdf(GRID) + stats.norm(GRID * (GRID + bend), error).logpdf(reading)
    density = np.exp(logs - logs.max())
    return model, "x", {"y": reading}, Between(low=0), density[GRID > 0].sum() / density.sum()


def many_readings(rng):
    """Twelve precise readings of mixtures of twelve causes, written as functions so that no closed form is used."""
    mixing = rng.normal(size=(12, 12))
    causes = [f"x{place}" for place in range(12)]
    readings = {
        f"y{place}": Additive(lambda *x, row=row: row @ np.array(x), Normal(scale=0.3), parents=causes)
        for place, row in enumerate(mixing)
    }
    seen = mixing @ rng.normal(size=12) + rng.normal(0, 0.3, 12)
    covariance = np.linalg.inv(np.eye(12) + mixing.T @ mixing / 0.09)
    mean = covariance @ mixing.T @ seen / 0.09
    model = SCM(dict.fromkeys(causes, Normal()) | readings)
    return model, "x0", dict(zip(readings, seen, strict=True)), Between(low=mean[0]), 0.5


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    trials = int(sys.argv[1]) if sys.argv[1:] else 100
    print("| what | figure | target | |\n|---|---|---|---|")
    for family in (rare_cause, rare_states, curved_tail, many_readings):
        errors = []
        covered = []
        for seed in range(trials):
            model, target, given, state, truth = family(np.random.default_rng(seed))
            try:
                answer = model.counterfactual(target, given=given, method="sampling", n=UNITS, seed=seed)
            except ImpossibleEvidence:
                continue
            estimate = answer.estimate(state)
            covered.append(estimate.low - 1e-12 <= truth <= estimate.high + 1e-12)
            errors.append(abs(estimate.value - truth))
        name = family.__name__.replace("_", " ")
        report(f"{name}: share refused", 1 - len(covered) / trials)
        report(f"{name}: coverage of the 95% interval", np.mean(covered or np.nan), at_least=0.9)
        report(f"{name}: largest error", max(errors, default=np.nan))
