import numpy as np
import pytest
from scipy import stats
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

from scm import InputError, Normal
from scm.opm import OPMModel, cluster_power, retrain
from scm.opm.planning.power import _rates, t_test

CASE = {
    "p_x": [0.5, 0.5],
    "untreated": [0.8, 0.2],
    "treated": [0.8, 0.5],
    "historic": 1,
    "threshold": 0.6,
    "good_outcome": 1,
}


@pytest.mark.parametrize("icc", [0, 0.02, 0.1])
def test_power_matches_the_noncentral_t_and_false_alarms_their_level(icc):
    for design in cluster_power(OPMModel(**CASE), clusters=[10, 30], sizes=[20, 60], icc=icc).designs:
        variance = (0.65 * 0.35 + 0.25) * (1 + (design.size - 1) * icc) / design.size / (design.clusters / 2)
        freedom = design.clusters - 2
        expected = stats.nct.sf(stats.t.ppf(0.975, freedom), freedom, 0.15 / np.sqrt(variance))
        assert design.power.value == pytest.approx(expected, abs=0.03)
        assert design.false_alarms.value == pytest.approx(0.05, abs=0.012)


def test_the_test_is_students_and_one_that_ignores_clusters_raises_false_alarms():
    first, second = (_rates(np.random.default_rng(seed), 0.5, (2000, 5), 100, 0.05, 0) for seed in (0, 1))
    assert np.array_equal(t_test(first, second, 0.95) != 0, stats.ttest_ind(first, second, axis=1).pvalue < 0.05)
    assert np.mean(np.abs(first.mean(axis=1) - second.mean(axis=1)) > 1.96 * np.sqrt(0.5 / 500)) > 0.3
    assert not t_test(np.zeros((1, 2)), np.ones((1, 2)), 0.95).any()


def test_unequal_clusters_cost_power_but_keep_the_level():
    even, uneven = (cluster_power(OPMModel(**CASE), clusters=[20], sizes=[20], size_variation=cv) for cv in (0, 0.8))
    assert uneven.designs[0].power.high < even.designs[0].power.low
    assert uneven.designs[0].false_alarms.value < 0.06


def test_harm_that_cancels_on_average_has_no_power_and_a_warning():
    model = OPMModel(**CASE | {"untreated": [0.1, 0.6], "treated": [0.3, 0.8], "historic": 0.5, "threshold": 0.5})
    power = cluster_power(model, trials=200)
    assert {design.power for design in power.designs} == {None}
    assert "the policy harms group 0" in power.summary()


def test_retraining_locks_harm_in_and_restores_calibration():
    result = retrain(OPMModel(**CASE), rounds=3)
    frame = result.to_frame()
    assert frame["outcome"].tolist() == pytest.approx([0.65, 0.5, 0.5, 0.5])
    assert frame["auc"].tolist() == pytest.approx([121 / 182, 0.8, 0.8, 0.8])
    assert frame["calibration_error"].tolist() == pytest.approx([0, 0.15, 0, 0])
    assert (result.repeats_from, result.period) == (1, 1)
    assert "AUC would have reassured" in result.summary()


@pytest.mark.parametrize("options", [{}, {"patients": 3000}])
def test_a_treatment_that_works_is_withdrawn_and_given_again(options):
    case = {"untreated": [0.1, 0.6], "treated": [0.1, 0.2], "historic": 0, "threshold": 0.4, "good_outcome": 0}
    result = retrain(OPMModel(p_x=[0.5, 0.5], **case), rounds=5, **options)
    assert result.to_frame()["outcome"].tolist() == pytest.approx([0.35, 0.15] * 3)
    assert (result.repeats_from, result.period) == (1, 2)
    assert "swings between 15% and 35%" in result.answer


def test_retraining_on_continuous_features():
    case = {
        "features": Normal(),
        "untreated": lambda x: expit(x - 1),
        "treated": expit,
        "historic": 1,
        "good_outcome": 1,
    }
    true = retrain(OPMModel(**case, threshold=0.4), rounds=3, n=5000).to_frame()
    assert true["treated"][1] == true["treated"][3] == pytest.approx(stats.norm.sf(np.log(0.4 / 0.6)), abs=0.02)
    fitted = retrain(OPMModel(**case, threshold=0.4, score=LogisticRegression()), rounds=3, n=5000).to_frame()
    assert fitted["treated"].is_monotonic_decreasing
    assert fitted["outcome"][3] < true["outcome"][3]


@pytest.mark.parametrize(
    ("options", "message"),
    [({"clusters": [2]}, "at least 4"), ({"icc": 1}, "icc must be in"), ({"trials": 10**9}, "beyond the limit")],
)
def test_bad_designs_are_refused(options, message):
    with pytest.raises(InputError, match=message):
        cluster_power(OPMModel(**CASE), **options)
