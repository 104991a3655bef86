"""The test of a graph and the allowance for chance, against scipy and tables tilted by hand."""

import itertools
from unittest.mock import Mock

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import stats

from audits.graph import audit_graph
from audits.graph.changes import Changes
from audits.graph.estimator import Estimator
from scm import InputError
from scm.bounds.clock import OutOfTime
from scm.bounds.problem import Problem

BY_X = np.array([[[10, 50], [20, 20]], [[30, 60], [45, 15]]])
"""People by x, treatment and outcome."""
CONFOUNDED = "x -> t; x -> y; t -> y"


def table_of(counts, names):
    return pd.DataFrame(np.indices(counts.shape).reshape(counts.ndim, -1).T, columns=list(names)).assign(
        n=counts.ravel()
    )


@pytest.fixture
def audit(monkeypatch):
    """The audit of some counts, and the first estimator that it made."""
    made = []
    build = Estimator.__init__

    def noting(self, *arguments, **options):
        made.append(self)
        build(self, *arguments, **options)

    monkeypatch.setattr(Estimator, "__init__", noting)

    def run(counts, names, graph, **options):
        made.clear()
        table = table_of(counts, names) if isinstance(counts, np.ndarray) else counts
        usual = {"treatment": "t", "outcome": "y", "good_outcome": 1, "weight": "n", "resamples": 0}
        return audit_graph(table, graph=graph, **usual | options), made[0]

    return run


def tilted(estimator, names):
    """What one more person in each arm adds to the records."""
    changes = Changes(estimator.data, estimator.contrast, names)
    return np.array([tables[0] - estimator.data.samples[0].arranged(names) for tables in changes.tilted(2.0)]) / 2


@pytest.mark.parametrize(
    ("options", "weights"),
    [
        ({}, [0.4, 0.6]),
        ({"subgroup": {"x": 0}}, [1, 0]),
        ({"policy": lambda x: x}, [0, 1]),
        ({"baseline": "given"}, [0.4, 0.6]),
    ],
)
def test_extra_people_are_spread_as_those_who_change_and_favour_one_arm(audit, options, weights):
    better = np.multiply.outer(weights, np.eye(2))
    assert tilted(audit(BY_X, "xty", CONFOUNDED, **options)[1], "xty") == approx(np.array([better, better[..., ::-1]]))


@pytest.mark.parametrize("arm", [0, 1])
@pytest.mark.parametrize("rare", [4, 5])
def test_a_mediators_value_with_fewer_than_ten_people_in_an_arm_gets_extra_people_of_its_own(audit, arm, rare):
    counts = np.full((2, 2, 2), 20)
    counts[arm, 1] = [5, rare]
    found = tilted(audit(counts, "tmy", "t -> m; m -> y; t -> y")[1], "tmy")
    assert len(found) == (4 if rare == 4 else 2)
    if rare == 4:
        assert found[1, arm] == approx(np.outer([0, 1], np.eye(2)[arm]))
        assert found[3, arm] == approx(np.outer([0, 1], np.eye(2)[1 - arm]))
        assert found[1, 1 - arm] == approx(found[0, 1 - arm])


@pytest.mark.parametrize(
    ("options", "changed", "n"),
    [({"policy": lambda x: x}, 150, 250), ({"baseline": "given", "subgroup": {"x": 1}}, 90, 150)],
)
def test_the_share_who_change_has_the_exact_binomial_limit(audit, options, changed, n):
    _, estimator = audit(BY_X, "xty", CONFOUNDED, **options)
    assert estimator.changed == approx(changed / n)
    assert estimator.changes.upper_limit(changed / n, 0.9) == approx(
        stats.binomtest(changed, n).proportion_ci(0.9).high
    )
    assert estimator.changes.upper_limit(0, 0.9) == 0


def test_equal_sampling_weights_count_as_people_and_heavy_rows_as_fewer(audit):
    rows = table_of(BY_X, "xty")
    rows = rows.loc[rows.index.repeat(rows["n"])].reset_index(drop=True)
    options = {"policy": lambda x: x, "weights_are": "sampling"}
    _, counted = audit(BY_X, "xty", CONFOUNDED, policy=lambda x: x)
    _, equal = audit(rows.assign(n=2.5), "xty", CONFOUNDED, **options)
    assert equal.dispersion == approx(counted.dispersion)
    assert tilted(equal, "xty") == approx(tilted(counted, "xty"))
    _, heavy = audit(rows.assign(n=1 + 2 * rows["x"]), "xty", CONFOUNDED, **options)
    # The weights add up to 550, and rows that change weigh 3, which is 3 * 550 / 1450 on the scale of Kish's size.
    assert heavy.changes.upper_limit(450 / 550, 0.9) == approx(stats.beta.ppf(0.95, 150 + 1, 100 / 3), rel=1e-4)
    assert tilted(heavy, "xty")[0].sum() == approx(2 * 3 * 550 / 1450, rel=1e-3)
    assert (heavy.dispersion.min(), heavy.dispersion.max()) == approx((550 / 1450, 3 * 550 / 1450), rel=1e-3)


def test_each_independence_gets_pearsons_test_with_bonferronis_correction(audit):
    counts = np.array([[[[50, 40], [30, 45]], [[40, 45], [50, 40]]], [[[60, 30], [35, 50]], [[45, 50], [80, 50]]]])
    _, estimator = audit(counts, "abty", "a -> b; b -> t; t -> y")
    found = estimator.test(np.random.default_rng(0))
    of_t = sum(stats.chi2_contingency(counts[:, b].sum(axis=2), correction=False).statistic for b in (0, 1))
    of_y = sum(stats.chi2_contingency(counts[:, :, t].reshape(4, 2)).statistic for t in (0, 1))
    assert found.p_value == approx(2 * min(stats.chi2.sf(of_t, 2), stats.chi2.sf(of_y, 6)))
    assert found.claim == "the graph's claim that y is independent of a, b given t"
    assert found.falsified


def test_a_graph_that_implies_nothing_is_not_tested_and_one_that_fits_exactly_passes(audit):
    found = audit(BY_X, "xty", CONFOUNDED)[1].test(np.random.default_rng(0))
    assert (found.p_value, found.claim) == (1, None)
    assert audit(np.full((2, 2, 2, 2), 9), "abty", "a -> b; b -> t; t -> y")[0].p_value == 1


def test_a_monotone_assumption_gets_the_likelihood_ratio_test(audit):
    counts = np.array([[40, 60], [52, 48]])
    found, _ = audit(counts, "ty", "t -> y", monotone="t -> y")
    # The likelihood is maximised along its chords, which leaves the statistic a little too large.
    assert 0 <= stats.chi2.isf(found.p_value, 1) - stats.chi2_contingency(counts, False, "log-likelihood")[0] < 0.1


def test_the_interval_of_an_identified_effect_is_near_walds_and_within_the_share_who_change(audit):
    found, estimator = audit(np.array([[400, 600], [550, 450]]), "ty", "t -> y", resamples=100)
    margin = 1.96 * np.sqrt((0.24 + 0.2475) / 1000)
    assert tuple(found.intervals["effect"].to_dict().values()) == approx((-0.15 - margin, -0.15 + margin), abs=0.008)
    assert [estimator.draws(each) for each in (5, 10**9)] == [5, 200_000 // estimator.problem.tree.size]
    few, estimator = audit(
        np.array([BY_X[0] * 10, [[0, 3], [3, 0]]]), "xty", CONFOUNDED, policy=lambda x: x, resamples=20
    )
    most = stats.binomtest(6, 1006).proportion_ci().high
    assert (few.intervals["effect"].low, few.intervals["harm"].high) == approx((-most, most))


def with_missing(counts, missing):
    """The table of x, t and y, with so many more people of each x and t whose outcome is missing."""
    return pd.concat([table_of(counts, "xty"), table_of(np.array(missing), "xt")], ignore_index=True)


@pytest.mark.parametrize("subgroup", [{}, {"x": 1}, {"y": 1}])
@pytest.mark.parametrize("baseline", ["nobody", "given"])
@pytest.mark.parametrize("good", [0, 1])
def test_without_the_graph_a_person_may_have_any_outcome_that_was_not_seen(audit, subgroup, baseline, good):
    table = with_missing(BY_X, [[3, 5], [7, 11]])
    options = {"policy": lambda x: x, "baseline": baseline, "subgroup": subgroup, "good_outcome": good}
    _, estimator = audit(table, "xty", CONFOUNDED, **options)
    most = dict.fromkeys(["falls", "rises", "changed", "members"], 0)
    for x, t, y, n in table[list("xtyn")].to_numpy():
        before, after = int(t) * (baseline == "given"), int(x)
        if (
            subgroup.get("x", x) != x
            or subgroup.get("y") == 1 - y
            or ("y" in subgroup and np.isnan(y) and before == after)
        ):
            continue
        worlds = [each for each in itertools.product((0, 1), repeat=2) if each[int(t)] != 1 - y]
        most["falls"] += n * any(each[before] > each[after] for each in worlds)
        most["rises"] += n * any(each[before] < each[after] for each in worlds)
        most["changed"] += n * (before != after)
        most["members"] += n
    falls, rises, changed = (most[name] / most["members"] for name in ("falls", "rises", "changed"))
    known = [(0, falls if good else rises), (0, rises if good else falls), (-falls, rises), (0, changed)]
    found = [tuple(estimator.without_graph(name).outer) for name in ("harm", "benefit", "effect", "changed")]
    assert np.array(found) == approx(np.array(known))


def test_people_whom_the_table_lacks_may_be_anyone(audit):
    _, estimator = audit(BY_X, "xty", CONFOUNDED)
    changes = Changes(estimator.data, estimator.contrast, "xty")
    # The 110 untreated who fared well and the 65 treated who did not may be harmed.
    assert changes.limits(0.8 * BY_X / 250)["harm"].high == approx(0.8 * 175 / 250 + 0.2)


def test_rows_with_no_outcome_count_towards_the_share_who_change_unless_the_subgroup_names_it(audit):
    table = with_missing(BY_X, [[3, 5], [7, 11]])
    for subgroup, n in (({}, 276), ({"y": 1}, 145)):
        _, estimator = audit(table, "xty", CONFOUNDED, policy=lambda x: x, subgroup=subgroup)
        assert estimator.changes.upper_limit(20 / n, 0.9) == approx(stats.binomtest(20, n).proportion_ci(0.9).high)
    _, exact = audit(BY_X / 250, "xty", CONFOUNDED, policy=lambda x: x)
    assert exact.changes.upper_limit(0.6, 0.9) == 0.6


def test_each_end_of_each_interval_gets_its_own_margin(audit, monkeypatch):
    margins = np.array([[0.01, 0.02], [0.03, 0.04], [0.05, 0.06]])
    monkeypatch.setattr("audits.graph.estimator.bounds_margins", lambda *arguments: (margins, 20))
    found, _ = audit(BY_X, "xty", CONFOUNDED, policy=lambda x: x, baseline=lambda x: 1 - x, resamples=20)
    # Those with x = 0 go from 1/2 to 5/6 who fare well, and the others from 2/3 to 1/4.
    known = np.array([[0.6 * 5 / 12, 0.4 / 6 + 0.6 * 2 / 3], [0.4 / 3, 0.4 / 2 + 0.6 / 4], [0.4 / 3 - 0.25] * 2])
    intervals = np.array([tuple(found.intervals[name]) for name in ("harm", "benefit", "effect")])
    assert intervals == approx(known + margins * [-1, 1])


def test_a_question_about_nobody_or_with_gaps_is_refused(audit):
    counts = BY_X * [[[1], [0]], [[1], [1]]]
    with pytest.raises(InputError, match="Nobody in the data"):
        audit(counts, "xty", CONFOUNDED, subgroup={"x": 0, "t": 1})
    table = table_of(np.full((2, 2, 2, 2), 5), "abty").query("a + b < 2").eval("rule = (a + b) % 2")
    table["rule"] = 1 - table["rule"]
    with pytest.raises(InputError, match="gives no treatment"):
        audit(table.assign(n=1), "abty", "a -> t; b -> t; t -> y", policy="rule")


def test_a_sparse_table_is_falsified_only_by_its_exact_chance(audit):
    for others, falsified in ((20, False), (2000, True)):
        counts = np.zeros((2, 2, 2), int)
        counts[0, 0] = [others // 2] * 2
        counts[1, 1] = [1, 0]
        found, _ = audit(counts, "xty", "x; t -> y")
        assert found.falsified == falsified


def test_with_no_time_for_the_solver_the_independences_are_still_tested(audit, monkeypatch):
    """Hidden causes join y to t and b, so that only c is independent of anything. The constraints count as a test."""
    monkeypatch.setattr(Estimator, "set_up", Mock(side_effect=OutOfTime))
    counts = np.random.default_rng(0).integers(30, 60, (2,) * 5)
    _, estimator = audit(counts, "abcty", "a -> b; b -> c; c -> t; t -> y; b <-> t; t <-> y")
    found = estimator.test(np.random.default_rng(0))
    statistic = sum(stats.chi2_contingency(counts[:, b].sum(axis=(2, 3)), correction=False)[0] for b in (0, 1))
    assert (found.claim, found.is_complete) == ("the graph's claim that c is independent of a given b", False)
    assert found.p_value == approx(2 * stats.chi2.sf(statistic, 2))
    assert (estimator.changed, estimator.misfit) == (1, 0)
    harmed = (counts[..., 0, 1].sum() + counts[..., 1, 0].sum()) / counts.sum()
    assert tuple(estimator.ranges(1)["harm"].outer) == approx((0, harmed))


def test_a_trial_has_claims_of_its_own_and_a_missing_outcome_has_none(audit):
    trial = table_of(np.array([[[80, 80], [20, 20]], [[20, 20], [80, 80]]]), "xty")
    even = np.full((2, 2, 2), 30)
    graph = "x -> t; t -> y"
    # Its lottery may depend on x, but the outcome may not.
    assert audit(even, "xty", graph, trial=trial)[0].p_value == 1
    found, _ = audit(even, "xty", graph, trial=table_of(BY_X * 5, "xty"))
    assert found.contradicted == "the graph's claim that y is independent of x given t"
    _, estimator = audit(with_missing(BY_X, [[90, 90], [90, 90]]), "xty", graph)
    assert estimator.test(np.random.default_rng(0)).p_value == 1


def test_heavy_rows_that_do_not_change_also_make_the_share_less_sure(audit):
    rows = table_of(BY_X, "xty")
    rows = rows.loc[rows.index.repeat(rows["n"])].reset_index(drop=True).eval("n = 3 - 2 * x")
    _, estimator = audit(rows, "xty", CONFOUNDED, policy=lambda x: x, weights_are="sampling")
    assert estimator.changes.upper_limit(1 / 3, 0.9) == approx(stats.beta.ppf(0.95, 51, 100), rel=1e-4)


def test_an_independence_has_the_freedom_of_its_own_nodes_values(audit):
    counts = np.random.default_rng(0).integers(40, 90, (4, 2, 3))
    _, estimator = audit(counts, "aty", "a -> t; t -> y")
    statistic = sum(stats.chi2_contingency(counts[:, t]).statistic for t in (0, 1))
    assert estimator.test(np.random.default_rng(0)).p_value == approx(stats.chi2.sf(statistic, 2 * 3 * 2))


def test_each_search_gets_an_even_share_of_the_time_that_is_left(audit, monkeypatch):
    """Of 60 seconds, the question's own check may take half. It and each search then take 6."""
    _, estimator = audit(BY_X, "xty", CONFOUNDED)
    solve = estimator.problem.solve
    allowed = []

    def timed(fit, seconds, names):
        allowed.append(seconds)
        return solve(fit, seconds, names)

    monkeypatch.setattr(estimator.problem, "solve", timed)
    monkeypatch.setattr("audits.graph.estimator.time", Mock(monotonic=lambda: 100 + 6 * len(allowed)))
    estimator.ranges(60)
    assert allowed == approx([30, 54 / 3, 48 / 2, 42])


def test_an_end_counts_as_reached_only_if_a_world_reaches_it(audit, monkeypatch):
    """A closed form proves its ends without building a world."""
    found, _ = audit(BY_X, "xty", CONFOUNDED)
    assert found.sharp
    monkeypatch.setattr(Problem, "_reached", lambda *_: None)
    unreached, _ = audit(BY_X, "xty", CONFOUNDED)
    assert (unreached.sharp, unreached.inner["harm"], unreached.harm) == (False, None, found.harm)
