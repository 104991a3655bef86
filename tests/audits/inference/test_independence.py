"""Tests on tables of counts, against scipy, statsmodels and exact sums."""

import numpy as np
import pytest
import statsmodels.api as sm
from pytest import approx
from scipy import stats

from audits.inference.independence import independence_p_value

FILLED = np.array([[[30, 12, 25], [14, 22, 31]], [[18, 40, 9], [26, 31, 20]]], float)


def p_value(strata, dispersion=None, smallest=0.001):
    return independence_p_value(np.array(strata, float), np.random.default_rng(0), smallest, dispersion)


def test_pearsons_statistics_add_up_over_strata():
    statistic = sum(stats.chi2_contingency(each).statistic for each in FILLED)
    assert p_value(FILLED) == approx(stats.chi2.sf(statistic, 4))
    assert p_value(FILLED + 0.2) == p_value(FILLED)
    padded = np.pad(FILLED, ((0, 2), (0, 1), (0, 1)))
    padded[2, 0] = 1
    assert p_value(padded) == approx(p_value(FILLED))
    assert p_value(padded[2:]) == 1
    assert p_value(3 * padded, np.full(padded.shape, 3.0)) == approx(p_value(FILLED))


def test_unequal_dispersions_give_poisson_regression_with_an_offset():
    dispersion = np.random.default_rng(0).uniform(1, 2, (1, 2, 3))
    margins = np.c_[np.repeat(np.eye(2), 3, axis=0), np.tile(np.eye(3), (2, 1))[:, 1:]]
    people = (FILLED[:1] / dispersion).ravel()
    fitted = sm.GLM(people, margins, sm.families.Poisson(), offset=-np.log(dispersion.ravel())).fit()
    assert p_value(FILLED[:1], dispersion) == approx(stats.chi2.sf(fitted.pearson_chi2, 2), rel=1e-5)


@pytest.mark.parametrize("table", [[[3, 0], [1, 4]], [[2, 1], [1, 26]], [[1, 0], [0, 9]], [[5, 1], [1, 5]]])
def test_a_surprise_in_a_sparse_table_gets_the_exact_chance(table):
    """The permutations stop at 20 hits, so their share is known to about a quarter."""
    first, column, n = sum(table[0]), table[0][0] + table[1][0], np.sum(table)
    corners = np.arange(first + 1)
    as_far = np.abs(corners - first * column / n) >= abs(table[0][0] - first * column / n) - 1e-9
    exact = stats.hypergeom.pmf(corners, n, column, first) @ as_far
    found = [
        independence_p_value(np.pad([table], 1).astype(float), np.random.default_rng(seed), 0.001) for seed in range(8)
    ]
    assert np.mean(found) == approx(exact, rel=0.2)


def test_permutations_add_up_over_strata_and_can_get_below_the_smallest_p_value_that_matters():
    assert p_value([[[1, 0], [0, 3]]] * 2) == approx(1 / 16, rel=0.4)
    assert p_value([[[1, 0], [0, 99]]] * 4, smallest=0.01) == approx(1 / 501)
    assert p_value([[[1, 0], [0, 99]]] * 4, smallest=0.004) == approx(1 / 1251)


@pytest.mark.parametrize("table", [[[9, 1], [1, 9]], [[3, 1], [1, 3]]])
def test_five_expected_in_each_cell_or_no_surprise_needs_no_permutations(table):
    assert p_value([table]) == approx(stats.chi2_contingency(table, correction=False).pvalue)
