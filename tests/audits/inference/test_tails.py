"""Tails of hypergeometric counts and of other statistics, against scipy and plain sums."""

from functools import reduce

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from scipy import stats

from audits.inference import tails


@st.composite
def tables(draw):
    total = draw(st.integers(2, 40))
    return total, draw(st.integers(0, total)), draw(st.integers(0, total))


def chances_of_sum(each):
    return reduce(np.convolve, [stats.hypergeom.pmf(np.arange(table[2] + 1), *table) for table in each])


@given(st.lists(tables(), min_size=1, max_size=3), st.integers(1, 3))
def test_moments_and_tails_are_those_of_a_plain_convolution(each, copies):
    chances = chances_of_sum(each * copies)
    sums = np.arange(len(chances))
    columns = np.transpose(each * copies)
    mean, variance = (part.sum() for part in tails.moments(*columns))
    assert (mean, variance) == approx((chances @ sums, chances @ (sums - mean) ** 2), abs=1e-9)
    for observed in np.unique(np.linspace(0, len(sums), 7).astype(int)):
        assert tails.exact_tail(*columns, observed) == approx(chances[observed:].sum(), rel=1e-7, abs=3e-12)


@pytest.mark.parametrize("table", [(20_000, 9_000, 7_000), (900, 880, 850), (5_000, 30, 400)])
def test_large_tables_keep_both_tails_and_never_understate_them(table):
    law = stats.hypergeom(*table)
    for observed in (law.mean() + law.std() * np.array([-7, -2, 0, 3, 6, 9, 14])).astype(int):
        found = tails.exact_tail(*np.transpose([table]), observed)
        assert found == approx(law.sf(observed - 1), rel=1e-6, abs=3e-12)
        assert found >= law.sf(observed - 1) * (1 - 1e-9)


def test_tables_of_nobody_or_of_one_person_do_not_vary():
    mean, variance = tails.moments(np.array([0, 1]), np.array([0, 1]), np.array([0, 1]))
    assert (mean.tolist(), variance.tolist()) == ([0, 1], [0, 0])


def test_bernsteins_bound_by_hand():
    found = tails.tail_bound(np.array([-2, 0, 6, 0.3]), np.array([1, 0, 4, 0]))
    assert found == approx(np.exp([0, 0, -3, -0.45]))


@given(st.lists(st.tuples(st.sampled_from([0, 1, 2, 5]), st.sampled_from([0, 2, 3, 6])), min_size=1, max_size=40))
def test_pearsons_test_of_codes_is_scipys(pairs):
    rows, columns = np.transpose(pairs)
    known = stats.chi2_contingency(stats.contingency.crosstab(rows, columns).count, correction=False)
    assert tails.pearson_p_value(rows, columns) == approx(known.pvalue, abs=1e-6)
