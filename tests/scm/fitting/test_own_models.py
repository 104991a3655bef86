"""A user's own model gets the seed, text columns and any names, wherever it is fitted."""

import pickle

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from catboost import CatBoostClassifier, CatBoostRegressor
from hypothesis import given, settings
from hypothesis import strategies as st
from lightgbm import LGBMClassifier, LGBMRegressor
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import RandomForestClassifier, VotingClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import KFold, RandomizedSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler, TargetEncoder

from audits.abstention import L2LoRe
from audits.opm import audit_opm
from scm import SCM, InputError, from_sklearn
from scm.fitting.feeds import Feed
from scm.fitting.own_models import OwnModel, is_classifier, unfitted_copy

SITE = "site, town"
WEIGHT = "weight [kg]"
CHANCES = {"1": 0.1, "2": 0.9, "3": 0.3}
"""No line through the labels as numbers comes near these."""
CATBOOST = {"iterations": 12, "learning_rate": 0.5, "depth": 2, "verbose": 0, "allow_writing_files": False}
LIGHTGBM = {"n_estimators": 12, "learning_rate": 0.5, "num_leaves": 3, "verbose": -1, "n_jobs": 1}


class MixinLast(BaseEstimator, ClassifierMixin):
    def fit(self, rows, target):
        self.inner_ = LogisticRegression().fit(rows, target)
        self.classes_ = self.inner_.classes_
        return self

    def predict(self, rows):
        return self.inner_.predict(rows)

    def predict_proba(self, rows):
        return self.inner_.predict_proba(rows)


def encoded(columns, rest=WEIGHT):
    steps = make_column_transformer((OneHotEncoder(), columns), (StandardScaler(), [rest]))
    return make_pipeline(steps, LogisticRegression())


MODELS = {
    "plain": LogisticRegression(),
    "mixin last": make_pipeline(StandardScaler(), MixinLast()),
    "by name": encoded([SITE]),
    "by place": encoded([0]),
    "by category": encoded(make_column_selector(dtype_include="category")),
    "by object": encoded(make_column_selector(dtype_include=object)),
    "lightgbm": LGBMClassifier(**LIGHTGBM),
    "catboost": CatBoostClassifier(**CATBOOST, cat_features=[SITE], thread_count=1),
}


def people(prefix="", n=900):
    """The site decides the chance of `y`, and so of treatment, which does nothing."""
    rng = np.random.default_rng(0)
    site = pd.Series(rng.choice(list(CHANCES), n))
    chance = site.map(CHANCES).to_numpy()
    table = pd.DataFrame({SITE: (prefix + site).astype(object), WEIGHT: rng.normal(size=n)})
    return table.assign(y=(rng.random(n) < chance).astype(int), arm=(rng.random(n) < 0.2 + 0.6 * chance).astype(int))


@pytest.mark.parametrize("prefix", ["", "ward "])
@pytest.mark.parametrize("name", MODELS)
def test_every_kind_of_model_learns_from_labels(name, prefix):
    table = people(prefix)
    rows = table[[SITE, WEIGHT]]
    fitted = pickle.loads(pickle.dumps(OwnModel(MODELS[name], 0).fit(rows, table["y"].to_numpy())))
    means = pd.Series(fitted.predict_proba(rows)[:, 1]).groupby(table[SITE]).mean()
    assert means.tolist() == pytest.approx(list(CHANCES.values()), abs=0.06)


@pytest.mark.parametrize("name", ["mixin last", "by category", "lightgbm", "catboost"])
def test_the_audit_adjusts_for_text_with_any_model(name):
    table = people().assign(score=lambda table: table[WEIGHT] + 10)
    table.loc[::30, WEIGHT] = np.nan
    policy = {"historic": "none", "score": "score", "treat": "above", "threshold": 0, "sweep": 0, "repeats": 1}
    own = {"confounders": [SITE, WEIGHT], "categorical": [SITE], "outcome_model": MODELS[name]}
    audit = audit_opm(table, treatment="arm", outcome="y", good_outcome=1, **policy, **own)
    assert table.groupby("arm")["y"].mean().diff().iloc[1] > 0.25
    assert abs(audit.outcome_change.value) < 0.06
    assert ("indicators" in audit.models["outcome of the treated"]) is (name in ("mixin last", "lightgbm"))


@pytest.mark.parametrize("name", ["mixin last", "by name", "lightgbm", "catboost"])
def test_a_fitted_node_takes_text_parents_of_any_name(name):
    model = SCM.fit(
        nx.DiGraph([(SITE, "y"), (WEIGHT, "y")]), people("ward "), models={"y": MODELS[name]}, coupling="inverse_cdf"
    )
    world = model.do({SITE: "ward 2"}).run(model.draw(2000, 0))
    assert world["y"].mean() == pytest.approx(0.9, abs=0.06)


@pytest.mark.parametrize(
    "regressor", [LinearRegression(), LGBMRegressor(**LIGHTGBM), CatBoostRegressor(**CATBOOST, cat_features=["0"])]
)
def test_a_continuous_node_takes_parents_named_by_numbers(regressor):
    table = people("ward ", 300).rename(columns={SITE: 0, WEIGHT: 1})
    table["y"] = 5 * (table[0] == "ward 2") + table[1]
    model = SCM.fit(nx.DiGraph([("0", "y"), ("1", "y")]), table, models={"y": regressor}, coupling="inverse_cdf")
    assert model.do({"0": "ward 2"}).run(model.draw(2000, 0))["y"].mean() == pytest.approx(5, abs=0.4)


@pytest.mark.parametrize("name", ["plain", "lightgbm"])
def test_an_abstaining_classifier_takes_text_and_any_names(name):
    table = people("ward ").assign(**{"a b": 0.5, "a_b": 1.5})
    rows = table.drop(columns=["y", "arm"]).rename(columns={"a b": 7})
    model = L2LoRe(MODELS[name], neighbours=100, max_tuning_rows=10).fit(rows, table["y"])
    assert np.mean(model.predict(rows) == (table[SITE] == "ward 2")) > 0.9


@pytest.mark.filterwarnings("ignore:categorical_feature")
def test_a_fitted_node_takes_a_lightgbm_that_names_its_categories():
    table = people("ward ").rename(columns={SITE: "site"})
    models = {"y": LGBMClassifier(**LIGHTGBM, categorical_feature=["site"])}
    model = SCM.fit(nx.DiGraph([("site", "y"), (WEIGHT, "y")]), table, models=models, coupling="inverse_cdf")
    assert model.do(site="ward 2").run(model.draw(2000, 0))["y"].mean() == pytest.approx(0.9, abs=0.06)


def test_a_fitted_lightgbm_gets_its_categories_from_text():
    table = people("ward ").rename(columns={SITE: "site", WEIGHT: "weight"})
    rows = table[["site", "weight"]]
    booster = LGBMClassifier(**LIGHTGBM).fit(rows.astype({"site": "category"}), table["y"])
    model = L2LoRe(booster, prefit=True, neighbours=100, max_tuning_rows=10).fit(rows, table["y"])
    assert model.predict_proba(rows) == pytest.approx(booster.predict_proba(rows.astype({"site": "category"})))


def test_the_seed_reaches_each_part_that_has_none_and_spares_the_users_own():
    frozen = RandomForestClassifier()
    members = [LGBMClassifier(), LGBMClassifier(seed=3), CatBoostClassifier(), CatBoostClassifier(random_state=4)]
    members += [RandomForestClassifier(random_state=0), FrozenEstimator(frozen)]
    vote = make_pipeline(VotingClassifier(list(zip("abcdef", members, strict=True))))
    search = RandomizedSearchCV(vote, {"votingclassifier": [RandomForestClassifier()]}, cv=KFold(shuffle=True))
    seeded = unfitted_copy(search, 7)
    (candidate,) = seeded.param_distributions["votingclassifier"]
    assert (seeded.random_state, seeded.cv.random_state, candidate.random_state) == (7, 7, 7)
    options = [each.get_params(deep=False) for _, each in seeded.estimator[0].estimators]
    seeds = [[each.get(name) for name in ("random_state", "random_seed", "seed")] for each in options[:5]]
    assert seeds == [[7, None, None], [None, None, 3], [None, 7, None], [4, None, None], [0, None, None]]
    assert [each.random_state for each in (search, search.cv, members[0], frozen)] == [None] * 4
    assert members[2].get_params() == {}


def test_the_seed_fixes_the_folds_of_a_target_encoder():
    rng = np.random.default_rng(0)
    labels, target = rng.choice(list("abc"), (60, 1)), rng.normal(size=60)
    encoded = [unfitted_copy(TargetEncoder(), seed).fit_transform(labels, target).tolist() for seed in (1, 1, 2)]
    assert encoded[0] == encoded[1] != encoded[2]


def test_the_seed_fixes_a_forest_in_a_fitted_model_and_in_an_abstaining_one():
    table = people(n=200).assign(y=lambda table: table["y"] * (table[WEIGHT] > 0) + (table[WEIGHT] > 0.3) > 0)
    forest = RandomForestClassifier(3)

    def drawn(seed):
        model = SCM.fit(nx.DiGraph([(WEIGHT, "y")]), table, models={"y": forest}, coupling="inverse_cdf", seed=seed)
        return model.run(model.draw(200, 0))["y"].tolist()

    def chances():
        model = L2LoRe(forest, neighbours=100, max_tuning_rows=5).fit(table[[WEIGHT]], table["y"])
        return model.predict_proba(table).tolist()

    assert drawn(1) == drawn(1) != drawn(2)
    assert chances() == chances()


def test_a_classifier_with_its_mixin_last_is_drawn_from_its_probabilities():
    rows = np.zeros((100, 1))
    node = from_sklearn(MixinLast().fit(rows, np.arange(100) < 30), parents=["x"])
    model = SCM(x=lambda: 0.0, y=node)
    assert model.run(model.draw(4000, 0))["y"].mean() == pytest.approx(0.3, abs=0.03)
    assert not is_classifier(make_pipeline(StandardScaler(), LinearRegression()))


def test_a_model_that_takes_no_form_says_what_is_wrong():
    policy = {"historic": "none", "score": WEIGHT, "treat": "above", "threshold": 0, "repeats": 1}
    own = {"covariates": [SITE], "outcome_model": CatBoostClassifier(depth=99, allow_writing_files=False)}
    with pytest.raises(InputError, match="`outcome_model` could not be used"):
        audit_opm(people("ward "), treatment="arm", outcome="y", good_outcome=1, **policy, **own)


@settings(max_examples=20)
@given(st.lists(st.text("a_ ,é0", max_size=3) | st.integers(0, 1), min_size=1, max_size=6, unique=True))
def test_plain_names_are_distinct_and_those_that_were_plain_stay(names):
    frame = pd.DataFrame([range(len(names))], columns=pd.Index(names, dtype=object))
    fed = Feed({}, "object", plain_names=True)(frame)
    assert fed.iloc[0].tolist() == list(range(len(names)))
    assert fed.columns.str.fullmatch("[a0-9_]+").all()
    assert all(fed[name].item() == frame[name].item() for name in names if name in ("a", "a_", "a_a", "_", "__"))


def adjusted(table, model):
    """Only `model` can adjust for the site, since the model of treatment is a constant."""
    policy = {"historic": "none", "score": "score", "treat": "above", "threshold": 0, "sweep": 0, "repeats": 1}
    own = {"confounders": [WEIGHT, SITE], "outcome_model": model, "propensity_model": DummyClassifier()}
    table = table.assign(score=np.random.default_rng(1).uniform(1, 2, len(table)))
    return audit_opm(table, treatment="arm", outcome="y", good_outcome=1, **policy, **own)


@pytest.mark.parametrize(
    "step",
    [
        make_column_transformer((StandardScaler(), make_column_selector(dtype_exclude=object))),
        FunctionTransformer(lambda rows: rows.select_dtypes("number")),
    ],
)
def test_a_model_that_selects_numbers_still_adjusts_for_text(step):
    """Treatment does nothing. Without the site, it seems to add 0.3."""
    assert abs(adjusted(people("ward "), make_pipeline(step, LogisticRegression())).outcome_change.value) < 0.06


def test_a_model_of_numbers_gets_the_columns_that_release_2_gave_it():
    seen = set()
    look = FunctionTransformer(lambda rows: seen.add(tuple(rows.astype(float))) or rows)
    table = people("ward ", 300)
    table.loc[::30, WEIGHT] = np.nan
    adjusted(table, make_pipeline(look, LogisticRegression()))
    assert seen == {(WEIGHT, f"{WEIGHT}__1", f"{SITE}__2", f"{SITE}__3", f"{SITE}__4", "score")}


def test_a_plain_encoder_survives_a_label_that_only_one_fold_has():
    table = people("ward ")
    table.loc[0, SITE] = "rare"
    audit = adjusted(table, MODELS["by object"])
    assert abs(audit.outcome_change.value) < 0.06
    assert any("commonest label" in each for each in audit.models.values())
    line = make_pipeline(make_column_transformer((OneHotEncoder(), [SITE])), LinearRegression())
    table["y"] = 5 * (table[SITE] == "ward 2") + table[WEIGHT]
    model = SCM.fit(nx.DiGraph([(SITE, "y")]), table, models={"y": line}, coupling="inverse_cdf")
    drawn = model.do({SITE: "ward 2"}).run(model.draw(2000, 0))["y"]
    assert (drawn.mean(), drawn.std()) == pytest.approx((5, 1), abs=0.2)


@pytest.mark.parametrize(("name", "dtype"), [("lightgbm", object), ("catboost", "boolean")])
def test_a_booster_takes_booleans_with_gaps(name, dtype):
    flags = pd.Series([True, False, None] * 100, dtype=dtype)
    rows = pd.DataFrame({SITE: ["a", None] * 150, "flag": flags})
    target = np.array([1, 0, 0] * 100)
    assert OwnModel(MODELS[name], 0).fit(rows, target).predict(rows).tolist() == target.tolist()


def many_sites():
    """Of 120 sites the last is the rarest, and it alone raises `y`, by 5."""
    rng = np.random.default_rng(0)
    site = np.array([f"site {number}" for number in range(120)]).repeat([12] * 119 + [10])
    weight = rng.normal(size=len(site))
    return pd.DataFrame({"site": site, "weight": weight, "y": 5 * (site == "site 119") + weight})


@pytest.mark.filterwarnings("error:The (given )?model of")
@pytest.mark.parametrize(("models", "is_numbered"), [(None, False), (None, True), ({"y": LinearRegression()}, False)])
def test_a_fitted_node_keeps_every_label_of_a_parent_apart(models, is_numbered):
    table = many_sites()
    if is_numbered:
        table["site"] = table["site"].str.removeprefix("site ").astype(int).astype("category")
    model = SCM.fit("site -> y; weight -> y", table, models=models, coupling="inverse_cdf")
    sites = table["site"].iloc[[-1, -11]].tolist()
    means = [model.do(site=site, weight=0.0).run(model.draw(5, 0))["y"].mean() for site in sites]
    assert means == pytest.approx([5, 0], abs=1e-6)


def test_a_fit_says_that_many_listed_numbers_are_taken_as_amounts():
    table = many_sites().assign(site=lambda table: table["site"].str.removeprefix("site ").astype(int))
    options = {"states": {"site": range(120)}, "models": {"y": LinearRegression()}, "coupling": "inverse_cdf"}
    with pytest.warns(UserWarning, match="states of 'site' as numbers"):
        SCM.fit("site -> y", table, **options)


def test_an_encoder_that_lists_numbered_categories_still_gets_them():
    table = people().assign(site=lambda table: table[SITE].astype(int).astype("category"))
    steps = make_column_transformer((OneHotEncoder(categories=[[1, 2, 3]], handle_unknown="ignore"), ["site"]))
    models = {"y": make_pipeline(steps, LogisticRegression())}
    with pytest.warns(UserWarning, match="states of 'site' as numbers"):
        model = SCM.fit("site -> y", table, models=models, coupling="inverse_cdf")
    assert model.do(site=2).run(model.draw(2000, 0))["y"].mean() == pytest.approx(0.9, abs=0.06)


@pytest.mark.parametrize("columns", [make_column_selector(dtype_include="number"), [1]])
def test_a_fit_warns_of_a_parent_that_the_model_passes_over_and_keeps_the_others(columns):
    models = {"y": make_pipeline(make_column_transformer(("passthrough", columns)), LinearRegression())}
    with pytest.warns(UserWarning, match="no use of its parent 'site'"):
        model = SCM.fit("site -> y; weight -> y", many_sites(), models=models, coupling="inverse_cdf")
    low, high = (model.do(weight=weight).run(model.draw(5, 0))["y"].mean() for weight in (0.0, 1.0))
    assert high - low == pytest.approx(1, abs=0.05)


def test_listed_states_of_a_numbered_category_are_amounts_that_reach_an_unseen_one():
    dose = np.arange(300) % 4
    table = pd.DataFrame({"dose": pd.Categorical(dose), "y": dose + np.random.default_rng(0).normal(0, 0.1, 300)})
    model = SCM.fit("dose -> y", table, states={"dose": range(5)}, coupling="inverse_cdf")
    assert model.do(dose=4).run(model.draw(500, 0))["y"].mean() == pytest.approx(4, abs=0.1)


@pytest.mark.parametrize(("sites", "state"), [(120, "failed"), (60, "passed")])
def test_an_abstaining_classifier_says_which_labels_it_could_not_tell_apart(sites, state, recwarn):
    table = many_sites().head(12 * sites)
    model = L2LoRe(LogisticRegression(), neighbours=100, max_tuning_rows=5)
    model.fit(table[["site", "weight"]], table["weight"] > 0)
    (check,) = [each for each in model.checks_ if each.name == "labels as indicators"]
    assert (check.state, check.decisive) == (state, False)
    assert any("100 commonest labels of 'site'" in str(each.message) for each in recwarn) is (state == "failed")
