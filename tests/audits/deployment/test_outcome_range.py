"""The limits of a watched number, and the test that compares the two groups."""

import numpy as np
import pytest
from scipy import stats

from audits.deployment.hold_out.comparisons import Comparisons
from audits.deployment.hold_out.outcome_range import Limits
from audits.deployment.hold_out.rows import People


@pytest.mark.parametrize(("highest", "state"), [(19, "passed"), (21, "failed")])
def test_limits_that_widen_over_tenfold_fail_whatever_the_answer(highest, state):
    people = People(np.arange(40) % 2 == 0, np.append(np.ones(39), highest), np.ones(40, bool), np.arange(1, 41))
    assert Limits(people, (0.0, 2.0)).check(answer_changes=False).state == state


def test_pairs_that_all_differ_by_one_get_the_normal_sign_test():
    held_out = np.arange(20) % 2 == 0
    assert Comparisons.of(held_out).p_value(held_out * 1.0) == pytest.approx(2 * stats.norm.sf(np.sqrt(10)))
