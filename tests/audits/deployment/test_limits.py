import numpy as np
import pytest
from scipy import stats

from audits.deployment.limits import limit_at_any_threshold, running_evidence_above


def test_the_running_bet_is_fair():
    """Over all sequences of eight coins, the expected wealth is 1 after each."""
    sequences = (np.arange(256)[:, None] >> np.arange(8)) & 1
    chances = np.where(sequences, 0.2, 0.8).prod(axis=1)
    wealth = np.exp([running_evidence_above(each, 0.2) for each in sequences])
    assert chances @ wealth == pytest.approx(np.ones(8))


def test_a_rise_after_a_long_quiet_stretch_is_noticed():
    rng = np.random.default_rng(0)
    evidence = running_evidence_above(np.r_[rng.random(20_000) < 0.03, rng.random(1500) < 0.1], 0.05)
    assert np.argmax(evidence >= np.log(20)) > 20_000


def test_the_wealth_is_that_of_eight_bettors_who_start_at_every_row():
    values = np.random.default_rng(0).random(12)
    held_back = 1 / np.log(np.e + np.arange(13) / 50)
    stakes = 0.95 / 2 ** np.arange(8)
    wealth = np.zeros(8)
    known = []
    for row, value in enumerate(values):
        wealth = (wealth + (held_back[row] - held_back[row + 1]) / 8) * (1 - stakes + stakes * value / 0.3)
        known.append(wealth.sum() + held_back[row + 1])
    assert np.exp(running_evidence_above(values, 0.3)) == pytest.approx(known)


@pytest.mark.parametrize(("count", "n"), [(0, 1), (0, 100), (7, 100), (41, 100), (80, 100), (95, 100), (300, 9000)])
@pytest.mark.parametrize("confidence", [0.5, 0.99])
def test_the_limit_is_where_the_mix_of_bets_wins_and_is_no_lower_than_the_exact_one(count, n, confidence):
    limit = limit_at_any_threshold(count, n, confidence)
    bets = [share * n for share in (0.6, 0.25, 0.1, 0.04) if share * n < n - count]
    wins = [np.log(1 - bet / (n - np.arange(count + 1))).sum() - bet * np.log(1 - limit) for bet in bets]
    assert np.exp(wins).sum() / 4 == pytest.approx(1 / (1 - confidence), rel=1e-5)
    assert limit > stats.beta.ppf(confidence, count + 1, n - count)


def test_the_limit_holds_for_every_count_at_once():
    limits = np.array([limit_at_any_threshold(count, 50, 0.8) for count in range(51)])
    chances = np.sort(np.random.default_rng(0).random((4000, 50)))
    assert 0 < (chances > limits[:-1]).any(axis=1).mean() <= 0.2
    assert limits[48:].tolist() == [1, 1, 1]
