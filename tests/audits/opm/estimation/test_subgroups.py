import numpy as np
import pytest
from pytest import approx
from scipy import stats

from audits.opm.estimation.accuracy import Scores
from audits.opm.estimation.draw import Draw
from audits.opm.estimation.subgroups import heterogeneity_of, subgroup_table
from scm.policy import TreatmentPolicy

ROW = np.arange(1800)
ARM = ROW % 2 == 0
NOISE = np.random.default_rng(0).normal(size=1800)


@pytest.fixture
def draw(trial):
    def make(values, group, **options):
        subgroups = {str(each): group == each for each in np.unique(group)}
        estimator = trial(ARM, values, numeric=True, subgroups=subgroups, **options)
        return Draw(estimator, Scores(np.ones(1800)), TreatmentPolicy(0), 0.95)

    return make


@pytest.mark.parametrize("shift", [0.35, -0.35])
def test_one_of_three_groups_against_the_rest_has_bonferronis_p_value(draw, shift):
    group = ROW // 600
    luck = (np.bincount(2 * group + ARM, NOISE) / 300)[2 * group + ARM]
    values = NOISE - luck + shift * ARM * (group == 1)
    cells = [values[(arm == ARM) & ((group == 1) == own)] for own in (True, False) for arm in (True, False)]
    distance = np.dot([each.mean() for each in cells], [1, -1, -1, 1]) / np.linalg.norm(
        [stats.sem(each) for each in cells]
    )
    found = heterogeneity_of([draw(values, group)])
    assert (found.policy_differs_in, found.treatment_differs_in) == ("1", "1")
    assert found.policy_p_value == found.treatment_p_value == approx(6 * stats.norm.sf(abs(distance)), rel=0.1)


def test_groups_that_share_wards_are_compared_within_them(draw):
    ward = ROW // 60
    values = NOISE / 3 + ARM * (2 * NOISE[ward] + 0.2 * (ROW // 2 % 2))
    assert heterogeneity_of([draw(values, ROW // 2 % 2, clusters=ward)]).treatment_p_value < 0.001
    alike = heterogeneity_of([draw(values, ward % 2, clusters=ward)])
    assert (alike.treatment_p_value > 0.05, alike.treatment_differs_in) == (True, None)


@pytest.mark.parametrize(("size", "is_tiny"), [(19, True), (20, False)])
def test_a_group_is_tiny_below_ten_rows_in_an_arm(draw, size, is_tiny):
    found = draw(NOISE + 5 * ARM * np.where(size > ROW, -1, 1), size > ROW)
    table = subgroup_table([found])
    assert table["verdict"].tolist() == ["beneficial", "inconclusive" if is_tiny else "harmful"]
    assert table["tiny"].tolist() == table["may_be_harmed"].tolist() == [False, is_tiny]
    assert (heterogeneity_of([found]).policy_p_value is None) == is_tiny
