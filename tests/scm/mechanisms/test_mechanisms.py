import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression, LogisticRegression

from scm import SCM, Additive, Bernoulli, Categorical, InputError, Normal, Table, from_sklearn


@pytest.mark.parametrize("coupling", ["inverse_cdf", "gumbel_max", "fresh"])
def test_every_coupling_draws_the_table_and_survives_pickling(coupling):
    rows = {"a": {"x": 0.2, "y": 0.8}, "b": {"y": 0.3, "z": 0.7}}
    model = SCM(arm=Categorical({"a": 0.25, "b": 0.75}), out=Table(rows, parents="arm")).with_coupling(coupling)
    world = pickle.loads(pickle.dumps(model)).run(model.draw(50_000))
    shares = pd.crosstab(world["arm"], world["out"], normalize=True).to_numpy()
    np.testing.assert_allclose(shares, [[0.05, 0.2, 0], [0, 0.225, 0.525]], atol=0.007)
    assert (world.do(arm="a")["out"] == world["out"])[world["arm"] == "a"].all()


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Bernoulli(1.5), "from 0 to 1"),
        (lambda: Bernoulli(lambda x: x), "Node 'y' has the probability"),
        (lambda: Bernoulli(0.5, coupling="gumbel"), "Did you mean 'gumbel_max'"),
        (lambda: Categorical([0.5, 0.6]), "sum to 1.1"),
        (lambda: Categorical([0.5, 0.5], ["a", 1]), "all text or all numbers"),
        (lambda: Categorical([0.5, 0.5], [1, True]), "distinct"),
        (lambda: Table({(0, 0): 0.5, (1, 1): 0.5}, parents=["x", "z"]), "no row for"),
        (lambda: Table({0: 0.5}, parents="x"), "node 'y' has no row"),
        (lambda: Additive(lambda x: x[:, None], Normal()), "shape"),
        (lambda: from_sklearn(LinearRegression()), "fitted"),
    ],
)
def test_a_broken_mechanism_is_refused(make, message):
    with pytest.raises(InputError, match=message):
        model = SCM(x=Normal(), y=make())
        model.run(model.draw(100))


def test_fitted_models_are_mechanisms():
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(200, 2)), columns=["a", "b"])
    regressor = LinearRegression().fit(table, 2 * table.a - table.b)
    classifier = LogisticRegression().fit(table, np.where(table.a > 0, "high", "low"))
    model = SCM(
        a=Normal(),
        b=Normal(),
        y=from_sklearn(regressor, parents=["b", "a"], noise=Normal()),
        drawn=from_sklearn(classifier),
        decided=from_sklearn(classifier, coupling=None),
    )
    assert model.counterfactual("y", {"a": 1}, {"a": 0, "b": 1, "y": 5}).mean() == pytest.approx(7)
    expected = classifier.predict_proba(pd.DataFrame({"a": [0.1], "b": [0.0]}))[0, 0]
    assert model.counterfactual("drawn", {"a": 0.1, "b": 0}).probability("high") == pytest.approx(expected)
    assert model.counterfactual("decided", {"a": -2}, {"b": 0}).probability("low") == 1
