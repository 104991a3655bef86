import numpy as np
import pytest

from scm.policy import DeferralPolicy, TreatmentPolicy


@pytest.mark.parametrize("precision", [np.float32, np.float64])
def test_a_score_on_the_threshold_is_on_one_side_in_any_precision(precision):
    scores = np.array([0.1, 0.7, 0.8], precision)
    assert TreatmentPolicy(0.1, "above").decide(scores).tolist() == [False, True, True]
    assert TreatmentPolicy(0.1, "below").decide(scores).tolist() == [True, False, False]
    assert DeferralPolicy(0.7).decide(scores).tolist() == [True, False, False]


def test_an_unknown_confidence_is_deferred_and_so_is_everything_at_infinity():
    assert DeferralPolicy(0.5).decide([np.nan, np.inf]).tolist() == [True, False]
    assert DeferralPolicy(np.inf).decide([np.inf]).all()
