import numpy as np
import pytest

from audits.deployment.limits import running_evidence_above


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
