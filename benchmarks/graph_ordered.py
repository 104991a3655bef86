"""Bounds for ordered outcomes against the truth of random SCMs, and the coverage of their intervals.

Name one or more of `worlds`, `coverage` and `unlisted` to run only those.
"""

import sys

import numpy as np
import pandas as pd
from graph_validity import COVARIATE, FRONT_DOOR, INSTRUMENT, cells, sample
from measure import report

from audits.graph import GraphAudit, audit_graph
from scenarios.models.graph import WEIGHT, population, random_scm
from scm import SCM

TRIAL = "d -> y"
UNEVEN = [0, 1, 3, 10]
GRAPHS = [TRIAL, "d -> y; d <-> y", COVARIATE, INSTRUMENT, "x -> {d y}; z -> d -> y; d <-> y", FRONT_DOOR]
WORLDS = 20
STUDIES = 200
REFERENCE = [[2, 1, 2], [1, 3, 1]]


def audit(table: pd.DataFrame, graph: str, **options: object) -> GraphAudit:
    options = {"resamples": 0, "weight": WEIGHT, "higher_is": "better"} | options
    return audit_graph(table, graph=graph, treatment="d", outcome="y", **options)


def valued(table: pd.DataFrame, numbers: list[int]) -> pd.DataFrame:
    return table.assign(y=np.array(numbers)[table["y"]])


def truth_of(model: SCM, utility: dict[int, int]) -> dict[str, float]:
    found = model.harm("y", {"d": 1}, baseline={"d": 0}, utility=utility, method="exact")
    loss = found.expected_harm.value
    gain = found.expected_benefit.value
    shares = {"harm": found.harmed.value, "benefit": found.benefited.value}
    return shares | {"effect": gain - loss, "expected_harm": loss, "expected_benefit": gain}


def worlds() -> None:
    outside = blunt = 0
    error = 0.0
    for graph in GRAPHS:
        for seed in range(WORLDS):
            model = random_scm(graph, seed, {"y": len(UNEVEN)})
            found = audit(valued(population(model), UNEVEN), graph, time_limit=10)
            truth = truth_of(model, dict(enumerate(UNEVEN)))
            outside += any(not low - 1e-8 <= truth[name] <= high + 1e-8 for name, (low, high) in found.bounds.items())
            blunt += not found.sharp
            for name, prefix in (("harm", ""), ("expected_harm", "expected_harm_")):
                for end, reached in found.inner[name].to_dict().items():
                    own = truth_of(found.witnesses[prefix + end], {each: each for each in UNEVEN})
                    error = max(error, abs(own[name] - reached))
    report(f"Of {len(GRAPHS) * WORLDS} random SCMs, a true quantity outside its bounds", outside, at_most=0)
    report("Not proven sharp", blunt)
    report("Largest error of a witness's harm or mean loss, by the engine", error, at_most=1e-6)


def surveyed(exact: pd.DataFrame, n: int, seed: int) -> pd.DataFrame:
    """One row per person. Those at the lowest level are drawn at a quarter of the others' rate."""
    weights = np.where(exact["y"] == exact["y"].min(), 4.0, 1.0)
    chances = exact[WEIGHT] / weights
    rows = np.random.default_rng(seed).choice(len(exact), n, p=chances / chances.sum())
    return exact.assign(**{WEIGHT: weights}).iloc[rows]


def held(exact: pd.DataFrame, graph: str, n: int, studies: int, listed: bool = True, **options: object) -> pd.Series:
    """How often each 95% interval holds the whole of the true bounds, in the studies that give an answer."""
    truth = audit(exact, graph, **options | {"weights_are": "shares"}).bounds
    draw = surveyed if options.get("weights_are") == "sampling" else sample
    order = {"y": sorted(set(exact["y"].dropna()))} if listed else None
    rows = []
    for seed in range(studies):
        table = draw(exact, n, seed)
        found = audit(table[table[WEIGHT] > 0], graph, order=order, resamples=30, seed=seed, **options)
        if not found.falsified:
            ends = {name: (*found.intervals[name], *truth[name]) for name in truth}
            rows.append({name: a <= low + 1e-9 and high - 1e-9 <= b for name, (a, b, low, high) in ends.items()})
    return pd.DataFrame(rows).mean()


def rare_disaster() -> pd.DataFrame:
    return valued(cells("dy", [[0, 100, 100], [1, 99, 100]]), [-100, 1, 2])


def coverage() -> None:
    """Ties between the arms, many levels and rare far levels are the hard cases."""
    instrument = valued(population(random_scm(INSTRUMENT, 1, {"y": 4})), UNEVEN)
    gaps = cells("dy", [[8, 4, 8, 1], [4, 12, 4, 1]]).replace({"y": {3: np.nan}})
    among = {"subgroup": {"d": 1, "y": 1}}
    cases = [
        ("Trial with 3 levels, n = 200", cells("dy", REFERENCE), TRIAL, 200, STUDIES, {}),
        ("Trial with 7 tied levels, n = 300", cells("dy", np.ones((2, 7))), TRIAL, 300, STUDIES, {}),
        ("Trial with 30 tied levels, n = 300", cells("dy", np.ones((2, 30))), TRIAL, 300, STUDIES // 4, {}),
        ("Trial with a rare, far level in one arm, n = 200", rare_disaster(), TRIAL, 200, STUDIES, {}),
        ("Trial with missing outcomes, n = 400", gaps, TRIAL, 400, STUDIES // 2, {}),
        ("Sampling weights, n = 400", cells("dy", REFERENCE), TRIAL, 400, STUDIES // 2, {"weights_are": "sampling"}),
        ("Among the treated at one level, n = 400", cells("dy", REFERENCE), TRIAL, 400, STUDIES // 2, among),
        (
            "Monotone trial at its limit, n = 400",
            cells("dy", [[2, 1, 2], [1, 2, 2]]),
            TRIAL,
            400,
            STUDIES // 2,
            {"monotone": TRIAL},
        ),
        (
            "20 strata of 4 levels, n = 600",
            cells("xdy", [[[4, 3, 2, 1], [2, 2, 3, 3]]] * 20),
            COVARIATE,
            600,
            STUDIES // 2,
            {},
        ),
        ("Instrument with uneven gaps, n = 500", instrument, INSTRUMENT, 500, STUDIES, {}),
        ("Front door, n = 500", population(random_scm(FRONT_DOOR, 1, {"y": 3})), FRONT_DOOR, 500, STUDIES, {}),
    ]
    for what, exact, graph, n, studies, options in cases:
        shares = held(exact, graph, n, studies, **options)
        each = ", ".join(f"{name} {share:.3f}" for name, share in shares.items())
        report(f"{what}: least coverage in {studies} studies ({each})", shares.min(), at_least=0.92)


def unlisted() -> None:
    """The intervals must fail if the sample misses a level, and nobody lists it."""
    shares = held(rare_disaster(), TRIAL, 200, STUDIES // 2, listed=False)
    report("The rare, far level is not listed: coverage of the mean loss", shares["expected_harm"], at_most=0.8)


if __name__ == "__main__":
    for part in (worlds, coverage, unlisted):
        if part.__name__ in sys.argv or len(sys.argv) == 1:
            part()
