import numpy as np
import pytest

from audits.inference.betting import p_value_below, running_evidence_above, upper_bound


def test_the_upper_bound_holds_unless_rows_are_copies():
    rng = np.random.default_rng(0)
    samples = rng.beta(0.2, 1.8, size=(200, 40))
    assert np.mean([upper_bound(each, 0.9) < 0.1 for each in samples]) <= 0.1
    assert np.mean([upper_bound(each.repeat(50), 0.9) < 0.1 for each in samples]) > 0.2


def test_the_bound_is_where_the_test_starts_to_reject():
    values = np.random.default_rng(0).beta(1, 9, 500)
    limit = upper_bound(values, 0.9)
    assert values.mean() < limit < values.mean() + 0.03
    assert p_value_below(values, limit) == pytest.approx(0.1)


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
