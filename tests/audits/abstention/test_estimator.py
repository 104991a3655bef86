import json
import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.exceptions import NotFittedError
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import LinearSVC
from sklearn.utils.estimator_checks import check_estimator

from audits.abstention import L2LoRe
from audits.abstention.sample import hold_out
from scm.errors import InputError

QUICK = {"neighbours": 100, "max_tuning_rows": 10}
ROWS = np.random.default_rng(0).normal(size=(200, 3))
LABELS = ROWS[:, 0] + np.random.default_rng(1).normal(size=200) / 2 > 0


def test_all_ways_to_ask_agree_and_survive_pickling(loans, model):
    rows = loans[0][500:520]
    decisions, explanations = model.decide(rows), pickle.loads(pickle.dumps(model)).explain(rows)
    assert decisions.index.equals(rows.index)
    assert decisions.distance.tolist() == model.confidence(rows).tolist() == [each.confidence for each in explanations]
    assert decisions.rejected.tolist() == model.rejects(rows).tolist() == [each.rejected for each in explanations]
    assert decisions.rejected.tolist() == (decisions.distance < model.policy_.threshold).tolist()
    assert decisions.rejected.nunique() == 2
    assert decisions.top_score.tolist() == model.predict_proba(rows).max(axis=1).tolist()


def test_an_explanation_of_a_dated_row_is_plain_data(loans, model):
    (explanation,) = model.explain(loans[0][:1].set_axis(pd.to_datetime(["2020-01-31"])))
    content = json.loads(json.dumps(explanation.to_dict()))
    assert content["row"].startswith("2020-01-31")
    assert content["counterfactuals"][0]["distance"] == explanation.distance


@pytest.mark.filterwarnings("ignore")
def test_it_passes_scikit_learns_own_checks():
    results = check_estimator(L2LoRe(LogisticRegression(), neighbours=100, max_tuning_rows=2), on_fail=None)
    assert len(results) > 40
    assert [each["check_name"] for each in results if each["status"] == "failed"] == []


@pytest.mark.parametrize("names", [["c", "a", "b"], [2, 0, 1]])
def test_a_classifier_that_reads_by_position_gets_the_columns_as_they_were_given(around, names):
    rows = pd.DataFrame(ROWS, columns=names)
    model = around(lambda x: x.iloc[:, 0] > 0, rows)
    for explanation in model.explain(rows[:5]) + model.explain(rows.iloc[:5, ::-1]) + model.explain(ROWS[:5]):
        assert list(explanation.counterfactuals[0].changes) == names[:1]
        assert explanation.prediction == (ROWS[explanation.row, 0] > 0)
    assert list(getattr(model, "feature_names_in_", names)) == names


def test_it_serves_in_a_pipeline_and_in_cross_validation():
    pipeline = make_pipeline(StandardScaler(), L2LoRe(LogisticRegression(), **QUICK))
    assert cross_val_score(pipeline, ROWS, LABELS, cv=2).min() > 0.75
    with pytest.raises(NotFittedError):
        L2LoRe().confidence(ROWS)


@pytest.mark.parametrize("wrap", [lambda fitted: L2LoRe(fitted, prefit=True), lambda f: L2LoRe(FrozenEstimator(f))])
def test_a_fitted_classifier_stays_as_it_is_and_all_rows_tune(wrap):
    fitted = LogisticRegression().fit(ROWS[:180], LABELS[:180])
    model = clone(wrap(fitted)).fit(ROWS[180:], LABELS[180:])
    assert model.predict_proba(ROWS) == pytest.approx(fitted.predict_proba(ROWS), abs=1e-12)
    assert model.policy_.n == 20


def test_tuning_rows_and_their_copies_are_kept_from_the_classifier():
    rows, labels = np.tile(ROWS[:100], (6, 1)), np.tile(np.random.default_rng(0).random(100) < 0.5, 6)
    options = {"rank_by": "top_score", "max_error": 1, "neighbours": 100, "max_tuning_rows": 60}
    honest, leaky = (
        L2LoRe(KNeighborsClassifier(1), group_identical=grouped, **options).fit(rows, labels)
        for grouped in (True, False)
    )
    assert honest.estimator_.kneighbors(rows[honest.tuning_rows_])[0].min() > 0
    assert leaky.policy_.tuning_figures["base_accuracy"] == 1


def test_splits_keep_groups_whole_and_every_class_for_fitting():
    rng = np.random.default_rng(0)
    for _ in range(200):
        groups = rng.integers(100, size=250)
        labels = np.array([*rng.integers(2, size=246), 2, 3, 3, 4])
        held = hold_out(groups, labels, 0.25, rng)
        assert set(groups[held]).isdisjoint(groups[~held])
        assert set(labels[~held]) == set(labels)
        assert 0.2 < np.unique(groups[held]).size / np.unique(groups).size < 0.27


def test_a_decision_function_serves_as_the_top_score():
    model = L2LoRe(LinearSVC(), rank_by="top_score", **QUICK).fit(ROWS, LABELS)
    assert model.confidence(ROWS) == pytest.approx(np.abs(model.estimator_.decision_function(ROWS)))
    assert not hasattr(model, "predict_proba")


def test_the_users_pipeline_gets_the_users_types():
    rows = pd.DataFrame({"kind": pd.Categorical(np.where(ROWS[:, 0] > 0, "x", "y")), "n": np.arange(200) % 9})
    encoder = make_column_transformer((OneHotEncoder(), ["kind"]), remainder="passthrough")
    model = L2LoRe(make_pipeline(encoder, LogisticRegression()), **QUICK).fit(rows, LABELS)
    assert model.confidence(rows[:3]).tolist() == [1, 1, 1]
    with pytest.raises(InputError, match=r"classifier refused.*unknown categories \['z'\]"):
        model.confidence(pd.DataFrame({"kind": ["z"], "n": [1]}))


def test_nullable_empty_and_many_valued_columns_work():
    rows = pd.DataFrame(
        {
            "n": pd.array([None, *range(599)], dtype="Int64"),
            "flag": pd.array([True, False, None] * 200, dtype="boolean"),
            "name": pd.array([f"p{index}" for index in range(600)], dtype="string"),
            "empty": np.nan,
            "blank": None,
        }
    )
    model = L2LoRe(**QUICK).fit(rows, np.arange(600) > 300)
    assert model.explain(rows.loc[[200]])[0].counterfactuals[0].changes.keys() == {"n"}
    assert np.isfinite(model.confidence(rows[:3])).all()


def test_without_a_feasible_threshold_nothing_is_accepted_silently():
    model = L2LoRe(LogisticRegression(), max_rejection=0.01, max_error=0.01, neighbours=100).fit(ROWS, LABELS)
    assert model.decide(ROWS[:2]).rejected.isna().all()
    assert model.explain(ROWS[:1])[0].rejected is None
    with pytest.raises(InputError, match="No threshold meets both limits"):
        model.rejects(ROWS)


@pytest.mark.parametrize(
    ("options", "rows", "labels", "message"),
    [
        ({}, ROWS, ["a"] * 200, "only one class, 'a'"),
        ({}, ROWS, ROWS[:, 0], "continuous"),
        ({}, ROWS, np.arange(200), "200 different values"),
        ({}, ROWS, [None, *["a"] * 199], "missing in 1 of 200"),
        ({}, ROWS, np.array([1, "a"] * 100, dtype=object), "mixes text and numbers"),
        ({}, ROWS, LABELS[:5], "one label for each of the 200"),
        ({}, ROWS[:, 0], LABELS, "must be a table"),
        ({}, np.where(ROWS > 2, np.inf, ROWS), LABELS, "infinite"),
        ({}, pd.DataFrame({"day": pd.date_range("2020", periods=200)}), LABELS, "'day' holds dates"),
        ({}, pd.DataFrame(ROWS, columns=list("aab")), LABELS, "Two columns"),
        ({}, np.ones((200, 2)), LABELS, "frozen or constant"),
        ({}, np.ones((2, 1001)), [0, 1], "beyond the limit"),
        ({}, ROWS[:2], [0, 1], "none is left to tune"),
        ({"frozen": ["agee"]}, pd.DataFrame({"age": ROWS[:, 0]}), LABELS, "Did you mean 'age'"),
        ({"estimator": LinearRegression()}, ROWS, LABELS, "must be a classifier"),
        ({"metric": "accuracy"}, ROWS, LABELS, "Unknown metric"),
        ({"neighbours": 10**9}, ROWS, LABELS, "beyond the limit"),
        ({"estimator": LogisticRegression(), "prefit": True}, ROWS, LABELS, "not fitted"),
        ({"estimator": LogisticRegression().fit(ROWS, LABELS), "prefit": True}, ROWS, ["a", "b"] * 100, "knows them"),
    ],
)
def test_bad_input_is_named(options, rows, labels, message):
    with pytest.raises(InputError, match=message):
        L2LoRe(**options).fit(rows, labels)


def test_bad_rows_are_named(loans, model):
    rows = loans[0][:2]
    for bad, message in ((rows.drop(columns="age"), "'age' is absent"), (rows.assign(age="old"), "held numbers")):
        with pytest.raises(InputError, match=message):
            model.confidence(bad)
