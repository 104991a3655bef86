import dataclasses

import numpy as np
import pytest
from scipy import integrate, stats
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

from scm import InputError, Normal
from scm.opm import OPMModel, analyse_case, simulate_logs, simulate_trial, true_effects

APPENDIX = {
    "p_x": [0.5, 0.5],
    "untreated": [0.8, 0.2],
    "treated": [0.8, 0.5],
    "historic": 1,
    "threshold": 0.6,
    "good_outcome": 1,
}
SMOOTH = {
    "features": Normal(),
    "untreated": lambda x: expit(x - 0.8),
    "treated": lambda x: expit(x),
    "historic": 1,
    "good_outcome": 1,
}


def random_case(seed):
    rng = np.random.default_rng(seed)
    groups = int(rng.integers(2, 5))
    return {
        "p_x": rng.multinomial(20, np.ones(groups) / groups) / 20,
        "untreated": rng.integers(1, 10, groups) / 10,
        "treated": rng.integers(1, 10, groups) / 10,
        "historic": rng.integers(0, 3, groups) / 2,
        "threshold": int(rng.integers(2, 9)) / 10,
        "good_outcome": int(rng.integers(2)),
        "treat": ["above", "below"][rng.integers(2)],
        "adherence": [1, 0.7][rng.integers(2)],
    }


def harm_under(case, coupling):
    harm = case.individual_harm
    return float({"monotone": harm.lower, "independent": harm.independent, "opposed": harm.upper}[coupling])


def test_true_effects_equal_the_exact_analysis_ties_included():
    for seed in range(300):
        inputs, coupling = random_case(seed), ["monotone", "independent", "opposed"][seed % 3]
        case, effects = analyse_case(**inputs), true_effects(OPMModel(**inputs, coupling=coupling))
        for name in ("auc", "outcome", "calibration_error"):
            for when in ("before", "after"):
                assert getattr(effects, f"{name}_{when}") == pytest.approx(float(getattr(case, f"{name}_{when}")))
        assert effects.individuals_harmed == pytest.approx(harm_under(case, coupling))
        assert effects.individuals_helped - effects.individuals_harmed == pytest.approx(float(case.benefit))
        assert effects.harmed_groups == case.harmed_groups
        assert (effects.self_fulfilling, effects.on_average) == (case.self_fulfilling, case.on_average)


@pytest.mark.parametrize("seed", range(12))
def test_simulation_agrees_with_the_exact_analysis(seed):
    inputs, coupling = random_case(seed), ["monotone", "independent", "opposed"][seed % 3]
    case, model = analyse_case(**inputs), OPMModel(**inputs, coupling=coupling)
    units = model.before.draw(100_000, seed)
    before, after = model.before.run(units), model.after.run(units)
    for world, outcome, auc in [
        (before, case.outcome_before, case.auc_before),
        (after, case.outcome_after, case.auc_after),
    ]:
        assert world["outcome"].mean() == pytest.approx(float(outcome), abs=0.006)
        assert roc_auc_score(world["outcome"], world["score"]) == pytest.approx(float(auc), abs=0.008)
    assert (before["good"] & ~after["good"]).mean() == pytest.approx(harm_under(case, coupling), abs=0.006)


def test_a_shift_in_features_is_not_counted_as_an_effect_of_the_policy():
    model = OPMModel(**APPENDIX, shifted_p_x=[0.9, 0.1])
    effects = true_effects(model)
    assert (effects.outcome_before, effects.outcome_without, effects.outcome_after) == pytest.approx((0.65, 0.77, 0.74))
    assert (effects.outcome_change, effects.individuals_harmed) == pytest.approx((-0.03, 0.03))
    logs = simulate_logs(model, 50_000)
    assert logs.groupby("period")["outcome"].mean().to_dict() == pytest.approx(
        {"before": 0.65, "after": 0.74}, abs=0.01
    )


def test_a_subgroup_that_the_model_does_not_see_is_harmed_while_its_group_gains():
    changes = {"untreated": [0.8, [0.6, 0.1]], "treated": [0.8, 0.4], "p_subgroup": [[0.5, 0.5], [0.8, 0.2]]}
    model = OPMModel(**APPENDIX | changes)
    effects = true_effects(model)
    assert (effects.harmed_groups, effects.harmed_subgroups, effects.on_average) == ((), (1,), "beneficial")
    assert effects.outcome_change == pytest.approx(0.5 * (0.8 * 0.2 - 0.2 * 0.3))
    world = model.after.run(model.after.draw(100_000, 0))
    assert set(world["score"]) == {0.8, 0.4}
    assert world["outcome"].mean() == pytest.approx(0.65, abs=0.006)
    assert "Subgroups harmed: 1" in effects.summary()
    assert len(effects.plot().patches) == len(effects.to_frame()) == 4


def test_continuous_features_agree_with_quadrature():
    model = OPMModel(**SMOOTH, share=0.75)
    cut = stats.norm.ppf(0.25)
    expected = integrate.quad(lambda x: (expit(x - 0.8) - expit(x)) * stats.norm.pdf(x), -10, cut)[0]
    effects = true_effects(model, by=lambda x: np.where(x < 0, "low", "high"))
    assert model.cutoff == pytest.approx(expit(cut), abs=0.003)
    assert effects.outcome_change == pytest.approx(expected, abs=0.0006)
    assert effects.harmed_groups == ("low",)
    assert effects.self_fulfilling
    assert effects.calibration_error_before == pytest.approx(0, abs=1e-12)


def test_an_estimator_learns_the_historic_risk_and_is_left_unfitted():
    estimator = LogisticRegression()
    features = {"features": Normal(shape=2), "untreated": 0.3, "treated": lambda x: expit(x[:, 0] - x[:, 1])}
    trial = simulate_trial(OPMModel(**SMOOTH | features, threshold=0.5, score=estimator), 1000)
    assert np.abs(trial["score"] - expit(trial["x[0]"] - trial["x[1]"])).max() < 0.04
    assert not hasattr(estimator, "coef_")
    grouped = simulate_trial(OPMModel(**APPENDIX, score=estimator), 100)
    assert grouped.groupby("x")["score"].first().tolist() == pytest.approx([0.8, 0.5], abs=0.03)


def test_a_trial_randomises_as_asked_and_shows_nothing_latent():
    trial = simulate_trial(OPMModel(**APPENDIX), 40_000, propensity=[0.2, 0.7], missing=0.1)
    assert list(trial) == ["x", "score", "usual", "treatment", "outcome", "propensity"]
    assert trial.groupby("x")["treatment"].mean().tolist() == pytest.approx([0.2, 0.7], abs=0.012)
    assert trial["outcome"].isna().mean() == pytest.approx(0.1, abs=0.006)
    assert trial.groupby(["x", "treatment"])["outcome"].mean().tolist() == pytest.approx(
        [0.8, 0.8, 0.2, 0.5], abs=0.025
    )


def test_a_model_is_frozen_and_keeps_its_own_lists():
    risks = [0.8, 0.2]
    model = OPMModel(**APPENDIX | {"untreated": risks})
    risks[1] = 0.5
    assert true_effects(dataclasses.replace(model, adherence=0.5)).outcome_change == pytest.approx(-0.075)
    with pytest.raises(dataclasses.FrozenInstanceError):
        model.threshold = 0.1


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"p_x": [0.5, 0.6]}, "must sum to 1"),
        ({"treated": [0.5, 1.2]}, r"`treated` must be a probability in \[0, 1\]"),
        ({"untreated": [0.1, 0.2, 0.3]}, "each of the 2 groups"),
        ({"historic": lambda x: x + 0.5}, "`historic` must be a probability"),
        ({"coupling": "monotonic"}, "Did you mean 'monotone'"),
        ({"share": 0.5}, "exactly one of `threshold`"),
        ({"features": Normal()}, "exactly one of `p_x`"),
        ({"shifted_p_x": [1]}, "`shifted_p_x` needs one share"),
        ({"score": lambda x, subgroup: x}, "does not see subgroups"),
        ({"good_outcome": 2}, "`good_outcome` must be"),
    ],
)
def test_bad_models_are_refused(changes, message):
    with pytest.raises(InputError, match=message):
        OPMModel(**APPENDIX | changes)
