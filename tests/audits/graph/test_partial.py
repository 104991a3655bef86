"""Margins of bounds, for quantities whose bias and spread are known."""

import itertools

import numpy as np
import pytest
from pytest import approx
from scipy import stats

from audits.graph.partial import bounds_margins, extra_people, halved
from scm.bounds.clock import OutOfTime


def share(tables):
    return np.full((1, 2), tables[0][0] / tables[0].sum())


def across(choose, judge, spares, table):
    return np.array([share(each) for each in (judge, [table], *spares)])


def margins(table, halves=400):
    table = np.array(table, float)
    tilted = [[table + extra_people(0.9) * side] for side in np.eye(2)]
    rng = np.random.default_rng(0)
    return bounds_margins(share, lambda *parts: across(*parts, table), [table], tilted, 0.9, halves, rng)[0][0]


@pytest.mark.parametrize("count", [0, 3, 100, 200])
def test_one_share_gets_wilsons_interval_or_at_most_one_and_a_half_people_more(count):
    low, high = stats.binomtest(count, 200).proportion_ci(0.9, "wilson")
    more = 200 * (margins([count, 200 - count]) - [count / 200 - low, high - count / 200])
    assert (more > -1e-9).all()
    assert (more < 1.5).all()


def test_bias_spread_and_unseen_people_combine_as_stated():
    """The two splits find bounds that are wider by 0.1 and by 0.3, and every spare lies 0.05 from the whole."""
    wider = iter([0.05, 0.15, 0.3, 0.3])
    whole = np.array([[0.4, 0.6], [0.4, 0.6]])
    outward = np.array([[-1, 1], [1, -1]])

    def judged(choose, judge, spares):
        return np.array([whole + next(wider) * outward, whole + 0.2, *[whole + 0.25] * len(spares)])

    def ends(tables):
        return whole + tables[0] * outward

    found, _ = bounds_margins(ends, judged, [0], [[0.02], [0.06]], 0.9, 4, None, lambda: [(0, 0)])
    spread = stats.t.isf(0.05, 4) * np.hypot(0.05, 0.1)
    assert found == approx(np.array([[0.2 + 0.03 + np.hypot(spread, 0.03)] * 2, [spread] * 2]))


def test_each_person_goes_to_either_half_by_a_fair_coin():
    first, second = halved(np.full(2000, 11.9999), np.random.default_rng(0))
    assert (first + second == 12).all()
    assert (first.mean(), first.var()) == approx((6, 3), rel=0.06)


@pytest.mark.parametrize(("splits", "halves"), [(9, None), (10, 20), (25, 50), (99, 60)])
def test_out_of_time_the_splits_so_far_count_if_they_make_twenty_halves(splits, halves):
    calls = itertools.count(1)

    def judged(choose, judge, spares):
        if next(calls) > 2 * splits:
            raise OutOfTime
        return np.array([[[0, 0]]] * 2 + [[[0.1, 0.1]]] * len(spares))

    def run():
        return bounds_margins(lambda tables: np.zeros((1, 2)), judged, [0], [[0]], 0.9, 60, None, lambda: [(0, 0)])

    if halves is None:
        with pytest.raises(OutOfTime):
            run()
    else:
        assert run() == (approx(np.full((1, 2), 0.1 * stats.t.isf(0.05, halves))), halves)
