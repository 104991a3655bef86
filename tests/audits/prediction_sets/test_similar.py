"""The odds that a case borrows from similar ones, against plain loops over the answers."""

from collections import Counter

import numpy as np
import pandas as pd
import pytest
from pytest import approx

from audits import UnaidedData
from audits.prediction_sets.similar import SimilarCases


def bins_of(scores, events):
    """There are half as many bins as the root of the events, and at most ten."""
    count = min(int(len(events) ** 0.5 / 2), 10)
    edges = {np.sort(events)[int((len(events) - 1) * (place / count))] for place in range(1, count)}
    return sum((scores > edge for edge in edges), np.zeros(scores.shape, int))


@pytest.mark.parametrize(
    ("n", "most", "slope"), [(8, 3, 0), (30, 2, 0), (60, 4, 0.4), (150, 1, 0.6), (150, 1, 3), (700, 3, 1)]
)
def test_the_odds_of_each_wrong_label_by_a_plain_loop(n, most, slope):
    rng = np.random.default_rng(0)
    scores = rng.multinomial(40, rng.dirichlet(np.ones(4), n)) / 40
    labels = rng.integers(4, size=n)
    own = scores[np.arange(n), labels]
    cases = np.repeat(np.arange(n), rng.integers(1, most + 1, n))
    answers = np.where(
        rng.random(len(cases)) < 0.1 + slope * own[cases], labels[cases], rng.integers(4, size=len(cases))
    )
    given = [answers[cases == case] for case in range(n)]
    wrong = answers != labels[cases]

    success = pd.Series([np.mean(each == label) for each, label in zip(given, labels, strict=True)])
    alike = success.groupby(bins_of(own, own[cases[wrong]]))
    usual = ((alike.transform("sum") + 2 * (success.sum() + 0.5) / (n + 1)) / (alike.transform("size") + 2)).to_numpy()
    odds = 1 / usual - 1
    new_wrong = expected = 0
    for each, label, usual_odds in zip(given, labels, odds, strict=True):
        counts = Counter(each)
        if len(each) > 1:
            new_wrong += (label not in counts) * list(counts.values()).count(1)
            expected += (counts[label] == 1) * usual_odds
    seen = (2 * new_wrong + 2 * 2.8) / (expected + 2)
    assumed = np.interp(usual.var() / usual.mean() / (1 - usual.mean()), [0, 0.2], [2.8, 1])

    bins = bins_of(scores, scores[cases[wrong], answers[wrong]])
    chosen = np.array([[np.mean(each == label) for label in range(4)] for each in given])
    is_rival = np.arange(4) != labels[:, None]
    overall = (chosen[is_rival].sum() + 0.5) / (3 * n)
    pull = np.zeros((n, 4))
    for cells in (is_rival & (bins == each) for each in np.unique(bins)):
        pull[cells] = (chosen[cells].sum() + 0.5) / (cells.sum() + 0.5 / overall)
    against = odds * np.where(np.bincount(cases) == 1, assumed, seen)
    found = SimilarCases(UnaidedData(scores, labels, answers, instances=cases)).odds_against(np.arange(n))
    assert found == approx(against[:, None] * pull / pull.sum(axis=1, keepdims=True))
