"""Means that compare two arms, against Student's and the exact binomial limits."""

import numpy as np
import pytest
from scipy import stats

from audits.advice.effects import Arms
from audits.inference.design import Design
from scm import Estimate

MEANS = np.array([0.3, 0.1, -0.2, 0.0, 0.4, -0.1, 0.2, 0.1])
PEOPLE = Design(800, (np.arange(800) // 100,))


def test_with_every_row_in_both_arms_it_is_students_interval():
    found = Arms(PEOPLE).mean(MEANS.repeat(100), 0.9)
    assert (found.low, found.high) == pytest.approx(stats.ttest_1samp(MEANS, 0).confidence_interval(0.9))


@pytest.mark.parametrize("first", [np.arange(800) < 300, np.arange(800) >= 300])
def test_the_thinner_arm_sets_the_correction_and_the_freedom(first):
    found = Arms(PEOPLE, first).mean(MEANS.repeat(100))
    error = MEANS.std() / np.sqrt(8) * np.sqrt(3 / 2)
    assert (found.value, found.standard_error, found.level) == pytest.approx((0.1, error, 0.95))
    assert (found.low, found.high) == pytest.approx(stats.t.interval(0.95, 2, 0.1, error))


@pytest.mark.parametrize(("spread", "size"), [(1e-4, 300), (0, 3)])
def test_events_too_rare_to_be_seen_in_the_smaller_arm_keep_the_interval_open(spread, size):
    found = Arms(PEOPLE, np.arange(800) < 300).mean(spread * MEANS.repeat(100), 0.9)
    unseen = stats.binomtest(0, size).proportion_ci(0.9).high
    assert (found.value - found.low, found.high - found.value) == pytest.approx((unseen, unseen))


def test_limits_stay_between_minus_1_and_1_and_an_arm_of_one_person_gives_no_others():
    two = Arms(PEOPLE, np.arange(800) < 200)
    found = two.mean(MEANS.repeat(100))
    assert not two.has_lone_cluster and (found.low, found.high) == (-1, 1) and found.standard_error < 1
    assert Arms(PEOPLE, np.arange(800) < 100).mean(np.zeros(800)) == Estimate(0, np.inf, -1, 1, 8)
