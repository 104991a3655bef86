"""The test of the graph and the confidence interval, by seeded simulation."""

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import minimize

from audits.graph import audit_graph
from audits.graph.partial import bounds_margins, extra_people
from scm import Estimate

INSTRUMENT = "z -> d -> y; d <-> y"
AT_THE_INEQUALITY = np.array([[[6, 1], [2, 1]], [[1, 4], [2, 3]]])


def audit(names, counts, graph, **options):
    counts = np.array(counts)
    table = pd.DataFrame(np.indices(counts.shape).reshape(counts.ndim, -1).T, columns=list(names))
    options = {"good_outcome": 1, "weight": "n", "resamples": 0} | options
    return audit_graph(table.assign(n=counts.ravel()), graph=graph, treatment="d", outcome="y", **options)


def drawn(shares, n, seed):
    return np.random.default_rng(seed).multinomial(n, shares.ravel() / shares.sum()).reshape(shares.shape)


def test_a_table_that_breaks_the_graph_by_chance_is_not_falsified():
    found = [audit("zdy", drawn(AT_THE_INEQUALITY, 500, seed), INSTRUMENT) for seed in range(50)]
    assert sum(each.misfit > 0 for each in found) > 15
    assert sum(each.falsified for each in found) <= 1


def test_the_same_shares_are_falsified_once_the_sample_is_large():
    shares = np.array([[[13, 2], [3, 2]], [[2, 9], [4, 5]]])
    small = audit("zdy", shares, INSTRUMENT)
    assert not small.falsified and any("likeliest table" in each for each in small.warnings)
    large = audit("zdy", shares * 100, INSTRUMENT)
    assert large.falsified and not large.sharp and large.harm is None and not large.witnesses
    assert large.to_dict()["harm"] is None and large.summary().startswith("No answer")


def test_the_nearest_table_is_the_likeliest():
    counts = np.array([[[130, 20], [30, 20]], [[20, 90], [40, 50]]])
    rules = [{"type": "eq", "fun": lambda p: [p[:4].sum() - 1, p[4:].sum() - 1, p[0] + p[5] - 1]}]
    best = minimize(
        lambda p: -counts.ravel() @ np.log(p) / 400, np.full(8, 0.25), bounds=[(1e-6, 1)] * 8, constraints=rules
    )
    moved = (counts.ravel() / 400 - best.x / 2).clip(0).sum()
    assert audit("zdy", counts, INSTRUMENT).misfit == pytest.approx(moved, rel=0.2)


def test_the_failing_assumption_is_named():
    found = audit("dy", [[100, 400], [200, 300]], "d -> y", monotone="d -> y")
    assert found.falsified and found.steps[1].harm == pytest.approx((0.2, 0.4))
    assert "The first that fails is that 'd' moves 'y' only one way" in found.summary()
    missing_arrow = audit("xdy", np.array([[[6, 4], [5, 5]], [[3, 7], [2, 8]]]) * 40, "x -> d -> y")
    assert missing_arrow.contradicted == "the graph's claim that y is independent of x given d"


def test_sparse_tables_raise_no_false_alarms():
    shares = np.ones((12, 2, 2)) * np.geomspace(1, 30, 12)[:, None, None] * [0.05, 0.95]
    assert sum(audit("xdy", drawn(shares, 80, seed), "x -> d -> y").falsified for seed in range(50)) <= 2


def test_the_interval_covers_where_ties_make_the_bounds_too_narrow():
    found = [
        audit("xdy", drawn(np.ones((20, 2, 2)), 800, seed), "x -> {d y}; d -> y", resamples=30) for seed in range(40)
    ]
    assert sum(each.intervals["harm"].low == 0 and each.intervals["harm"].high >= 0.5 for each in found) >= 37
    assert not any(each.harm.low == 0 for each in found)
    assert np.mean([each.intervals["harm"].high for each in found]) < 0.65


@pytest.mark.parametrize("count", [0, 3, 40])
def test_for_one_share_the_interval_is_near_wilsons(count):
    table = np.array([count, 200.0 - count])

    def ends(tables):
        return np.full((1, 2), tables[0][0] / tables[0].sum())

    def across(choose, judge, spares):
        return np.array([ends(each) for each in (judge, [table], *spares)])

    tilted = [[table + extra_people(0.95) * each] for each in np.eye(2)]
    above = bounds_margins(ends, across, [table], tilted, 0.95, 500, np.random.default_rng(0))[0][0, 1]
    assert above == pytest.approx(Estimate.of_share(count, 200).high - count / 200, rel=0.1)
