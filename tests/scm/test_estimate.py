import numpy as np
import pytest
from scipy import stats

from scm import Estimate
from scm.opm.exact import IndividualHarm
from scm.rollout import RolloutTruth


@pytest.mark.parametrize(("count", "n"), [(0, 10), (3, 10), (10, 10), (41, 5000)])
def test_a_share_has_scipys_wilson_interval(count, n):
    truth = stats.binomtest(count, n).proportion_ci(0.9, method="wilson")
    estimate = Estimate.of_share(count, n, 0.9)
    assert (estimate.low, estimate.high) == pytest.approx(tuple(truth))


def test_a_mean_has_scipys_standard_error():
    values = np.random.default_rng(0).normal(size=50)
    assert Estimate.of_mean(values).standard_error == pytest.approx(stats.sem(values))


def test_small_records_of_figures_have_a_dict_too():
    assert IndividualHarm(0, 0.25, 0.5).to_dict() == {"lower": 0, "independent": 0.25, "upper": 0.5}
    truth = RolloutTruth(*[Estimate.exact(0.5)] * 3, None).to_dict()
    assert (truth["outcome_change"]["estimate"], truth["auc_change"]) == (0.5, None)
