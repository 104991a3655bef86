"""Telling people whose rows repeat one outcome from clusters whose rows only resemble each other."""

import numpy as np
import pandas as pd
import pytest

from audits.opm import audit_opm
from audits.repeated import repeat_one_fate


def pairs(count):
    """So many people with two rows each, half of whom have the outcome in both."""
    people = np.arange(count).repeat(2)
    return people, people % 2


def test_full_agreement_counts_once_it_is_surprising_enough():
    """Each person's rows agree by chance half of the time, so ten people give 6.93 and twelve 8.32."""
    assert not repeat_one_fate(*pairs(10), 7) and repeat_one_fate(*pairs(12), 7)
    assert not repeat_one_fate(*pairs(0), 7)


@pytest.mark.parametrize(("slips", "found"), [(4, True), (6, False)])
def test_a_twentieth_of_the_mixed_people_that_chance_gives_may_be_slips(slips, found):
    people, fates = pairs(200)
    fates[: 2 * slips : 2] ^= 1
    assert repeat_one_fate(people, fates, 14) == found


def test_rows_that_agree_only_because_periods_differ_are_no_sign():
    people, fates = pairs(200)
    assert repeat_one_fate(people, fates, 7) and not repeat_one_fate(people, fates, 7, periods=fates == 1)


def test_an_outbreak_in_one_of_many_wards_is_not_taken_for_people_with_one_fate():
    ward = np.repeat(np.arange(60), 100 + np.arange(60))
    rows = np.arange(len(ward))
    table = pd.DataFrame({"ward": ward, "treated": rows % 2, "ill": (ward == 59) & (rows % 4 > 0), "score": rows % 7})
    policy = {"historic": "none", "treat": "above", "score": "score", "threshold": 3, "sweep": 0}
    found = audit_opm(table, treatment="treated", outcome="ill", good_outcome=0, cluster="ward", **policy)
    assert (found.n, found.n_clusters) == (len(table), 60)
