"""Units chosen in the model as it stands, and compared between two other worlds."""

import numpy as np
import pytest
from scipy import stats

from scm import SCM, Additive, Bernoulli, Between, Categorical, InputError, Normal, Table

ON, OFF = {"drug": True}, {"drug": False}
WARD = SCM(
    old=Bernoulli(0.4),
    drug=Bernoulli(lambda old: 0.2 + 0.6 * old),
    well=Bernoulli(lambda old, drug: 0.6 + drug * np.where(old, -0.25, 0.1)),
)
OLD_IF_TREATED = 0.4 * 0.8 / (0.4 * 0.8 + 0.6 * 0.2)
OLD_IF_UNTREATED = 0.4 * 0.2 / (0.4 * 0.2 + 0.6 * 0.8)


@pytest.mark.parametrize(("method", "within"), [("exact", 1e-12), ("sampling", 0.012)])
def test_harm_among_those_who_really_are_treated(method, within):
    def harm(**chosen):
        return WARD.harm("well", ON, baseline=OFF, good=True, method=method, n=30_000, **chosen)

    treated = harm(given=ON)
    assert treated.harmed.value == pytest.approx(0.25 * OLD_IF_TREATED, abs=within)
    assert "as it stands" in treated.question
    groups = harm(by="drug").groups
    assert groups[True].harmed.value == pytest.approx(0.25 * OLD_IF_TREATED, abs=within)
    assert groups[False].harmed.value == pytest.approx(0.25 * OLD_IF_UNTREATED, abs=within)
    lost = harm(given={"drug": True, "well": False, "old": True})
    assert lost.harmed.value == pytest.approx(0.25 / 0.65, abs=within)
    assert lost.harmed_bounds is None
    # Without the node that the baseline sets, this is still about those who would be well untreated.
    assert harm(given={"well": True, "drug": None}).harmed.value == pytest.approx(0.4 * 0.25 / 0.6, abs=within)


def test_bounds_and_couplings_are_of_the_same_units():
    compared = WARD.compare_couplings("well", ON, baseline=OFF, good=True, given=ON)
    old, young = OLD_IF_TREATED, 1 - OLD_IF_TREATED
    assert compared["fresh"].harmed.value == pytest.approx(old * 0.6 * 0.65 + young * 0.6 * 0.3)
    assert compared["fresh"].harmed_bounds == pytest.approx((old * 0.25, old * 0.6 + young * 0.3))
    policies = WARD.compare_policies(
        "well", {"all": ON}, baseline=OFF, good=True, by="drug", method="sampling", n=30_000
    )
    assert policies["all"].groups[True].harmed.value == pytest.approx(0.25 * old, abs=0.012)
    with pytest.raises(InputError, match="once for each value of 'drug'"):
        WARD.harm("well", ON, baseline=OFF, good=True, given={"well": True}, by="drug")


@pytest.mark.parametrize("coupling", ["inverse_cdf", "gumbel_max", "fresh"])
@pytest.mark.parametrize("states", [2, 3])
@pytest.mark.parametrize("do", [{"dose": 2}, {"dose": lambda dose: np.minimum(dose + 1, 2)}, {"x": 1}])
def test_each_method_agrees_with_three_simulated_worlds(coupling, states, do):
    rng = np.random.default_rng(states)

    def table(shape, width, parents):
        return Table({key: rng.dirichlet([3] * width) for key in np.ndindex(shape)}, parents=parents)

    model = SCM(x=Categorical([0.5, 0.5]), dose=table((2,), 3, ["x"]), y=table((2, 3), states, ["x", "dose"]))
    model = model.with_coupling(coupling)
    world = model.run(model.draw(100_000, seed=5))
    kept = (world["dose"] == 1) & (world["y"] == 0)
    truth = (world.do(dose=0)["y"] > world.do(do)["y"])[kept].mean()
    for method in ("auto", "sampling"):
        asked = {"baseline": {"dose": 0}, "given": {"dose": 1, "y": 0}, "method": method, "n": 20_000}
        harm = model.harm("y", do, utility=lambda y: y, **asked)
        assert harm.harmed.value == pytest.approx(truth, abs=0.02)
        assert harm.exact == (method == "auto" and (coupling, states) != ("gumbel_max", 3))


def test_continuous_evidence_on_the_node_that_the_baseline_sets():
    model = SCM(x=Normal(), dose=Additive(lambda x: x, Normal()), y=Additive(lambda x, dose: dose * x, Normal()))
    asked = {"baseline": {"dose": 0.0}, "utility": lambda y: y, "n": 30_000}
    harm = model.harm("y", {"dose": 1.0}, given={"dose": 1.0}, **asked)
    assert harm.harmed.value == pytest.approx(stats.norm(0.5, 0.5**0.5).cdf(0), abs=0.012)
    harm = model.harm("y", {"dose": 1.0}, given={"dose": Between(0)}, **asked)
    assert harm.harmed.value == pytest.approx(0.25, abs=0.012)
