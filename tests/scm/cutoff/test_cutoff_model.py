import numpy as np
import pytest
from scipy.integrate import quad
from scipy.special import expit

from scm import InputError
from scm.cutoff import cutoff_model, effects_at_threshold, simulate_records


def test_the_true_effects_are_those_of_an_integral_over_frailty():
    model = cutoff_model(effect=-1, effect_slope=2, always_treated=0.1, never_treated=0.3)
    jump = quad(lambda frailty: expit(4 * frailty - 3.7) - expit(4 * frailty - 2.7), 0.3, 0.9)[0]
    truth = effects_at_threshold(model, 60)
    assert truth["outcome_change"].value == pytest.approx(jump, abs=0.003)
    assert truth["among_compliers"].value == pytest.approx(jump / 0.6, abs=0.005)


def test_deployment_changes_only_those_above_the_threshold_and_only_for_the_better():
    model = cutoff_model(point=1)
    before = model.run(model.draw(5000, 0))
    after = before.do(deployed=True)
    changed = before["died"] != after["died"]
    assert not before["treated"].any()
    assert np.array_equal(after["treated"], before["score"] > 60)
    assert changed.any() and after["treated"][changed].all() and before["died"][changed].all()


@pytest.mark.parametrize("point", [0, 2])
def test_sorting_moves_fit_patients_just_across_the_threshold(point):
    honest, nudged = (simulate_records(cutoff_model(sorting=share, point=point), 5000) for share in (0, 1))
    moved = honest["score"] != nudged["score"]
    assert honest["score"][moved].between(55, 60).all() and (nudged["score"][moved] > 60).all()
    assert honest["age"][moved].mean() < honest["age"].mean() - 4


@pytest.mark.parametrize("wrong", [{"effect": np.inf}, {"point": -1}, {"sorting": 2}, {"never_treated": 1}])
def test_impossible_parameters_are_named(wrong):
    with pytest.raises(InputError, match=next(iter(wrong))):
        cutoff_model(**wrong)
