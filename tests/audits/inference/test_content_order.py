import numpy as np

from audits.inference.splits import content_order, rank_categories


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
