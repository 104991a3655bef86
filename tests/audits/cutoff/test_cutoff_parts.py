"""The parts of the cut-off's estimate, each against a regression of statsmodels or a calculation by hand."""

from dataclasses import replace

import numpy as np
import pytest
import statsmodels.formula.api as smf
from scipy import stats

from audits.cutoff.bandwidth import Window, choose_window
from audits.cutoff.estimator import Comparison
from audits.cutoff.jumps import Jumps
from audits.cutoff.sample import Sample
from audits.cutoff.scatter import Scatter
from audits.inference.design import Design

POINTS = np.arange(-5.5, 6).repeat(40)
NOISE = np.tile([-1.0, 1.0], len(POINTS) // 2)


def on_points(values, clusters=None):
    return Sample.of(POINTS, len(POINTS) // 2, values[:, None], Design.of(len(POINTS), clusters))


def gap_weights(bandwidth):
    """Each row's weight in the gap between two lines, by the normal equations."""
    side = 1.0 * (POINTS > 0)
    terms = np.column_stack([side, 1 + 0 * side, POINTS, POINTS * side])
    kernel = np.maximum(1 - np.abs(POINTS) / bandwidth, 0)
    return np.linalg.solve(terms.T * kernel @ terms, terms.T * kernel)[0]


@pytest.mark.parametrize("unit", [0.01, 30])
@pytest.mark.parametrize(("bend", "expected"), [(0, 6.5), (0.03, 4.5), (0.5, 2.5)])
def test_coarse_scores_get_the_bandwidth_with_the_least_worst_error(bend, expected, unit):
    def worst_error(bandwidth):
        weights = gap_weights(bandwidth)
        return (2 * bend * abs(weights @ (POINTS**2 * (POINTS > 0)))) ** 2 + 40 / 39 * weights @ weights

    window = choose_window(on_points(unit * (bend * POINTS**2 + NOISE)))
    assert window.coarse
    assert window.bandwidth == min([2.5, 3.5, 4.5, 5.5, 6.5], key=worst_error) == expected


def test_luck_that_a_cluster_shares_widens_the_bandwidth():
    values = 0.06 * POINTS**2 + NOISE
    shared = choose_window(on_points(values, clusters=POINTS + NOISE / 4))
    assert shared.bandwidth > choose_window(on_points(values)).bandwidth


def test_scatter_adds_its_variance_for_each_score_with_students_widening():
    window = Window(4.5, 6.5, coarse=True)
    plain, scattered = (Comparison(on_points(NOISE), window) for _ in range(2))
    vars(scattered)["scatter"] = Scatter(np.array([0.3]), np.array([4.0]), np.array([0.001]))
    of_scores = gap_weights(4.5).reshape(12, 40).sum(axis=1)
    widening = stats.t.ppf(0.975, 4) / stats.t.ppf(0.975, plain.jumps.freedom)
    added = scattered.jumps.error(0) ** 2 - plain.jumps.error(0) ** 2
    assert added == pytest.approx(0.3 * widening**2 * of_scores @ of_scores)


def test_covariates_give_the_jump_of_one_weighted_regression(records, audit):
    rows = records(600).assign(age=lambda rows: 60 + 15 * rows.age)
    near = rows[rows.x.abs() < 0.5].assign(side=lambda rows: 1 * (rows.x > 0))
    expected = smf.wls("y ~ side * x + age + C(ward)", near, weights=1 - near.x.abs() / 0.5).fit().params["side"]
    assert audit(rows, covariates=["age", "ward"], bandwidth=0.5).outcome_change.value == pytest.approx(expected)


def test_the_ratio_has_the_delta_methods_error_and_fiellers_ends():
    centre, covariance = np.array([0.3, 0.6]), np.array([[0.01, 0.002], [0.002, 0.0025]])
    jumps = Jumps(centre, centre, covariance, np.zeros(2), 1e12, 100)
    found = jumps.ratio(0.95)
    assert found.standard_error == pytest.approx(np.sqrt(0.01 - 0.002 + 0.25 * 0.0025) / 0.6)
    square = np.outer(centre, centre) - stats.norm.ppf(0.975) ** 2 * covariance
    assert [found.low, found.high] == pytest.approx(sorted(np.roots([square[1, 1], -2 * square[0, 1], square[0, 0]])))
    assert replace(jumps, bias=np.array([0.05, 0])).ratio(0.95).high > found.high
