"""Means over cases and people, against scipy, statsmodels and sums by hand."""

import math

import numpy as np
import pytest
import statsmodels.api as sm
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from scipy import stats

from audits.inference.panel import Panel
from audits.inference.steps import Loss, Steps
from scm import InputError

CASES = np.array([0, 0, 0, 1, 3, 3])
PEOPLE = np.array([0, 1, 3, 0, 0, 1])


def crossed(cases, people):
    return Panel(np.repeat(np.arange(cases), people), np.tile(np.arange(people), cases))


def test_cases_or_answers_weigh_alike():
    by_case = Panel(CASES, PEOPLE)
    assert by_case.shares == approx([1 / 9, 1 / 9, 1 / 9, 1 / 3, 1 / 6, 1 / 6])
    assert (by_case.n, by_case.n_people) == (3, 3)
    assert by_case.people_worth == approx(18**2 / (11**2 + 5**2 + 2**2))
    by_answer = Panel(CASES, PEOPLE, "answers")
    assert by_answer.shares == approx(np.full(6, 1 / 6))
    assert by_answer.n == 2  # Kish's 36 / 14, rounded down
    assert Panel(None, PEOPLE).n == 6
    assert Panel(CASES, None).n_people is None


@given(st.integers(1, 200), st.integers(1, 7))
def test_rounding_loses_no_case(cases, answers):
    assert Panel(np.repeat(np.arange(cases), answers), None, "answers").n == cases


def test_a_panel_of_nothing_or_with_an_unknown_weighting_is_refused():
    with pytest.raises(InputError, match="cases or its people"):
        Panel(None, None).estimate(np.ones(3), 0.95)
    with pytest.raises(InputError, match="equal"):
        Panel(CASES, None, "people")


@pytest.mark.parametrize(
    ("workloads", "for_others", "words"),
    [
        ([4], False, "from 1 person. That"),
        ([4] * 2, False, "from 2 people. That"),
        ([4] * 5, False, "from 5 people. That"),
        ([4] * 6, True, "The 6 people were drawn"),
        ([4] * 7, True, "The 7 people were drawn"),
        ([9] + [1] * 9, False, "from 10 people, and in effect from 3.6,"),
    ],
)
def test_six_people_in_effect_speak_for_others(workloads, for_others, words):
    panel = Panel(None, np.repeat(np.arange(len(workloads)), workloads))
    assert (panel.for_new_people, panel.too_few) == (for_others, not for_others)
    assert words in panel.promise


def test_unnamed_people_add_nothing():
    panel = Panel(CASES, None)
    assert not panel.for_new_people
    assert not panel.too_few
    assert "different person" in panel.promise
    assert panel.variance(np.arange(6.0)) == 0
    assert panel.variance_along(Loss(Steps(np.arange(6.0), np.ones(6))), [1, 2]).tolist() == [0, 0]


@pytest.mark.parametrize("events", [0, 1, 7, 20])
@pytest.mark.parametrize("worst", [1, 2.5])
def test_one_answer_for_each_case_gives_the_exact_binomial_interval(events, worst):
    values = worst * (np.arange(20) < events)
    found = Panel(np.arange(20), None).estimate(values, 0.9, worst=worst)
    exact = stats.binomtest(events, 20).proportion_ci(0.9)
    assert (found.value, found.low, found.high) == approx(worst * np.array([events / 20, *exact]))
    assert (found.standard_error, found.n, found.level) == approx((stats.sem(values), 20, 0.9))


@pytest.mark.parametrize("cases", [2, 9])
def test_the_error_over_cases_is_that_of_statsmodels(cases):
    values = np.random.default_rng(0).random(cases * 4)
    panel = crossed(cases, 4)  # Four people are too few to add anything.
    fitted = sm.OLS(values, np.ones(len(values))).fit(cov_type="cluster", cov_kwds={"groups": panel.cases})
    assert panel.estimate(values, 0.95).standard_error == approx(fitted.bse[0])


@pytest.mark.parametrize("people", [2, 3, 4, 8])
def test_people_add_the_variance_of_their_means_less_what_cases_account_for(people):
    values = np.random.default_rng(0).random((30, people)) / 2 + np.arange(people) / (2 * people)
    panel = crossed(30, people)
    accounted_for = values.var() / values.size * max(people - 3, 0) * people / (people - 1) ** 2
    assert panel.variance(values.ravel()) == approx(stats.sem(values.mean(axis=0)) ** 2 - accounted_for)
    assert panel.margin(0.04, 0.1) == approx(0.2 * stats.t.isf(0.1, people - 1))
    assert panel.margin(0.04, 0.7) == 0


def test_people_who_agree_on_every_case_add_nothing():
    assert crossed(10, 8).variance(np.repeat(np.arange(10.0), 8)) == 0


@pytest.mark.parametrize(("worst", "reach"), [(1, None), (3, None), (3, (0.6, 2.0))])
def test_the_interval_adds_cases_people_and_one_unseen_person(worst, reach):
    rng = np.random.default_rng(0)
    values = worst * (rng.random((50, 8)) < np.linspace(0.2, 0.6, 8))
    panel = crossed(50, 8)
    found = panel.estimate(values.ravel(), 0.9, worst=worst, reach=reach)
    mean = values.mean()
    ones = 50 * mean / worst
    exact = worst * stats.beta.ppf([0.05, 0.95], [ones, ones + 1], [51 - ones, 50 - ones])
    variance = panel.variance(values.ravel())
    room = np.abs(np.array(reach or (0, worst)) - mean)
    unseen = room * (1 - 0.05 ** (1 / 8) - 1 / 9)
    margins = room / 9 + np.sqrt((exact - mean) ** 2 + stats.t.isf(0.05, 7) ** 2 * variance + unseen**2)
    assert (mean - found.low, found.high - mean) == approx(margins)
    assert found.standard_error == approx(math.hypot(stats.sem(values.mean(axis=1)), math.sqrt(variance)))


def test_limits_stay_within_what_is_possible():
    low, high = crossed(5, 6).interval([0.1, 1.9], 1.0, 0.95, worst=2)
    assert (low.tolist(), high.tolist()) == ([0, 0], [2, 2])


@pytest.mark.parametrize("people", [3, 9])
@pytest.mark.parametrize("equal", ["cases", "answers"])
def test_a_band_is_the_interval_at_each_threshold(people, equal):
    rng = np.random.default_rng(1)
    panel = Panel(rng.integers(40, size=120), rng.integers(people, size=120), equal)
    places = np.sort(rng.integers(8, size=(3, 120)), axis=0).astype(float)
    sizes = 2.0 * (rng.random((2, 120)) < (1 + panel.people) / (people + 1))
    most = np.full(120, 2.0)
    loss = Loss(*(Steps(at, size, most) for at, size in zip(places, sizes[[0, 1, 1]], strict=True)))
    thresholds = np.arange(-1, 9)
    band = np.transpose(panel.band(loss, thresholds, 0.9, worst=2))
    for place, threshold in enumerate(thresholds):
        active = np.array([threshold < places[0], (places[1] <= threshold) & (threshold < places[2])])
        values = (sizes * active).sum(axis=0)
        found = panel.estimate(values, 0.9, worst=2, reach=(0, 2 * panel.shares @ active.any(axis=0)))
        assert band[place] == approx([found.low, found.high], abs=1e-7)
        assert panel.mean_along(loss, thresholds)[place] == approx(found.value, abs=1e-9)
        assert panel.variance_along(loss, thresholds)[place] == approx(panel.variance(values), abs=1e-12)
