"""The OPM is an ordinary model of the engine: its queries, couplings and export all apply."""

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression

from scm import InputError, Integers, Normal, Uniform, Units
from scm.opm import OPMModel, analyse_case, simulate_trial, true_effects
from scm.policy import TreatmentPolicy

APPENDIX = {
    "p_x": [0.5, 0.5],
    "untreated": [0.8, 0.2],
    "treated": [0.8, 0.5],
    "historic": 1,
    "threshold": 0.6,
    "good_outcome": 1,
}
HARM = {"monotone": 0.15, "inverse_cdf": 0.15, "gumbel_max": 0.15, "independent": 0.2, "fresh": 0.2, "opposed": 0.25}


def deployment(model):
    return {"treatment": model.after.nodes["treatment"]}


@pytest.mark.parametrize("coupling", ["monotone", "independent", "opposed"])
def test_couplings_span_the_bounds_of_appendix_a_whichever_the_model_has(coupling):
    model = OPMModel(**APPENDIX, coupling=coupling)
    compared = model.before.compare_couplings("outcome", deployment(model), good=True)
    found = {name: each.harmed.value for name, each in compared.harms.items()}
    assert found == pytest.approx({"inverse_cdf": 0.15, "gumbel_max": 0.15, "fresh": 0.2, "opposed": 0.25})
    assert {each.method for each in compared.harms.values()} == {"exact"}
    assert [each.change.value for each in compared.harms.values()] == pytest.approx([-0.15] * 4)


@pytest.mark.parametrize("coupling", HARM)
def test_every_name_of_a_coupling_means_the_same_to_the_model_and_the_engine(coupling):
    model = OPMModel(**APPENDIX, coupling=coupling)
    harm = model.before.harm("outcome", deployment(model), good=True, method="exact")
    changed = OPMModel(**APPENDIX).before.with_coupling(coupling).harm("outcome", deployment(model), good=True)
    found = [harm.harmed.value, changed.harmed.value, true_effects(model).individuals_harmed]
    assert found == pytest.approx([HARM[coupling]] * 3)
    assert any(coupling in each for each in harm.assumptions)


@pytest.mark.parametrize("seed", range(12))
def test_exact_queries_equal_the_analysis_in_fractions(seed):
    rng = np.random.default_rng(seed)
    inputs = {name: rng.integers(0, 11, 3) / 10 for name in ("untreated", "treated", "historic")}
    inputs |= {"p_x": [0.2, 0.3, 0.5], "threshold": 0.5, "good_outcome": seed % 2, "adherence": 0.7}
    bounds = analyse_case(**inputs).individual_harm
    model = OPMModel(**inputs)
    compared = model.before.compare_couplings("good", deployment(model), good=True, method="exact")
    found = [compared[name].harmed.value for name in ("inverse_cdf", "fresh", "opposed")]
    assert found == pytest.approx([float(bounds.lower), float(bounds.independent), float(bounds.upper)])


def test_a_survivors_counterfactual_is_exact():
    before = OPMModel(**APPENDIX).before
    answer = before.counterfactual("outcome", {"treatment": False}, {"x": 1, "outcome": True}, method="exact")
    assert answer.probability(True) == pytest.approx(0.2 / 0.5)


@pytest.mark.filterwarnings("ignore:pgmpy's file formats have no place for latent")
@pytest.mark.parametrize("coupling", ["monotone", "independent", "opposed"])
def test_pgmpy_gives_the_same_outcomes(coupling):
    from pgmpy.inference import VariableElimination

    hidden = {"p_subgroup": [[0.5, 0.5], [0.8, 0.2]], "untreated": [0.8, [0.6, 0.1]], "historic": 0.7}
    model = OPMModel(**APPENDIX | hidden, coupling=coupling, adherence=0.9)
    effects = true_effects(model)
    for world, expected in [(model.before, effects.outcome_before), (model.after, effects.outcome_after)]:
        found = VariableElimination(world.to_pgmpy()).query(["outcome"], show_progress=False)
        assert found.get_value(outcome=True) == pytest.approx(expected)


@pytest.mark.parametrize("coupling", ["monotone", "independent", "opposed"])
def test_potential_outcomes_are_the_seeds_uniforms_against_the_risks(coupling):
    model = OPMModel(**APPENDIX | {"untreated": [0.9, 0.2], "treated": [0.6, 0.5]}, coupling=coupling)
    world = model.before.run(model.before.draw(20_000, seed=4))
    x, luck, other = (Units(20_000, 4).noise(name, Uniform()) for name in ("x", "luck", "outcome_treated"))
    treated = np.where(x < 0.5, 0.6, 0.5)
    expected = {"monotone": luck < treated, "independent": other < treated, "opposed": luck >= 1 - treated}
    assert np.array_equal(world["outcome_untreated"], luck < np.where(x < 0.5, 0.9, 0.2))
    assert np.array_equal(world["outcome_treated"], expected[coupling])


def test_the_policy_that_is_simulated_is_the_shared_one():
    model = OPMModel(**APPENDIX | {"threshold": None}, share=0.5, treat="below")
    world = model.after.run(model.after.draw(100))
    assert model.policy == TreatmentPolicy(0.5, "below")
    assert np.array_equal(world["treatment"], model.policy.decide(world["score"]))
    assert world.do(threshold=0.9)["treatment"].all()


@pytest.mark.parametrize("labels", [(0, 1), (1, 2), ("slow", "fast")])
def test_series_are_matched_by_their_labels(labels):
    def series(values):
        return pd.Series(values, index=labels)

    plain = APPENDIX | {"p_x": [0.7, 0.3]}
    named = plain | {"p_x": series([0.7, 0.3]), "untreated": series([0.8, 0.2])[::-1], "treated": series([0.8, 0.5])}
    assert analyse_case(**named).to_dict() == analyse_case(**plain).to_dict()
    assert true_effects(OPMModel(**named)).to_dict() == true_effects(OPMModel(**plain)).to_dict()
    trial = simulate_trial(OPMModel(**named), 50, propensity=series([0.2, 0.7])[::-1])
    assert trial.groupby("x")["propensity"].first().tolist() == [0.2, 0.7]


def test_a_frame_gives_groups_by_row_and_subgroups_by_column():
    untreated = pd.DataFrame([[0.1, 0.6], [0.7, 0.8]], index=[1, 0], columns=["frail", "fit"])
    model = OPMModel(**APPENDIX | {"untreated": untreated, "p_subgroup": pd.Series({"fit": 0.9, "frail": 0.1})})
    plain = OPMModel(**APPENDIX | {"untreated": [[0.8, 0.7], [0.6, 0.1]], "p_subgroup": [0.9, 0.1]})
    assert true_effects(model).outcome_change == pytest.approx(true_effects(plain).outcome_change)


@pytest.mark.parametrize("index", [["slow", "quick"], ["slow", "slow"], [0, 1]])
def test_labels_that_do_not_match_are_refused(index):
    named = {"p_x": pd.Series({"slow": 0.5, "fast": 0.5}), "treated": pd.Series([0.8, 0.5], index=index)}
    with pytest.raises(InputError, match="`treated`"):
        analyse_case(**APPENDIX | named)


def test_an_estimator_fitted_on_a_simulated_table_gets_its_columns_by_name():
    world = {"features": Normal(shape=2), "untreated": 0.3, "historic": 1, "good_outcome": 1, "threshold": 0.5}
    world["treated"] = lambda x: np.where(x[:, 0] > 0, 0.9, 0.1)
    trial = simulate_trial(OPMModel(**world), 500, propensity=1)
    backwards = trial[["x[1]", "x[0]"]]
    fitted = LogisticRegression().fit(backwards, trial["outcome"])
    scored = simulate_trial(OPMModel(**world, score=fitted), 500)
    assert scored["score"].to_numpy() == pytest.approx(fitted.predict_proba(backwards)[:, 1])
    with pytest.raises(InputError, match="coded 0 and 1"):
        simulate_trial(OPMModel(**world, score=LogisticRegression().fit(backwards, trial["outcome"] + 1)), 10)


def test_numbered_groups_ascend_even_beside_plain_lists():
    case = analyse_case(**APPENDIX | {"untreated": pd.Series([0.2, 0.8], index=[2, 1])})
    assert case.untreated == analyse_case(**APPENDIX).untreated


@pytest.mark.parametrize("people", [{"p_x": [0.5, 0.5]}, {"features": Integers(0, 2)}])
def test_a_float32_score_at_the_threshold_is_not_above_it(people):
    world = {"untreated": 0.2, "treated": 0.5, "historic": 1, "good_outcome": 1, "threshold": 0.1}
    model = OPMModel(**people, **world, score=lambda x: np.float32([0.1, 0.9])[x])
    after = model.after.run(model.after.draw(100))
    assert np.array_equal(after["treatment"], after["x"] == 1)
    assert true_effects(model, n=20_000).treated_after == pytest.approx(0.5, abs=0.02)
