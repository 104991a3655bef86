import numpy as np
import pytest
from scipy import stats

from audits.inference.certificates import Certificate
from scenarios import Audit, Scenario, Simulation, find_worst_case, run_scenario, validate
from scenarios.models.classification import Deferral, PredictionSets
from scm import SCM, InputError, Node, Uniform
from scm.deferral import deferral_model
from scm.prediction_sets import prediction_set_model, true_harm


def normal(mean=1.0, n=25):
    return Simulation(
        observe=lambda seed: np.random.default_rng(seed).normal(mean, 1, n),
        truth={"harm": mean},
        worst_harm={"harm": lambda low, high: stats.norm.sf(low - mean)},
        settings={"alpha": 0.1},
    )


def near(estimate, truth):
    return abs(estimate.value - truth) < 4 * estimate.standard_error


def test_measures_and_their_errors_match_theory():
    def shifted(sample):
        return sample.mean() + 0.1, sample.mean() - 0.1, sample.mean() + 0.3

    study = validate(shifted, normal, replications=2000)
    assert near(study.measure("shifted", "bias"), 0.1)
    assert study.measure("shifted", "bias").standard_error == pytest.approx(0.2 / 2000**0.5, rel=0.06)
    assert near(study.measure("shifted", "rmse"), np.hypot(0.1, 0.2))
    assert near(study.measure("shifted", "coverage"), stats.norm.cdf(0.5) - stats.norm.cdf(-1.5))
    assert study.measure("shifted", "width").value == pytest.approx(0.4)
    assert (study.results()["estimate"] - 1).mean() == pytest.approx(study.measure("shifted", "bias").value)


def test_a_bound_and_a_threshold_rule_match_order_statistics():
    bound = validate(lambda sample: (sample[:3].min(), sample[:3].max()), normal, kind="bound", replications=1000)
    assert near(bound.measure("<lambda>", "validity"), 0.75)
    rule = validate(lambda sample, alpha: sample.max(), normal, kind="threshold", replications=1000)
    assert near(rule.measure("<lambda>", "mean_harm"), 1 / 26)
    assert near(rule.measure("<lambda>", "exceeds_alpha"), 0.9**25)


def test_a_method_that_fails_is_recorded_and_spoils_nothing():
    def flaky(sample):
        positive = sample[0] > 1
        sample[:] = 0
        return 1 / int(positive)

    methods = [
        flaky,
        Audit(method=lambda sample: np.nan, name="nan"),
        Audit(method=lambda sample: sample.mean(), name="mean"),
    ]
    study = run_scenario(Scenario(model=normal, audits=methods, replications=400))
    assert near(study.measure("flaky", "failed"), 0.5)
    assert study.measure("nan", "failed").value == 1
    assert near(study.measure("mean", "bias"), 0)
    assert "ZeroDivisionError" in study.summary()
    assert "returned nan" in study.report().html()


def test_a_home_made_estimator_stands_beside_the_built_in_one():
    def miscoverage(data, threshold):
        return (~data.classifier_right & (1 - data.scores[np.arange(len(data)), data.labels] > threshold)).mean()

    study = validate(miscoverage, replications=60)
    assert study.measure("miscoverage", "bias").low > 0.01
    assert near(study.measure("identified", "bias"), 0)


def test_any_scm_can_be_the_model():
    def triage(seed):
        model = SCM(treated=True, alive=Node(lambda treated, u: u < 0.5 + 0.2 * treated, Uniform()))
        return Simulation.of_scm(model, do={"treated": False}, outcome="alive", seed=seed)

    assert near(validate(lambda rows: rows["alive"].mean(), triage, replications=50).measure("<lambda>", "bias"), 0.5)
    with pytest.raises(InputError, match="Did you mean 'benefit'"):
        validate(len, triage, target="benfit")


@pytest.mark.parametrize(
    ("parameters", "model"),
    [
        (PredictionSets(expert="fresh"), prediction_set_model(expert="fresh")),
        (Deferral(rethink=1), deferral_model(rethink=1)),
    ],
)
def test_the_harm_curve_is_the_harm_of_running_each_threshold(parameters, model):
    curve, thresholds = parameters.simulation(3).worst_harm["harm"], [0, 0.6, 0.95, 0.999, 1]
    direct = [each.value for each in true_harm(model, thresholds, seed=3).harm]
    assert [curve(each, each).value for each in thresholds] == pytest.approx(direct)
    assert curve(0.6, 1).value >= max(direct[1:])


def test_the_search_finds_a_planted_weakness_and_confirms_it_on_other_data():
    def shrunk(sample):
        return 0.5 * sample.mean()

    worst = find_worst_case(
        Scenario(model=normal, audits=[shrunk], replications=50), {"mean": (-1.0, 4.0), "n": [25, 50]}
    )
    assert worst.parameters["mean"] > 3.5
    assert near(worst.confirmed, -0.5 * worst.parameters["mean"])
    assert worst.confirmed.value != worst.searched.value
    assert len(worst.plot().containers[0].lines[0].get_xdata()) == 20


def test_every_range_of_a_certificate_is_judged():
    def rule(sample):
        return Certificate(3.0, 4.0, 0.1, None, 25, others=((1.0, 1.5),))

    assert validate(rule, normal, kind="threshold", replications=2).measure("rule", "mean_harm").value == 0.5


@pytest.mark.parametrize("model", ["prediction-sets", "deferral"])
def test_the_same_few_readers_make_studies_vary_more(model):
    parameters = {"people": 2, "competence_spread": 2.0, "truth_units": 1000}
    study = validate(
        lambda data: data.success.mean(), model, parameters=parameters, grid={"readers": [False, True]}, replications=20
    )
    fresh, same = (study.measure("<lambda>", "mean", readers=each).standard_error for each in (False, True))
    assert same > 3 * fresh


def test_the_interval_of_a_rate_stays_between_0_and_1():
    def wide(sample):
        return sample.mean(), -100, 100

    study = validate(wide, normal, replications=20)
    for name, count in (("coverage", 20), ("failed", 0)):
        found = study.measure("wide", name)
        assert (found.low, found.high) == pytest.approx(stats.binomtest(count, 20).proportion_ci(method="wilson"))
