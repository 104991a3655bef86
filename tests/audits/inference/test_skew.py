"""Intervals of a difference in means, where the outcome is rare or skewed and one arm is small."""

import numpy as np
import pytest
from scipy.special import expit

from audits.inference.contrasts import mean_of, weighted_total
from audits.inference.design import Design
from audits.inference.skew import Skew
from scm import Estimate


def difference(values, arm, design, *, leaning=True, among=None):
    among = np.ones(len(values), bool) if among is None else among
    skew = Skew.of(values, 0.0, arm, design) if leaning else None
    first, second = (weighted_total(among, 1.0 * (among & rows), values, design, skew=skew) for rows in (arm, ~arm))
    return mean_of(first - second, among, design, 0.95)


def mostly_zero(rng):
    return 1.0 * rng.poisson(0.05, 400) * rng.integers(1, 4, 400), np.arange(400) < 40, Design(400)


def five_clusters_against_25(rng):
    cluster = np.repeat(np.arange(30), 80)
    rare = rng.random(2_400) < expit(rng.normal(-4.3, 1, 30))[cluster]
    return 1.0 * rare, cluster < 5, Design(2_400, (cluster,))


@pytest.mark.parametrize("world", [mostly_zero, five_clusters_against_25])
def test_the_small_arm_is_seldom_found_lower_by_chance_unless_skew_is_ignored(world):
    lower = []
    for seed in range(400):
        study = world(np.random.default_rng(seed))
        lower.append([difference(*study, leaning=leaning).high < 0 for leaning in (True, False)])
    leaning, plain = np.mean(lower, axis=0)
    assert leaning <= 0.035 < plain


@pytest.mark.parametrize("elsewhere", [[2, 1, 3], [-2, 2, 1, -1]])
def test_a_group_whose_values_all_agree_keeps_an_interval(elsewhere):
    values = np.append(np.zeros(200), elsewhere)
    found = difference(values, np.arange(len(values)) % 2 == 0, Design(len(values)), among=values == 0)
    assert found.low < -0.02 < 0.02 < found.high


def test_with_no_events_the_limit_is_wilsons():
    values = np.append(np.zeros(100), np.arange(9_900) < 100)
    rows = np.arange(10_000) < 100
    design = Design(10_000)
    skew = Skew.of(values, 0.0, np.zeros(10_000, bool), design)
    found = mean_of(weighted_total(rows, 1.0 * rows, values, design, skew=skew), rows, design, 0.95)
    assert found.high == pytest.approx(Estimate.of_share(0, 100).high, rel=0.05)
