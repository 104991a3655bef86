"""Bounds from a graph with sampling weights: false alarms, power and coverage, in simulated surveys.

Name `alarms` or `coverage` to run only that.
"""

import sys

import numpy as np
import pandas as pd
from graph_validity import COVARIATE, FRONT_DOOR, INSTRUMENT, WEIGHT, audit, cells
from measure import report

STUDIES = 300
INTERVALS = 100

# Each design gives a cell's usual weight from its first node, its treatment and its outcome, and the spread of the
# logarithm of a person's own factor.
DESIGNS = {
    "equal weights": (lambda first, d, y: 1 + 0 * y, 0),
    "by stratum, 1 to 11": (lambda first, d, y: 1 + 10 * (first == 0), 0),
    "by outcome, 1 to 20": (lambda first, d, y: 1 + 19 * y, 0),
    "by treatment and outcome, 1 to 10": (lambda first, d, y: 1 + 9 * (d == y), 0.5),
    "lognormal, sigma 1.5": (lambda first, d, y: 1 + 0 * y, 1.5),
}


def survey(exact: pd.DataFrame, n: int, design: str, seed: int) -> pd.DataFrame:
    usual, spread = DESIGNS[design]
    rng = np.random.default_rng(seed)
    weights = usual(exact.iloc[:, 0], exact["d"], exact["y"]).to_numpy(float)
    chances = exact[WEIGHT].to_numpy() / weights
    drawn = rng.choice(len(exact), n, p=chances / chances.sum())
    return exact.iloc[drawn].assign(**{WEIGHT: 137 * weights[drawn] * rng.lognormal(0, spread, n)})


def alarms() -> None:
    """How often the data are called falsified, at the test's level of 1%."""
    chain = "x -> d -> y"
    by_arm = np.array([[2, 8], [3, 7]])
    at_the_limit = cells("zdy", [[[6, 1], [2, 1]], [[1, 4], [2, 3]]])
    true_graphs = [
        ("Chain, n = 1,000", chain, cells("xdy", [by_arm, by_arm * [[1], [2]]]), 1000, ()),
        ("Chain with 12 levels, n = 150", chain, cells("xdy", [by_arm] * 12), 150, ()),
        ("Instrument at its inequality, n = 1,000", INSTRUMENT, at_the_limit, 1000, ()),
        ("Monotone treatment that does nothing, n = 4,000", "d -> y", cells("dy", [[1, 19], [1, 19]]), 4000, "d -> y"),
    ]
    past_the_limit = cells("zdy", [[[7, 1], [1, 1]], [[1, 5], [2, 2]]])
    false_graphs = [
        ("Arrow left out, n = 2,000", chain, cells("xdy", [[[6, 4], [5, 5]], [[4, 6], [3, 7]]]), 2000, ()),
        ("Instrument 0.2 past its inequality, n = 2,000", INSTRUMENT, past_the_limit, 2000, ()),
    ]
    for label, cases, target in (("False alarms", true_graphs, {"at_most": 0.025}), ("Power", false_graphs, {})):
        for what, graph, exact, n, monotone in cases:
            for design in DESIGNS:
                tables = (survey(exact, n, design, seed) for seed in range(STUDIES if target else STUDIES // 3))
                studies = (audit(table, graph, monotone=monotone, weights_are="sampling") for table in tables)
                report(f"{label}: {what}; {design}", np.mean([each.falsified for each in studies]), **target)


def coverage() -> None:
    """How often the 95% interval holds the whole of the true bounds."""
    front_door = cells("dmy", [[[300, 100], [30, 70]], [[40, 35], [125, 300]]])
    cases = [
        ("Covariate, n = 1,000", COVARIATE, cells("xdy", [[[50, 150], [60, 40]], [[210, 90], [80, 320]]]), 1000),
        ("Rare harm in one stratum, n = 300", COVARIATE, cells("xdy", [[[0, 25], [2, 23]], [[0, 75], [0, 75]]]), 300),
        ("Instrument, n = 600", INSTRUMENT, cells("zdy", [[[3, 5], [1, 1]], [[1, 1], [4, 4]]]), 600),
        ("Front door, n = 600", FRONT_DOOR, front_door, 600),
    ]
    for what, graph, exact, n in cases:
        truth = audit(exact, graph).bounds
        for design in list(DESIGNS)[1:]:
            held = []
            extra = []
            for seed in range(INTERVALS):
                found = audit(survey(exact, n, design, seed), graph, weights_are="sampling", resamples=20, seed=seed)
                if not found.falsified:
                    pairs = [(found.intervals[name], bounds) for name, bounds in truth.items()]
                    held.append([own.low <= true.low + 1e-9 and true.high - 1e-9 <= own.high for own, true in pairs])
                    extra.append(np.ptp(found.intervals["harm"]) - np.ptp(truth["harm"]))
            harm, benefit, effect = np.mean(held, axis=0)
            about = f"benefit {benefit:.2f}, effect {effect:.2f}; wider by {np.mean(extra):.3f}"
            report(f"{what}; {design}: coverage of harm ({about})", harm, at_least=0.92)


if __name__ == "__main__":
    for part in (alarms, coverage):
        if part.__name__ in sys.argv or len(sys.argv) == 1:
            part()
