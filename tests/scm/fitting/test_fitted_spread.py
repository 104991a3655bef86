"""A fitted continuous node has the spread and the shape that the table shows for each of its parents' values."""

import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from scm import SCM, Additive, Between, Linear, Normal

ROWS = 3000


def fit(graph, **columns):
    return SCM.fit(graph, pd.DataFrame(columns), coupling="inverse_cdf")


@pytest.fixture(scope="module")
def arms():
    rng = np.random.default_rng(1)
    drug = rng.random(ROWS) < 0.5
    return pickle.loads(
        pickle.dumps(fit("drug -> y", drug=drug, y=np.where(drug, 0.5 + 3 * (z := rng.normal(size=ROWS)), z)))
    )


def test_the_share_who_end_lower_and_the_mean_loss(arms):
    harm = arms.harm("y", {"drug": True}, baseline={"drug": False}, utility=lambda y: y, n=20_000)
    assert harm.harmed.value == pytest.approx(stats.norm.cdf(-0.25), abs=0.05)
    assert harm.expected_harm.value == pytest.approx(2 * stats.norm.pdf(0.25) - 0.5 * stats.norm.cdf(-0.25), abs=0.1)
    assert "the same rank in both worlds for y" in " ".join(harm.assumptions)


def test_an_observed_unit_keeps_its_rank(arms):
    rows = pd.DataFrame({"drug": [False, False, True], "y": [-1.0, 1.0, 50.0]})
    answers = arms.counterfactual("y", {"drug": True}, rows)
    assert answers.exact
    assert answers.mean().tolist() == pytest.approx([-2.5, 3.5, 50], abs=0.3)
    assert answers.mean()[2] == 50
    within = arms.counterfactual("y", {"drug": True}, {"drug": False, "y": Between(0)}, n=5000)
    assert within.mean() == pytest.approx(0.5 + 3 * stats.halfnorm.mean(), abs=0.25)
    replaced = arms.counterfactual("y", {"y": Additive(lambda: 0.0, Normal())}, {"drug": True, "y": 3.5})
    assert replaced.mean() == pytest.approx(1, abs=0.1)


@pytest.mark.parametrize("method", ["exact", "sampling"])
def test_a_value_is_likelier_in_the_narrow_arm(arms, method):
    wide, narrow = stats.norm(0.5, 3).pdf(0), stats.norm.pdf(0)
    found = arms.counterfactual("drug", given={"y": 0.0}, method=method, n=10_000)
    assert found.probability(True) == pytest.approx(wide / (wide + narrow), abs=0.05)


def test_spread_follows_a_number_and_shape_follows_a_label():
    rng = np.random.default_rng(2)
    age = rng.uniform(-1, 1, ROWS)
    site = rng.choice(["north", "south"], ROWS)
    skewed = (rng.exponential(size=ROWS) - 1) * np.where(site == "north", 1, -1)
    model = fit("age -> y; site -> y", age=age, site=site, y=age + np.exp(age) * skewed)
    for years, place, below in [(-0.7, "north", 1 - np.exp(-1)), (0.7, "south", np.exp(-1))]:
        y = model.do(age=years, site=place).run(model.draw(10_000))["y"]
        assert y.std() == pytest.approx(np.exp(years), rel=0.15)
        assert (y < y.mean()).mean() == pytest.approx(below, abs=0.04)


def test_one_spread_stays_one_and_chance_is_not_called_what_data_allow():
    rng = np.random.default_rng(3)
    x = rng.normal(size=500)
    drug = rng.random(500) < 0.5
    model = fit("x -> y; drug -> y", x=x, drug=drug, y=x + rng.normal(size=500))
    assert isinstance(model.nodes["y"], Linear)
    tables = fit("drug -> well", drug=drug, well=x > 0)
    for result in (
        model.harm("y", {"drug": True}, good=Between(0), n=5000),
        tables.compare_couplings("well", {"drug": True}, good=True),
        tables.attribution("well", "drug"),
    ):
        assert "data alone" not in str(result) and "the fitted model allows" in str(result)
        assert "Chance in the sample" in " ".join(result.report().warnings)
    assert "What the fitted model allows" in [text.get_text() for text in result.plot().get_legend().texts]


def test_a_value_that_many_rows_share_is_named():
    with pytest.warns(UserWarning, match="50% of the rows have 'cost' at exactly 0"):
        model = fit("drug -> cost", drug=np.arange(200) % 2, cost=np.maximum(np.linspace(-1, 1, 200), 0))
    assert "exactly 0" in model.counterfactual("cost", n=1000).summary()
