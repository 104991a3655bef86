"""A fitted node tells its parents' labels apart, or says that it does not."""

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.svm import SVC

from scm import SCM, ModelError

pytestmark = pytest.mark.filterwarnings("error:The (given model|table says)")


def sites(count=12):
    """Every other site adds 4."""
    rng = np.random.default_rng(0)
    site = np.arange(1200) % count
    x = rng.normal(size=1200)
    return pd.DataFrame(
        {"site": [f"s{each}" for each in site], "x": x, "y": 4 * (site % 2) + x + rng.normal(size=1200)}
    )


def encoded(model, column="site", **options):
    return make_pipeline(make_column_transformer((OneHotEncoder(**options), [column]), remainder="passthrough"), model)


def fit(table, model=None, **options):
    graph = "; ".join(f"{name} -> y" for name in table if name != "y")
    return SCM.fit(graph, table, models=None if model is None else {"y": model}, coupling="inverse_cdf", **options)


def mean(model, settings):
    return model.do(settings).run(model.draw(2000, 0))["y"].mean()


@pytest.mark.parametrize("is_binary", [False, True])
def test_a_model_that_pools_labels_that_differ_is_named_and_one_that_keeps_them_is_not(is_binary):
    table = sites()
    kind = LinearRegression
    if is_binary:
        table["y"] = table["y"] > 2
        kind = LogisticRegression
    fit(table, encoded(kind()))
    with pytest.warns(UserWarning, match="misses differences between the labels of 'site'"):
        fit(table, encoded(kind(), max_categories=4))


def test_pooling_labels_that_are_alike_gives_no_warning():
    table = sites()
    table["y"] = table["x"] + np.random.default_rng(1).normal(size=len(table))
    model = fit(table, encoded(LinearRegression(), max_categories=4))
    assert mean(model, {"x": 1.0}) == pytest.approx(1, abs=0.15)


def test_a_parent_may_be_called_self():
    model = fit(sites().rename(columns={"site": "self"}), encoded(LinearRegression(), "self"))
    assert mean(model, {"self": "s1"}) - mean(model, {"self": "s0"}) == pytest.approx(4, abs=0.4)


def test_a_classifier_with_no_chances_is_refused_by_name():
    with pytest.raises(ModelError, match="predict_proba"):
        fit(sites().assign(y=lambda table: table["y"] > 2), encoded(SVC()))


def test_a_listed_label_with_no_rows_is_named():
    with pytest.warns(UserWarning, match="1 of the labels of 'site', such as 'new'"):
        fit(sites(3), states={"site": ["s0", "s1", "s2", "new"]})


def test_numbered_categories_that_act_as_amounts_keep_their_coefficient():
    dose = 10 * (np.arange(1200) % 3)
    table = pd.DataFrame({"dose": pd.Categorical(dose), "x": sites()["x"]})
    table["y"] = 0.1 * dose + table["x"] + np.random.default_rng(1).normal(size=len(table))
    slopes = np.linalg.lstsq(np.column_stack([dose, table["x"], np.ones(1200)]), table["y"])[0]
    with pytest.warns(UserWarning, match="categories of 'dose' as amounts"):
        model = fit(table)
    assert model.nodes["y"].coefficients["dose"] == pytest.approx(slopes[0])


def test_small_sites_with_no_events_raise_no_alarm():
    table = sites(60).assign(y=np.random.default_rng(1).random(1200) < 0.05)
    assert mean(fit(table, LogisticRegression()), {"x": 0.0}) == pytest.approx(0.05, abs=0.025)


def test_pooled_sites_are_named_when_the_outcome_is_rare():
    table = pd.concat([sites()] * 10, ignore_index=True)
    risk = np.where(np.arange(len(table)) % 2, 0.04, 0.004)
    table["y"] = np.random.default_rng(1).random(len(table)) < risk
    with pytest.warns(UserWarning, match="misses differences between the labels of 'site'"):
        fit(table, encoded(LogisticRegression(), max_categories=2))
