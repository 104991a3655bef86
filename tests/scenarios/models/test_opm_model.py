"""The scenario model `opm`, with a user's own parts and with each kind of study."""

import pytest
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

from scenarios import Scenario, load_scenario, run_scenario, validate
from scenarios.models.opm import OutcomePrediction
from scm import InputError, Normal
from scm.opm import OPMModel, true_effects

MINE = {"p_x": [0.5, 0.5], "untreated": [0.9, 0.1], "treated": [0.9, 0.5], "historic": 1, "good_outcome": 1}
OWN_FILE = f"""
from scm.opm import OPMModel

def hospital():
    return OPMModel(**{MINE}, threshold=0.7)

def weaker(x):
    return 0.9 - 0.6 * x
"""
SCENARIO = """
format = 1
model = "opm"
replications = 2
audits = ["outcome-change"]
parameters = { treatment_model = "mine.py:hospital", n = 200 }
grid = { treated = [[0.9, 0.5], "mine.py:weaker"] }
"""


def truths(study):
    return study.to_frame().query("measure == 'truth'")["value"].tolist()


def test_a_users_model_meets_the_built_in_rivals_along_a_grid():
    seen = []

    def crude(table, threshold):
        seen.append(threshold)
        low = table[table["score"] <= threshold]
        return -low.groupby("treatment")["outcome"].mean().diff()[1] * len(low) / len(table)

    parameters = {"treatment_model": OPMModel(**MINE, share=0.5), "n": 400}
    study = validate(crude, "opm", parameters=parameters, grid={"threshold": [0.7, 0.95]}, replications=3)
    frame = study.to_frame()
    assert set(frame["audit"]) == {"crude", "outcome-change", "naive-outcome-change"}
    assert truths(study) == pytest.approx([-0.2] * 6)
    assert set(seen) == {0.7, 0.95}
    assert not frame.query("measure == 'failed'")["value"].any()


def test_a_file_names_a_whole_model_and_a_part_that_replaces_its_own(tmp_path):
    (tmp_path / "mine.py").write_text(OWN_FILE)
    (tmp_path / "mine.toml").write_text(SCENARIO)
    assert truths(run_scenario(load_scenario(tmp_path / "mine.toml"))) == pytest.approx([-0.2, -0.1])


def test_features_and_an_estimator_give_a_simulated_truth_with_its_error():
    world = {"features": Normal(), "untreated": lambda x: expit(x - 1), "treated": expit, "historic": 1.0}
    world |= {"score": LogisticRegression(), "share": 0.5}
    simulation = OutcomePrediction(**world).simulation(seed=3)
    model = OPMModel(**world, good_outcome=1)
    truth = simulation.truth["outcome_change"]
    assert truth.value == pytest.approx(true_effects(model).outcome_change, abs=6 * truth.standard_error)
    assert 0 < truth.standard_error < 0.001
    assert simulation.settings["threshold"] == model.cutoff


def test_chances_of_treatment_that_differ_by_group_reach_the_audit():
    parameters = {"propensity": [0.1, 0.8], "threshold": 0.9, "n": 3000}
    study = run_scenario(Scenario(model="opm", parameters=parameters, audits=["outcome-change"], replications=10))
    assert study.to_frame().query("measure == 'mean'")["value"].item() == pytest.approx(-0.15, abs=0.04)


def test_weights_further_outcomes_and_people_with_no_score_reach_the_audit():
    world = {"sampling": [0.3, 0.9], "unscored": [0.5, 0.2], "no_score": "untreated", "n": 20_000}
    world |= {"untreated": [0.6, 0.2], "also": {"pain": {"untreated": [3, 5], "treated": 3, "higher_is": "worse"}}}
    simulation = OutcomePrediction(**world).simulation(seed=0)
    table = simulation.observe(0)
    by_hand = {"against_lottery": 0.25 * 0.75 * (0.2 - 0.2 / 0.75), "other_change": 1, "unscored_change": -0.08 / 0.35}
    for target, truth in by_hand.items():
        method = OutcomePrediction.methods[target.replace("_", "-")]
        estimate = method.function(table, analysis=simulation.settings["analysis"], seed=0)
        assert simulation.truth[target] == pytest.approx(truth)
        assert estimate.value == pytest.approx(truth, abs=4 * estimate.standard_error)


def test_with_a_target_the_true_change_in_auc_is_within_the_shifted_population():
    carried = OutcomePrediction(shifted_p_x=[0.2, 0.8], n_target=100).simulation(seed=0)
    unshifted = OutcomePrediction(p_x=[0.2, 0.8]).simulation(seed=0)
    assert carried.truth == pytest.approx(unshifted.truth)


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"treatment_model": 3}, "must be an OPMModel"),
        ({"treatment_model": Normal()}, "OPMModel"),
        ({"treated": [0.5, 1.5]}, "probability"),
        ({"icc": 0.1}, "how many `clusters`"),
        ({"study": "logs", "randomise": "clusters"}, 'belongs to study = "trial"'),
        ({"study": "logs", "sampling": 0.5}, 'not to "logs"'),
        ({"study": "logs", "n_target": 100}, 'not to "logs"'),
        ({"adjust_for": ["age"]}, "no feature"),
        ({"propensity": 1.0}, "either arm"),
        ({"threshold": 0.5, "share": 0.5}, "exactly one"),
    ],
)
def test_a_world_that_cannot_be_is_refused_before_anything_runs(parameters, message):
    with pytest.raises(InputError, match=message):
        OutcomePrediction(**parameters)
