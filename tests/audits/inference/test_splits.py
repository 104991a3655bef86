import numpy as np
import pandas as pd
import pytest

from audits.inference.splits import rank_categories, row_keys, shuffled
from audits.opm.study import content_order


@pytest.mark.parametrize("seed", range(5))
def test_shuffles_follow_rows_through_sorting_and_renaming(seed):
    rng = np.random.default_rng(seed)
    age = rng.permutation(200).astype(float)
    ward = rng.integers(9, size=200)
    order = rng.permutation(200)
    renamed = np.array(list("zyxabcmno"))[ward]
    keys = row_keys([age], [ward])
    moved_keys = row_keys([age[order]], [renamed[order]])
    assert (shuffled(keys, 1) == order[shuffled(moved_keys, 1)]).all()
    assert (shuffled(keys, 1) != shuffled(keys, 2)).any()


def canonical(numbers, codes):
    ranks = rank_categories(numbers, codes)
    ranked = [np.append(rank, -1)[column] for rank, column in zip(ranks, codes, strict=True)]
    points = np.column_stack([numbers, *ranked])
    return points[content_order(points)]


def test_neither_the_order_of_rows_nor_the_names_of_equally_common_categories_matter():
    rng = np.random.default_rng(0)
    for width in (0, 1, 3) * 10:
        numbers = rng.choice([0.0, 1.5, np.nan], size=(60, width))
        codes = [rng.permutation(np.arange(60) % size) - 1 for size in (4, 5, 6)]
        rows = rng.permutation(60)
        renamed = [np.append(rng.permutation(column.max() + 1), -1)[column][rows] for column in codes]
        np.testing.assert_array_equal(canonical(numbers, codes), canonical(numbers[rows], renamed))


def test_equal_rows_and_only_those_get_equal_keys():
    first = np.array([0.0, -0.0, np.nan, -np.nan, 1, 2, 1, -1])
    second = np.array([5.0, 5, 5, 5, 2, 1, 3, 2])
    assert pd.factorize(row_keys([first, second]))[0].tolist() == [0, 0, 1, 1, 2, 3, 4, 5]


def test_categories_are_told_apart_by_their_rows_and_not_by_their_names():
    wards = np.array(["a", "a", "b", "b", "c", None, None, None])
    assert pd.factorize(row_keys([], [wards]))[0].tolist() == [0, 0, 0, 0, 1, 2, 2, 2]
    # Only the first row differs in itself. A chain of shared wards and doctors tells all the others apart.
    rows = np.arange(6)
    assert len(set(row_keys([rows == 0], [rows // 2, (rows + 1) // 2]))) == 6


def test_every_row_is_as_likely_to_come_first():
    keys = row_keys([np.arange(4.0)])
    orders = np.array([shuffled(keys, seed) for seed in range(400)])
    assert (np.sort(orders) == np.arange(4)).all()
    assert np.bincount(orders[:, 0]) == pytest.approx([100] * 4, abs=30)


def test_rows_are_sorted_from_the_first_column_and_categories_from_the_commonest():
    points = np.array([[np.nan, 0, 0], [2, 1, 0], [1, 9, 1], [2, 0, 2]])
    assert content_order(points).tolist() == [2, 3, 1, 0]
    codes = np.array([0, 1, 1, 1, 2, 2, -1, -1, -1, -1])
    assert rank_categories(np.zeros((10, 0)), [codes])[0].tolist() == [2, 0, 1]
    assert rank_categories(points, []) == []
