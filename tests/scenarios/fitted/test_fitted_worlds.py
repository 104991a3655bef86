import json

import numpy as np
import pandas as pd
import pytest

from audits import UnaidedData, join_tables, read_table
from scenarios import load_scenario, save_scenario, validate, world_like_study, world_like_trial
from scm import InputError, Normal
from scm.opm import OPMModel, simulate_trial, true_effects
from scm.prediction_sets import SimulatedTask, TopK, observe, prediction_set_model

TRIAL = {"treatment": "treatment", "outcome": "outcome", "good_outcome": 1, "score": "score", "treat": "above"}


def study(n, people):
    return UnaidedData(**observe(prediction_set_model(SimulatedTask(classes=4, overlap=0.8)), n, people=people))


def test_the_world_of_imagenet_has_its_harm_and_its_agreement(public_data):
    scores = read_table(public_data("imagenet16h/classifier_scores.csv.gz")).where("noise_level", 110)
    humans = read_table(public_data("imagenet16h/human_predictions.csv")).where("noise_level", 110)
    names = {"id": "image_name", "label": "category", "prediction": "participant_classification"}
    world = world_like_study(join_tables(scores.where("model_name", "vgg19"), humans, **names))
    assert world.in_data["identified harm at 0.9"].value == pytest.approx(0.03131, abs=1e-5)
    assert world.simulation().truth["harm"].value == pytest.approx(0.03131, abs=0.002)
    assert (world.to_frame()["world"] - world.to_frame()["data"]).abs().max() < 0.01


@pytest.mark.parametrize("people", [1, 3])
def test_a_fitted_study_keeps_which_cases_are_hard(people):
    data = study(4000, people)
    world = world_like_study(data, threshold=0.8)
    missed = (data.scores[np.arange(len(data)), data.labels] < 0.2) & ~data.classifier_right
    harm = world.simulation().truth["harm"].value
    assert harm == pytest.approx((data.success * missed).mean(), abs=0.002)
    assert harm < 0.7 * data.success.mean() * missed.mean()
    assert world.to_frame()["agrees"].all()
    assert ("two people are both right" in world.in_data) == (people > 1)
    assert bool(world.warnings) == (people == 1)
    json.dumps(world.to_dict(), allow_nan=False)


def test_a_method_is_validated_on_studies_of_the_same_size():
    world = world_like_study(study(300, 2), predictor=TopK(), threshold=2)
    found = validate(lambda data: len(data.answers), world, replications=30, parameters={"truth_units": 20_000})
    assert found.measure("<lambda>", "mean").value == 600
    bias = found.measure("identified", "bias")
    assert abs(bias.value) < 4 * bias.standard_error
    assert "identified harm at 2" in world.report().html()


def test_a_world_for_deferral_has_the_harm_of_the_data():
    data = study(2000, 2)
    wrongly_sure = (data.scores.max(axis=1) >= 0.6) & ~data.classifier_right
    world = world_like_study(data, threshold=0.6, model="deferral")
    assert world.simulation().truth["harm"].value == pytest.approx((data.success * wrongly_sure).mean(), abs=0.002)


def test_a_fitted_trial_has_the_effect_of_the_world_that_it_came_from(tmp_path):
    def untreated(x):
        return 1 / (1 + np.exp(-x))

    model = OPMModel(
        features=Normal(),
        untreated=untreated,
        treated=lambda x: 0.3 + 0.7 * untreated(x),
        historic=0.7,
        threshold=0.6,
        good_outcome=1,
    )
    world = world_like_trial(simulate_trial(model, 20_000, propensity=0.3), historic="usual", threshold=0.6, **TRIAL)
    assert world.to_frame()["agrees"].all()
    effect = world.simulation().truth["outcome_change"]
    assert float(effect) == pytest.approx(true_effects(model).outcome_change, abs=0.015)
    scenario = world.scenario(["outcome-change"])
    assert load_scenario(save_scenario(scenario, tmp_path / "like.toml")) == scenario


def test_a_world_that_is_unlike_the_data_says_so():
    """The score is the outcome itself, but one arm is so small that each side of the threshold is one band."""
    rng = np.random.default_rng(0)
    rows = pd.DataFrame({"score": rng.random(5000), "treatment": np.arange(5000) >= 20}).astype({"treatment": int})
    rows["outcome"] = (rows["score"] > 0.8).astype(int)
    world = world_like_trial(rows, historic="all", threshold=0.3, **TRIAL)
    assert "outside the data's 95% interval on: AUC before" in world.summary()
    assert world.report().tone == "caution"
    with pytest.raises(InputError, match="all in one arm"):
        world_like_trial(rows.assign(score=rows["treatment"] * rows["score"]), historic="all", threshold=0.3, **TRIAL)


def test_named_arms_and_scores_that_tie_with_the_threshold_in_single_precision():
    rng = np.random.default_rng(0)
    rows = pd.DataFrame({"score": rng.choice(np.float32([0.1, 0.2, 0.3]), 3000), "outcome": rng.integers(2, size=3000)})
    rows["treatment"] = rng.choice(["drug", "placebo", "other"], 3000)
    world = world_like_trial(rows, historic="all", threshold=0.2, treated="drug", control="placebo", **TRIAL)
    assert world.parameters["n"] == (rows["treatment"] != "other").sum()
    assert world.in_world["share that the policy would treat"].value == pytest.approx(1 / 3, abs=0.03)


@pytest.mark.parametrize(
    ("world", "reading"),
    [
        ({"higher_is": "better", "spread": [0.5, 2.0]}, {"higher_is": "better", "good_outcome": None}),
        ({"good_outcome": 0, "horizon": 5, "dropout": 0.4}, {"good_outcome": 0, "time": "time", "horizon": 5}),
    ],
)
def test_a_numeric_or_censored_trial_gives_back_the_world_that_it_came_from(world, reading):
    shared = {"p_x": [0.5, 0.5], "untreated": [0.2, 0.6], "treated": [0.1, 0.3], "score": [0, 1], "threshold": 0.5}
    trial = simulate_trial(OPMModel(**shared, **world, historic=0), 20_000)
    fitted = world_like_trial(trial, historic="none", threshold=0.5, **TRIAL | reading)
    for name in ("untreated", "treated", "spread", "dropout"):
        if name in shared | world:
            assert fitted.parameters[name] == pytest.approx((shared | world)[name], abs=0.07)
    assert fitted.to_frame()["agrees"].all()
