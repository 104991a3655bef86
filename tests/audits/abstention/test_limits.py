"""One-hot columns, ranges and directions."""

import itertools

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression

from audits.abstention import L2LoRe
from audits.abstention.features.space import FeatureSpace
from scm.errors import InputError

rng = np.random.default_rng(0)
CASES = pd.DataFrame(
    {
        "age": rng.integers(20, 80, 300),
        "ward": rng.choice(["a", "b", "c d", "e_f"], 300, p=[0.4, 0.3, 0.2, 0.1]),
        "shift_kind": rng.choice(["day", "late", "night"], 300),
        "has_cough": rng.integers(2, size=300),
        "has_fever": rng.integers(2, size=300),
    }
)
DUMMIES = pd.get_dummies(CASES, dtype=int)
WARDS = ["ward_a", "ward_b", "ward_c d", "ward_e_f"]
SICK = CASES.age / 10 + 2 * (CASES.ward == "b") - 2 * (CASES.shift_kind == "day") + rng.normal(size=300) > 5
ENCODINGS = {
    "bools": pd.get_dummies(CASES),
    "first dropped": pd.get_dummies(CASES, drop_first=True, dtype=float),
    "no prefix": pd.get_dummies(CASES, prefix="", prefix_sep="", dtype="uint8"),
    "numbered": pd.DataFrame(DUMMIES.to_numpy()),
    "numbered, first dropped": pd.DataFrame(pd.get_dummies(CASES, drop_first=True).to_numpy(float)),
    "scaled": (DUMMIES - DUMMIES.mean()) / DUMMIES.std(),
}


def changes(model, rows):
    return [(each, found) for each in model.explain(rows) for found in each.counterfactuals]


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_no_counterfactual_is_an_impossible_row(encoding):
    rows = ENCODINGS[encoding]
    model = L2LoRe(LogisticRegression(max_iter=500), neighbours=100, max_tuning_rows=5).fit(rows, SICK)
    possible = set(rows.iloc[:, 3:].astype(float).itertuples(index=False, name=None))
    pairs = changes(model, rows[:15])
    changed = pd.DataFrame([found.apply(rows.loc[each.row]) for each, found in pairs])
    assert len(model.one_hot_) == 2
    assert set(changed.iloc[:, 3:].astype(float).itertuples(index=False, name=None)) <= possible
    assert sum(not found.changes.keys().isdisjoint(rows.columns[3:]) for _, found in pairs) >= 5
    assert model.predict(changed).tolist() == [found.label for _, found in pairs]
    assert all(each.rule.holds(rows.loc[each.row]) for each, _ in pairs)


def test_without_the_groups_impossible_rows_appear_and_naming_them_mends_that():
    def impossible(**options):
        model = L2LoRe(LogisticRegression(max_iter=500), neighbours=100, max_tuning_rows=5, **options)
        pairs = changes(model.fit(DUMMIES, SICK), DUMMIES[:15])
        return sum(sum(found.apply(DUMMIES.loc[each.row])[name] for name in WARDS) != 1 for each, found in pairs)

    assert impossible(find_one_hot=False) > 0
    assert impossible(find_one_hot=False, one_hot=[WARDS]) == 0


def test_one_hot_columns_are_as_far_apart_as_their_categories(around):
    plain = around(lambda x: x.age + 30 * (x.ward == "b") > 70, CASES)
    spread = around(lambda x: x.age + 30 * x.ward_b > 70, DUMMIES)
    assert spread.one_hot_["ward"] == WARDS
    assert spread.confidence(DUMMIES[:20]) == pytest.approx(plain.confidence(CASES[:20]))


def test_a_category_that_fitting_never_saw_is_left_as_a_whole(around):
    known = DUMMIES[DUMMIES.ward_e_f == 0]
    ((_, found),) = changes(around(lambda x: x.ward_b, known), DUMMIES[DUMMIES.ward_e_f == 1][:1])
    assert found.changes == {"ward_b": (0, 1), "ward_e_f": (1, 0)}


def test_scattered_nameless_columns_are_found_and_independent_flags_are_not():
    order = [3, 7, 1, 4, 8, 2, 5, 9, 0, 6]
    space = FeatureSpace(pd.DataFrame(DUMMIES.to_numpy()[:, order]))
    assert sorted(space.groups.values()) == [[0, 3, 6, 9], [1, 4, 7]]
    assert FeatureSpace(pd.DataFrame(rng.random((300, 30)) < 0.05)).groups == {}


GRID = pd.DataFrame(itertools.product(range(12), range(10), "abc"), columns=["x", "y", "kind"])
GRID["kind"] = pd.Categorical(GRID.kind, ["c", "a", "b"], ordered=True)


def answer(rows):
    return (rows.x + rows.y + 4 * (rows.kind == "b") - 4 * (rows.kind == "c") > 10).to_numpy()


@pytest.mark.parametrize(
    ("options", "allowed"),
    [
        ({"directions": {"x": "up", "y": "down"}}, lambda row: (GRID.x >= row.x) & (GRID.y <= row.y)),
        ({"directions": {"kind": "down"}, "frozen": "x"}, lambda row: (GRID.kind <= row.kind) & (GRID.x == row.x)),
        (
            {"ranges": {"x": (3.5, 6), "y": (None, 2), "kind": ["c"]}},
            lambda row: (
                (GRID.x.between(4, 6) | (GRID.x == row.x))
                & ((GRID.y <= 2) | (GRID.y == row.y))
                & GRID.kind.isin(["c", row.kind])
            ),
        ),
    ],
)
def test_limits_give_the_nearest_allowed_point_of_a_small_grid(around, options, allowed):
    rows = GRID[::11]
    found = around(answer, GRID, **options).confidence(rows)
    known = []
    for row in rows.itertuples():
        squares = ((GRID.x - row.x) / GRID.x.std(ddof=0)) ** 2 + ((GRID.y - row.y) / GRID.y.std(ddof=0)) ** 2
        distances = np.sqrt(squares + (GRID.kind != row.kind))
        known.append(
            np.min(distances[allowed(row) & (answer(GRID) != answer(GRID)[row.Index])].to_numpy(), initial=np.inf)
        )
    assert found == pytest.approx(known)
    assert (found > around(answer, GRID).confidence(rows) + 1e-9).any()


@pytest.mark.parametrize(
    ("options", "reached"),
    [
        ({}, {"ward_b", "ward_e_f"}),
        ({"frozen": ["ward"]}, set()),
        ({"frozen": ["ward_a"]}, set()),
        ({"frozen": ["ward_b"]}, {"ward_e_f"}),
        ({"directions": {"ward_e_f": "down"}}, {"ward_b"}),
        ({"ranges": {"ward": ["a", "e_f"]}}, {"ward_e_f"}),
    ],
)
def test_limits_name_a_one_hot_group_or_one_of_its_columns(around, options, reached):
    model = around(lambda x: x.ward_b + x.ward_e_f, DUMMIES, **options)
    pairs = changes(model, DUMMIES[DUMMIES.ward_a == 1][:20])
    assert {name for _, found in pairs for name in found.changes} - {"ward_a"} == reached


def test_a_range_may_reach_beyond_the_data(around):
    rows = pd.DataFrame({"dose": np.arange(50), "kind": np.arange(50) % 2})
    model = around(lambda x: (x.dose > 55) | (x.kind == 1), rows, frozen="kind", ranges={"dose": (0, 60)})
    assert model.explain(rows.loc[[40]])[0].counterfactuals[0].changes == {"dose": (40, 56)}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"ranges": {"agee": (1, 2)}}, "`ranges` names 'agee'.*Did you mean 'age'"),
        ({"ranges": {"age": (60, 30)}}, "Give the low end first"),
        ({"ranges": {"age": 30}}, "a low and high end"),
        ({"ranges": {"age": (30, float("nan"))}}, "a low and high end"),
        ({"ranges": {"ward": ["z"]}}, "no category 'z'"),
        ({"ranges": ["age"]}, "must be a dictionary"),
        ({"directions": {"age": "older"}}, "'up' or 'down'"),
        ({"directions": {"ward": "up"}}, "no order"),
        ({"one_hot": [["has_cough", "has_fever"]]}, "some rows have both"),
        ({"one_hot": [["has_cough", "age"]]}, "other values than 0 and 1"),
        ({"one_hot": ["has_cough", "has_fever"]}, "two or more columns"),
    ],
)
def test_bad_limits_are_named(options, message):
    with pytest.raises(InputError, match=message):
        L2LoRe(**options).fit(CASES, SICK)
