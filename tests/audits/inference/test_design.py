"""Variances and degrees of freedom, against statsmodels, leaving out each cluster in turn, and sums by hand."""

import itertools

import numpy as np
import pytest
import statsmodels.api as sm
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from audits.inference.design import Design, enlargement, freedom_from, paired, student_quantile
from scm import InputError

WARDS = np.array([0, 1, 1, 2, 2, 2, 1, 3, 3, 2, 2, 2])
DAYS = np.array([0, 0, 1, 1, 2, 2, 0, 1, 2, 0, 0, 1])
WEIGHTS = np.array([3, 1, 2, 0.5, 1, 1, 4, 2, 1, 1, 0.5, 3])
VALUES = np.array([4.0, -2, -1, 3, 7, 6, -3, 0, 5, 1, 2, 3])


def variance(values, design):
    return design.variance(design.shares * (values - np.average(values, weights=design.weights)))


def left_out(values, codes, weights=None):
    """The sum of the squared moves of the mean when each cluster is left out, times the share of weight that stays."""
    weights = np.ones(len(values)) if weights is None else weights
    whole = np.average(values, weights=weights)
    kept = [codes != code for code in set(codes)]
    moves = np.array([np.average(values[rows], weights=weights[rows]) - whole for rows in kept])
    return moves**2 @ [weights[rows].sum() / weights.sum() for rows in kept]


@pytest.mark.parametrize("weights", [None, WEIGHTS])
def test_independent_rows_have_the_variance_hc2(weights):
    fit = sm.WLS(VALUES, np.ones(12), weights=1.0 if weights is None else weights).fit(cov_type="HC2")
    assert variance(VALUES, Design(12, weights=weights)) == pytest.approx(fit.bse[0] ** 2)


def test_equal_clusters_have_the_variance_of_statsmodels():
    codes = np.arange(12) % 4
    fit = sm.OLS(VALUES, np.ones(12)).fit(cov_type="cluster", cov_kwds={"groups": codes})
    assert variance(VALUES, Design(12, (codes,))) == pytest.approx(fit.bse[0] ** 2)


@pytest.mark.parametrize("weights", [None, WEIGHTS])
def test_unequal_clusters_have_the_variance_from_leaving_each_out(weights):
    assert variance(VALUES, Design.of(12, WARDS, weights=weights)) == pytest.approx(left_out(VALUES, WARDS, weights))


def test_the_variance_of_unequal_clusters_has_no_bias_for_independent_rows():
    """The expectation of a quadratic form in independent standard values is its trace."""
    assert sum(variance(row, Design(12, (WARDS,))) for row in np.eye(12)) == pytest.approx(1 / 12)


@pytest.mark.parametrize("weights", [None, WEIGHTS])
@pytest.mark.parametrize(("first", "second"), [(WARDS, DAYS), (np.arange(12) % 4, np.arange(12) // 4)])
def test_two_kinds_of_cluster_add_up_less_what_both_count(first, second, weights):
    values = 3.0 * first - 4 * second
    parts = [left_out(values, codes, weights) for codes in (first, second, 10 * first + second)]
    both = parts[0] + parts[1] - parts[2]
    assert variance(values, Design(12, (first, second), weights)) == pytest.approx(max(both, *parts[:2]))


def test_a_second_kind_of_cluster_can_widen_but_never_narrows():
    rows, columns = np.divmod(np.arange(16), 4)
    chequered = rows + 9.0 * ((rows + columns) % 2)
    for codes in ((rows, columns), (columns, rows)):
        assert variance(chequered, Design(16, codes)) == pytest.approx(stats.sem(range(4)) ** 2)
        # Each kind alone gives 5/12, and independent rows give 1/6.
        assert variance(1.0 * rows + columns, Design(16, codes)) == pytest.approx(5 / 12 + 5 / 12 - 1 / 6)


@pytest.mark.parametrize(
    ("design", "units", "worth"),
    [
        (Design(12), 12, 12),
        (Design(2), 2, 2),
        (Design(4, weights=np.array([1, 1, 4, 0])), 3, 2),
        (Design(12, (WARDS,)), 4, 144 / (1 + 9 + 36 + 4)),
        (Design(12, (WARDS,), WEIGHTS), 4, 400 / (9 + 49 + 49 + 9)),
        (Design(12, (WARDS,), 1.0 * (WARDS > 0)), 3, 121 / (9 + 36 + 4)),
        (Design(12, (WARDS, DAYS)), 3, 144 / 50),
        (Design(12, (np.arange(12) // 2, DAYS)), 3, 144 / (25 + 16 + 9)),
        (Design(12, (DAYS, np.arange(12) // 2)), 3, 144 / (25 + 16 + 9)),
        (Design(5, (np.array([0, 0, 0, 0, 1]),)), 2, 25 / 17),
    ],
)
def test_units_their_worth_and_the_quantile(design, units, worth):
    assert (design.units, design.worth) == (units, pytest.approx(worth, abs=1e-9))
    assert design.freedom == pytest.approx(max(worth - 1, 1))
    assert design.quantile(0.9) == pytest.approx(stats.t.ppf(0.95, max(worth - 1, 1)))


def test_equal_clusters_are_worth_exactly_their_number():
    for count, size in itertools.product((6, 10), range(1, 30)):
        assert Design(count * size, (np.arange(count).repeat(size),)).worth == count


@pytest.mark.parametrize(("design", "units"), [(Design(0), 0), (Design(1), 1), (Design.of(3, list("aaa")), 1)])
def test_fewer_than_two_units_give_no_quantile(design, units):
    assert (design.units, design.worth, design.quantile(0.95)) == (units, units, np.inf)


@pytest.mark.parametrize("level", [0, 1, 95])
def test_a_level_lies_between_0_and_1(level):
    with pytest.raises(InputError, match=r"^level"):
        Design(5).quantile(level)


def test_labels_of_any_kind_become_codes_and_none_is_left_out():
    design = Design.of(4, None, ["b", "a", "b", "c"], weights=np.array([1, 2, 3, 4]))
    assert [list(codes) for codes in design.clusters] == [[0, 1, 0, 2]]
    assert design.n == 4 and design.shares == pytest.approx([0.1, 0.2, 0.3, 0.4])
    assert list(design.weighed(np.array([1, 0, -1, 2]))) == [1, 0, -3, 8]
    assert list(Design(1).shares) == [1]


@pytest.mark.parametrize("keep", [np.isin(np.arange(12), [1, 7, 8]), np.array([1, 7, 8])])
def test_some_rows_keep_their_weights_and_clusters(keep):
    part = Design(12, (WARDS, DAYS), WEIGHTS).rows(keep)
    assert (part.n, list(part.weights)) == (3, [1, 2, 1])
    assert [list(codes) for codes in part.clusters] == [[0, 1, 1], [0, 1, 2]]


def test_sums_and_means_by_cluster():
    design = Design(12, (WARDS,))
    assert list(design.codes) == list(WARDS) and list(design.sizes) == [1, 3, 6, 2]
    assert list(design.sums(VALUES)) == [4, -6, 22, 5]
    assert design.means(VALUES) == pytest.approx([4, -2, 22 / 6, 2.5])
    assert design.squared_sums(VALUES) == 16 + 36 + 484 + 25
    assert list(design.by_row(np.array([5, 6, 7, 8]))) == list(WARDS + 5)
    assert list(Design(2, (np.array([0, 2]),)).means(np.array([3.0, 5]))) == [3, 0, 5]


def test_without_clusters_each_row_is_a_unit():
    design = Design(12)
    assert list(design.codes) == list(range(12)) and list(design.sizes) == [1] * 12
    assert list(design.sums(VALUES)) == list(design.means(VALUES)) == list(design.by_row(VALUES)) == list(VALUES)
    assert design.covariance_within(VALUES) == 0


def test_the_covariance_within_clusters_is_the_mean_over_pairs():
    pairs = [(i, j) for i, j in itertools.combinations(range(12), 2) if WARDS[i] == WARDS[j]]
    expected = np.mean([VALUES[i] * VALUES[j] for i, j in pairs])
    assert Design(12, (WARDS,)).covariance_within(VALUES) == pytest.approx(expected)


def test_sums_by_unit_refuse_two_kinds_of_cluster_rather_than_drop_one():
    with pytest.raises(ValueError, match="two kinds of cluster"):
        Design(12, (WARDS, DAYS)).sums(VALUES)


def test_the_corrections_by_hand():
    assert enlargement(np.array([0, 0.36, 0.75, 1])) == pytest.approx([1, 1.25, 2, 1e6])
    assert freedom_from(np.array([0.4, 0.2, 0.2, 0.2])) == pytest.approx(1 / 0.28 - 1)
    assert freedom_from(np.array([0.9, 0.1])) == 1
    assert student_quantile(10, 0.95) == pytest.approx(2.228139)


@given(st.lists(st.tuples(st.integers(0, 3), st.sampled_from([0, 1, 2, 70_000])), max_size=12))
def test_pairs_of_codes_are_told_apart(pairs):
    first, second = np.array(pairs, np.int32).reshape(-1, 2).T
    distinct = list(dict.fromkeys(pairs))
    assert list(paired(first, second)) == [distinct.index(pair) for pair in pairs]
    assert Design(len(pairs), (first, second)).repeated_pairs == len(pairs) - len(distinct)


def test_pairs_of_large_codes_do_not_wrap_round():
    assert list(paired(np.array([0, 2**16, 0], np.int32), np.array([0, 0, 2**16 - 1], np.int32))) == [0, 1, 2]


@given(st.permutations(range(12)), st.floats(0.01, 100), st.integers(2, 4))
def test_order_the_scale_of_weights_and_copies_within_a_cluster_change_nothing(order, scale, copies):
    rows = np.repeat(order, copies)
    other = Design.of(len(rows), WARDS[rows], weights=scale * WEIGHTS[rows])
    assert variance(VALUES[rows], other) == pytest.approx(left_out(VALUES, WARDS, WEIGHTS))
    assert other.worth == pytest.approx(400 / 116)
