"""Certified thresholds, against brute force, hand calculations and the boundary cases of the theorems."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from audits.inference import certificates
from audits.inference.certificates import Certificate, best_of, most_accurate, passing_runs
from audits.prediction_sets.result import shared_ranges

TWO = Certificate(0.6, 0.9, 0.1, None, 9, others=((0.1, 0.2),))
NONE = Certificate(None, None, 0.025, 0.9, 9, "Too few.", 40)


def test_both_ends_of_every_range_are_certified():
    thresholds = [0, 0.1, 0.2, 0.21, 0.59, 0.6, 0.9, 1]
    expected = [False, True, True, False, False, True, True, False]
    assert [each in TWO for each in thresholds] == TWO.covers(np.array(thresholds)).tolist() == expected
    assert not NONE.covers(np.array(thresholds)).any()


def test_the_main_range_holds_the_chosen_threshold_or_else_is_the_widest():
    ranges = [(0.0, 0.3), (0.35, 0.75), (0.8, 0.9)]
    mains = [NONE.with_ranges(ranges, around).low for around in (None, 0.32, 0, 0.3, 0.85)]
    assert mains == [0.35, 0.35, 0, 0, 0.8]
    assert NONE.with_ranges(ranges) == Certificate(0.35, 0.75, 0.025, 0.9, 9, others=((0, 0.3), (0.8, 0.9)))


def test_shared_ranges_are_those_of_every_certificate():
    others = [Certificate(0.2, 0.8, 0.1, None, 9), Certificate(0, 0.7, 0.1, None, 9)]
    assert shared_ranges([TWO, *others]) == ((0.2, 0.2), (0.6, 0.7))
    assert shared_ranges([TWO, NONE]) == shared_ranges([NONE, TWO]) == ()


def test_the_json_lists_every_range():
    ranges = [{"low": 0.1, "high": 0.2}, {"low": 0.6, "high": 0.9}]
    assert TWO.to_dict() == {"thresholds": ranges[1], "ranges": ranges, "reason": None, "instances_needed": None}
    assert NONE.to_dict() == {"thresholds": None, "ranges": [], "reason": "Too few.", "instances_needed": 40}


def test_the_words_say_which_kind_of_promise_it_is():
    assert repr(TWO) == (
        "Certified thresholds: 0.1 to 0.2 and 0.6 to 0.9. Harm is at most 10% on average over calibration sets, which "
        "are samples like this one. For this sample it may be higher, and often is. Set a `confidence` for a promise "
        "about this sample."
    )
    assert TWO.limit_text == "at most 10% of cases, on average over samples like this one"
    assert NONE.guarantee == "With probability 90%, no certified threshold has harm above 2.5%."
    assert NONE.limit_text == "at most 2.5% of cases, with 90% confidence"
    assert repr(NONE) == "No threshold is certified to keep harm at most 2.5%. Too few."


@pytest.mark.parametrize(
    ("ranges", "text"),
    [
        ([(1.0, 1.0)], "1"),
        ([(-0.12345678, math.inf)], "-0.123456 to inf"),
        ([(0.12345600001, 0.12345699999)], "0.1234560001 to 0.1234569999"),
        ([(0.1, 0.10000000000001)], "0.1 to 0.10000000000001"),
        ([(0.5, 1e30)], "0.5 to 1e+30"),
        ([(each, each) for each in (1.0, 2.0, 3.0, 4.0)], "1 and 2 and 3 and 4"),
        ([(each, each) for each in (1.0, 2.0, 3.0, 4.0, 5.0)], "1 and 2 and 3 and 2 more ranges"),
    ],
)
def test_ranges_are_printed_with_their_ends_rounded_inwards(ranges, text):
    assert NONE.with_ranges(ranges).range_text() == text
    assert NONE.range_text() == "none"


def test_a_withheld_certificate_keeps_only_its_limit():
    assert TWO.withheld("No.") == Certificate(None, None, 0.1, None, 9, "No.")
    assert NONE.withheld("No.") == Certificate(None, None, 0.025, 0.9, 9, "No.")
    assert TWO.limit == {"alpha": 0.1}


def test_a_refusal_names_the_thresholds_that_would_do():
    assert TWO.refusal(0.3) == (
        "The threshold 0.3 is not certified to keep harm at most 10%. Those from 0.6 to 0.9 are: audit one of them "
        "with `threshold`."
    )
    assert Certificate(None, None, 0.1, None, 9).refusal(0.3) == "No threshold is certified to keep harm at most 10%."


def test_only_a_certificate_with_thresholds_reaches_upwards():
    assert TWO.upwards().ranges == ((0.1, 0.2), (0.6, math.inf))
    assert NONE.upwards() == NONE


def test_runs_include_both_of_their_ends():
    assert passing_runs(np.array([1, 1, 0, 1, 0, 0, 1], bool)) == [(0, 1), (3, 3), (6, 6)]
    assert passing_runs(np.zeros(3, bool)) == []


def test_each_merit_only_breaks_the_ties_of_those_before_it():
    first = np.array([-3, -1, -1.05, -1, -1])
    second = np.array([9, 1, 5, 2, 2])
    assert best_of(np.arange(5), first.take, second.take).tolist() == [3, 4]
    assert best_of(np.arange(5), first.take, second.take, tie=0.1).tolist() == [2]
    assert best_of(np.arange(3), np.array([math.inf, 0, math.inf]).take).tolist() == [0, 2]


@given(st.lists(st.tuples(st.integers(0, 2), st.integers(0, 1)), min_size=11, max_size=11), st.sampled_from([2, 99]))
def test_the_most_accurate_threshold_is_that_of_a_search_through_all(merits, at_once):
    """Accuracy changes at each tenth, and the ranges start between those. Rounding must not break a tie."""
    places = np.arange(11) / 10
    right, preferred = np.array(merits).T
    certificate = TWO.with_ranges([(0.15, 0.4), (0.65, 0.9)])

    def step(thresholds):
        return np.searchsorted(places, thresholds, side="right") - 1

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(certificates, "_PLACES_AT_ONCE", at_once)
        found = most_accurate(
            certificate, places, lambda at: right[step(at)] / 1e6 + at / 1e14, then=lambda at: preferred[step(at)]
        )
    certified = [each / 20 for each in range(21) if each / 20 in certificate]
    assert found == max(certified, key=lambda each: (*merits[step(each)], -each))


def test_nothing_is_chosen_from_an_empty_certificate():
    assert most_accurate(NONE, np.arange(3.0), np.sign, then=np.sign) is None


def test_a_small_threshold_has_no_exponent():
    certificate = Certificate(-1e-6, 2e-5, 0.1, None, 9)
    assert certificate.range_text() == "-0.000001 to 0.00002"
    assert "threshold 0.00003 is not" in certificate.refusal(3e-5)
    assert "from -0.000001 to 0.00002 are" in certificate.refusal(3e-5)
