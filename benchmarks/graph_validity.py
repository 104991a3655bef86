"""Bounds from a graph against the truth of random SCMs: validity, witnesses, coverage and false alarms.

Name one or more of `worlds`, `coverage` and `alarms` to run only those.
"""

import sys

import numpy as np
import pandas as pd
from measure import report

from audits.graph import GraphAudit, audit_graph
from scenarios.models.graph import WEIGHT, population, random_scm
from scm import SCM
from scm.bounds import as_graph

INSTRUMENT = "z -> d -> y; d <-> y"
COVARIATE = "x -> d -> y; x -> y"
FRONT_DOOR = "d -> m -> y; d <-> y"
GRAPHS = [
    ("d -> y", {}),
    ("d -> y; d <-> y", {"y": 3}),
    (INSTRUMENT, {}),
    (INSTRUMENT, {"z": 4, "d": 3}),
    (COVARIATE, {"x": 5}),
    (FRONT_DOOR, {}),
    ("x -> {d y}; z -> d -> y; d <-> y", {}),
    ("d -> m -> y; d -> y", {}),
    ("d -> m -> y; d -> y; m <-> y", {}),
    ("z -> d -> y; z <-> d; d <-> y", {}),
    ("d -> y; d <-> m; m <-> y", {}),
    ("x -> {d m y}; d -> m -> y; d <-> y", {}),
]
WORLDS = 90
STUDIES = 200


def audit(table: pd.DataFrame, graph: str, **options: object) -> GraphAudit:
    options = {"resamples": 0, "treated": 1, "control": 0, "weight": WEIGHT} | options
    return audit_graph(table, graph=graph, treatment="d", outcome="y", good_outcome=1, **options)


def true_harm(model: SCM) -> float:
    return model.harm("y", {"d": 1}, baseline={"d": 0}, good=1, method="exact").harmed.value


def worlds() -> None:
    outside = blunt = strays = 0
    table_error = harm_error = 0.0
    for graph, levels in GRAPHS:
        causal = as_graph(graph)
        for seed in range(WORLDS):
            model = random_scm(graph, seed, levels)
            exact = population(model)
            found = audit(exact, graph)
            outside += not found.harm.low - 1e-9 <= true_harm(model) <= found.harm.high + 1e-9
            blunt += not found.sharp
            for end, witness in zip(found.harm, found.witnesses.values(), strict=True):
                shares = [each.set_index(list(causal.nodes))[WEIGHT] for each in (exact, population(witness))]
                table_error = max(table_error, shares[0].sub(shares[1], fill_value=0).abs().max())
                harm_error = max(harm_error, abs(true_harm(witness) - end))
                own = as_graph(witness.graph()).measured()
                extra = set(map(frozenset, own.confounded)) - set(map(frozenset, causal.confounded))
                strays += bool(extra or set(own.edges) - set(causal.edges))
    count = len(GRAPHS) * WORLDS
    report(f"Of {count:,} random SCMs, true harm outside the bounds", outside, at_most=0)
    report("Not proven sharp", blunt)
    report("Witnesses with an edge that the graph lacks", strays, at_most=0)
    report("Largest error of a witness's table, by the engine", table_error, at_most=1e-6)
    report("Largest error of a witness's harm, by the engine", harm_error, at_most=1e-6)


def cells(names: str, shares: object) -> pd.DataFrame:
    table = np.array(shares, float)
    frame = pd.DataFrame(np.indices(table.shape).reshape(table.ndim, -1).T, columns=list(names))
    return frame.assign(**{WEIGHT: table.ravel() / table.sum()})


def sample(exact: pd.DataFrame, n: int, seed: int) -> pd.DataFrame:
    return exact.assign(**{WEIGHT: np.random.default_rng(seed).multinomial(n, exact[WEIGHT])})


def coverage() -> None:
    """How often the 95% interval holds the whole of the true bounds. Ties and rare outcomes are the hard cases."""
    cases = [
        ("Instrument, n = 300", INSTRUMENT, population(random_scm(INSTRUMENT, 1)), 300),
        ("Instrument with 8 equally weak levels, n = 800", INSTRUMENT, cells("zdy", np.ones((8, 2, 2))), 800),
        ("Instrument at its inequality, n = 500", INSTRUMENT, cells("zdy", [[[6, 1], [2, 1]], [[1, 4], [2, 3]]]), 500),
        ("Covariate, n = 1,000", COVARIATE, population(random_scm(COVARIATE, 1)), 1000),
        ("Covariate with 5 tied levels, n = 1,000", COVARIATE, cells("xdy", np.ones((5, 2, 2))), 1000),
        ("Covariate with 50 tied levels, n = 1,000", COVARIATE, cells("xdy", np.ones((50, 2, 2))), 1000),
        ("Covariate with 250 tied levels, n = 2,000", COVARIATE, cells("xdy", np.ones((250, 2, 2))), 2000),
        (
            "Covariate with 100 tied levels and a 2% risk, n = 4,000",
            COVARIATE,
            cells("xdy", [[[1, 49]] * 2] * 100),
            4000,
        ),
        ("Trial with a rare bad outcome, n = 60", "d -> y", cells("dy", [[1, 99], [5, 95]]), 60),
        ("Front door, n = 500", FRONT_DOOR, population(random_scm(FRONT_DOOR, 1)), 500),
    ]
    for what, graph, exact, n in cases:
        truth = audit(exact, graph).bounds
        held = dict.fromkeys(truth, 0)
        bare = extra = answered = 0
        for seed in range(STUDIES if len(exact) < 100 else STUDIES // 4):
            found = audit(sample(exact, n, seed), graph, resamples=30, seed=seed)
            if found.falsified:
                continue
            answered += 1
            for name, (low, high) in truth.items():
                held[name] += found.intervals[name].low <= low + 1e-9 and high - 1e-9 <= found.intervals[name].high
            bare += found.harm.low <= truth["harm"].low + 1e-9 and truth["harm"].high - 1e-9 <= found.harm.high
            extra += np.ptp(found.intervals["harm"]) - np.ptp(truth["harm"])
        others = f"benefit {held['benefit'] / answered:.3f}, effect {held['effect'] / answered:.3f}"
        about = f"{others}; without the interval {bare / answered:.2f}; wider by {extra / answered:.3f}"
        report(f"{what}: coverage of harm in {answered} studies ({about})", held["harm"] / answered, at_least=0.92)


def alarms() -> None:
    """How often the data are called falsified, at the test's level of 1%."""
    both = "x -> {d y}; z -> d -> y; d <-> y"
    edge = np.array([[[6, 1], [2, 1]], [[1, 4], [2, 3]]])
    true_graphs = [
        ("Instrument at its inequality, n = 500", INSTRUMENT, cells("zdy", edge), 500, ()),
        ("The same in 40 strata, n = 300", both, cells("xzdy", [edge] * 40), 300, ()),
        (
            "Monotone instrument that does nothing, n = 400",
            INSTRUMENT,
            cells("zdy", np.ones(8).reshape(2, 2, 2)),
            400,
            "z -> d",
        ),
        ("Chain with 12 levels, n = 60", "x -> d -> y", population(random_scm("x -> d -> y", 0, {"x": 12})), 60, ()),
    ]
    false_graphs = [
        (
            "Instrument 0.2 past its inequality, n = 500",
            INSTRUMENT,
            cells("zdy", [[[7, 1], [1, 1]], [[1, 5], [2, 2]]]),
            500,
            (),
        ),
        ("Arrow left out, n = 500", "x -> d -> y", cells("xdy", [[[6, 4], [5, 5]], [[4, 6], [3, 7]]]), 500, ()),
    ]
    for label, cases, target in (("False alarms", true_graphs, {"at_most": 0.025}), ("Power", false_graphs, {})):
        for what, graph, exact, n, monotone in cases:
            studies = (
                audit(sample(exact, n, seed), graph, monotone=monotone, seed=seed) for seed in range(2 * STUDIES)
            )
            report(f"{label}: {what}", np.mean([each.falsified for each in studies]), **target)


if __name__ == "__main__":
    for part in (worlds, coverage, alarms):
        if part.__name__ in sys.argv or len(sys.argv) == 1:
            part()
