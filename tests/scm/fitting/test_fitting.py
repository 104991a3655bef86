import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.linear_model import LogisticRegression
from sklearn.tree import DecisionTreeRegressor

from scm import SCM, Additive, Bernoulli, Categorical, InputError, Linear, Normal

GRAPH = "x -> d; x -> y; d -> y"
COUNTS = pd.DataFrame(
    [(*cell, count) for cell, count in np.ndenumerate([[[50, 150], [60, 40]], [[210, 90], [80, 320]]])],
    columns=["x", "d", "y", "people"],
)
PEOPLE = COUNTS.loc[COUNTS.index.repeat(COUNTS.people), ["x", "d", "y"]].reset_index(drop=True)


def fit(graph, table, **options):
    return SCM.fit(graph, table, coupling="inverse_cdf", **options)


def simulated(model, n):
    return model.run(model.draw(n, seed=1)).to_frame()


def test_tables_give_the_adjusted_effect_and_say_that_the_coupling_is_a_choice():
    with pytest.warns(UserWarning, match="coupling is a choice"):
        model = SCM.fit(GRAPH, PEOPLE)
    for each in (model, fit(GRAPH, COUNTS, weight="people"), fit(GRAPH, dict(PEOPLE))):
        harm = each.harm("y", {"d": 1}, baseline={"d": 0}, good=1)
        assert harm.change.value == pytest.approx(0.3 * (0.4 - 0.75) + 0.7 * (0.8 - 0.3))
        assert harm.harmed.value == pytest.approx(0.3 * 0.35)
    assert "coupling is a choice" in harm.summary()
    fresh = SCM.fit(GRAPH, PEOPLE, coupling="independent").harm("y", {"d": 1}, baseline={"d": 0}, good=1)
    assert fresh.harmed.value == pytest.approx(0.3 * 0.75 * 0.6 + 0.7 * 0.3 * 0.2)


def test_a_linear_world_is_recovered_despite_confounding_by_a_measured_node():
    truth = SCM(x=Normal(), d=Linear({"x": 1}, Normal()), y=Linear({"x": -3, "d": 2}, Normal(scale=0.5)))
    model = fit(GRAPH, simulated(truth, 2000))
    assert model.counterfactual("y", {"d": 1}).mean() == pytest.approx(2, abs=0.25)
    assert model.counterfactual("y", {"d": 1}, {"x": 0, "d": 0, "y": 1}).mean() == pytest.approx(3, abs=0.05)


def test_curves_text_and_skewed_noise_are_reproduced():
    truth = SCM(
        age=stats.gamma(2),
        site=Categorical({"north": 0.5, "south": 0.3, "east": 0.2}),
        treated=Bernoulli(lambda age: 1 / (1 + np.exp(2 - age))),
        pain=Additive(lambda age, site, treated: (site == "east") + treated * (age - 2), stats.expon()),
    )
    table = simulated(truth, 3000)
    model = fit("age -> treated; age -> pain; site -> pain; treated -> pain", table)
    again = simulated(model, 20_000)
    for name in ("age", "pain"):
        assert stats.ks_2samp(table[name], again[name]).statistic < 0.04
    harm = model.harm("pain", {"treated": True}, baseline={"treated": False}, utility=lambda pain: -pain, n=20_000)
    assert harm.harmed.value == pytest.approx(stats.gamma(2).sf(2), abs=0.04)
    rows = table.head(50)
    expected = rows.pain - rows.treated * (rows.age - 2)
    assert (model.counterfactual("pain", {"treated": False}, rows).mean() - expected).abs().mean() < 0.1


def test_the_order_of_rows_and_the_names_of_categories_change_nothing():
    truth = SCM(
        x=Normal(),
        d=Categorical({"a": 0.5, "b": 0.3, "c": 0.2}),
        y=Bernoulli(lambda x, d: 0.3 + 0.4 * (d == "b") * (x > 0)),
    )
    table = simulated(truth, 300)
    names = {"a": "z", "b": "y", "c": "x"}
    first = simulated(fit("x -> y; d -> y", table), 500)
    second = simulated(fit("x -> y; d -> y", table[::-1].replace({"d": names})), 500)
    pd.testing.assert_frame_equal(first.replace({"d": names}), second)


def test_users_choose_states_and_models():
    table = pd.DataFrame({"x": np.linspace(0, 1, 60)})
    table["band"] = pd.cut(table.x, 3)
    table["grade"] = np.tile(["low", "high", "mid"], 20)
    table["y"] = table.x.round() + np.tile([0.0, 0.1], 30)
    given = {"grade": LogisticRegression(), "y": DecisionTreeRegressor(max_depth=1)}
    model = fit("band -> grade; x -> grade", table, states={"grade": ["low", "mid", "high"]})
    assert model.nodes["band"].states == tuple(table.band.cat.categories)
    assert model.nodes["grade"].states == ("low", "mid", "high")
    model = fit("x -> grade; x -> y", table, models=given, continuous="y")
    assert model.counterfactual("y", {"x": 0.9}, n=2000).mean() == pytest.approx(1.05, abs=0.02)
    assert not hasattr(given["y"], "tree_")


def test_what_the_table_does_not_show_is_named():
    gap = PEOPLE[(PEOPLE.x == 1) | (PEOPLE.d == 0)]
    with pytest.warns(UserWarning, match="says nothing about 'y' .* x=0, d=1"):
        model = fit(GRAPH, gap)
    assert "no data" in model.harm("y", {"d": 1}, good=1).summary()
    with pytest.warns(UserWarning, match="3 of 1,000 rows lack 'y'"):
        assert fit(GRAPH, PEOPLE.assign(y=PEOPLE.y.mask(PEOPLE.index < 3))).nodes["y"].states == (0, 1)


@pytest.mark.parametrize(
    ("graph", "options", "message"),
    [
        ("d -> y; d <-> y", {}, "share a hidden cause"),
        ("h [latent]; h -> d; h -> y", {}, "share a hidden cause"),
        ("d -> y; y -> d", {}, "cycle"),
        ("dd -> y", {}, "no column 'dd'. Did you mean 'd'"),
        (GRAPH, {"states": {"y": [1, 2]}}, "no state 0"),
        (GRAPH, {"continuous": "z"}, "not in the graph"),
        (GRAPH, {"models": {"y": DecisionTreeRegressor()}}, "give it a classifier"),
    ],
)
def test_a_graph_that_cannot_be_fitted_is_refused(graph, options, message):
    with pytest.raises(InputError, match=message):
        fit(graph, PEOPLE, **options)


def test_numbers_stored_as_text_do_not_become_a_state_for_each_row():
    with pytest.raises(InputError, match=r"100 distinct values, such as '0\.5'"):
        fit("x -> y", {"x": [f"{whole}.5" for whole in range(100)], "y": [0, 1] * 50})
