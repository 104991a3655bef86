"""Each format of a number, against text written out by hand."""

import math
import re
from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st

from scm import Estimate
from scm.errors import listing, quoted
from scm.report import numbers


def estimate(value, low, high, level=0.95):
    return Estimate(value, 0.1, low, high, 100, level)


@pytest.mark.parametrize(
    ("share", "digits", "text"),
    [
        (0.0312, 1, "3.1%"),
        (0, 1, "0.0%"),
        (0.0004, 1, "0.04%"),
        (0.0006, 1, "0.1%"),
        (-0.00002, 2, "-0.002%"),
        (1e-6, 0, "0.0001%"),
        (-1e-12, 1, "0.0%"),
        (math.nan, 1, "unknown"),
    ],
)
def test_a_percentage_has_the_digits_that_show_it_is_not_none(share, digits, text):
    assert numbers.percent(share, digits) == text


def test_an_exact_share_keeps_its_digits():
    assert [numbers.share_text(each) for each in (0.07, 0.975, 0.00125, 1)] == ["7%", "97.5%", "0.125%", "100%"]
    assert numbers.share_text(Fraction(2, 3), 4) == "66.67%"


def test_bounds_that_read_the_same_are_one_number_but_an_interval_has_both_ends():
    assert numbers.span(0.1, 0.25) == "10.0% to 25.0%"
    assert numbers.span(0.1, 0.1001) == "10.0%"
    assert numbers.ends(0.1, 0.1001) == "10.0% to 10.0%"
    assert numbers.span(-0.011, 0.02, numbers.in_points) == "-1.10 to +2.00"


def test_every_form_of_an_estimate_shows_a_small_share():
    small = estimate(0.0002, 0.0, 0.0011, 0.975)
    assert numbers.ranged(small, ".1%") == "0.02% (0.0% to 0.1%)"
    assert numbers.with_level(small) == "0.02% (97.5%: 0.0% to 0.1%)"
    assert numbers.banded(0.0002, 0, 0.0011, 0.975) == "0.02% (97.5% interval: 0.0% to 0.1%)"
    assert numbers.ranged(estimate(0.75, 0.7, 0.8)) == "0.750 (0.700 to 0.800)"
    assert numbers.ranged(None) == numbers.ranged(estimate(math.nan, 0, 1)) == "unknown"


@pytest.mark.parametrize(
    ("change", "text"),
    [
        ((0.025, -0.01, 0.06), "+2.5 points (95%: -1.0 to +6.0)"),
        ((0.0025, -0.0013, 0.0063), "+0.25 points (95%: -0.13 to +0.63)"),
        ((-0.00012, -0.0002, 0), "-0.0120 points (95%: -0.0200 to +0.0000)"),
        ((math.nan, -0.2, 0.3), "an unknown amount (95%: -20.0 to +30.0)"),
    ],
)
def test_a_change_has_the_decimals_that_its_interval_needs(change, text):
    assert numbers.points(estimate(*change)) == text


def test_decimals_show_a_width_to_three_digits():
    assert [numbers.decimals_for(each) for each in (1234, 12.3, 0.0123, 1e-30, 0, math.inf)] == [0, 1, 4, 12, 2, 2]


@pytest.mark.parametrize("tiny", [-0.0, -1e-13])
def test_nothing_is_a_negative_zero(tiny):
    near = estimate(tiny, tiny, tiny)
    plain = (numbers.fixed, numbers.percent, numbers.share_text, numbers.in_points)
    texts = [each(tiny) for each in plain] + [each(near) for each in (numbers.ranged, numbers.with_level)]
    texts += [numbers.points(near), numbers.span(tiny, tiny, "+.1%"), numbers.threshold_range(tiny, 1)]
    texts += [numbers.rounded_up(tiny, 1), numbers.threshold_range(-0.0, -0.0)]
    assert not [text for text in texts if re.search("-0", text)]


def test_a_p_value_has_no_digits_below_its_floor():
    assert [numbers.p_value_text(each) for each in (0.0312, 1e-4, 0)] == ["= 0.031", "= 0.0001", "< 0.0001"]
    assert numbers.p_value_text(5e-5, 1e-4) == "< 0.0001"


def test_counts_and_lists():
    assert [numbers.counted(each, "row") for each in (0, 1, 1200)] == ["0 rows", "1 row", "1,200 rows"]
    assert [numbers.counted(each, "person", "people") for each in (1, 2)] == ["1 person", "2 people"]
    assert [numbers.large_count(each) for each in (1234, 10**15, 10**400)] == ["1,234", "about 1e15", "about 1e400"]
    assert [listing(range(each), 2) for each in (0, 2, 1003)] == ["", "0, 1", "0, 1 and 1,001 more"]
    assert quoted(iter("abc"), 2) == "'a', 'b' and 1 more"


@given(st.floats(-1e12, 1e12), st.floats(0, 1))
def test_a_printed_threshold_typed_back_in_lies_within_its_range(low, width):
    high = low + width
    assert all(low <= float(end) <= high for end in numbers.threshold_range(low, high).split(" to "))
    if low < high:
        assert low <= float(numbers.rounded_up(low, high)) < high


def test_a_threshold_is_rounded_up_but_not_to_the_next_step():
    assert numbers.rounded_up(0.12345612, below=1) == "0.123457"
    assert numbers.rounded_up(0.12345612, below=0.123457) == "0.1234562"
    assert numbers.rounded_up(0.10000000000001, below=0.10000000000002) == "0.10000000000001"


@pytest.mark.parametrize("threshold", [123456789.1234564, 1700000000.1234512, 1e18 + 128])
def test_a_large_threshold_loses_no_digit_that_matters(threshold):
    assert threshold <= float(numbers.rounded_up(threshold, math.inf))
    assert threshold <= float(numbers.threshold_range(threshold, math.inf).split(" to ")[0])


def test_the_last_bit_of_a_share_does_not_decide_its_rounding():
    assert {numbers.percent(math.nextafter(0.4895, way)) for way in (0, 1)} == {numbers.percent(0.4895)}


@given(st.floats(-1e15, 1e15), st.floats(1e-12, 1e3))
def test_a_number_typed_within_limits_stays_within_them(value, gap):
    typed = float(numbers.typed_within(value, value, value + gap, 4))
    assert typed == value or value < typed < value + gap


@pytest.mark.parametrize(("low", "high"), [(4.61234e-7, 9.99987e-7), (0.9999991234, 0.9999998765), (2e-12, 9.99e-10)])
def test_a_narrow_range_of_thresholds_keeps_nearly_all_of_its_width(low, high):
    start, end = map(float, numbers.threshold_range(low, high).split(" to "))
    assert 0.998 * (high - low) <= end - start <= high - low
