"""Estimates and intervals, against rdrobust, brute force and closed forms."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.linalg import block_diag

from audits.cutoff.bandwidth import Window
from audits.cutoff.estimator import Comparison
from audits.cutoff.jumps import Jumps
from audits.cutoff.sample import Polynomial, Sample, neighbour_residuals
from audits.inference.design import Design


def figures(estimate):
    return [estimate.value, estimate.low, estimate.high]


def rival(**arguments):
    """rdrobust's conventional estimate and robust interval, and its two bandwidths."""
    found = pytest.importorskip("rdrobust").rdrobust(**arguments)
    return [found.coef.iloc[0, 0], *found.ci.iloc[2]], found.bws.iloc[:, 0].tolist()


def test_the_senate_races_give_the_published_figures(audit, public_data):
    found = audit(public_data("deployed/senate.csv"), score="margin", outcome="vote")
    assert figures(found.outcome_change) == pytest.approx([7.414, 4.094, 10.919], abs=1e-3)
    assert (found.bandwidth, found.pilot_bandwidth) == pytest.approx((17.754, 28.028), abs=1e-3)
    assert (found.n, found.n_missing, found.n_untreated, found.n_treated) == (1390, 93, 360, 323)
    assert (found.verdict, found.move_threshold, found.warnings) == ("beneficial", "down", [])


def test_the_transfers_give_the_published_figures(audit, public_data):
    file = public_data("deployed/transfers.csv")
    found = audit(file, score="score", outcome="support", treat="below", treatment="transfer")
    assert figures(found.outcome_change) == pytest.approx([-0.0247, -0.1885, 0.0976], abs=1e-4)
    assert figures(found.among_compliers) == pytest.approx(figures(found.outcome_change))
    assert (found.verdict, found.move_threshold) == ("inconclusive", None)


@pytest.mark.parametrize("points", [None, 60])
def test_a_sharp_design_agrees_with_rdrobust(audit, records, points):
    table = records()
    threshold = 0.5 if points else 0
    if points:
        table["x"] = np.ceil(points * table["x"])
    found = audit(table, threshold=threshold)
    expected, bandwidths = rival(y=table["y"], x=table["x"], c=threshold)
    assert figures(found.outcome_change) == pytest.approx(expected, abs=1e-4)
    assert [found.bandwidth, found.pilot_bandwidth] == pytest.approx(bandwidths, rel=1e-4)


def test_a_given_bandwidth_and_level_agree_with_rdrobust(audit, records):
    table = records()
    found = audit(table, bandwidth=0.5, level=0.8)
    expected, _ = rival(y=table["y"], x=table["x"], h=0.5, level=80)
    assert figures(found.outcome_change) == pytest.approx(expected, abs=1e-4)


def test_a_fuzzy_design_agrees_with_rdrobust(audit, records):
    table = records(8000)
    found = audit(table, outcome="fuzzy", treatment="took")
    arguments = {"y": table["fuzzy"], "x": table["x"], "fuzzy": table["took"]}
    expected, _ = rival(**arguments, sharpbw=True)
    assert found.among_compliers.value == pytest.approx(expected[0], abs=1e-4)
    assert figures(found.among_compliers) == pytest.approx(expected, abs=0.02)
    assert figures(found.among_compliers) == pytest.approx(rival(**arguments)[0], abs=0.06)
    assert found.among_compliers.value == pytest.approx(found.outcome_change.value / found.treatment_change.value)


def test_covariates_agree_with_rdrobust_and_narrow_the_interval(audit, records):
    table = records()
    found = audit(table, covariates=["age", "ward"])
    covariates = pd.get_dummies(table[["age", "ward"]], drop_first=True).astype(float)
    expected, bandwidths = rival(y=table["y"], x=table["x"], covs=covariates)
    assert figures(found.outcome_change) == pytest.approx(expected, abs=0.01)
    assert found.bandwidth == pytest.approx(bandwidths[0], rel=0.03)
    assert found.outcome_change.standard_error < 0.85 * audit(table).outcome_change.standard_error


def test_clusters_agree_with_rdrobust_and_widen_the_interval(audit, records):
    table = records()
    table["site"] += 150 * (table["x"] > 0)
    table["y"] += np.random.default_rng(1).normal(size=300)[table["site"]]
    found = audit(table, cluster="site")
    expected, bandwidths = rival(y=table["y"], x=table["x"], cluster=table["site"])
    assert figures(found.outcome_change) == pytest.approx(expected, abs=0.03)
    assert found.bandwidth == pytest.approx(bandwidths[0], rel=0.06)
    assert found.outcome_change.standard_error > audit(table).outcome_change.standard_error


def test_the_other_side_and_the_other_direction_turn_the_answer(audit, records):
    table = records()
    above, below = audit(table), audit(table, treat="below")
    value, low, high = figures(above.outcome_change)
    assert figures(below.outcome_change) == pytest.approx([-value, -high, -low])
    others = [audit(table, higher_is="worse"), audit(table, treat="below", higher_is="worse")]
    assert [(each.verdict, each.move_threshold) for each in (above, below, *others)] == [
        ("beneficial", "down"),
        ("harmful", "down"),
        ("harmful", "up"),
        ("beneficial", "up"),
    ]


def test_neighbours_are_those_of_a_plain_search():
    rng = np.random.default_rng(0)
    position = np.sort(rng.integers(60, size=70)) * 1.0
    values = rng.normal(size=(70, 2))
    expected = []
    for row, place in enumerate(position):
        distances = np.abs(np.delete(position, row) - place)
        others = np.delete(values, row, axis=0)[distances <= np.sort(distances)[2]]
        expected.append(np.sqrt(len(others) / (len(others) + 1)) * (values[row] - others.mean(axis=0)))
    assert neighbour_residuals(position / 10, values) == pytest.approx(np.array(expected))


@pytest.mark.parametrize("place", [np.linspace(0, 0.9, 30), np.linspace(0.8, 0.9, 30)])
def test_a_polynomial_is_recovered_even_far_from_the_threshold(place):
    curve = [1, -2, 3, 0.5, 4]
    assert Polynomial(place, 4).weights.T @ np.polyval(curve[::-1], place) == pytest.approx(curve, abs=1e-5)


def test_few_clusters_get_the_variance_and_freedom_of_full_matrices():
    rng = np.random.default_rng(0)
    position, values = np.sort(rng.uniform(-1, 1, 120)), rng.normal(size=(120, 1))
    codes = rng.choice(6, 120, p=[0.4, 0.2, 0.1, 0.1, 0.1, 0.1])
    split = int((position < 0).sum())
    comparison = Comparison(Sample.of(position, split, values, Design(120, (codes,))), Window(0.7, 1.0, coarse=False))
    basis = block_diag(np.vander(position[:split], 3), np.vander(position[split:], 3))
    weighted = basis.T * (1 - np.abs(position))
    residual_maker = np.eye(120) - basis @ np.linalg.solve(weighted @ basis, weighted)
    weights = comparison.robust * (codes == np.arange(6)[:, None])
    parts = weights @ residual_maker
    parts *= (np.linalg.norm(weights, axis=1) / np.linalg.norm(parts, axis=1))[:, None]
    sizes = np.linalg.eigvalsh(parts @ parts.T)
    assert comparison.jumps.covariance[0, 0] == pytest.approx(np.sum((parts @ values) ** 2))
    assert comparison.jumps.freedom == pytest.approx(sizes.sum() ** 2 / (sizes @ sizes))


def test_the_interval_of_a_ratio_is_fiellers():
    centre, covariance = np.array([0.3, 0.4]), np.array([[0.02, 0.005], [0.005, 0.01]])
    found = Jumps(centre, centre, covariance, np.zeros(2), 9, 10).ratio(0.95)
    form = np.outer(centre, centre) - stats.t.ppf(0.975, 9) ** 2 * covariance
    assert figures(found) == pytest.approx([0.75, *sorted(np.roots([form[1, 1], -2 * form[0, 1], form[0, 0]]))])


def test_a_bounded_bias_gives_the_quantile_of_a_folded_normal():
    centre = np.array([1.0, 0.5])
    jumps = Jumps(centre, centre, np.diag([0.04, 1e-4]), np.array([0.3, 0.05]), 1e12, 1000)
    margin = 0.2 * stats.foldnorm.ppf(0.9, 1.5)
    assert figures(jumps.estimate(0, 0.9)) == pytest.approx([1, 1 - margin, 1 + margin])
    end = jumps.ratio(0.9).high
    error = np.hypot(0.2, 0.01 * end)
    assert 0.5 * end - 1 == pytest.approx(error * stats.foldnorm.ppf(0.9, (0.3 + 0.05 * end) / error))


def test_with_whole_points_the_bias_that_is_allowed_for_is_that_of_the_worst_curve(audit):
    x = np.repeat(np.arange(-4.5, 5), 500)
    y = 0.1 * x * np.abs(x) + np.tile([-0.1, 0.1], 2500)
    found = audit({"x": x, "y": y})
    assert (found.method, found.verdict) == ("bias-aware", "inconclusive")
    # A line through the parabola at 0.5 and 1.5 misses 0 by 0.1 * 0.75, on each side.
    assert (found.outcome_change.value, found.greatest_bias) == pytest.approx((-0.15, 0.15))
    assert found.outcome_change.standard_error < 0.02 and found.outcome_change.high > 0


def test_a_side_without_events_keeps_its_uncertainty(audit):
    x = np.linspace(-1, 1, 2000)
    found = audit({"x": x, "y": 1 * (x > 0.95)}, bandwidth=0.5, higher_is=None, good_outcome=0)
    assert found.outcome_change.value == 0
    assert 0.02 < found.outcome_change.high == -found.outcome_change.low < 0.1
