import subprocess
import sys
from functools import partial

import numpy as np
import pytest
from scipy import stats
from sklearn.tree import DecisionTreeRegressor

from scm import (
    SCM,
    Bernoulli,
    Categorical,
    InputError,
    Integers,
    Linear,
    ModelError,
    Node,
    Normal,
    Table,
    Under,
    from_sklearn,
)
from scm.opm import OPMModel

ON = {"T": True}
OFF = {"T": False}
SPREAD = SCM(T=Bernoulli(0.5), Y=Node(lambda T, u: np.where(T, 0.5 + 3 * u, u), Normal()))
DOSED = SCM(dose=Normal(), Y=Linear({"dose": 1}, Normal(0, 2)))


def both_below(first, second, correlation):
    law = stats.multivariate_normal(cov=[[1, correlation], [correlation, 1]])
    return law.cdf(stats.norm.ppf([first, second]))


@pytest.mark.parametrize(
    ("coupling", "share", "loss"), [("monotone", 0.401, 0.573), ("fresh", 0.437, 1.027), ("opposed", 0.450, 1.358)]
)
def test_the_reference_values_for_a_treatment_that_widens_the_outcome(coupling, share, loss):
    changed = SPREAD.with_coupling(coupling).harm("Y", ON, baseline=OFF, utility=lambda Y: Y, n=200_000)
    replaced = SCM(Y=Normal()).with_coupling(coupling).harm("Y", {"Y": Normal(0.5, 3)}, utility=lambda Y: Y, n=200_000)
    for harm in (changed, replaced):
        assert harm.harmed.value == pytest.approx(share, abs=0.004)
        assert harm.expected_harm.value == pytest.approx(loss, abs=0.015)
    assert changed.harmed_bounds == pytest.approx((0.187, 0.697), abs=0.005)
    assert changed.expected_harm_bounds == pytest.approx((0.573, 1.358), abs=0.015)
    assert changed.expected_benefit_bounds == pytest.approx((1.073, 1.858), abs=0.02)


@pytest.mark.parametrize("correlation", [-1, -0.6, 0, 0.5, 1])
@pytest.mark.parametrize("noise", [stats.gamma(2), stats.t(3)])
def test_a_number_is_the_correlation_of_normal_scores_and_changes_no_distribution(noise, correlation):
    plain = SCM(T=Bernoulli(0.5), Y=Node(lambda T, u: u + 0 * T, noise))
    model = plain.with_coupling(correlation)
    on, off = (model.do(action).run(model.draw(10_000))["Y"] for action in (ON, OFF))
    assert np.corrcoef(stats.norm.ppf(noise.cdf([on, off])))[0, 1] == pytest.approx(correlation, abs=0.035)
    assert min(stats.kstest(each, noise.cdf).pvalue for each in (on, off)) > 0.001
    units = plain.draw(10_000)
    on, off = (plain.do(action).with_coupling(correlation).run(units)["Y"] for action in (ON, OFF))
    assert np.corrcoef(stats.norm.ppf(noise.cdf([on, off])))[0, 1] == pytest.approx(correlation, abs=0.035)


@pytest.mark.parametrize("coupling", ["fresh", 0.5, "opposed"])
@pytest.mark.parametrize(
    "build",
    [
        lambda slope: Linear({"T": slope}, Normal()),
        lambda slope: Node(lambda T, u: slope * T + u, stats.gamma(2)),
        lambda slope: Node(noise=stats.norm(slope)),
        lambda slope: Node(noise=stats.poisson(40 * slope)),
        lambda slope: Node(partial(lambda T, u, slopes: slopes[0] * T + u, slopes=np.array([slope])), Normal()),
    ],
)
def test_a_mechanism_that_is_built_twice_is_one_setting_and_another_is_not(build, coupling):
    model = SCM(T=Bernoulli(0.5), Y=build(1.0)).with_coupling(coupling)
    same, other = (model.harm("Y", {"Y": build(slope)}, utility=lambda Y: Y, n=1000) for slope in (1.0, 1.001))
    assert same.harmed.value == 0 and other.harmed.value > 0.4


def test_a_world_does_not_depend_on_which_others_were_run():
    model = SCM(x=Normal(), y=Node(lambda x, u: x + u, Normal())).with_coupling("fresh")
    turned = {"y": Node(lambda x, u: u - x, Normal())}
    before = model.run(model.draw(5000))
    after = model.do(turned).run(model.draw(5000))
    assert (before.do(turned)["y"] == after["y"]).all()
    assert abs(np.corrcoef(before["y"] - before["x"], after["y"] + after["x"])[0, 1]) < 0.05


def test_replaced_mechanisms_are_correlated_in_separate_runs_of_one_seed():
    model = DOSED.with_coupling(0.5)
    first, second = (model.do(Y=Normal(mean, 2)).run(model.draw(10_000))["Y"] for mean in (1, 2))
    assert np.corrcoef(first, second)[0, 1] == pytest.approx(0.5, abs=0.03)


def test_discrete_noise_is_reversed_too():
    model = SCM(T=False, Y=Node(lambda T, u: u + 0 * T, Integers(0, 5))).with_coupling("opposed")
    world = model.run(model.draw(1000))
    assert (world["Y"] + world.do(ON)["Y"] == 4).all()


@pytest.mark.parametrize("correlation", [-0.9, -0.3, 0.5, 0.99])
@pytest.mark.parametrize(("method", "within"), [("exact", 1e-5), ("sampling", 0.006)])
def test_a_finite_node_follows_the_bivariate_normal(method, within, correlation):
    model = SCM(T=Bernoulli(0.3), Y=Bernoulli(lambda T: 0.5 + 0.2 * T, coupling=correlation))
    both = both_below(0.5, 0.7, correlation)
    assert model.harm("Y", ON, baseline=OFF, good=True, method=method).harmed.value == pytest.approx(
        0.5 - both, abs=within
    )
    lost = model.harm("Y", ON, baseline=OFF, good=True, actually={"T": True, "Y": False}, method=method)
    assert lost.harmed.value == pytest.approx((0.5 - both) / 0.3, abs=within)
    assert f"correlation of {correlation}" in lost.summary()


def test_opposed_reaches_the_upper_bound_and_spares_those_whom_nothing_changes():
    model = SCM(T=Bernoulli(0.3), Y=Bernoulli(lambda T: 0.5 + 0.2 * T)).with_coupling("opposed")
    harm = model.harm("Y", ON, good=True)
    assert harm.harmed.value == pytest.approx(0.7 * 0.3) == harm.harmed_bounds.high
    assert model.harm("Y", {"Y": Bernoulli(0.5)}, baseline=OFF, good=True).harmed.value == pytest.approx(0.5)


def test_a_state_rarer_than_rounding_is_opposed_too():
    rows = {False: [1e-20, 0.5, 0.5], True: [0.3, 0.3, 0.4]}
    model = SCM(T=False, Y=Table(rows, parents="T", coupling="opposed"))
    assert model.counterfactual("Y", ON, {"Y": 0}).probability(2) == 1


@pytest.mark.parametrize("correlation", [-1, -0.5, 0, 0.5])
def test_an_observed_value_tells_part_of_the_noise_in_another_world(correlation):
    model = DOSED.with_coupling(correlation)
    answer = model.counterfactual("Y", {"dose": 3.0}, {"dose": 1.0, "Y": 5.0})
    assert answer.mean() == pytest.approx(3 + 4 * correlation, abs=0.03)
    assert answer.standard_deviation() == pytest.approx(2 * (1 - correlation**2) ** 0.5, abs=0.03)
    assert model.counterfactual("Y", {"dose": 1.0}, {"dose": 1.0, "Y": 5.1}).distribution() == pytest.approx({5.1: 1})
    with pytest.raises(InputError, match="keep its noise"):
        model.counterfactual("Y", {"dose": 3.0}, {"dose": 1.0, "Y": 5.0}, method="exact")


def test_from_zero_upwards_every_two_of_many_worlds_have_the_correlation():
    model = DOSED.with_coupling(0.4)
    worlds = {"real": {}, "low": {"dose": 1.0}, "high": {"dose": 2.0}, "again": {"dose": lambda dose: 0 * dose + 2}}
    run = model.run(model.draw(50_000))
    for first, second, expected in (("real", "low", 0.4), ("low", "high", 0.4), ("high", "again", 1)):

        def product(first=first, second=second, **each):
            return (each[first]["Y"] - each[first]["dose"]) * (each[second]["Y"] - each[second]["dose"]) / 4

        assert model.expect(product, worlds).value == pytest.approx(expected, abs=0.02)
        assert product(**{name: run.do(do) for name, do in worlds.items()}).mean() == pytest.approx(expected, abs=0.02)


def test_opposed_pairs_any_two_worlds_and_refuses_a_third():
    model = DOSED.with_coupling("opposed")
    worlds = {"low": {"dose": 1.0}, "high": {"dose": 2.0}, "real": {}}
    total = model.expect(lambda low, high: abs(low["Y"] + high["Y"] - 3), worlds)
    assert total.value == pytest.approx(0, abs=1e-9)
    with pytest.raises(ModelError, match="pairs two worlds"):
        model.expect(lambda low, high, real: low["Y"] + high["Y"] + real["Y"], worlds)
    world = model.run(model.draw(100))
    world.do(dose=1.0)
    with pytest.raises(ModelError, match="pairs two worlds"):
        world.do(dose=2.0)
    falls = stats.norm.cdf(-1 / 4)
    policies = model.compare_policies(
        "Y", {1: {"dose": 1.0}, 2: {"dose": 2.0}}, baseline={"dose": 0.0}, utility=lambda Y: Y
    )
    assert policies[1].harmed.value == pytest.approx(falls, abs=0.006)
    assert model.monotonicity("Y", "dose", [0.0, 1.0]).violating.value == pytest.approx(falls, abs=0.006)


def test_couplings_are_compared_for_continuous_nodes_and_opposed_is_left_out_by_name():
    compared = SPREAD.compare_couplings("Y", ON, baseline=OFF, utility=lambda Y: Y)
    assert list(compared.harms) == ["inverse_cdf", "fresh", "opposed"]
    assert compared["monotone"] is compared[1] is compared["inverse_cdf"]
    assert compared.spread == pytest.approx(0.049, abs=0.006)
    model = SCM(T=Categorical([0.3, 0.3, 0.4]), M=lambda T: T, Y=Bernoulli(lambda M: 0.2 + 0.3 * M))
    three = model.compare_couplings("Y", {"M": Under({"T": 1})}, baseline={"T": 0}, good=True, actually={"Y": True})
    assert "opposed" not in three.harms and "opposed coupling is left out" in three.note


def test_worlds_that_no_model_of_the_graph_can_all_oppose_get_wider_bounds():
    model = SCM(T=Categorical([1 / 3] * 3), Y=Bernoulli(lambda T: 0.5 + 0 * T))
    turned = {"T": lambda T: (T + 1) % 3}
    assert model.harm("Y", turned, good=True).harmed_bounds.high == pytest.approx(1 / 3)
    harm = model.with_coupling("opposed").harm("Y", turned, good=True)
    assert harm.harmed.value == pytest.approx(0.5) == harm.harmed_bounds.high
    assert "oppose" in harm.bounds_basis.shortfall
    worlds = {"real": {}, "turned": turned}
    lost = model.with_coupling(-1).expect(lambda real, turned: real["Y"] > turned["Y"], worlds, method="sampling")
    assert lost.bounds is None and "oppose" in lost.summary()


def test_the_outcome_prediction_model_takes_a_correlation():
    opm = OPMModel(p_x=[0.5, 0.5], untreated=[0.8, 0.2], treated=[0.8, 0.5], historic=1, threshold=0.6, good_outcome=1)
    harm = opm.before.with_coupling(0.5).harm("outcome", {"treatment": opm.after.nodes["treatment"]}, good=True)
    assert harm.harmed.value == pytest.approx(0.5 * (0.5 - both_below(0.5, 0.2, 0.5)), abs=0.005)


@pytest.mark.parametrize("coupling", [1.5, float("nan"), True, None, "oposed"])
def test_a_coupling_that_is_none_of_these_is_refused(coupling):
    with pytest.raises(InputError, match="coupling"):
        SPREAD.with_coupling(coupling)


def test_a_fitted_model_takes_a_correlation_at_every_node_and_says_what_fresh_leaves_out():
    table = DOSED.run(DOSED.draw(300)).observed()
    seen = {"dose": 0.0, "Y": 3.0}
    assert SCM.fit("dose -> Y", table, coupling=-1).counterfactual("Y", {"dose": 0.1}, seen).mean() < -2
    with pytest.warns(UserWarning, match="'Y' keep each person's rank"):
        kept = SCM.fit("dose -> Y", table, coupling="fresh")
    assert kept.counterfactual("Y", {"dose": 0.1}, seen).mean() > 3


def test_a_correlated_run_is_the_same_in_another_process():
    script = """
import numpy as np
from scipy import stats
from scm import SCM, Node, Uniform

class Curve:
    def __init__(self):
        self.law, self.family, self.words, self.table = stats.gamma(2), stats.norm, {"a", "b", "c"}, np.arange(3)

    def __call__(self, u):
        return self.law.ppf(u)

model = SCM(y=Node(Curve(), Uniform())).with_coupling(0.5)
print(model.run(model.draw(2))["y"])
"""
    first, second = (subprocess.check_output([sys.executable, "-c", script]) for _ in range(2))
    assert first == second


def test_two_fitted_models_are_one_mechanism_only_if_they_are_alike():
    x = np.linspace(0, 1, 20)[:, None]
    trees = [DecisionTreeRegressor(random_state=0).fit(x, x[:, 0] + shift) for shift in (0, 0, 1e-6)]
    first, again, other = (from_sklearn(tree, parents=["x"], noise=Normal()) for tree in trees)
    model = SCM(x=Normal(), y=first).with_coupling("fresh")
    harmed = [model.harm("y", {"y": new}, utility=lambda y: y, n=1000).harmed.value for new in (again, other)]
    assert harmed == pytest.approx([0, 0.5], abs=0.06)
