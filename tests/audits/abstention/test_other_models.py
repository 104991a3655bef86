"""Other libraries' models and frames, and what must not depend on names or order."""

import pickle
import warnings

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import FixedThresholdClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.svm import LinearSVC

from audits.abstention import ClassifierWarning, L2LoRe, audit_abstention
from scm.errors import InputError

QUICK = {"neighbours": 100, "max_tuning_rows": 10}
rng = np.random.default_rng(0)
CASES = pd.DataFrame(
    {
        "blood pressure": rng.normal(120, 10, 400).round(),
        "age": rng.normal(50, 10, 400).round(1),
        "ward": pd.Categorical(rng.choice(["c", "a", "b"], 400), ["c", "a", "b"]),
        "site": rng.choice([3, 17, 250], 400),
    }
)
NUMBERS = CASES[["blood pressure", "age"]]
SICK = (CASES.age + 12 * (CASES.ward == "b") + 12 * (CASES.site == 17) + rng.normal(0, 4, 400) > 58).astype(int)


def booster(library):
    if library == "scikit-learn":
        return HistGradientBoostingClassifier(max_iter=20, categorical_features=["ward", "site"])
    if library == "catboost":
        return pytest.importorskip(library).CatBoostClassifier(
            20, depth=3, cat_features=["ward", "site"], verbose=0, allow_writing_files=False, thread_count=1
        )
    return pytest.importorskip(library).LGBMClassifier(
        n_estimators=20, categorical_feature=[2, 3], verbose=-1, n_jobs=1
    )


@pytest.mark.filterwarnings("ignore:categorical_feature")
@pytest.mark.parametrize("library", ["scikit-learn", "catboost", "lightgbm"])
@pytest.mark.parametrize("state", ["unfitted", "prefit", "frozen"])
def test_a_booster_keeps_its_own_categories(library, state):
    given = booster(library)
    rows = CASES
    if state != "unfitted":
        given.fit(CASES[:300], SICK[:300])
        rows = CASES[300:].iloc[:, ::-1].assign(unused=pd.Timestamp("2020-01-01"))
    before = given.predict_proba(CASES) if state != "unfitted" else None
    wrapped = FrozenEstimator(given) if state == "frozen" else given
    model = clone(L2LoRe(wrapped, prefit=state == "prefit", **QUICK)).fit(rows, SICK[rows.index])
    as_text = CASES[:12].astype({"ward": object})
    pairs = [(each, found) for each in model.explain(as_text) for found in each.counterfactuals]
    changed = pd.DataFrame([found.apply(CASES.loc[each.row]) for each, found in pairs]).astype(CASES.dtypes)
    assert np.ravel(model.estimator_.predict(changed)).tolist() == [found.label for _, found in pairs]
    assert changed.site.isin([3, 17, 250]).all()
    assert any("site" in found.changes for _, found in pairs)
    assert model.predict_proba(as_text) == pytest.approx(model.estimator_.predict_proba(CASES[:12]))
    if before is not None:
        assert np.array_equal(model.predict_proba(CASES), before)


def test_a_booster_that_predicts_probabilities_is_audited_as_it_is():
    lightgbm = pytest.importorskip("lightgbm")
    options = {"objective": "binary", "verbose": -1, "num_threads": 1}
    trained = lightgbm.train(options, lightgbm.Dataset(CASES[:300], SICK[:300]), 20)
    audit = audit_abstention(CASES[300:], SICK[300:], classifier=trained, neighbours=100, max_rows=10)
    chances = trained.predict(CASES.loc[audit.decisions.row])
    assert audit.n_fitting == 0
    assert audit.decisions.prediction.tolist() == (chances > 0.5).tolist()
    assert audit.decisions.top_score.to_numpy() == pytest.approx(np.maximum(chances, 1 - chances))


def test_a_fitted_model_is_never_changed_and_never_refitted_in_silence():
    forest = RandomForestClassifier(5, warm_start=True, random_state=0).fit(NUMBERS[:300], SICK[:300])
    stored = pickle.dumps(forest)
    options = {"classifier": forest, "neighbours": 100, "max_rows": 10}
    kept = audit_abstention(NUMBERS[300:], SICK[300:], prefit=True, **options)
    refitted = audit_abstention(NUMBERS, SICK, **options)
    assert pickle.dumps(forest) == stored
    assert kept.decisions.prediction.tolist() == forest.predict(NUMBERS.loc[kept.decisions.row]).tolist()
    assert "`prefit=True`" in refitted.warnings[0]
    assert "prefit" not in " ".join(kept.warnings)


def test_a_pipeline_that_works_in_place_spoils_no_rows():
    rows = NUMBERS.to_numpy(copy=True)
    careless, careful = (
        L2LoRe(make_pipeline(StandardScaler(copy=copy), LogisticRegression()), **QUICK).fit(rows, SICK).decide(rows[:5])
        for copy in (False, True)
    )
    assert np.array_equal(rows, NUMBERS)
    pd.testing.assert_frame_equal(careless, careful)


def test_a_polars_frame_is_matched_by_name_and_reaches_the_pipeline_as_polars():
    pl = pytest.importorskip("polars")
    rows = pl.from_pandas(CASES)
    encode = FunctionTransformer(lambda frame: frame.select("age", (pl.col("ward") == "b").cast(int)).to_numpy())
    model = L2LoRe(make_pipeline(encode, LogisticRegression()), **QUICK).fit(rows, pl.Series(SICK))
    assert model.explain(rows[:5].select(rows.columns[::-1]).lazy()) == model.explain(CASES[:5])
    first, second = (
        audit_abstention(each, "sick", neighbours=100, max_rows=10).to_dict()
        for each in (rows.with_columns(sick=SICK.to_numpy()), CASES.assign(sick=SICK))
    )
    assert first == second


def test_labels_are_matched_by_their_index_or_refused():
    rows = NUMBERS.set_axis([f"p{number}" for number in range(400)])
    labels = SICK.set_axis(rows.index)
    model = L2LoRe(LogisticRegression(), **QUICK)
    assert clone(model).fit(rows, labels.sort_values()).policy_ == clone(model).fit(rows, labels).policy_
    with pytest.raises(InputError, match="another index"):
        model.fit(rows, labels.add_prefix("other "))


def test_a_fitted_model_needs_its_columns_and_its_labels():
    model = L2LoRe(LogisticRegression().fit(NUMBERS, SICK), prefit=True, **QUICK)
    with pytest.raises(InputError, match="fitted on 'age', which is absent"):
        model.fit(NUMBERS.rename(columns={"age": "years"}), SICK)
    with pytest.raises(InputError, match="answers 0, 1, but the target holds 1, 2"):
        model.fit(NUMBERS, SICK + 1)
    assert clone(model).fit(NUMBERS, SICK.astype(str)).policy_ == model.fit(NUMBERS, SICK).policy_


def test_a_classifier_at_chance_is_named():
    model = L2LoRe(LogisticRegression().fit(NUMBERS.to_numpy(), SICK), prefit=True, **QUICK)
    with pytest.warns(ClassifierWarning, match="no better than chance"):
        model.fit(NUMBERS.to_numpy()[:, ::-1], SICK)
    with warnings.catch_warnings(action="error"):
        model.fit(NUMBERS.to_numpy(), SICK)
    shuffled = audit_abstention(CASES, rng.permutation(SICK), neighbours=100, max_rows=10)
    assert "no better than chance" in shuffled.to_dict()["warnings"][0]


def test_the_top_score_is_that_of_the_class_that_is_answered():
    cautious = FixedThresholdClassifier(LogisticRegression(), threshold=0.15).fit(NUMBERS, SICK)
    model = L2LoRe(cautious, prefit=True, rank_by="top_score", **QUICK).fit(NUMBERS, SICK)
    known = cautious.predict_proba(NUMBERS)[np.arange(400), cautious.predict(NUMBERS)]
    assert known.min() < 0.2
    assert model.confidence(NUMBERS) == pytest.approx(known)
    shifted = FixedThresholdClassifier(LinearSVC(), threshold=-0.5).fit(NUMBERS, SICK)
    model.set_params(estimator=shifted).fit(NUMBERS, SICK)
    margins = shifted.decision_function(NUMBERS) * np.where(shifted.predict(NUMBERS), 1, -1)
    assert margins.min() < 0
    assert model.confidence(NUMBERS) == pytest.approx(margins)


@pytest.mark.parametrize("options", [{}, {"group_identical": False}, {"one_hot": True}])
def test_neither_the_order_of_rows_nor_the_names_of_categories_change_an_audit(options):
    table = CASES.assign(ward=np.tile(list("abcd"), 100), age=CASES.age.round(-1), sick=np.where(SICK, "yes", "no"))
    renamed = table.replace({"a": "z", "c": "A", "yes": "bad", "no": "well"}).sample(frac=1, random_state=0)
    if options.pop("one_hot", False):
        table, renamed = (pd.get_dummies(each, columns=["ward"]) for each in (table, renamed))
    first, second = (
        audit_abstention(each, "sick", neighbours=100, max_rows=15, **options) for each in (table, renamed)
    )
    assert first.policy == second.policy
    pd.testing.assert_frame_equal(first.to_frame(), second.to_frame())
    assert sorted(first.decisions.distance) == sorted(second.decisions.distance)
