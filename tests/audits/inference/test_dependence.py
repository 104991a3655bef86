import numpy as np
import pytest
from scipy import stats

from audits.inference.dependence import SIGNIFICANCE, Factor, Link, bands_of, links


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


def test_bands_are_thirds_whatever_the_order():
    values = np.random.default_rng(0).permutation(30)
    bands = bands_of(values * 1.0, "age")
    assert bands.codes.tolist() == (values // 10).tolist()
    assert bands.names == ["age is low", "age is middling", "age is high"]
    assert bands_of(np.array([np.nan]), "age").codes.tolist() == [-1]
    assert bands_of(np.array([7.0]), "age").codes.tolist() == [1]


@pytest.mark.parametrize("seed", range(30))
def test_several_factors_share_the_significance(seed):
    """Three kinds and two kinds make four comparisons. A single kind, or one that no row has, makes none."""
    rng = np.random.default_rng(seed)
    factors = [
        Factor(rng.choice([-1, 0, 2, 3], 300), "a_bc"),
        Factor(rng.choice([0, 1], 300), "de"),
        Factor(rng.choice([-1, 0], 300), "f"),
    ]
    marked = rng.random(300) < 0.2 + 0.2 * (factors[0].codes == 2) + 0.15 * factors[1].codes
    known = []
    for factor in factors[:2]:
        for code in set(factor.codes) - {-1}:
            inside = marked[factor.codes == code]
            outside = marked[(factor.codes != code) & (factor.codes >= 0)]
            law = stats.hypergeom(len(inside) + len(outside), inside.sum() + outside.sum(), len(inside))
            if min(law.cdf(inside.sum()), law.sf(inside.sum() - 1)) < 0.005 / 2 / 4:
                known.append(Link(factor.names[code], inside.mean(), outside.mean()))
    assert links(marked, factors) == sorted(known, key=lambda link: link.inside - link.outside, reverse=True)


@pytest.mark.parametrize("seed", range(3))
def test_with_clusters_a_link_must_also_pass_students_test_of_their_covariances(monkeypatch, seed):
    rng = np.random.default_rng(seed)
    item = np.repeat(np.arange(24), 40)
    kind = item % 3 == 0
    marked = rng.random(960) < rng.uniform(0.1, 0.5, 24)[item] + 0.25 * kind
    products = (marked - marked.mean()) * (kind - kind.mean())
    p_value = stats.ttest_1samp(products.reshape(24, 40).mean(axis=1), 0).pvalue
    for factor, names in ((0.99, []), (1.01, ["b", "a"])):
        monkeypatch.setattr("audits.inference.dependence.SIGNIFICANCE", factor * p_value)
        assert [link.name for link in links(marked, [Factor(1 * kind, "ab")], [item])] == names


def test_a_link_in_words_and_none_where_all_rows_are_alike():
    assert str(Link("x is low", 0.5, 0.125)) == "50.0% of the rows where x is low, but 12.5% of the others"
    for marked in (np.ones(9, bool), np.zeros(9, bool)):
        assert links(marked, [Factor(np.arange(9) % 2, "ab")]) == []


@pytest.mark.parametrize(("marks_elsewhere", "found"), [(50, 2), (10, 0)])
def test_clusters_are_allowed_for_only_if_the_marks_follow_them(marks_elsewhere, found):
    """The first of two clusters has 50 marks, all on one kind. In the second, both kinds have as many."""
    row = np.arange(400)
    marked = np.where(row < 200, row % 4 == 1, row < 200 + marks_elsewhere)
    assert len(links(marked, [Factor(row % 2, "ab")], [row // 200])) == found
