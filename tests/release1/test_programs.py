"""Uses of release 1 that its signatures and JSON keys do not show."""

import dataclasses

import numpy as np
import pandas as pd
import pytest

from audits import UnaidedData
from audits.prediction_sets import audit_sets
from scm import Between, Uniform, Units
from scm.deferral import deferral_model
from scm.opm import OPMModel
from scm.prediction_sets import observe, prediction_set_model

RISKS = {"untreated": [0.8, 0.2], "treated": [0.6, 0.5]}
COUPLINGS = ["monotone", "independent", "opposed"]


def opm(coupling="monotone"):
    return OPMModel(p_x=[0.5, 0.5], **RISKS, historic=0.5, threshold=0.6, good_outcome=1, coupling=coupling)


@pytest.mark.parametrize("coupling", COUPLINGS)
def test_luck_is_a_uniform_number(coupling):
    model = opm(coupling).before
    world = model.run(model.draw(1000, seed=3))
    assert np.array_equal(world["luck"], Units(1000, 3).noise("luck", Uniform()))
    assert np.array_equal(world["outcome_untreated"], world["luck"] < np.take(RISKS["untreated"], world["x"]))


@pytest.mark.parametrize(("coupling", "treated"), [("monotone", [True, True]), ("opposed", [False, False])])
def test_the_potential_outcomes_follow_a_set_luck(coupling, treated):
    model = opm(coupling).before
    world = model.run(model.draw(100)).do(luck=0.3)
    assert np.array_equal(world["outcome_untreated"], world["x"] == 0)
    assert np.array_equal(world["outcome_treated"], np.take(treated, world["x"]))


@pytest.mark.parametrize(
    ("do", "given", "method", "expected"),
    [
        ({"luck": 0.3}, {"outcome": True, "treatment": False}, "exact", 0.8),
        ({"x": 1}, {"x": 0, "outcome_untreated": True}, "exact", 0.2 / 0.8),
        ({"x": 1}, {"x": 0, "outcome_untreated": True, "outcome_treated": True}, "exact", 0.2 / 0.6),
        ({}, {"luck": 0.3}, "exact", 0.5),
        ({}, {"luck": Between(0.1, 0.3)}, "sampling", 0.75),
        ({"luck": lambda luck: luck / 2}, {"x": 1}, "sampling", 0.4),
        ({"luck": Uniform(0, 0.5)}, {"x": 1}, "sampling", 0.4),
        ({"outcome_untreated": lambda luck: luck < 0.1}, {"x": 1}, "sampling", 0.1),
    ],
)
def test_questions_about_luck(do, given, method, expected):
    answer = opm().before.counterfactual("outcome_untreated", do, given)
    assert answer.method == method
    assert answer.probability(True) == pytest.approx(expected, abs=1e-12 if method == "exact" else 0.01)


@pytest.mark.parametrize("coupling", COUPLINGS)
def test_summing_luck_out_agrees_with_drawing_it(coupling):
    model = opm(coupling).before
    rows = pd.DataFrame({"x": [0, 0, 1, 1], "outcome": [True, False] * 2, "outcome_treated": [True, False] * 2})
    question = ("outcome", {"x": lambda x: 1 - x, "treatment": False}, rows)
    exact = model.counterfactual(*question, method="exact").probability(True)
    drawn = model.counterfactual(*question, method="sampling", n=50_000).probability(True)
    assert np.asarray(exact) == pytest.approx(np.asarray(drawn), abs=0.02)


def unaided():
    return UnaidedData(**observe(prediction_set_model(), 100, people=3))


def test_unaided_data_can_be_replaced():
    data = unaided()
    noted = dataclasses.replace(data, notes=["Simulated."])
    assert noted.notes == ("Simulated.",)
    assert np.array_equal(noted.success, data.success)


def test_new_columns_come_after_the_old_ones():
    frame = audit_sets(unaided(), alpha=0.1).to_frame()
    assert list(frame)[-4:] == ["certified", "tolerated_violation", "accuracy_low", "accuracy_high"]
    assert list(deferral_model().nodes)[-5:] == ["rethinks", "person_answer", "answer", "correct", "competence"]
