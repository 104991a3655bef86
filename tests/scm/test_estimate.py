import numpy as np
import pytest
from scipy import stats

from scm import Estimate


@pytest.mark.parametrize(("count", "n"), [(0, 10), (3, 10), (10, 10), (41, 5000)])
def test_a_share_has_scipys_wilson_interval(count, n):
    truth = stats.binomtest(count, n).proportion_ci(0.9, method="wilson")
    estimate = Estimate.of_share(count, n, 0.9)
    assert (estimate.low, estimate.high) == pytest.approx(tuple(truth))


def test_a_mean_has_scipys_standard_error():
    values = np.random.default_rng(0).normal(size=50)
    assert Estimate.of_mean(values).standard_error == pytest.approx(stats.sem(values))
