"""Whatever has names is matched by them, or refused."""

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline

from scm import SCM, Additive, Categorical, InputError, Linear, Normal, Table, from_sklearn, tian_pearl_bounds

ROWS = pd.DataFrame(np.random.default_rng(0).normal(size=(300, 2)), columns=["heart rate", "age"])
CHAIN = SCM(x=Normal(), y=Linear({"x": 2}, Normal()))


def value(node, **inputs):
    model = SCM({"heart rate": 0.0, "age": 1.0, **inputs, "y": node})
    return model.run(model.draw(3))["y"][0]


def lightgbm():
    return pytest.importorskip("lightgbm").LGBMRegressor(verbose=-1, n_jobs=1)


def catboost():
    return pytest.importorskip("catboost").CatBoostRegressor(60, verbose=0, allow_writing_files=False, thread_count=1)


@pytest.mark.parametrize("make", [LinearRegression, lightgbm, catboost])
@pytest.mark.parametrize("wrap", [lambda each: each, lambda each: Pipeline([("skip", "passthrough"), ("fit", each)])])
def test_features_are_matched_by_name(make, wrap):
    fitted = wrap(make()).fit(ROWS, 5 * ROWS.age)
    assert value(from_sklearn(fitted, parents=["age", "heart rate"])) == pytest.approx(5, abs=0.7)
    renamed = from_sklearn(fitted, parents={"age": "years", "heart rate": "pulse"})
    assert value(renamed, years=-1.0, pulse=1.0) == pytest.approx(-5, abs=0.7)


def test_names_that_match_in_part_are_refused_and_others_draw_a_warning():
    fitted = GridSearchCV(LinearRegression(), {}, cv=2).fit(ROWS, ROWS[["age"]])
    with pytest.raises(InputError, match="match in part"):
        from_sklearn(fitted, parents=["age", "pulse"])
    assert value(from_sklearn(fitted, parents=["pulse", "age"]), pulse=3.0) == pytest.approx(1)
    with pytest.warns(UserWarning, match="taken in that order"):
        from_sklearn(fitted, parents=["a", "b"])


def test_lightgbm_gets_its_categories():
    rows = ROWS.assign(ward=pd.Categorical(np.tile([7, 3, 5], 100)))
    fitted = lightgbm().fit(rows, 4.0 * (rows.ward == 5))
    assert value(from_sklearn(fitted, parents=["ward", "age", "heart rate"]), ward=5) == pytest.approx(4, abs=0.1)


def test_a_classifiers_classes_can_be_put_in_order():
    fitted = LogisticRegression().fit(ROWS, pd.cut(ROWS.age, [-9, -0.5, 0.5, 9], labels=["low", "mid", "high"]))
    model = SCM({"heart rate": 0.0, "age": 0.0, "y": from_sklearn(fitted, states=["low", "mid", "high"])})
    assert model.harm("y", {"age": 1.0}, utility={"low": 0, "mid": 1, "high": 2}).harmed.value == 0
    assert model.counterfactual("y", {"age": 3.0}).probability("high") > 0.95


@pytest.mark.parametrize("library", ["polars", "lazy", "pyarrow"])
def test_observations_may_come_from_any_frame_library(library):
    columns = {"y": [1.0, 5.0], "x": [0.0, 1.0]}
    if library == "pyarrow":
        table = pytest.importorskip("pyarrow").table(columns)
    else:
        table = pytest.importorskip("polars").DataFrame(columns)
    answers = CHAIN.counterfactual("y", {"x": 2}, table.lazy() if library == "lazy" else table)
    assert answers.mean().tolist() == [5, 7]


def test_a_series_is_read_by_its_index():
    assert CHAIN.counterfactual("y", pd.Series({"x": 2}), pd.Series({"y": 5, "x": 1})).mean() == 7
    with pytest.raises(InputError, match="twice"):
        CHAIN.counterfactual("y", given=pd.Series([1, 2], ["x", "x"]))
    pairs = SCM(a=Normal(shape=2), b=Additive(lambda a: a, Normal(shape=2)))
    assert pairs.counterfactual("a", given={"a": pd.Series([5.0, 6.0], [1, 0])}).mean().tolist() == [6, 5]
    with pytest.raises(InputError, match="labels"):
        pairs.counterfactual("a", given={"a": pd.Series([5.0, 6.0], ["left", "right"])})


def test_labelled_probabilities_are_matched_to_states():
    shares = pd.Series([1, 1, 1, 0]).value_counts(normalize=True)
    model = SCM(
        a=Categorical(shares, [0, 1]),
        b=Table({0: shares, 1: shares}, [0, 1], parents="a"),
        c=Categorical(lambda a: pd.DataFrame({"yes": 0.75 + 0 * a, "no": 0.25}), ["no", "yes"]),
        d=Categorical(shares),
    )
    for name, state in {"a": 1, "b": 1, "c": "yes", "d": 1}.items():
        assert model.counterfactual(name).probability(state) == pytest.approx(0.75)
    counts = pd.DataFrame([[2, 998], [28, 972]], index=[True, False], columns=[1, 0])
    assert tian_pearl_bounds(0.016, 0.014, counts).necessity == pytest.approx((1, 1))
