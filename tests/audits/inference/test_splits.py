import numpy as np
import pytest

from audits.inference.splits import deal_folds, row_keys


@pytest.mark.parametrize("seed", range(5))
def test_folds_follow_rows_through_sorting_and_renaming(seed):
    rng = np.random.default_rng(seed)
    age = rng.permutation(200).astype(float)
    ward = rng.integers(9, size=200)
    order = rng.permutation(200)
    renamed = np.array(list("zyxabcmno"))[ward]
    keys = row_keys([age], [ward])
    moved_keys = row_keys([age[order]], [renamed[order]])
    assert (deal_folds(keys, 5, 1)[order] == deal_folds(moved_keys, 5, 1)).all()
    assert (deal_folds(keys, 5, 1) != deal_folds(keys, 5, 2)).any()


def test_strata_are_dealt_evenly_and_clusters_whole():
    keys = row_keys([np.arange(100.0)])
    rare = np.arange(100) < 10
    assert np.bincount(deal_folds(keys, 5, 0, strata=rare)[rare]).tolist() == [2] * 5
    folds = deal_folds(keys, 5, 0, clusters=np.arange(100) // 10).reshape(10, 10)
    assert (folds == folds[:, :1]).all()
    assert np.bincount(folds[:, 0]).tolist() == [2] * 5
