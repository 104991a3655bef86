"""The search, against boundaries that are known and against the classifier itself."""

import itertools
import re

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.tree import DecisionTreeClassifier

from audits.abstention import Condition, Counterfactual
from audits.abstention.search.tree import MAX_DEPTH, MAX_LEAVES, _grow


@pytest.mark.parametrize("generator", ["random", "genetic", "both"])
def test_distance_is_close_to_that_of_a_linear_boundary(around, generator):
    rng = np.random.default_rng(0)
    units = np.array([1, 1000, 0.001, 5, 20, 3])
    rows, slope = rng.normal(size=(500, 6)) * units, rng.normal(size=6) / units
    known = np.abs(rows[:40] @ slope) / np.linalg.norm(slope * rows.std(axis=0))
    found = around(lambda x: x @ slope > 0, rows, generator=generator).confidence(rows[:40])
    assert (found >= known - 1e-9).all()
    assert np.median(found / known) < 1.03
    assert (found < 1.15 * known + 0.01).all()


def test_distance_matches_brute_force_on_a_small_grid(around):
    grid = pd.DataFrame(itertools.product(range(10), range(8), "abc"), columns=["x", "y", "kind"])

    def answer(rows):
        return ((rows.x >= 6) & (rows.y <= 3) | (rows.kind == "c") & (rows.x <= 1)).to_numpy()

    rows, labels = grid[::5], answer(grid)
    known = [
        np.sqrt(
            ((grid.x - row.x) / grid.x.std(ddof=0)) ** 2
            + ((grid.y - row.y) / grid.y.std(ddof=0)) ** 2
            + (grid.kind != row.kind)
        )[labels != labels[row.Index]].min()
        for row in rows.itertuples()
    ]
    assert around(answer, grid).confidence(rows) == pytest.approx(known)


def test_distance_in_skewed_counts_is_close_to_brute_force_for_a_linear_boundary(around):
    rng = np.random.default_rng(0)
    rows = rng.geometric([0.2, 0.1, 0.4], size=(500, 3)) - 1
    grid = np.array(list(itertools.product(*(range(top + 1) for top in rows.max(axis=0)))))

    def answer(points):
        return points @ [1.0, -0.6, 2.0] > 2.1

    steps = (np.sqrt(grid[answer(grid) != answer(row)]) - np.sqrt(row) for row in rows[:40])
    known = np.array([np.linalg.norm(each / np.sqrt(rows).std(axis=0), axis=1).min() for each in steps])
    ratios = around(answer, rows).confidence(rows[:40]) / known
    assert ratios.min() > 1 - 1e-9
    assert np.median(ratios) < 1.01
    assert ratios.max() < 1.15


@pytest.mark.parametrize(("shift", "rooted"), [(0, True), (0.5, False), (-1, False)])
def test_only_a_count_is_measured_by_its_square_root(around, shift, rooted):
    values = np.array([0] * 30 + [1] * 10 + [4] * 5 + [9, 9, 16, 36]) + shift
    model = around(lambda x: x.n.fillna(0) >= 9 + shift, pd.DataFrame({"n": [*values, np.nan]}))
    known = np.array([2, 5]) / np.sqrt(values).std() if rooted else np.array([8, 13]) / values.std()
    found = model.confidence(pd.DataFrame({"n": [1 + shift, -4 + shift, np.nan]}))
    assert found == pytest.approx([*known, 1])


@pytest.mark.parametrize("classes", [1, 2, 4])
def test_the_local_tree_is_the_gini_tree(classes):
    rng = np.random.default_rng(0)
    seen, weights = rng.normal(size=(2000, 3)).astype(np.float32), rng.random(2000)
    labels = 2 * np.digitize(seen.sum(axis=1) + rng.normal(size=2000), np.linspace(-3, 3, classes + 1)[1:-1]) + 1
    gini = DecisionTreeClassifier(max_depth=MAX_DEPTH, max_leaf_nodes=MAX_LEAVES, random_state=0)
    tree, answers = _grow(seen, labels, weights)
    assert answers[tree.apply(seen)].tolist() == gini.fit(seen, labels, weights).predict(seen).tolist()


@pytest.mark.parametrize("refine", [True, False])
def test_a_known_cut_is_found_and_told_in_the_users_units(around, refine):
    rows = pd.DataFrame({"age": np.arange(20, 70), "height": np.tile([1.5, 1.6, 1.7, 1.8, 1.9], 10)})
    (explanation,) = around(lambda x: x.age >= 40, rows, refine=refine).explain(rows.loc[[17]])
    (counterfactual,) = explanation.counterfactuals
    assert explanation.rule.conditions == (Condition("age", high=39),)
    assert counterfactual.rule.conditions == (Condition("age", low=40),)
    assert counterfactual.changes == {"age": (37, 40)}
    assert explanation.distance == pytest.approx(3 / rows.age.std(ddof=0))
    assert "It would answer 1 if age were 40 instead of 37" in str(explanation)


@pytest.mark.parametrize("options", [{}, {"generator": "genetic"}, {"refine": False}, {"frozen": ["income", "region"]}])
def test_every_counterfactual_changes_the_answer_and_is_allowed(loans, model, options):
    features, labels = loans
    model = clone(model).set_params(estimator=model.estimator_, prefit=True, max_tuning_rows=5, **options)
    known, rows = features[:500], features[500:560]
    explanations = model.fit(known, labels[:500]).explain(rows)
    pairs = [(each, counterfactual) for each in explanations for counterfactual in each.counterfactuals]
    changed = pd.DataFrame([counterfactual.apply(rows.loc[each.row]) for each, counterfactual in pairs])
    assert len(pairs) >= 45
    assert [each.prediction for each in explanations] == model.estimator_.predict(rows).tolist()
    assert all(each.rule.holds(rows.loc[each.row]) for each in explanations)
    for (each, counterfactual), answer in zip(pairs, model.estimator_.predict(changed), strict=True):
        assert answer == counterfactual.label != each.prediction
        assert each.distance <= counterfactual.distance
        assert counterfactual.changes.keys().isdisjoint(["branch", *options.get("frozen", [])])
        for feature, (_, after) in counterfactual.changes.items():
            if feature in ("age", "income", "debt"):
                assert known[feature].min() <= after <= known[feature].max()
                assert float(re.search(rf"{feature} were (\S+)", str(counterfactual))[1]) == after
            else:
                assert after in known[feature].dropna().tolist()
        assert isinstance(counterfactual.changes.get("age", (0, 0))[1], int)


def test_a_rows_result_depends_on_the_row_and_the_seed_alone(loans, model):
    features, labels = loans
    rows = features[500:570].copy()
    rows.loc[[503, 510], "region"] = ["Zanzibar", "Atlantis"]
    together = {each.row: each for each in model.explain(rows)}
    assert {each.row: each for each in model.explain(rows.iloc[::-1, ::-1])} == together
    for row in (503, 569, rows.index[rows.income.isna()][0]):
        assert model.explain(rows.loc[[row]]) == [together[row]]
    seeds = [clone(model).set_params(estimator=model.estimator_, prefit=True, random_state=seed) for seed in (1, 1, 2)]
    first, again, other = (each.fit(features[:20], labels[:20]).confidence(rows[:10]) for each in seeds)
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)


def test_the_default_classifier_answers_coded_points_as_it_answers_rows(loans, model):
    rows = loans[0][500:].assign(region=["Atlantis", None, "NA", "東京"] * 25)
    explained = model.explain(rows[:20])
    assert [each.prediction for each in explained] == model.predict(rows[:20]).tolist()


def test_rows_share_the_classifiers_calls(around):
    rows = np.random.default_rng(0).normal(size=(60, 3))
    model = around(lambda x: x.sum(axis=1) > 0, rows, neighbours=100)
    model.estimator_.calls = 0
    model.confidence(rows)
    assert model.estimator_.calls <= 12


def test_without_a_counterfactual_confidence_is_infinite_but_zero_for_an_outlier(around):
    rows = pd.DataFrame(np.random.default_rng(0).normal(size=(200, 2)), columns=["fixed", "free"])
    model = around(lambda x: x.fixed > 0, rows, frozen="fixed")
    usual, outlier = model.explain(pd.DataFrame({"fixed": [0.5, 40], "free": [0, 0]}))
    assert (usual.confidence, outlier.confidence) == (np.inf, 0)
    assert usual.counterfactuals == outlier.counterfactuals == ()
    assert "infinite" in usual.reason
    assert "unlike the training data" in outlier.reason


def test_filling_a_gap_or_leaving_an_unseen_category_counts_as_one(around):
    rows = pd.DataFrame({"x": [np.nan, *range(1, 40)], "kind": ["a", "b"] * 20})
    gap, unseen = around(lambda x: x.x.isna() | (x.kind == "new"), rows).explain(
        pd.DataFrame({"x": [np.nan, 5], "kind": ["a", "new"]})
    )
    assert gap.distance == unseen.distance == 1
    assert str(gap.rule).startswith("if x is missing then 1")
    assert str(unseen.rule).startswith("if kind is 'new' then 1")
    assert gap.counterfactuals[0].changes["x"][0] is None


def test_declared_codes_are_categories(around):
    rows = pd.DataFrame({"course": [33, 171, 9254, 9991] * 10})
    (explanation,) = around(lambda x: x.course == 9254, rows, categorical=["course"]).explain(rows[:1])
    assert explanation.counterfactuals[0].changes == {"course": (33, 9254)}
    assert explanation.distance == 1


@pytest.mark.parametrize(("offset", "unit", "dtype"), [(1.7e9, 1, float), (0, 1e-12, float), (0, 0.1, np.float32)])
def test_large_tiny_and_single_precision_numbers_keep_their_cut(around, offset, unit, dtype):
    rows = pd.DataFrame({"x": (offset + unit * np.arange(50)).astype(dtype)})
    (explanation,) = around(lambda x: x.x >= rows.x[27], rows).explain(rows.loc[[20]])
    assert (explanation.counterfactuals[0].changes["x"][1] - offset) / unit == pytest.approx(27, abs=0.02)
    assert explanation.rule.holds(rows.loc[20])


def test_values_that_differ_are_printed_differently():
    counterfactual = Counterfactual({"x": (0.99999999, 1.0)}, "yes", 0.1, None)
    assert "x were 1 instead of 0.99999999" in str(counterfactual)
