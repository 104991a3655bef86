"""A unit keeps its noise however its distribution is written, and whatever its categories are called."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from scm import SCM, Bernoulli, Categorical, Exponential, Gumbel, Integers, Logistic, Node, Normal, Table, Uniform

newer = pytest.mark.skipif(not hasattr(stats, "make_distribution"), reason="scipy has no random variables")


def drawn(noise):
    model = SCM(x=noise)
    return model.run(model.draw(2000))["x"]


@pytest.mark.parametrize(
    ("one", "other"),
    [
        (Normal(1, 2), lambda: stats.norm(1, 2)),
        (Normal(shape=2), lambda: stats.norm([0, 0], 1)),
        (Uniform(1, 3), lambda: stats.uniform(1, 2)),
        (Exponential(2), lambda: stats.expon(scale=2)),
        (Gumbel(1, 2), lambda: stats.gumbel_r(1, 2)),
        (Logistic(1, 2), lambda: stats.logistic(1, 2)),
        (Integers(2, 9), lambda: stats.randint(2, 9)),
        (stats.gamma(2, scale=2), lambda: stats.chi2(4)),
        (stats.bernoulli(0.3), lambda: stats.binom(1, 0.3)),
        pytest.param(Normal(1, 2), lambda: stats.Normal(mu=1, sigma=2), marks=newer),
        pytest.param(Normal(1, 2), lambda: 2 * stats.Normal() + 1, marks=newer),
        pytest.param(stats.gamma(2), lambda: stats.make_distribution(stats.gamma)(a=2), marks=newer),
        pytest.param(Uniform(1, 3), lambda: stats.Uniform(a=1, b=3), marks=newer),
    ],
)
def test_two_spellings_draw_the_same_values(one, other):
    np.testing.assert_allclose(drawn(one), drawn(other()), atol=1e-8)


@pytest.mark.parametrize(
    ("old", "higher"),
    [
        (Exponential(), lambda: stats.gamma(1, scale=2)),
        (Uniform(), lambda: stats.beta(1, 1, loc=0.1)),
        (Bernoulli(0.3), lambda: stats.bernoulli(0.4)),
        (stats.bernoulli(0.3), lambda: Bernoulli(0.4)),
        (Bernoulli(0.3), lambda: Categorical([0.6, 0.4])),
        (Categorical([0.2, 0.3, 0.5]), lambda: Categorical({2: 0.6, 1: 0.4})),
        (Categorical([0.7, 0.3], coupling="gumbel_max"), lambda: Bernoulli(0.4, coupling="gumbel_max")),
        (Integers(0, 3), lambda: Categorical({2: 0.5, 0: 0.2, 1: 0.3})),
        pytest.param(stats.gamma(2), lambda: stats.make_distribution(stats.gamma)(a=3), marks=newer),
        pytest.param(stats.lognorm(1), lambda: stats.exp(stats.Normal(mu=0.2, sigma=1)), marks=newer),
    ],
)
def test_raising_a_distribution_in_another_spelling_lowers_nobody(old, higher):
    harm = SCM(x=old).harm("x", {"x": higher()}, utility=lambda x: x, n=5000)
    assert harm.harmed.value == 0 and harm.benefited.value > 0.05


def test_noise_that_cannot_be_paired_is_named():
    harm = SCM(x=Normal()).harm("x", {"x": Uniform()}, utility=lambda x: x, n=1000)
    assert harm.harmed.value > 0.2
    assert "Independent noise in the two worlds for x" in harm.summary()


@pytest.mark.parametrize("coupling", ["inverse_cdf", "gumbel_max", "fresh"])
def test_the_names_of_categories_and_the_order_of_a_tables_rows_change_no_draw(coupling):
    def outcomes(first, second, step):
        rows = {first: {"mild": 0.5, "bad": 0.5}, second: {"none": 0.4, "mild": 0.6}}
        harm = Table(dict(list(rows.items())[::step]), parents="arm")
        model = SCM(arm=Categorical({first: 0.4, second: 0.6}), harm=harm).with_coupling(coupling)
        assert harm.states == ("none", "mild", "bad")
        return model.run(model.draw(500)).do(arm=first)["harm"]

    np.testing.assert_array_equal(outcomes("a", "b", 1), outcomes("placebo", "drug", -1))


@pytest.mark.parametrize("method", ["exact", "sampling"])
def test_intervals_and_dates_are_states_that_mechanisms_can_compare(method):
    for young, old in (pd.interval_range(0, 100, 2), pd.date_range("2020", periods=2)):
        model = SCM(
            band=Categorical({young: 0.25, old: 0.75}),
            same=Node(lambda band: band, parents=["band"]),
            ill=Bernoulli(lambda same, old=old: 0.1 + 0.4 * (same == old)),
        )
        assert model.counterfactual("band", given={"ill": True}, method=method, n=20_000).probability(
            old
        ) == pytest.approx(15 / 16, abs=0.01)
        rows = pd.DataFrame({"band": pd.Categorical([young, old]), "ill": True})
        answers = model.counterfactual("ill", {"band": young}, rows, method=method, n=20_000)
        assert answers.probability(True).tolist() == pytest.approx([1, 0.2], abs=0.01)


@pytest.mark.parametrize(("method", "within"), [("exact", 1e-12), ("sampling", 0.012)])
def test_under_the_fresh_coupling_a_new_mechanism_draws_anew(method, within):
    def version(chance):
        return Bernoulli(lambda hard: chance - 0.2 * hard, coupling="fresh")

    def harmed(model, new, **more):
        return model.harm("right", {"right": new}, good=True, method=method, n=20_000, **more).harmed.value

    model = SCM(hard=Bernoulli(0.5), right=version(0.6))
    second, third = version(0.7), version(0.8)
    assert harmed(model, second) == pytest.approx((0.6 * 0.3 + 0.4 * 0.5) / 2, abs=within)
    assert harmed(model, second, given={"hard": True, "right": True}) == pytest.approx(0.5, abs=within)
    assert harmed(model, third, baseline={"right": second}) == pytest.approx((0.7 * 0.2 + 0.5 * 0.4) / 2, abs=within)
    assert harmed(model.do(right=second), third) == pytest.approx((0.7 * 0.2 + 0.5 * 0.4) / 2, abs=within)
    assert harmed(model, second, baseline={"right": second}) == harmed(model.do(right=second), second) == 0
    world = model.run(model.draw(20_000))
    assert (world["right"] & ~world.do(right=second)["right"]).mean() == pytest.approx(0.19, abs=0.012)
