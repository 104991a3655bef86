"""The test of a graph's constraints, against scipy and hand calculations."""

import numpy as np
import pytest
from pytest import approx
from scipy import special, stats

from audits.graph.constraints import constraints_p_value


def alike(table, dispersion=None):
    """The model that all rows of the table share one distribution."""
    table = np.array(table, float)
    observed = table / table.sum(axis=1, keepdims=True)
    fitted = np.tile(table.sum(axis=0) / table.sum(), len(table))
    rows = np.repeat(np.arange(len(table)), table.shape[1])
    return constraints_p_value(observed.ravel(), fitted, table.ravel(), rows, dispersion)


@pytest.mark.parametrize(
    "table", [[[30, 12], [14, 22]], [[8, 0, 5], [1, 4, 9]], [[8, 3, 5, 1], [1, 4, 9, 1], [6, 6, 2, 3]]]
)
def test_equal_distributions_get_the_likelihood_ratio_test(table):
    known = stats.chi2_contingency(table, correction=False, lambda_="log-likelihood")
    assert alike(table) == approx(known.pvalue)
    assert alike(np.c_[table, np.zeros(len(table))]) == approx(known.pvalue)
    assert alike(2.5 * np.array(table), np.full(np.size(table), 2.5)) == approx(known.pvalue)


def test_distributions_that_the_fit_leaves_alone_add_no_freedom():
    counts = np.array([30.0, 10, 20, 20, 5, 6, 9, 7])
    observed = np.array([0.75, 0.25, 0.5, 0.5, 0.25, 0.3, 0.45, 1])
    fitted = np.r_[0.625, 0.375, 0.625, 0.375, observed[4:]]
    found = constraints_p_value(observed, fitted, counts, np.array([0, 0, 1, 1, 2, 2, 2, -1]))
    assert found == approx(alike([[30, 10], [20, 20]]))


def test_one_distribution_alone_has_one_degree_of_freedom():
    counts = np.array([7.0, 3, 10])
    found = constraints_p_value(counts / 20, np.array([0.25, 0.25, 0.5]), counts, np.zeros(3, int))
    assert found == approx(stats.chi2.sf(2 * (7 * np.log(1.4) + 3 * np.log(0.6)), 1))


def test_a_perfect_fit_passes_and_an_impossible_cell_fails():
    assert alike([[1, 3], [2, 6]]) == 1
    assert constraints_p_value(np.array([0.9, 0.1]), np.array([1.0, 0]), np.array([9.0, 1]), np.zeros(2, int)) == 0


def test_each_cells_dispersion_counts_by_its_part_in_the_misfit():
    table = np.array([[8, 0, 5], [1, 4, 9]])
    dispersion = np.array([1.0, 4, 2, 3, 1, 6])
    expected = stats.contingency.expected_freq(table)
    parts = (special.xlogy(table, table / expected) - table + expected).ravel()
    assert alike(table, dispersion) == approx(stats.chi2.sf(2 * parts.sum() ** 2 / (parts @ dispersion), 2))
