"""Agreement with the labels, against statsmodels' test of Cohen's kappa."""

import itertools

import numpy as np
import pytest
from statsmodels.stats.inter_rater import cohens_kappa

from audits.inference.chance import no_better_than_chance, surely_near_chance


def rows_of(table):
    return np.divmod(np.repeat(np.arange(table.size), table.ravel()), len(table))


@pytest.mark.parametrize("shares", [([5, 5], [5, 5]), ([6, 3, 1], [2, 3, 5]), ([8, 2, 0], [3, 3, 4])])
def test_verdicts_follow_from_kappa_and_its_error(shares):
    verdicts = set()
    for n, skill in itertools.product([12, 30, 100, 400, 3000], np.linspace(0, 0.8, 33)):
        table = np.rint(n * ((1 - skill) * np.outer(*shares) / 100 + skill * np.diag(shares[0]) / 10)).astype(int)
        test = cohens_kappa(table)
        weak = test.z_value <= 3 + 1e-9 and test.kappa < 0.5 - 1e-9
        surely = weak and test.kappa + 2 * test.std_kappa0 < test.kappa_max / 5 - 1e-5
        if abs(test.kappa - 0.5) > 1e-9:
            assert (no_better_than_chance(*rows_of(table)), surely_near_chance(*rows_of(table))) == (weak, surely)
        verdicts.add((weak, surely))
    assert len(verdicts) == 3


def test_one_answer_to_everything_shows_no_skill_and_rules_none_out():
    labels = np.arange(100) % 3
    assert no_better_than_chance(np.zeros(100, int), labels)
    assert not surely_near_chance(np.zeros(100, int), labels)
    assert not no_better_than_chance(np.zeros(100, int), np.zeros(100, int))
