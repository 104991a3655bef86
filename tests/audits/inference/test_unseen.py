"""The allowance for a kind of person that a panel lacks, against exact binomial sums."""

import numpy as np
import pytest
from scipy import stats

from audits.inference.panel import Panel, unseen_shift, with_unseen
from audits.inference.risk_control import control_risk
from audits.inference.steps import Steps

EACH = 500


def certified_harm(people, harmed, confidence, *, named=True):
    """Whoever is harmed is so on each case, up to a uniform threshold. It returns 1 - the lowest certified one."""
    who = np.repeat(np.arange(people), EACH)
    at = np.tile((np.arange(EACH) + 1) / EACH, people)
    panel = Panel(None, who, "answers") if named else None
    loss = Steps(at, 1.0 * (who < harmed))
    return 1 - control_risk(loss, alpha=0.05, span=(0, 1), confidence=confidence, panel=panel).low


@pytest.mark.parametrize("people", [1, 3, 8, 30])
def test_both_promises_hold_whatever_share_of_people_is_harmed(people):
    counts = np.arange(people + 1)
    shares = np.linspace(0.01, 1, 100)[:, None]
    chances = stats.binom.pmf(counts, people, shares)

    def harms(confidence, named=True):
        return shares * [certified_harm(people, each, confidence, named=named) for each in counts]

    assert (chances * (harms(0.9) > 0.05)).sum(axis=1).max() <= 0.1
    assert (chances * harms(None)).sum(axis=1).max() <= 0.05
    assert (chances * (harms(0.9, named=False) > 0.05)).sum(axis=1).max() > 0.3
    assert (chances * harms(None, named=False)).sum(axis=1).max() > 0.052


def test_many_people_lose_little_to_the_exact_limit():
    exact = 0.05 / stats.beta.ppf(0.9, 41, 160)
    assert certified_harm(200, 40, 0.9) == pytest.approx(exact, rel=0.06)


def test_one_more_person_moves_the_mean_by_their_share():
    assert unseen_shift([0.6, -0.1], 3) == pytest.approx([np.mean([0.2, 0.2, 0.2, 0.8]) - 0.2, 0])


def test_where_all_agree_the_margin_is_the_exact_limit_for_people_not_seen():
    unseen = stats.binomtest(0, 8, alternative="less").proportion_ci(0.9).high
    assert with_unseen(0, 0.6, 8, 0.1) == pytest.approx(0.6 * unseen)
    assert with_unseen(0.2, 0.6, 8, 0.1) == pytest.approx(0.6 / 9 + np.hypot(0.2, 0.6 * unseen - 0.6 / 9))


def test_a_margin_is_never_narrowed_and_always_counts_one_more_person():
    assert with_unseen(0.2, -0.6, 8, 0.1) == with_unseen(0.2, -0.6, 8, 0.9) == 0.2
    assert with_unseen(0.2, 0.6, 8, 0.9) == pytest.approx(0.2 + 0.6 / 9)
