import numpy as np
import pytest
from scipy import stats

from audits.inference.dependence import SIGNIFICANCE, Factor, bands_of, links


@pytest.mark.parametrize("count", range(4, 30, 2))
def test_a_link_is_what_fishers_test_finds(count):
    kind = np.repeat([0, 1], [60, 140])
    marked = np.r_[np.arange(60) < count, np.arange(140) < 40 - count]
    table = [[count, 60 - count], [40 - count, 100 + count]]
    smallest = min(stats.fisher_exact(table, side).pvalue for side in ("less", "greater"))
    assert bool(links(marked, [Factor(kind, "ab")])) == (smallest < SIGNIFICANCE / 2)


def test_marks_that_come_in_clusters_alarm_only_if_the_clusters_are_ignored():
    rng = np.random.default_rng(0)
    item = np.repeat(np.arange(30), 50)
    alarms = []
    for _ in range(100):
        marked = (rng.random(30) < 0.3)[item]
        factor = Factor(1 * (rng.random(1500) < rng.random(30)[item]), "ab")
        alarms.append([bool(links(marked, [factor], clusters)) for clusters in ([item], [])])
    named, ignored = np.mean(alarms, axis=0)
    assert named <= 0.02
    assert ignored > 0.3


def test_bands_keep_ties_together_and_leave_out_what_is_missing():
    assert bands_of(np.array([1, 2, 3, 4, 5, 6, np.nan]), "x").codes.tolist() == [0, 0, 1, 1, 2, 2, -1]
    assert bands_of(np.array([0.0] * 9 + [1]), "x").codes.tolist() == [1] * 9 + [2]
